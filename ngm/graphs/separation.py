"""Which variables a graph separates from which findings, for many rows of findings at once.

Each node holds one bit for each row, all in one integer, so a walk over the graph serves every row.
"""

import math
from collections import deque
from collections.abc import Sequence
from functools import reduce
from operator import or_

import numpy as np
from numpy.typing import NDArray

from ngm.graphs.structure import Structure

Flags = NDArray[np.bool_]
Links = Sequence[Sequence[tuple[int, int]]]  # for each node: a neighbour, and the rows that pass
_EVERY_ROW = -1


class Separation:
    """d-separation, and its counterparts for undirected and mixed graphs."""

    def __init__(self, structure: Structure) -> None:
        self._gates = structure.gates()
        self._variables = len(structure.names)
        arcs = structure.arcs()
        self._upward = [[(parent, _EVERY_ROW) for parent in arcs.pred[node]] for node in arcs]

    def bearing(self, known: NDArray[np.integer]) -> Flags:
        """`[variable, finding]`: whom each of the `known` variables informs, given the others."""
        changed = np.arange(self._variables)[:, None] == known
        if not changed.size:
            return changed
        given = changed.any(1, keepdims=True).repeat(len(known), axis=1)
        return self.moved_by(changed, given, np.zeros_like(given))

    def moved_by(self, changed: Flags, known: Flags, blank: Flags) -> Flags:
        """The variables that depend on the `changed` findings, given the others that are `known`.

        All flags are `[variable, row]`. A blank is a finding, but it blocks no path.
        """
        nodes = len(self._gates)
        below = _spread(_bits(known, nodes), self._upward, [_EVERY_ROW] * nodes)
        listeners: list[list[tuple[int, int]]] = [[] for _ in range(nodes)]
        for listener, gates in enumerate(self._gates):
            for speaker, gate in gates.items():
                passing = _EVERY_ROW if gate is None else reduce(or_, (below[c] for c in gate))
                listeners[speaker].append((listener, passing))
        relays = [~rows for rows in _bits(known & ~blank & ~changed, nodes)]
        reached = _spread(_bits(changed, nodes), listeners, relays)
        variables, rows = changed.shape
        raw = b"".join(bits.to_bytes(math.ceil(rows / 8)) for bits in reached[:variables])
        packed = np.frombuffer(raw, np.uint8).reshape(variables, -1)
        return np.unpackbits(packed, axis=1, count=rows).view(bool)


def _bits(flags: Flags, nodes: int) -> list[int]:
    """Nodes without a column are never flagged."""
    return [int.from_bytes(row) for row in np.packbits(flags, axis=1)] + [0] * (nodes - len(flags))


def _spread(reached: list[int], links: Links, relays: Sequence[int]) -> list[int]:
    waiting = deque(node for node, rows in enumerate(reached) if rows)
    queued = set(waiting)
    while waiting:
        queued.remove(node := waiting.popleft())
        sent = reached[node] & relays[node]
        for neighbour, passing in links[node]:
            if (grown := reached[neighbour] | sent & passing) != reached[neighbour]:
                reached[neighbour] = grown
                if neighbour not in queued:
                    queued.add(neighbour)
                    waiting.append(neighbour)
    return reached
