"""Learned message passing. At its turn, each free node adds to its state

    U silu(W x + b) + L x - U silu(b)

where x stacks its own state and those of its blanket. The last term keeps silence silent: a node
that no evidence reaches stays at zero.

The gradient is written out because autograd would copy every state at every turn. Going back,
each turn's units get their earlier states again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import silu

from ngm.models.hearing import Blankets
from ngm.models.wiring import Turn

Tape = list[tuple[Tensor, Tensor, Tensor]]


@dataclass(frozen=True)
class Route:
    """Who updates when: the visits, `[unit, 1, row]` flags for free units, and the gates."""

    visits: list[tuple[int, Turn]]
    free: Tensor
    gates: list[Tensor] | None

    def blankets(self, turn: Turn) -> Blankets:
        gates = self.gates[turn.bucket][turn.within, : turn.width] if self.gates else None
        return Blankets(turn.sources, gates)


def sweep(states: Tensor, route: Route, weights: Sequence[Tensor]) -> Tensor:
    """The states after all visits.

    `weights` holds four tensors for each bucket: W stacked on L `[unit, hidden + state, slot *
    state]`, b `[sweep, unit, hidden + state, 1]`, U `[unit, state, hidden]`, and the value at
    silence `[sweep, unit, state, 1]`.
    """
    if torch.is_grad_enabled():
        return _Sweep.apply(route, states, *weights)  # type: ignore[no-untyped-call]
    return _forward(states, route, weights, None)


def _forward(states: Tensor, route: Route, weights: Sequence[Tensor], tape: Tape | None) -> Tensor:
    states, size = states.clone(), states.shape[1]
    for number, turn in route.visits:
        into, bias, out, silence = weights[4 * turn.bucket : 4 * turn.bucket + 4]
        at, own = turn.within, states[turn.units]
        heard = route.blankets(turn).heard(states)
        mixed = torch.baddbmm(bias[number, at], into[at, :, : turn.width * size], heard)
        inner, linear = mixed.tensor_split([-size], 1)
        hidden = silu(inner)
        update = torch.baddbmm(linear, out[at], hidden).sub_(silence[number, at])
        if tape is not None:
            tape.append((own.clone(), inner, hidden))
        own.addcmul_(update, route.free[turn.units])
    return states


class _Sweep(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, route: Route, states: Tensor, *weights: Tensor) -> Tensor:
        context.route, context.tape = route, []
        context.weights = [weight.detach() for weight in weights]
        context.save_for_backward(last := _forward(states, route, context.weights, context.tape))
        return last

    @staticmethod
    def backward(context: Any, *outputs: Tensor) -> tuple[Tensor | None, ...]:
        route, weights = context.route, context.weights
        states, d_states = context.saved_tensors[0].clone(), outputs[0].clone()
        size = states.shape[1]
        gradients = [torch.zeros_like(weight) for weight in weights]
        visited = zip(route.visits, context.tape, strict=True)
        for (number, turn), (earlier, inner, hidden) in reversed(list(visited)):
            states[turn.units] = earlier
            own = slice(4 * turn.bucket, 4 * turn.bucket + 4)
            into, _, out, _ = weights[own]
            d_into, d_bias, d_out, _ = gradients[own]
            at, inputs = turn.within, turn.width * size

            d_update = d_states[turn.units] * route.free[turn.units]
            d_out[at].baddbmm_(d_update, hidden.mT)
            d_inner = torch.ops.aten.silu_backward(torch.bmm(out[at].mT, d_update), inner)
            d_mixed = torch.cat([d_inner, d_update], 1)
            torch.sum(d_mixed, -1, keepdim=True, out=d_bias[number, at])
            d_into[at, :, :inputs].add_(
                route.blankets(turn).pass_back(states, into[at, :, :inputs], d_mixed, d_states)
            )
        # The value at silence enters as the bias of the linear part does, but for its sign.
        gradients[3::4] = [-d_bias[:, :, -size:] for d_bias in gradients[1::4]]
        return None, d_states, *gradients
