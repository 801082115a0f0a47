"""How strong the edges of any graph are in a table."""

import functools
from collections.abc import Sequence

import networkx as nx
import numpy as np
import pandas as pd

from ngm.graphs.features import FeatureBlocks
from ngm.graphs.names import matched
from ngm.graphs.partial import partials_among
from ngm.tables.bins import Floats, Integers
from ngm.tables.encoding import Coding
from ngm.tables.schema import Schema
from ngm.tables.values import Name


def measure_edges(table: pd.DataFrame, graph: nx.Graph, schema: Schema | None = None) -> nx.Graph:
    """A copy of the graph under the table's column names, with each edge measured.

    `weight`, from 0 to 1, is the strength of the link with the other columns held fixed; for an
    arrow, with its target's other parents held fixed. `sign` is 1 if the two rise together, -1 if
    one falls as the other rises, and 0 if neither describes the link.
    """
    graph, schema = matched(table, graph, schema)
    return measured(graph, FeatureBlocks.of(table, schema))


def measured(graph: nx.Graph, blocks: FeatureBlocks) -> nx.Graph:
    """The same graph, with a `weight` and a `sign` set on every edge."""
    index = blocks.index

    @functools.cache
    def among(child: Name | None) -> tuple[dict[int, int], Floats, Integers]:
        """In a child's family, or else among all: each column's place, the weights and signs."""
        family = index if child is None else [child, *graph.pred[child]]
        columns = sorted({index[name] for name in family if name in index})
        partials, _ = partials_among(blocks, blocks.features_of(columns))
        signs = signs_of([blocks.codings[c] for c in columns], partials.leading, partials.strength)
        return {column: at for at, column in enumerate(columns)}, partials.strength, signs

    for source, target, attributes in graph.edges(data=True):
        attributes.update(weight=0.0, sign=0)
        if source in index and target in index:
            # Holding a common effect fixed can flip a sign, so an arrow is measured in its family.
            place, weights, signs = among(None if graph.has_edge(target, source) else target)
            at = place[index[source]], place[index[target]]
            attributes.update(weight=float(weights[at]), sign=int(signs[at]))
    return graph


def signs_of(codings: Sequence[Coding], leading: Floats, weights: Floats) -> Integers:
    """The sign of each link that is mostly a trend between two columns with an order."""
    ordered = [
        (c.size == 2 and not c.reduction) or (c.size > 2 and not c.is_unordered) for c in codings
    ]
    is_trend = np.outer(ordered, ordered) & (leading**2 > weights**2 / 2)
    return (np.sign(leading) * is_trend).astype(int)
