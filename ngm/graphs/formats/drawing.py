"""Nodes and edges as a file gives them, before they are checked and become a graph."""

from collections.abc import Iterable

import networkx as nx

from ngm.errors import InputError
from ngm.graphs.structure import Edge, EdgeKind, graph_from

MAX_NODES = 5_000
MEASURES = ("weight", "sign", "partial_correlation", "stability", "oriented")  # of an edge
KINDS: dict[str, EdgeKind] = {
    **dict.fromkeys(["directed", "->", "-->"], "directed"),
    **dict.fromkeys(["undirected", "--", "---"], "undirected"),
    **dict.fromkeys(["bidirected", "<->"], "bidirected"),
}


class Drawing:
    def __init__(self) -> None:
        self._nodes: dict[str, dict[str, object]] = {}
        self._edges: list[Edge] = []

    def node(self, name: str, label: str | None = None, latent: bool = False) -> None:
        """`label` is the longer name that some editors show beside an identifier."""
        if not name:
            raise InputError("A node of the graph has no name. Name it.")
        attributes = self._nodes.setdefault(name, {})
        if label and label != name:
            attributes["label"] = label
        if latent:
            attributes["latent"] = True
        if len(self._nodes) > MAX_NODES:
            raise InputError(
                f"The graph has over {MAX_NODES:,} nodes, which is the limit. "
                "Check that this is the graph's file and not the table's."
            )

    def edge(self, source: str, target: str, written: str = "directed") -> None:
        """`written` is a kind's name or its arrow, which may point backwards."""
        if written in ("<-", "<--"):
            source, target, written = target, source, "directed"
        if written.lower() not in KINDS:
            raise InputError(
                f"The edge from '{source}' to '{target}' has the kind '{written}'. "
                "Make it 'directed', 'undirected' or 'bidirected'."
            )
        self.node(source)
        self.node(target)
        if source != target:
            self._edges.append((source, target, KINDS[written.lower()]))

    def family(self, child: str, parents: Iterable[str]) -> None:
        self.node(child)
        for parent in parents:
            self.edge(parent, child)

    def graph(self) -> nx.Graph:
        """An edge given in both directions is undirected."""
        if not self._nodes:
            raise InputError("The graph has no edges and no nodes. Add one line for each edge.")
        arcs = {(a, b) for a, b, kind in self._edges if kind == "directed"}
        kinds: dict[frozenset[object], set[EdgeKind]] = {}
        edges: list[Edge] = []
        for a, b, kind in self._edges:
            edges.append((a, b, "undirected" if kind == "directed" and (b, a) in arcs else kind))
            kinds.setdefault(frozenset((a, b)), set()).add(edges[-1][2])
        kept: list[Edge] = []
        for a, b, kind in edges:
            both = kinds[frozenset((a, b))]
            if len(both) > 1 and "undirected" in both:
                raise InputError(f"'{a}' and '{b}' are joined by two kinds of edge. Keep one.")
            if len(both) > 1 and kind == "bidirected":  # beside an arrow, it needs its own node
                self.node(
                    cause := "Cause of {} and {}".format(*sorted(map(str, (a, b)))), latent=True
                )
                kept += [(cause, a, "directed"), (cause, b, "directed")]
            else:
                kept.append((a, b, kind))
        graph = graph_from(list(self._nodes), kept)
        nx.set_node_attributes(graph, self._nodes)
        return graph
