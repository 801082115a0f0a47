"""Links with no trace in any correlation, such as a drug that helps men and harms women."""

import itertools

import numpy as np
import scipy

from ngm.graphs.features import FeatureBlocks
from ngm.significance import discoveries, product_tests
from ngm.tables.bins import Floats

_WORK = 2e10  # multiplications; sets how many rows each search reads
_FEWEST_ROWS, _MOST_ROWS = 1_000, 20_000
_PARTNERS = 16
_FALSE_SHARE = 0.5
_FALSE_TRIPLES = 0.1
_STATES_SEARCHED = 6


def interaction_gains(blocks: FeatureBlocks, residuals: Floats, closeness: Floats) -> Floats:
    """For each pair of columns, the χ² by which an interaction of theirs passes its threshold.

    `residuals` are the weights that give what the other columns leave unexplained of a feature.
    """
    gains = np.zeros(closeness.shape)
    if len(blocks) >= 3:
        found = _beside_links(blocks, residuals, closeness) + _among_all(blocks, residuals)
        for a, b, gain in found:
            gains[a, b] = gains[b, a] = max(gains[a, b], gain)
    return gains


def _beside_links(
    blocks: FeatureBlocks, residuals: Floats, closeness: Floats
) -> list[tuple[int, int, float]]:
    """A generous search for a column that changes the effect of one of a target's partners."""
    rows = np.clip(_WORK / _PARTNERS / len(blocks) ** 2, _FEWEST_ROWS, _MOST_ROWS)
    values = blocks.thinned(int(rows)).values()
    leading = values[blocks.starts].astype(np.float32)
    squares = leading**2
    found: list[tuple[float, int, int, int]] = []
    for target, residual in enumerate((residuals[blocks.starts] @ values).astype(np.float32)):
        closest = np.argsort(-closeness[target], kind="stable")
        partners = closest[closest != target][:_PARTNERS]
        scores = product_tests(leading[partners] * residual, leading, squares)
        scores[:, target] = scores[np.arange(len(partners)), partners] = 0
        found += zip(
            scores.max(1), [target] * len(partners), partners, scores.argmax(1), strict=True
        )
    # By false discovery rate, noise adds next to nothing and a table rich in interactions many.
    chances = scipy.special.chdtrc(1, [score for score, *_ in found]) * (len(blocks) - 2)
    kept = list(itertools.compress(found, discoveries(chances, _FALSE_SHARE)))
    least = min((score for score, *_ in kept), default=0)
    return [(target, c, score - least + 1) for score, target, *pair in kept for c in pair]


def _among_all(blocks: FeatureBlocks, residuals: Floats) -> list[tuple[int, int, float]]:
    """A strict search of all triples of features, for columns that matter only together."""
    rank = np.arange(len(blocks.owners)) - blocks.starts[blocks.owners]
    for states in range(_STATES_SEARCHED, 0, -1):  # as many as the work allows
        searched = np.flatnonzero(rank < np.where(blocks.of_category, states, 1))
        if (rows := 3 * _WORK / len(searched) ** 3) >= min(blocks.rows, _FEWEST_ROWS / 2):
            break
    else:
        return []
    values = blocks.thinned(int(min(rows, _MOST_ROWS))).values()
    owners, features = blocks.owners[searched], values[searched].astype(np.float32)
    squares, found = features**2, []
    threshold = scipy.special.chdtri(1, min(0.01, 6 * _FALSE_TRIPLES / len(searched) ** 3))
    for target, residual in zip(owners, residuals[searched] @ values, strict=True):
        # A product's mean is the same whichever of its three factors is the outcome.
        later = slice(np.searchsorted(owners, target, side="right"), None)
        others = features[later]
        scores = product_tests(others * residual.astype(np.float32), others, squares[later])
        scores[owners[later, None] == owners[later]] = 0
        if (gain := scores.max(initial=0) - threshold) > 0:
            a, b = owners[later][list(np.unravel_index(scores.argmax(), scores.shape))]
            found += [(target, a, gain), (target, b, gain), (a, b, gain)]
    return found
