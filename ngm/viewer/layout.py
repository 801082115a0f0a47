"""Where the viewer puts its boxes: in columns or a ring, at their real size, never overlapping."""

from collections.abc import Sequence

import networkx as nx
import numpy as np

from ngm.tables.bins import Floats, Integers

_ASPECT = 1.8
_SWAP_BUDGET = 30_000_000  # swaps times boxes times edges: about half a second
_MOST_FOR_STRESS_LAYOUT = 200
_MOST_IN_A_RING, _CROWDED, _RING_ASPECT = 24, 2.7, 2.4  # crowded: edges for each box
_ROOM_FOR_LAYERS = 1.5  # a DAG keeps its layers unless they shrink it by more than this


def place(sizes: Floats, edges: Sequence[tuple[int, int]], directed: bool, gap: float) -> Floats:
    """`[box, 2]` centres for `[box, 2]` sizes. A DAG's arrows run from left to right."""
    graph = nx.empty_graph(len(sizes), nx.DiGraph)
    graph.add_edges_from(edges)
    flows = directed and bool(edges) and nx.is_directed_acyclic_graph(graph)
    x, y = _by_distance(graph.to_undirected()).T
    if flows:
        x, y = _depths(graph), x
    elif len(sizes) <= _MOST_IN_A_RING and len(graph.edges) > _CROWDED * len(sizes):
        return _ring(sizes + gap / 2, np.arctan2(y, x))
    box = sizes.mean(0) + gap

    def extent(columns: Sequence[Integers]) -> float:
        return _extent(box * [len(columns), len(max(columns, key=len)) + 0.3])

    across = np.lexsort([y, x])
    columns = min((np.array_split(across, n + 1) for n in range(len(sizes))), key=extent)
    layers = [np.flatnonzero(x == depth) for depth in np.unique(x)]
    if flows and extent(layers) <= _ROOM_FOR_LAYERS * extent(columns):
        columns = layers
    pairs = np.array(graph.edges, dtype=int).reshape(-1, 2)
    centres = _stacked([at[np.argsort(y[at])] for at in columns], sizes, pairs, gap, flows)

    # Spare width or height goes into the gaps, where the edges are.
    span = np.ptp(centres, axis=0)
    screen = _extent(span + sizes.max(0)) / np.array([1, _ASPECT])
    return centres * ((screen - sizes.max(0)) / span.clip(1)).clip(1, 1.5)


def boxes_in_the_way(centres: Floats, sizes: Floats, edges: Integers) -> Integers:
    """For each edge, the number of boxes that a straight line would pass behind."""
    start, line = centres[edges[:, 0]], centres[edges[:, 1]] - centres[edges[:, 0]]
    normal = line[:, ::-1] * [1, -1]
    aside = np.abs(normal @ centres.T - (normal * start).sum(1)[:, None])
    along = (line @ centres.T - (line * start).sum(1)[:, None]) / (line**2).sum(1)[:, None]
    return ((aside < np.abs(normal) @ sizes.T / 2) & (np.abs(along - 0.5) < 0.49)).sum(1)


def _ring(sizes: Floats, bearings: Floats) -> Floats:
    """Boxes around an ellipse, so that many edges can cross its middle and none hides."""
    angles = 2 * np.pi * (bearings.argsort().argsort() + 0.25) / len(sizes)
    centres = np.column_stack([_RING_ASPECT * np.cos(angles), np.sin(angles)])
    a, b = np.triu_indices(len(sizes), 1)
    needed = (sizes[a] + sizes[b]) / 2 / np.abs(centres[a] - centres[b]).clip(1e-9)
    return centres * max(needed.min(1).max(), 200)


def _depths(dag: nx.DiGraph) -> Floats:
    depth = {n: at for at, layer in enumerate(nx.topological_generations(dag)) for n in layer}
    last = max(depth.values())
    for node in dag:  # a cause sits just before its first effect, and a loner after everything
        if not dag.pred[node]:
            depth[node] = min((depth[child] for child in dag[node]), default=last + 2) - 1
    return np.array([depth[node] for node in dag], dtype=float)


def _by_distance(graph: nx.Graph) -> Floats:
    """Points whose distances follow the graph's, with their long axis first."""
    if len(graph) < 3:
        return np.eye(len(graph), 2)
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


def _stacked(
    columns: list[Integers], sizes: Floats, edges: Integers, gap: float, flows: bool
) -> Floats:
    """Stack each column's boxes, then swap pairs of boxes while that tidies the edges."""
    spaced, order = sizes + gap, np.concatenate(columns)
    lengths = np.array([len(column) for column in columns])
    starts, column_of = np.cumsum(lengths) - lengths, np.repeat(np.arange(len(columns)), lengths)
    rank = np.arange(len(order)) - starts[column_of]
    # Odd columns sit lower, so that an edge across a column can pass between its boxes.
    stagger = column_of % 2 * min(spaced[:, 1].mean() / 2, 1.5 * gap)

    def centres_for(order: Integers) -> Floats:
        widths, heights = spaced[order].T
        column_widths = np.maximum.reduceat(widths, starts)
        totals = np.add.reduceat(heights, starts)
        slack = ((totals.max() - totals) / lengths)[column_of] * (rank + 0.5)
        y = np.cumsum(heights) - heights / 2 - (np.cumsum(totals) - totals)[column_of]
        x = (np.cumsum(column_widths) - column_widths / 2)[column_of]
        return np.column_stack([x, y + slack + stagger])[np.argsort(order)]

    def mess(order: Integers, to_beat: float) -> float:
        centres = centres_for(order)
        lines = centres[edges[:, 1]] - centres[edges[:, 0]]
        length = np.hypot(*lines.T).sum() / spaced.mean()
        against_the_flow = (1 - np.sign(lines[:, 0])).sum() * flows
        size = _extent(np.ptp(centres, axis=0) + spaced.mean(0)) / spaced[:, 0].mean()
        plain = float(length + 5 * against_the_flow + len(sizes) * size)
        return plain + (2 * boxes_in_the_way(centres, sizes, edges).sum() if plain < to_beat else 0)

    rng = np.random.default_rng(0)
    tries = min(150 * len(order), _SWAP_BUDGET // (len(order) * max(1, len(edges))), 4_000)
    least, tried = mess(order, np.inf), set[tuple[int, int]]()
    for a in rng.integers(len(order), size=tries):
        nearby = a + rng.integers(-2, 3) + lengths[column_of[a]] * rng.integers(-1, 2)
        b, swapped = np.clip(nearby, 0, len(order) - 1), order.copy()
        swapped[[a, b]] = order[[b, a]]
        if a != b and (pair := (min(a, b), max(a, b))) not in tried:
            if (cost := mess(swapped, least)) < least:
                order, least, tried = swapped, cost, set()
            tried.add(pair)
    return centres_for(order)


def _extent(size: Floats) -> float:
    """The width of the smallest screen that shows an area of this size."""
    return float(max(size[0], size[1] * _ASPECT))
