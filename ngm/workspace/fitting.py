"""Training the model that an order asks for, on all of a table or on part of it."""

import networkx as nx
import pandas as pd

from ngm.graphs.recovery import recover_graph
from ngm.models.base import Model
from ngm.models.bayesian import BayesianNetwork, TooLargeError
from ngm.models.neural import NGM
from ngm.models.published.model import PublishedNGM
from ngm.models.understudy.model import Understudy
from ngm.progress import OnProgress
from ngm.workspace.records import Order


def fit(order: Order, table: pd.DataFrame, graph: nx.Graph, on_progress: OnProgress) -> Model:
    recipe, schema = order.recipe, order.columns
    shared: dict = {"schema": schema, "seed": order.seed, "on_progress": on_progress}
    if recipe.kind == "ngm":
        return NGM.fit(table, graph, **shared)
    if recipe.kind == "understudy":
        return Understudy.fit(table, graph, structure=recipe.structure, **shared)
    if recipe.kind == "published":
        return PublishedNGM.fit(table, graph, options=recipe.options, **shared)
    if not order.finds_own_graph:
        return BayesianNetwork.fit(table, graph, **shared)

    def on_searched_graph(score: str) -> Model:
        dag = recover_graph(table, "tabu", schema=schema, score=score)
        return BayesianNetwork.fit(table, dag, **shared)

    try:
        return on_searched_graph("aic")
    except TooLargeError:
        return on_searched_graph("bic")
