"""Making drawn rows obey rules.

Rows are mended where they can be. Dropping them would thin out a rare group that breaks one.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from ngm.tables.bins import Floats
from ngm.tables.conditions import Finding, OneOf
from ngm.tables.rules.checking import Rows, in_order
from ngm.tables.rules.kinds import Flags, Formula, Implication, Ordering, Rule
from ngm.tables.schema import Name

_ROUNDS = 4


def mend(
    rows: Rows, rules: Sequence[Rule], given: Mapping[Name, Finding], rng: np.random.Generator
) -> dict[Rule, Flags]:
    """Change no `given` column. Returns the rows that still break each rule, and must go."""
    for name, coding in rows.codings.items():
        if name not in given and coding.bins is None and 1 in coding.counts:
            is_one_patients = np.append(np.equal(coding.counts, 1), False)[rows.cells(name)]
            _borrow(rows, name, is_one_patients, ~is_one_patients, rng, or_blank=True)
    formulas = in_order([rule for rule in rules if isinstance(rule, Formula)])
    solved = {own: found for own in formulas if (found := _for_a_free_column(own, rows, given))}
    fixed = {*given, *(formula.column for formula in solved.values())}
    for _ in range(_ROUNDS):  # mending one rule can break another
        unfit: dict[Rule, Flags] = {own: _compute(rows, found) for own, found in solved.items()}
        broken = {rule: rows.break_(rule) | unfit.get(rule, False) for rule in rules}
        changes = rows.changes
        for rule in (rule for rule in rules if broken[rule].any()):
            if isinstance(rule, Ordering):
                _mirror(rows, rule, fixed)
            elif isinstance(rule, Implication) and rule.then not in fixed:
                applies, holds = rows.meet(rule.when, rule.has), rows.fulfil(rule)
                is_blank = rule.needs == OneOf(None)
                _borrow(rows, rule.then, applies & ~holds, applies & holds, rng, is_blank)
        if rows.changes == changes:
            return broken
    return {rule: rows.break_(rule) for rule in rules}


def _mirror(rows: Rows, rule: Ordering, fixed: Collection[Name]) -> None:
    """Put one value as far on the right side of the other as it was on the wrong one."""
    free = [
        name for name in reversed(rule.columns) if name not in fixed and rows.codings[name].bins
    ]
    if not free or not (broken := rows.break_(rule)).any():
        return
    # The column with fewer values gives way, as a death date does. Else each does in turn.
    sizes = {name: sum(rows.codings[name].counts) for name in free}
    free = [name for name in free if sizes[name] <= 2 * min(sizes.values())]
    turns = np.cumsum(broken) % len(free)
    for turn, name in enumerate(free):
        other, side = (rule.low, 1) if name == rule.high else (rule.high, -1)
        new = 2 * rows.numbers(other) - rows.numbers(name) + side * rows.codings[name].grain
        _put(rows, name, new, broken & (turns == turn))


def _borrow(
    rows: Rows, name: Name, needy: Flags, donors: Flags, rng: np.random.Generator, or_blank: bool
) -> None:
    if needy.any() and donors.any():
        sources = np.arange(len(needy))
        sources[needy] = rng.choice(np.flatnonzero(donors), needy.sum())
        rows.replace(name, rows.table[name].take(sources))
    elif needy.any() and or_blank:
        rows.replace(name, rows.table[name].mask(needy))


def _for_a_free_column(formula: Formula, rows: Rows, given: Collection[Name]) -> Formula | None:
    free = [name for name in formula.columns if name not in given and rows.codings[name].bins]
    if not free or free[0] == formula.column:
        return formula if free else None
    return formula.solved_for(max(free, key=lambda name: rows.codings[name].size))


def _compute(rows: Rows, formula: Formula) -> Flags:
    numbers = {name: rows.numbers(name) for name in formula.columns}
    applies = np.logical_and.reduce(np.isfinite(list(numbers.values())))
    return _put(rows, formula.column, formula.value(numbers), applies)


def _put(rows: Rows, name: Name, new: Floats, where: Flags) -> Flags:
    """Write numbers on the column's grid. Returns the rows for which that is out of range."""
    coding = rows.codings[name]
    assert coding.bins is not None
    if step := coding.bins.step:
        new = np.round(np.round(new / step) * step, 6)
    fits = coding.bins.covers(new)
    rows.replace(name, coding.typed(pd.Series(np.where(where & fits, new, rows.numbers(name)))))
    return where & ~fits
