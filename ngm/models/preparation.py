"""From a table, a graph and a schema to what any model is trained on."""

import networkx as nx
import pandas as pd

from ngm.graphs.names import match_names
from ngm.graphs.structure import Structure
from ngm.models.base import Description
from ngm.tables.encoding import Findings, encode, fit_codings
from ngm.tables.schema import Schema, schema_for


def prepare(
    table: pd.DataFrame, graph: nx.Graph, schema: Schema | None, seed: int
) -> tuple[Description, Findings]:
    """Check the inputs against each other, and code the rows."""
    schema = schema_for(table, schema)
    graph = nx.relabel_nodes(graph, match_names(graph, schema.names))
    schema = schema.applied_to(table, needed=graph)
    codings = fit_codings(table, schema)
    description = Description(
        codings=codings,
        left_out=[column.name for column in schema.left_out],
        structure=Structure.of(graph, [column.name for column in schema.modelled]),
        rows=len(table),
        seed=int(seed),
    )
    return description, encode(table, codings)
