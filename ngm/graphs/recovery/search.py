"""Recovering a graph by any method, under the user's rules, and again on resampled rows."""

from collections import Counter
from collections.abc import Callable, Sequence

import networkx as nx
import numpy as np
import pandas as pd

from ngm.graphs.features import FeatureBlocks
from ngm.graphs.measures import measured, signs_of
from ngm.graphs.partial import Partials, partials_among
from ngm.graphs.recovery.ci import choose_density, dependent_pairs
from ngm.graphs.recovery.orientation import unoriented
from ngm.graphs.recovery.result import Candidate, Recovered
from ngm.graphs.recovery.rules import Pair, Recovery
from ngm.graphs.structure import Structure, graph_from
from ngm.progress import OnProgress, Reporter
from ngm.tables.bins import Floats
from ngm.tables.schema import Schema, schema_for
from ngm.tables.values import Name
from ngm.tables.weights import uneven_weights

_CANDIDATES = 32  # for each column
# A method, tuned on the whole table. It gives the candidates in any rows and columns of it.
Finder = Callable[[FeatureBlocks], list[Candidate]]


def recover_graph(
    table: pd.DataFrame,
    method: str = "ci",
    *,
    schema: Schema | None = None,
    score: str | None = None,
    threshold: float | None = None,
    required: Sequence[Pair] = (),
    forbidden: Sequence[Pair] = (),
    tiers: Sequence[Sequence[Name]] = (),
    resamples: int = 0,
    seed: int = 0,
    on_progress: OnProgress | None = None,
) -> nx.Graph:
    """Find which columns bear on each other. Edges have a `weight` and a `sign` (`measure_edges`).

    "ci" joins two columns if the others do not explain their link. "uglad" does so by a learned
    graphical lasso, and gives each edge a `partial_correlation`. Both choose their own density,
    unless a `threshold` on the weights is given. "tabu" searches for the DAG with the best `score`,
    "aic" (the default) or "bic"; `oriented` is False where the data cannot tell an arrow's way.

    `required` pairs are linked, by an arrow under "tabu", and `forbidden` ones are not. Between
    `tiers`, earliest first, every edge is an arrow forward. With `resamples`, an edge's
    `stability` is the share of bootstrap samples in which the pair is linked.
    """
    recovery = Recovery.of(
        method=method,
        score=score,
        threshold=threshold,
        required=required,
        forbidden=forbidden,
        tiers=tiers,
        resamples=resamples,
        seed=seed,
    )
    return recover(table, schema_for(table, schema), recovery, on_progress)[0]


def recover(
    table: pd.DataFrame, schema: Schema, recovery: Recovery, on_progress: OnProgress | None = None
) -> tuple[nx.Graph, Recovered]:
    """The graph as `recover_graph` gives it, and as a record."""
    schema = schema.applied_to(table)
    recovery.check(schema)
    if uneven_weights(table := schema.modelled_rows(table), schema.weight) is None:
        return _recover(table, schema, recovery, on_progress)
    # Rows drawn by weight show links that the survey's design hides. But they are few, and above
    # all of an oversampled group, so the rest is found in the rows as they are.
    quick = recovery.changed(resamples=0)
    _, shown = _recover(schema.typical_rows(table), schema, quick, None)
    names = shown.structure.names
    pairs = [(names[a], names[b]) for a, b, _ in shown.structure.edges]
    stricter = recovery.changed(required=list(dict.fromkeys([*recovery.required, *pairs])))
    graph, found = _recover(table, schema.changed(weight=None), stricter, on_progress)
    return graph, found.changed(recovery=recovery)


def _recover(
    table: pd.DataFrame, schema: Schema, recovery: Recovery, on_progress: OnProgress | None
) -> tuple[nx.Graph, Recovered]:
    names = [column.name for column in schema.modelled]
    blocks = FeatureBlocks.of(table, schema)
    rng = np.random.default_rng(recovery.seed)
    find, threshold, reporter = _tuned(blocks, recovery, rng, on_progress)

    def search(rows: FeatureBlocks) -> tuple[nx.Graph, list[Candidate]]:
        result = _graph_of(rows, names, find, threshold or 0, recovery)
        reporter.step()
        return result

    graph, candidates = search(blocks)
    seen = Counter[frozenset[Name]]()
    for _ in range(recovery.resamples):
        again, _ = search(blocks.of_rows(rng.integers(blocks.rows, size=blocks.rows)))
        seen.update(set(map(frozenset, again.edges)))
    stability = [
        (a, b, seen[frozenset((a, b))] / recovery.resamples)
        for a, b in graph.edges
        if recovery.resamples
    ]

    def is_known(a: Name, b: Name) -> bool:
        return (a, b) in recovery.required or recovery.is_forward(a, b)

    recovered = Recovered(
        recovery=recovery,
        structure=Structure.of(graph),
        stability=stability,
        unoriented=unoriented(graph, is_known) if recovery.method == "tabu" else [],
        candidates=candidates if recovery.method == "uglad" else [],
        threshold=threshold,
    )
    recovered.annotate(measured(graph, blocks))
    if threshold is not None:
        graph.graph["threshold"] = threshold
    return graph, recovered


def _tuned(
    blocks: FeatureBlocks,
    recovery: Recovery,
    rng: np.random.Generator,
    on_progress: OnProgress | None,
) -> tuple[Finder, float | None, Reporter]:
    """The method, the weight that its candidates need, and a count of the steps that remain."""
    threshold, searches = recovery.threshold, 1 + recovery.resamples
    reporter = Reporter(searches, on_progress)
    barred = recovery.barred
    if len(blocks) < 2:
        return lambda _: [], threshold, reporter
    # PyTorch and pyAgrum are imported only when needed: they take seconds to load.
    if recovery.method == "tabu":
        from ngm.graphs.recovery.tabu import tabu_arcs

        return lambda b: _certain(b, tabu_arcs(b, recovery, reporter.pulse)), None, reporter
    if recovery.method == "uglad":
        from ngm.graphs.recovery.uglad import STEPS, Uglad

        reporter = Reporter(STEPS + searches, on_progress)
        uglad = Uglad.fit(blocks, rng, reporter)

        def find(part: FeatureBlocks) -> list[Candidate]:
            partials = uglad.partials(part, barred(part.index))
            return _ranked(part, partials, partials.size, threshold or 0)

        if threshold is None:
            threshold = uglad.threshold(blocks, barred(blocks.index))
        return find, threshold, reporter
    if threshold is not None:

        def every_pair(part: FeatureBlocks) -> list[Candidate]:
            partials, _ = partials_among(part, barred=barred(part.index))
            return _ranked(part, partials, partials.strength, threshold)

        return every_pair, threshold, reporter
    density = choose_density(blocks, barred(blocks.index))
    return lambda b: _certain(b, dependent_pairs(b, density, barred(b.index))), None, reporter


def _graph_of(
    blocks: FeatureBlocks, names: list[Name], find: Finder, threshold: float, recovery: Recovery
) -> tuple[nx.Graph, list[Candidate]]:
    candidates = find(blocks)
    if recovery.method == "tabu":
        dag = nx.empty_graph(names, nx.DiGraph)
        dag.add_edges_from([*(candidate.pair for candidate in candidates), *recovery.required])
        return dag, candidates

    def assembled() -> nx.Graph:
        kept = (candidate.pair for candidate in candidates if candidate.weight >= threshold)
        return graph_from(names, recovery.links(kept))

    # Arrows forward claim that earlier columns are linked only among themselves. A link that a
    # later column hid would be lost, so each tier's past is searched again without its future.
    for last in range(len(recovery.tiers) - 1, 0, -1):
        graph = assembled()
        past = {name for tier in recovery.tiers[:last] for name in tier if name in blocks.index}
        past = past.union(*(nx.ancestors(graph, name) for name in past)) & blocks.index.keys()
        if 1 < len(past) < len(blocks):
            candidates += find(blocks.of_columns(sorted(map(blocks.index.__getitem__, past))))
    strongest = {c.pair: c for c in sorted(candidates, key=lambda candidate: candidate.weight)}
    return assembled(), sorted(strongest.values(), key=lambda candidate: -candidate.weight)


def _certain(blocks: FeatureBlocks, pairs: list[tuple[int, int]]) -> list[Candidate]:
    names = list(blocks.index)
    return [Candidate(pair=(names[a], names[b]), weight=1, sign=0) for a, b in pairs]


def _ranked(
    blocks: FeatureBlocks, partials: Partials, weights: Floats, threshold: float
) -> list[Candidate]:
    """The pairs from the threshold up, and enough below it for a user to lower it."""
    least = min(threshold, np.sort(weights, axis=None)[-_CANDIDATES * len(weights) :][0])
    names, signs = list(blocks.index), signs_of(blocks.codings, partials.leading, weights)
    return [
        Candidate(pair=(names[a], names[b]), weight=weights[a, b], sign=signs[a, b])
        for a, b in np.argwhere(np.triu((weights > 0) & (weights >= least), 1)).tolist()
    ]
