"""Algorithm 1: fit the rows freely, then go on under the graph's penalty."""

import math
from typing import Any

import numpy as np
import torch

from ngm.errors import InputError
from ngm.models.masking import Questions, shuffled
from ngm.models.published.inference import by_message_passing
from ngm.models.published.network import NeuralView
from ngm.models.training import Folds, HeldOut, Plan, descend, snapshot
from ngm.progress import OnProgress, Reporter
from ngm.tables.column import Record
from ngm.tables.findings import UNKNOWN
from ngm.tables.training_rows import TrainingRows

_BATCH = 256
_PROXIMAL_STEPS = 50  # a long proximal start only teaches each variable to copy itself
_SETTLING_SHARE = 0.3  # until then the penalty has yet to close the forbidden paths
_HIDDEN_SHARE = 0.25
_CHECKED_ROWS = 500


class Check(Record):
    """A point of the loss curves.

    `training` and `held_out` are regression losses, and `inference` is the same error for held-out
    values that the network is not shown. `penalty_weight` is λ, and 0 during the proximal start.
    """

    step: int
    training: float
    held_out: float
    inference: float
    structure: float
    penalty_weight: float


def learn(
    view: NeuralView,
    coded: TrainingRows,
    folds: Folds,
    rng: np.random.Generator,
    on_progress: OnProgress | None,
) -> list[Check]:
    """Train `view`, and leave it with the penalised weights that infer hidden values best.

    The regression loss cannot choose them: it is least where a variable copies its own input.
    """
    rows = folds.training.shape[1]
    batch = min(rows, _BATCH)
    epoch = math.ceil(rows / batch)
    usual = [_PROXIMAL_STEPS, int(np.clip(20 * math.sqrt(rows), 1_500, 5_000))]
    phases = [count * epoch for count in view.options.epochs or ()] or usual
    questions = (Questions.about(coded, at, rng) for at in shuffled(folds.training, batch, rng))
    examiner = _Examiner(coded, folds, rng)
    reporter = Reporter(sum(phases), on_progress)
    notes: dict[str, Any] = {"checks": [], "least": math.inf, "kept": snapshot(view)}
    for before, steps in zip([0, phases[0]], phases, strict=True):
        if before:
            view.set_penalty_weights()
        plan = Plan(members=1, batch=batch, steps=steps, weight_decay=0)
        for step, due in descend(view, questions, plan, reporter, notes):
            if before and step % epoch == 0:
                view.set_penalty_weights()
            # The proximal start is short, and one point shows where it ends.
            error = None
            if due and (before > 0 or step == steps):
                notes["checks"].append((check := examiner.check(view, before + step)).model_dump())
                error = check.inference
                if before and step > steps * _SETTLING_SHARE and error < notes["least"]:
                    notes.update(least=error, kept=snapshot(view))
            reporter.step(error)
    view.load_state_dict(notes["kept"])
    return list(map(Check.model_validate, notes["checks"]))


class _Examiner:
    def __init__(self, coded: TrainingRows, folds: Folds, rng: np.random.Generator) -> None:
        self._seen = HeldOut(coded, folds.training[:, :_CHECKED_ROWS], rng)
        self._unseen = HeldOut(coded, folds.held_out, rng)
        rows = coded.take(np.resize(folds.held_out, _CHECKED_ROWS))
        self._cells, self._positions = torch.tensor(rows.cells), torch.tensor(rows.positions)
        self._hidden = torch.tensor(rng.random(rows.cells.shape) < _HIDDEN_SHARE)

    @torch.no_grad()
    def check(self, view: NeuralView, step: int) -> Check:
        if not math.isfinite(training := float(self._seen.losses(view).mean())):
            raise InputError("Training diverged. Choose a smaller penalty weight or fewer layers.")
        start = view.inputs.values(self._cells.masked_fill(self._hidden, UNKNOWN), self._positions)
        inferred = by_message_passing(view, start, ~self._hidden)
        truth = view.outputs.values(self._cells, self._positions)
        errors = (inferred - truth) / view.outputs.spreads
        return Check(
            step=step,
            training=training,
            held_out=float(self._unseen.losses(view).mean()),
            inference=float(errors[self._hidden[view.outputs.owners]].square().mean()),
            structure=float(sum(view.structure_losses())),
            penalty_weight=view.penalty_weights[0] if view.penalty_weights else 0,
        )
