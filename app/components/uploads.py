"""File pickers that are ready for the next file, whether or not the last one could be used."""

from collections.abc import Callable
from typing import Any, Protocol

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from components import text
from ngm.errors import ChoiceNeeded, InputError


class UseTable(Protocol):
    def __call__(self, upload: UploadedFile, /, **options: Any) -> None:
        """`options` are those of `read_table`."""


def file_picker(label: str, help_text: str, use: Callable[[UploadedFile], object]) -> None:
    uploads = st.session_state.setdefault("uploads", 0)
    upload = st.file_uploader(label, key=f"upload:{label}:{uploads}", help=help_text)
    if problem := st.session_state.pop(f"upload-problem:{label}", None):
        text.notice(problem, "problem")
    if upload is not None:
        _attempt(label, upload, use)


def table_picker(label: str, help_text: str, use: UseTable) -> None:
    """It also asks for a workbook's sheet, and for the catalog of a SAS table."""
    key = f"upload-waiting:{label}"

    def first_try(upload: UploadedFile) -> None:
        try:
            if upload.name.lower().endswith(".sas7bdat"):
                st.session_state[key] = upload, []
            else:
                use(upload)
        except ChoiceNeeded as choice:
            st.session_state[key] = upload, choice.choices

    if key not in st.session_state:
        file_picker(label, help_text, first_try)
        return
    upload, sheets = st.session_state[key]
    with st.container(border=True):
        text.name(upload.name)
        options: dict[str, Any] = (
            {"sheet": st.selectbox("Which sheet holds the table?", sheets)}
            if sheets
            else {"catalog": st.file_uploader("Its value labels, if you have them (.sas7bcat)")}
        )
        with st.container(horizontal=True):
            if st.button("Read it", type="primary"):
                del st.session_state[key]
                _attempt(label, upload, lambda file: use(file, **options))
            st.button("Cancel", key=f"cancel:{key}", on_click=st.session_state.pop, args=[key])


def _attempt(label: str, upload: UploadedFile, use: Callable[[UploadedFile], object]) -> None:
    try:
        with st.spinner("Reading the file…"):
            upload.seek(0)
            use(upload)
    except InputError as error:
        st.session_state[f"upload-problem:{label}"] = f"{upload.name} was not used. {error}"
    _forget(upload)
    st.session_state["uploads"] += 1
    st.rerun()


def _forget(upload: UploadedFile) -> None:
    """Streamlit would keep the file in memory until the tab closes, even past a deletion."""
    context = get_script_run_ctx()
    if context and isinstance(files := context.uploaded_file_mgr, MemoryUploadedFileManager):
        files.remove_file(context.session_id, upload.file_id)
