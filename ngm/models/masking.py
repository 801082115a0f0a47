"""The questions that a model trains on: rows of the table with some of their values hidden."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ngm.models.sampling import draw_cells
from ngm.tables.bins import Integers
from ngm.tables.encoding import Findings

_LONE_SHARE = 0.25
_LONE_POOL = 200_000


@dataclass(frozen=True)
class Questions:
    """`[variable, member, row]` values, and which are hidden.

    The first `fair` rows were drawn without regard to their values; the others were not.
    """

    cells: Tensor
    positions: Tensor
    hidden: Tensor
    fair: int

    @classmethod
    def about(
        cls,
        findings: Findings,
        rows: Integers,
        hidden: NDArray[np.bool_],
        fair: int,
        device: torch.device,
    ) -> Self:
        arrays = findings.cells[:, rows], findings.positions[:, rows], hidden
        cells, positions, mask = (
            torch.tensor(np.ascontiguousarray(a), device=device) for a in arrays
        )
        return cls(cells.long(), positions, mask, fair)


def hide(shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[np.bool_]:
    """A `[variable, ...]` mask. Each row has its own rate, so few and many findings both occur."""
    return rng.random(shape, dtype=np.float32) < rng.random(shape[1:], dtype=np.float32)


def training_questions(
    findings: Findings, rows: Integers, size: int, rng: np.random.Generator, device: torch.device
) -> Iterator[Questions]:
    """Endless batches from `[member, row]` indices. Every row is used before any is used again."""
    variables = len(findings.cells)
    lone_findings = _LoneFindings(findings, rows[:, :_LONE_POOL])
    fair = size - int(size * _LONE_SHARE)
    waiting = rows[:, :0]
    while True:
        while waiting.shape[1] < fair:
            waiting = np.hstack([waiting, rng.permuted(rows, axis=1)])
        shown, lone_rows = lone_findings.draw(size - fair, rng)
        all_but_one = np.arange(variables)[:, None, None] != shown
        hidden = np.dstack([hide((variables, len(rows), fair), rng), all_but_one])
        batch, waiting = np.hstack([waiting[:, :fair], lone_rows]), waiting[:, fair:]
        yield Questions.about(findings, batch, hidden, fair, device)


class _LoneFindings:
    """Draws rows in which one variable will be the only finding, favouring its rare values.

    People mostly set one or two findings, often rare ones, and random masks almost never do.
    Choosing rows by a value that the network is shown leaves its conditionals unbiased.
    """

    def __init__(self, findings: Findings, rows: Integers) -> None:
        cells = findings.cells[:, rows].swapaxes(0, 1) + 1  # [member, variable, row]; blank is 0
        width = int(cells.max()) + 1
        self._rows = rows
        self._by_cell = np.argsort(cells, kind="stable").astype(np.int32)
        self._counts = np.array([[np.bincount(at, minlength=width) for at in m] for m in cells])
        self._starts = self._counts.cumsum(-1) - self._counts

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Integers, Integers]:
        """`[member, size]` variables, and a row for each."""
        members, variables, _ = self._counts.shape
        member, variable = (
            np.arange(members)[:, None],
            rng.integers(variables, size=(members, size)),
        )
        at = member, variable, draw_cells(np.sqrt(self._counts[member, variable]), rng)
        rank = self._starts[at] + rng.integers(self._counts[at])
        return variable, self._rows[member, self._by_cell[member, variable, rank]]
