"""Partial correlations between columns of any kind, from one matrix inverse."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy.linalg

from ngm.tables.bins import Floats
from ngm.tables.encoding import Coding, Findings

_VALUES_PER_BATCH = 8_000_000
_INTERACTION_WORK = 2e10  # multiplications; sets how many rows the search for interactions reads
_INTERACTION_PARTNERS = 16


class PartialCorrelations:
    """How strongly each pair of columns is related once all others are accounted for.

    Each column becomes a small block of features (`Coding.contrasts`). The inverse of their
    covariance gives the partial canonical correlations between any two blocks. All matrices here
    are `[column, column]`, over the columns that vary.
    """

    def __init__(self, codings: Sequence[Coding], findings: Findings) -> None:
        blocks = [coding.contrasts() for coding in codings]
        varying = [at for at, block in enumerate(blocks) if block.size]
        self.codings = [codings[at] for at in varying]
        self.rows = len(findings)
        self._cells = findings.cells[varying]
        self._blocks = [blocks[at] for at in varying]
        self.sizes = np.array([block.shape[1] for block in self._blocks], dtype=int)
        self._starts = np.cumsum(self.sizes) - self.sizes

        total = int(self.sizes.sum())
        covariance = sum((batch @ batch.T for batch in self._batches()), np.zeros((total, total)))
        # The ridge keeps copies of a column, and tables wider than they are long, invertible.
        ridge = float(np.clip((total / self.rows) ** 2, 1e-4, 1))
        self._precision = np.linalg.inv(covariance / self.rows + ridge * np.eye(total))
        spans = map(slice, self._starts, self._starts + self.sizes)
        roots = [np.linalg.cholesky(self._precision[span, span]) for span in spans]
        whiten = scipy.linalg.block_diag(np.zeros((0, 0)), *map(np.linalg.inv, roots))
        squares = (whiten @ self._precision @ whiten.T) ** 2

        self.total = self._by_block(np.add, squares)
        """The sum of the squared partial canonical correlations."""
        self.largest = self._by_block(np.maximum, squares)
        """The largest squared partial correlation between two single features."""
        is_value = np.ones(total)
        is_value[
            (self._starts + self.sizes - 1)[np.array([c.blanks for c in self.codings]) > 0]
        ] = 0
        self.of_values = self._by_block(np.add, squares * np.outer(is_value, is_value))
        """The part of `total` that is between recorded values, and not between blanks."""
        first = self._precision[np.ix_(self._starts, self._starts)]
        self.leading = -first / np.sqrt(np.outer(np.diag(first), np.diag(first)))
        """The signed partial correlation of the two first features."""

    def interactions(self) -> Iterator[tuple[int, int, int, float]]:
        """(target, a, b, χ²): how much the product of a and b explains of what is left of target.

        This finds effects with no linear trace, such as a drug that helps men and harms women.
        For each target, `a` runs over its closest partners and `b` is the best match for `a`.
        """
        columns = len(self.sizes)
        if columns < 3:
            return
        rows = max(1_000, int(_INTERACTION_WORK / _INTERACTION_PARTNERS / columns**2))
        features = self._features(slice(0, None, -(-self.rows // min(rows, 20_000))))
        leading = features[self._starts].astype(np.float32)
        residuals = (self._precision[self._starts] @ features).astype(np.float32)
        squares = leading**2
        for target, residual in enumerate(residuals):
            closest = np.argsort(-self.total[target], kind="stable")
            partners = closest[closest != target][:_INTERACTION_PARTNERS]
            weighted = leading[partners] * residual
            # Each product's own variance keeps the test fair for rare states and heavy tails.
            scores = (weighted @ leading.T) ** 2 / (weighted**2 @ squares.T + 1e-12)
            scores[:, target] = scores[np.arange(len(partners)), partners] = 0
            for a, row in zip(partners, scores, strict=True):
                yield target, int(a), int(row.argmax()), float(row.max())

    def _by_block(self, combine: np.ufunc, squares: Floats) -> Floats:
        merged: Floats = combine.reduceat(combine.reduceat(squares, self._starts), self._starts, 1)
        np.fill_diagonal(merged, 0)
        return merged

    def _features(self, rows: slice) -> Floats:
        cells = self._cells[:, rows]
        return np.vstack([b.T.take(at, 1) for b, at in zip(self._blocks, cells, strict=True)])

    def _batches(self) -> Iterator[Floats]:
        if self._blocks:
            rows = _VALUES_PER_BATCH // int(self.sizes.sum())
            for start in range(0, self.rows, rows):
                yield self._features(slice(start, start + rows))
