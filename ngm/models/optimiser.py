"""How a gradient becomes a step: AdamW, or for stacks of small matrices its nearest orthogonal one.

A unit's inputs are correlated, so a few directions dominate its gradient. Setting all singular
values to one lets the faint directions learn as fast, and about halves the steps that are needed.
PyTorch's own optimiser classes take no stacks, and their first use imports its compiler.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

_SQUARES_KEPT = 0.98
_ORTHOGONAL_SIZE = 0.2  # a step's root mean square; larger ones leave more noise in the bars
_ROUNDS = 4
_QUINTIC = 3.4445, -4.775, 2.0315  # steep at zero, and near one on most of (0, 1]


@dataclass(frozen=True)
class Pace:
    """Weights are known by the last part of their names."""

    learning_rate: float = 0.015
    momentum: float = 0.9
    orthogonal: tuple[str, ...] = ()
    faster: Mapping[str, float] = field(default_factory=dict)


class Optimiser:
    def __init__(self, network: nn.Module, pace: Pace, weight_decay: float) -> None:
        self._pace, self._weight_decay = pace, weight_decay
        self._weights = dict(network.named_parameters())
        self.state = {
            name: [torch.zeros_like(own), torch.zeros_like(own), own.new_zeros(())]
            for name, own in self._weights.items()
        }

    def restore(self, state: Mapping[str, list[Tensor]]) -> None:
        for name, own in self.state.items():
            for tensor, saved in zip(own, state[name], strict=True):
                tensor.copy_(saved)

    def forget(self) -> None:
        """Drop the present gradients, and all memory of earlier ones."""
        for name, weight in self._weights.items():
            weight.grad = None
            for tensor in self.state[name]:
                tensor.zero_()

    def gradient_size(self) -> float:
        gradients = [own.grad for own in self._weights.values() if own.grad is not None]
        return float(nn.utils.get_total_norm(gradients))

    @torch.no_grad()
    def step(self, share: float) -> None:
        """Move at this share of the full pace, and clear the gradients."""
        pace, rate = self._pace, self._pace.learning_rate * share
        for name, weight in self._weights.items():
            if (gradient := weight.grad) is None:
                continue
            kind, (mean, squares, count) = name.rpartition(".")[2], self.state[name]
            decay = 0 if "bias" in name else self._weight_decay
            if kind in pace.orthogonal:
                ahead = gradient.lerp_(mean.lerp_(gradient, 1 - pace.momentum), pace.momentum)
                move = orthogonalised(ahead)
                size = rate * _ORTHOGONAL_SIZE * max(move.shape[1:]) ** 0.5
                weight.mul_(1 - rate * decay).sub_(move, alpha=size)
            else:
                factor = pace.faster.get(kind, 1)
                adamw(
                    [weight], [gradient], [mean], [squares], [], [count],
                    fused=True, amsgrad=False, maximize=False, eps=1e-8,
                    beta1=pace.momentum, beta2=_SQUARES_KEPT,
                    lr=rate * factor, weight_decay=decay / factor,
                )  # fmt: skip
            weight.grad = None


def orthogonalised(matrices: Tensor) -> Tensor:
    """Each matrix with its singular values drawn towards one, by a Newton-Schulz iteration.

    A column of zeros stays zero, so an input that the graph forbids gains no weight.
    """
    linear, cubic, quintic = _QUINTIC
    matrices = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    for _ in range(_ROUNDS):
        gram = matrices @ matrices.mT
        higher = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, higher, matrices, beta=linear)
    return matrices
