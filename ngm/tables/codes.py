"""Numbers that stand for "not recorded", such as a birthweight of 9999."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ngm.tables.dates import as_years

_HIGH = re.compile(r"9+[6789](\.9+)?|9+\.9+|8{2,}(\.8+)?|7{2,}(\.7+)?")
_LOW = re.compile(r"-([1-9]|9+[6789]|8{2,}|7{2,})(\.9+)?")
_PLACEHOLDER = r"(0001|1753|1[89]0[01]|1970|[2-9]999)-01-01|(1899|2099|4712|[2-9]999)-12-3|9999"
_YEARS_APART = 10
_MOST_CODES = 5
_FEWEST_OTHERS = 3
_ORDINARY_GAPS = 4
_TAIL = 10
# Elsewhere a lone 0 is usually real: no dose, no income, no stay.
_NEVER_ZERO = re.compile(
    r"chol|pressure|bps?\b|\bbp|\bbmi\b|height|weight|glucose|pulse|heart rate|creatinine"
    r"|ha?emoglobin|albumin|sodium|potassium|temperature|\b[hl]dl\b"
)
_UNLESS = re.compile(r"gain|loss|change|diff|delta|dose|med|urin|ulcer|support|days|years|sampl")


def missing_codes(numbers: NDArray[np.floating], words: str = "") -> list[float]:
    """Values that look like codes and stand apart from all the others.

    `words` is the column's name, in lower case and with spaces.
    """
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    top = _apart(values, counts, _HIGH)
    values, counts = values[: len(values) - len(top)], counts[: len(values) - len(top)]
    negative = values[values < 0]
    is_code = all(_LOW.fullmatch(f"{value:.12g}") for value in negative)
    low = negative.tolist() if is_code and _stand_alone(values, counts) else []
    low = low or [-code for code in _apart(-values[::-1], counts[::-1], _HIGH)]
    rest = values[len(low) :]
    can_be_zero = not _NEVER_ZERO.search(words) or _UNLESS.search(words)
    is_floor = len(rest) > _TAIL and rest[0] == 0 and rest[1] > 3 * np.diff(rest[1:]).min()
    if not can_be_zero and is_floor and rest[1] > 0.2 * np.median(rest):
        low.append(0.0)
    return sorted([*low, *top])


def doubtful_code(numbers: NDArray[np.floating]) -> float | None:
    """A highest value that is written like a code, with a gap too small to be sure of."""
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    is_like = len(values) > _TAIL and counts[-1] >= 3 and _HIGH.fullmatch(f"{values[-1]:.12g}")
    return values[-1] if is_like and _is_gap(values[-1] - values[-2], values[:-1]) else None


def placeholder_dates(values: pd.Series) -> tuple[str, ...]:
    """Such as 9999-12-31 and 1900-01-01, which databases write for no date."""
    distinct = values.dropna().drop_duplicates()
    years = as_years(distinct)
    is_odd = distinct.astype("str").str.match(_PLACEHOLDER).to_numpy()
    if is_odd.all():
        return ()
    beyond = np.maximum(years[~is_odd].min() - years, years - years[~is_odd].max())
    return tuple(sorted(map(str, distinct[is_odd & (beyond > _YEARS_APART)])))


def _apart(values: np.ndarray, counts: np.ndarray, pattern: re.Pattern[str]) -> list[float]:
    """The most of the highest values that are all written like codes, with a gap below them."""
    found: list[float] = []
    for start in range(len(values) - 1, max(_FEWEST_OTHERS, len(values) - _MOST_CODES) - 1, -1):
        if not pattern.fullmatch(f"{values[start]:.12g}"):
            break
        rest, gap = values[:start], values[start] - values[start - 1]
        # One row may be at 99 by chance. Several, beyond a tail of single rows, are not.
        piles_up = counts[start] >= max(3, 3 * counts[:start][-3:].max())
        is_far = gap > rest[-1] - rest[0] and (values[start] >= 999 or _is_gap(gap / 2, rest))
        is_wide = counts[start] >= 3 and gap > (0.1 if piles_up else 0.5) * (rest[-1] - rest[0])
        if is_far or (is_wide and (values[start] >= 999 or _is_gap(gap, rest, 1))):
            found = values[start:].tolist()
    return found


def _is_gap(gap: float, rest: np.ndarray, times: float = _ORDINARY_GAPS) -> bool:
    """Whether it is clearly wider than the steps between the highest of the other values."""
    return bool(gap > (times + 1) * np.median(np.diff(rest[-_TAIL:])))


def _stand_alone(values: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the negative values cannot be the lower tail of the others."""
    first = int((values < 0).sum())
    if not 0 < first <= _MOST_CODES or len(values) - first < _TAIL:
        return False
    rest, gap = values[first:], values[first] - values[first - 1]
    is_no_stray = counts[:first].sum() > 1 or rest[0] > 0.2 * np.median(rest)
    # A real tail thins out. These end abruptly at -1, or jump to a code such as -9.
    is_piled = counts[:first].min() >= max(3, 0.005 * counts.sum()) and (
        counts[0] >= max(8, 0.02 * counts.sum())
        if first == 1 and values[0] == -1
        else np.diff(values[: first + 1]).max() >= 5 * np.median(np.diff(rest[:_TAIL]))
    )
    return bool(is_piled or (gap > 2 and _is_gap(gap, -rest[::-1]) and is_no_stray))


def is_cap(code: float, numbers: NDArray[np.floating]) -> bool:
    """Whether a long tail, such as that of incomes, could well reach this far and be cut there."""
    rest = numbers[(numbers > 0) & (numbers < code)]
    return bool(code >= 9_999 and len(rest) and rest.max() > max(code / 3, 5 * np.median(rest)))
