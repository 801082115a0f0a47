"""Questions with findings, ranges and interventions, answered together through their cases."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from ngm.errors import InputError
from ngm.models.interventions import Intervention
from ngm.models.ranges import MOST_CASES, Cases, Restriction, cases
from ngm.models.sampling import Conditionals
from ngm.models.uncertainty.doubts import Doubt, doubts_about
from ngm.models.uncertainty.intervals import Estimates
from ngm.tables.bins import Floats
from ngm.tables.encoding import Coding
from ngm.tables.findings import UNKNOWN, Findings

if TYPE_CHECKING:
    from ngm.models.base import Model

_CASES_FOR_ERRORS = 128  # an interval's width needs less precision than its centre


@dataclass(frozen=True)
class Question:
    """One row of `findings`, with its exact `numbers`, and then `steps` to take in order.

    Variables outside `moved` have the answers of `unmoved`, where there is such a question.
    """

    findings: Findings
    numbers: dict[int, float] = field(default_factory=dict)
    steps: dict[int, Restriction] = field(default_factory=dict)
    moved: frozenset[int] = frozenset()
    unmoved: Self | None = None

    def under(self, done: Self, intervention: Intervention, codings: Sequence[Coding]) -> Self:
        """This question, in a world where the findings of `done` were set by intervention."""
        findings, steps = self.findings.take(np.arange(1)), {}
        causes = set().union(*intervention.causes.values())
        for variable in intervention.order:
            coding, is_known = codings[variable], findings.cells[variable, 0] != UNKNOWN
            if variable in intervention.causes:
                steps[variable] = Restriction.at(coding, done.findings, variable, is_set=True)
            elif is_known and variable in intervention.effects:
                steps[variable] = Restriction.at(coding, findings, variable)
                findings.cells[variable] = UNKNOWN
            elif variable in self.steps:
                steps[variable] = self.steps[variable]
            elif variable in causes and not is_known:
                steps[variable] = Restriction.anything(coding)
        # What cannot be an effect is settled first, or it would seem to be one.
        settled = steps.keys() - intervention.effects - intervention.causes.keys()
        steps = {v: steps[v] for v in sorted(steps, key=lambda v: v not in settled)}
        looks_back = any(self.knows(effect) for effect in intervention.effects)
        moved = frozenset({*intervention.effects, *intervention.causes})
        numbers = self.numbers | done.numbers
        return type(self)(findings, numbers, steps, moved, None if looks_back else self)

    def knows(self, variable: int) -> bool:
        """Whether there is a finding on it, or an intervention."""
        step = self.steps.get(variable)
        return self.findings.cells[variable, 0] != UNKNOWN or not (step is None or step.is_open)

    def at(self, variable: int, cell: int, position: float) -> Self:
        """With one more finding. It must have no intervention."""
        findings = self.findings.take(np.arange(1))
        findings.cells[variable], findings.positions[variable] = cell, position
        return replace(self, findings=findings)


class Inquiry:
    """Questions to one model. Each is split into at most so many cases, and all are batched."""

    def __init__(
        self, model: "Model", questions: Sequence[Question], most: int = MOST_CASES
    ) -> None:
        self._model = model
        self._questions = questions
        self._most = most
        self._cases: dict[tuple[int, bool], Cases] = {}

    def cases(self, question: Question, with_errors: bool = False) -> Cases:
        if (key := (id(question), with_errors)) not in self._cases:
            how = (_CASES_FOR_ERRORS, self._model.errors) if with_errors else (self._most, None)
            self._cases[key] = cases(
                self._model.conditionals, question.findings, question.steps, *how
            )
        return self._cases[key]

    def cells(self, targets: Sequence[int]) -> list[Floats]:
        """For each target, `[question, cell]` probabilities with blank last."""
        if len(self._questions) == 1 and not self._questions[0].steps:  # the usual click
            own = self.cases(self._questions[0])
            cells = own.findings.cells[:, 0].tolist()
            unknown = [target for target in targets if cells[target] == UNKNOWN]
            given = iter(self._model.conditionals(own.findings, unknown) if unknown else [])
            return [
                next(given) if cells[t] == UNKNOWN else self._or_own(None, own, t) for t in targets
            ]
        answers = self._asked(self._model.conditionals, targets, False)
        found = {key: own.weights @ self._or_own(a, own, key[1]) for key, own, a in answers}
        # The weights' rounding must not make a finding less than certain.
        return [own / own.sum(-1, keepdims=True) for own in self._stacked(found, targets)]

    def errors(self, targets: Sequence[int]) -> list[Floats]:
        """For each target, `[draw, question, cell]` errors."""
        found: dict[tuple[int, int], Floats] = {}
        if not self._model.has_intervals:
            raise InputError(self._model.why_no_intervals)
        for key, own, errors in self._asked(self._model.errors, targets, True):
            size = self._model.codings[key[1]].size + 1
            found[key] = np.zeros((1, size)) if errors is None else own.weights @ errors
        if any(question.steps for question in self._questions):  # the cases' weights err too
            for key, own, answers in self._asked(self._model.conditionals, targets, True):
                found[key] = found[key] + own.weight_errors @ self._or_own(answers, own, key[1])
        return self._stacked(found, targets)

    @cached_property
    def doubts(self) -> list[list[Doubt]]:
        """For each question, what about it the table's rows do not support."""
        return [
            doubts_about(self._model, self.cases(question), question.steps, question.moved)
            for question in self._questions
        ]

    def problems(self, target: int) -> list[list[str]]:
        return [[doubt.message for doubt in own if doubt.affects(target)] for own in self.doubts]

    def unsupported(self, target: int) -> Floats:
        shares = ([doubt.share for doubt in own if doubt.affects(target)] for own in self.doubts)
        return np.array([max(own, default=0.0) for own in shares])

    def estimates(self, target: int) -> Estimates:
        """`[question, figure]`. In a model without errors, the intervals are NaN."""
        return self.estimates_from(target, self.cells([target])[0])

    def estimates_from(self, target: int, cells: Floats) -> Estimates:
        """`estimates`, for a caller that has the target's `cells` already."""
        errors = self.errors([target])[0] if self._model.has_intervals else None
        return Estimates.of(self._model.codings[target], cells, errors, self.unsupported(target))

    def _asked(
        self, ask: Conditionals, targets: Sequence[int], with_errors: bool
    ) -> Iterator[tuple[tuple[int, int], Cases, Floats | None]]:
        """For each question and target, its cases and their answers; None where they know it."""
        batches: dict[tuple[int, ...], list[tuple[int, Cases]]] = {}
        for number, question in enumerate(self._questions):
            parts = [(question, list(targets))]
            if question.unmoved is not None:
                parts = [
                    (question, [t for t in targets if t in question.moved]),
                    (question.unmoved, [t for t in targets if t not in question.moved]),
                ]
            for asked, wanted in filter(lambda part: part[1], parts):
                own = self.cases(asked, with_errors)
                is_unknown = own.findings.cells[:, 0] == UNKNOWN
                yield from (((number, t), own, None) for t in wanted if not is_unknown[t])
                if unknown := tuple(t for t in wanted if is_unknown[t]):
                    batches.setdefault(unknown, []).append((number, own))
        for unknown, batch in batches.items():
            together = Findings.joined([own.findings for _, own in batch])
            ends = np.cumsum([len(own.findings) for _, own in batch])[:-1]
            for target, answers in zip(unknown, ask(together, list(unknown)), strict=True):
                for (number, own), part in zip(batch, np.split(answers, ends, -2), strict=True):
                    yield (number, target), own, part

    def _or_own(self, answers: Floats | None, own: Cases, target: int) -> Floats:
        if answers is not None:
            return answers
        size = self._model.codings[target].size + 1
        return (own.findings.cells[target, :, None] % size == np.arange(size)).astype(float)

    def _stacked(
        self, found: Mapping[tuple[int, int], Floats], targets: Sequence[int]
    ) -> list[Floats]:
        numbers = range(len(self._questions))
        return [np.stack(np.broadcast_arrays(*(found[n, t] for n in numbers)), -2) for t in targets]


class LazyErrors:
    """The errors of one question's answers, worked out for all when the first is wanted."""

    def __init__(self, inquiry: Inquiry, variables: range) -> None:
        self._inquiry, self._variables = inquiry, variables
        self._errors: list[Floats] = []

    def of(self, variable: int) -> Floats:
        self._errors = self._errors or self._inquiry.errors(self._variables)
        return self._errors[variable][:, 0]
