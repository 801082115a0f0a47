"""The slow parts of the pages. They are kept, and worked out ahead while no page is running."""

import contextlib
import functools
import gc
import threading
import time
from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

import streamlit as st

from components import cards, session
from ngm.errors import InputError
from ngm.tables.values import Name
from ngm.viewer.scene import Scene, scene_of
from ngm.workspace.graphs import SavedGraph
from ngm.workspace.jobs import Job
from ngm.workspace.projects import Project

if TYPE_CHECKING:
    from ngm.models.base import Model
    from ngm.models.beliefs import Beliefs
    from ngm.report.document import Report

_PAUSE_SECONDS = 0.1
_MOST_CELLS_AHEAD = 10_000_000  # a larger table's report would slow the clicks for too long
_LIBRARIES = ["ngm.models.loading", "ngm.report.document", "components.dependency_plots"]

_running: set[int] = set()  # the threads that are in a page
_preparing = threading.Lock()


def graph_scene(graph: SavedGraph, names: list[Name]) -> Scene:
    return _graph_scene(graph.model_dump_json(), names, graph)


def backdrop(job: Job, model: "Model") -> tuple["Beliefs", Scene]:
    """What no finding changes: the baseline beliefs, and where their cards go."""
    return _backdrop(str(job.folder), job, model)


def report(project: Project, job: Job, model: "Model") -> "Report":
    return _report(f"{job.folder} {project.media.stamp(model.schema)}", project, model)


@contextlib.contextmanager
def page() -> Iterator[None]:
    """Around a page's script, after which the open project's other pages are prepared."""
    _running.add(threading.get_ident())
    session.opened.set(None)
    try:
        yield
    finally:
        _running.discard(threading.get_ident())
        with contextlib.suppress(InputError):
            if (project := session.opened.get()) is not None:
                _begin(project)


def _begin(project: Project) -> None:
    """Once for each graph and model that the project comes to use."""
    graph, job = project.record().graph, project.chosen_job()
    key = f"{project.folder} {graph and graph.name} {job or bool(project.jobs())}"
    if key not in (begun := _begun()):
        begun.add(key)
        threading.Thread(target=_prepare, args=(key, project, job), daemon=True).start()


@st.cache_resource(show_spinner=False)
def _begun() -> set[str]:
    """It is forgotten along with all that was prepared."""
    return set()


# Within a cached function, the others show no spinner, for which this thread has no page.
@st.cache_resource(max_entries=1, show_spinner=False)
def _prepare(key: str, _project: Project, _job: Job | None) -> None:
    # The page that needs the same work will meet any problem again, and can show it.
    with _preparing, contextlib.suppress(Exception):
        for _ in _steps(_project, _job):
            time.sleep(_PAUSE_SECONDS)
            while _running:
                time.sleep(_PAUSE_SECONDS)
    if not _project.folder.exists():  # deleted meanwhile, so its rows must not stay in memory
        st.cache_resource.clear()


def _steps(project: Project, job: Job | None) -> Iterator[object]:
    """Each yield lets a page go first."""
    yield (record := project.record())
    if record.graph is not None:
        yield graph_scene(record.graph, [column.name for column in record.columns.modelled])
    if project.jobs():
        _load_libraries()
    if job is not None:
        yield (model := session.model_of(job))
        yield backdrop(job, model)
        if record.has_table and record.rows * len(model.variables) <= _MOST_CELLS_AHEAD:
            from components import dependency_plots

            comparison = session.comparison_of(project, [job])
            yield from dependency_plots.prepare(comparison, [str(job.folder)])
            yield (own := report(project, job, model))  # last, as its steps are the longest
            yield own.graph_parts
            yield own.data_hash


@functools.cache
def _load_libraries() -> None:
    for name in _LIBRARIES:
        import_module(name)
    gc.collect()
    gc.freeze()  # or each full collection would walk the libraries, in the middle of a click


@st.cache_resource(max_entries=8, show_spinner="Laying out the graph…")
def _layout(key: str, names: list[Name], _graph: SavedGraph) -> Scene:
    return scene_of(_graph.graph(), names)


@st.cache_resource(max_entries=8, show_spinner=False)
def _graph_scene(key: str, names: list[Name], _graph: SavedGraph) -> Scene:
    """Edits leave the layout as it was, unless the graph began with no links to go by."""
    first = _graph.structure if _graph.origin == "drawn" else _graph.unedited or _graph.structure
    return scene_of(_graph.graph(), names, like=_layout(first.model_dump_json(), names, _graph))


@st.cache_resource(max_entries=4, show_spinner="Laying out the graph…")
def _backdrop(key: str, _job: Job, _model: "Model") -> tuple["Beliefs", Scene]:
    baseline = _model.beliefs()
    sizes = [cards.size(baseline[c.column.name], c.column.kind) for c in _model.codings]
    return baseline, scene_of(_job.graph().graph(), _model.variables, sizes)


@st.cache_resource(max_entries=2, show_spinner=False)
def _report(key: str, _project: Project, _model: "Model") -> "Report":
    from ngm.report.document import Report

    return Report(_model, session.rows_of(_project, _model.schema))
