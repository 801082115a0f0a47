"""Recovering a graph from a table, and measuring the edges of any graph on one."""

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ngm.errors import InputError
from ngm.graphs.names import match_names
from ngm.graphs.partial import PartialCorrelations
from ngm.tables.bins import Floats
from ngm.tables.encoding import encode, fit_codings
from ngm.tables.schema import Schema

_MOST_NEIGHBOURS = 16
_FALSE_SHARE = 0.5


def recover_graph(
    table: pd.DataFrame, method: str = "ci", *, schema: Schema | None = None
) -> nx.Graph:
    """A conditional-independence graph: columns are joined if the others do not explain their link.

    A missing edge costs a model far more than a spare one, so the graph is generous. Each edge
    has a `weight` and a `sign`, as from `measure_edges`.
    """
    if method != "ci":
        raise InputError(f"There is no recovery method '{method}'. Use method='ci'.")
    schema = (schema or Schema.infer(table)).applied_to(table)
    partial = _partial_correlations(table, schema)
    names = [coding.column.name for coding in partial.codings]
    gains = _gains(partial)
    pairs = np.argwhere(np.triu(gains > 0, 1))
    graph = nx.empty_graph([column.name for column in schema.modelled])
    for a, b in pairs[np.argsort(-gains[*pairs.T], kind="stable")]:
        if max(graph.degree[names[a]], graph.degree[names[b]]) < _MOST_NEIGHBOURS:
            graph.add_edge(names[a], names[b])
    return _measured(graph, partial)


def measure_edges(table: pd.DataFrame, graph: nx.Graph, schema: Schema | None = None) -> nx.Graph:
    """A copy of the graph under the table's column names, with each edge measured.

    `weight`, from 0 to 1, is the strength of the link with all other columns held fixed. `sign` is
    1 if the two rise together, -1 if one falls as the other rises, and 0 if neither describes it.
    """
    schema = schema or Schema.infer(table)
    graph = nx.relabel_nodes(graph, match_names(graph, schema.names))
    return _measured(graph, _partial_correlations(table, schema.applied_to(table, needed=graph)))


def _partial_correlations(table: pd.DataFrame, schema: Schema) -> PartialCorrelations:
    codings = fit_codings(table, schema)
    return PartialCorrelations(codings, encode(table, codings))


def _gains(partial: PartialCorrelations) -> Floats:
    """For each pair, the best of three χ² statistics less what it costs in parameters (AIC).

    They test the two blocks as a whole, their best pair of single features, and an interaction
    with a third column. The last two also pay for having been picked from many.
    """
    parameters = np.outer(partial.sizes, partial.sizes)
    gains: Floats = np.maximum(
        partial.rows * partial.total - 2 * parameters,
        partial.rows * partial.largest - 2 - 2 * np.log(parameters),
    )
    found = sorted(partial.interactions(), key=lambda interaction: -interaction[3])
    # Benjamini-Hochberg: noise adds next to nothing, and a table rich in interactions adds many.
    chances = chdtrc(1, [score for *_, score in found]) * (len(gains) - 2)
    passed = np.flatnonzero(chances * len(found) <= _FALSE_SHARE * np.arange(1, len(found) + 1))
    for target, a, b, score in found[: passed.max(initial=-1) + 1]:
        gain = score - found[passed[-1]][3] + 1
        for other in (a, b):
            gains[target, other] = gains[other, target] = max(gains[target, other], gain)
    return gains


def _measured(graph: nx.Graph, partial: PartialCorrelations) -> nx.Graph:
    index = {coding.column.name: at for at, coding in enumerate(partial.codings)}
    has_direction = [
        c.size > 1 and (c.size == 2 or c.column.kind != "category") for c in partial.codings
    ]
    for source, target, attributes in graph.edges(data=True):
        attributes.update(weight=0.0, sign=0)
        if source in index and target in index:
            a, b = index[source], index[target]
            total, leading = partial.of_values[a, b], partial.leading[a, b]
            attributes["weight"] = float(np.sqrt(min(total, 1)))
            if has_direction[a] and has_direction[b] and leading**2 > total / 2:
                attributes["sign"] = int(np.sign(leading))
    return graph
