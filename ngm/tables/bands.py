"""Numbers cut into a few bands, for methods that can only count."""

from collections.abc import Sequence

import numpy as np

from ngm.tables.bins import Floats, Integers, normal_scores
from ngm.tables.encoding import Coding
from ngm.tables.findings import UNKNOWN

USUAL_BANDS = 5


class Bands:
    """Each variable's cells as levels: its states or its bands, then blank where it has blanks."""

    def __init__(self, codings: Sequence[Coding], most: int = USUAL_BANDS) -> None:
        self._codings = codings
        self.of_cell = [_levels(coding, most) for coding in codings]
        self.lengths = [
            int(levels[-1]) + bool(coding.blanks)
            for levels, coding in zip(self.of_cell, codings, strict=True)
        ]

    def levels(self, cells: Integers) -> Integers:
        """`[variable, row]` cells as levels, or `UNKNOWN`."""
        pairs = zip(self.of_cell, cells, strict=True)
        return np.array([np.where(at == UNKNOWN, UNKNOWN, of[at]) for of, at in pairs])

    def towards_neighbours(self, variable: int) -> tuple[Integers, Floats]:
        """For each cell of a number: the nearest other band, and the share of the way to it."""
        bins, bands = self._codings[variable].bins, self.of_cell[variable][:-1]
        assert bins is not None
        values = np.array(bins.means)
        middles = np.bincount(bands, values * bins.counts) / np.bincount(bands, bins.counts)
        upward = np.where(bands == 0, True, (values > middles[bands]) & (bands < bands[-1]))
        neighbours = bands + np.where(upward, 1, -1)
        return neighbours, (values - middles[bands]) / (middles[neighbours] - middles[bands])

    def gathered(self, variable: int, cells: Floats) -> Floats:
        """`[..., cell]` probabilities as `[..., level]` ones."""
        return cells @ (self.of_cell[variable][:, None] == np.arange(self.lengths[variable]))

    def spread(self, variable: int, levels: Floats) -> Floats:
        """`[..., level]` probabilities as `[..., cell]` ones. Inside a band, the table decides."""
        frequencies = self._codings[variable].frequencies
        at = self.of_cell[variable].clip(max=self.lengths[variable] - 1)
        return levels[..., at] * frequencies / self.gathered(variable, frequencies)[at]


def _levels(coding: Coding, most: int) -> Integers:
    """The level of each cell, and last of blank."""
    if coding.bins is None or coding.size <= most:
        return np.arange(coding.size + 1, dtype=np.int16)
    ends = _best_ends(np.array(coding.counts), most)
    return np.searchsorted(ends, np.arange(coding.size + 1), side="right").astype(np.int16)


def _best_ends(counts: Integers, bands: int) -> list[int]:
    """Where the bands end that keep the most variance of the normal score.

    Equal shares would lump each tail in with ordinary values, and the tails carry the risk.
    """
    rows, sums = (np.append(0, np.cumsum(x)) for x in (counts, counts * normal_scores(counts)))
    sizes = rows - rows[:, None]  # [start, end]
    kept = np.where(sizes > 0, (sums - sums[:, None]) ** 2 / sizes.clip(1), -np.inf)
    best = [kept[0]]
    while len(best) < bands - 1:
        best.append((best[-1][:, None] + kept).max(0))
    ends = [len(counts)]
    for before in reversed(best):
        ends.insert(0, int(np.argmax(before + kept[:, ends[0]])))
    return ends
