"""Who is using the dashboard, and so whose workspace it shows."""

import math
import time
from pathlib import Path

import streamlit as st

from components import text
from ngm.errors import InputError
from ngm.server import access
from ngm.workspace.folder import prepare_workspace, users_workspace


def may_enter() -> bool:
    if access.team is None:
        # Started by `streamlit run`, the server would have neither a token nor its settings.
        return access.is_guarded or not st.context.headers
    is_admitted = st.user.is_logged_in and st.user.get("sub") and access.team.admits(st.user)
    return bool(is_admitted) and not _has_signed_out()


@st.fragment(run_every=2)
def watch_for_sign_out() -> None:
    """Streamlit signs out only the tab that asks. The others must not stay open."""
    if _has_signed_out():
        st.rerun()


def _has_signed_out() -> bool:
    entered = st.session_state.setdefault("entered", time.monotonic())
    return access.signed_out.get(_identity(), -math.inf) > entered


def _identity() -> tuple[str, str]:
    return str(st.user.get("iss")), str(st.user.get("sub"))


def workspace() -> Path:
    """Every page finds its projects through here."""
    if not may_enter():
        raise InputError("You are not signed in. Reload the page.")
    if access.team is None:
        return prepare_workspace()
    return users_workspace(prepare_workspace(), *_identity())


def name() -> str:
    """Empty without a team's login."""
    known = (st.user.get(claim) for claim in ("email", "name", "sub"))
    return str(next(filter(None, known), "")) if access.team else ""


def entrance() -> None:
    with st.columns([1, 2, 1])[1]:
        st.space("large")
        text.heading("ngm")
        if access.team is None:
            text.notice("Start the dashboard with the command ngm, which keeps your data private.")
        elif _has_signed_out():
            text.notice("You have signed out in another tab. Reload the page to go on.")
        elif st.user.is_logged_in:
            text.notice(f"{name()} may not use this server. Ask whoever runs it.", "warning")
            st.button("Sign out", on_click=st.logout)
        else:
            st.write("Sign in to see your projects. No other user can open them.")
            st.button("Sign in", type="primary", on_click=st.login)


def sign_out() -> None:
    access.signed_out[_identity()] = time.monotonic()
    st.logout()
