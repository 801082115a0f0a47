"""Numbers and lists as people read them."""

import math
from collections.abc import Iterable


def percent(share: float) -> str:
    """Never 0% or 100% for something that is merely very rare or very likely."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.0%}" if 0.0995 <= share <= 0.99 or share in (0, 1) else f"{share:.1%}"


def number(value: float, spread: float) -> str:
    """A value with as many decimals as matter in a column of this spread."""
    decimals = max(0, 1 - math.floor(math.log10(spread / 2))) if spread > 0 else 2
    grouping = "" if 1800 <= value <= 2100 and spread < 50 else ","  # years take no comma
    return f"{round(value, decimals) + 0:{grouping}.{decimals}f}"


def count(items: int, noun: str) -> str:
    return f"{items:,} {noun}{'' if items == 1 else 's'}"


def joined(items: Iterable[object]) -> str:
    """`a, b and c`."""
    words = list(map(str, items))
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
