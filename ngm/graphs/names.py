"""Matching a graph's nodes to a table's columns."""

from collections.abc import Hashable, Sequence

import networkx as nx
import pandas as pd

from ngm.errors import InputError, nearest
from ngm.tables.schema import Schema, schema_for
from ngm.tables.values import Name, letters


def matched(table: pd.DataFrame, graph: nx.Graph, schema: Schema | None) -> tuple[nx.Graph, Schema]:
    """A copy of the graph under the table's names, and the schema with every node modelled."""
    schema = schema_for(table, schema)
    graph = nx.relabel_nodes(graph, match_names(graph, schema.names))
    return graph, schema.applied_to(table, needed=graph)


def match_names(graph: nx.Graph, columns: Sequence[Name]) -> dict[Hashable, Name]:
    """The column of each node. Case, spaces, dots, dashes and underscores need not agree.

    A node that matches no column may match by its `label`. A `latent` one needs no column.
    """
    if not isinstance(graph, nx.Graph):
        raise InputError("The graph must be a networkx graph. Use read_graph or recover_graph.")
    exact: dict[Hashable, Name] = {column: column for column in columns}
    loose: dict[str, list[Name]] = {}
    for column in columns:
        loose.setdefault(letters(column), []).append(column)

    matches: dict[Hashable, Name] = {}
    unmatched = []
    for node, attributes in graph.nodes(data=True):
        candidates = [exact[node]] if node in exact else loose.get(letters(node), [])
        if not candidates and "label" in attributes:
            candidates = loose.get(letters(attributes["label"]), [])
        if not candidates and attributes.get("latent"):
            candidates = [str(node)]
        if len(candidates) == 1:
            matches[node] = candidates[0]
        else:
            unmatched.append(node)
    if unmatched:
        hints = [f"'{node}' (nearest: {nearest(node, columns)})" for node in unmatched[:4]]
        raise InputError(
            f"{len(unmatched)} name(s) in the graph match no single column of the table: "
            f"{'; '.join(hints)}. Rename them in the graph, or mark them as latent."
        )
    return matches
