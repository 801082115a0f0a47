"""A note, a picture or an embedding has no bars to read, so real rows stand for its belief."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from ngm.errors import InputError
from ngm.models.inputs import Evidence
from ngm.tables.bins import Floats, Integers
from ngm.tables.encoding import Coding
from ngm.tables.media.vectors import one_cell, unpacked
from ngm.tables.values import Name

if TYPE_CHECKING:
    from ngm.models.base import Model

_LEAST_MOVE = 0.02  # nats


def closest_examples(
    model: "Model",
    table: pd.DataFrame,
    name: Name,
    evidence: Evidence | None = None,
    count: int = 5,
    *,
    do: Evidence | None = None,
) -> pd.DataFrame:
    """The table's rows whose note, picture or embedding fits the findings best, with no repeats.

    If it is itself among the findings, they are those that are most like it.
    """
    coding, given = model.coding(name), {**(evidence or {}), **(do or {})}
    if coding.reduction is None:
        raise InputError(f"'{name}' is no note, picture or embedding. Read its bars with query.")
    if not isinstance(table, pd.DataFrame) or not coding.column.is_in(table):
        raise InputError(f"The table lacks '{name}'. Give the one that the model learned from.")
    examples = Examples(coding, coding.column.of(table))
    belief = model.beliefs(evidence, do)[name]
    return table.iloc[examples.closest(belief.bars, given.get(name), count)]


class Examples:
    """A column's distinct values. All answers are positions of rows."""

    def __init__(self, coding: Coding, values: pd.Series) -> None:
        assert coding.reduction is not None
        self._coding, self._length = coding, len(coding.reduction.weights)
        kinds, distinct = pd.factorize(coding.column.cleaned(values))
        fits, _, vectors = unpacked(pd.Series(distinct, dtype=object), self._length)
        _, firsts, repeats = np.unique(kinds, return_index=True, return_counts=True)
        self._rows, repeats = firsts[-len(fits) :][fits], repeats[-len(fits) :][fits]
        codes = coding.reduction.codes(vectors)
        cells = coding.reduction.cells(codes)
        distances = ((codes - coding.reduction.centre_array[cells]) ** 2).sum(1)
        order = np.lexsort([distances, -repeats])
        self._by_cell = [list(self._rows[order[cells[order] == c]]) for c in range(coding.size)]
        self._mean = vectors.mean(0) if len(vectors) else np.zeros(self._length)
        self._directions = _unit(vectors - self._mean)

    def closest(self, shares: Floats, given: object, count: int) -> Integers:
        cells = self._coding.column.cleaned(one_cell(given))
        if len(vectors := unpacked(cells, self._length)[2]):
            likeness = self._directions @ _unit(vectors - self._mean)[0]
            return self._rows[np.argsort(-likeness, kind="stable")[:count]]
        # What the findings make likelier tells more than what is always common.
        moves = rel_entr(shares := np.nan_to_num(shares), self._coding.shares)
        claims = moves.clip(0) + 1e-9 * shares if moves.sum() > _LEAST_MOVE else shares
        seats = [
            (-claims[cell] / (1 + 2 * rank), row)
            for cell, rows in enumerate(self._by_cell)
            for rank, row in enumerate(rows[:count])
        ]
        return np.array([row for _, row in sorted(seats)[:count]], dtype=int)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
