"""Finding the columns that are sums or products of others, such as a total score or BMI."""

import itertools
from collections.abc import Iterator
from typing import Literal

import numpy as np

from ngm.tables.bins import Floats
from ngm.tables.rules.checking import Rows
from ngm.tables.rules.kinds import Formula
from ngm.tables.values import Name

_MOST_COLUMNS, _MOST_TERMS = 300, 12
_ROWS, _FEWEST_ROWS = 600, 20
_FEWEST_VALUES = 4
_UNEXPLAINED = 0.02
_MOSTLY_RECORDED = 0.9


def find_formulas(rows: Rows) -> Iterator[Formula]:
    """Of a + b = c, the widest column is the one computed: its error then matters least."""
    names = [name for name, coding in rows.codings.items() if coding.holds_numbers][:_MOST_COLUMNS]
    values = np.array([rows.numbers(name) for name in names])
    targets = [at for at, name in enumerate(names) if rows.codings[name].size >= _FEWEST_VALUES]
    usable = np.ones(len(names), dtype=bool)
    spreads = [
        np.inf if rows.codings[names[at]].seconds else np.nanstd(values[at]) for at in targets
    ]
    widest_first = [at for _, at in sorted(zip(spreads, targets, strict=True), reverse=True)]
    promising: set[int] = set()
    # BMI = weight / height² comes before height = √(weight / BMI), which holds as well.
    for is_plain, target in itertools.product((True, False), widest_first):
        if not usable[target] or not (is_plain or target in promising):
            continue
        recorded = np.flatnonzero(np.isfinite(values[target]))
        part = values[:, recorded[:: max(1, len(recorded) // _ROWS)]]
        inputs = usable & (np.isfinite(part).mean(1) >= _MOSTLY_RECORDED)
        inputs[target] = False
        candidates = [name for name, flag in zip(names, inputs, strict=True) if flag]
        for formula in _guesses(names[target], part[target], candidates, part[inputs]):
            promising.add(target)
            is_whole = all(weight.is_integer() for _, weight in formula.terms)
            if is_whole == is_plain and not rows.break_(formula).any():
                usable[target] = False
                yield formula
                break


def _guesses(name: Name, target: Floats, names: list[Name], inputs: Floats) -> Iterator[Formula]:
    """Roundest first."""
    forms: tuple[Literal["sum", "product"], ...] = ("sum", "product")
    for form in forms:
        with np.errstate(all="ignore"):
            y, x = (target, inputs) if form == "sum" else (np.log(target), np.log(inputs))
        usable = np.flatnonzero(
            np.isfinite(x[:, np.isfinite(y)]).sum(1) >= _MOSTLY_RECORDED * np.isfinite(y).sum()
        )
        if np.isfinite(y).sum() < _FEWEST_ROWS or not len(usable):
            continue
        chosen = usable[_telling(y[np.isfinite(y)], x[usable][:, np.isfinite(y)])]
        whole = np.isfinite(y + x[chosen].sum(0))
        y, x = y[whole], x[chosen][:, whole]
        if not len(chosen) or len(y) < max(_FEWEST_ROWS, 3 * len(chosen)):
            continue
        fitted = np.linalg.lstsq((x.T - x.mean(1)), y - y.mean())[0]
        if not np.var(y - fitted @ x) < _UNEXPLAINED * np.var(y):
            continue
        fitted[np.abs(fitted) * x.std(1) < 1e-3 * y.std()] = 0
        for weights in (
            np.round(fitted),
            np.round(fitted * 12) / 12,
            _significant(fitted, 3),
            fitted,
        ):
            terms = [
                (names[at], w) for at, w in sorted(zip(chosen, np.ravel(weights), strict=True)) if w
            ]
            rest = np.mean(y - weights @ x)
            constant = rest if form == "sum" else np.exp(rest)
            roundest = [float(form == "product"), *(float(f"{constant:.{n}g}") for n in (1, 3, 12))]
            yield from (Formula(name, form, terms, own) for own in roundest if terms)


def _telling(target: Floats, inputs: Floats) -> list[int]:
    """Inputs are added while each explains more of what is left, then pruned of the needless."""
    is_recorded = np.isfinite(inputs)
    means = np.where(is_recorded, inputs, 0).sum(1, keepdims=True) / is_recorded.sum(
        1, keepdims=True
    )
    centred, rest = np.where(is_recorded, inputs - means, 0), target - target.mean()
    left, whole = centred.copy(), rest @ rest
    chosen: list[int] = []
    least = 1e-10 * (centred**2).sum(1) + 1e-300
    while len(chosen) < _MOST_TERMS and rest @ rest > 1e-14 * whole:
        sizes = (left**2).sum(1)
        gains = (left @ rest) ** 2 / np.where(sizes > least, sizes, np.inf)
        if gains[best := int(gains.argmax())] <= 4 * (rest @ rest) / len(rest):
            break
        chosen.append(best)
        direction = left[best] / np.sqrt(sizes[best])
        rest, left = (
            rest - (rest @ direction) * direction,
            left - np.outer(left @ direction, direction),
        )

    def unexplained(kept: list[int]) -> float:
        complete = is_recorded[chosen_at_first].all(0)
        x, y = np.vstack([centred[kept], np.ones(len(target))])[:, complete].T, target[complete]
        return float(np.sum((y - x @ np.linalg.lstsq(x, y)[0]) ** 2))

    chosen_at_first = list(chosen)
    if (floor := unexplained(chosen)) > _UNEXPLAINED * whole:
        return []
    for at in reversed(chosen_at_first):
        if unexplained(fewer := [c for c in chosen if c != at]) < 1.2 * floor + 1e-12 * whole:
            chosen = fewer
    return chosen


def _significant(values: Floats, digits: int) -> Floats:
    return np.reshape([float(f"{value:.{digits}g}") for value in values.ravel()], values.shape)
