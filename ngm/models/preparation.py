"""From a table, a graph and a schema to what any model is trained on."""

from dataclasses import replace

import networkx as nx
import pandas as pd

from ngm.graphs.names import matched
from ngm.graphs.structure import Structure
from ngm.models.description import Description
from ngm.tables.rows import checksum, coded_for_training
from ngm.tables.rules.finding import find_rules
from ngm.tables.schema import Schema
from ngm.tables.training_rows import TrainingRows
from ngm.tables.weights import uneven_weights


def prepare(
    table: pd.DataFrame, graph: nx.Graph, schema: Schema | None, seed: int
) -> tuple[Description, TrainingRows]:
    """Check the inputs against each other, and code the rows."""
    graph, schema = matched(table, graph, schema)
    table = schema.modelled_rows(table)
    codings, coded = coded_for_training(table, schema)
    description = Description(
        codings=codings,
        left_out=[column.name for column in schema.left_out],
        structure=Structure.of(graph, [column.name for column in schema.modelled]),
        rows=len(table),
        seed=int(seed),
        rules=find_rules(table, codings),
        weight=schema.weight,
        checksum=checksum(coded.cells, codings),
    )
    return description, replace(coded, weights=uneven_weights(table, schema.weight))
