"""The questions that a model trains on: rows of the table with some of their values hidden."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ngm.models.sampling import draw_cells
from ngm.tables.bins import Integers
from ngm.tables.training_rows import TrainingRows

_LONE_SHARE = 0.25
_LONE_ANSWERS = 24
_LONE_POOL_CELLS = 10_000_000


class Statements(NamedTuple):
    """A twin of each row with some findings changed, and the variables that must not notice."""

    cells: Tensor
    positions: Tensor
    hidden: Tensor
    separated: Tensor


@dataclass(frozen=True)
class Questions:
    """`[variable, member, row]` values, and which are hidden.

    The last rows may each show a lone finding. `answers[variable, member, answer, row]` then holds
    the cells of several table rows that have that finding.
    """

    cells: Tensor
    positions: Tensor
    hidden: Tensor
    answers: Tensor | None = None
    statements: Statements | None = None

    @classmethod
    def about(cls, coded: TrainingRows, rows: Integers, rng: np.random.Generator) -> Self:
        """`[member, row]` rows of the table, with values hidden at random."""
        findings = coded.take(rows)
        arrays = findings.cells, findings.positions, hide(findings.cells.shape, rng)
        cells, positions, mask = map(torch.from_numpy, arrays)
        return cls(cells.long(), positions, mask)

    @property
    def fair(self) -> int:
        """How many rows come before those with a lone finding."""
        return self.cells.shape[-1] - (0 if self.answers is None else self.answers.shape[-1])

    def share(self, part: int, parts: int) -> "Questions":
        """Every so many of the rows of each kind."""
        rows = torch.arange(self.cells.shape[-1])
        rows = torch.cat([own[part::parts] for own in rows.tensor_split([self.fair])])
        answers = None if self.answers is None else self.answers[..., part::parts]
        statements = self.statements and Statements(*(own[..., rows] for own in self.statements))
        cells, positions, hidden = (
            own[..., rows] for own in (self.cells, self.positions, self.hidden)
        )
        return Questions(cells, positions, hidden, answers, statements)

    def tensors(self) -> list[Tensor]:
        parts = self.cells, self.positions, self.hidden, self.answers, *(self.statements or ())
        return [part for part in parts if part is not None]

    def to(self, device: torch.device) -> "Questions":
        cells, positions = self.cells.to(device), self.positions.to(device)
        answers = None if self.answers is None else self.answers.to(device)
        statements = self.statements and Statements(*(part.to(device) for part in self.statements))
        return Questions(cells, positions, self.hidden.to(device), answers, statements)


def hide(shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[np.bool_]:
    """A `[variable, ...]` mask. Each row has its own rate, so few and many findings both occur."""
    return rng.random(shape, dtype=np.float32) < rng.random(shape[1:], dtype=np.float32)


def shuffled(rows: Integers, size: int, rng: np.random.Generator) -> Iterator[Integers]:
    """Endless batches of `[member, row]` indices. Every row is used before any is used again."""
    waiting = rows[:, :0]
    while True:
        while waiting.shape[1] < size:
            waiting = np.hstack([waiting, rng.permuted(rows, axis=1)])
        yield waiting[:, :size]
        waiting = waiting[:, size:]


def training_questions(
    coded: TrainingRows, rows: Integers, size: int, rng: np.random.Generator
) -> Iterator[Questions]:
    """Endless batches about `[member, row]` rows: most masked at random, then lone findings."""
    lone_findings = _LoneFindings(coded, rows[:, : _LONE_POOL_CELLS // len(coded.cells)])
    fair = size - int(size * _LONE_SHARE)
    for batch in shuffled(rows, fair, rng):
        masked, lone = Questions.about(coded, batch, rng), lone_findings.draw(size - fair, rng)
        yield Questions(
            torch.dstack([masked.cells, lone.cells]),
            torch.dstack([masked.positions, lone.positions]),
            torch.dstack([masked.hidden, lone.hidden]),
            lone.answers,
        )


class _LoneFindings:
    """Questions with a single finding, favouring rare values.

    People mostly set one or two findings, often rare ones, and random masks almost never do.
    Choosing rows by a value that the network is shown leaves its conditionals unbiased, and
    scoring each question on many such rows takes most of the noise out of its gradient.
    """

    def __init__(self, coded: TrainingRows, rows: Integers) -> None:
        cells = coded.cells[:, rows].swapaxes(0, 1) + 1  # [member, variable, row]; blank is 0
        width = int(cells.max()) + 1
        self._cells = coded.cells
        self._details = coded.details
        self._has_details = np.isin(range(len(coded.cells)), coded.vectors)
        self._rows = rows
        self._by_cell = np.argsort(cells, kind="stable").astype(np.int32)
        self._counts = np.array([[np.bincount(at, minlength=width) for at in m] for m in cells])
        self._starts = self._counts.cumsum(-1) - self._counts

    def draw(self, size: int, rng: np.random.Generator) -> Questions:
        members, variables, _ = self._counts.shape
        member = np.arange(members)[:, None, None]
        shown = rng.integers(variables, size=(members, 1, size))
        at = member, shown, draw_cells(np.sqrt(self._counts[member, shown]), rng)
        ranks = self._starts[at] + rng.integers(
            self._counts[at], size=(members, _LONE_ANSWERS, size)
        )
        rows = self._rows[member, self._by_cell[member, shown, ranks]]
        # A note or a picture is shown in detail, which only its own row can answer for.
        rows = np.where(self._has_details[shown], rows[:, :1], rows)
        details = torch.from_numpy(self._details.take(rows[:, 0], 1))
        answers = torch.from_numpy(self._cells.take(rows, 1)).long()
        hidden = torch.from_numpy(np.arange(variables)[:, None, None] != shown[:, 0])
        cells = answers[:, :, 0]
        return Questions(cells, torch.cat([cells.clamp(min=0).float(), details]), hidden, answers)
