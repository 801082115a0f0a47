"""The dashboard's navigation. Start it with the `ngm` command."""

import logging

import streamlit as st

from components import session, text
from ngm.errors import InputError, describe_fault

st.set_page_config(page_title="ngm", layout="wide")
page = st.navigation(
    [st.Page(path, title=title) for title, path in session.PAGES.items()], position="top"
)
text.add_styles()
try:
    page.run()
except InputError as error:
    text.notice(str(error), "problem")
except Exception as error:
    logging.getLogger("ngm").error(describe_fault(error))
    text.notice(
        "This page met a fault in ngm. Your projects are safe. Reload the page; if it happens "
        "again, send what the terminal shows with a bug report.",
        "problem",
    )
