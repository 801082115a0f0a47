"""The user's projects: opening, renaming, exporting and deleting them."""

import io
import re
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

import ngm
from components import session, text, uploads
from ngm.errors import InputError
from ngm.workspace.archive import SUFFIX, export_project
from ngm.workspace.intake import with_newer_table
from ngm.workspace.projects import Project


def switch_to(project: Project) -> None:
    session.open_project(project)
    st.session_state["choosing-table"] = False


def show(workspace: Path) -> None:
    if projects := Project.all_in(workspace):
        st.subheader("Your projects", anchor=False)
    for project in projects:
        key = project.folder.name
        with st.container(horizontal=True, vertical_alignment="center", border=True, key=key):
            try:
                record = project.record()
                added = f"{record.created.astimezone():%d %b %Y, %H:%M}"
                size = text.count(record.rows, "row") if record.has_table else "model only"
                st.text(f"{record.name} · {size} · {added}", width="stretch")
                if st.button("Open", key=f"open:{key}"):
                    switch_to(project)
                    st.rerun()
                _export(project, "Export")
            except InputError as error:
                st.text(str(error), width="stretch")
            warning = f"This removes ngm's copy of {project.name()}, with its graphs and models."
            if session.confirmed("Delete", warning, "Delete for good", key):
                session.delete_project(project)
                st.rerun()


def menu(project: Project, has_table: bool) -> None:
    """For the open project."""

    def renew(upload: UploadedFile, /, **options: Any) -> None:
        table = ngm.read_table(upload, schema=project.record().columns, **options)
        switch_to(with_newer_table(project, upload.name, table))

    with session.closable("Project", project.folder.name):
        with st.form("rename-project", border=False):
            st.text_input("Name", project.name(), key=(key := f"name:{project.folder.name}"))
            st.form_submit_button(
                "Rename", on_click=lambda: session.attempt(project.rename, st.session_state[key])
            )
        _export(project, "Export the project")
        if has_table and st.toggle("Use a newer version of the table"):
            help_text = (
                "This makes a new project with the same column choices, graphs and scenarios. "
                "The models stay with the rows that they learned from."
            )
            uploads.table_picker("The newer table", help_text, renew)


def _export(project: Project, label: str) -> None:
    def content() -> bytes:
        export_project(project, file := io.BytesIO())
        return file.getvalue()

    st.download_button(
        label,
        content,
        re.sub(r"[^\w-]+", "-", project.name()).strip("-") + SUFFIX,
        key=f"{label}:{project.folder.name}",
        on_click="ignore",
        help="One file with the graphs, the models and **every row of the table**. "
        "Upload it here to open it on another computer.",
    )
