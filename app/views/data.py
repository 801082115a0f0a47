"""Data: bring a table and review its columns."""

from pathlib import Path

import streamlit as st

import ngm
from components import columns, session, text
from components.uploads import file_picker
from ngm.errors import InputError, listing
from ngm.workspace.folder import prepare_workspace
from ngm.workspace.projects import Project
from ngm.workspace.samples import SAMPLES


def switch_to(project: Project) -> None:
    session.open_project(project)
    st.session_state["choosing-table"] = False


def choose_table(workspace: Path) -> None:
    file_picker(
        "Upload a table: CSV or Parquet, one row for each patient or case",
        "The file is copied to your workspace folder on this computer, and goes nowhere else.",
        lambda upload: switch_to(Project.create(workspace, upload.name, ngm.read_table(upload))),
    )
    st.subheader("Or try a sample", anchor=False)
    for place, sample in zip(st.columns(len(SAMPLES), border=True), SAMPLES, strict=True):
        place.markdown(f"**{sample.title}**\n\n{sample.summary}")
        place.caption(sample.credit)
        if place.button("Open", key=f"sample-{sample.stem}"):
            switch_to(sample.open_in(workspace))
            st.rerun()


def list_projects(workspace: Path) -> None:
    if projects := Project.all_in(workspace):
        st.subheader("Your projects", anchor=False)
    for project in projects:
        key, name = project.folder.name, "the table"
        with st.container(horizontal=True, vertical_alignment="center", border=True, key=key):
            try:
                record = project.record()
                name = record.name
                added = f"{record.created.astimezone():%d %b %Y, %H:%M}"
                st.text(
                    f"{record.name} · {text.count(record.rows, 'row')} · {added}", width="stretch"
                )
                if st.button("Open", key=f"open:{key}"):
                    switch_to(project)
                    st.rerun()
            except InputError as error:
                st.text(str(error), width="stretch")
            warning = f"This removes ngm's copy of {name}, with its graph and its models."
            if session.confirmed("Delete", warning, "Delete for good", key):
                project.delete()
                st.cache_resource.clear()
                st.rerun()


def review(project: Project) -> None:
    title, actions = st.columns([3, 2], vertical_alignment="center")
    with actions, st.container(horizontal=True, horizontal_alignment="right"):
        if st.button("Other tables"):
            st.session_state["choosing-table"] = True
            st.rerun()
        session.link("Graph", "See the graph", primary=False)
        train = st.button(
            "Train a model", type="primary", help="Finds a graph first, if there is none yet."
        )
    record = project.record()
    schema = record.columns
    with title:
        text.heading("Data", record.name)
    if train:
        session.start_training(project)
    summary = (
        f"{text.count(record.rows, 'row')} read, and all are used. "
        f"{len(schema.modelled):,} of {text.count(len(schema.columns), 'column')} are used"
    )
    if schema.left_out:
        summary += f"; left out: {listing(column.name for column in schema.left_out)}"
    text.notice(f"{summary}. Check each column's kind, and double-click it to change it.")
    if record.notes:
        with st.expander(f"How the file was read ({text.count(len(record.notes), 'note')})"):
            st.text("\n".join(record.notes))
    columns.review(project, schema)


current = session.current_project()
if current is None or st.session_state.get("choosing-table"):
    text.heading(
        "Start with a table", "Learn how its columns depend on each other, then ask what if."
    )
    choose_table(prepare_workspace())
    list_projects(prepare_workspace())
else:
    review(current)
