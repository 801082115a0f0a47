"""Exact message passing, for graphs that are thin enough.

Where the joint distribution is a product of small family tables, P(node | parents), messages need
not be learned: variables are summed out one at a time. The answers then obey the rules of
probability however long the path and however rare the evidence.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, reduce
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from ngm.models.families import Counted, Families
from ngm.models.sampling import draw_cells
from ngm.tables.bins import Floats, Integers
from ngm.tables.encoding import BLANK, UNKNOWN, Coding, Findings

_ENTRIES_PER_BATCH = 4_000_000
_WORTH_A_MATRIX_PRODUCT = 200_000
_FEW_FINDINGS = 3

# Variables in elimination order, and values with an axis for each and a last one for rows.
Factor = tuple[list[int], Tensor]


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
        self,
        families: Families,
        tables: Sequence[Tensor],
        numbers: Sequence[int] = (),
        strengths: Sequence[Tensor] = (),
    ) -> None:
        """Findings on `numbers` may lie between two cells. `strengths` are those of `Counted`."""
        self.families, self.numbers, self.strengths = families, numbers, strengths
        self.exact = [table.double() / table.double().sum(-1, keepdim=True) for table in tables]
        self._given = tables
        self._lengths = [table.shape[-1] for table in tables]
        self._rank = {variable: rank for rank, variable in enumerate(families.elimination)}

    @property
    def stored(self) -> dict[str, Tensor]:
        parts = {"tables": self._given, "strengths": self.strengths}
        return {f"{name}.{at}": t for name, part in parts.items() for at, t in enumerate(part)}

    @cached_property
    def cost(self) -> int:
        """How many numbers the dearest question forms."""
        variables = range(len(self._lengths))
        return self._entries([self._open_axes(v, [False] * len(variables)) for v in variables])

    def posteriors(self, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        """For each target, `[row, index]` probabilities along its axis."""
        copies: Integers | slice = slice(None)
        used = (findings.cells != UNKNOWN).any(1)
        if len(findings) > 1 and used.sum() <= _FEW_FINDINGS:  # the dearest rows, and often alike
            keys = np.vstack(
                [findings.cells[used], findings.positions[used], np.zeros(len(findings))]
            )
            _, first, copies = np.unique(keys, return_index=True, return_inverse=True, axis=1)
            findings = findings.take(first)
        answers: list[Floats] = [np.zeros((len(findings), self._lengths[t])) for t in targets]
        for rows in self._batches(findings, targets):
            posteriors = self._posteriors(findings.take(rows), targets)
            for answer, posterior in zip(answers, posteriors, strict=True):
                answer[rows] = posterior
        return [answer[copies] for answer in answers]

    def draw(
        self, cases: Findings, which: Integers, rng: np.random.Generator
    ) -> dict[int, Integers]:
        """Indices for every unknown variable: sum them out, then draw them in the reverse order."""
        unknown = np.flatnonzero(cases.cells[:, 0] == UNKNOWN).tolist()
        drawn: dict[int, Integers] = {variable: np.zeros(len(which), int) for variable in unknown}
        for batch in self._batches(cases, unknown) if unknown else []:
            rows = np.flatnonzero(np.isin(which, batch))
            own = batch.searchsorted(which[rows])
            products, _ = self._eliminate(self._factors(cases.take(batch), unknown))
            for (variable, *given), parts in reversed(products):
                product = np.moveaxis(reduce(torch.mul, parts).numpy(), 0, -1)
                at = (*(drawn[v][rows] for v in given), own % product.shape[-2])
                drawn[variable][rows] = draw_cells(product[at], rng)
        return drawn

    def _posteriors(self, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        """P(target) is the gradient of log P(evidence) for a factor of ones on the target."""
        with torch.inference_mode(False), torch.enable_grad():
            ones = [
                torch.ones(self._lengths[t], len(findings), dtype=torch.double, requires_grad=True)
                for t in targets
            ]
            probes = [([target], one) for target, one in zip(targets, ones, strict=True)]
            _, totals = self._eliminate(self._factors(findings, targets) + probes)
            log_evidence = torch.cat(totals).log().sum()
            return [gradient.T.numpy() for gradient in torch.autograd.grad(log_evidence, ones)]

    def _relevant(self, findings: Findings, targets: Sequence[int]) -> set[int]:
        """The targets, the evidence and their ancestors. All other tables sum to one."""
        waiting = [*targets, *np.flatnonzero((findings.cells != UNKNOWN).any(1)).tolist()]
        relevant = set(waiting)
        while waiting:
            parents = set(self.families.parents[waiting.pop()]) - relevant
            relevant |= parents
            waiting += parents
        return relevant

    def _open_axes(self, variable: int, always: Sequence[bool]) -> list[int]:
        family = [*self.families.parents[variable], variable]
        return sorted((v for v in family if not always[v]), key=self._rank.__getitem__)

    def _factors(self, findings: Findings, targets: Sequence[int]) -> list[Factor]:
        known = findings.cells != UNKNOWN
        always, sometimes = known.all(1).tolist(), known.any(1).tolist()
        factors = []
        for variable in sorted(self._relevant(findings, targets)):
            if axes := self._open_axes(variable, always):
                factors.append((axes, self._at_evidence(variable, axes, findings)))
            if sometimes[variable] and not always[variable]:
                cells = findings.cells[variable]
                states = np.arange(self._lengths[variable])[:, None]
                allowed = (cells == UNKNOWN) | (states == cells % len(states))
                factors.append(([variable], torch.tensor(allowed, dtype=torch.double)))
        return factors

    def _at_evidence(self, variable: int, axes: list[int], findings: Findings) -> Tensor:
        """A family's table with its known variables fixed; numbers lie between two bins."""
        family = [*self.families.parents[variable], variable]
        fixed = [v for v in family if v not in axes]
        table = self.exact[variable].permute([family.index(v) for v in axes + fixed])
        if not fixed:
            return table[..., None]
        choices = []
        for v in fixed:
            at = torch.tensor(np.where(findings.cells[v] == BLANK, -1.0, findings.positions[v]))
            below, past = at.floor().long(), (at - at.floor()).double()
            choices.append([(below, 1 - past), *([(at.ceil().long(), past)] if past.any() else [])])
        corners = (zip(*corner, strict=True) for corner in itertools.product(*choices))
        return reduce(torch.add, (table[(..., *at)] * math.prod(share) for at, share in corners))

    def _eliminate(
        self, factors: list[Factor]
    ) -> tuple[list[tuple[list[int], list[Tensor]]], list[Tensor]]:
        """Sum out every variable. Returns the factors that met at each, and what remains."""
        waiting: dict[int, list[Factor]] = {}
        for factor in factors:
            waiting.setdefault(factor[0][0], []).append(factor)
        products, totals = [], []
        for variable in self.families.elimination:
            if not (parts := waiting.pop(variable, None)):
                continue
            axes = sorted({v for own, _ in parts for v in own}, key=self._rank.__getitem__)
            aligned = [
                values.reshape([self._lengths[v] if v in own else 1 for v in axes] + [-1])
                for own, values in sorted(parts, key=lambda part: part[1].numel())
            ]
            products.append((axes, aligned))
            message = _summed_product(aligned)
            if len(axes) == 1:
                totals.append(message)
            else:  # rescaled so that long products do not underflow
                scale = message.detach().flatten(0, -2).amax(0)
                waiting.setdefault(axes[1], []).append((axes[1:], message / scale))
        return products, totals

    def _batches(self, findings: Findings, targets: Sequence[int]) -> Iterator[Integers]:
        """Rows that know the same numbers, in batches that fit in memory."""
        if len(findings) == 1:
            yield np.arange(1)
            return
        known = findings.cells != UNKNOWN
        groups = np.zeros(len(findings), dtype=int)
        for number in self.numbers:
            groups = np.unique(2 * groups + known[number], return_inverse=True)[1]
        order = np.argsort(groups, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            always = known[:, rows].all(1).tolist()
            relevant = self._relevant(findings.take(rows), targets)
            scopes = [self._open_axes(variable, always) for variable in relevant]
            size = max(1, _ENTRIES_PER_BATCH // self._entries(scopes))
            yield from np.split(rows, range(size, len(rows), size))

    def _entries(self, scopes: list[list[int]]) -> int:
        """How many numbers `_eliminate` forms for one row."""
        cliques: dict[int, set[int]] = {}
        for axes in filter(None, scopes):
            cliques.setdefault(axes[0], set()).update(axes)
        for variable in self.families.elimination:
            if rest := cliques.get(variable, set()) - {variable}:
                cliques.setdefault(min(rest, key=self._rank.__getitem__), set()).update(rest)
        return sum(math.prod(self._lengths[v] for v in clique) for clique in cliques.values())


def _summed_product(parts: list[Tensor]) -> Tensor:
    """The product of aligned factors, smallest first, summed over their first axis."""
    if len(parts) == 1:
        return parts[0].sum(0)
    small, large = reduce(torch.mul, parts[:-1]), parts[-1]
    if math.prod(map(max, small.shape, large.shape)) < _WORTH_A_MATRIX_PRODUCT:
        return (small * large).sum(0)
    return torch.einsum("i...,i...->...", small, large)  # never forms the whole clique


class CellTables(Tables):
    """Tables whose axes are the codings' cells, with blank last where the column has blanks."""

    def __init__(self, families: Families, codings: Sequence[Coding], parts: Parts) -> None:
        numbers = [variable for variable, coding in enumerate(codings) if coding.bins is not None]
        super().__init__(families, parts.tables, numbers, parts.strengths)
        self._codings = codings

    def conditionals(self, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        """For each target, `[row, cell]` probabilities with blank as the last cell."""
        answers: list[Floats] = []
        for target, posterior in zip(targets, self.posteriors(findings, targets), strict=True):
            # Where no finding bears on a variable, the table's own count is the best answer.
            untouched = np.abs(posterior - self._priors[target]).max(1) < 1e-13
            # Single precision hides the rounding noise that a separated finding leaves.
            posterior = posterior.astype(np.float32).astype(float)
            answer = np.zeros((len(findings), self._codings[target].size + 1))
            answer[:, : posterior.shape[1]] = posterior / posterior.sum(1, keepdims=True)
            answer[untouched] = self._codings[target].frequencies
            answers.append(answer)
        return answers

    @cached_property
    def _priors(self) -> list[Floats]:
        variables = len(self._codings)
        return self.posteriors(Findings.unknown(variables, 1), range(variables))
