"""Rows as the models see them: a cell for each variable, or why there is none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ngm.tables.bins import Floats, Integers

BLANK = -1
UNKNOWN = -2
INVALID = -3


@dataclass(frozen=True)
class Findings:
    """What is known in each row. Both arrays are `[variable, row]`.

    `cells` holds a cell, `BLANK` or `UNKNOWN`. `positions` keeps a number's exact value, as a
    fractional index between the means of neighbouring bins; for a category it equals the cell.
    Further rows of `positions` may follow: see `rows.detail_rows`.
    """

    cells: Integers
    positions: Floats

    @classmethod
    def unknown(cls, variables: int, rows: int) -> Self:
        shape = (variables, rows)
        return cls(np.full(shape, UNKNOWN, np.int16), np.zeros(shape, np.float32))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        tallest = max(len(part.positions) for part in parts)
        positions = [part.with_details(tallest - len(part.cells)).positions for part in parts]
        return cls(np.hstack([part.cells for part in parts]), np.hstack(positions))

    def with_details(self, rows: int) -> "Findings":
        """With room for so many rows of details."""
        if (more := len(self.cells) + rows - len(self.positions)) <= 0:
            return self
        return Findings(self.cells, np.pad(self.positions, [(0, more), (0, 0)]))

    def __len__(self) -> int:
        return int(self.cells.shape[1])

    def take(self, rows: slice | Integers) -> "Findings":
        return Findings(self.cells[:, rows], self.positions[:, rows])

    def set(self, variable: int, coded: tuple[Integers, Floats]) -> None:
        self.cells[variable], self.positions[variable] = coded
