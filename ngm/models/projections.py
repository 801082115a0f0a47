"""Projection modules: each variable's value in, as a state vector, and its distribution out."""

import bisect
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from ngm.tables.bins import Floats, Integers
from ngm.tables.cell_features import distinctness, smooth_features
from ngm.tables.encoding import Coding
from ngm.tables.findings import BLANK
from ngm.tables.rows import detail_rows

_SIZE_LIMITS = (2, 6, 16, 40, 64, 128, 256)
_IMPOSSIBLE = -1e9
_VECTOR_NOISE, _VECTOR_GAIN = 0.1, 3.0
_MEAN_ERROR_WEIGHT = 0.5

Everyone = slice(None)


def _group_by_shape(codings: Sequence[Coding]) -> list[list[int]]:
    """Variables that can share tensors without much padding."""
    groups: dict[tuple[int, int], list[int]] = {}
    for variable, coding in enumerate(codings):
        shape = coding.column.kind == "category", bisect.bisect_left(_SIZE_LIMITS, coding.size)
        groups.setdefault((2, variable) if coding.reduction else shape, []).append(variable)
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
        self.smooth = not codings[0].is_unordered
        self.has_blanks = any(coding.blanks for coding in codings)

        def stacked(arrays: list[np.ndarray], filler: float) -> Tensor:
            tensors = [torch.tensor(array, dtype=torch.float32) for array in arrays]
            padded = [pad(t, (0, 0, 0, self.cells - len(t)), value=filler) for t in tensors]
            return torch.stack(padded).repeat_interleave(members, 0)

        shares = [coding.shares[:, None] for coding in codings]
        self.base_logits = stacked([np.log(share) for share in shares], _IMPOSSIBLE)
        # The same change spread over many cells has a smaller square. This makes up for it.
        self.fineness = (1 / self.base_logits.exp().square().sum(1) / 4).clamp(min=1)
        odds = torch.tensor([float(c.frequencies[-1] / c.frequencies[:-1].sum()) for c in codings])
        self.blank_logits = odds.log().clamp(min=_IMPOSSIBLE).repeat_interleave(members)[:, None]
        units, features = len(codings) * members, self.cells
        if (reduction := codings[0].reduction) is not None:
            self.centres = stacked([reduction.centre_array], 0)
            features = self.centres.shape[-1]
        if self.smooth:
            self.features = stacked([smooth_features(coding) for coding in codings], 0)
            z, features = self.features[..., :1], self.features.shape[-1]
            self.terms = torch.cat([z, -(z**2) / 2, self.features[..., 2:]], -1)
            self.distinctness = stacked([distinctness(c)[:, None] / 2 for c in codings], 0).mT
            self.quirks = nn.Parameter(torch.zeros(units, state, self.cells))

        self.encoder = nn.Parameter(torch.empty(units, state, features + 1))
        self.head = nn.Parameter(torch.zeros(units, features + 1, hidden))

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> None:
        self.encoder.copy_(0.7 * torch.randn(self.encoder.shape, generator=generator))
        if self.smooth:  # start close to linear, and bend only where the data ask for it
            self.encoder[..., :2] *= 0.7
            self.encoder[..., 2:-1] *= 0.2

    def codes(self) -> Tensor:
        """`[unit, state, cell]`: the group's cells, then blank."""
        if not self.smooth:
            return self.encoder
        recorded = self.encoder[..., :-1] @ self.features.mT + self.quirks * self.distinctness
        return torch.cat([recorded, self.encoder[..., -1:]], -1)

    def encode(self, cells: Tensor, positions: Tensor) -> Tensor:
        """`[unit, row]` values as `[unit, state, row]` states."""
        table = self.codes()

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

    def probabilities(self, hidden: Tensor, units: Tensor) -> Tensor:
        """`[unit, cell, row]` in double precision: the group's cells, then blank."""
        log_shares, blank_logit = self.decode(hidden, units)
        blank = blank_logit.double().sigmoid()[:, None]
        return torch.cat([log_shares.double().softmax(1) * (1 - blank), blank], 1)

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


class VectorProjection(Projection):
    """For one variable of notes, pictures or embeddings.

    Its state is linear in its code, and its head scores each cluster by the cluster's centre. So
    clusters with like centres learn together, as few rows need.
    """

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> None:
        super().initialise(generator)
        # The state starts as the code's strongest directions, so nothing is mixed or lost at first.
        to_state = self.encoder[..., :-1]
        to_state.mul_(_VECTOR_NOISE).diagonal(dim1=1, dim2=2).add_(_VECTOR_GAIN)

    def codes(self) -> Tensor:
        return torch.cat([self.encoder[..., :-1] @ self.centres.mT, self.encoder[..., -1:]], -1)

    def refined(self, states: Tensor, details: Tensor) -> Tensor:
        """`[member, state, row]` states, moved by `[detail, member, row]` steps from the centre."""
        return torch.baddbmm(states, self.encoder[..., :-1], details.transpose(0, 1))

    def decode(self, hidden: Tensor, units: Tensor | slice = Everyone) -> tuple[Tensor, Tensor]:
        outputs = self.head[units] @ hidden
        logits = torch.baddbmm(self.base_logits[units], self.centres[units], outputs[:, :-1])
        return logits.log_softmax(1), outputs[:, -1] + self.blank_logits[units]


class Single:
    """One variable's part of a projection with one member."""

    def __init__(self, projection: Projection, unit: int, size: int) -> None:
        self._projection, self._unit, self._size = projection, slice(unit, unit + 1), size
        self.codes = projection.codes()[unit][:, [*range(size), BLANK]]

    def encode(self, cells: Integers, positions: Floats) -> Tensor:
        """`[state, row]`."""
        at = self.codes.new_tensor(np.where(cells == BLANK, self._size, positions))
        return self.codes[:, at.long()].lerp(self.codes[:, at.ceil().long()], at.frac())

    def chances(self, features: Tensor) -> Tensor:
        """`[cell, row]` for `[1, feature, row]`, blank last."""
        log_shares, blank_logit = self._projection.decode(features, self._unit)
        blank = blank_logit.sigmoid()
        # The floor keeps clear of denormal numbers, which are very slow.
        recorded = log_shares[0, : self._size].clamp_(min=-25).exp_()
        return torch.cat([recorded.mul_(1 - blank), blank])


class Projections(nn.ModuleList):
    """Every variable's projection. Units run group by group, then by variable, then by member."""

    def __init__(self, codings: Sequence[Coding], members: int, state: int, hidden: int) -> None:
        self._groups = _group_by_shape(codings)
        super().__init__(
            (VectorProjection if codings[group[0]].reduction else Projection)(
                [codings[v] for v in group], members, state, hidden
            )
            for group in self._groups
        )
        self.order = [variable for group in self._groups for variable in group]
        # Indexing by a list would copy it to the device each time.
        self._grouped = torch.tensor(self.order)
        self._ungrouped = self._grouped.argsort()
        self._sizes = [coding.size for coding in codings]
        self._members = members
        self._details = detail_rows(codings)

    def initialise(self, generator: torch.Generator) -> None:
        for projection, _ in self._by_group():
            projection.initialise(generator)

    def encode(self, cells: Tensor, positions: Tensor) -> Tensor:
        """`[variable, member, row]` values as `[unit, state, row]` states."""
        parts = []
        values = self._by_group(), self._parted(cells), self._parted(positions)
        for (projection, group), own, places in zip(*values, strict=True):
            states = projection.encode(own, places)
            if isinstance(projection, VectorProjection) and len(positions) > len(cells):
                details = positions[self._details[group[0]]] * (own >= 0)
                states = projection.refined(states, details)
            parts.append(states)
        return torch.cat(parts)

    def losses(self, features: Tensor, cells: Tensor) -> Tensor:
        """`[variable, member, row]` losses for `[variable, member, answer, row]` true cells."""
        parts = zip(self._split(features), self._parted(cells), strict=True)
        return self._by_variable([projection.loss(part, own) for (projection, part), own in parts])

    def gaps(self, features: Tensor) -> Tensor:
        """`[variable, member, row]` squared distances between two halves of the rows' answers."""
        gaps = []
        for projection, part in self._split(features):
            log_shares, blank_logit = projection.decode(part)
            # The floor keeps the squares clear of denormal numbers, which are very slow.
            recorded = torch.sub(*log_shares.clamp(min=-15).exp().chunk(2, dim=2))
            blank = torch.sub(*blank_logit.sigmoid().chunk(2, dim=1))
            gaps.append(recorded.square().sum(1) * projection.fineness + blank.square())
        return self._by_variable(gaps)

    def single(self) -> dict[int, Single]:
        return {
            variable: Single(projection, unit, self._sizes[variable])
            for projection, group in self._by_group()
            for unit, variable in enumerate(group)
        }

    def by_unit(self, values: Tensor) -> Tensor:
        """`[variable, member, ...]` as `[unit, ...]`."""
        return values.index_select(0, self._grouped).flatten(0, 1)

    def grouped(self, targets: Sequence[int]) -> list[int]:
        asked = set(targets)
        return [variable for variable in self.order if variable in asked]

    def answers(self, features: Tensor, targets: Sequence[int]) -> list[Tensor]:
        """Each target's `[member, row, cell]` probabilities, with blank as the last cell.

        `features` holds the targets' units only, in the order of `grouped(targets)`.
        """
        answers: dict[int, Tensor] = {}
        asked = set(targets)
        for projection, group in self._by_group():
            if variables := [variable for variable in group if variable in asked]:
                flags = np.repeat([v in asked for v in group], self._members)
                chosen = torch.tensor(flags, device=features.device)
                part, features = features.tensor_split([len(variables) * self._members])
                shares = projection.probabilities(part, chosen).mT
                for variable, share in zip(variables, shares.split(self._members), strict=True):
                    recorded = share[..., : self._sizes[variable]]
                    answers[variable] = torch.cat([recorded, share[..., -1:]], 2)
        return [answers[target] for target in targets]

    def _by_group(self) -> Iterator[tuple[Projection, list[int]]]:
        return zip(cast("Sequence[Projection]", self), self._groups, strict=True)

    def _split(self, units: Tensor) -> Iterator[tuple[Projection, Tensor]]:
        parts = units.split([len(group) * self._members for group in self._groups])
        return zip(cast("Sequence[Projection]", self), parts, strict=True)

    def _parted(self, values: Tensor) -> list[Tensor]:
        return [part for _, part in self._split(self.by_unit(values))]

    def _by_variable(self, parts: list[Tensor]) -> Tensor:
        return torch.cat(parts).unflatten(0, (-1, self._members)).index_select(0, self._ungrouped)
