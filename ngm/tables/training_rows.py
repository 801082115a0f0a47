"""A table as it is learned from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ngm.tables.bins import Floats, Integers
from ngm.tables.findings import Findings


@dataclass(frozen=True)
class TrainingRows:
    """`Findings` for every row, in less memory: a category's position is left to its cell."""

    cells: Integers  # [variable, row]
    numbers: list[int]
    positions: Floats  # [number, row]
    vectors: list[int]
    details: Floats  # [detail, row], of one vector after another
    weights: Floats | None = None

    def __len__(self) -> int:
        return int(self.cells.shape[1])

    def take(self, rows: Integers) -> Findings:
        """`rows` may have several axes."""
        cells = self.cells.take(rows, 1)
        positions = np.concatenate([cells.clip(0), self.details.take(rows, 1)], dtype=np.float32)
        positions[self.numbers] = self.positions.take(rows, 1)
        return Findings(cells, positions)

    def part(self, rows: Integers) -> Self:
        return replace(
            self,
            cells=self.cells[:, rows],
            positions=self.positions[:, rows],
            details=self.details[:, rows],
            weights=None if self.weights is None else self.weights[rows],
        )
