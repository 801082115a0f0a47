"""Data: bring a table and review its columns."""

from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from components import account, columns, project_list, session, text, uploads
from components.project_list import switch_to
from ngm.errors import listing
from ngm.workspace.intake import open_file
from ngm.workspace.projects import Project, is_current
from ngm.workspace.records import ProjectRecord
from ngm.workspace.samples import SAMPLES


def choose_table(workspace: Path) -> None:
    def use(upload: UploadedFile, /, **options: Any) -> None:
        switch_to(open_file(workspace, upload.name, upload, **options))

    place = "on the server" if account.name() else "on this computer"
    uploads.table_picker(
        "Upload a table with one row for each patient or case",
        f"The file is copied to your workspace {place}, and goes nowhere else. "
        "For one that is too large to upload, run `ngm import FILE` there.",
        use,
    )
    st.caption(
        "CSV, Excel, Parquet, SPSS, Stata or SAS. An exported project or model opens here too."
    )
    st.subheader("Or try a sample", anchor=False)
    for own, sample in zip(st.columns(len(SAMPLES), border=True), SAMPLES, strict=True):
        own.markdown(f"**{sample.title}**\n\n{sample.summary}")
        own.caption(sample.credit)
        if own.button("Open", key=f"sample-{sample.stem}"):
            switch_to(sample.open_in(workspace))
            st.rerun()


def summary(record: ProjectRecord) -> str:
    schema = record.columns
    columns_in_all = text.count(len(schema.columns) - len(schema.parts), "column")
    words = (
        f"{text.count(record.rows, 'row')} read, and all are used. "
        f"{len(schema.modelled):,} of {columns_in_all} are used"
    )
    weight = schema.weight and schema.weight.column
    if left_out := [column.name for column in schema.left_out if column.name != weight]:
        words += f"; left out: {listing(left_out)}"
    if coded := [column.name for column in schema.modelled if column.missing]:
        words += f". Some values of {listing(coded, 4)} count as not recorded"
    if pooled := [column.name for column in schema.modelled if column.pooled]:
        words += f". Rare values of {listing(pooled, 4)} are pooled"
    weighted = f" {schema.weight}" if schema.weight else ""
    return f"{words}.{weighted} Check each column's kind, and double-click it to change it."


def review(project: Project) -> None:
    title, actions = st.columns([2, 3], vertical_alignment="center")
    actions = actions.container(horizontal=True, horizontal_alignment="right")
    if actions.button("Other tables"):  # first, as the way out of a damaged project
        st.session_state["choosing-table"] = True
        st.rerun()
    record = project.record()
    with title:
        text.heading("Data", record.name)
    with actions:
        project_list.menu(project, record.has_table)
        if record.has_table:
            session.link("Graph", "See the graph", primary=False)
    if not record.has_table:
        session.show_problem()
        session.needs(
            f"This project holds a model of {text.count(record.rows, 'row')}, without the rows "
            "themselves. You can ask it what if, score files and draw synthetic rows.",
            "What if",
            "Ask what if",
        )
    help_text = "Finds a graph first, if there is none yet."
    if actions.button("Train a model", type="primary", help=help_text):
        session.start_training(project)
    text.notice(summary(record))
    with st.container():
        if record.warnings:
            text.notice(" ".join(["Against the earlier table:", *record.warnings]), "warning")
        if (job := project.chosen_job()) and not is_current(job.order(), record):
            text.notice("Your model is out of date. Train a new one to use the changes.", "warning")
    columns.review(project, record)


current = session.current_project()
if current is None or st.session_state.get("choosing-table"):
    text.heading(
        "Start with a table", "Learn how its columns depend on each other, then ask what if."
    )
    if st.session_state.pop("project-is-gone", False):
        text.notice("The project that was open here has been deleted in another tab.", "warning")
    choose_table(workspace := account.workspace())
    project_list.show(workspace)
    if account.name():
        text.aside(f"Signed in as {account.name()}. Your workspace is users/{workspace.name}.")
else:
    review(current)
