"""What every kind of model keeps of its table, and recognising that table again."""

import numpy as np
import pandas as pd

from ngm.errors import InputError
from ngm.graphs.structure import Structure
from ngm.tables.column import Column, Record
from ngm.tables.encoding import Coding
from ngm.tables.rows import checksum, encode, fit_codings
from ngm.tables.rules.kinds import Rule
from ngm.tables.schema import Schema
from ngm.tables.values import Name
from ngm.tables.weights import Weight


class Description(Record):
    """What a model knows about its table and graph: summaries only, never rows."""

    codings: list[Coding]
    left_out: list[Name]
    structure: Structure
    rows: int
    seed: int
    rules: list[Rule] = []
    weight: Weight | None = None
    checksum: int | None = None  # of all rows together

    def as_schema(self) -> Schema:
        left_out = [Column(name=name, kind="left out") for name in self.left_out]
        columns = [c.column.changed(states=()) if c.reduction else c.column for c in self.codings]
        return Schema(columns=(*columns, *left_out), weight=self.weight)

    def is_of(self, table: pd.DataFrame) -> bool:
        try:
            schema = self.as_schema()
            if not all(coding.column.is_in(table) for coding in self.codings):
                return False
            for name in (c.column.name for c in self.codings if c.reduction):  # slow to encode
                schema = schema.with_kind(name, "left out")
            rows = schema.modelled_rows(table[[n for n in schema.names if n in table]])
            again = fit_codings(rows, schema.applied_to(rows))
        except InputError:
            return False
        is_same = self.checksum in (None, checksum(encode(rows, again).cells, again))
        return is_same and [_tally(c) for c in again] == [
            _tally(c) for c in self.codings if not c.reduction
        ]


def _tally(coding: Coding) -> tuple[object, ...]:
    means = np.array(coding.bins.means, np.float32).tolist() if coding.bins else None
    return dict(zip(coding.states or range(coding.size), coding.counts, strict=True)), means
