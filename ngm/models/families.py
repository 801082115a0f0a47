"""Whether a graph is thin enough for exact message passing, and its family tables if so."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import networkx as nx
import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln, log_softmax

from ngm.graphs.structure import Structure
from ngm.tables.bins import Floats, Integers, normal_scores
from ngm.tables.cell_features import contrasts
from ngm.tables.column import Record
from ngm.tables.encoding import Coding
from ngm.tables.findings import Findings
from ngm.tables.training_rows import TrainingRows

_MOST_CLIQUE_ENTRIES = 8_000_000
_MOST_FAMILY_ENTRIES = 1_000_000
_MOST_PARENT_SETTINGS = 100_000
_NATS_PER_PARENT = 20  # about what the network's bends gain by chance on their own training rows
_ROWS_PER_STRATUM = 4
_TILT_RIDGE = 0.02
_TRUST_OVER_BASE_RATES = 4
_PRIOR_WEIGHTS = 2.0 ** np.arange(-1, 17)


class Counted(NamedTuple):
    """A family's table, and for each setting of the parents its rows and its prior's weight."""

    table: Floats
    strengths: Floats


class Families(Record):
    """Each variable's parents, and an order in which variables are cheap to sum out."""

    parents: list[list[int]]
    elimination: list[int]

    @classmethod
    def of(cls, structure: Structure, codings: Sequence[Coding]) -> Self | None:
        """The families of a graph that states the same independences as a thin DAG, else None."""
        dag = _equivalent_dag(structure)
        if dag is None or len(dag) != len(codings):
            return None
        lengths = axis_lengths(codings)
        parents = [sorted(dag.pred[node]) for node in range(len(dag))]
        settings = [math.prod(lengths[parent] for parent in family) for family in parents]
        entries = sum(count * length for count, length in zip(settings, lengths, strict=True))
        if sum(settings) > _MOST_PARENT_SETTINGS or entries > _MOST_FAMILY_ENTRIES:
            return None
        # Tables that split the rows too finely would be noisy, and would single out patients.
        strata = [
            math.prod(lengths[p] for p in family if not codings[p].bins) for family in parents
        ]
        if max(strata) * _ROWS_PER_STRATUM > codings[0].rows:
            return None
        moral = nx.moral_graph(dag)
        orders = [_greedy_elimination(moral.copy(), lengths, fill) for fill in (True, False)]
        cost, elimination = min(orders)
        if cost > _MOST_CLIQUE_ENTRIES:
            return None
        return cls(parents=parents, elimination=elimination)

    def settings(self, variable: int, codings: Sequence[Coding]) -> Findings:
        """One row for each joint value of a variable's parents, in the order of its table."""
        parents = self.parents[variable]
        lengths = axis_lengths([codings[parent] for parent in parents])
        findings = Findings.unknown(len(codings), math.prod(lengths))
        for parent, grid in zip(parents, np.indices(lengths), strict=True):
            cells = codings[parent].cells_at(grid.ravel())
            findings.set(parent, (cells, cells.clip(0).astype(float)))
        return findings

    def table(
        self, variable: int, codings: Sequence[Coding], prior: Floats, rows: TrainingRows
    ) -> Counted:
        """The counts in these rows, smoothed towards a `[setting, cell]` prior."""
        family = [*self.parents[variable], variable]
        shape = axis_lengths([codings[v] for v in family])
        counts = family_counts(rows.cells[family], shape, rows.weights)
        prior = prior[:, : shape[-1]].clip(1e-12)
        if codings[variable].bins is not None:
            prior = _number_prior(prior, counts, [codings[v] for v in family])
        weight = likeliest_weight(counts, prior)
        if codings[variable].bins is None:
            # The network has seen these rows, so it seems surer than it is. Where the parents
            # matter much, and the base rates therefore earn little weight, the counts lead.
            weight = min(
                weight, _TRUST_OVER_BASE_RATES * likeliest_weight(counts, base_rates(counts))
            )
        return smoothed(counts, prior, weight, shape)


def family_counts(cells: Integers, shape: Sequence[int], weights: Floats | None = None) -> Floats:
    """`[setting, cell]` counts from a family's `[variable, row]` cells, the child last.

    Weighted counts are scaled to the number of equal rows that would leave each setting's shares
    as uncertain (Rao and Scott's mean design effect).
    """
    flat = np.ravel_multi_index(tuple(cells), shape, mode="wrap")  # blank comes last

    def totals(amounts: Floats | None) -> Floats:
        return np.bincount(flat, amounts, math.prod(shape)).reshape(-1, shape[-1]).astype(float)

    if weights is None:
        return totals(None)
    sums, squares = totals(weights), totals(weights**2)
    total, all_squares = (own.sum(1, keepdims=True).clip(1e-300) for own in (sums, squares))
    shares, freedom = sums / total, (sums > 0).sum(1, keepdims=True) - 1
    spreads = squares * (1 - shares) ** 2 + (all_squares - squares) * shares**2
    effect = (spreads / shares.clip(1e-300)).sum(1, keepdims=True) / freedom.clip(1)
    return shares * total**2 / np.where(freedom > 0, effect, all_squares).clip(1e-300)


def base_rates(counts: Floats) -> Floats:
    """The table of a child that ignores its parents."""
    return np.broadcast_to((counts.sum(0) / counts.sum()).clip(1e-12), counts.shape)


def likeliest_weight(counts: Floats, prior: Floats) -> float:
    """The Dirichlet prior's weight, in rows, under which the counts are likeliest."""
    rows, filled = counts.sum(1), counts > 0
    rows, counts, prior = rows[rows > 0], counts[filled], prior[filled]

    def evidence(weight: float) -> float:
        by_cell = gammaln(counts + weight * prior) - gammaln(weight * prior)
        return float(by_cell.sum() + (gammaln(weight) - gammaln(weight + rows)).sum())

    return float(max(_PRIOR_WEIGHTS, key=evidence))


def smoothed(counts: Floats, prior: Floats, weight: float, shape: Sequence[int]) -> Counted:
    """Each setting's shares, had it `weight` more rows that follow the prior."""
    rows = counts.sum(1, keepdims=True)
    table = (counts + weight * prior) / (rows + weight)
    return Counted(table.reshape(shape), np.hstack([rows, np.full(rows.shape, weight)]))


def axis_lengths(codings: Sequence[Coding]) -> list[int]:
    """Each variable's cells, and one more for blank where the table has blanks."""
    return [coding.size + bool(coding.blanks) for coding in codings]


def _number_prior(learned: Floats, counts: Floats, family: list[Coding]) -> Floats:
    """The network's table for a number with its trend refitted, or that trend alone.

    A number's table is too sparse for counts to correct, yet along a path of many links even
    small errors multiply. So the network's bends stay only where the rows clearly call for them.
    """
    *parents, child = family
    grids = np.indices(axis_lengths(parents)).reshape(len(parents), len(learned))
    blocks = [contrasts(parent)[grid] for parent, grid in zip(parents, grids, strict=True)]
    inputs = np.hstack([np.ones((len(learned), 1)), *blocks])
    recorded, blank = np.hsplit(learned, [child.size])
    counts, base = counts[:, : child.size], np.array(child.weighted[:-1] or child.counts)
    z = normal_scores(base)
    bent = _tilted(np.log(recorded), counts, inputs, z)
    straight = _tilted(np.broadcast_to(np.log(base), counts.shape), counts, inputs, z)
    bends_pay = (counts * (bent - straight)).sum() > _NATS_PER_PARENT * len(parents)
    shares = np.exp(bent if bends_pay else straight) * recorded.sum(1, keepdims=True)
    return np.hstack([shares, blank]).clip(1e-12)


def _tilted(logits: Floats, counts: Floats, inputs: Floats, z: Floats) -> Floats:
    """Log of the table `logits + z * (inputs @ slopes) + z² * curve` that fits the counts best."""
    seen = np.flatnonzero(counts.any(1))

    def log_table(weights: Floats, rows: Integers | slice) -> Floats:
        tilt = np.outer(inputs[rows] @ weights[1:], z) + weights[0] * z**2
        return np.asarray(log_softmax(logits[rows] + tilt, axis=1))

    def cost(weights: Floats) -> tuple[float, Floats]:
        log_shares, observed = log_table(weights, seen), counts[seen]
        excess = np.exp(log_shares) * observed.sum(1, keepdims=True) - observed
        gradient = np.append((excess @ z**2).sum(), inputs[seen].T @ (excess @ z))
        penalty = _TILT_RIDGE * weights
        return float(penalty @ weights / 2 - (observed * log_shares).sum()), gradient + penalty

    best = minimize(cost, np.zeros(1 + inputs.shape[1]), jac=True, method="L-BFGS-B")
    return log_table(best.x, slice(None))


def _equivalent_dag(structure: Structure) -> nx.DiGraph | None:
    kinds = {kind for _, _, kind in structure.edges}
    arcs = structure.arcs()
    if kinds <= {"directed"}:
        return arcs if nx.is_directed_acyclic_graph(arcs) else None
    if kinds != {"undirected"}:
        return None
    # Maximum cardinality search: in a chordal graph, each node's earlier neighbours are a clique.
    dag = nx.DiGraph()
    seen_neighbours = dict.fromkeys(arcs, 0)
    while seen_neighbours:
        node = max(seen_neighbours, key=seen_neighbours.__getitem__)
        del seen_neighbours[node]
        parents = [neighbour for neighbour in arcs[node] if neighbour in dag]
        if not all(itertools.starmap(arcs.has_edge, itertools.combinations(parents, 2))):
            return None
        dag.add_node(node)
        dag.add_edges_from((parent, node) for parent in parents)
        for neighbour in seen_neighbours.keys() & arcs[node].keys():
            seen_neighbours[neighbour] += 1
    return dag


def _greedy_elimination(moral: nx.Graph, lengths: list[int], fill: bool) -> tuple[int, list[int]]:
    """Total clique size and order, taking the least fill-in or else the smallest clique first."""

    def cost(node: int) -> tuple[int, int, int]:
        pairs = itertools.combinations(moral[node], 2) if fill else ()
        added = sum(lengths[a] * lengths[b] for a, b in pairs if not moral.has_edge(a, b))
        return added, math.prod(lengths[n] for n in (node, *moral[node])), node

    costs = {node: cost(node) for node in moral}
    total, order = 0, []
    while costs and total <= _MOST_CLIQUE_ENTRIES:
        _, entries, node = min(costs.values())
        neighbours = list(moral[node])
        moral.add_edges_from(itertools.combinations(neighbours, 2))
        moral.remove_node(node)
        del costs[node]
        costs |= {near: cost(near) for n in neighbours for near in (n, *moral[n])}
        total += entries
        order.append(node)
    return total, order
