"""A recovered graph, with what its recovery learned about each edge."""

import networkx as nx

from ngm.graphs.recovery.rules import Pair, Recovery
from ngm.graphs.structure import Structure, graph_from
from ngm.tables.column import Record
from ngm.tables.values import Name


class Candidate(Record):
    """A pair with a partial correlation in uGLAD's precision matrix."""

    pair: Pair
    weight: float
    sign: int


class Recovered(Record):
    recovery: Recovery
    structure: Structure
    stability: list[tuple[Name, Name, float]] = []
    unoriented: list[Pair] = []
    candidates: list[Candidate] = []  # strongest first
    threshold: float | None = None

    def at(self, threshold: float) -> Structure:
        """uGLAD's graph with another threshold."""
        pairs = [candidate.pair for candidate in self.candidates if candidate.weight >= threshold]
        return Structure.of(graph_from(self.structure.names, self.recovery.links(pairs)))

    def annotate(self, graph: nx.Graph, with_stability: bool = True) -> None:
        """Set `stability`, `oriented` and `partial_correlation` on the edges that have them."""
        known: dict[frozenset[Name], dict[str, float]] = {}
        for candidate in self.candidates:
            known[frozenset(candidate.pair)] = {
                "weight": candidate.weight,
                "sign": candidate.sign,
                "partial_correlation": candidate.weight * (candidate.sign or 1),
            }
        for a, b, share in self.stability if with_stability else []:
            known.setdefault(frozenset((a, b)), {})["stability"] = share
        unoriented = set(self.unoriented)
        for a, b, attributes in graph.edges(data=True):
            attributes.update(known.get(frozenset((a, b)), {}))
            if self.recovery.method == "tabu":
                attributes["oriented"] = (a, b) not in unoriented
