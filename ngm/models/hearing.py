"""What units hear from their blankets, and the gradient of a linear map of it.

The gathered states are many times the size of the states themselves. So they are never kept, but
gathered again for the gradient, a few units at a time, which keeps them in the processor's cache.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

_VALUES_IN_CACHE = 400_000


class Blankets(NamedTuple):
    """`[unit, slot]` units that are heard, and any `[unit, slot, 1, row]` gates on them."""

    sources: Tensor
    gates: Tensor | None

    def heard(self, states: Tensor) -> Tensor:
        """`[unit, slot * state, row]`."""
        messages = self._gated(states.index_select(0, self.sources.flatten()))
        return messages.view(len(self.sources), -1, states.shape[-1])

    def pass_back(
        self, states: Tensor, weights: Tensor, d_products: Tensor, d_states: Tensor
    ) -> Tensor:
        """For `weights @ heard`: add to the states' gradient, and return that of the weights."""
        d_heard = torch.bmm(weights.mT, d_products).view(-1, *states.shape[1:])
        d_states.index_add_(0, self.sources.flatten(), self._gated(d_heard))
        return torch.bmm(d_products, self.heard(states).mT)

    def in_parts(self, states: Tensor) -> Iterator[tuple[slice, "Blankets"]]:
        units, slots = self.sources.shape
        size = max(4, 2 * (_VALUES_IN_CACHE // (2 * slots * states[0].numel())))
        size = size if states.is_cpu else max(1, units)
        for start in range(0, units, size):
            at = slice(start, start + size)
            yield at, Blankets(self.sources[at], None if self.gates is None else self.gates[at])

    def _gated(self, messages: Tensor) -> Tensor:
        if self.gates is not None:
            messages.view(*self.sources.shape, *messages.shape[1:]).mul_(self.gates)
        return messages


def mix(states: Tensor, blankets: Blankets, weights: Tensor) -> Tensor:
    """`[unit, feature, row]`: each unit's weights times what it hears."""
    return _Mix.apply(blankets, states, weights)  # type: ignore[no-untyped-call]


class _Mix(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, blankets: Blankets, states: Tensor, weights: Tensor) -> Tensor:
        context.given = blankets, states, weights
        products = states.new_empty(*weights.shape[:2], states.shape[-1])
        for at, part in blankets.in_parts(states):
            torch.bmm(weights[at], part.heard(states), out=products[at])
        return products

    @staticmethod
    def backward(context: Any, *outputs: Tensor) -> tuple[Tensor | None, ...]:
        blankets, states, weights = context.given
        d_states, d_weights = torch.zeros_like(states), torch.empty_like(weights)
        for at, part in blankets.in_parts(states):
            d_weights[at] = part.pass_back(states, weights[at], outputs[0][at], d_states)
        return None, d_states, d_weights
