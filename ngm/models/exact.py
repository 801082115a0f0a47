"""Exact message passing, for graphs that are thin enough.

Where the joint distribution is a product of small family tables, P(node | parents), messages need
not be learned: variables are summed out one at a time. The answers then obey the rules of
probability however long the path and however rare the evidence.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import networkx as nx
import numpy as np
import torch
from torch import Tensor

from ngm.models import elimination
from ngm.models.families import Counted, Families, axis_lengths
from ngm.tables.bins import Floats, Integers
from ngm.tables.encoding import Coding
from ngm.tables.findings import UNKNOWN, Findings

_FEW_FINDINGS = 3


class Parts(NamedTuple):
    """Each family's table and strengths, in the precision of the model file."""

    tables: list[Tensor]
    strengths: list[Tensor]

    @classmethod
    def of(cls, counted: Sequence[Counted]) -> Self:
        parts = zip(*counted, strict=True)
        return cls(*([torch.tensor(array).float().contiguous() for array in p] for p in parts))

    @classmethod
    def from_stored(cls, tensors: Mapping[str, Tensor], variables: int) -> Self:
        """A file from before version 0.4 has no strengths."""
        strong = variables if "strengths.0" in tensors else 0
        return cls(
            [tensors[f"tables.{variable}"] for variable in range(variables)],
            [tensors[f"strengths.{variable}"] for variable in range(strong)],
        )


class Tables:
    """Inference on `[parent, ..., parent, child]` tables, in double precision."""

    def __init__(
        self, families: Families, tables: Sequence[Tensor], strengths: Sequence[Tensor] = ()
    ) -> None:
        """`strengths` are those of `Counted`."""
        self.families, self.strengths = families, strengths
        self.exact = [table.double() / table.double().sum(-1, keepdim=True) for table in tables]
        self._given = tables
        self._lengths = np.array([table.shape[-1] for table in tables])
        self._order = np.array(families.elimination)
        if sorted(families.elimination) != list(range(len(tables))) or any(
            list(table.shape) != self._lengths[[*parents, child]].tolist()
            for child, (table, parents) in enumerate(zip(tables, families.parents, strict=True))
        ):
            raise ValueError("The tables do not fit the families.")  # compiled code checks no index
        self._rank = self._order.argsort()

    @property
    def stored(self) -> dict[str, Tensor]:
        parts = {"tables": self._given, "strengths": self.strengths}
        return {f"{name}.{at}": t for name, part in parts.items() for at, t in enumerate(part)}

    @cached_property
    def cost(self) -> int:
        """How many numbers the dearest question forms."""
        return sum(self._entries(clique) for clique in self._cliques)

    def posteriors(self, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        """For each target, `[row, index]` probabilities along its axis."""
        ends = np.append(0, self._lengths[list(targets)].cumsum())
        answers = self._side_by_side(findings, targets, ends)
        return [answers[:, start:end] for start, end in pairwise(ends.tolist())]

    def draw(
        self, cases: Findings, which: Integers, rng: np.random.Generator
    ) -> dict[int, Integers]:
        """Indices for every unknown variable: sum them out, then draw them in the reverse order."""
        unknown, order = np.flatnonzero(cases.cells[:, 0] == UNKNOWN), which.argsort(kind="stable")
        chances = rng.random((len(which), len(self._order)))
        given = *self._by_row(cases), self._rank[unknown], which[order].astype(np.int64)
        drawn = elimination.draws(self._layout, *given, chances)[order.argsort()]
        return {variable: drawn[:, self._rank[variable]] for variable in unknown.tolist()}

    def _side_by_side(self, findings: Findings, targets: Sequence[int], ends: Integers) -> Floats:
        copies: Integers | slice = slice(None)
        if (
            len(findings) > 1
            and (used := (findings.cells != UNKNOWN).any(1)).sum() <= _FEW_FINDINGS
        ):
            keys = [findings.cells[used], findings.positions[np.flatnonzero(used)]]
            _, first, copies = np.unique(  # the dearest rows, and often alike
                np.vstack([*keys, np.zeros(len(findings))]), True, True, axis=1
            )
            findings = findings.take(first)
        if (findings.cells[list(targets)] != UNKNOWN).any():
            raise ValueError("A target must be unknown in every row.")
        asked = *self._by_row(findings), self._rank[list(targets)]
        return elimination.posteriors(self._layout, *asked, ends)[copies]

    def _by_row(self, findings: Findings) -> tuple[Integers, Floats]:
        """`[row, variable]`, in the order of elimination, and safe to index the tables with."""
        cells, last = findings.cells[self._order].T, self._lengths[self._order] - 1
        positions = np.fmin(np.fmax(findings.positions[self._order].T, 0), last, dtype=np.float32)
        return np.ascontiguousarray(cells, np.int16), np.ascontiguousarray(positions)

    def _entries(self, ranks: set[int]) -> int:
        return math.prod(self._lengths[self._order[list(ranks)]].tolist())

    @cached_property
    def _cliques(self) -> list[set[int]]:
        """Without findings; any finding makes them smaller. Variables are named by their rank."""
        cliques: list[set[int]] = [set() for _ in self._order]
        for child, parents in enumerate(self.families.parents):
            family = set(self._rank[[*parents, child]].tolist())
            cliques[min(family)] |= family
        for variable, clique in enumerate(cliques):
            if rest := clique - {variable}:
                cliques[min(rest)] |= rest
        return cliques

    @cached_property
    def _layout(self) -> elimination.Layout:
        parents, tables = self.families.parents, [self.exact[v].contiguous() for v in self._order]
        sizes = np.array([table.dim() for table in tables])
        members, strides = np.zeros((2, len(tables), sizes.max()), np.int64)
        for rank, (variable, table) in enumerate(zip(self._order, tables, strict=True)):
            family = self._rank[[*parents[variable], variable]]
            members[rank, : len(family)] = np.sort(family)
            strides[rank, : len(family)] = np.array(table.stride())[family.argsort()]
        upward = nx.from_dict_of_lists(dict(enumerate(parents)), nx.DiGraph)
        starts = np.cumsum([0, *(table.numel() for table in tables)])
        return elimination.Layout(
            lengths=self._lengths[self._order],
            children_first=self._rank[list(nx.topological_sort(upward))],
            sizes=sizes,
            members=members,
            strides=strides,
            starts=starts,
            values=torch.cat([table.flatten() for table in tables]).numpy(),
            widest=max(map(len, self._cliques)),
            largest=max(map(self._entries, self._cliques)),
            room=int(starts[-1]) + 2 * self.cost,
        )


class CellTables(Tables):
    """Tables whose axes are the codings' cells, with blank last where the column has blanks."""

    def __init__(self, families: Families, codings: Sequence[Coding], parts: Parts) -> None:
        super().__init__(families, parts.tables, parts.strengths)
        self._widths = np.array([coding.size + 1 for coding in codings])
        if self._lengths.tolist() != axis_lengths(codings):
            raise ValueError("The tables do not fit the columns.")
        self._ends = np.append(0, self._widths.cumsum())
        self._frequencies = np.concatenate([coding.frequencies for coding in codings])

    def conditionals(self, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        """For each target, `[row, cell]` probabilities with blank as the last cell."""
        if not len(targets):
            return []
        widths = self._widths[list(targets)]
        ends = np.append(0, widths.cumsum())
        answers, starts = self._side_by_side(findings, targets, ends), ends[:-1]
        cells = np.arange(ends[-1]) + (self._ends[list(targets)] - starts).repeat(widths)
        # Where no finding bears on a variable, the table's own count is the best answer.
        untouched = np.maximum.reduceat(np.abs(answers - self._priors[cells]), starts, 1) < 1e-13
        # Single precision hides the rounding noise that a separated finding leaves.
        answers = answers.astype(np.float32).astype(float)
        answers /= np.add.reduceat(answers, starts, 1).repeat(widths, 1)
        answers = np.where(untouched.repeat(widths, 1), self._frequencies[cells], answers)
        return [answers[:, start:end] for start, end in pairwise(ends.tolist())]

    @cached_property
    def _priors(self) -> Floats:
        variables = len(self._widths)
        return self._side_by_side(Findings.unknown(variables, 1), range(variables), self._ends)[0]
