"""Where the viewer puts its boxes: laid out for their real size, and never overlapping."""

import math
from collections.abc import Sequence

import networkx as nx
import numpy as np

from ngm.tables.bins import Floats, Integers

_ASPECT = 1.8
_SWAP_BUDGET = 30_000_000  # swaps times boxes times edges: about half a second
_MOST_FOR_STRESS_LAYOUT = 200


def place(sizes: Floats, edges: Sequence[tuple[int, int]], directed: bool, gap: float) -> Floats:
    """`[box, 2]` centres for `[box, 2]` sizes: a DAG in layers, other graphs by distance."""
    graph = nx.empty_graph(len(sizes), nx.DiGraph)
    graph.add_edges_from(edges)
    if directed and edges and nx.is_directed_acyclic_graph(graph):
        centres = _layered(graph, sizes, gap)
    else:
        pairs = np.array(graph.to_undirected().edges, dtype=int).reshape(-1, 2)
        centres = _in_columns(_by_distance(graph.to_undirected()), sizes, pairs, gap)
    # Spare width or height goes into the gaps, where the edges are.
    span = np.ptp(centres, axis=0)
    screen = _extent(span + sizes.max(0)) / np.array([1, _ASPECT])
    stretched: Floats = centres * ((screen - sizes.max(0)) / span.clip(1)).clip(1, 1.5)
    return stretched


def _layered(dag: nx.DiGraph, sizes: Floats, gap: float) -> Floats:
    depth = {n: at for at, layer in enumerate(nx.topological_generations(dag)) for n in layer}
    last = max(depth.values())
    for node in dag:  # a cause sits just before its first effect, and a loner after everything
        if not dag.pred[node]:
            depth[node] = min((depth[child] for child in dag[node]), default=last + 2) - 1
    layers = [[n for n in dag if depth[n] == at] for at in sorted(set(depth.values()))]
    spaced = sizes + gap

    def arranged(along: int) -> Floats:
        """Layers run along this axis, and a long one wraps."""
        centres, offset = np.zeros_like(sizes), 0.0
        limit = math.sqrt(2.2 * spaced.prod(1).sum() * (_ASPECT if along == 0 else 1 / _ASPECT))
        for _ in range(6):
            offset = 0.0
            for number, layer in enumerate(layers):
                pull = {
                    n: centres[list(nx.all_neighbors(dag, n)) or [n], along].mean() for n in layer
                }
                ordered = sorted(layer, key=pull.__getitem__)
                lines = min(len(layer), math.ceil(spaced[layer, along].sum() / limit))
                for line in (ordered[start::lines] for start in range(lines)):
                    ends = np.cumsum(spaced[line, along])
                    # Staggered, so that an edge that skips a layer does not run through it.
                    stagger = (-1) ** number * 0.3 * spaced[line, along].mean() * (len(line) < 3)
                    centres[line, along] = ends - spaced[line, along] / 2 - ends[-1] / 2 + stagger
                    thickness = spaced[line, 1 - along].max()
                    centres[line, 1 - along] = offset + thickness / 2
                    offset += thickness
                offset += gap / 2
        return centres

    return min(arranged(0), arranged(1), key=lambda at: _extent(np.ptp(at, axis=0) + sizes.max(0)))


def _by_distance(graph: nx.Graph) -> Floats:
    """Points whose distances follow the graph's, with their long axis horizontal."""
    if len(graph) < 3:
        return np.eye(len(graph), 2) * [1, 0]
    hops = nx.floyd_warshall_numpy(graph)
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() * 0.6 + 1.5
    centring = np.eye(len(graph)) - 1 / len(graph)
    values, vectors = np.linalg.eigh(-centring @ hops**2 @ centring)
    points = vectors[:, :-3:-1] * np.sqrt(values[:-3:-1].clip(1e-6) / 2)
    points += np.random.default_rng(0).normal(0, 0.05, points.shape)  # twins must not coincide
    if len(graph) <= _MOST_FOR_STRESS_LAYOUT:
        distances = {a: dict(enumerate(row)) for a, row in enumerate(hops)}
        relaxed = nx.kamada_kawai_layout(graph, distances, dict(enumerate(points)))
        points = np.array([relaxed[node] for node in graph])
    return points


def _in_columns(points: Floats, sizes: Floats, edges: Integers, gap: float) -> Floats:
    """Stack the boxes in columns near their points, then swap pairs while that tidies the edges."""
    spaced = sizes + gap
    count = min(
        range(1, len(sizes) + 1),
        key=lambda n: _extent(spaced.mean(0) * [n, 0.3 + -(-len(sizes) // n)]),
    )
    columns = np.array_split(np.argsort(points[:, 0]), count)
    order = np.concatenate([column[np.argsort(points[column, 1])] for column in columns])
    lengths = np.array([len(column) for column in columns])
    starts, column_of = np.cumsum(lengths) - lengths, np.repeat(np.arange(count), lengths)
    rank = np.arange(len(order)) - starts[column_of]

    def centres_for(order: Integers) -> Floats:
        widths, heights = spaced[order].T
        column_widths = np.maximum.reduceat(widths, starts)
        totals = np.add.reduceat(heights, starts)
        # Odd columns sit lower, so that an edge across a column can pass between its boxes.
        stagger = column_of % 2 * min(heights.mean() / 2, 1.5 * gap)
        slack = ((totals.max() - totals) / lengths)[column_of] * (rank + 0.5)
        y = np.cumsum(heights) - heights / 2 - (np.cumsum(totals) - totals)[column_of]
        x = (np.cumsum(column_widths) - column_widths / 2)[column_of]
        return np.column_stack([x, y + slack + stagger])[np.argsort(order)]

    def mess(order: Integers) -> float:
        centres = centres_for(order)
        size = _extent(np.ptp(centres, axis=0) + spaced.mean(0)) / spaced[:, 0].mean()
        length = np.hypot(*(centres[edges[:, 0]] - centres[edges[:, 1]]).T).sum() / spaced.mean()
        return float(length + 2 * boxes_in_the_way(centres, sizes, edges).sum() + len(sizes) * size)

    rng = np.random.default_rng(0)
    tries = min(150 * len(order), _SWAP_BUDGET // (len(order) * max(1, len(edges))), 4_000)
    least = mess(order)
    for a in rng.integers(len(order), size=tries):
        b = np.clip(a + rng.integers(-2, 3) + lengths[0] * rng.integers(-1, 2), 0, len(order) - 1)
        swapped = order.copy()
        swapped[[a, b]] = order[[b, a]]
        if a != b and (cost := mess(swapped)) < least:
            order, least = swapped, cost
    return centres_for(order)


def boxes_in_the_way(centres: Floats, sizes: Floats, edges: Integers) -> Integers:
    """For each edge, the number of boxes that a straight line would pass behind."""
    start, line = centres[edges[:, 0]], centres[edges[:, 1]] - centres[edges[:, 0]]
    normal = line[:, ::-1] * [1, -1]
    aside = np.abs(normal @ centres.T - (normal * start).sum(1)[:, None])
    along = (line @ centres.T - (line * start).sum(1)[:, None]) / (line**2).sum(1)[:, None]
    behind = (aside < np.abs(normal) @ sizes.T / 2) & (np.abs(along - 0.5) < 0.49)
    return np.asarray(behind.sum(1))


def _extent(size: Floats) -> float:
    """The width of the smallest screen that shows an area of this size."""
    return float(max(size[0], size[1] * _ASPECT))
