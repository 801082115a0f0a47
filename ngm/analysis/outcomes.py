"""The one figure that a question is about: a state's chance, or a number's mean."""

import math
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ngm.errors import InputError, listing
from ngm.tables.dates import SECONDS_A_DAY, SECONDS_A_YEAR
from ngm.tables.encoding import Coding
from ngm.tables.values import Name, State, label
from ngm.wording import number, percent

_YES = ("yes", "y", "true", "t")


@dataclass(frozen=True)
class Outcome:
    coding: Coding
    state: State | None

    @classmethod
    def of(cls, coding: Coding, state: object = None) -> Self:
        """Without a state, the last is meant, such as "yes" or 1; of two other words, the rarer."""
        coding.check_plain()
        name, states = coding.column.name, coding.column.states
        if state is None:
            last = states[-1] if states else None
            are_words = len(states) == 2 and isinstance(last, str) and last.casefold() not in _YES
            return cls(coding, coding.states[int(np.argmin(coding.counts))] if are_words else last)
        if coding.bins is not None:
            raise InputError(f"'{name}' is a number, and has no states. Leave the state out.")
        is_value = pd.api.types.is_scalar(state)
        if not is_value or (cell := coding.encode(pd.Series([state], dtype=object))[0][0]) < 0:
            raise InputError(f"'{name}' cannot be '{state}'. Use one of {listing(states, 20)}.")
        return cls(coding, coding.states[cell])

    @property
    def name(self) -> Name:
        return self.coding.column.name

    @property
    def is_number(self) -> bool:
        return self.coding.bins is not None

    @property
    def place(self) -> int:
        """Where it stands among the figures of `Estimates`."""
        return 0 if self.state is None else self.coding.column.states.index(self.state)

    @property
    def title(self) -> str:
        return f"Mean {self.name}" if self.is_number else f"{self.name} = {label(self.state)}"

    def headings(self, level: float, taken: Container[object]) -> list[str]:
        """For the columns of `score_rows`, beside a table that has these already."""
        title = self.title if self.is_number else f"Chance of {self.title}"
        names = [title, f"{level:.0%} interval, low", f"{level:.0%} interval, high", "Problem"]
        while any(name in taken for name in names):
            names = [f"{name} (new)" for name in names]
        return names

    @property
    def base_rate(self) -> float:
        """Its figure in the whole table."""
        return self._in_table[0]

    @property
    def spread(self) -> float:
        """A number's standard deviation in the whole table."""
        return self._in_table[1]

    def words(self, value: float) -> str:
        if math.isnan(value):
            return "–"
        return self.coding.written(value, self.spread / 2) if self.is_number else percent(value)

    def span(self, low: float, high: float) -> str:
        return "" if math.isnan(low) else f"{self.words(low)} to {self.words(high)}"

    def change(self, value: float) -> str:
        """A difference with its sign; between chances, in percentage points."""
        if math.isnan(value):
            return "–"
        size = number(abs(value), self.spread / 2)
        if self.coding.seconds:
            days = abs(value) * SECONDS_A_YEAR / SECONDS_A_DAY
            return f"{'+' if value > 0 else '−'}{days:,.{int(days < 10)}f} days"
        if not self.is_number:
            decimals = 0 if abs(value) >= 0.0995 else 1 if self.base_rate > 0.01 else 2
            size = f"{100 * abs(value):.{decimals}f}"
        return size if not size.strip("0.") else f"{'+' if value > 0 else '−'}{size}"

    @cached_property
    def _in_table(self) -> tuple[float, float]:
        shares = self.coding.frequencies[:-1] / self.coding.frequencies[:-1].sum()
        if self.coding.bins is None:
            return float(shares[self.coding.display_order[self.place]]), 0
        mean, std = self.coding.bins.moments(shares)
        return float(mean), float(std)
