"""The NGM's network: each variable is a neural function of its Markov blanket.

An observed node holds its encoded value. Unknown and blank nodes relay what they hear (see
`sweeps`). A variable's readout then turns its blanket's states into a distribution. Weights exist
only along edges, so the graph's independences hold by construction.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad, silu

from ngm.models.batches import for_members, in_batches
from ngm.models.hearing import Blankets, mix
from ngm.models.masking import Questions
from ngm.models.optimiser import Pace
from ngm.models.projections import Everyone, Projections
from ngm.models.sweeps import Route, sweep
from ngm.models.training import Learner, Plan, batch_for
from ngm.models.wiring import Bucket, Wiring
from ngm.tables.bins import Floats
from ngm.tables.encoding import Coding
from ngm.tables.findings import BLANK, UNKNOWN, Findings

_STATE = 8
_RELAY_UNITS = 16
_READOUT_UNITS = 32
_FULL_ROW_WEIGHT = 0.3
_CODE_WEIGHT = 0.1
_VALUES_PER_BATCH = 60_000  # units times rows; keeps the states in the processor's cache
_SMALL_TABLE = 2_000


class _Regimen(NamedTuple):
    pace: Pace
    steps: Callable[[int], float]  # for so many rows
    lone_weight: float  # a lone finding is scored on many rows, so it can bear more weight


_USUAL = _Regimen(
    Pace(
        learning_rate=0.022,
        momentum=0.8,
        orthogonal=("relay_in", "readout_in"),
        faster=dict.fromkeys(["encoder", "quirks", "relay_bias", "readout_bias"], 2),
    ),
    steps=lambda rows: np.clip(rows**0.63, 200, 720),
    lone_weight=7,
)
# Notes predict worse after orthogonal steps, and a lone vector is scored on its own row alone.
_WITH_VECTORS = _Regimen(Pace(), lambda rows: np.clip(6 * rows**0.5, 300, 900), lone_weight=5)


def _regimen(codings: Sequence[Coding]) -> _Regimen:
    return _WITH_VECTORS if any(coding.reduction for coding in codings) else _USUAL


class Neighbourhoods(nn.Module):
    """The relay and readout weights of one bucket of units."""

    def __init__(self, bucket: Bucket, sweeps: int) -> None:
        super().__init__()
        self.bucket = bucket
        units, slots = bucket.sources.shape
        relay, readout = _RELAY_UNITS + _STATE, _READOUT_UNITS + _STATE
        self.relay_in = nn.Parameter(torch.zeros(units, relay, slots * _STATE))
        self.relay_bias = nn.Parameter(torch.zeros(sweeps, units, _RELAY_UNITS, 1))
        self.relay_out = nn.Parameter(torch.zeros(units, _STATE, _RELAY_UNITS))
        self.readout_in = nn.Parameter(torch.zeros(units, readout, (slots - 1) * _STATE))
        self.readout_bias = nn.Parameter(torch.zeros(units, _READOUT_UNITS, 1))

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> None:
        fan_in = (self.bucket.degrees * _STATE)[:, None, None]
        for weight, scale in (
            (self.relay_in[:, :_RELAY_UNITS], fan_in**-0.5),
            (self.relay_bias, 0.3),
            (self.relay_out, 0.1 * _RELAY_UNITS**-0.5),
            (self.readout_in, fan_in**-0.5),
            (self.readout_bias, 0.3),
        ):
            weight.copy_(torch.randn(weight.shape, generator=generator)).mul_(scale)

    def relay_weights(self) -> list[Tensor]:
        silence = self.relay_out @ silu(self.relay_bias)
        return [self.relay_in, pad(self.relay_bias, (0, 0, 0, _STATE)), self.relay_out, silence]

    def read(self, states: Tensor, gates: Tensor | None, units: Tensor | slice) -> Tensor:
        """`[unit, feature, row]` features of the units' blankets: hidden units, then linear."""
        blankets = Blankets(
            self.bucket.sources[units, 1:], None if gates is None else gates[units, 1:]
        )
        mixed, bias = mix(states, blankets, self.readout_in[units]), self.readout_bias[units]
        hidden, linear = mixed.split([_READOUT_UNITS, _STATE], 1)
        return torch.cat([silu(hidden + bias) - silu(bias), linear], 1)


class Network(Learner):
    """An ensemble of message-passing networks on one graph, evaluated as one batch."""

    def __init__(self, codings: Sequence[Coding], wiring: Wiring) -> None:
        super().__init__()
        self.pace, _, self._lone_weight = _regimen(codings)
        self.wiring = wiring
        self.members = wiring.members
        self.projections = Projections(codings, self.members, _STATE, _READOUT_UNITS + _STATE)
        self._neighbourhoods = [Neighbourhoods(b, wiring.sweeps) for b in wiring.buckets]
        self.neighbourhoods = nn.ModuleList(self._neighbourhoods)
        self._projected = wiring.unit_of[self.projections.order].flatten()
        self._last: tuple[bytes, dict[int, Floats]] = b"", {}
        self._units = (wiring.nodes + 1) * self.members  # with the silent padding units

    @staticmethod
    def plan_for(codings: Sequence[Coding], rows: int) -> Plan:
        small = rows < _SMALL_TABLE
        # With rows to spare, gradient noise limits accuracy; a narrow table can afford less of it.
        widening = 1 if small or len(codings) > 12 else 2 if len(codings) > 6 else 4
        return Plan(
            members=5 if small else 2,
            batch=batch_for(rows, 512) * widening,
            steps=int(_regimen(codings).steps(rows)),
            weight_decay=float(np.clip(600 / rows, 0.01, 1)),
        )

    def initialise(self, generator: torch.Generator) -> None:
        self.projections.initialise(generator)
        for neighbourhood in self._neighbourhoods:
            neighbourhood.initialise(generator)

    def objective(self, questions: Questions) -> Tensor:
        losses, states, encoded = self._answer(questions)
        # Half of a hidden node's state should resemble its value's code. That local target lets
        # every link of a long path learn at once.
        gaps = (states - encoded.detach())[: -self.members, : _STATE // 2].square().sum(1)
        coded = self._by_unit(questions.hidden & (questions.cells != BLANK), False)
        return (losses.sum() + _CODE_WEIGHT * (gaps * coded).sum()) / losses.shape[1]

    def losses(self, questions: Questions) -> Tensor:
        """Each `[member, row]`'s log loss, per value that an average row is asked for."""
        return self._answer(questions)[0] / (len(questions.cells) * (0.5 + _FULL_ROW_WEIGHT))

    @torch.inference_mode()
    def conditionals(self, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        """For each target, `[member, row, cell]` probabilities with blank as the last cell."""
        if len(findings) == 1 and not self.training:
            # One click asks about the same row again, for its intervals and its answer card.
            key, (last, known) = findings.cells.tobytes() + findings.positions.tobytes(), self._last
            if key != last or not known.keys() >= set(targets):
                answers = (answer.numpy() for answer in self._conditionals(findings, targets))
                self._last = key, (known := dict(zip(targets, answers, strict=True)))
            return [known[target].copy() for target in targets]
        rows = max(256, _VALUES_PER_BATCH // self._units) * (1 if self.device.type == "cpu" else 16)
        return in_batches(lambda part: self._conditionals(part, targets), findings, rows)

    def _conditionals(self, findings: Findings, targets: Sequence[int]) -> list[Tensor]:
        cells, positions = for_members(findings, self.members, self.device)
        encoded = self._encode(cells, positions)
        states, gates = self._pass_messages(encoded, cells != UNKNOWN, cells == BLANK, targets)
        wanted = torch.zeros(self._units, dtype=torch.bool, device=self.device)
        wanted[self.wiring.unit_of[list(targets)]] = True
        features = self._read(states, gates, wanted)
        place = wanted.cumsum(0) - 1
        units = self.wiring.unit_of[self.projections.grouped(targets)].flatten()
        return self.projections.answers(features[place[units]], targets)

    def _answer(self, questions: Questions) -> tuple[Tensor, Tensor, Tensor]:
        """`[member, row]` losses, the states after the sweeps, and the true values' codes.

        Beside the hidden values, every value is predicted from its complete blanket: one cheap
        pass that teaches all variables at once the question that `predict` asks.
        """
        cells, hidden, answers = questions.cells, questions.hidden, questions.answers
        fair = questions.fair
        encoded = self._encode(cells, questions.positions)
        states, gates = self._pass_messages(encoded, ~hidden, cells == BLANK)
        # One pass reads and scores both, with every gate open for the complete rows.
        together = torch.cat([encoded[..., :fair], states], 2)
        gates = gates and [pad(own, (fair, 0), value=1) for own in gates]
        features = self._read(together, gates, None).index_select(0, self._projected)
        both, lone = features.split([2 * fair, cells.shape[-1] - fair], 2)
        truth = cells[:, :, None, :fair].repeat(1, 1, 1, 2)
        complete, masked = self.projections.losses(both, truth).chunk(2, dim=2)
        losses = (_FULL_ROW_WEIGHT * complete + masked * hidden[..., :fair]).sum(0)
        if answers is not None:
            lone_losses = (self.projections.losses(lone, answers) * hidden[..., fair:]).sum(0)
            losses = torch.hstack([losses, self._lone_weight * lone_losses])
        return losses, states, encoded

    def _by_node(self, flags: Tensor, hidden_nodes: bool) -> Tensor:
        """Extend `[variable, member, row]` flags to the nodes that have no column."""
        return pad(flags, (0, 0, 0, 0, 0, self.wiring.nodes - len(flags)), value=hidden_nodes)

    def _by_unit(self, flags: Tensor, hidden_nodes: bool) -> Tensor:
        return self._by_node(flags, hidden_nodes).flatten(0, 1)[self.wiring.node_major].float()

    def _encode(self, cells: Tensor, positions: Tensor) -> Tensor:
        states = positions.new_zeros(self._units, _STATE, cells.shape[-1])
        return states.index_copy_(0, self._projected, self.projections.encode(cells, positions))

    def _pass_messages(
        self, encoded: Tensor, observed: Tensor, blank: Tensor, targets: Sequence[int] | None = None
    ) -> tuple[Tensor, list[Tensor] | None]:
        free = ~observed | blank
        seen = self._by_node(observed, False)
        relays = None
        if targets is not None:
            updating = self._by_node(free, True).any(2)[:, 0]
            relays = self.wiring.relays(targets, seen.any(2)[:, 0], updating)
        gates = self.wiring.open_gates(seen)
        route = Route(self.wiring.visits(relays), self._by_unit(free, True)[:, None], gates)
        known = pad(self._by_unit(observed, False), (0, 0, 0, self.members))[:, None]
        weights = [weight for part in self._neighbourhoods for weight in part.relay_weights()]
        return sweep(encoded * known, route, weights), gates

    def _read(self, states: Tensor, gates: list[Tensor] | None, wanted: Tensor | None) -> Tensor:
        return torch.cat(
            [
                part.read(
                    states,
                    gates[number] if gates else None,
                    Everyone if wanted is None else wanted[part.bucket.units],
                )
                for number, part in enumerate(self._neighbourhoods)
            ]
        )
