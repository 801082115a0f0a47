"""What a directed, undirected or mixed graph says about who may inform whom."""

import itertools
from collections.abc import Hashable, Sequence
from typing import Literal, Self

import networkx as nx

from ngm.errors import InputError
from ngm.tables.column import Record
from ngm.tables.values import Name

EdgeKind = Literal["directed", "undirected", "bidirected"]
Edge = tuple[Name, Name, EdgeKind]
# Nodes of which one must have evidence at or below it for a message to pass; None for always.
Gate = set[int] | None


def edges_of(graph: nx.Graph) -> list[Edge]:
    """Each edge once, with its kind. Opposite arcs with no `kind` are an undirected edge."""
    edges: list[Edge] = []
    for source, target, marked in graph.edges(data="kind"):
        if source == target:
            continue
        kind: EdgeKind = "directed"
        if marked == "bidirected":
            kind = "bidirected"
        elif marked == "undirected" or graph.has_edge(target, source):
            kind = "undirected"
        edges.append((source, target, kind))
    once = {(frozenset(edge[:2]), edge[2]): edge for edge in reversed(edges)}
    return list(reversed(once.values()))


def graph_from(nodes: Sequence[Hashable], edges: Sequence[Edge]) -> nx.Graph:
    """The inverse of `edges_of`: a `Graph` if every edge is undirected, else a `DiGraph`."""
    undirected = all(kind == "undirected" for _, _, kind in edges)
    graph: nx.Graph = nx.Graph() if undirected else nx.DiGraph()
    graph.add_nodes_from(nodes)
    for source, target, kind in edges:
        if undirected or kind == "directed":
            graph.add_edge(source, target)
        else:
            graph.add_edges_from([(source, target), (target, source)], kind=kind)
    return graph


class Structure(Record):
    """A graph over numbered nodes: the modelled variables first, then any hidden ones."""

    names: list[Name]
    edges: list[tuple[int, int, EdgeKind]]
    latent: list[Name] = []  # nodes that need no column

    @classmethod
    def of(cls, graph: nx.Graph, variables: Sequence[Name] = ()) -> Self:
        names = list(dict.fromkeys([*variables, *graph]))
        number: dict[Hashable, int] = {name: at for at, name in enumerate(names)}
        edges = []
        for source, target, kind in edges_of(graph):
            a, b = number[source], number[target]
            edges.append((a, b, kind) if kind == "directed" else (min(a, b), max(a, b), kind))
        latent = [node for node, flag in graph.nodes(data="latent") if flag]
        return cls(names=names, edges=sorted(edges), latent=latent)

    def graph(self) -> nx.Graph:
        named = [(self.names[a], self.names[b], kind) for a, b, kind in self.edges]
        graph = graph_from(self.names, named)
        graph.add_nodes_from(self.latent, latent=True)
        return graph

    def arcs(self) -> nx.DiGraph:
        """An undirected edge as two arcs, and a bidirected one as a new, hidden common cause."""
        arcs = nx.empty_graph(len(self.names), nx.DiGraph)
        for a, b, kind in self.edges:
            if kind == "bidirected":
                arcs.add_edges_from([(len(arcs), a), (len(arcs), b)])
            else:
                arcs.add_edge(a, b, directed=kind == "directed")
            if kind == "undirected":
                arcs.add_edge(b, a, directed=False)
        return arcs

    def gates(self) -> list[dict[int, Gate]]:
        """For each node of `arcs`, its Markov blanket and when it hears each member.

        A node always hears its parents and its undirected neighbours. It hears a child, and the
        other parents of that child's chain component, only when evidence lies at or below the
        child. That leaves the moral graph of the evidence's ancestors, so separation is exact.
        """
        arcs = self.arcs()
        gates: list[dict[int, Gate]] = [dict.fromkeys(arcs.pred[node]) for node in arcs]

        def open_with(listener: int, speaker: int, child: int) -> None:
            if (gate := gates[listener].setdefault(speaker, set())) is not None:
                gate.add(child)

        for component in nx.strongly_connected_components(arcs):
            outside = {parent for node in component for parent in arcs.pred[node]} - component
            for a, b in itertools.permutations(outside, 2):
                open_with(a, b, min(component))
            for child in component:
                parents = [p for p, arc in arcs.pred[child].items() if arc.get("directed", True)]
                for parent in parents:
                    open_with(parent, child, child)
                if component.intersection(parents):  # a directed cycle
                    for a, b in itertools.permutations(parents, 2):
                        open_with(a, b, child)
        return gates

    def blankets(self, among: int | None = None) -> dict[Name, list[Name]]:
        """The variables that, once known, shield each one from all the rest.

        With `among`, only so many of the first nodes can be known.
        """
        names = self.names[:among]
        moral = nx.from_dict_of_lists(dict(enumerate(map(list, self.gates()))))
        for hidden in range(len(names), len(moral)):
            moral.add_edges_from(itertools.combinations(list(moral[hidden]), 2))
            moral.remove_node(hidden)
        return {name: [names[n] for n in moral[at]] for at, name in enumerate(names)}

    def why_no_dag(self) -> str | None:
        """What keeps this from being a DAG, if anything. Hidden common causes do not."""
        for a, b, kind in self.edges:
            if kind == "undirected":
                return f"the link between '{self.names[a]}' and '{self.names[b]}' has no direction"
        if nx.is_directed_acyclic_graph(arcs := self.arcs()):
            return None
        cycle = [f"'{self.names[node]}'" for node, _ in nx.find_cycle(arcs)]
        return f"the arrows {' → '.join([*cycle, cycle[0]])} form a cycle"

    def parents(self, among: int) -> list[list[int]]:
        """A DAG over the first `among` nodes that keeps every dependence through the others."""
        if reason := self.why_no_dag():
            raise InputError(
                f"A Bayesian network needs arrows without a cycle, but {reason}. Change the "
                "graph, or find one with recover_graph(table, method='tabu')."
            )
        dag = self.arcs()
        order = list(nx.topological_sort(dag))
        for hidden in reversed([node for node in order if node >= among]):
            # Each child tells of the hidden node, so it and its parents bear on later children.
            informers = set(dag.pred[hidden])
            for child in sorted(dag.succ[hidden], key=order.index):
                dag.add_edges_from((informer, child) for informer in informers)
                informers |= {child, *dag.pred[child]}
            dag.remove_node(hidden)
        return [sorted(dag.pred[node]) for node in range(among)]

    def without_hidden(self, among: int) -> Self:
        """The DAG of `parents`, if that states the same independences; else this graph."""
        if self.why_no_dag() or len(dag := self.arcs()) == among:
            return self
        edges: list[tuple[int, int, EdgeKind]] = [
            (parent, child, "directed")
            for child, family in enumerate(self.parents(among))
            for parent in family
        ]
        for a, b, _ in edges:  # if anything measured separates two nodes, their ancestors do
            above = (nx.ancestors(dag, a) | nx.ancestors(dag, b)) & {*range(among)}
            if nx.is_d_separator(dag, a, b, above - {a, b}):
                return self
        return type(self)(names=self.names[:among], edges=sorted(edges))

    def ancestral_order(self, start: int | None = None) -> list[int]:
        """The nodes of `arcs`: parents first, and breadth-first within undirected parts.

        Such a part begins at `start` if it has that node, and else at its best-connected one.
        """
        arcs = self.arcs()
        components = nx.condensation(arcs)
        order: list[int] = []
        for component in nx.topological_sort(components):
            members = sorted(components.nodes[component]["members"])
            first = start if start in members else max(members, key=arcs.degree)
            order += nx.bfs_tree(arcs.subgraph(members), first)
        return order
