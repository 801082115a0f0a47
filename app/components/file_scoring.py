"""Scoring the rows of an uploaded file. It is held in this tab's memory, and never stored."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

import ngm
from components import text, uploads
from ngm.analysis.outcomes import Outcome
from ngm.analysis.scoring import beside
from ngm.errors import InputError
from ngm.models.uncertainty.intervals import USUAL_LEVEL
from ngm.tables.export import csv_bytes

if TYPE_CHECKING:
    from ngm.models.base import Model

_PREVIEW_ROWS = 500


def show(project: str, key: str, model: "Model", outcome: Outcome) -> None:
    """`project` and `key` name the project and the model."""
    state = st.session_state.setdefault(f"scoring:{project}", {})

    def keep(upload: UploadedFile, /, **options: Any) -> None:
        rows = written = ngm.read_table(upload, schema=model.schema, **options)
        if rows.attrs["notes"]:  # otherwise every cell was taken literally
            for file in filter(None, (upload, options.get("catalog"))):
                file.seek(0)
            written = ngm.read_table(upload, schema=model.schema, as_written=True, **options)
        state["to-score"], state["scored"] = (upload.name, rows, written), (None, None)

    help_text = "A table with some or all of the model's columns."
    uploads.table_picker("Rows to score", help_text, keep)
    if "to-score" not in state:
        st.caption("Each row gets an estimate with its 90% interval. Your findings are not used.")
        return
    name, rows, written = state["to-score"]
    images = [c.name for c in model.schema.modelled if c.kind == "image" and c.name in rows]
    archive = st.file_uploader("Their pictures, in a ZIP archive") if images else None
    if state["scored"][0] != (
        request := (key, outcome.name, outcome.state, archive and archive.file_id)
    ):
        try:
            with (
                st.spinner("Scoring the rows…", show_time=True),
                tempfile.TemporaryDirectory() as own,
            ):
                given = rows.drop(columns=images)  # unknown, until the pictures come
                if archive is not None:
                    (path := Path(own, "pictures.zip")).write_bytes(archive.getvalue())
                    given[images] = rows[images].apply(ngm.find_pictures, source=path)
                scored = ngm.score_rows(model, given, outcome.name, state=outcome.state)
        except InputError as error:
            text.notice(f"{name} was not scored. {error}", "problem")
            return
        state["scored"] = request, scored
    scored = state["scored"][1]
    flagged, unscored = scored["problem"] != "", scored["estimate"].isna().sum()
    summary = f"{name}: {len(rows) - unscored:,} of {text.count(len(rows), 'row')} scored."
    if flagged.any():
        summary += f" {text.count(flagged.sum(), 'row')} with a problem, listed first."
    notes = [summary, *scored.attrs["notes"], *rows.attrs["notes"]]
    text.notice(" ".join(notes), "warning" if flagged.any() else "note")

    result = beside(written, scored, outcome, USUAL_LEVEL)
    st.download_button(
        "Download the scored rows", lambda: csv_bytes(result), "scored.csv", on_click="ignore"
    )
    top = scored.loc[flagged.sort_values(ascending=False, kind="stable").index[:_PREVIEW_ROWS]]
    preview = {
        "Row": top.index + 1,
        "Estimate": top["estimate"].map(outcome.words),
        "90% interval": list(map(outcome.span, top["low"], top["high"])),
        "Problem": top["problem"],
    }
    narrow = {heading: st.column_config.Column(width=110) for heading in list(preview)[:3]}
    wide = {"Problem": st.column_config.Column(width=700)}
    st.dataframe(pd.DataFrame(preview), hide_index=True, column_config=narrow | wide)
