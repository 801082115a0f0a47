"""How near synthetic rows lie to the training rows, beside real rows that the model never saw."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from ngm.analysis.fidelity.result import Closeness
from ngm.analysis.splits import fingerprints
from ngm.tables.bins import Floats
from ngm.tables.encoding import Coding
from ngm.tables.values import as_numbers

_ASKED_ROWS, _SEARCHED_ROWS, _ROWS_A_SIDE = 1_000, 20_000, 3_000
_SPLITS, _BLOCK = 5, 250
_BLANK_RANK = -0.5


class Distances:
    """The mean over columns of 1 for another state, or for a number the gap in rank (0 to 1)."""

    def __init__(self, training: pd.DataFrame, codings: Sequence[Coding]) -> None:
        self._numbers = {
            coding.column.name: np.sort(as_numbers(training[coding.column.name].dropna()))
            for coding in codings
            if coding.bins is not None
        }
        self._labels = [coding for coding in codings if coding.bins is None]
        self._training, self._prints = self.points(training), self._fingerprints(training)

    def points(self, table: pd.DataFrame) -> Floats:
        columns = [coding.encode(table[coding.column.name])[0] for coding in self._labels]
        for name, ordered in self._numbers.items():
            values = as_numbers(table[name])
            ranks = sum(ordered.searchsorted(values, side) for side in ("left", "right"))
            columns.append(np.where(np.isnan(values), _BLANK_RANK, ranks / 2 / len(ordered)))
        return np.column_stack(columns).astype(float)

    def closeness(self, table: pd.DataFrame) -> Closeness:
        nearest = self._nearest(self.points(table[:_ASKED_ROWS]), self._training[:_SEARCHED_ROWS])
        return Closeness(
            copies=np.isin(self._fingerprints(table), self._prints).mean(),
            median_distance=float(np.median(nearest)),
            low_distance=float(np.quantile(nearest, 0.05)),
        )

    def nearer_to_training(
        self, synthetic: pd.DataFrame, holdout: pd.DataFrame, rng: np.random.Generator
    ) -> float:
        """Over several draws of equally many rows from each side. A tie counts half."""
        drawn, held, shares = self.points(synthetic), self.points(holdout), []
        size = min(len(held), len(self._training), _ROWS_A_SIDE)
        for _ in range(_SPLITS):
            asked = rng.choice(drawn, min(len(drawn), _ASKED_ROWS), replace=False)
            own, other = (
                self._nearest(asked, rng.choice(side, size, replace=False)).round(9)
                for side in (self._training, held)
            )
            shares.append(np.mean((own < other) + (own == other) / 2))
        return float(np.mean(shares))

    def _nearest(self, points: Floats, among: Floats) -> Floats:
        labels, found = len(self._labels), []
        for start in range(0, len(points), _BLOCK):
            block, total = points[start : start + _BLOCK], np.zeros((1, 1))
            if labels:
                total = total + labels * cdist(block[:, :labels], among[:, :labels], "hamming")
            if self._numbers:
                total = total + cdist(block[:, labels:], among[:, labels:], "cityblock")
            found.append(total.min(1))
        return np.concatenate(found) / points.shape[1]

    def _fingerprints(self, table: pd.DataFrame) -> np.ndarray:
        columns = [coding.encode(table[coding.column.name])[0] for coding in self._labels]
        numbers = [as_numbers(table[name]).round(9) + 0.0 for name in self._numbers]
        return fingerprints(pd.DataFrame(dict(enumerate([*columns, *numbers]))))
