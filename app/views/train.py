"""Train: start background jobs, watch them, and choose among the models."""

from typing import TYPE_CHECKING, cast

import streamlit as st

import ngm
from components import charts, progress, recipes, scoreboard, session, text, uploads
from ngm.errors import InputError
from ngm.workspace.intake import add_model
from ngm.workspace.jobs import Job
from ngm.workspace.projects import Project, is_current
from ngm.workspace.records import Order, Status

if TYPE_CHECKING:
    from ngm.models.published.model import PublishedNGM


def show_progress(job: Job, status: Status) -> None:
    if status.seconds_left is None:
        stage = f"{status.message or 'Getting ready'}…"
    elif status.fraction == 1:
        stage = "Finishing…"
    else:
        stage = f"Training: about {text.duration(status.seconds_left)} left"
    st.progress(status.fraction, stage)
    st.caption("You can use the other pages, reload, or close the browser. Training carries on.")
    if st.button("Cancel", key=f"cancel:{job.folder.name}"):
        job.cancel()
        st.rerun()


def show_result(project: Project, job: Job, order: Order, status: Status) -> None:
    key = job.folder.name
    if status.state == "done" and not job.model_path.exists():
        raise InputError(f"'{job.model_path}' is missing. Restore it from a backup.")
    if status.state == "failed":
        text.notice(status.message, "problem")
    elif status.state == "cancelled":
        st.write("Cancelled.")
    else:
        st.write(
            f"Trained in {text.duration(status.seconds)}." if status.seconds else "From a file."
        )
        if order.finds_own_graph:
            st.caption(
                "The project's graph has no arrows, so this model found its own (Tabu search)."
            )
        if not is_current(order, project.record()):
            text.notice("Out of date: the columns or the graph have changed since.", "warning")
    with st.container(horizontal=True):
        progress.offer_to_resume(job, status)
        if status.state == "done":
            chosen = job == project.chosen_job()
            label = "Ask what if" if chosen else "Use this model"
            if st.button(label, key=f"use:{key}", type="primary" if chosen else "secondary"):
                project.choose(job)
                st.switch_page(session.PAGES["What if"])
            st.download_button(
                "Download",
                job.model_path.read_bytes,
                file_name=f"model-{order.number}.ngm",
                key=f"download:{key}",
                help="A file for the `ngm` command, for Python or for another dashboard. "
                "It holds no rows of the table, but its "
                "summaries can reveal rare cases.",
            )
            if scoreboard.lacks_score(job) and st.button("Check it", key=f"check:{key}"):
                job.start_check()
                st.rerun()
        warning = f"This removes model {order.number}."
        if session.confirmed("Delete", warning, "Delete this model", key):
            project.delete_model(job)
            st.rerun()


def show_published(job: Job) -> None:
    key = job.folder.name
    if not st.toggle("Show its loss curves and paths", key=f"inside:{key}"):
        return
    model = cast("PublishedNGM", session.model_of(job))
    left, right = st.columns([2, 3], gap="large")
    with left:
        charts.show(charts.published_losses(model.losses), f"curves:{key}", 520, False)
        st.caption("The weights with the least error on hidden values were kept.")
    with right:
        charts.show(charts.path_matrix(model.paths, model.allowed_paths), f"paths:{key}", 520)
        st.caption("Dots mark the paths that the graph allows. Colour elsewhere breaks the graph.")
    text.aside(recipes.settings(model.options))


def show_job(project: Project, job: Job) -> bool:
    """Draw one job, and say whether it is still running."""
    order, status = job.order(), job.status()
    left, right = st.columns([2, 3], gap="large")
    with left:
        st.subheader(f"Model {order.number}: {recipes.title(order.recipe)}", anchor=False)
        text.aside(
            f"{job.graph().name}: {text.count(len(order.columns.modelled), 'column')}, "
            f"{text.count(len(job.graph().structure.edges), 'link')}, seed {order.seed} · "
            f"{order.created.astimezone():%d %b %Y, %H:%M}"
        )
        if status.is_running:
            show_progress(job, status)
        else:
            show_result(project, job, order, status)
    with right:
        if status.losses:
            charts.show(charts.loss_curve(status.losses), f"loss:{job.folder.name}", 200, False)
        elif order.recipe.kind == "bayesian":
            st.caption(recipes.summary(order.recipe))
    if order.recipe.kind == "published" and status.state == "done":
        show_published(job)
    return status.is_running


def show_card(project: Project, job: Job, was_running: bool) -> None:
    with st.container(border=True, key=job.folder.name):
        try:
            running = show_job(project, job)
        except InputError as error:
            running = False
            text.notice(str(error), "problem")
            st.button("Delete this model", key=f"damaged:{job.folder.name}", on_click=job.delete)
    if was_running and not running:
        st.rerun()


project = session.require_project()
text.heading("Train", project.record().name)
jobs = project.jobs()
running = project.running_jobs()
if len((record := project.record()).graphs) > 1:
    graphs, choice, about, action = st.columns([3, 3, 5, 2], vertical_alignment="bottom")
    with graphs:
        session.choose_graph(project, record)
else:
    choice, about, action = st.columns([3, 5, 2], vertical_alignment="bottom")
try:
    recipe, seed = recipes.choose(choice, about)
    if action.button(
        "Train a model",
        type="secondary" if jobs else "primary",
        width="stretch",
    ):
        session.start_training(project, seed, recipe)
except InputError as error:
    text.notice(str(error), "problem")
if not jobs:
    text.notice(
        "No model yet. Training learns how the columns depend on each other, and takes from a "
        "few seconds to a few minutes. There is nothing to tune."
    )
scoreboard.show(project, jobs)
for job in jobs:
    st.fragment(show_card, run_every=1 if job in running else None)(project, job, job in running)
for task in project.tasks(damaged=True):
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        text.notice(f"'{task.order_path}' is damaged, so that work cannot be shown.", "problem")
        if session.confirmed("Delete", "This removes its folder.", "Delete it", task.folder.name):
            task.delete()
            st.rerun()
with st.expander("Add a model from a file"):
    uploads.file_picker(
        "A .ngm model of this table",
        "From `ngm fit`, from Python or from another dashboard.",
        lambda upload: add_model(project, ngm.load(upload), session.table_of(project)),
    )
