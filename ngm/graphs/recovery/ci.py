"""`ci`: join two columns if the others do not explain their link, as densely as pays off."""

import itertools
from dataclasses import dataclass

import networkx as nx
import numpy as np

from ngm.graphs.features import FeatureBlocks
from ngm.graphs.partial import partials_among, strongest_first
from ngm.graphs.recovery.interactions import interaction_gains
from ngm.tables.bins import Floats

_PRICES = np.array([2, 3, 4, 5.5, 7.5, 11])
_USUAL_NEIGHBOURS, _MORE_NEIGHBOURS, _NEIGHBOURS_OF_A_HUB = 20, 32, 64
_FOLDS = 5
_ENOUGH_HELD_OUT_VALUES = 300_000
_RIDGE_ROWS = 20
_LEAST_ERROR = 0.01  # so that a copied column, with no error at all, does not decide
# In log loss per column. A missing edge costs a model far more than a spare one does.
_TOLERANCE, _GAIN_FROM_MORE_NEIGHBOURS = 0.02, 0.01
_REPAIRS = 4


@dataclass(frozen=True)
class Density:
    """The χ² that an edge must earn (AIC asks 2), and the most edges that a column takes."""

    price: float
    neighbours: int


def choose_density(blocks: FeatureBlocks, barred: np.ndarray) -> Density:
    """The lowest price whose held-out loss is near the best. More neighbours must beat that."""
    limits = _USUAL_NEIGHBOURS, _MORE_NEIGHBOURS
    errors = np.zeros((len(limits), len(_PRICES), len(blocks.owners)))
    folds = int(np.clip(_FOLDS * _ENOUGH_HELD_OUT_VALUES / blocks.cells.size, 1, _FOLDS))
    for held_out in itertools.islice(blocks.folds(_FOLDS), folds):
        training = blocks.moments - held_out
        evidence = partials_among(blocks, barred=barred, moments=training)[0].evidence
        seen = training.covariance + _RIDGE_ROWS / training.rows * np.eye(len(blocks.owners))
        for at, neighbours in enumerate(limits):
            graph = _strongest(evidence - _PRICES[0], neighbours)
            for target in graph:
                near = list(graph[target])  # strongest first, so each price keeps a prefix
                kept = (evidence[target, near] > _PRICES[:, None]) @ blocks.sizes[near]
                own, given = blocks.features_of([target]), blocks.features_of(near)
                errors[at][:, own] += (
                    _nested_errors(seen, held_out.covariance, own, given)[kept] / folds
                )
    usual, more = np.log(errors + _LEAST_ERROR).sum(2) / 2 / len(blocks)
    wider = more.min() < usual.min() - _GAIN_FROM_MORE_NEIGHBOURS
    losses = more if wider else usual
    return Density(float(_PRICES[losses <= losses.min() + _TOLERANCE][0]), limits[int(wider)])


def dependent_pairs(
    blocks: FeatureBlocks, density: Density, barred: np.ndarray
) -> list[tuple[int, int]]:
    partials, residuals = partials_among(blocks, barred=barred)
    interactions = interaction_gains(blocks, residuals, partials.total)
    gains = np.maximum(partials.evidence - density.price, interactions) * ~barred
    graph = _strongest(gains, density.neighbours)
    for _ in range(_REPAIRS):
        if not (missed := _missed_edges(graph, blocks, barred)):
            break
        graph.add_edges_from(missed)
    return list(graph.edges)


def _nested_errors(seen: Floats, unseen: Floats, own: np.ndarray, given: np.ndarray) -> Floats:
    """`[n, own feature]`: the held-out squared error of a regression on the first n `given`."""
    whiten = np.linalg.inv(np.linalg.cholesky(seen[given[:, None], given]))
    slopes, true = (whiten @ covariance[given[:, None], own] for covariance in (seen, unseen))
    spread = whiten @ unseen[given[:, None], given] @ whiten.T
    changes = slopes * (
        2 * np.tril(spread) @ slopes - spread.diagonal()[:, None] * slopes - 2 * true
    )
    return np.vstack([unseen[own, own], changes]).cumsum(0)


def _strongest(gains: Floats, neighbours: int) -> nx.Graph:
    """Edges in order of gain while both ends have room. A hub may still take a column's best."""
    clear = 4 * np.log(len(gains))
    degrees, graph = [0] * len(gains), nx.empty_graph(len(gains))
    for a, b in strongest_first(gains).tolist():
        fewer, more = sorted((degrees[a], degrees[b]))
        room = neighbours
        if gains[a, b] > clear:  # what a hub takes beyond its limit, the other end leaves unused
            room = _NEIGHBOURS_OF_A_HUB if fewer < 3 else max(neighbours, 2 * neighbours - fewer)
        if more < room:
            graph.add_edge(a, b)
            degrees[a] += 1
            degrees[b] += 1
    return graph


def _missed_edges(
    graph: nx.Graph, blocks: FeatureBlocks, barred: np.ndarray
) -> list[tuple[int, int]]:
    """For each column, the strongest dependence that its neighbours clearly fail to explain.

    Near-copies hide each other's links: given the others, none of them seems to matter.
    """
    found = []
    for target in graph:
        squares = _unexplained(blocks, target, list(graph[target]))
        spare_rows = blocks.rows - blocks.sizes[list(graph[target])].sum()
        scores = max(spare_rows, 0) * np.maximum.reduceat(squares, blocks.starts) * ~barred[target]
        price = 2 * np.log(blocks.sizes[target] * blocks.sizes.sum()) + np.log(blocks.rows)
        found.append((scores.max() - price, target, int(scores.argmax())))
    edges, used = [], set[int]()
    for gain, a, b in sorted(found, reverse=True):
        if gain > 0 and not {a, b} & used:  # one new edge a column, so that degrees stay bounded
            edges.append((a, b))
            used |= {a, b}
    return edges


def _unexplained(blocks: FeatureBlocks, target: int, given: list[int]) -> Floats:
    """For each feature, its largest squared correlation with one of the target's, given some."""
    own, fixed = blocks.features_of([target]), blocks.features_of(given)
    covariance = blocks.moments.covariance
    known = covariance[np.ix_(fixed, fixed)] + 1e-6 * np.eye(len(fixed))
    explained = np.linalg.solve(np.linalg.cholesky(known), covariance[fixed])
    variances = (covariance.diagonal() - (explained**2).sum(0)).clip(1e-4)
    residual = covariance[own] - explained[:, own].T @ explained
    residual[:, own] = residual[:, fixed] = 0
    return (residual**2 / np.outer(variances[own], variances)).max(0)
