"""Changes that a user made to a graph, kept as a list so that they can be undone and redone."""

from collections.abc import Sequence

import networkx as nx

from ngm.graphs.structure import EdgeKind, edges_of, graph_from
from ngm.tables.values import Name

Edit = tuple[Name, Name, EdgeKind | None]  # the edge that a pair now has, or None for no edge


def edited(graph: nx.Graph, edits: Sequence[Edit]) -> nx.Graph:
    edges = {frozenset(edge[:2]): edge for edge in edges_of(graph)}
    for a, b, kind in edits:
        edges.pop(frozenset((a, b)), None)
        if kind is not None:
            edges[frozenset((a, b))] = a, b, kind
    result = graph_from(list(graph), list(edges.values()))
    result.add_nodes_from(graph.nodes(data=True))
    return result
