"""A long vector's own encoder: a short code that keeps what it says about the other columns.

Ridge regressions from the vector to every other column's features give predictions, whose leading
principal directions are the code. Codes are clustered, and a cluster is the variable's cell.

A regression fits its own rows too well, and a model trained on those codes would trust them too
much. So each training row gets the code that regressions fitted without it give.
"""

import math
import warnings
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from ngm.tables.bins import Floats, Integers
from ngm.tables.column import Record

MOST_DIRECTIONS = 16

_PENALTIES = np.geomspace(1e-4, 30, 14)  # per row, on standardised inputs
_WIDEST = 1_024
_MOST_ROWS, _MOST_CLUSTERED = 100_000, 10_000
_FEWEST_ROWS, _MOST_CLUSTERS = 10, 48
_CHANCE = 3  # rows times the variance explained, below which a prediction is noise
_WEAKEST = 0.01
_SKETCH, _ALIKE, _MOST_COPIES, _ROWS_PER_NUMBER = 128, 0.75, 12, 20
_FEWEST_SHARING = 5
_ONE_PATIENT = 0.3


class Reduction(Record):
    """`code = vector @ weights + offsets`. `centres` are those of the clusters, largest first."""

    signature: list[float]
    weights: list[list[float]]
    offsets: list[float]
    centres: list[list[float]]

    @classmethod
    def fit(cls, vectors: Floats, signature: Floats, targets: Floats) -> tuple[Self, Floats]:
        """With the rows' codes for training. `targets` are `[row, feature]`, of unit variance."""
        rng = np.random.default_rng(0)
        mean, spread = vectors.mean(0, dtype=float), vectors.std(0, dtype=float)
        spread += 0.3 * np.median(spread) + 1e-12 * (1 + np.abs(mean))
        inputs = (vectors - mean.astype("f4")) / spread.astype("f4")
        rotation = leading_axes(inputs, _WIDEST) if inputs.shape[1] > _WIDEST else None
        inputs = inputs if rotation is None else inputs @ rotation.astype("f4")
        slopes, predictions = _cross_fitted(inputs, targets - targets.mean(0), rng)
        if not slopes.size:  # it says nothing about the rest, so any grouping will do
            slopes = leading_axes(inputs, 1)
            predictions = inputs @ slopes
        variances, axes = np.linalg.eigh(predictions.T @ predictions / len(inputs))
        kept = np.flatnonzero(variances >= _WEAKEST * variances[-1])[::-1][:MOST_DIRECTIONS]
        # Weak directions stay smaller, so that weight decay holds them back the more.
        axes = _signed(axes[:, kept]) / (variances[kept] * variances[-1]).clip(1e-30) ** 0.25
        weights = (slopes if rotation is None else rotation @ slopes) @ axes / spread[:, None]
        codes = predictions @ axes
        reduction = cls(
            signature=signature.tolist(),
            weights=weights.tolist(),
            offsets=(-mean @ weights).tolist(),
            centres=_centres(codes, rng).tolist(),
        )
        return reduction, codes

    @cached_property
    def centre_array(self) -> Floats:
        return np.array(self.centres)

    def codes(self, vectors: Floats) -> Floats:
        parts = np.array_split(vectors, 1 + len(vectors) // 4_096)
        weights = np.array(self.weights)
        return np.vstack([part @ weights for part in parts]) + self.offsets

    def cells(self, codes: Floats) -> Integers:
        return _nearest(codes, self.centre_array)

    def __eq__(self, other: object) -> bool:
        """Two fits to the same rows can differ in their last digits."""
        if not isinstance(other, Reduction) or np.shape(self.centres) != np.shape(other.centres):
            return False
        return np.allclose(self.centres, other.centres, atol=0.02)

    __hash__ = None  # type: ignore[assignment]


def leading_axes(inputs: Floats, count: int) -> Floats:
    """`[number, axis]`: the first principal axes of centred rows."""
    from sklearn.utils.extmath import randomized_svd

    sample = inputs[:: 1 + len(inputs) // _MOST_CLUSTERED]
    return randomized_svd(sample, min(count, *sample.shape), n_iter=2, random_state=0)[2].T


def _cross_fitted(
    inputs: Floats, targets: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """For the targets that can be predicted: the slopes, and each row's prediction without it."""
    count = 10 if len(inputs) < 5_000 else 5
    groups = _copies(inputs, targets)
    dealt, sizes = rng.permutation(groups.max() + 1)[groups] % count, np.bincount(groups)
    folds = [rng.permutation(np.flatnonzero(dealt == fold)) for fold in range(count)]
    learned = [fold[: _MOST_ROWS // count] for fold in folds]
    rows = sum(map(len, learned))
    grams, products = [], []
    for fold in learned:
        grams.append(((own := inputs[fold]).T @ own).astype(float))
        products.append((own.T @ targets[fold].astype("f4")).astype(float))
    gram, product, penalties = np.sum(grams, 0), np.sum(products, 0), _PENALTIES * rows

    # From sums alone: how far each penalty lowers each target's squared error in unseen rows.
    gains, solved = np.zeros((len(penalties), targets.shape[1])), []
    for own_gram, own_product in zip(grams, products, strict=True):
        values, axes = np.linalg.eigh(gram - own_gram)
        solved.append((values.clip(0)[:, None], axes, axes.T @ (product - own_product)))
        turned_gram, turned_product = axes.T @ own_gram @ axes, axes.T @ own_product
        for at, penalty in enumerate(penalties):
            slopes = solved[-1][2] / (solved[-1][0] + penalty)
            gains[at] += (slopes * (2 * turned_product - turned_gram @ slopes)).sum(0)
    # Slopes for a state that very few patients have would be those patients' own vectors.
    squares = (_members(groups) @ targets) ** 2
    is_shared = squares.sum(0) ** 2 > _FEWEST_SHARING * (squares**2).sum(0)
    chance = _CHANCE * np.median(sizes[groups])
    useful = np.flatnonzero((gains.max(0, initial=0) > chance) & is_shared)
    chosen = penalties[gains.argmax(0)[useful]]

    predictions, slopes = np.zeros((len(inputs), len(useful))), np.zeros((len(gram), len(useful)))
    for fold, (values, axes, turned) in zip(folds, solved, strict=True):
        own = axes @ (turned[:, useful] / (values + chosen))
        predictions[fold] = inputs[fold] @ own.astype("f4")
        slopes += own / count
    return slopes, predictions


def _copies(inputs: Floats, targets: Floats) -> Integers:
    """Each row's group. A patient's repeated notes must not vouch for each other across folds.

    A group whose rows otherwise differ is a common phrase, which new patients will use too.
    """
    sketch = inputs @ np.random.default_rng(0).normal(size=(inputs.shape[1], _SKETCH)).astype("f4")
    _, firsts, groups = np.unique(sketch[:, :4].round(3), True, True, axis=0)
    if len(firsts) < _ROWS_PER_NUMBER * inputs.shape[1]:  # with more, none can be learned by heart
        points = sketch[firsts] / np.linalg.norm(sketch[firsts], axis=1, keepdims=True).clip(1e-12)
        parts = np.array_split(points, 1 + len(points) // 500)
        alike = scipy.sparse.vstack([scipy.sparse.csr_array(p @ points.T > _ALIKE) for p in parts])
        near = scipy.sparse.csgraph.connected_components(alike)[1]
        is_few = np.bincount(near[groups])[near] <= _MOST_COPIES
        groups = np.where(is_few, len(near) + near, np.arange(len(near)))[groups]
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    members = _members(groups)
    squares = members @ (targets - (members @ targets / sizes[:, None])[groups]) ** 2
    spreads = squares / (sizes[:, None] - 1).clip(1)  # 1 for strangers, and 0 for copies
    is_few = (sizes > 1) & (sizes <= _MOST_COPIES)
    # Visits differ in much, but not in a patient's sex or year of birth.
    overall = (targets[is_few[groups]] ** 2).mean(0) if is_few.any() else np.zeros(0)
    are_visits = is_few.any() and (spreads[is_few].mean(0) < 0.05 * overall * (overall > 0.5)).any()
    likeness = spreads.sum(1) / max(1, targets.shape[1])
    is_one = (likeness < 1e-9) | (is_few & (are_visits or likeness < _ONE_PATIENT))
    alone = np.where(is_one[groups], groups, -1 - np.arange(len(groups)))
    return np.unique(alone, return_inverse=True)[1]


def _members(groups: Integers) -> "scipy.sparse.csr_array":
    return scipy.sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))


def _signed(axes: Floats) -> Floats:
    return axes * np.sign(axes[np.abs(axes).argmax(0), np.arange(axes.shape[1])])


def _centres(codes: Floats, rng: np.random.Generator) -> Floats:
    """Each is the mean of several rows, since the model's file holds them."""
    from sklearn.cluster import KMeans

    sample = codes[rng.permutation(len(codes))[:_MOST_CLUSTERED]].round(4)
    count = int(np.clip(0.6 * math.sqrt(len(codes)), 1, _MOST_CLUSTERS))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of fewer distinct codes than clusters
        centres = KMeans(count, n_init=2, max_iter=50, random_state=0).fit(sample).cluster_centers_
    while True:
        sizes = np.bincount(_nearest(sample, centres), minlength=len(centres))
        if len(centres) == 1 or sizes.min() >= _FEWEST_ROWS:
            return centres[np.argsort(-sizes, kind="stable")]
        centres = np.delete(centres, sizes.argmin(), 0)


def _nearest(codes: Floats, centres: Floats) -> Integers:
    return (codes @ centres.T - (centres**2).sum(1) / 2).argmax(1)
