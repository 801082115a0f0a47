"""Dependencies that a table has and that a graph rules out."""

from collections.abc import Iterator

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import chdtri

from ngm.graphs.features import FeatureBlocks
from ngm.graphs.names import matched
from ngm.graphs.partial import strongest_first
from ngm.graphs.structure import Structure
from ngm.significance import product_tests
from ngm.tables.bins import Floats
from ngm.tables.encoding import FEWEST_ROWS
from ngm.tables.findings import BLANK
from ngm.tables.schema import Schema

_FALSE_ALARMS = 0.05  # the chance of listing anything for a graph that is right
_WORK = 1.5e8  # columns times features times rows
_FEWEST_ROWS, _MOST_ROWS = 2_000, 100_000
_MOST_MULTIPLIED = 10
_ROWS_PER_TERM = 20
_DETERMINED = 1e-3


def missing_edges(
    table: pd.DataFrame, graph: nx.Graph, *, schema: Schema | None = None
) -> pd.DataFrame:
    """Pairs that the graph calls independent and the table clearly does not, strongest first.

    `strength` is their partial correlation given the columns in `given`, which should separate
    them. An arrow from `source` to `target` would make no cycle.
    """
    graph, schema = matched(table, graph, schema)
    blocks = FeatureBlocks.of(table, schema)
    names = list(blocks.index)
    structure = Structure.of(graph, names)
    rows = np.clip(_WORK / max(1, len(names) * len(blocks.owners)), _FEWEST_ROWS, _MOST_ROWS)
    sample = blocks.thinned(int(rows))
    values = sample.values() if names else np.empty(0)
    critical = float(chdtri(1, _FALSE_ALARMS / max(1, len(blocks.owners) ** 2 / 2)))
    # [target, source]: infinite where the graph makes no claim that can be tested
    strengths, blankets = np.full((len(names), len(names)), np.inf), []
    for target, (blanket, shielded) in enumerate(_claims(structure, len(names))):
        blankets.append(tuple(names[column] for column in blanket))
        recorded = (sample.cells[blanket] != BLANK).all(0)  # a blank shields nothing
        if shielded and recorded.sum() >= FEWEST_ROWS + blocks.sizes[blanket].sum():
            usable = values if recorded.all() else values[:, recorded]
            strengths[target, shielded] = _left(blocks, usable, target, blanket, critical)[shielded]

    # Where either end can test a pair, the weaker result counts: the stronger may be an echo.
    weakest = np.minimum(strengths, strengths.T)
    weakest[np.isinf(weakest)] = 0
    found = []
    for a, b in strongest_first(weakest).tolist():
        source, target = (a, b) if strengths[b, a] <= strengths[a, b] else (b, a)
        found.append((names[source], names[target], weakest[a, b], blankets[target]))
    return pd.DataFrame(found, columns=["source", "target", "strength", "given"])


def _claims(structure: Structure, known: int) -> Iterator[tuple[list[int], list[int]]]:
    """For each of the first `known` nodes: its blanket among its non-descendants, and the rest.

    This is the local Markov property, with the blanket carried on through hidden nodes.
    """
    arcs, gates = structure.arcs(), structure.gates()
    upward = arcs.reverse()
    for target in range(known):
        later = nx.descendants(arcs, target) - nx.ancestors(arcs, target)
        others = set(range(known)) - later - {target}
        ancestral = {node for layer in nx.bfs_layers(upward, [target, *others]) for node in layer}
        reached, waiting = {target}, [target]
        while waiting:
            for node, gate in gates[waiting.pop()].items():
                if node not in reached and (gate is None or gate & ancestral):
                    reached.add(node)
                    waiting += [node] * (node >= known)
        yield sorted(others & reached), sorted(others - reached)


def _left(
    blocks: FeatureBlocks, values: Floats, target: int, given: list[int], critical: float
) -> Floats:
    """Each column's largest clear correlation with the target, once `given` has explained both.

    Products and cubes are among the predictors, or any column that shares a bend or an interaction
    with the target would seem linked to it.
    """
    leading = values[blocks.starts[given[:_MOST_MULTIPLIED]]]
    a, b = np.triu_indices(len(leading), 1)
    bent = np.vstack([leading[a] * leading[b], leading**3])[: values.shape[1] // _ROWS_PER_TERM]
    terms = np.vstack([np.ones(values.shape[1]), values[blocks.features_of(given)], bent])
    slopes = np.linalg.solve(terms @ terms.T + 1e-3 * np.eye(len(terms)), terms @ values.T)
    residuals = values - slopes.T @ terms
    squares = residuals**2
    variances, own = squares.mean(1), blocks.features_of([target])
    # A column that the others determine can show no dependence, whatever the graph lacks.
    if not len(own := own[variances[own] > _DETERMINED]):
        return np.full(len(blocks), np.inf)
    sizes = np.abs(residuals[own] @ residuals.T) / values.shape[1]
    sizes /= np.sqrt(np.outer(variances[own], variances.clip(_DETERMINED)))
    is_clear = product_tests(residuals[own], residuals, squares) > critical
    return np.maximum.reduceat((sizes * is_clear).max(0), blocks.starts)
