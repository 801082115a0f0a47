"""A file picker that is ready for the next file, whether or not the last one could be used."""

from collections.abc import Callable

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from components import text
from ngm.errors import InputError


def file_picker(label: str, help_text: str, use: Callable[[UploadedFile], None]) -> None:
    uploads = st.session_state.setdefault("uploads", 0)
    upload = st.file_uploader(label, key=f"upload:{label}:{uploads}", help=help_text)
    if problem := st.session_state.pop("upload-problem", None):
        text.notice(problem, "problem")
    if upload is not None:
        try:
            with st.spinner("Reading the file…"):
                upload.seek(0)
                use(upload)
        except InputError as error:
            st.session_state["upload-problem"] = f"{upload.name} was not used. {error}"
        st.session_state["uploads"] += 1
        st.rerun()
