"""Synthesize: draw and download synthetic rows."""

import streamlit as st

from components import findings, session, text
from ngm.errors import listing
from ngm.tables.files import csv_bytes

MOST_ROWS = 50_000
PREVIEW_ROWS = 200

project, job, model = session.require_model("Synthesize")
side, main = st.columns([1, 4])
with side:
    rows = st.number_input("Rows", 1, MOST_ROWS, 1_000, step=500, help=f"Up to {MOST_ROWS:,}.")
    seed = st.number_input("Seed", 0, 2**31, help="The same seed draws the same rows.")
    evidence = findings.offer(project, model, "Only cases with my findings")
    request = (job.folder.name, rows, seed, evidence)
    if st.button("Draw rows", type="primary", width="stretch"):
        with main, st.spinner("Drawing rows…", show_time=True):
            st.session_state["synthetic"] = request, model.sample(rows, evidence, seed)
    drawn_for, table = st.session_state.get("synthetic", (None, None))
    if drawn_for == request:
        st.download_button(
            "Download CSV",
            lambda: csv_bytes(table),
            "synthetic.csv",
            "text/csv",
            on_click="ignore",
            width="stretch",
        )
    st.caption(
        "The rows are drawn from the model, not copied from the table. That does not make them "
        "anonymous: check your data rules before you share them."
    )

with main:
    if drawn_for != request:
        text.notice("Draw rows that follow the same patterns as your table, blanks included.")
        st.stop()
    summary = f"{text.count(len(table), 'synthetic row')}."
    if len(table) > PREVIEW_ROWS:
        summary += f" The first {PREVIEW_ROWS} are shown."
    if left_out := model.schema.left_out:
        summary += f" Left out, as in the model: {listing(column.name for column in left_out)}."
    text.aside(summary)
    st.dataframe(table.head(PREVIEW_ROWS), hide_index=True, height=560, placeholder="")
