"""Answering findings that leave several values open, by the cases that they stand for.

The constrained variables are taken in the model's order. Each case is split by the variable's
allowed cells, weighted by their probability in that case. Few cases are all kept, which is exact.
Many are thinned at fixed, evenly spaced points, so that an answer is the same every time.
"""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ngm.errors import InputError
from ngm.models.sampling import Conditionals
from ngm.tables.bins import Floats, Integers
from ngm.tables.conditions import Condition, Not, OneOf
from ngm.tables.encoding import Coding
from ngm.tables.findings import BLANK, INVALID, Findings

MOST_CASES = 1_024
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Restriction:
    """A condition on one variable: the share of each cell, blank last, that meets it.

    `narrowed` is the variable's coding with a number's outer bins cut back to the range.
    A value that `is_set` by intervention tells nothing about the cases. `is_open` allows any.
    """

    shares: Floats
    positions: Floats
    narrowed: Coding
    is_set: bool = False
    is_open: bool = False

    @classmethod
    def anything(cls, coding: Coding) -> Self:
        positions = np.append(np.arange(coding.size), 0.0)
        return cls((coding.frequencies > 0).astype(float), positions, coding, is_open=True)

    @classmethod
    def at(cls, coding: Coding, findings: Findings, variable: int, is_set: bool = False) -> Self:
        """The value that the variable has in one row of findings."""
        shares = np.zeros(coding.size + 1)
        shares[findings.cells[variable, 0]] = 1
        return cls(shares, shares * findings.positions[variable, 0], coding, is_set)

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

        if coding.reduction is not None and condition not in (OneOf(None), Not(None)):
            raise InputError(f"'{name}' takes a single finding. {advice}")
        if isinstance(condition, OneOf):
            shares[cells_of(condition.states)] = 1
            shares[BLANK] = None in condition.states and coding.blanks > 0
        elif isinstance(condition, Not):
            shares[:BLANK] = 1
            shares[cells_of(condition.excluded)] = 0
        elif coding.bins is not None:
            margin = 0.499 * coding.grain * bool(coding.seconds)  # what rounds to the end dates
            shares[:BLANK], bins = coding.bins.within(
                *np.add(condition.ends(name), [-margin, margin])
            )
            positions[:BLANK] = np.interp(bins.means, coding.bins.means, np.arange(coding.size))
            narrowed = coding.model_copy(update={"bins": bins})
        elif coding.column.kind == "ordered":
            low, high = (cells_of((end,)) for end in (condition.low, condition.high))
            shares[low.max(initial=0) : high.min(initial=coding.size - 1) + 1] = 1
        elif all(isinstance(state, Real) for state in coding.states):  # such as a count of births
            low_end, high_end = condition.ends(name)
            values = np.array(coding.states)
            shares[:BLANK] = (low_end <= values) & (values <= high_end)
        else:
            raise InputError(f"The states of '{name}' have no order. List them with OneOf.")
        if not shares.any():
            raise InputError(f"No row of the data has '{name}' {condition}. {advice}")
        return cls(shares, positions, narrowed)


class Cases(NamedTuple):
    """Rows of findings with their probabilities, and the `[draw, case]` errors of those.

    `log_chance` is that of meeting all of the restrictions.
    """

    findings: Findings
    weights: Floats
    weight_errors: Floats
    log_chance: float


def cases(
    conditionals: Conditionals,
    findings: Findings,
    steps: Mapping[int, Restriction],
    most: int = MOST_CASES,
    errors: Conditionals | None = None,
) -> Cases:
    """One row of findings as many, with the variables of `steps` known."""
    weights: Floats = np.ones(1)
    slips: Floats = np.zeros((1, 1))  # errors of the weights' logarithms
    log_chance = 0.0
    for turn, (variable, restriction) in enumerate(steps.items()):
        rows: Integers
        cells: Integers
        if restriction.is_set:
            rows = np.arange(len(weights))
            cells = np.full(len(rows), restriction.shares.argmax())
        else:
            chances = conditionals(findings, [variable])[0].clip(1e-30)
            log_chance += math.log(weights @ chances @ restriction.shares)
            rows, cells, weights = _split(weights, chances, restriction, most, turn)
            slips = slips[:, rows]
            if errors is not None:
                slips = (
                    slips + errors(findings, [variable])[0][:, rows, cells] / chances[rows, cells]
                )
        findings = findings.take(rows)
        findings.set(variable, (restriction.narrowed.cells_at(cells), restriction.positions[cells]))
    return Cases(findings, weights, weights * (slips - (slips @ weights)[:, None]), log_chance)


def _split(
    weights: Floats, chances: Floats, restriction: Restriction, most: int, turn: int
) -> tuple[Integers, Integers, Floats]:
    """The case that each new one comes from, its cell, and its weight."""
    joint: Floats = weights[:, None] * chances * restriction.shares
    joint /= joint.sum()
    if np.count_nonzero(joint) > most and restriction.is_open:
        joint = _one_of_each(joint.ravel(), most, turn).reshape(joint.shape)
    elif np.count_nonzero(joint) > most:
        # With like cases side by side, evenly spaced picks stand for all kinds of them.
        centred = chances - weights @ chances
        order = np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1], kind="stable")
        joint[order] = _thinned(joint[order].T.ravel(), most, turn).reshape(-1, len(joint)).T
    rows, cells = np.nonzero(joint)
    return rows, cells, joint[rows, cells]


def _thinned(weights: Floats, most: int, turn: int) -> Floats:
    """Heavy cases keep their weights. The others share theirs among evenly spaced picks."""
    heavy = np.where(weights > 1 / most, weights, 0)
    picks = most - np.count_nonzero(heavy)
    return heavy + _picked(weights - heavy, np.full(picks, (0.5 + turn * _GOLDEN) % 1))


def _one_of_each(weights: Floats, most: int, turn: int) -> Floats:
    """Cases of equal weight all live on, and over several turns fill the space like a lattice."""
    return _picked(weights, (0.5 + np.arange(most) * _irrational(turn)) % 1)


def _picked(weights: Floats, places: Floats) -> Floats:
    """One pick in each equal slice of the weights, at its place within the slice."""
    below, picks = np.cumsum(weights), len(places)
    picked = below.searchsorted((np.arange(picks) + places) / picks * below[-1])
    return np.bincount(picked, minlength=len(weights)) * below[-1] / picks


def _irrational(turn: int) -> float:
    """The roots of different primes have no rational relation to each other."""
    primes = (n for n in itertools.count(2) if all(n % d for d in range(2, math.isqrt(n) + 1)))
    return math.sqrt(next(itertools.islice(primes, turn, None)))
