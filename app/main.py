"""The dashboard's navigation. Start it with the `ngm` command."""

import logging

import streamlit as st

from components import account, prepared, session, text
from ngm.errors import InputError, describe_fault

st.set_page_config(page_title="ngm", layout="wide")
if account.may_enter():
    pages = [st.Page(path, title=title) for title, path in session.PAGES.items()]
    pages += [st.Page(account.sign_out, title="Sign out")] if account.name() else []
    page = st.navigation(pages, position="top")
    if account.name():
        account.watch_for_sign_out()
else:  # whichever page was asked for
    paths = [path.removeprefix("views/").removesuffix(".py") for path in session.PAGES.values()]
    pages = [st.Page(account.entrance, title="ngm", url_path=path) for path in paths]
    page = st.navigation(pages, position="hidden")
text.add_styles()
try:
    with prepared.page():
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
