"""Telling an effect from chance."""

import numpy as np

from ngm.tables.bins import Floats


def is_worse(losses: Floats, others: Floats, least_variance: float = 0) -> bool:
    """Whether losses exceed others on the same rows by two standard errors. NaN counts as worse."""
    gaps = losses - others
    return not gaps.mean() <= 2 * np.sqrt(max(gaps.var(), least_variance) / gaps.size) + 1e-9


def product_tests(left: Floats, right: Floats, right_squares: Floats) -> Floats:
    """χ² for the mean of each product of two rows of values, by that product's own variance.

    That keeps the test fair for rare states and heavy tails.
    """
    return (left @ right.T) ** 2 / (left**2 @ right_squares.T + 1e-12)


def discoveries(chances: Floats, false_share: float) -> np.ndarray:
    """Which tests pass if about this share of those that pass may be false (Benjamini-Hochberg)."""
    ordered = np.sort(chances)
    passing = ordered[ordered * len(ordered) <= false_share * np.arange(1, len(ordered) + 1)]
    return chances <= passing.max(initial=-1)
