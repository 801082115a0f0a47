"""Projection modules: each variable's value in, as a state vector, and its distribution out."""

import bisect
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from ngm.tables.encoding import BLANK, Coding

_SIZE_LIMITS = (2, 6, 16, 40, 64, 128, 256)
_IMPOSSIBLE = -1e9
_MEAN_ERROR_WEIGHT = 0.5

Everyone = slice(None)


def group_by_shape(codings: Sequence[Coding]) -> list[list[int]]:
    """Variables that can share tensors without much padding."""
    groups: dict[tuple[bool, int], list[int]] = {}
    for variable, coding in enumerate(codings):
        shape = coding.column.kind == "category", bisect.bisect_left(_SIZE_LIMITS, coding.size)
        groups.setdefault(shape, []).append(variable)
    return [groups[shape] for shape in sorted(groups)]


class Projection(nn.Module):
    """Encoders and heads for a group of like variables, one unit for each variable and member.

    A head starts at the table's frequencies. A category adds a logit for each state. A number or
    ordered column adds a Gaussian term in its normal score z, and smooth bumps:

        log frequency + z² / 2 - precision * (z - mean)² / 2 + bumps

    Whether the value is recorded at all has a logit of its own.
    """

    def __init__(self, codings: Sequence[Coding], members: int, state: int, hidden: int) -> None:
        super().__init__()
        self.cells = max(coding.size for coding in codings)
        self.smooth = codings[0].column.kind != "category"
        self.has_blanks = any(coding.blanks for coding in codings)

        def stacked(arrays: list[np.ndarray], filler: float) -> Tensor:
            tensors = [torch.tensor(array, dtype=torch.float32) for array in arrays]
            padded = [pad(t, (0, 0, 0, self.cells - len(t)), value=filler) for t in tensors]
            return torch.stack(padded).repeat_interleave(members, 0)

        shares = [np.array(coding.counts)[:, None] / sum(coding.counts) for coding in codings]
        self.base_logits = stacked([np.log(share) for share in shares], _IMPOSSIBLE)
        odds = torch.tensor([coding.blanks / sum(coding.counts) for coding in codings])
        self.blank_logits = odds.log().clamp(min=_IMPOSSIBLE).repeat_interleave(members)[:, None]
        units, features = len(codings) * members, self.cells
        if self.smooth:
            self.features = stacked([coding.smooth_features() for coding in codings], 0)
            z, features = self.features[..., :1], self.features.shape[-1]
            self.terms = torch.cat([z, -(z**2) / 2, self.features[..., 2:]], -1)
            self.distinctness = stacked([c.distinctness()[:, None] / 2 for c in codings], 0).mT
            self.quirks = nn.Parameter(torch.zeros(units, state, self.cells))

        self.encoder = nn.Parameter(torch.empty(units, state, features + 1))
        self.head = nn.Parameter(torch.zeros(units, features + 1, hidden))

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> None:
        self.encoder.copy_(0.7 * torch.randn(self.encoder.shape, generator=generator))
        if self.smooth:  # start close to linear, and bend only where the data ask for it
            self.encoder[..., :2] *= 0.7
            self.encoder[..., 2:-1] *= 0.2

    def encode(self, cells: Tensor, positions: Tensor) -> Tensor:
        """`[unit, row]` values as `[unit, state, row]` states."""
        table: Tensor = self.encoder
        if self.smooth:
            recorded = table[..., :-1] @ self.features.mT + self.quirks * self.distinctness
            table = torch.cat([recorded, table[..., -1:]], -1)

        def look_up(index: Tensor) -> Tensor:
            index = index.masked_fill(cells == BLANK, self.cells)
            return table.gather(2, index[:, None].expand(-1, table.shape[1], -1))

        below = positions.long()
        if not self.smooth:
            return look_up(below)
        above = positions.ceil().long()
        return look_up(below).lerp(look_up(above), (positions - below)[:, None])

    def decode(self, hidden: Tensor, units: Tensor | slice = Everyone) -> tuple[Tensor, Tensor]:
        """Log probabilities `[unit, cell, row]` if recorded, and the `[unit, row]` blank logit."""
        outputs = self.head[units] @ hidden
        logits, blank = outputs.split([outputs.shape[1] - 1, 1], 1)
        if self.smooth:
            mean, log_precision, bumps = logits.split([1, 1, logits.shape[1] - 2], 1)
            precision = log_precision.clamp(-4, 8).exp()
            weights = torch.cat([mean * precision, precision - 1, bumps], 1)
            logits = torch.baddbmm(self.base_logits[units], self.terms[units], weights)
        else:
            logits = logits + self.base_logits[units]
        return logits.log_softmax(1), blank[:, 0] + self.blank_logits[units]

    def loss(self, hidden: Tensor, cells: Tensor) -> Tensor:
        """The `[unit, row]` log loss, averaged over `[unit, answer, row]` true cells.

        In training, a number also pays for the squared error of its mean. That is a proper score
        too, and it keeps the head attentive to tails that the log loss hardly notices.
        """
        log_probabilities, blank_logit = self.decode(hidden)
        recorded = cells.clamp(min=0)
        loss = -log_probabilities.gather(1, recorded)
        if self.smooth and self.training:
            values = self.features[:, None, :, 1]
            error = values @ log_probabilities.exp() - values.gather(
                2, recorded.flatten(1)[:, None]
            ).view_as(loss)
            loss = loss + _MEAN_ERROR_WEIGHT * error**2
        if not self.has_blanks:
            return loss.mean(1)
        blank = (cells == BLANK).float()
        blank_loss = binary_cross_entropy_with_logits(blank_logit, blank.mean(1), reduction="none")
        return (loss * (1 - blank)).mean(1) + blank_loss
