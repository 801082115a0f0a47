"""Showing users' text as text, and numbers as people read them.

Streamlit reads Markdown in labels and alerts, so anything from a user's file goes through here.
"""

import html
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import streamlit as st

from ngm.report import parts
from ngm.wording import count as count
from ngm.wording import number as number
from ngm.wording import percent as percent

_STYLES = Path(__file__).with_name("page.css").read_text(encoding="utf-8") + parts.styles()
# A screen reader is given the backslashes too, so what Markdown never reads is spared.
_MARKS = re.compile(r"(?![(),%']|(?<=[^\W_])_[^\W_])[!-/:-@\[-`{-~]")


def add_styles() -> None:
    st.html(f"<style>{_STYLES}</style>")


def notice(message: str, tone: Literal["note", "warning", "problem"] = "note") -> None:
    role = "alert" if tone == "problem" else "status"
    st.html(f'<div class="ngm-notice ngm-{tone}" role="{role}">{html.escape(message)}</div>')


def heading(title: str, detail: str = "") -> None:
    st.html(
        f'<div class="ngm-heading"><h1>{html.escape(title)}</h1>'
        f"<span>{html.escape(detail)}</span></div>"
    )


def label(title: str, detail: str) -> None:
    st.html(f'<div class="ngm-label"><b>{html.escape(title)}</b> {html.escape(detail)}</div>')


def name(column: object) -> None:
    """On one line, cut short if it must be."""
    words = html.escape(str(column))
    st.html(f'<div class="ngm-label ngm-name" title="{words}">{words}</div>')


def aside(message: str) -> None:
    st.html(f'<div class="ngm-aside">{html.escape(message)}</div>')


def cross(what: object, key: str, remove: Callable[[], Any]) -> None:
    """A button that is seen as ✕, and that a screen reader calls "Remove" and `what`."""
    st.button(f"Remove {unmarked(what)}", f"cross-{key}", type="tertiary", on_click=remove)


def unmarked(label: object) -> str:
    """A widget's label with its Markdown switched off."""
    return _MARKS.sub(r"\\\g<0>", str(label))


def duration(seconds: float) -> str:
    return f"{max(1, round(seconds))} s" if seconds < 90 else f"{round(seconds / 60)} min"
