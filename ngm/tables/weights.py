"""Rows that stand for more than one patient."""

from typing import Literal

import numpy as np
import pandas as pd

from ngm.errors import InputError
from ngm.tables.bins import Floats, Integers
from ngm.tables.column import Record
from ngm.tables.sources import check_shape
from ngm.tables.values import Name, as_numbers

_MOST_REPEATS, _MOST_RESAMPLED = 30, 2_000_000


class Weight(Record):
    """A "count" of patients in each row, or a "survey" weight of the row's one patient."""

    column: Name
    kind: Literal["survey", "count"]

    def __str__(self) -> str:
        if self.kind == "count":
            return f"Each row counts as many patients as '{self.column}' says."
        return f"The rows are weighted by '{self.column}'."

    def values_in(self, table: pd.DataFrame) -> Floats:
        if self.column not in table:
            raise InputError(f"The rows lack their weight, '{self.column}'. Add that column.")
        weights = as_numbers(table[self.column])
        is_valid = np.isfinite(weights) & (weights >= 0 if self.kind == "count" else weights > 0)
        if self.kind == "count":
            is_valid &= weights == weights.round()
        if len(bad := np.flatnonzero(~is_valid)):
            value = table[self.column].iloc[bad[0]]
            needed = "a whole number from 0 up" if self.kind == "count" else "a number above 0"
            raise InputError(
                f"'{self.column}' cannot weight the rows: row {bad[0] + 1:,} holds "
                f"{'a blank' if pd.isna(value) else repr(str(value))}, and each needs {needed}. "
                "Correct or delete such rows."
            )
        if self.kind == "count":
            check_shape(int(weights.sum()), table.shape[1])
        return weights

    def unfolded(self, table: pd.DataFrame) -> pd.DataFrame:
        """Counted rows, each as often as it counts."""
        if self.kind != "count" or ((weights := self.values_in(table)) == 1).all():
            return table
        return self._unweighted(table, np.repeat(np.arange(len(table)), weights.astype(int)))

    def evened(self, table: pd.DataFrame) -> pd.DataFrame:
        """Rows drawn by their weight, as many as carry the same information."""
        if (weights := uneven_weights(table, self)) is None:
            return table
        shuffled = np.random.default_rng(0).permutation(len(table))
        drawn = shuffled[resampled(weights[shuffled], round(weights.sum()))]
        return self._unweighted(table, np.sort(drawn))

    def _unweighted(self, table: pd.DataFrame, rows: Integers) -> pd.DataFrame:
        table = table.iloc[rows].reset_index(drop=True)
        table[self.column] = 1
        return table


def uneven_weights(table: pd.DataFrame, weight: Weight | None) -> Floats | None:
    """The rows' weights, unless all are alike. They sum to Kish's effective number of rows."""
    if weight is None or np.ptp(weights := weight.values_in(table)) == 0:
        return None
    weights = weights / weights.max()
    return weights * weights.sum() / (weights @ weights)


def resampled(weights: Floats, size: int) -> Integers:
    """Systematic resampling: each row comes within one of its due number of times."""
    ends = np.cumsum(weights)
    return np.searchsorted(ends, (np.arange(size) + 0.5) * ends[-1] / size)


def repeats_needed(weights: Floats) -> int:
    """How many times the rows to draw, so that light rows are drawn too."""
    most = min(_MOST_REPEATS, max(1, _MOST_RESAMPLED // len(weights)))
    return int(np.clip(np.ceil(4 * weights.mean() / np.quantile(weights, 0.02)), 1, most))
