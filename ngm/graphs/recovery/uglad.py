"""uGLAD (Shrivastava and others): an unrolled graphical lasso that learns its own penalties.

From Z = (S + tI)⁻¹, fifteen rounds with shared weights each take

    B = S / λ - Z,   Θ = (-B + (BᵀB + 4I / λ)^½) / 2,
    Z = Θ soft-thresholded by rho(Θ, S, Z),   λ = Λ(‖Z - Θ‖², λ).

The loss is -log det Z + tr(S'Z), where S' comes from other rows than S. On the same rows it would
be least for the dense S⁻¹, and the network would learn to threshold nothing.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from ngm.errors import InputError
from ngm.graphs.features import FeatureBlocks
from ngm.graphs.partial import Partials, partials_among, strongest_first
from ngm.progress import Reporter
from ngm.tables.bins import Floats, Integers

STEPS = 150
_ROUNDS = 15
_LEARNING_RATE = 0.03
_FOLDS, _HELD_OUT_FOLDS = 10, 2
_FEATURES_PER_STEP = 128
_MOST_FEATURES = 3_000
_WIDEST_THRESHOLD = 4  # in standard errors of a correlation
_LEAST_EIGENVALUE = 0.02
_CORRECTION_SHARE = 0.2
_COPY = 0.995
_RIDGE = 1e-3
_MOST_MEAN_DEGREE = 16


class PrecisionStep(torch.autograd.Function):
    """Θ from B and λ. The gradient of `eigh` fails at repeated eigenvalues; this one does not."""

    @staticmethod
    def forward(ctx: Any, b: Tensor, weight: Tensor) -> Tensor:
        values, vectors = torch.linalg.eigh(b)
        roots = (values**2 + 4 / weight).sqrt()
        ctx.save_for_backward(values, vectors, roots, weight)
        return (vectors * ((roots - values) / 2)) @ vectors.T

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        values, vectors, roots, weight = ctx.saved_tensors
        rotated = vectors.T @ gradients[0] @ vectors
        # The divided differences of (root - value) / 2, with the division already carried out.
        slopes = ((values[:, None] + values) / (roots[:, None] + roots) - 1) / 2
        by_weight = -(rotated.diagonal() / roots).sum() / weight**2
        return vectors @ (rotated * slopes) @ vectors.T, by_weight


class _Perceptron(nn.Module):
    """tanh layers and a sigmoid output, on `[input, case]` values."""

    def __init__(self, widths: list[int], rng: np.random.Generator) -> None:
        super().__init__()
        shapes = list(zip(widths[1:], widths, strict=False))
        self.weights = nn.ParameterList(torch.tensor(rng.normal(0, 0.3, s)).float() for s in shapes)
        self.biases = nn.ParameterList(torch.zeros(width, 1) for width in widths[1:])

    def forward(self, values: Tensor) -> Tensor:
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = torch.addmm(bias, weight, values.tanh() if layer else values)
        return (values[0] - 1).sigmoid()  # starts near a lasso's usual penalty


class _Network(nn.Module):
    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__()
        self.thresholds = _Perceptron([3, 3, 3, 1], rng)
        self.weights = _Perceptron([2, 3, 1], rng)
        self.log_shift = nn.Parameter(torch.tensor(-1.0))

    def forward(self, sample: Tensor, rows: int, own: Tensor, barred: Tensor) -> Tensor:
        """The precision matrix. Entries within one column are kept, and barred ones are zero."""
        error = rows**-0.5
        sparse = torch.linalg.inv(sample + self.log_shift.exp() * torch.eye(len(sample)))
        weight = self.weights(torch.tensor([[0.0], [1.0]]))[0]
        for _ in range(_ROUNDS):
            dense = PrecisionStep.apply(sample / weight - sparse, weight)  # type: ignore[no-untyped-call]
            scales = dense.diagonal().detach().sqrt().outer(dense.diagonal().detach().sqrt())
            # As sizes in standard errors, the inputs mean the same for any units and any rows.
            sizes = torch.stack([dense / scales, sample, sparse / scales]).abs() / (3 * error)
            cuts = self.thresholds(sizes.view(3, -1).log1p()).view_as(sample)
            cuts = cuts.masked_fill(own, 0) * (_WIDEST_THRESHOLD * error / weight)
            sparse = (dense.sign() * (dense.abs() - cuts).relu()).masked_fill(barred, 0)
            moved = ((sparse - dense) ** 2).sum() / len(sample)
            weight = self.weights(torch.stack([moved, weight]).detach()[:, None])[0]
        return sparse


@dataclass(frozen=True)
class Uglad:
    """A network that was trained on a table, and can then read its resamples and its parts."""

    network: _Network

    @classmethod
    def fit(cls, blocks: FeatureBlocks, rng: np.random.Generator, reporter: Reporter) -> Self:
        used = _features(blocks)
        copies = _copies(blocks, used)
        parts = [_sample(fold.products / fold.rows, used, copies) for fold in blocks.folds(_FOLDS)]
        folds, owners = torch.stack(parts), torch.tensor(blocks.owners[used])
        closeness = folds.mean(0).abs()
        network = _Network(rng)
        optimiser = torch.optim.Adam(network.parameters(), betas=(0.8, 0.95))
        rows = blocks.rows * (_FOLDS - _HELD_OUT_FOLDS) // _FOLDS
        for step in range(STEPS):
            # The weights are shared by all entries, so a cluster of features can stand for all.
            reach = closeness @ (closeness @ closeness[rng.integers(len(used))] ** 2) ** 2
            at = reach.argsort(descending=True, stable=True)[:_FEATURES_PER_STEP]
            shuffled = folds[:, at[:, None], at][torch.tensor(rng.permutation(_FOLDS))]
            own = owners[at, None] == owners[at]
            precision = network(shuffled[_HELD_OUT_FOLDS:].mean(0), rows, own, own & False)
            optimiser.zero_grad()
            _loss(precision, shuffled[:_HELD_OUT_FOLDS].mean(0)).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.05)
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(1, 2 * (1 - step / STEPS))
            optimiser.step()
            reporter.step()
        return cls(network.requires_grad_(False))

    def partials(self, blocks: FeatureBlocks, barred: np.ndarray) -> Partials:
        used = _features(blocks)
        owners = blocks.owners[used]
        own, unlinked = map(
            torch.tensor, (owners[:, None] == owners, barred[np.ix_(owners, owners)])
        )
        covariance, copies = blocks.moments.covariance, _copies(blocks, used)
        sample = _sample(covariance, used, copies)
        precision = self.network(sample, blocks.rows, own, unlinked)
        scales = precision.diagonal().sqrt().outer(precision.diagonal().sqrt())
        # A small, bounded part of a Newton step towards S⁻¹ ranks the pairs that were cut to zero.
        step = (precision - precision @ sample @ precision) / scales
        step = step.clip(-(most := _WIDEST_THRESHOLD / math.sqrt(blocks.rows)), most)
        scaled = (precision / scales + _CORRECTION_SHARE * step).masked_fill(unlinked, 0).double()
        correlations = (-(scaled + scaled.T) / 2).numpy()
        for a, b in copies.items():
            correlations[a, b] = correlations[b, a] = covariance[used[a], used[b]] * (
                not unlinked[a, b]
            )
        correlations = correlations.clip(-1, 1)
        return Partials.of(correlations, correlations, blocks, used, blocks.rows)

    def threshold(self, blocks: FeatureBlocks, barred: np.ndarray) -> float:
        """The cut through the partial correlations whose edges have the best extended BIC."""
        sizes = self.partials(blocks, barred).size
        tests, _ = partials_among(blocks, _features(blocks), barred)
        gains = tests.evidence - math.log(blocks.rows * len(blocks))
        pairs = strongest_first(sizes)
        scores = np.cumsum([0, *gains[*pairs.T]])[: 1 + _MOST_MEAN_DEGREE * len(blocks) // 2]
        above, below = np.array([1, *sizes[*pairs.T], 0])[int(scores.argmax()) :][:2]
        # In a wide gap, near its foot: a resample may weaken an edge more than it lifts noise.
        return float(min((above + below) / 2, below + 2 / math.sqrt(blocks.rows)))


def _features(blocks: FeatureBlocks) -> Integers:
    """All features but the squares of numbers that show no bend, which would only add noise."""
    squares = blocks.is_square
    others = (blocks.owners[:, None] != blocks.owners) & ~squares
    bends = blocks.rows * (blocks.moments.covariance**2 * others).max(1) > 8 * np.log(
        len(squares) + 10
    )
    if len(used := np.flatnonzero(~squares | bends)) > _MOST_FEATURES:
        raise InputError(
            f"uGLAD takes up to {_MOST_FEATURES:,} features (about one for a number, and one for "
            f"each state of a category), and this table has {len(used):,}. Use the method 'ci'."
        )
    return used


def _copies(blocks: FeatureBlocks, used: Integers) -> dict[int, int]:
    """Features that repeat another, with their originals. Left in, both would lose their links."""
    same = np.abs(blocks.moments.covariance[np.ix_(used, used)]) > _COPY
    copies, originals = {}, np.zeros(len(used), dtype=bool)
    for feature in np.argsort(~blocks.is_value[used], kind="stable").tolist():
        if (earlier := same[feature] & originals).any():
            copies[feature] = int(earlier.argmax())
        else:
            originals[feature] = True
    return copies


def _sample(covariance: Floats, used: Integers, copies: dict[int, int]) -> Tensor:
    """The covariance that the network reads, in which copies are linked to nothing."""
    kept = ~np.isin(np.arange(len(used)), list(copies))
    sample = covariance[np.ix_(used, used)] * np.outer(kept, kept) + np.diag(_RIDGE + ~kept)
    return torch.tensor(sample).float()


def _loss(precision: Tensor, sample: Tensor) -> Tensor:
    """Thresholding can leave a matrix indefinite, so near zero the logarithm turns into a line."""
    values = torch.linalg.eigvalsh(precision)
    below = (values - _LEAST_EIGENVALUE).clamp(max=0) / _LEAST_EIGENVALUE
    logarithms = values.clamp(min=_LEAST_EIGENVALUE).log() + below
    return ((precision * sample).sum() - logarithms.sum()) / len(sample)
