"""Making drawn rows obey rules.

Rows are mended where they can be. Dropping them would thin out a rare group that breaks one.
"""

import itertools
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from ngm.tables.bins import Floats
from ngm.tables.conditions import OneOf
from ngm.tables.rules.checking import Rows, in_order
from ngm.tables.rules.kinds import Flags, Formula, Implication, Ordering, Rule
from ngm.tables.values import Name

_ROUNDS, _NUDGES_PER_INPUT = 4, 12
_MARGIN = 0.05  # of a column's range


def mend(
    rows: Rows,
    rules: Sequence[Rule],
    given: Collection[Name],
    linked: Collection[Formula],
    rng: np.random.Generator,
) -> dict[Rule, Flags]:
    """Change no `given` column. Returns the rows that still break each rule, and must go.

    Other columns were drawn to suit the results of the `linked` formulas, so their inputs give way.
    """
    formulas = in_order([rule for rule in rules if isinstance(rule, Formula)])
    fixed = {*given, *(formula.column for formula in formulas)}
    for formula in formulas:
        if formula in linked or formula.column in given or not rows.codings[formula.column].bins:
            _fit_inputs(rows, formula, fixed, rng)
    computed = [f for f in formulas if f.column not in given and rows.codings[f.column].bins]
    for _ in range(_ROUNDS):  # mending one rule can break another
        for formula in computed:
            # Its inputs are in range, so it may go beyond the few values that the table has.
            _compute(rows, formula, np.inf if rows.codings[formula.column].seconds else 0.5)
        broken, changes = {rule: rows.break_(rule) for rule in rules}, rows.changes
        for rule in (rule for rule in rules if broken[rule].any()):
            if isinstance(rule, Ordering):
                _mirror(rows, rule, fixed)
            elif isinstance(rule, Implication):
                _imply(rows, rule, fixed, rng)
        if rows.changes == changes:
            return broken
    return {rule: rows.break_(rule) for rule in rules}


def _imply(
    rows: Rows, rule: Implication, fixed: Collection[Name], rng: np.random.Generator
) -> None:
    applies, holds = rows.meet(rule.when, rule.has), rows.fulfil(rule)
    if rule.then not in fixed and rule.needs == OneOf(None):
        rows.replace(rule.then, rows.table[rule.then].mask(applies))
    elif rule.then not in fixed:
        donors = applies & holds
        rows.borrow(rule.then, applies & ~holds, donors if donors.any() else holds, rng)
    elif rule.when not in fixed:
        rows.borrow(rule.when, applies & ~holds, ~applies, rng)


def _mirror(rows: Rows, rule: Ordering, fixed: Collection[Name]) -> None:
    """Put one value as far on the right side of the other as it was on the wrong one."""

    def move(name: Name, every: int = 1, is_bounded: bool = False) -> None:
        coding, broken = rows.codings[name], rows.break_(rule)
        assert coding.bins is not None
        other, side = (rule.low, 1) if name == rule.high else (rule.high, -1)
        gaps = np.abs(rows.numbers(other) - rows.numbers(name))
        if is_bounded:
            end = coding.bins.highs[-1] if side > 0 else coding.bins.lows[0]
            gaps = np.minimum(gaps, (side * (end - rows.numbers(other))).clip(0) / 2)
        new = rows.numbers(other) + side * (gaps + coding.grain)
        _put(rows, name, new, broken & (np.cumsum(broken) % every == 0))

    free = [name for name in rule.columns if name not in fixed and rows.codings[name].bins]
    sizes = {name: sum(rows.codings[name].counts) for name in free}
    free.sort(key=sizes.__getitem__)
    # A column with far fewer values gives way first, as a death date does. Else the two share.
    if len(free) == 2 and sizes[free[1]] < 2 * sizes[free[0]]:
        move(free[1], every=2)
    for is_bounded, name in itertools.product((False, True), free):
        move(name, is_bounded=is_bounded)


def _fit_inputs(
    rows: Rows, formula: Formula, fixed: Collection[Name], rng: np.random.Generator
) -> None:
    """Solve for the input that counts most or, among the items of a score, nudge them in turn."""
    free = {name: weight for name, weight in formula.terms if name not in fixed}

    def influence(name: Name) -> float:
        bins = rows.codings[name].bins
        assert bins is not None
        mean, std = bins.moments(np.array(bins.counts) / sum(bins.counts))
        return float(abs(free[name]) * std / (abs(mean) or 1 if formula.form == "product" else 1))

    if numbers := [name for name in free if rows.codings[name].bins]:
        _compute(rows, formula.solved_for(max(numbers, key=influence)))
        return
    values = {name: rows.numbers(name) for name in formula.columns}
    for _ in range(_NUDGES_PER_INPUT * len(free)):
        if not ((gaps := np.abs(formula.value(values) - values[formula.column])) > 1e-9).any():
            break
        turns = rng.integers(len(free), size=len(gaps))
        for turn, name in enumerate(free):
            states = np.sort(rows.codings[name].states)
            for side in (-1, 1):
                tried = states[(states.searchsorted(values[name]) + side).clip(0, len(states) - 1)]
                after = np.abs(formula.value(values | {name: tried}) - values[formula.column])
                is_better = (turns == turn) & (after < gaps)
                values[name] = np.where(is_better, tried, values[name])
                turns[is_better] = -1
    for name in free:
        coding = rows.codings[name]
        rows.replace(name, coding.decode(coding.encode(pd.Series(values[name]))[0], rng))


def _compute(rows: Rows, formula: Formula, margin: float = _MARGIN) -> None:
    numbers = {name: rows.numbers(name) for name in formula.columns}
    applies = np.logical_and.reduce(np.isfinite(list(numbers.values())))
    _put(rows, formula.column, formula.value(numbers), applies, margin)


def _put(rows: Rows, name: Name, new: Floats, where: Flags, margin: float = _MARGIN) -> None:
    """Write numbers on the column's grid, unless they would leave its range."""
    coding = rows.codings[name]
    assert coding.bins is not None
    if step := coding.bins.step:
        new = np.round(np.round(new / step) * step, 6)
    if (where := where & coding.bins.covers(new, margin)).any():
        rows.replace(name, coding.typed(pd.Series(np.where(where, new, rows.numbers(name)))))
