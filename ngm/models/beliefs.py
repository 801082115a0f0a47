"""What a model believes about one variable."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from ngm.errors import InputError, nearest
from ngm.models.uncertainty.intervals import USUAL_LEVEL, Estimates
from ngm.tables.bins import Bins, Floats
from ngm.tables.encoding import Coding
from ngm.tables.values import Name, State, label


class Belief:
    """One variable's distribution among recorded values, and the chance that it is not recorded."""

    def __init__(
        self,
        coding: Coding,
        cells: Floats,
        value: float | None = None,
        errors: Callable[[], Floats] | None = None,
        unsupported: float = 0,
    ) -> None:
        """`cells` ends with blank. `value` is the exact value of a number given as evidence.

        `unsupported` is the share of such cases that no row of the table speaks for.
        """
        self.unsupported = unsupported
        self._cells = cells
        self._errors = errors
        self.name = coding.column.name
        self.not_recorded = float(cells[-1])
        self._coding = coding
        self._value = value

    @cached_property
    def _shares(self) -> Floats:
        return among_recorded(self._cells) if self.not_recorded else self._cells[:-1]

    @property
    def is_date(self) -> bool:
        """Its figures are then years with a fraction."""
        return bool(self._coding.seconds)

    def written(self, value: float, spread: float) -> str:
        """One of a number's figures for reading: rounded, or as a date."""
        return self._coding.written(value, spread)

    @property
    def is_number(self) -> bool:
        return self._coding.bins is not None

    @property
    def values(self) -> Sequence[State]:
        """The states; for a number, a typical value of each bar of its histogram."""
        bins = self._coding.bins
        return self._coding.column.states if bins is None else bins.histogram_values

    @property
    def bars(self) -> Floats:
        """The probability of each of `values`."""
        bins = self._coding.bins
        if bins is None:
            return self._shares[self._coding.display_order]
        return self._histogram

    @cached_property
    def _histogram(self) -> Floats:
        bins = self._bins()
        if self._value is None:
            return bins.histogram(self._shares)
        at = np.searchsorted(bins.histogram_edges[1:-1], self._value, side="right")
        return (np.arange(len(self.values)) == at).astype(float)

    @property
    def probabilities(self) -> pd.Series:
        """State to probability; for a number, the bars of its histogram, indexed by interval."""
        bins = self._coding.bins
        index = (
            pd.Index(list(self.values))
            if bins is None
            else pd.IntervalIndex.from_breaks(bins.histogram_edges, closed="left")
        )
        return pd.Series(self.bars, index, name=self.name, copy=True)

    @property
    def mean(self) -> float:
        return self._moments[0]

    @property
    def std(self) -> float:
        return self._moments[1]

    @property
    def limits(self) -> tuple[float, float]:
        """About the least and the greatest value in the table."""
        return self._bins().lows[0], self._bins().highs[-1]

    def quantile(self, share: float) -> float:
        """The value that this share of recorded values lies below."""
        if not (isinstance(share, Real) and 0 <= share <= 1):
            raise InputError(f"Give one share from 0 to 1, such as 0.9, and not {share}.")
        if self._value is not None:
            return self._value
        return float(self._bins().quantile(self._shares, share))

    def interval(self, level: float = USUAL_LEVEL) -> pd.DataFrame:
        """`low` and `high` for each state's probability or, in the row "mean", a number's mean."""
        index = pd.Index(["mean"] if self.is_number else list(self.values), name=self.name)
        return pd.DataFrame(np.transpose(self.bounds(level)), index, ["low", "high"])

    def bounds(self, level: float = USUAL_LEVEL) -> tuple[Floats, Floats]:
        """`interval` as two plain arrays."""
        errors = np.zeros((1, len(self._cells))) if self._errors is None else self._errors()
        estimates = Estimates.of(self._coding, self._cells, errors, np.array(self.unsupported))
        ends = estimates.interval(level)
        return ends if self._value is None else (np.array([self._value]), np.array([self._value]))

    def distance_from(self, other: "Belief") -> float:
        """The share of probability that lies on other bars than in `other` (total variation)."""
        return float(np.abs(self.bars - other.bars).sum() / 2)

    @cached_property
    def _moments(self) -> tuple[float, float]:
        if self._value is not None:
            return self._value, 0.0
        mean, std = self._bins().moments(self._shares)
        return float(mean), float(std)

    def _bins(self) -> Bins:
        if self._coding.bins is None:
            raise InputError(
                f"'{self.name}' is modelled as a category. Read its probabilities, or make it a "
                "number in the schema."
            )
        return self._coding.bins

    def __repr__(self) -> str:
        if self.is_number:
            return f"Belief({self.name!r}: mean {self.mean:.4g}, std {self.std:.4g})"
        bars = ", ".join(f"{label(s)} {p:.3g}" for s, p in self.probabilities.items())
        return f"Belief({self.name!r}: {bars})"


class Beliefs(dict[Name, Belief]):
    """The belief about each modelled variable, by name.

    `problems` names findings that the table never has together, and any lack of overlap.
    """

    problems: Sequence[str] = ()

    def __missing__(self, name: Name) -> Belief:
        raise KeyError(unknown_variable(name, self))


def unknown_variable(name: object, variables: Mapping[Name, object]) -> str:
    return f"The model has no variable '{name}'. Nearest: {nearest(name, variables)}."


def among_recorded(cells: Floats) -> Floats:
    """`[..., cell]` probabilities without their last cell, blank; NaN where blank is certain."""
    with np.errstate(invalid="ignore"):
        shares: Floats = cells[..., :-1] / cells[..., :-1].sum(-1, keepdims=True)
    return shares
