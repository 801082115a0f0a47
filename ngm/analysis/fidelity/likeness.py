"""Real rows against synthetic ones: by column, by pair, and as a classifier sees them."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

from ngm.analysis.fidelity.result import ColumnFit
from ngm.analysis.validation.baselines import without_sparse_blanks
from ngm.tables.bands import Bands
from ngm.tables.bins import Floats
from ngm.tables.encoding import Coding
from ngm.tables.rows import encode
from ngm.tables.values import as_numbers, label

_BANDS, _MOST_LEVELS, _MOST_TREE_STATES = 8, 20, 250


def column_fit(
    coding: Coding, real: pd.Series, synthetic: pd.Series, holdout: pd.Series
) -> ColumnFit:
    def shares(values: pd.Series) -> Floats:
        if coding.bins is None:  # a state that the real rows lack counts in no bar
            cells = coding.encode(values.dropna())[0]
            counts = np.bincount(cells[cells >= 0], minlength=coding.size)[coding.display_order]
        else:
            edges = coding.bins.histogram_edges[1:-1]
            bars = np.searchsorted(edges, as_numbers(values.dropna()), side="right")
            counts = np.bincount(bars, minlength=len(edges) + 1)
        return np.append(counts, values.isna().sum()) / len(values)

    own, drawn, held = map(shares, (real, synthetic, holdout))
    values: Sequence[object] = (
        coding.column.states if coding.bins is None else coding.bins.histogram_values
    )
    if coding.seconds:
        values = coding.typed(pd.Series(values)).astype("str").str[:10].tolist()
    return ColumnFit(
        name=coding.column.name,
        values=[*map(label, values), "not recorded"],
        real=own.tolist(),
        synthetic=drawn.tolist(),
        gap=1 - np.minimum(own, drawn).sum(),
        holdout_gap=1 - np.minimum(own, held).sum(),
    )


def associations(table: pd.DataFrame, codings: Sequence[Coding]) -> Floats:
    """Cramér's V of each pair, less what chance gives. Numbers count by bands, and blanks too."""
    cells = encode(table, codings).cells.clip(-1)
    levels = [
        np.unique(own.clip(max=_MOST_LEVELS), return_inverse=True)[1]
        for own in Bands(codings, _BANDS).levels(cells)
    ]
    shares, rows = [np.bincount(own) / len(table) for own in levels], len(table)
    matrix = np.eye(len(codings))
    for a, b in itertools.combinations(range(len(codings)), 2):
        expected = np.outer(shares[a], shares[b]).ravel()
        found = np.bincount(levels[a] * len(shares[b]) + levels[b], minlength=len(expected)) / rows
        freedom = len(shares[a]) - 1, len(shares[b]) - 1
        excess = ((found - expected) ** 2 / expected).sum() - np.prod(freedom) / rows
        matrix[a, b] = matrix[b, a] = np.sqrt(max(excess, 0) / max(min(freedom), 1))
    return matrix


def detection_auc(real: pd.DataFrame, synthetic: pd.DataFrame, codings: Sequence[Coding]) -> float:
    """How well boosted trees tell equally many rows of each apart, over three folds."""
    rows = min(len(real), len(synthetic))
    columns = []
    for coding in codings:
        values = pd.concat([t[coding.column.name][:rows].astype(object) for t in (real, synthetic)])
        if coding.bins is None:
            cells = coding.encode(values)[0]
            columns.append(np.where(cells < 0, -1, cells.clip(max=_MOST_TREE_STATES)) + 1)
        else:
            columns.append(as_numbers(values))
    inputs = np.column_stack(columns)
    inputs = without_sparse_blanks(inputs, inputs)
    trees = HistGradientBoostingClassifier(
        categorical_features=[coding.bins is None for coding in codings], random_state=0
    )
    folds, is_real = StratifiedKFold(3, shuffle=True, random_state=0), np.arange(2 * rows) < rows
    return float(cross_val_score(trees, inputs, is_real, cv=folds, scoring="roc_auc").mean())
