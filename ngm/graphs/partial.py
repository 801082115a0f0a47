"""Partial correlations between columns: how two are linked once the others are held fixed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ngm.graphs.features import FeatureBlocks, Moments
from ngm.tables.bins import Floats, Integers

_MOST_PREDICTORS = 40
_ROWS_PER_PREDICTOR = 8
_VALUES_PER_BATCH = 4_000_000
_RIDGE = 1e-4  # keeps copies of a column apart


@dataclass(frozen=True)
class Partials:
    """`[column, column]` summaries of the partial correlations between two columns' features."""

    total: Floats  # the sum of their squares
    evidence: Floats  # a χ² for the link, less what its spare parameters cost
    leading: Floats  # that of the two first features, with its sign
    strength: Floats  # from 0 to 1: the link between recorded values, less what chance adds

    @classmethod
    def of(
        cls,
        correlations: Floats,
        tested: Floats,
        blocks: FeatureBlocks,
        features: Integers,
        rows: int,
    ) -> Self:
        """From matrices over some features, in ascending order. `tested` has variance 1 / rows."""
        sizes = np.unique(blocks.owners[features], return_counts=True)[1]
        is_value, is_square = blocks.is_value[features], blocks.is_square[features]
        starts = np.cumsum(sizes) - sizes

        def by_block(combine: np.ufunc, terms: Floats) -> Floats:
            merged = combine.reduceat(combine.reduceat(terms, starts), starts, 1)
            np.fill_diagonal(merged, 0)
            return merged

        def firsts(terms: Floats) -> Floats:
            return terms[np.ix_(starts, starts)] * ~np.eye(len(sizes), dtype=bool)

        # Three tests: the first features; the whole blocks, by AIC; and the best pair of features.
        total, parameters = by_block(np.add, tested**2), np.outer(sizes, sizes)
        best = rows * by_block(np.maximum, tested**2) - 2 * np.log(parameters) - 2
        evidence = np.max([rows * firsts(tested) ** 2, rows * total - 2 * parameters, best], axis=0)

        # Two numbers' squares are left out: they go together whenever the numbers do.
        counted = np.outer(is_value, is_value) & ~np.outer(is_square, is_square)
        # Chance lifts every term, so the first counts in full and the rest if they stand out.
        first = firsts(correlations**2 * counted)
        rest = by_block(np.add, correlations**2 * counted) - first
        others = np.maximum(by_block(np.add, counted.astype(float)) - 1, 0)
        chance = (others + 4 * np.sqrt(2 * others)) / rows
        beyond = (rest - chance**2 / rest.clip(1e-12)).clip(0)
        return cls(total, evidence, firsts(correlations), np.sqrt((first + beyond).clip(max=1)))

    @property
    def size(self) -> Floats:
        """From 0 to 1: the whole link, blanks included, with nothing taken off for chance."""
        return np.sqrt(self.total.clip(max=1))


def strongest_first(strengths: Floats) -> Integers:
    """`[pair, 2]`: each pair with a strength above zero in a symmetric matrix, once."""
    pairs = np.argwhere(np.triu(strengths > 0, 1))
    return pairs[np.argsort(-strengths[*pairs.T], kind="stable")]


def partials_among(
    blocks: FeatureBlocks,
    features: Integers | None = None,
    barred: np.ndarray | None = None,
    moments: Moments | None = None,
) -> tuple[Partials, Floats]:
    """The links among the columns of some features, and the weights of each feature's residual.

    Holding every other feature fixed would spend the rows on features that do not matter. So each
    is regressed on those that clearly help to predict it, and a pair's two estimates are averaged.
    `barred` pairs of columns may not help each other. `moments` stand in for those of all rows.
    """
    at = np.arange(len(blocks.owners)) if features is None else features
    owners, count, rows = blocks.owners[at], len(at), (moments or blocks).rows
    covariance = (moments or blocks.moments).covariance[np.ix_(at, at)]
    scales = np.sqrt(covariance.diagonal() + _RIDGE)
    correlation = covariance / np.outer(scales, scales)
    np.fill_diagonal(correlation, 1)
    most = min(_MOST_PREDICTORS, count, max(1, rows // _ROWS_PER_PREDICTOR))
    least = (2 * np.log(count) + 2) / rows  # a square that chance hardly reaches
    # Where a test is blank for all men, sex is the predictor and not the blank.
    handicap = np.where(blocks.is_value[at], 1, 0.9)
    tested, slopes, weights = np.zeros((3, count, count))
    step = max(1, _VALUES_PER_BATCH // (most * count))
    for targets in np.array_split(np.arange(count), range(step, count, step)):
        allowed = owners[targets, None] != owners
        if barred is not None:
            allowed &= ~barred[np.ix_(owners[targets], owners)]
        chosen = _select(correlation, targets, allowed * handicap, most, least)
        partial, slope, weights[targets] = _regress(correlation, targets, chosen, least)
        tested[targets], slopes[targets] = partial * allowed, slope * allowed
    # A slope, in units of what is left unexplained of each feature, is their partial correlation.
    errors = np.sqrt((weights * correlation).sum(1).clip(_RIDGE / 10))
    slopes *= errors / errors[:, None]
    both_ways = ((slopes + slopes.T) / 2).clip(-1, 1), (tested + tested.T) / 2
    return Partials.of(*both_ways, blocks, at, rows), weights / scales


def _select(
    correlation: Floats, targets: Integers, favour: Floats, most: int, least: float
) -> Integers:
    """`[target, slot]`: the target, then its best predictors in turn, then -1 in unused slots."""
    chosen = np.full((len(targets), most + 1), -1)
    chosen[:, 0] = targets
    basis = np.zeros((len(targets), most, len(correlation)))  # a growing Cholesky factor
    left, variances = correlation[targets], np.ones(favour.shape)
    going = np.arange(len(targets))
    for slot in range(most):
        squares = favour[going] * left[going] ** 2 / variances[going]
        best = squares.argmax(1)
        helps = squares.max(1) > least * variances[going, targets[going]]
        going, best = going[helps], best[helps]
        if not len(going):
            return chosen[:, : slot + 1]
        explained = (basis[going, :slot, best][:, None] @ basis[going, :slot])[:, 0]
        new = (correlation[best] - explained) / np.sqrt(variances[going, best])[:, None]
        chosen[going, slot + 1], basis[going, slot] = best, new
        left[going] -= new[np.arange(len(going)), targets[going], None] * new
        variances[going] = (variances[going] - new**2).clip(_RIDGE / 10)
    return chosen


def _regress(
    correlation: Floats, targets: Integers, chosen: Integers, least: float
) -> tuple[Floats, Floats, Floats]:
    """Given its predictors, each target's correlations and slopes; and its residual's weights."""
    slots, lines = np.eye(chosen.shape[1]), np.arange(len(targets))

    def among(used: np.ndarray) -> Floats:
        block = correlation[chosen[:, :, None], chosen[:, None]]
        return np.where(used[:, :, None] & used[:, None], block, slots)

    used = chosen >= 0
    while True:  # an early predictor may only have stood in for later ones
        precision = np.linalg.inv(among(used))
        diagonal = precision.diagonal(axis1=1, axis2=2)
        inside = -precision[:, 0] / np.sqrt(diagonal[:, :1] * diagonal)
        squares = np.where(used, inside**2, np.inf)
        squares[:, 0] = np.inf
        if not (spare := squares.min(1) < least).any():
            break
        used[spare, squares.argmin(1)[spare]] = False

    predictors = used & (slots[0] == 0)
    whiten = np.linalg.inv(np.linalg.cholesky(among(predictors)))
    explained = whiten @ (correlation[chosen] * predictors[:, :, None])
    variances = (1 - (explained**2).sum(1)).clip(_RIDGE / 10)
    left = correlation[targets] - (explained[lines, :, targets][:, None] @ explained)[:, 0]
    partial = left / np.sqrt(variances * variances[lines, targets, None])
    weights = np.zeros_like(partial)
    line, slot = used.nonzero()
    partial[line, chosen[used]] = inside[used]
    weights[line, chosen[used]] = precision[line, 0, slot] / precision[line, 0, 0]
    slopes = left / variances
    slopes[line, chosen[used]] = -weights[line, chosen[used]]
    return partial, slopes, weights
