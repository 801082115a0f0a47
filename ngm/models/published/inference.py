"""Algorithm 2. Rows are solved together, but each stops by itself, so none affects another."""

import torch
from torch import Tensor

from ngm.models.published.network import NeuralView

_TOLERANCE = 1e-6
_MOST_PASSES = 50
_MOST_STEPS = 200
_STEP_SIZE = 0.05  # falling to zero, the steps can add up to five standard deviations


def by_message_passing(view: NeuralView, start: Tensor, known: Tensor) -> Tensor:
    """The outputs, after feeding those of unknown variables back in until they settle."""
    fixed = known[view.inputs.owners]
    outputs = start.new_empty(len(view.outputs), start.shape[1])
    rows, values = torch.arange(start.shape[1]), start
    for _ in range(_MOST_PASSES):
        outputs[:, rows] = latest = view.outputs.clamped(view(values.to(view.device)).cpu())
        following = torch.where(fixed, values, view.feedback(latest))
        moving = (following - values).square().sum(0) > _TOLERANCE
        if not moving.any():
            break
        rows, values, fixed = rows[moving], following[:, moving], fixed[:, moving]
    return outputs


def by_gradient(view: NeuralView, start: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    """The inputs, after moving the unknown ones until the outputs reproduce the known `truth`."""
    free, scored = ~known[view.inputs.owners], known[view.outputs.owners]
    values, result = start.clone().requires_grad_(), start.clone()
    optimiser = torch.optim.Adam([values], fused=True)
    moving = torch.ones(start.shape[1], dtype=torch.bool)
    for step in range(_MOST_STEPS):
        with torch.enable_grad():
            losses = ((view(values) - truth).square() * scored).sum(0)
            values.grad = torch.autograd.grad(losses.sum(), values)[0] * free
        if not (moving := moving & (losses > _TOLERANCE)).any():
            break
        optimiser.param_groups[0]["lr"] = _STEP_SIZE * (1 - step / _MOST_STEPS)
        optimiser.step()
        values.copy_(view.inputs.clamped(values))
        result = torch.where(moving, values, result)
    return result
