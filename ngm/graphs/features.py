"""Columns of any kind as small blocks of features, so that a covariance can describe them all."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ngm.tables.bins import Floats, Integers
from ngm.tables.cell_features import contrasts
from ngm.tables.encoding import Coding
from ngm.tables.rows import coded_for_training
from ngm.tables.schema import Schema
from ngm.tables.values import Name

_VALUES_PER_BATCH = 8_000_000


@dataclass(frozen=True)
class Moments:
    """Sums over rows, from which a part of the rows can be taken away again."""

    rows: int
    sums: Floats
    products: Floats

    def __sub__(self, part: "Moments") -> "Moments":
        return Moments(self.rows - part.rows, self.sums - part.sums, self.products - part.products)

    @cached_property
    def covariance(self) -> Floats:
        return (self.products - np.outer(self.sums, self.sums) / self.rows) / self.rows


@dataclass(frozen=True)
class FeatureBlocks:
    """Columns with their `[column, row]` cells and each one's `contrasts`."""

    codings: list[Coding]
    cells: Integers
    contrasts: list[Floats]

    @classmethod
    def of(cls, table: pd.DataFrame, schema: Schema) -> Self:
        """The columns that vary, sorted by name so that their order in the table breaks no tie."""
        codings, coded = coded_for_training(schema.typical_rows(table), schema)
        blocks = cls(codings, coded.cells, [contrasts(coding) for coding in codings])
        varying = [at for at, block in enumerate(blocks.contrasts) if block.size]
        return blocks.of_columns(sorted(varying, key=lambda at: str(codings[at].column.name)))

    def of_rows(self, rows: Integers | slice) -> Self:
        return type(self)(self.codings, self.cells[:, rows], self.contrasts)

    def of_columns(self, columns: list[int]) -> Self:
        codings = [self.codings[c] for c in columns]
        return type(self)(codings, self.cells[columns], [self.contrasts[c] for c in columns])

    def __len__(self) -> int:
        return len(self.codings)

    @property
    def rows(self) -> int:
        return int(self.cells.shape[1])

    @cached_property
    def index(self) -> dict[Name, int]:
        return {coding.column.name: at for at, coding in enumerate(self.codings)}

    @cached_property
    def sizes(self) -> Integers:
        return np.array([block.shape[1] for block in self.contrasts], dtype=int)

    @cached_property
    def starts(self) -> Integers:
        """Each column's first feature, which rises with its value where values have an order."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def owners(self) -> Integers:
        """The column of each feature."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def is_value(self) -> np.ndarray:
        """For each feature, whether it describes recorded values and is not the flag for blanks."""
        flags = np.ones(len(self.owners), dtype=bool)
        has_blanks = np.array([coding.blanks > 0 for coding in self.codings], dtype=bool)
        flags[(self.starts + self.sizes - 1)[has_blanks]] = False
        return flags

    @cached_property
    def of_category(self) -> np.ndarray:
        """For each feature, whether its column is a category."""
        return np.array([coding.is_unordered for coding in self.codings])[self.owners]

    @cached_property
    def is_square(self) -> np.ndarray:
        """For each feature, whether it is the square of a number or of an ordered column."""
        flags = self.is_value & ~self.of_category
        flags[self.starts] = False
        return flags

    @cached_property
    def moments(self) -> Moments:
        count = len(self.owners)
        sums, products = np.zeros(count), np.zeros((count, count))
        step = _VALUES_PER_BATCH // max(1, count)
        for start in range(0, self.rows if count else 0, step):
            batch = self.of_rows(slice(start, start + step)).values()
            sums += batch.sum(1)
            products += batch @ batch.T
        return Moments(self.rows, sums, products)

    def folds(self, count: int) -> Iterator[Moments]:
        """The moments of equal parts of the rows, drawn at random but always alike."""
        for rows in np.array_split(np.random.default_rng(0).permutation(self.rows), count):
            yield self.of_rows(np.sort(rows)).moments

    def thinned(self, most: int) -> Self:
        """At most so many rows, from all over the table."""
        if most >= self.rows:
            return self
        return self.of_rows(np.sort(np.random.default_rng(0).choice(self.rows, most, False)))

    def values(self) -> Floats:
        """`[feature, row]`."""
        pairs = zip(self.contrasts, self.cells, strict=True)
        return np.vstack([block.T.take(cells, 1) for block, cells in pairs])

    def features_of(self, columns: Iterable[int]) -> Integers:
        return np.array([feature for c in columns for feature in self._spans[c]], dtype=int)

    @cached_property
    def _spans(self) -> list[range]:
        return list(map(range, self.starts, self.starts + self.sizes))
