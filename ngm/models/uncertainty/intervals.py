"""From answers and their errors to intervals."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Self

import numpy as np
import scipy

from ngm.errors import InputError
from ngm.tables.bins import Floats
from ngm.tables.encoding import Coding

USUAL_LEVEL = 0.9

_CERTAIN_ROWS = 1e9
_NO_EVENT = 2


@dataclass(frozen=True)
class Estimates:
    """Each state's share, or a number's mean, as `[..., figure]`, and `[draw, ..., figure]` errors.

    `unsupported` is the share of the cases that no row speaks for. Anything may be true of those.
    """

    coding: Coding
    values: Floats
    errors: Floats
    unsupported: Floats

    @classmethod
    def of(
        cls, coding: Coding, cells: Floats, errors: Floats | None, unsupported: Floats | None = None
    ) -> Self:
        """From `[..., cell]` probabilities, blank last, and their errors if those are known."""
        errors = np.full((1, *cells.shape), np.nan) if errors is None else errors
        unsupported = np.zeros(cells.shape[:-1]) if unsupported is None else unsupported
        with np.errstate(invalid="ignore", divide="ignore"):
            mass = cells[..., :-1].sum(-1, keepdims=True)
            shares, moves = cells[..., :-1] / mass, errors[..., :-1] / mass
        moves = moves - shares * moves.sum(-1, keepdims=True)
        if coding.bins is None:
            order = coding.display_order
            return cls(coding, shares[..., order], moves[..., order], unsupported)
        means = np.array(coding.bins.means)[:, None]
        return cls(coding, shares @ means, moves @ means, unsupported)

    def figure(self, place: int) -> Self:
        return replace(self, values=self.values[..., [place]], errors=self.errors[..., [place]])

    def interval(self, level: float = USUAL_LEVEL) -> tuple[Floats, Floats]:
        if (bins := self.coding.bins) is None:
            low, high = _for_shares(self.values, np.mean(self.errors**2, axis=0), level)
        else:
            low, high = (self.values + side * reach(self.errors, level) for side in (-1, 1))
        least, most = (0, 1) if bins is None else (bins.lows[0], bins.highs[-1])
        share = self.unsupported[..., None]
        low, high = low - share * (self.values - least), high + share * (most - self.values)
        return low.clip(least, most), high.clip(least, most)


def reach(errors: Floats, level: float) -> Floats:
    """Half the width of a normal interval."""
    return scipy.special.ndtri(1 - tail(level)) * np.sqrt(np.mean(errors**2, axis=0))


def tail(level: float) -> float:
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"Give an interval's level between 0 and 1, such as 0.9, not {level!r}.")
    return (1 - level) / 2


def _for_shares(shares: Floats, variances: Floats, level: float) -> tuple[Floats, Floats]:
    """Jeffreys' interval for as many rows as would give this variance.

    Under two events, smoothing alone may have put them there, and the state may be impossible.
    """
    rows = (shares * (1 - shares)).clip(1e-15) / variances.clip(1e-300)
    rows = np.minimum(rows, _CERTAIN_ROWS)
    events, others = rows * shares, rows * (1 - shares).clip(0)
    low, high = (
        scipy.special.betaincinv(events + 0.5, others + 0.5, q)
        for q in (tail(level), 1 - tail(level))
    )
    low, high = np.where(events < _NO_EVENT, 0, low), np.where(others < _NO_EVENT, 1, high)
    is_given = variances == 0
    return (
        np.where(is_given, shares, np.minimum(low, shares)),
        np.where(is_given, shares, np.maximum(high, shares)),
    )
