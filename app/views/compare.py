"""Compare: how one variable changes with another, and how much that depends on the graph."""

from typing import TYPE_CHECKING

import pandas as pd
import streamlit as st

from components import (
    charts,
    dependency_plots,
    pair_ranking,
    progress,
    recipes,
    session,
    text,
    viewer,
)
from ngm.errors import InputError
from ngm.viewer.overlay import overlay_scene
from ngm.viewer.scene import Scene
from ngm.workspace import starting
from ngm.workspace.jobs import ComparisonJob, Job
from ngm.workspace.projects import Project, is_current
from ngm.workspace.records import ComparisonOrder

if TYPE_CHECKING:
    from ngm.analysis.comparison import Comparison

MOST_MODELS = 5
CI_METHODS = {"ci": "Direct links (recommended)", "uglad": "uGLAD, as in the NGM paper"}


def offer_two_graphs(project: Project, primary: bool, busy: bool) -> None:
    started = st.button(
        "Compare a BN and a CI graph",
        type="primary" if primary else "secondary",
        disabled=busy,
        help="Finds a graph of arrows (a Bayesian network's) and a graph of direct links "
        "(conditional independence), and trains a model on each with the same rows.",
    )
    with st.popover("Options", disabled=busy):
        method = st.radio(
            "Find the CI graph by", list(CI_METHODS), format_func=CI_METHODS.__getitem__
        )
    if started:
        starting.compare(project, ComparisonOrder.model_validate({"method": method}))
        st.rerun()


def is_trained(task: ComparisonJob) -> bool:
    jobs = task.jobs()
    return bool(jobs) and all(job.model_path.exists() for job in jobs)


def choose_models(
    project: Project, titles: dict[Job, str], tasks: list[ComparisonJob]
) -> list[Job]:
    """The button's models are shown once they are trained; else the choice stays as it was."""
    key, by_name = f"compared:{project.folder.name}", {job.folder.name: job for job in titles}
    trained = list(filter(is_trained, tasks))
    own = {task for task in trained if task.trains_its_own()}
    names = st.session_state.get(f"{key}:kept")
    if names is None:
        chosen = project.chosen_job()
        names = trained[0].order().models if trained else [chosen.folder.name] if chosen else []
    elif new := own - st.session_state[f"{key}:seen"]:
        names = new.pop().order().models
    names = [name for name in names if name in by_name]
    st.session_state.update({key: names, f"{key}:kept": names, f"{key}:seen": own})
    st.multiselect(
        "Models",
        list(by_name),
        format_func=lambda name: titles[by_name[name]],
        key=key,
        on_change=lambda: st.session_state.update({f"{key}:kept": st.session_state[key]}),
        max_selections=MOST_MODELS,
        placeholder="Choose one model to plot, or several to compare",
        label_visibility="collapsed",
        select_all=False,
    )
    return [by_name[name] for name in names]


def show_task(project: Project, task: ComparisonJob) -> None:
    status = task.status()
    if status.is_running:
        progress.watch(task, "Getting ready", lambda: (is_trained(task), task.pairs_path.exists()))
    elif status.state != "done":
        with st.container(horizontal=True, vertical_alignment="center"):
            text.notice(
                f"The comparison did not finish. {status.message or 'It was cancelled.'}", "warning"
            )
            if not is_trained(task):
                st.button("Dismiss", on_click=task.delete)
            elif st.button("Try again"):
                starting.compare(project, task.order())
                st.rerun()


@st.cache_resource(max_entries=4, show_spinner="Laying out the graphs…")
def overlaid(keys: list[str], _project: Project, _comparison: "Comparison") -> Scene:
    colours = dict(zip(_comparison.models, charts.COLOURS, strict=False))
    return overlay_scene(_comparison.edges, _comparison.strengths(), colours, _comparison.variables)


def show_comparison(project: Project, jobs: list[Job], task: ComparisonJob | None) -> None:
    keys = [str(job.folder) for job in jobs]
    short = recipes.short_titles(jobs)
    comparison = session.comparison_of(project, jobs)
    names = comparison.variables
    if len(comparison.plain_variables) < 2:
        session.needs("A plot needs at least two columns.", "Data", "Review the columns")
    pairs: pd.DataFrame | None = task.pairs() if task else None
    if pairs is not None and "favoured" in pairs:
        pairs["favoured"] = [" and ".join(map(short.__getitem__, f)) for f in pairs["favoured"]]
    view = "Plots"
    if len(jobs) > 1:
        st.session_state.setdefault("compare-view", "Disagreements")
        view = (
            st.segmented_control(
                "View",
                ["Disagreements", "Plots", "Graphs"],
                key="compare-view",
                required=True,
                label_visibility="collapsed",
                persist_state="session",
            )
            or view
        )
    for job in jobs:
        if not is_current(job.order(), project.record()):
            text.notice(f"Model {job.order().number}. {session.OUT_OF_DATE}", "warning")
    for job in jobs if view != "Graphs" else []:
        if job.order().recipe.kind == "published":
            text.notice(f"Model {job.order().number}: {recipes.UNCALIBRATED}", "warning")
    if view == "Plots":
        dependency_plots.show(project, comparison, pairs, keys)
    elif view == "Graphs":
        scene = overlaid(keys, project, comparison)
        viewer.show(
            scene, "overlay", lambda a, b: dependency_plots.open_pair(names[b], names[a]), above=240
        )
    elif pairs is not None:
        pair_ranking.show(pairs, comparison.edges, dependency_plots.open_pair)


project = session.require_project()
text.heading("Compare", f"{project.record().name} · how much the answers depend on the graph")
tasks = project.comparisons()
unfinished = (t for t in tasks if t.trains_its_own() and not t.pairs_path.exists())
training = next((task for task in unfinished if not is_trained(task)), None)
titles = {job: recipes.full_title(job) for job in project.jobs() if job.model_path.exists()}
with st.container(horizontal=True, vertical_alignment="center"):
    chosen = choose_models(project, titles, tasks) if titles else []
    offer_two_graphs(project, not titles, training is not None and training.status().is_running)
if training is not None:
    show_task(project, training)
elif not titles:
    text.notice(
        "Two graphs can fit one table and still give different answers. The button finds two, "
        "trains a model on each, and ranks every pair of columns by how much they disagree. "
        "Models from the Train page can be plotted and compared here too."
    )
if not all(job.order().columns.models_like(chosen[0].order().columns) for job in chosen):
    raise InputError(
        "These models were trained on different columns. Choose others, or train again."
    )
if chosen:
    task = None
    if len(chosen) > 1:
        task = next((t for t in tasks if set(t.jobs()) == set(chosen)), None)
        task = task or starting.compare(
            project, ComparisonOrder(models=[j.folder.name for j in chosen])
        )
        with st.container():
            show_task(project, task)
    show_comparison(project, chosen, task)
