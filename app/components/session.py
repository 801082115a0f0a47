"""The open project and its model, and what a page says when it lacks them."""

import contextlib
import sys
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import TYPE_CHECKING, NoReturn

import pandas as pd
import streamlit as st

import ngm
from components import account, recipes, text
from ngm.errors import InputError
from ngm.tables.schema import Schema
from ngm.workspace import starting
from ngm.workspace.jobs import Job
from ngm.workspace.projects import NO_TABLE, Project, is_current
from ngm.workspace.records import ProjectRecord, Recipe

if TYPE_CHECKING:
    from streamlit.elements.lib.mutable_popover_container import PopoverContainer

    from ngm.analysis.comparison import Comparison
    from ngm.models.base import Model

PAGES = {
    "Data": "views/data.py",
    "Graph": "views/graph.py",
    "Train": "views/train.py",
    "What if": "views/what_if.py",
    "Compare": "views/compare.py",
    "Validate": "views/validate.py",
    "Synthesize": "views/synthesize.py",
    "Report": "views/report.py",
}
OUT_OF_DATE = (
    "Out of date: the columns or the graph have changed since this model was trained, and its "
    "figures do not reflect that."
)

# That of the running page. Unlike the session's state, it can still be read after `st.stop`.
opened: ContextVar[Project | None] = ContextVar("opened", default=None)


def open_project(project: Project) -> None:
    st.session_state["project"] = project.folder.name
    project.mark_opened()


def current_project() -> Project | None:
    """This tab's project. Its meaningless id is in the address, so that a reload keeps it."""
    workspace = account.workspace()
    wanted = st.session_state.get("project") or st.query_params.get("project")
    known = {project.folder.name: project for project in Project.all_in(workspace)}
    if st.session_state.get("project") and wanted not in known:
        # A click that was meant for it must not reach another project.
        del st.session_state["project"]
        st.query_params.clear()
        st.session_state.update({"choosing-table": True, "project-is-gone": True})
        st.switch_page(PAGES["Data"])
    project = known.get(wanted or "") or Project.last_opened(workspace)
    opened.set(project)
    if project is not None:
        st.session_state["project"] = project.folder.name
        if st.query_params.get("project") != project.folder.name:
            st.query_params["project"] = project.folder.name
    return project


def delete_project(project: Project) -> None:
    """From the disk, and from this server's memory too."""
    project.delete()
    st.cache_resource.clear()
    if encoders := sys.modules.get("ngm.tables.media.encoders"):
        encoders.forget()
    for key in list(st.session_state):
        is_open = key == "project" and st.session_state[key] == project.folder.name
        if project.folder.name in str(key) or key == "synthetic" or is_open:
            del st.session_state[key]


def require_project(with_table: bool = True) -> Project:
    project = current_project() or needs("This page needs a table.", "Data", "Choose a table")
    if with_table and not project.record().has_table:
        text.notice(NO_TABLE)
        if st.button("Upload the table", type="primary"):
            st.session_state["choosing-table"] = True
            st.switch_page(PAGES["Data"])
        st.stop()
    return project


def table_of(project: Project) -> pd.DataFrame:
    return _table(str(project.folder), project)


def rows_of(project: Project, schema: Schema) -> pd.DataFrame:
    """The table, with vectors for this schema's notes, pictures and embeddings."""
    if not (media := tuple(column for column in schema.modelled if column.is_media)):
        return table_of(project)
    own = Schema(columns=media)
    return _rows(f"{project.folder} {project.media.stamp(own)} {own!r}", project, own)


def require_model(title: str, with_table: bool = True) -> tuple[Project, Job, "Model"]:
    """The project's chosen model, under the page's heading, with a warning if it is out of date."""
    project = require_project(with_table)
    record = project.record()
    job = project.chosen_job()
    if job is None:
        text.heading(title, record.name)
        if project.running_jobs():
            needs("The model is still training.", "Train", "Watch its progress")
        needs("This page needs a trained model.", "Train", "Train a model")
    order = job.order()
    name = f"model {recipes.full_title(job)}"
    text.heading(title, f"{record.name} · {name} · {text.count(record.rows, 'row')}")
    if order.recipe.kind == "published":
        text.notice(recipes.UNCALIBRATED, "warning")
    if not is_current(order, record):
        with st.container(horizontal=True, vertical_alignment="center"):
            text.notice(OUT_OF_DATE, "warning")
            if st.button("Train it again", disabled=bool(project.running_jobs())):
                start_training(project, order.seed, order.recipe)
    return project, job, model_of(job)


def choose_graph(project: Project, record: ProjectRecord) -> None:
    """A list of the project's graphs. The chosen one is shown, and new models are trained on it."""
    st.session_state["graph-in-use"] = record.graphs[0].name
    st.selectbox(
        "Graph in use",
        sorted((graph.name for graph in record.graphs), key=str.casefold),
        key="graph-in-use",
        on_change=lambda: project.graphs.use(st.session_state["graph-in-use"]),
    )


def model_of(job: Job) -> "Model":
    return _model(str(job.folder), job)


def comparison_of(project: Project, jobs: list[Job]) -> "Comparison":
    return _comparison(str(project.folder), recipes.short_titles(jobs), project, jobs)


def other_graphs_model(project: Project, job: Job) -> dict[Hashable, "Model"]:
    """For the answer card: a model on another graph under its title, if there is one."""
    with contextlib.suppress(InputError):  # one that is damaged must not block this one
        if other := project.other_graphs_job(job):
            return {f"Model {recipes.full_title(other)}": model_of(other)}
    return {}


def needs(message: str, page: str, action: str) -> NoReturn:
    text.notice(message)
    link(page, action)
    st.stop()


def link(page: str, action: str, primary: bool = True) -> None:
    if st.button(action, type="primary" if primary else "secondary"):
        st.switch_page(PAGES[page])


def closable(label: str, key: str, lazy: bool = False) -> "PopoverContainer":
    """A popover that `close_popovers` closes. A `lazy` one tells whether it is `open`."""
    turn = st.session_state.setdefault("popovers", 0)
    return st.popover(
        label, key=f"ask:{label}:{key}:{turn}", on_change="rerun" if lazy else "ignore"
    )


def close_popovers() -> None:
    st.session_state["popovers"] += 1


def confirmed(label: str, warning: str, action: str, key: str) -> bool:
    """A button that asks before it destroys something. The question closes once answered."""
    with closable(label, key):
        st.text(warning)
        if st.button(action, key=f"confirm:{key}:{st.session_state['popovers']}", type="primary"):
            close_popovers()
            return True
    return False


def attempt(change: Callable[..., object], *arguments: object) -> None:
    """For callbacks, which run before the page and so cannot show a problem themselves."""
    try:
        change(*arguments)
    except InputError as error:
        st.session_state["problem"] = str(error)


def show_problem() -> None:
    if problem := st.session_state.pop("problem", None):
        text.notice(problem, "problem")


def start_training(project: Project, seed: int = 0, recipe: Recipe | None = None) -> NoReturn:
    with st.spinner("Starting…" if project.record().graph else "Finding links in the data…"):
        starting.train(project, table_of(project), seed, recipe)
    st.switch_page(PAGES["Train"])


# Tables and models never change once written, so a folder's path is a safe key. Its name is
# not: an imported project keeps those of its models.
@st.cache_resource(max_entries=4, show_spinner="Opening the table…")
def _table(key: str, _project: Project) -> pd.DataFrame:
    return _project.table()


@st.cache_resource(max_entries=2, show_spinner="Opening the table…")
def _rows(key: str, _project: Project, _schema: Schema) -> pd.DataFrame:
    return _schema.cleaned(_project.media.swapped_into(table_of(_project), _schema))


@st.cache_resource(max_entries=8, show_spinner="Opening the model…")
def _model(key: str, _job: Job) -> "Model":
    try:
        return ngm.load(_job.model_path)
    except InputError as error:
        number = _job.order().number
        raise InputError(f"Model {number}: {error} The Train page lists your models.") from error


@st.cache_resource(max_entries=4, show_spinner="Opening the models…")
def _comparison(
    key: str, titles: dict[str, str], _project: Project, _jobs: list[Job]
) -> "Comparison":
    models: dict[Hashable, Model] = {titles[job.folder.name]: model_of(job) for job in _jobs}
    return ngm.Comparison(models, rows_of(_project, _jobs[0].order().columns))
