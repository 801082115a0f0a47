"""Recovering a graph from a table, and measuring the edges of any graph on one."""

import functools

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ngm.errors import InputError
from ngm.graphs.names import match_names
from ngm.graphs.partial import FeatureBlocks, Partials
from ngm.tables.bins import Floats
from ngm.tables.encoding import encode, fit_codings
from ngm.tables.schema import Name, Schema, schema_for

_MOST_NEIGHBOURS = 16
_REPAIRS = 4
_FALSE_SHARE = 0.5


def recover_graph(
    table: pd.DataFrame,
    method: str = "ci",
    *,
    schema: Schema | None = None,
    score: str | None = None,
) -> nx.Graph:
    """Find which columns bear on each other. Edges have a `weight` and a `sign` (`measure_edges`).

    "ci" joins two columns if the others do not explain their link. "tabu" searches for the DAG
    with the best `score`: "aic" (the default) or the sparser "bic". A missing edge costs a model
    far more than a spare one, so the defaults are generous.
    """
    if method not in ("ci", "tabu"):
        raise InputError(f"There is no recovery method '{method}'. Use 'ci' or 'tabu'.")
    if score is not None and (method != "tabu" or score not in ("aic", "bic")):
        raise InputError("A score goes with method='tabu' only, and is 'aic' or 'bic'.")
    schema = schema_for(table, schema).applied_to(table)
    blocks = _feature_blocks(table, schema)
    partials = blocks.partials()
    graph: nx.Graph = nx.DiGraph() if method == "tabu" else nx.Graph()
    if method == "tabu":
        from ngm.graphs.tabu import tabu_arcs  # the dashboard's first page needs no pyAgrum

        edges = tabu_arcs(blocks.codings, encode(table, blocks.codings), score or "aic")
    else:
        edges = _dependent_pairs(blocks, partials)
    names = [coding.column.name for coding in blocks.codings]
    graph.add_nodes_from(column.name for column in schema.modelled)
    graph.add_edges_from((names[a], names[b]) for a, b in edges)
    return _measured(graph, blocks, partials)


def _dependent_pairs(blocks: FeatureBlocks, partials: Partials) -> list[tuple[int, int]]:
    gains = _gains(blocks, partials)
    pairs = np.argwhere(np.triu(gains > 0, 1))
    graph = nx.empty_graph(len(gains))
    for a, b in pairs[np.argsort(-gains[*pairs.T], kind="stable")].tolist():
        if max(graph.degree[a], graph.degree[b]) < _MOST_NEIGHBOURS:
            graph.add_edge(a, b)
    for _ in range(_REPAIRS):
        if not (missed := _missed_edges(graph, blocks)):
            break
        graph.add_edges_from(missed)
    return list(graph.edges)


def measure_edges(table: pd.DataFrame, graph: nx.Graph, schema: Schema | None = None) -> nx.Graph:
    """A copy of the graph under the table's column names, with each edge measured.

    `weight`, from 0 to 1, is the strength of the link with the other columns held fixed; for an
    arrow, with its target's other parents held fixed. `sign` is 1 if the two rise together, -1 if
    one falls as the other rises, and 0 if neither describes the link.
    """
    schema = schema_for(table, schema)
    graph = nx.relabel_nodes(graph, match_names(graph, schema.names))
    blocks = _feature_blocks(table, schema.applied_to(table, needed=graph))
    return _measured(graph, blocks, blocks.partials())


def _feature_blocks(table: pd.DataFrame, schema: Schema) -> FeatureBlocks:
    codings = fit_codings(table, schema)
    return FeatureBlocks(codings, encode(table, codings))


def _gains(blocks: FeatureBlocks, partials: Partials) -> Floats:
    """For each pair, the best of three χ² statistics less what it costs in parameters (AIC).

    They test the two blocks as a whole, their best pair of single features, and an interaction
    with a third column. The last two also pay for having been picked from many.
    """
    parameters = np.outer(blocks.sizes, blocks.sizes)
    gains: Floats = np.maximum(
        blocks.rows * partials.total - 2 * parameters,
        blocks.rows * partials.largest - 2 - 2 * np.log(parameters),
    )
    found = sorted(blocks.interactions(partials), key=lambda interaction: -interaction[3])
    # Benjamini-Hochberg: noise adds next to nothing, and a table rich in interactions adds many.
    chances = chdtrc(1, [score for *_, score in found]) * (len(gains) - 2)
    passed = np.flatnonzero(chances * len(found) <= _FALSE_SHARE * np.arange(1, len(found) + 1))
    for target, a, b, score in found[: passed.max(initial=-1) + 1]:
        gain = score - found[passed[-1]][3] + 1
        for other in (a, b):
            gains[target, other] = gains[other, target] = max(gains[target, other], gain)
    return gains


def _missed_edges(graph: nx.Graph, blocks: FeatureBlocks) -> list[tuple[int, int]]:
    """For each column, the strongest dependence that its neighbours clearly fail to explain.

    Near-copies hide each other's links: given the others, none of them seems to matter.
    """
    found = []
    for target in graph:
        scores = blocks.unexplained(target, sorted(graph[target]))
        price = 2 * np.log(blocks.sizes[target] * blocks.sizes.sum()) + np.log(blocks.rows)
        found.append((scores.max() - price, target, int(scores.argmax())))
    edges, used = [], set[int]()
    for gain, a, b in sorted(found, reverse=True):
        if gain > 0 and not {a, b} & used:  # one new edge a column, so that degrees stay bounded
            edges.append((a, b))
            used |= {a, b}
    return edges


def _measured(graph: nx.Graph, blocks: FeatureBlocks, among_all: Partials) -> nx.Graph:
    index = {coding.column.name: at for at, coding in enumerate(blocks.codings)}
    has_direction = [
        coding.size == 2 or (coding.size > 2 and coding.column.kind != "category")
        for coding in blocks.codings
    ]

    @functools.cache
    def family_of(child: Name) -> tuple[list[int], Partials]:
        family = [index[name] for name in (child, *graph.pred[child]) if name in index]
        return family, blocks.partials(family)

    for source, target, attributes in graph.edges(data=True):
        attributes.update(weight=0.0, sign=0)
        if source not in index or target not in index:
            continue
        a, b = at = index[source], index[target]
        partials = among_all
        if not graph.has_edge(target, source):  # holding a common effect fixed can flip a sign
            family, partials = family_of(target)
            at = family.index(a), 0
        strength, leading = partials.of_values[at], partials.leading[at]
        attributes["weight"] = float(np.sqrt(min(strength, 1)))
        if has_direction[a] and has_direction[b] and leading**2 > strength / 2:
            attributes["sign"] = int(np.sign(leading))
    return graph
