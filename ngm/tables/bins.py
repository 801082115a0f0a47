"""A numeric column as a few dozen bins, with enough detail to turn bins back into numbers."""

import math
from functools import cached_property
from statistics import NormalDist
from typing import Self

import numpy as np
import scipy
from numpy.typing import NDArray

from ngm.tables.column import Record

Floats = NDArray[np.floating]
Integers = NDArray[np.integer]

_MOST_BINS = 64
_ROWS_FOR_FINER_BINS = 200  # with this many rows per value, twice as many values keep a bin each
# Bins and favourite values are stored with the model, so each must stand for several rows.
_FEWEST_ROWS = 5
_MOST_FAVOURITES = 2_000
_FENCE = 1  # in widths of the range; a whole number keeps the fence on the column's grid
_WIDEST_SCORE = 3.3
_HISTOGRAM_BARS = 20


class Bins(Record):
    """Bins cut evenly in normal score, so that the tails stay resolved.

    Inside a bin, values follow `low + (high - low) * u ** power` for uniform `u`, with the power
    that gives the bin its true mean.
    """

    cuts: list[float]
    lows: list[float]
    highs: list[float]
    means: list[float]
    variances: list[float]
    counts: list[int]
    favourites: list[float]
    favourite_counts: list[int]
    step: float  # every value is a multiple of this; 0 where there is no such grid

    @classmethod
    def fit(cls, numbers: Floats) -> Self:
        values, counts = np.unique(without_strays(numbers), return_counts=True)
        starts = _bin_starts(counts)
        sizes = np.add.reduceat(counts, starts)
        spans = np.diff([*starts, len(values)])
        least, most = values[starts], values[starts + spans - 1]
        means = (np.add.reduceat(values * counts, starts) / sizes).clip(least, most)
        squares = counts * (values - np.repeat(means, spans)) ** 2
        cuts = (most[:-1] + least[1:]) / 2
        lows, highs = _bounds(least, most, means, cuts)
        common = np.argsort(-counts, kind="stable")[:_MOST_FAVOURITES]
        common = np.sort(common[counts[common] >= _FEWEST_ROWS])
        return cls(
            cuts=cuts.tolist(),
            lows=lows.tolist(),
            highs=highs.tolist(),
            means=means.tolist(),
            variances=(np.add.reduceat(squares, starts) / sizes).tolist(),
            counts=sizes.tolist(),
            favourites=values[common].tolist(),
            favourite_counts=counts[common].tolist(),
            step=_grid_step(values),
        )

    def covers(self, numbers: Floats, margin: float = 0.05) -> NDArray[np.bool_]:
        """Which numbers lie in the data's range, give or take `margin` of that range."""
        slack = margin * (self.highs[-1] - self.lows[0])
        # The stored ends were rounded inward by less than half of their bin.
        low = self.lows[0] - max(slack, (self.highs[0] - self.lows[0]) / 2)
        high = self.highs[-1] + max(slack, (self.highs[-1] - self.lows[-1]) / 2)
        if self.lows[0] >= 0:  # counts and sizes cannot be negative
            low = max(low, 0)
        return (numbers >= low) & (numbers <= high)

    def moments(self, probabilities: Floats) -> tuple[Floats, Floats]:
        """Mean and standard deviation for `[..., bin]` probabilities."""
        mean = probabilities @ np.array(self.means)
        squares = (np.array(self.means) - mean[..., None]) ** 2 + np.array(self.variances)
        return mean, np.sqrt((probabilities * squares).sum(-1))

    def quantile(self, probabilities: Floats, share: float) -> float:
        return float(self.quantiles(probabilities[None], share)[0])

    def quantiles(self, probabilities: Floats, share: float) -> Floats:
        """One quantile for each row of `[row, bin]` probabilities."""
        below, rows = np.cumsum(probabilities, axis=1), np.arange(len(probabilities))
        at = (below < max(share, 1e-12)).sum(1).clip(max=below.shape[1] - 1)
        within = 1 - (below[rows, at] - share) / probabilities[rows, at].clip(1e-300)
        return self._spread(at, within.clip(0, 1), np.array(self.means))

    def bulk(self, tail: float) -> tuple[float, float]:
        """The range without this share at each end, or the whole range if that leaves one value."""
        shares = np.array(self.counts) / sum(self.counts)
        low, high = self.quantile(shares, tail), self.quantile(shares, 1 - tail)
        return (self.lows[0], self.highs[-1]) if low == high else (low, high)

    @cached_property
    def histogram_edges(self) -> list[float]:
        """Round, equal-width bars over the bulk of the column, in step with its grid."""
        low, high = self.bulk(tail=0.005)
        unit = self.step or 1.0
        rough = (high - low) / _HISTOGRAM_BARS / unit or 1.0
        decade = 10.0 ** math.floor(math.log10(rough))
        units = next(size * decade for size in (1, 2, 5, 10) if size * decade >= rough)
        width = max(units * unit, self.step)
        bars = np.arange(math.floor(low / width + 1e-9), math.floor(high / width + 1e-9) + 2)
        return [float(edge) for edge in bars * width - self.step / 2]

    @cached_property
    def histogram_values(self) -> list[float]:
        """A round value in the middle of each bar, inside the data's range."""
        edges = np.array(self.histogram_edges)
        middles = (edges[:-1] + edges[1:]) / 2
        if self.step:
            middles = np.ceil(middles / self.step - 1e-6) * self.step
        rounded = [float(f"{value:.12g}") for value in middles]
        return np.clip(rounded, self.lows[0], self.highs[-1]).tolist()

    def histogram(self, probabilities: Floats) -> Floats:
        """The probability of each bar of `histogram_edges`; the outer bars take the tails."""
        below = self._below(np.array(self.histogram_edges[1:-1])) @ probabilities
        return np.diff(below, prepend=0, append=probabilities.sum()).clip(0)

    def within(self, low: float, high: float) -> tuple[Floats, Self]:
        """The share of each bin in a range that includes its ends, and the bins cut back to it."""
        if self.step:
            low = np.ceil(low / self.step - 1e-6) * self.step
            high = np.floor(high / self.step + 1e-6) * self.step
        slack = self.step / 2 or 1e-12 * max(abs(self.lows[0]), abs(self.highs[-1]))
        shares = np.diff(self._below(np.array([low - slack, high + slack])), axis=0)[0].clip(0)
        is_cut = (shares > 0) & (shares < 1)
        lows, highs = (np.where(is_cut, np.clip(e, low, high), e) for e in (self.lows, self.highs))
        changes = {
            "lows": lows,
            "highs": highs,
            "means": np.where(is_cut, (lows + highs) / 2, self.means),
            "variances": np.where(is_cut, (highs - lows) ** 2 / 12, self.variances),
        }
        # Favourites and counts shrink too, so that no value is drawn from outside the range.
        favourites = np.array(self.favourites)
        kept = (favourites >= low - slack) & (favourites <= high + slack)
        often = np.array(self.favourite_counts, dtype=int)[kept]
        taken = np.bincount(np.searchsorted(self.cuts, favourites[kept]), often, len(shares))
        counts = np.maximum(np.ceil(shares * self.counts), taken).astype(int)
        changes |= {"favourites": favourites[kept], "favourite_counts": often, "counts": counts}
        narrowed = self.model_copy(update={key: value.tolist() for key, value in changes.items()})
        # Its bars must line up with those of the whole column.
        vars(narrowed).update(
            histogram_edges=self.histogram_edges, histogram_values=self.histogram_values
        )
        return shares, narrowed

    def draw(self, cells: Integers, rng: np.random.Generator) -> Floats:
        """A value in each bin: a favourite as often as in the data, else a new one on the grid."""
        counts, favourites = np.array(self.counts), np.array(self.favourites)
        homes = np.searchsorted(self.cuts, favourites)
        weights = np.array(self.favourite_counts, dtype=int)
        taken = np.bincount(homes, weights, len(counts))
        totals = counts * np.array(self.means) - np.bincount(
            homes, weights * favourites, len(counts)
        )
        numbers = self._spread(cells, rng.random(len(cells)), totals / (counts - taken).clip(1))
        row = rng.integers(counts[cells])
        is_favourite = row < taken[cells]
        rank = (np.cumsum(taken) - taken)[cells] + row
        numbers[is_favourite] = favourites[np.cumsum(weights).searchsorted(rank[is_favourite] + 1)]
        return numbers

    def _below(self, edges: Floats) -> Floats:
        """`[edge, bin]`: the share of the bin that lies below the edge."""
        lows, widths, at = np.array(self.lows), np.subtract(self.highs, self.lows), edges[:, None]
        within = np.where(widths > 0, (at - lows) / np.where(widths > 0, widths, 1), at > lows)
        return within.clip(0, 1) ** (1 / self._powers(np.array(self.means)))

    def _powers(self, means: Floats) -> Floats:
        widths = np.subtract(self.highs, self.lows)
        balance = (means - self.lows) / np.where(widths > 0, widths, 1)
        return 1 / balance.clip(0.02, 0.98) - 1

    def _spread(self, cells: Integers, uniform: Floats, means: Floats) -> Floats:
        lows, highs = np.array(self.lows)[cells], np.array(self.highs)[cells]
        numbers: Floats = lows + (highs - lows) * uniform ** self._powers(means)[cells]
        if not self.step:
            return numbers
        first, last = np.ceil(lows / self.step - 1e-6), np.floor(highs / self.step + 1e-6)
        return np.round(np.round(numbers / self.step).clip(first, last) * self.step, 6)


def without_strays(numbers: Floats) -> Floats:
    """The numbers, with the few that lie very far from all the rest moved in to a fence.

    Too few for a bin of their own, they would stretch the outer bin, shift the mean of every
    group that has ordinary values there, and show one patient's value in the model file.
    """
    if len(numbers) < 4 * _FEWEST_ROWS:
        return numbers
    ranks = [_FEWEST_ROWS - 1, -_FEWEST_ROWS]
    low, high = np.partition(numbers, ranks)[ranks]
    reach = _FENCE * (high - low) or np.inf
    return numbers.clip(low - reach, high + reach)


def normal_scores(counts: Floats | Integers) -> Floats:
    """The standard normal quantile at the middle of each of a run of ordered groups."""
    scores: Floats = scipy.special.ndtri(_middle_ranks(counts))
    return scores


def _middle_ranks(counts: Floats | Integers) -> Floats:
    return (np.cumsum(counts) - counts / 2) / counts.sum()


def _bin_starts(counts: Integers) -> Integers:
    """The index of the first distinct value of each bin."""
    starts = np.arange(len(counts))
    well_filled = counts.mean() > _ROWS_FOR_FINER_BINS
    if len(counts) > _MOST_BINS * (2 if well_filled else 1):
        normal = NormalDist()  # and not SciPy's, which the first page would have to wait for
        limit = min(_WIDEST_SCORE, -normal.inv_cdf(_FEWEST_ROWS / counts.sum()))
        edges = [normal.cdf(score) for score in np.linspace(-limit, limit, _MOST_BINS - 1)]
        cells = np.digitize(_middle_ranks(counts), edges)
        starts = np.flatnonzero(np.diff(cells, prepend=-1))
    before = np.cumsum(counts) - counts
    kept = [0]
    for start in starts[1:]:
        if min(before[start] - before[kept[-1]], counts.sum() - before[start]) >= _FEWEST_ROWS:
            kept.append(int(start))
    return np.array(kept)


def _bounds(least: Floats, most: Floats, means: Floats, cuts: Floats) -> tuple[Floats, Floats]:
    """Bins meet at their cuts. At gaps and at the ends they stop short of any one row's value."""
    widths = most - least
    precision = 10.0 ** np.floor(np.log10(np.where(widths > 0, widths / 5, 1)))
    lows = np.minimum(np.ceil(least / precision) * precision, means)
    lows = np.where((least < 0) & (lows >= 0), least, lows)  # `covers` goes by the sign
    highs = np.maximum(np.floor(most / precision) * precision, means)
    half_gaps = cuts - most[:-1]
    lows[1:] = np.where(half_gaps <= widths[1:] / 2, cuts, lows[1:])
    highs[:-1] = np.where(half_gaps <= widths[:-1] / 2, cuts, highs[:-1])
    return np.where(widths > 0, lows, least), np.where(widths > 0, highs, most)


def _grid_step(values: Floats) -> float:
    for decimals in range(7):
        scaled = values * 10**decimals
        whole = np.round(scaled)
        if np.abs(whole).max() < 2**53 and np.allclose(scaled, whole, rtol=1e-13, atol=0):
            return float(np.gcd.reduce(whole.astype(np.int64)) / 10**decimals)
    return 0.0
