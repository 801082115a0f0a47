"""Findings that leave several values open: a range, a set, or all but a set."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real

import pandas as pd

from ngm.errors import InputError
from ngm.tables.dates import as_years
from ngm.tables.media.vectors import Encoded
from ngm.tables.values import State, label, plain_state


@dataclass(frozen=True)
class Between:
    """From `low` to `high`, both included. None leaves an end open."""

    low: State | None
    high: State | None

    def __post_init__(self) -> None:
        for end in ("low", "high"):
            value = getattr(self, end)
            if not pd.api.types.is_scalar(value) or (value is not None and pd.isna(value)):
                raise InputError("Give Between two values, or None for an open end.")
            is_open = isinstance(value, Real) and value == (-math.inf if end == "low" else math.inf)
            object.__setattr__(self, end, None if is_open else plain_state(value))

    def ends(self, name: object) -> tuple[float, float]:
        """As numbers, for the column of this name."""
        low, high = (
            side * math.inf if end is None else _number(end, name)
            for side, end in ((-1, self.low), (1, self.high))
        )
        if low > high:
            raise InputError(f"The range for '{name}' runs from {self}. Put the lower end first.")
        return low, high

    def __str__(self) -> str:
        if self.low is None:
            return "any value" if self.high is None else f"{label(self.high)} or less"
        return f"{label(self.low)} " + (
            "or more" if self.high is None else f"to {label(self.high)}"
        )


@dataclass(frozen=True, init=False)
class OneOf:
    """Any of these states, given one by one or as a list. None is "not recorded"."""

    states: tuple[State | None, ...]

    def __init__(self, *states: object) -> None:
        object.__setattr__(self, "states", _listed(states))

    def __str__(self) -> str:
        return " or ".join("not recorded" if s is None else label(s) for s in self.states)


@dataclass(frozen=True, init=False)
class Not:
    """Any recorded value but these. `Not(None)` is any recorded value."""

    excluded: tuple[State | None, ...]

    def __init__(self, *states: object) -> None:
        object.__setattr__(self, "excluded", _listed(states))

    def __str__(self) -> str:
        states = [label(state) for state in self.excluded if state is not None]
        return f"not {' or '.join(states)}" if states else "recorded"


Condition = Between | OneOf | Not
Finding = State | Condition | Encoded


def described(name: object, finding: object) -> str:
    is_blank = pd.api.types.is_scalar(finding) and pd.isna(finding)
    return f"{name}: {'not recorded' if is_blank else label(finding)}"


def _number(end: State, name: object) -> float:
    if isinstance(end, Real):
        return float(end)
    if math.isnan(year := as_years(pd.Series([end], dtype=object))[0]):
        raise InputError(
            f"'{end}' cannot end a range of '{name}'. Give a number, or a date like 2021-12-25."
        )
    return float(year)


def _listed(given: tuple[object, ...]) -> tuple[State | None, ...]:
    if len(given) == 1 and isinstance(given[0], Iterable) and not isinstance(given[0], str):
        given = tuple(given[0])
    if not given or not all(map(pd.api.types.is_scalar, given)):
        raise InputError("Give OneOf and Not one or more states, such as OneOf('mild', 'severe').")
    return tuple(None if pd.isna(state) else plain_state(state) for state in given)
