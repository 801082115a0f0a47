"""Answering findings that leave several values open, by the cases that they stand for.

The constrained variables are taken in the model's order. Each case is split by the variable's
allowed cells, weighted by their probability in that case. Few cases are all kept, which is exact.
Many are thinned at fixed, evenly spaced points, so that an answer is the same every time.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd

from ngm.errors import InputError
from ngm.models.sampling import Conditionals
from ngm.tables.bins import Floats, Integers
from ngm.tables.conditions import Between, Condition, Not, OneOf
from ngm.tables.encoding import BLANK, INVALID, Coding, Findings

MOST_CASES = 1_024
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Restriction:
    """A condition on one variable: the share of each cell, blank last, that meets it.

    `narrowed` is the variable's coding with a number's outer bins cut back to the range.
    """

    shares: Floats
    positions: Floats
    narrowed: Coding

    @classmethod
    def of(cls, condition: Condition, coding: Coding, advice: str) -> Self:
        name, narrowed = coding.column.name, coding
        shares, positions = np.zeros(coding.size + 1), np.arange(coding.size + 1.0)
        positions[BLANK] = 0

        def cells_of(states: tuple) -> Integers:
            recorded = [state for state in states if state is not None]
            if recorded and coding.bins is not None:
                raise InputError(f"'{name}' is a number. Give it one value, or a range (Between).")
            cells = coding.encode(pd.Series(recorded, dtype=object))[0]
            if (cells == INVALID).any():
                raise InputError(f"'{name}' cannot be '{recorded[cells.argmin()]}'. {advice}")
            return cells

        if isinstance(condition, OneOf):
            shares[cells_of(condition.states)] = 1
            shares[BLANK] = None in condition.states and coding.blanks > 0
        elif isinstance(condition, Not):
            shares[:BLANK] = 1
            shares[cells_of(condition.excluded)] = 0
        elif coding.bins is not None:
            shares[:BLANK], bins = coding.bins.within(*_ends(condition, name))
            positions[:BLANK] = np.interp(bins.means, coding.bins.means, np.arange(coding.size))
            narrowed = coding.model_copy(update={"bins": bins})
        elif coding.column.kind == "ordered":
            low, high = (cells_of((end,)) for end in (condition.low, condition.high))
            shares[low.max(initial=0) : high.min(initial=coding.size - 1) + 1] = 1
        elif all(isinstance(state, Real) for state in coding.states):  # such as a count of births
            low_end, high_end = _ends(condition, name)
            values = np.array(coding.states)
            shares[:BLANK] = (low_end <= values) & (values <= high_end)
        else:
            raise InputError(f"The states of '{name}' have no order. List them with OneOf.")
        if not shares.any():
            raise InputError(f"No row of the data has '{name}' {condition}. {advice}")
        return cls(shares, positions, narrowed)


def cases(
    conditionals: Conditionals,
    findings: Findings,
    restrictions: Mapping[int, Restriction],
    most: int = MOST_CASES,
) -> tuple[Findings, Floats]:
    """One row of findings as many, with the restricted variables known, and their probabilities."""
    weights: Floats = np.ones(1)
    for turn, (variable, restriction) in enumerate(sorted(restrictions.items())):
        chances = conditionals(findings, [variable])[0].clip(1e-30)
        # With like cases side by side, evenly spaced picks stand for all kinds of them.
        centred = chances - weights @ chances
        order = np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1], kind="stable")
        weights = (weights[:, None] * chances * restriction.shares)[order].T.ravel()
        weights /= weights.sum()
        if np.count_nonzero(weights) > most:
            weights = _thinned(weights, most, (0.5 + turn * _GOLDEN) % 1)
        kept = np.flatnonzero(weights)
        cells, rows = np.divmod(kept, len(order))
        findings, weights = findings.take(order[rows]), weights[kept]
        findings.set(variable, (restriction.narrowed.cells_at(cells), restriction.positions[cells]))
    return findings, weights


def _thinned(weights: Floats, most: int, offset: float) -> Floats:
    """Heavy cases keep their weights. The others share theirs among evenly spaced picks."""
    heavy = np.where(weights > 1 / most, weights, 0)
    below, picks = np.cumsum(weights - heavy), most - np.count_nonzero(heavy)
    picked = below.searchsorted((np.arange(picks) + offset) / picks * below[-1])
    return heavy + np.bincount(picked, minlength=len(weights)) * below[-1] / picks


def _ends(between: Between, name: object) -> tuple[float, float]:
    if isinstance(between.low, str) or isinstance(between.high, str):
        raise InputError(f"'{name}' holds numbers. Give the ends of its range as numbers.")
    low = -np.inf if between.low is None else between.low
    high = np.inf if between.high is None else between.high
    if low > high:
        raise InputError(f"The range for '{name}' runs from {between}. Put the lower end first.")
    return low, high
