"""Training the model that an order asks for, and a twin of it to score."""

import os

import networkx as nx
import pandas as pd

from ngm.analysis.scores import score
from ngm.analysis.splits import hold_out
from ngm.graphs.recovery.rules import Recovery
from ngm.graphs.structure import Structure
from ngm.models.base import Model
from ngm.models.bayesian import BayesianNetwork, TooLargeError
from ngm.models.loading import load
from ngm.models.neural import NGM
from ngm.models.published.model import PublishedNGM
from ngm.models.understudy.model import Understudy
from ngm.progress import OnProgress
from ngm.workspace.graphs import SavedGraph
from ngm.workspace.jobs import Job
from ngm.workspace.projects import Project
from ngm.workspace.records import Order, Status, write_record
from ngm.workspace.running import Run


def train(job: Job, project: Project, running: Run) -> None:
    order, hooks = job.order(), (running.stop_if_cancelled, running.on_progress)
    if not job.model_path.exists():
        with running.checkpoints():
            model, own = fit_with_graph(
                order, project.rows(order.columns), order.graph.structure.graph(), *hooks
            )
        if own is not None:
            write_record(own, job.own_graph_path)
        running.stop_if_cancelled()
        model.save(job.model_path)
    if order.stands_aside:  # the model that was touched last is the one in use
        os.utime(job.model_path, (0, 0))
    job.report(Status(), "check")


def check(job: Job, project: Project, running: Run) -> None:
    """The model has seen every row, so a twin is made without some, and scored on those."""
    order = job.order()
    seen, unseen = hold_out(project.rows(order.columns), order.columns)
    graph = order.graph.structure.graph()
    if not order.finds_own_graph:
        graph = order.graph.on_other_rows(seen, order.columns, running.stop_if_cancelled)
    with running.checkpoints():
        twin, _ = fit_with_graph(order, seen, graph, running.stop_if_cancelled, running.on_progress)
    result = score(twin, unseen)
    running.stop_if_cancelled()
    if twin.description.structure == Structure.of(job.graph().structure.graph(), twin.variables):
        twin.save(job.twin_path)
    write_record(result, job.score_path)


def twin_of(job: Job, seen: pd.DataFrame, running: Run) -> Model:
    """The model on the same graph, trained without the held-out rows."""
    if not job.twin_path.exists():
        running.begin(f"Training model {job.order().number} again without some rows")
        graph = job.graph().structure.graph()
        with running.checkpoints(f"-{job.folder.name}"):
            fit(job.order(), seen, graph, running.on_progress).save(job.twin_path)
    return load(job.twin_path)


def fit(order: Order, table: pd.DataFrame, graph: nx.Graph, on_progress: OnProgress) -> Model:
    recipe = order.recipe
    shared: dict = {"schema": order.columns, "seed": order.seed, "on_progress": on_progress}
    if recipe.kind == "ngm":
        return NGM.fit(table, graph, **shared)
    if recipe.kind == "understudy":
        return Understudy.fit(table, graph, structure=recipe.structure, **shared)
    if recipe.kind == "published":
        return PublishedNGM.fit(table, graph, options=recipe.options, **shared)
    return BayesianNetwork.fit(table, graph, **shared)


def fit_with_graph(
    order: Order,
    table: pd.DataFrame,
    graph: nx.Graph,
    on_search: OnProgress,
    on_progress: OnProgress,
) -> tuple[Model, SavedGraph | None]:
    """A Bayesian network may need its own DAG, which obeys the rules and edits of the order's."""
    if not order.finds_own_graph:
        return fit(order, table, graph, on_progress), None
    rules = (order.graph.recovery or Recovery()).with_edits(order.graph.edits)

    def with_score(score: str) -> tuple[Model, SavedGraph]:
        search = {"method": "tabu", "score": score, "threshold": None, "resamples": 0}
        recovery = rules.model_copy(update=search)
        dag = SavedGraph.recovered(table, order.columns, recovery, on_search)
        return fit(order, table, dag.structure.graph(), on_progress), dag

    try:
        return with_score("aic")
    except TooLargeError:
        return with_score("bic")
