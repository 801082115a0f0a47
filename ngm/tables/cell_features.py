"""Numbers that describe a column's cells, for networks and covariances to work with."""

import numpy as np

from ngm.tables.bins import Floats, normal_scores
from ngm.tables.encoding import Coding
from ngm.tables.findings import BLANK

_BUMP_CENTRES = np.linspace(-2.4, 2.4, 7)
_BUMP_WIDTH = 0.6
_MOST_CONTRASTS = 12
_ROWS_FOR_OWN_CODE = 100
_SPIKES = 2
_SPIKE_SHARE = 0.1


def smooth_features(coding: Coding) -> Floats:
    """`[cell, feature]` for a number or ordered column.

    The features are the normal score z, the value on its own scale with the tails drawn in,
    (z² - 1) / 2, bumps along z, and flags for values that a large share of the rows have.
    """
    counts = np.array(coding.counts)
    shares, z = counts / counts.sum(), normal_scores(counts)
    values = np.arange(coding.size) if coding.bins is None else np.array(coding.bins.means)
    centred = values - shares @ values
    scaled = 3 * np.arcsinh(centred / (np.sqrt(shares @ centred**2) or 1) / 3)
    bumps = np.exp(-(((z[:, None] - _BUMP_CENTRES) / _BUMP_WIDTH) ** 2) / 2)
    spikes = np.zeros((coding.size, _SPIKES))
    for at, cell in enumerate(np.argsort(-shares, kind="stable")[:_SPIKES]):
        spikes[cell, at] = shares[cell] > _SPIKE_SHARE
    return np.column_stack([z, scaled, (z**2 - 1) / 2, bumps, spikes])


def distinctness(coding: Coding) -> Floats:
    """From 0 to 1 for each cell: how far it may behave unlike its neighbours.

    A single value that many rows share can be a code, a cap or a tariff, and not just a size.
    """
    is_one_value = np.equal(coding.bins.lows, coding.bins.highs) if coding.bins else True
    return np.sqrt(np.array(coding.counts) / _ROWS_FOR_OWN_CODE).clip(max=1) * is_one_value


def contrasts(coding: Coding) -> Floats:
    """`[cell, feature]`, blank last: a few uncorrelated features of unit variance.

    They span the states of a category, or z and z² of a number, and a flag for blanks. The
    first rises with the value, where the values have an order.
    """
    counts = np.array(coding.counts)
    if coding.reduction is not None:
        recorded = coding.reduction.centre_array[:, :_MOST_CONTRASTS]
    elif coding.column.kind != "category":
        z = normal_scores(counts)
        recorded = np.column_stack([z, z**2])
    elif coding.size == 2:
        recorded = np.argsort(coding.display_order)[:, None].astype(float)
    else:  # the commonest states each get a feature, and the rest share one
        recorded = np.eye(coding.size, min(coding.size - 1, _MOST_CONTRASTS))
    raw = np.zeros((coding.size + 1, recorded.shape[1] + 1))
    raw[:BLANK, :-1] = recorded - counts @ recorded / counts.sum()
    raw[BLANK, -1] = 1
    shares = coding.frequencies
    kept: list[Floats] = []
    for feature in (raw - shares @ raw).T:  # Gram-Schmidt under the table's frequencies
        rest = feature - sum((shares @ (feature * other)) * other for other in kept)
        if (variance := shares @ rest**2) > 1e-12:
            kept.append(rest / np.sqrt(variance))
    return np.array(kept).reshape(-1, coding.size + 1).T
