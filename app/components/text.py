"""Showing users' text as text, and numbers as people read them.

Streamlit reads Markdown in labels and alerts, so anything from a user's file goes through here.
"""

import html
import math
import re
from pathlib import Path
from typing import Literal

import streamlit as st

_STYLES = Path(__file__).with_name("page.css").read_text(encoding="utf-8")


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


def aside(message: str) -> None:
    st.html(f'<div class="ngm-aside">{html.escape(message)}</div>')


def unmarked(label: object) -> str:
    """A widget's label with its Markdown switched off."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", str(label))


def percent(share: float) -> str:
    """Never 0% or 100% for something that is merely very rare or very likely."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.0%}" if 0.0995 <= share <= 0.99 or share in (0, 1) else f"{share:.1%}"


def number(value: float, spread: float) -> str:
    """A value with as many decimals as matter in a column of this spread."""
    decimals = max(0, 1 - math.floor(math.log10(spread / 2))) if spread > 0 else 2
    grouping = "" if 1800 <= value <= 2100 and spread < 50 else ","  # years take no comma
    return f"{round(value, decimals) + 0:{grouping}.{decimals}f}"


def count(items: int, noun: str) -> str:
    return f"{items:,} {noun}{'' if items == 1 else 's'}"


def duration(seconds: float) -> str:
    return f"{max(1, round(seconds))} s" if seconds < 90 else f"{round(seconds / 60)} min"
