"""Learned message passing. At its turn, each free node adds to its state

    U silu(W x + b) + L x - U silu(b)

where x stacks its own state and those of its blanket. The last term keeps silence silent: a node
that no evidence reaches stays at zero.

The gradient is written out because autograd would copy every state at every turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import silu

from ngm.models.wiring import Turn

Tape = list[tuple[Tensor, Tensor, Tensor]]


@dataclass(frozen=True)
class Route:
    """Who updates when: the visits, `[unit, 1, row]` flags for free units, and the gates."""

    visits: list[tuple[int, Turn]]
    free: Tensor
    gates: list[Tensor] | None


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
    states = states.clone()
    _, size, rows = states.shape
    for number, turn in route.visits:
        into, bias, out, silence = weights[4 * turn.bucket : 4 * turn.bucket + 4]
        at, inputs = turn.within, turn.width * size
        heard = _gated(states.index_select(0, turn.sources), route, turn).view(-1, inputs, rows)
        mixed = torch.baddbmm(bias[number, at], into[at, :, :inputs], heard)
        hidden = silu(mixed[:, :-size])
        update = torch.baddbmm(mixed[:, -size:], out[at], hidden).sub_(silence[number, at])
        states[turn.units].addcmul_(update, route.free[turn.units])
        if tape is not None:
            tape.append((heard, mixed, hidden))
    return states


def _gated(messages: Tensor, route: Route, turn: Turn) -> Tensor:
    if route.gates is not None:
        gates = route.gates[turn.bucket][turn.within, : turn.width]
        messages.view(*gates.shape[:2], -1, gates.shape[-1]).mul_(gates)
    return messages


class _Sweep(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, route: Route, states: Tensor, *weights: Tensor) -> Tensor:
        context.route, context.tape = route, []
        context.weights = [weight.detach() for weight in weights]
        return _forward(states, route, context.weights, context.tape)

    @staticmethod
    def backward(context: Any, *outputs: Tensor) -> tuple[Tensor | None, ...]:
        route, weights = context.route, context.weights
        d_states = outputs[0].clone()
        _, size, rows = d_states.shape
        gradients = [torch.zeros_like(weight) for weight in weights]
        visited = zip(route.visits, context.tape, strict=True)
        for (number, turn), (heard, mixed, hidden) in reversed(list(visited)):
            own = slice(4 * turn.bucket, 4 * turn.bucket + 4)
            into, _, out, _ = weights[own]
            d_into, d_bias, d_out, d_silence = gradients[own]
            at, inputs = turn.within, turn.width * size

            d_update = d_states[turn.units] * route.free[turn.units]
            d_silence[number, at].sub_(d_update.sum(-1, keepdim=True))
            d_out[at].baddbmm_(d_update, hidden.mT)
            d_hidden = torch.bmm(out[at].mT, d_update)
            d_mixed = torch.ops.aten.silu_backward(d_hidden, mixed[:, :-size])
            d_mixed = torch.cat([d_mixed, d_update], 1)
            d_bias[number, at].add_(d_mixed.sum(-1, keepdim=True))
            d_into[at, :, :inputs].add_(torch.bmm(d_mixed, heard.mT))
            d_heard = torch.bmm(into[at, :, :inputs].mT, d_mixed).view(-1, size, rows)
            d_states.index_add_(0, turn.sources, _gated(d_heard, route, turn))
        return None, d_states, *gradients
