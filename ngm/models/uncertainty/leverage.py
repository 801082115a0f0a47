"""How unusual a case is among the table's rows, which sets the sampling error of its answers.

For a regression on features x with covariance S in n rows, a prediction has the variance of one
row times the leverage (1 + x'S⁻¹x) / n. For a single state, that is one over its count.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from ngm.graphs.features import FeatureBlocks
from ngm.models.uncertainty.noise import DRAWS, unit_normals
from ngm.tables.bins import Floats, Integers
from ngm.tables.cell_features import contrasts
from ngm.tables.encoding import Coding


class Leverage:
    def __init__(self, codings: list[Coding], covariance: Floats) -> None:
        """`covariance` is that of all the columns' `contrasts`."""
        self.covariance = covariance
        self._codings = codings
        self._rows = codings[0].rows

    @classmethod
    def of(cls, codings: list[Coding], cells: Integers) -> Self:
        return cls(codings, _blocks(codings, cells).moments.covariance.astype(np.float32))

    def field(self, cells: Integers, known: Sequence[int], draws: int = DRAWS) -> Floats:
        """`[draw, row]` errors of a regression on the `known` variables, for unit noise."""
        intercept, slopes = (noise[..., :draws] for noise in self._noise)
        field, leverage = np.tile(intercept[:, None], cells.shape[1]), np.ones(cells.shape[1])
        if len(features := self._blocks.features_of(known)):
            values = np.vstack([self._blocks.contrasts[v][cells[v]].T for v in known])
            covariance = self.covariance[np.ix_(features, features)] + self._ridge(len(features))
            weights = np.linalg.solve(covariance, values)
            field = field + slopes[features].T @ weights
            leverage += (values * weights).sum(0)
            leverage += sum(self._rarities[v][cells[v]] for v in known)
        # So few draws would blur the variance, which is known exactly.
        return field * np.sqrt(leverage / self._rows / np.mean(field**2, axis=0))

    @cached_property
    def _blocks(self) -> FeatureBlocks:
        return _blocks(self._codings, np.zeros((len(self._codings), 0), dtype=int))

    @cached_property
    def _rarities(self) -> list[Floats]:
        """What each cell adds where it is one of many rare states that share a feature."""
        return [
            (1 / coding.frequencies.clip(1 / self._rows) - 1 - (block**2).sum(1)).clip(0)
            * coding.is_unordered
            for coding, block in zip(self._codings, self._blocks.contrasts, strict=True)
        ]

    @cached_property
    def _noise(self) -> tuple[Floats, Floats]:
        """The noise in the mean and, with the features' own covariance, in their products."""
        features = len(self.covariance)
        normals = unit_normals((DRAWS, features + 1), 0).T
        return normals[0], np.linalg.cholesky(self.covariance + self._ridge(features)) @ normals[1:]

    def _ridge(self, features: int) -> Floats:
        """One row's worth, so that columns which copy each other leave a finite leverage."""
        return np.eye(features) * max(1 / self._rows, 1e-5)


def _blocks(codings: list[Coding], cells: Integers) -> FeatureBlocks:
    return FeatureBlocks(codings, cells, [contrasts(coding) for coding in codings])
