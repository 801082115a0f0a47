"""The order in which nodes pass messages, and the index tensors that batch the work.

Tensors are laid out `[unit, feature, row]`. A unit is one ensemble member's copy of one node.
Units are sorted by blanket size and then by turn, so every batch of work is a plain slice.
"""

import bisect
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import networkx as nx
import torch
from torch import Tensor

from ngm.graphs.structure import Structure
from ngm.tables.column import Record

_BUCKET_LIMITS = (3, 6, 10, 17, 26, 40, 64, 128, 256, 512)
_DENSE_DEGREE = 8


class Schedule(Record):
    """Each node's turn in an outward sweep, and the number of sweeps, inward first.

    Neighbours never share a turn, so one sweep carries a finding along a path of any length.
    """

    turns: list[int]
    sweeps: int

    @classmethod
    def of(cls, structure: Structure) -> Self:
        moral = nx.from_dict_of_lists(dict(enumerate(map(sorted, structure.gates()))))
        turns: dict[int, int] = {}
        for node in _outward_order(moral):
            turns[node] = 1 + max((turns[n] for n in moral[node] if n in turns), default=-1)
        # Evidence can force a message the long way round a loop; dense graphs have short cuts.
        dense = 2 * moral.number_of_edges() >= _DENSE_DEGREE * len(moral)
        sweeps = 2 if dense or nx.is_forest(moral) else 4
        return cls(turns=[turns[node] for node in range(len(moral))], sweeps=sweeps)


@dataclass(frozen=True)
class Bucket:
    """Units with blankets of similar size, which share weight tensors."""

    units: slice
    sources: Tensor  # [unit, slot]: the unit itself, its blanket, then the silent padding unit
    slots: slice  # where those slots lie among all slots
    degrees: Tensor


@dataclass(frozen=True)
class Turn:
    """Units of one bucket that update together."""

    nodes: frozenset[int]
    bucket: int
    units: slice
    within: slice  # the same units, counted from the start of the bucket
    width: int
    sources: Tensor


class Wiring:
    """A structure and its schedule, turned into indices for an ensemble of `members`."""

    def __init__(self, structure: Structure, schedule: Schedule, members: int) -> None:
        self.members = members
        self.sweeps = schedule.sweeps
        self._gates = structure.gates()
        self.nodes = len(self._gates)
        size_class = [bisect.bisect(_BUCKET_LIMITS, len(blanket)) for blanket in self._gates]
        order = sorted(range(self.nodes), key=lambda n: (size_class[n], schedule.turns[n]))
        self._place = {node: place for place, node in enumerate(order)}
        self.unit_of = self._units(range(self.nodes)).view(self.nodes, members)
        self.node_major = self.unit_of.flatten().argsort()

        self.buckets: list[Bucket] = []
        turns: list[tuple[int, Turn]] = []
        slots = 0
        for number, (_, group) in enumerate(itertools.groupby(order, size_class.__getitem__)):
            nodes = list(group)
            bucket = self._bucket(nodes, slots)
            slots = bucket.slots.stop
            self.buckets.append(bucket)
            for turn, together in itertools.groupby(nodes, schedule.turns.__getitem__):
                turns.append((turn, self._turn(list(together), number)))
        self._outward = [turn for _, turn in sorted(turns, key=lambda pair: pair[0])]

        self._reach = torch.eye(self.nodes)
        self._gated = any(gate is not None for gates in self._gates for gate in gates.values())
        if self._gated:
            arcs = structure.arcs()
            for node in arcs:
                self._reach[node, list(nx.descendants(arcs, node))] = 1
            self._index_gates()

    def visits(self, nodes: set[int] | None = None) -> list[tuple[int, Turn]]:
        """Every (sweep, turn) in order; with `nodes`, only the turns that update one of them."""
        outward = [turn for turn in self._outward if nodes is None or turn.nodes & nodes]
        return [
            (sweep, turn)
            for sweep in range(self.sweeps)
            for turn in (outward if sweep % 2 else reversed(outward))
        ]

    def open_gates(self, observed: Tensor) -> list[Tensor] | None:
        """For `[node, member, row]` evidence, each bucket's `[unit, slot, 1, row]` gates."""
        if not self._gated:
            return None
        rows = observed.shape[-1]
        active = (self._reach @ observed.flatten(1).float()).view(-1, rows)
        gates = self._always_open.expand(-1, rows).clone()
        gates.index_add_(0, self._gate_slots, active[self._gate_keys]).clamp_(max=1)
        return [gates[b.slots].view(*b.sources.shape, 1, rows) for b in self.buckets]

    def relays(self, targets: Iterable[int], observed: Tensor, free: Tensor) -> set[int]:
        """The nodes whose updates can reach a target, given `[node]` flags for "in some row"."""
        active = (self._reach @ observed.float()).tolist()
        updates = free.tolist()
        found: set[int] = set()
        waiting = list(targets)
        while waiting:
            for speaker, gate in self._gates[waiting.pop()].items():
                heard = gate is None or any(active[child] for child in gate)
                if heard and updates[speaker] and speaker not in found:
                    found.add(speaker)
                    waiting.append(speaker)
        return found

    def _units(self, nodes: Iterable[int]) -> Tensor:
        places = torch.tensor([self._place.get(node, self.nodes) for node in nodes])
        return places[:, None] * self.members + torch.arange(self.members)

    def _span(self, nodes: list[int], origin: int = 0) -> slice:
        start = self._place[nodes[0]] * self.members - origin
        return slice(start, start + len(nodes) * self.members)

    def _bucket(self, nodes: list[int], first_slot: int) -> Bucket:
        degrees = [max(1, len(self._gates[node])) for node in nodes]
        width = 1 + max(degrees)
        padded = [([n, *sorted(self._gates[n])] + [self.nodes] * width)[:width] for n in nodes]
        sources = torch.cat([self._units(row).T for row in padded])
        slots = slice(first_slot, first_slot + sources.numel())
        by_unit = torch.tensor(degrees).repeat_interleave(self.members)
        return Bucket(self._span(nodes), sources, slots, by_unit)

    def _turn(self, nodes: list[int], number: int) -> Turn:
        bucket = self.buckets[number]
        within = self._span(nodes, bucket.units.start)
        width = 1 + max(len(self._gates[node]) for node in nodes)
        sources = bucket.sources[within, :width].contiguous()
        return Turn(frozenset(nodes), number, self._span(nodes), within, width, sources)

    def _index_gates(self) -> None:
        slots, keys = [], []
        for turn in self._outward:
            bucket = self.buckets[turn.bucket]
            for node, member in itertools.product(turn.nodes, range(self.members)):
                within = self._place[node] * self.members + member - bucket.units.start
                first = bucket.slots.start + within * bucket.sources.shape[1]
                for slot, (_, gate) in enumerate(sorted(self._gates[node].items()), first + 1):
                    for child in gate or ():
                        slots.append(slot)
                        keys.append(child * self.members + member)
        self._gate_slots, self._gate_keys = torch.tensor(slots), torch.tensor(keys)
        self._always_open = torch.ones(self.buckets[-1].slots.stop, 1)
        self._always_open[self._gate_slots] = 0


def _outward_order(moral: nx.Graph) -> list[int]:
    """By distance from each component's centre, and along paths within one distance."""
    order: list[int] = []
    for component in nx.connected_components(moral):
        part = moral.subgraph(component).copy()
        centre = max(sorted(nx.center(part, usebounds=True)), key=part.degree)
        for layer in nx.bfs_layers(part, centre):
            ring = part.subgraph(layer)
            for arc in nx.connected_components(ring):
                order += nx.dfs_preorder_nodes(ring, min(sorted(arc), key=ring.degree))
    return order
