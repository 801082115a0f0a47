"""The three kinds of rule. They are data, so a stored rule can run no code."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ngm.errors import InputError
from ngm.tables.bins import Floats
from ngm.tables.conditions import Between, Finding, Not, OneOf
from ngm.tables.dates import SECONDS_A_DAY, SECONDS_A_YEAR
from ngm.tables.values import Name, label

Flags = NDArray[np.bool_]

_POWERS = {1: "", 2: "²", 3: "³"}


@dataclass(frozen=True)
class Ordering:
    """`low` is below `high`, or unless `strict` equal to it, wherever both are recorded."""

    low: Name
    high: Name
    strict: bool = True

    @property
    def columns(self) -> list[Name]:
        return [self.low, self.high]

    def __str__(self) -> str:
        return f"{self.low} {'<' if self.strict else '≤'} {self.high}"


@dataclass(frozen=True)
class Implication:
    """Where the column `when` meets `has`, the column `then` meets `needs`.

    Both are findings: a value, `Between`, `OneOf` or `Not`. None is "not recorded". With
    `or_blank`, a blank in `then` will also do.
    """

    when: Name
    has: Finding | None
    then: Name
    needs: Finding | None
    or_blank: bool = False

    def __post_init__(self) -> None:
        for part in ("has", "needs"):
            if getattr(self, part) is None:
                object.__setattr__(self, part, OneOf(None))

    @property
    def columns(self) -> list[Name]:
        return [self.when, self.then]

    def __str__(self) -> str:
        return f"If {self.when} is {_brief(self.has)}, {self.then} is {_brief(self.needs)}" + (
            " (where recorded)" * self.or_blank
        )


@dataclass(frozen=True)
class Formula:
    """A "sum" is `constant + Σ weight × input`, and a "product" `constant × Π input ** weight`.

    It holds, to the column's rounding, wherever the column and its inputs are recorded.

    >>> Formula("BMI", "product", {"weight": 1, "height": -2}, 10_000)
    """

    column: Name
    form: Literal["sum", "product"]
    terms: Sequence[tuple[Name, float]]
    constant: float = field(default=math.nan)

    def __post_init__(self) -> None:
        pairs = self.terms.items() if isinstance(self.terms, Mapping) else self.terms
        try:
            terms, constant = (
                tuple((name, float(weight)) for name, weight in pairs),
                float(self.constant),
            )
        except (TypeError, ValueError):
            terms, constant = (), 0
        is_sound = terms and all(math.isfinite(weight) and weight for _, weight in terms)
        if self.form not in ("sum", "product") or not is_sound:
            raise InputError(
                "Give a formula a form, 'sum' or 'product', and terms such as {'a': 1}."
            )
        object.__setattr__(self, "terms", terms)
        usual = float(self.form == "product")
        object.__setattr__(self, "constant", usual if math.isnan(constant) else constant)

    @property
    def columns(self) -> list[Name]:
        return [self.column, *(name for name, _ in self.terms)]

    def value(self, numbers: Mapping[Name, Floats]) -> Floats:
        with np.errstate(all="ignore"):
            if self.form == "sum":
                return self.constant + np.sum([w * numbers[name] for name, w in self.terms], axis=0)
            return self.constant * np.prod([numbers[name] ** w for name, w in self.terms], axis=0)

    def solved_for(self, wanted: Name) -> "Formula":
        weight = dict(self.terms)[wanted]
        terms = [
            (self.column, 1 / weight),
            *((n, -w / weight) for n, w in self.terms if n != wanted),
        ]
        if self.form == "sum":
            return Formula(wanted, "sum", terms, -self.constant / weight)
        return Formula(
            wanted,
            "product",
            terms,
            math.copysign(abs(self.constant) ** (-1 / weight), self.constant),
        )

    def __str__(self) -> str:
        terms = sorted(self.terms, key=lambda term: term[1] < 0)
        if self.form == "sum":
            parts = [f"{'+−'[weight < 0]} {_times(abs(weight), name)}" for name, weight in terms]
            parts += [f"{'+−'[self.constant < 0]} {abs(self.constant):.6g}"] * bool(self.constant)
            return f"{self.column} = {' '.join(parts).removeprefix('+ ')}"
        parts = [f"{'×/'[w < 0]} {name}{_POWERS.get(abs(w), f'^{abs(w):g}')}" for name, w in terms]  # type: ignore[call-overload]
        return f"{self.column} = {f'{self.constant:.6g} ' + ' '.join(parts)}".replace(
            "= 1 × ", "= "
        )


Rule = Ordering | Implication | Formula


def _times(weight: float, name: Name) -> str:
    if math.isclose(weight, SECONDS_A_DAY / SECONDS_A_YEAR, rel_tol=0.002):  # dates are in years
        return f"{name} days"
    return str(name) if weight == 1 else f"{weight:.6g} × {name}"


def _brief(finding: Finding | None) -> str:
    if isinstance(finding, OneOf) and len(finding.states) > 6:
        return f"{OneOf(finding.states[:5])} or one of {len(finding.states) - 5} more"
    return str(finding) if isinstance(finding, Between | OneOf | Not) else label(finding)
