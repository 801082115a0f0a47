"""Numbers that stand for "not recorded", such as a birthweight of 9999."""

import re

import numpy as np
from numpy.typing import NDArray

_HIGH = re.compile(r"9+[6789](\.9+)?|9+\.9+|8{2,}(\.8+)?|7{2,}(\.7+)?")
_LOW = re.compile(r"-([1-9]|9+[6789]|8{2,}|7{2,})(\.9+)?")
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
    if not can_be_zero and len(rest) > _TAIL and rest[0] == 0 and _is_gap(rest[1], -rest[:0:-1]):
        low.append(0.0)
    return sorted([*low, *top])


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
    return bool(gap > 2 and _is_gap(gap, -rest[::-1]) and is_no_stray)


def is_cap(code: float, numbers: NDArray[np.floating]) -> bool:
    """Whether a long tail, such as that of incomes, could well reach this far and be cut there."""
    rest = numbers[(numbers > 0) & (numbers < code)]
    return bool(code >= 9_999 and len(rest) and rest.max() > max(code / 3, 5 * np.median(rest)))
