"""The training loop, and how long it runs."""

import copy
import math
import time
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ngm.models.masking import Questions, training_questions
from ngm.models.network import Network
from ngm.progress import OnProgress, Progress
from ngm.tables.bins import Floats, Integers
from ngm.tables.encoding import Findings
from ngm.tables.schema import Record

_SMALL_TABLE = 2_000
_LEARNING_RATE = 0.015
_WARM_UP_STEPS = 20
_COOLING_SHARE = 0.7
_CHECKS = 20
_PATIENCE = 5
_LARGEST_SETBACK = 0.002  # few held-out rows prove little, but that is no licence to overfit
_MOST_HELD_OUT = 1_000
_CHECKED_ROWS = 2_000


class Plan(Record):
    """How long and how hard to train. It follows from the table's shape alone."""

    members: int
    batch: int
    steps: int
    weight_decay: float

    @classmethod
    def for_table(cls, rows: int, variables: int) -> Self:
        small = rows < _SMALL_TABLE
        batch = int(np.clip(2 ** round(0.6 * math.log2(rows) + 0.6), 64, 512))
        # With rows to spare, gradient noise limits accuracy; a narrow table can afford less of it.
        widening = 1 if small or variables > 12 else 2 if variables > 6 else 4
        return cls(
            members=5 if small else 2,
            batch=batch * widening,
            steps=int(np.clip(6 * math.sqrt(rows), 300, 900)),
            weight_decay=float(np.clip(600 / rows, 0.01, 1)),
        )

    def learning_rate(self, step: int) -> float:
        cooling = (1 - (step - 1) / self.steps) / _COOLING_SHARE
        return _LEARNING_RATE * min(1, step / _WARM_UP_STEPS, cooling)


@dataclass(frozen=True)
class Folds:
    """`[member, row]` indices. Each member holds out other rows, so every row is learned from."""

    training: Integers
    held_out: Integers

    @classmethod
    def draw(cls, rows: int, members: int, rng: np.random.Generator) -> Self:
        order = rng.permutation(rows)
        size = min(rows // 10, _MOST_HELD_OUT)
        shifted = np.stack([np.roll(order, -member * size) for member in range(members)])
        return cls(shifted[:, size:], shifted[:, :size])


def train(
    network: Network,
    findings: Findings,
    folds: Folds,
    plan: Plan,
    rng: np.random.Generator,
    on_progress: OnProgress | None,
) -> dict[str, Tensor]:
    """Return a running average of the weights, from the last check that showed no overfitting."""
    device = next(network.parameters()).device
    optimiser = _optimiser(network, plan.weight_decay)
    average = copy.deepcopy(network).eval().requires_grad_(False)
    held_out = _HeldOut(findings, folds.held_out, rng, device)
    least, kept, failed_checks = held_out.losses(average), _snapshot(average), 0
    questions = training_questions(findings, folds.training, plan.batch, rng)
    started = time.monotonic()
    for step in range(1, plan.steps + 1):
        for group in optimiser.param_groups:
            group["lr"] = plan.learning_rate(step)
        optimiser.zero_grad()
        network.objective(next(questions).to(device)).backward()
        optimiser.step()
        for averaged, weight in zip(average.parameters(), network.parameters(), strict=True):
            averaged.lerp_(weight.detach(), max(0.02, 5 / (4 + step)))

        loss = None
        if step * _CHECKS % plan.steps < _CHECKS:
            losses = held_out.losses(average)
            loss, least = float(losses.mean()), min(least, losses, key=np.mean)
            failed_checks += 1
            # Later weights are the more settled, so they win unless they are measurably worse.
            if not is_worse(losses, least) and loss - least.mean() < _LARGEST_SETBACK:
                kept, failed_checks = _snapshot(average), 0
        steps = step if failed_checks >= _PATIENCE else plan.steps
        if on_progress is not None:
            left = (time.monotonic() - started) / step * (steps - step)
            on_progress(Progress(step=step, steps=steps, seconds_left=left, held_out_loss=loss))
        if step == steps:
            break
    return kept


def is_worse(losses: Floats, others: Floats) -> bool:
    """Whether losses exceed others on the same rows by two standard errors. NaN counts as worse."""
    gaps = losses - others
    return not gaps.mean() <= 2 * gaps.std() / math.sqrt(gaps.size)


class _HeldOut:
    """Fixed questions about the held-out rows. Few rows are asked about several times."""

    def __init__(
        self, findings: Findings, rows: Integers, rng: np.random.Generator, device: torch.device
    ) -> None:
        self._shape = len(rows), -1, rows.shape[1]
        repeated = np.tile(rows, max(1, _CHECKED_ROWS // rows.size))
        self._batches = [
            Questions.about(findings, at, rng).to(device)
            for at in np.array_split(repeated, math.ceil(repeated.size / 1_024), axis=1)
        ]

    @torch.no_grad()
    def losses(self, network: Network) -> Floats:
        """Each `[member, row]`'s log loss per value."""
        losses = torch.cat([network.log_losses(batch) for batch in self._batches], 1)
        return np.asarray(losses.view(self._shape).mean(1).double().cpu())


def _optimiser(network: Network, weight_decay: float) -> torch.optim.Optimizer:
    named = list(network.named_parameters())
    groups = [
        {"params": [w for name, w in named if "bias" not in name], "weight_decay": weight_decay},
        {"params": [w for name, w in named if "bias" in name], "weight_decay": 0},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)


def _snapshot(network: Network) -> dict[str, Tensor]:
    return {name: weight.to("cpu", copy=True) for name, weight in network.state_dict().items()}
