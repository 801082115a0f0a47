"""Dependencies: how one variable changes with another."""

import streamlit as st

from components import charts, findings, session, text
from ngm.tables.files import csv_bytes

project, job, model = session.require_model("Dependencies")
if len(model.variables) < 2:
    session.needs("A plot needs at least two columns.", "Data", "Review the columns")

side, main = st.columns([1, 4])
with side:
    key = job.folder.name
    target = st.selectbox(
        "Show",
        model.variables,
        index=len(model.variables) - 1,
        format_func=str,
        key=f"target:{key}",
        persist_state="session",
        help="The outcome to plot.",
    )
    on = st.selectbox(
        "As it changes with",
        model.variables,
        format_func=str,
        key=f"on:{key}",
        persist_state="session",
        help="The variable along the bottom of the plot.",
    )
    evidence = findings.offer(project, model, "Hold my findings fixed")
if target == on:
    with main:
        text.notice("Choose two different variables.")
    st.stop()

curve = model.dependency(target, on, evidence)
schema = model.schema
with side:
    known = "this variable and your findings are" if evidence else "only this variable is"
    st.caption(
        f"The plot shows what to expect when {known} known. It is an association in this table, "
        "and need not be a cause."
    )
    numbers = curve.reset_index(allow_duplicates=True)
    st.download_button("Download the numbers", csv_bytes(numbers), "dependency.csv", "text/csv")
with main:
    charts.show(charts.dependency(curve, schema[target], schema[on]), "dependency", 580)
