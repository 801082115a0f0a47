"""Partial correlations between columns of any kind, from one matrix inverse."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from ngm.tables.bins import Floats, Integers
from ngm.tables.encoding import Coding, Findings

_VALUES_PER_BATCH = 8_000_000
_INTERACTION_WORK = 2e10  # multiplications; sets how many rows the search for interactions reads
_INTERACTION_PARTNERS = 16


@dataclass(frozen=True)
class Partials:
    """`[column, column]` measures of each pair's link with the other columns held fixed."""

    total: Floats  # the sum of the squared partial canonical correlations
    of_values: Floats  # the part of that which is between recorded values, not blanks
    largest: Floats  # the largest squared partial correlation of two single features
    leading: Floats  # the signed partial correlation of the two first features
    residuals: Floats  # [column, feature]: weights that give what the others leave unexplained


class FeatureBlocks:
    """The columns that vary, each as a small block of features (`Coding.contrasts`)."""

    def __init__(self, codings: Sequence[Coding], findings: Findings) -> None:
        blocks = [coding.contrasts() for coding in codings]
        varying = [at for at, block in enumerate(blocks) if block.size]
        self.codings = [codings[at] for at in varying]
        self.rows = len(findings)
        self._cells = findings.cells[varying]
        self._blocks = [blocks[at] for at in varying]
        self.sizes = np.array([block.shape[1] for block in self._blocks], dtype=int)
        self._starts = np.cumsum(self.sizes) - self.sizes

        features = int(self.sizes.sum())
        self._covariance = np.zeros((features, features))
        step = _VALUES_PER_BATCH // max(1, features)
        for start in range(0, self.rows if features else 0, step):
            batch = self._features(slice(start, start + step))
            self._covariance += batch @ batch.T / self.rows

    def partials(self, columns: Sequence[int] | None = None) -> Partials:
        """The links among some columns, or all, from the inverse of their covariance."""
        chosen = np.arange(len(self.sizes)) if columns is None else np.array(columns)
        sizes = self.sizes[chosen]
        starts, count = np.cumsum(sizes) - sizes, int(sizes.sum())
        features = self._features_of(chosen)
        # The ridge keeps copies of a column, and tables wider than they are long, invertible.
        ridge = np.clip((count / self.rows) ** 2, 1e-4, 1) * np.eye(count)
        precision = np.linalg.inv(self._covariance[np.ix_(features, features)] + ridge)
        roots = [np.linalg.cholesky(precision[s, s]) for s in map(slice, starts, starts + sizes)]
        whiten = scipy.linalg.block_diag(np.zeros((0, 0)), *map(np.linalg.inv, roots))
        squares = (whiten @ precision @ whiten.T) ** 2

        is_value = np.ones(count)
        is_value[(starts + sizes - 1)[np.array([self.codings[c].blanks for c in chosen]) > 0]] = 0
        first = precision[np.ix_(starts, starts)]
        return Partials(
            total=_by_block(np.add, squares, starts),
            of_values=_by_block(np.add, squares * np.outer(is_value, is_value), starts),
            largest=_by_block(np.maximum, squares, starts),
            leading=-first / np.sqrt(np.outer(np.diag(first), np.diag(first))),
            residuals=precision[starts],
        )

    def unexplained(self, target: int, given: Sequence[int]) -> Floats:
        """For each column, the largest χ² between a feature of it and one of the target, given
        only some columns."""
        own, fixed = self._features_of([target]), self._features_of(given)
        covariance = self._covariance
        known = covariance[np.ix_(fixed, fixed)] + 1e-6 * np.eye(len(fixed))
        explained = np.linalg.solve(np.linalg.cholesky(known), covariance[fixed])
        variances = (1 - (explained**2).sum(0)).clip(1e-4)
        residual = covariance[own] - explained[:, own].T @ explained
        squares = (residual**2 / np.outer(variances[own], variances)).max(0)
        scores = (self.rows - len(fixed)) * np.maximum.reduceat(squares, self._starts)
        scores[[target, *given]] = 0
        return scores

    def interactions(self, partials: Partials) -> Iterator[tuple[int, int, int, float]]:
        """(target, a, b, χ²): how much the product of a and b explains of what is left of target.

        This finds effects with no linear trace, such as a drug that helps men and harms women.
        For each target, `a` runs over its closest partners and `b` is the best match for `a`.
        """
        columns = len(self.sizes)
        if columns < 3:
            return
        rows = int(np.clip(_INTERACTION_WORK / _INTERACTION_PARTNERS / columns**2, 1_000, 20_000))
        features = self._features(slice(0, None, -(-self.rows // rows)))
        leading = features[self._starts].astype(np.float32)
        squares = leading**2
        for target, residual in enumerate((partials.residuals @ features).astype(np.float32)):
            closest = np.argsort(-partials.total[target], kind="stable")
            partners = closest[closest != target][:_INTERACTION_PARTNERS]
            weighted = leading[partners] * residual
            # Each product's own variance keeps the test fair for rare states and heavy tails.
            scores = (weighted @ leading.T) ** 2 / (weighted**2 @ squares.T + 1e-12)
            scores[:, target] = scores[np.arange(len(partners)), partners] = 0
            for a, row in zip(partners, scores, strict=True):
                yield target, int(a), int(row.argmax()), float(row.max())

    def _features_of(self, columns: Sequence[int] | Integers) -> Integers:
        spans = (range(self._starts[c], self._starts[c] + self.sizes[c]) for c in columns)
        return np.array([feature for span in spans for feature in span], dtype=int)

    def _features(self, rows: slice) -> Floats:
        cells = self._cells[:, rows]
        return np.vstack([b.T.take(at, 1) for b, at in zip(self._blocks, cells, strict=True)])


def _by_block(combine: np.ufunc, squares: Floats, starts: Integers) -> Floats:
    merged = combine.reduceat(combine.reduceat(squares, starts), starts, 1)
    np.fill_diagonal(merged, 0)
    return merged
