"""One dense network that sees the findings, with zeros for the rest, and answers for everything."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad, silu

from ngm.models.batches import for_members, in_batches
from ngm.models.masking import Questions
from ngm.models.projections import Projections
from ngm.models.training import Learner
from ngm.tables.bins import Floats
from ngm.tables.encoding import Coding
from ngm.tables.findings import UNKNOWN, Findings

_CODE = 6
_FEATURES = 8
_LONE_WEIGHT = 2.0
_ROWS_PER_BATCH = 1_024


class MaskedNetwork(Learner):
    """An ensemble of networks with two hidden layers, evaluated as one batch.

    Given statements, it is trained by REG if it has a `penalty_weight`, and else by COR.
    """

    # A dense network learns rare states late, so only a measurable setback may stop it.
    largest_setback = math.inf

    def __init__(self, codings: Sequence[Coding], members: int, width: int) -> None:
        super().__init__()
        self.members = members
        self.penalty_weight: float | None = None
        self.projections = Projections(codings, members, _CODE, _FEATURES)
        self.first = nn.Parameter(torch.zeros(members, width, len(codings) * _CODE))
        self.second = nn.Parameter(torch.zeros(members, width, width))
        self.last = nn.Parameter(torch.zeros(members, len(codings) * _FEATURES, width))
        self.biases = nn.Parameter(torch.zeros(2, members, width, 1))

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> None:
        self.projections.initialise(generator)
        for weight in (self.first, self.second, self.last):
            weight.copy_(torch.randn(weight.shape, generator=generator) * weight.shape[-1] ** -0.5)
        self.biases.copy_(0.3 * torch.randn(self.biases.shape, generator=generator))

    def objective(self, questions: Questions) -> Tensor:
        rows = questions.cells, questions.positions, questions.hidden
        penalty: Tensor | float = 0
        if (statements := questions.statements) is None:
            features = self._features(*rows)
        else:
            both = self._features(*map(torch.dstack, zip(rows, statements[:3], strict=True)))
            features, of_twins = both.chunk(2, dim=2)
            if self.penalty_weight is None:
                separated = self._by_unit(statements.separated)
                features = torch.where(separated, of_twins, features)
            else:
                gaps = self.projections.gaps(both) * statements.separated
                penalty = self.penalty_weight * gaps.sum()
        return (self._log_losses(features, questions).sum() + penalty) / features.shape[-1]

    def losses(self, questions: Questions) -> Tensor:
        features = self._features(questions.cells, questions.positions, questions.hidden)
        return 2 * self._log_losses(features, questions).mean(0)  # half of the values are hidden

    @torch.inference_mode()
    def conditionals(self, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        """For each target, `[member, row, cell]` probabilities with blank as the last cell."""
        asked = torch.tensor(np.isin(self.projections.order, targets), device=self.device)

        def answer(part: Findings) -> list[Tensor]:
            cells, positions = for_members(part, self.members, self.device)
            features = self._features(cells, positions, cells == UNKNOWN, asked)
            return self.projections.answers(features, targets)

        return in_batches(answer, findings, _ROWS_PER_BATCH)

    def _features(
        self, cells: Tensor, positions: Tensor, hidden: Tensor, asked: Tensor | None = None
    ) -> Tensor:
        """`[unit, feature, row]`. They are zero without findings, which leaves the base rates."""
        codes = self.projections.encode(cells, positions) * self._by_unit(~hidden)
        inputs = codes.unflatten(0, (-1, self.members)).transpose(0, 1).flatten(1, 2)
        inputs = pad(inputs, (0, 1))  # one more row, without findings
        state = silu(torch.baddbmm(self.biases[0], self.first, inputs))
        state = state + silu(torch.baddbmm(self.biases[1], self.second, state))
        last = self.last if asked is None else self.last[:, asked.repeat_interleave(_FEATURES)]
        outputs = last @ (state[..., :-1] - state[..., -1:])
        return outputs.unflatten(1, (-1, _FEATURES)).transpose(0, 1).flatten(0, 1)

    def _by_unit(self, flags: Tensor) -> Tensor:
        return self.projections.by_unit(flags)[:, None]

    def _log_losses(self, features: Tensor, questions: Questions) -> Tensor:
        masked, lone = features.tensor_split([questions.fair], 2)
        losses = self.projections.losses(masked, questions.cells[:, :, None, : questions.fair])
        if questions.answers is not None:
            lone_losses = self.projections.losses(lone, questions.answers)
            losses = torch.dstack([losses, _LONE_WEIGHT * lone_losses])
        return losses * questions.hidden
