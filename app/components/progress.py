"""Watching a background task from a page."""

from collections.abc import Callable

import streamlit as st

from components import text
from ngm.workspace.records import Status
from ngm.workspace.tasks import Task


def watch(task: Task, activity: str, state: Callable[[], object] = lambda: None) -> None:
    """Progress and Cancel. The page is drawn again when the task ends, or `state` changes."""
    st.fragment(_show, run_every=0.7)(task, activity, state, state())


def is_done(task: Task, activity: str) -> bool:
    """If it is not, shows its progress or why it failed."""
    status = task.status()
    if status.is_running:
        watch(task, activity)
        st.caption("You can use the other pages, reload, or close the browser. It carries on.")
    elif status.state != "done":
        with st.container(horizontal=True, vertical_alignment="center"):
            text.notice(f"It did not finish. {status.message or 'It was cancelled.'}", "warning")
            offer_to_resume(task, status)
    return status.state == "done"


def offer_to_resume(task: Task, status: Status) -> None:
    if status.state == "failed" and st.button("Resume", key=f"resume:{task.folder.name}"):
        task.resume()
        st.rerun()


def _show(task: Task, activity: str, state: Callable[[], object], before: object) -> None:
    status = task.status()
    if not status.is_running or state() != before:
        st.rerun()
    words = status.message or activity
    if status.seconds_left and status.seconds_left > 1:
        words += f": about {text.duration(status.seconds_left)} left"
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        st.progress(status.fraction, f"{words}…")
        if st.button("Cancel", key=f"cancel:{task.folder.name}"):
            task.cancel()
            st.rerun()
