"""The training loop, and when it stops."""

import copy
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from ngm.models.checkpoints import Checkpoint
from ngm.models.gradients import Gradients
from ngm.models.masking import Questions
from ngm.models.optimiser import Optimiser, Pace
from ngm.models.parallel import accumulate
from ngm.progress import Reporter
from ngm.significance import is_worse
from ngm.tables.bins import Floats, Integers
from ngm.tables.column import Record
from ngm.tables.training_rows import TrainingRows
from ngm.tables.weights import repeats_needed, resampled

_WARM_UP_STEPS = 20
_COOLING_SHARE = 0.7
_SPIKE, _MOST_SPIKES, _SLOWER = 10, 3, 0.6
_CHECKS = 20
_PATIENCE = 5
_MOST_HELD_OUT = 1_000
_CHECKED_ROWS = 2_000


class Learner(nn.Module, ABC):
    """A network that `descend` can train."""

    pace = Pace()
    is_replayable = True  # see `Gradients`
    largest_setback = 0.002  # few held-out rows prove little, but that is no licence to overfit

    @abstractmethod
    def objective(self, questions: Questions) -> Tensor:
        """What training minimises."""

    @abstractmethod
    def losses(self, questions: Questions) -> Tensor:
        """Each `[member, row]`'s loss per value, without any penalty."""

    def settings(self) -> dict[str, Any]:
        """The attributes besides its weights that training changes."""
        return {}

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


class Plan(Record):
    """How long and how hard to train. It follows from the table's shape alone."""

    members: int
    batch: int
    steps: int
    weight_decay: float


def batch_for(rows: int, most: int) -> int:
    return int(np.clip(2 ** round(0.6 * math.log2(rows) + 0.6), 64, most))


@dataclass(frozen=True)
class Folds:
    """`[member, row]` indices. Each member holds out other rows, so every row is learned from."""

    training: Integers
    held_out: Integers

    @classmethod
    def draw(cls, rows: TrainingRows, members: int, rng: np.random.Generator) -> Self:
        """Weighted rows are repeated after the split, so that none is on both sides."""
        order = rng.permutation(len(rows))
        size = min(len(rows) // 10, _MOST_HELD_OUT)
        shifted = np.stack([np.roll(order, -member * size) for member in range(members)])
        parts = [shifted[:, size:], shifted[:, :size]]
        if (weights := rows.weights) is not None:
            for at, times in enumerate([repeats_needed(weights), 2]):
                drawn = [own[resampled(weights[own], times * len(own))] for own in parts[at]]
                parts[at] = rng.permuted(drawn, axis=1)
        return cls(*parts)


class HeldOut:
    """Fixed questions about `[member, row]` held-out rows. Few rows are asked about repeatedly."""

    def __init__(self, coded: TrainingRows, rows: Integers, rng: np.random.Generator) -> None:
        self._shape = len(rows), -1, rows.shape[1]
        repeated = np.tile(rows, max(1, _CHECKED_ROWS // rows.size))
        self._batches = [
            Questions.about(coded, at, rng)
            for at in np.array_split(repeated, math.ceil(repeated.size / 1_024), axis=1)
        ]

    @torch.no_grad()
    def losses(self, network: Learner) -> Floats:
        """Each `[member, row]`'s loss per value."""
        losses = torch.cat([network.losses(b.to(network.device)) for b in self._batches], 1)
        return np.asarray(losses.view(self._shape).mean(1).double().cpu())


def descend(
    network: Learner,
    questions: Iterator[Questions],
    plan: Plan,
    reporter: Reporter,
    notes: dict[str, Any],
) -> Iterator[tuple[int, bool]]:
    """Take the plan's steps. After each, yield its number and whether a check is due.

    The caller's `notes` are saved with each checkpoint and restored from it. "stop" there ends it.
    If training blows up, it goes on more slowly from their "kept" weights.
    """
    optimiser, first = Optimiser(network, network.pace, plan.weight_decay), next(questions)
    questions = itertools.chain([first], questions)
    checkpoint, step = Checkpoint([*network.parameters(), first.cells, first.hidden]), 0
    if saved := checkpoint.saved():
        network.load_state_dict(saved["weights"])
        optimiser.restore(saved["optimiser"])
        notes.update(saved["notes"])
        vars(network).update(saved["settings"])
        for _ in range(step := saved["step"]):  # drawn again, to bring the generator to that point
            next(questions)
        reporter.resume(step, skipped=plan.steps - step if notes.get("stop") else 0)
    gradients = Gradients(network, network.objective, network.is_replayable)
    while step < plan.steps and not notes.get("stop"):
        step += 1
        cooling = (1 - (step - 1) / plan.steps) / _COOLING_SHARE
        accumulate(gradients, next(questions))
        if network.pace.orthogonal and _has_blown_up(optimiser.gradient_size(), notes):
            network.load_state_dict(notes["kept"])
            optimiser.forget()
            notes["pace"] = notes.get("pace", 1) * _SLOWER
        optimiser.step(notes.get("pace", 1) * min(1, step / _WARM_UP_STEPS, cooling))
        yield step, step * _CHECKS % plan.steps < _CHECKS
        if checkpoint.is_due(is_last=step == plan.steps or notes.get("stop", False)):
            state = {"weights": network.state_dict(), "optimiser": optimiser.state}
            checkpoint.save(state | {"settings": network.settings(), "notes": notes, "step": step})


def _has_blown_up(gradient: float, notes: dict[str, Any]) -> bool:
    """Orthogonal steps never shrink, and can raise the gain along a sweep until messages explode.

    One large gradient may come from an odd row. Several in a row do not.
    """
    usual = notes.get("usual_gradient") or gradient
    if gradient <= _SPIKE * usual:
        notes.update(usual_gradient=usual**0.95 * gradient**0.05, spikes=0)
        return False
    notes["spikes"] = notes.get("spikes", 0) + 1
    if has_blown_up := notes["spikes"] >= _MOST_SPIKES or not math.isfinite(gradient):
        notes.update(usual_gradient=None, spikes=0, failed_checks=0)
    return has_blown_up


def train(
    network: Learner,
    questions: Iterator[Questions],
    held_out: HeldOut,
    plan: Plan,
    reporter: Reporter,
) -> dict[str, Tensor]:
    """Return a running average of the weights, from the last check that showed no overfitting."""
    average = copy.deepcopy(network).eval().requires_grad_(False)
    notes: dict[str, Any] = {
        "average": (averaged := average.state_dict()),
        "least": held_out.losses(average).tolist(),
        "kept": snapshot(average),
        "failed_checks": 0,
    }
    for step, check in descend(network, questions, plan, reporter, notes):
        if notes["average"] is not averaged:  # restored
            average.load_state_dict(notes["average"])
            notes["average"] = averaged
        for own, weight in zip(average.parameters(), network.parameters(), strict=True):
            own.lerp_(weight.detach(), max(0.02, 5 / (4 + step)))
        loss = None
        if check:
            losses = held_out.losses(average)
            loss, least = float(losses.mean()), min(np.array(notes["least"]), losses, key=np.mean)
            notes.update(least=least.tolist(), failed_checks=notes["failed_checks"] + 1)
            # Later weights are the more settled, so they win unless they are measurably worse.
            if not is_worse(losses, least) and loss - least.mean() < network.largest_setback:
                notes.update(kept=snapshot(average), failed_checks=0)
        notes["stop"] = notes["failed_checks"] >= _PATIENCE
        reporter.step(loss, skipped=plan.steps - step if notes["stop"] else 0)
    return notes["kept"]


def torch_generator(rng: np.random.Generator) -> torch.Generator:
    return torch.Generator().manual_seed(int(rng.integers(2**62)))


def snapshot(network: Learner) -> dict[str, Tensor]:
    return {name: weight.to("cpu", copy=True) for name, weight in network.state_dict().items()}
