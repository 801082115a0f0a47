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
    order, table = job.order(), project.table()
    if order.finds_own_graph:
        model, graph = _on_own_graph(order, table, running)
        write_record(graph, job.own_graph_path)
    else:
        model = fit(order, table, order.graph.structure.graph(), running.on_progress)
    running.stop_if_cancelled()
    model.save(job.model_path)
    if order.stands_aside:  # the model that was touched last is the one in use
        os.utime(job.model_path, (0, 0))
    job.report(Status(), "check")


def check(job: Job, project: Project, running: Run) -> None:
    """The model has seen every row, so a twin is made without some, and scored on those."""
    order = job.order()
    seen, unseen = hold_out(project.table(), order.columns)
    if order.finds_own_graph:
        twin, _ = _on_own_graph(order, seen, running)
    else:
        graph = order.graph.on_other_rows(seen, order.columns, running.stop_if_cancelled)
        twin = fit(order, seen, graph, running.on_progress)
    result = score(twin, unseen)
    running.stop_if_cancelled()
    if twin.description.structure == Structure.of(job.graph().structure.graph(), twin.variables):
        twin.save(job.twin_path)
    write_record(result, job.score_path)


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


def _on_own_graph(order: Order, table: pd.DataFrame, running: Run) -> tuple[Model, SavedGraph]:
    """A Bayesian network on a DAG that obeys the rules and the edits of the order's graph."""
    rules = (order.graph.recovery or Recovery()).with_edits(order.graph.edits)

    def with_score(score: str) -> tuple[Model, SavedGraph]:
        search = {"method": "tabu", "score": score, "threshold": None, "resamples": 0}
        recovery = rules.model_copy(update=search)
        dag = SavedGraph.recovered(table, order.columns, recovery, running.stop_if_cancelled)
        return fit(order, table, dag.structure.graph(), running.on_progress), dag

    try:
        return with_score("aic")
    except TooLargeError:
        return with_score("bic")
