"""Which of a DAG's arrows could point the other way and fit any data equally well."""

import itertools
from collections.abc import Callable, Hashable
from typing import TypeVar

import networkx as nx

Node = TypeVar("Node", bound=Hashable)


def unoriented(dag: nx.DiGraph, is_known: Callable[[Node, Node], bool]) -> list[tuple[Node, Node]]:
    """The arrows that neither a collider, prior knowledge nor Meek's four rules settle."""

    def linked(a: Node, b: Node) -> bool:
        return bool(dag.has_edge(a, b) or dag.has_edge(b, a))

    settled = nx.empty_graph(dag, nx.DiGraph)
    for a, b in dag.edges:
        if is_known(a, b) or any(c != a and not linked(a, c) for c in dag.pred[b]):
            settled.add_edge(a, b)

    def is_forced(a: Node, b: Node) -> bool:
        """Whether b → a would make a cycle or a collider that the DAG does not have."""
        into_b = settled.pred[b]
        beside = [c for c in into_b if linked(a, c) and not settled.has_edge(c, a)]
        return (
            any(not linked(c, b) for c in settled.pred[a])
            or any(c in into_b for c in settled.succ[a])
            or any(not linked(c, d) for c, d in itertools.combinations(beside, 2))
            or any(linked(a, d) and not linked(d, b) for c in beside for d in settled.pred[c])
        )

    while forced := [arc for arc in dag.edges if not settled.has_edge(*arc) and is_forced(*arc)]:
        settled.add_edges_from(forced)
    return [arc for arc in dag.edges if not settled.has_edge(*arc)]
