"""Notes, pictures and embeddings on What if: giving one, and the examples on its card."""

import base64
import html
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pandas as pd
import streamlit as st

from components import media_setup, session, text
from ngm.errors import InputError
from ngm.tables.conditions import Finding
from ngm.tables.encoding import Coding
from ngm.tables.media import hub, pictures
from ngm.tables.media.vectors import Encoded, as_vector, is_packed
from ngm.workspace.projects import Project

if TYPE_CHECKING:
    from ngm.models.beliefs import Belief

SHOWN = 4
_LONGEST_TITLE = 300


def edit(
    coding: Coding, value: Finding | None, on_change: Callable[[Finding | None], None]
) -> None:
    column, state = coding.column, st.session_state
    key, name = f"finding:{column.kind}:{column.name!r}", text.unmarked(column.name)
    if column.encoder and not _has_encoder(coding):
        return
    if isinstance(value, Encoded):
        source = html.escape(f"data:image/jpeg;base64,{value.preview}")
        st.html(f'<img class="ngm-picture" alt="" src="{source}">' if value.preview else "<p></p>")
        text.aside(value.title)

    def given(read: Callable[[Any], Finding], key: str) -> None:
        content, state["pictures"] = state[key], state.get("pictures", 0) + 1
        session.attempt(lambda: on_change(read(content) if content else None))

    def picture(upload: Any) -> Encoded:
        preview = pictures.thumbnail(content := upload.getvalue())
        return Encoded.of(
            upload.name, column.cleaned(pd.Series([content], dtype=object))[0], preview
        )

    shared: dict = {"label_visibility": "collapsed", "on_change": given}
    if column.kind == "text":
        state[key] = value if isinstance(value, str) else ""
        st.text_area(name, key=key, placeholder="Type a note", args=(str, key), **shared)
    elif column.kind == "image":
        key += str(state.get("pictures", 0))  # a fresh one is ready for the next picture
        st.file_uploader(name, key=key, args=(picture, key), max_upload_size=200, **shared)
    else:
        st.text_input(name, key=key, placeholder="Paste its numbers", args=(_typed, key), **shared)


def _typed(words: str) -> Encoded:
    cell = as_vector(words.strip("[]() ").replace(",", " ").replace(";", " ").split())
    if not (isinstance(cell, bytes) and is_packed(cell)):
        raise InputError("An embedding is a list of numbers. Paste all of them.")
    return Encoded.of("The numbers given", cell)


def _has_encoder(coding: Coding) -> bool:
    """Asks before any download. One that is here starts to load while the user types."""
    encoder = coding.column.encoder
    try:
        if hub.local_folder(encoder) is not None:
            _warm_up(coding.column.kind, encoder, coding.column.side)
            return True
        text.aside(f"{encoder}: {media_setup.download_notice(encoder)}")
        if st.button("Download it", key=f"fetch:{coding.column.name!r}"):
            with st.spinner("Downloading…"):
                hub.fetch(encoder)
            st.rerun()
    except InputError as error:
        text.notice(str(error), "warning")
    return False


@st.cache_resource(show_spinner=False)
def _warm_up(kind: str, encoder: str, side: int) -> None:
    from ngm.tables.media.encoders import encoded

    threading.Thread(target=encoded, args=(kind, encoder, side, []), daemon=True).start()


class Gallery:
    """One column's values in the project's table."""

    def __init__(self, project: Project, coding: Coding) -> None:
        from ngm.analysis.examples import Examples

        self._column = column = coding.column
        self._raw = column.of(session.table_of(project))
        stored = project.media.read(column) if column.encoder else None
        self._vectors = column.cleaned(self._raw) if stored is None else stored["vector"]
        self._thumbnails = None if stored is None else stored.get("thumbnail")
        self.examples: Examples = Examples(coding, self._vectors)

    def finding(self, row: int) -> Finding | None:
        if pd.isna(vector := self._vectors.iloc[row]):
            return None
        if self._column.kind == "text":
            return str(self._raw.iloc[row])
        title = f"Row {row + 1:,}" if self._thumbnails is None else str(self._raw.iloc[row])
        return Encoded.of(title, vector, self._thumbnail(row))

    def shown(self, row: int) -> dict[str, str]:
        words = f"Row {row + 1:,}" if self._column.kind == "embedding" else str(self._raw.iloc[row])
        picture = base64.b64encode(self._thumbnail(row)).decode()
        return {"label": words[:_LONGEST_TITLE], "picture": picture}

    def _thumbnail(self, row: int) -> bytes:
        return b"" if self._thumbnails is None else self._thumbnails.iloc[row]


def gallery_of(project: Project, coding: Coding, model_key: str) -> Gallery | None:
    """None if the project lacks the table, or these vectors."""
    column = coding.column
    if not project.record().has_table or (
        column.encoder and not project.media.path(column).exists()
    ):
        return None
    return _gallery(model_key, column.name, project, coding)


@st.cache_resource(max_entries=6, show_spinner="Opening the examples…")
def _gallery(model_key: str, name: object, _project: Project, _coding: Coding) -> Gallery:
    return Gallery(_project, _coding)


def card(
    coding: Coding,
    gallery: Gallery | None,
    beliefs: "tuple[Belief, Belief]",
    finding: Finding | None,
    is_withheld: bool,
) -> tuple[dict[str, Any], list[int]]:
    """From the belief and its baseline: the card, and the rows on it."""
    belief, baseline = beliefs
    rows: list[int] = []
    if gallery is None:
        caption = "No examples without the table"
    elif belief.not_recorded == 1 or ((is_withheld or belief.unsupported == 1) and not finding):
        caption = "Not recorded" if belief.not_recorded == 1 else "No answer"
    else:
        given = finding if isinstance(finding, str | Encoded) and not is_withheld else None
        rows = gallery.examples.closest(belief.bars, given, SHOWN).tolist()
        caption = "Most like yours, in the table" if given else "Closest examples in the table"
    change = 0.0 if belief.not_recorded == 1 else belief.distance_from(baseline)
    return {
        "examples": [gallery.shown(row) for row in rows] if gallery else [],
        "slots": SHOWN,
        "arePictures": coding.column.kind == "image",
        "caption": caption,
        "finding": finding is not None,
        "change": change,
    }, rows
