"""Setting a variable by intervention, on a DAG whose arrows are causes.

The joint distribution loses the factor P(variable | its causes). So the causes are split into their
cases as if nothing had been set, and the variable is then set in each. That uses only conditionals
that the model was trained on, and holds for any model.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import networkx as nx

from ngm.errors import InputError, listing
from ngm.graphs.structure import Structure


@dataclass(frozen=True)
class Intervention:
    """`order` has the set variables, their `causes` and their `effects`, each cause first."""

    causes: dict[int, set[int]]
    effects: set[int]
    order: list[int]

    @classmethod
    def on(cls, variables: Collection[int], structure: Structure, measured: int) -> Self:
        if reason := structure.why_no_dag():
            raise InputError(
                f"An intervention needs a graph of causal arrows without a cycle, but {reason}. "
                "Train on such a graph, or give the value as an ordinary finding."
            )
        dag = structure.arcs()
        causes = {variable: _causes(dag, variable, measured) for variable in variables}
        effects = {effect for variable in variables for effect in nx.descendants(dag, variable)}
        for variable, before in causes.items():
            if tangled := sorted(before & nx.descendants(dag, variable)):
                raise InputError(
                    f"The effect of setting '{structure.names[variable]}' cannot be worked out: "
                    "in the graph, something that the model does not have causes both it and "
                    f"{listing(structure.names[v] for v in tangled)}. Add that cause to the "
                    "table, or give the value as an ordinary finding."
                )
            dag.add_edges_from((cause, variable) for cause in before)
        order = [node for node in nx.lexicographical_topological_sort(dag) if node < measured]
        return cls(causes, effects & {*order} - {*variables}, order)


def _causes(dag: nx.DiGraph, variable: int, measured: int) -> set[int]:
    """Its parents. With hidden causes, also all who share one with it, and their parents."""
    sharing, waiting, parents = {variable}, [variable], set()
    while waiting:
        node = waiting.pop()
        above = _through_hidden(dag.reverse(copy=False), node, measured)
        parents |= {n for n in above if n < measured}
        for hidden in (n for n in above if n >= measured):
            new = {n for n in _through_hidden(dag, hidden, measured) if n < measured} - sharing
            sharing |= new
            waiting += new
    return (sharing | parents) - {variable}


def _through_hidden(dag: nx.DiGraph, start: int, measured: int) -> set[int]:
    """The nodes that arrows lead to without passing a measured one."""
    found: set[int] = set()
    waiting = [start]
    while waiting:
        new = set(dag.succ[waiting.pop()]) - found
        found |= new
        waiting += [node for node in new if node >= measured]
    return found
