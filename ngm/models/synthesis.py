"""Synthetic rows in batches: drawn under a question, given their values, and made to obey rules."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ngm.errors import InputError
from ngm.models.questions import Inquiry, Question
from ngm.models.sampling import random_generator
from ngm.tables.conditions import Between, Condition, Finding, Not
from ngm.tables.rules.checking import Rows, check_rules
from ngm.tables.rules.kinds import Formula, Rule
from ngm.tables.rules.mending import mend
from ngm.tables.rules.withholding import replace_lone_labels, withhold
from ngm.tables.values import Name

if TYPE_CHECKING:
    from ngm.models.base import Model

MAX_ROWS = 10_000_000

_ROWS_PER_BATCH, _VALUES_PER_BATCH = 40_000, 2_000_000
_CASES = 2_048
_FEWEST_KEPT, _PATIENCE = 0.01, 3_000


class Synthesis:
    """The checks happen here, before any row is drawn. `problems` are those of `query`."""

    def __init__(
        self,
        model: "Model",
        rows: int,
        evidence: Mapping[Name, object] | None,
        do: Mapping[Name, object] | None,
        rules: Sequence[Rule] | None,
    ) -> None:
        if not isinstance(rows, int | np.integer) or not 1 <= rows <= MAX_ROWS:
            raise InputError(f"Ask for a whole number of rows, from 1 to {MAX_ROWS:,}.")
        self._model, self._rows = model, int(rows)
        self._question = question = model.inputs.question(evidence, do)
        inquiry = Inquiry(model, [question], _CASES)
        self._cases = inquiry.cases(question)
        self._bars = [cells[0] for cells in inquiry.cells(range(len(model.codings)))]
        self.problems = [doubt.message for doubt in inquiry.doubts[0]]
        self._given: dict[Name, Finding] = {
            name: value  # type: ignore[misc]
            for name, value in {**(evidence or {}), **(do or {})}.items()
            if question.knows(model.inputs.variable(name))
        }
        self._plain = [coding for coding in model.codings if coding.reduction is None]
        if not self._plain:
            raise InputError("Notes, pictures and embeddings are never drawn. Model other columns.")
        self._are_own_rules = rules is None
        check_rules(rules := model.rules if rules is None else rules, model.codings)
        self._rules = [rule for rule in rules if not _is_cut(rule, model, question)]
        graph = model.graph.to_undirected()
        self._linked = {
            rule
            for rule in self._rules
            if isinstance(rule, Formula) and set(graph[rule.column]) - set(rule.columns)
        }

    def warn(self) -> None:
        if self.problems:
            warnings.warn(" ".join(self.problems), stacklevel=3)

    def batches(self, seed: int | None) -> Iterator[pd.DataFrame]:
        rng = random_generator(seed)
        most = int(np.clip(_VALUES_PER_BATCH // len(self._bars), 1_000, _ROWS_PER_BATCH))
        done = drawn = kept = 0
        faults: Counter[Rule] = Counter()
        while done < self._rows:
            size = min(most, int((self._rows - done) * 1.02 * (drawn + 1) / (kept + 1)) + 8)
            table = self._obeying(self._drawn(size, rng), faults, rng)
            drawn, kept = drawn + size, kept + len(table)
            if drawn > _PATIENCE and kept < _FEWEST_KEPT * drawn:
                rule = faults.most_common(1)[0][0]
                raise InputError(
                    f"Almost no row{' with these findings' * bool(self._given)} obeys the rule "
                    f"'{rule}'. Drop that rule{', or change the findings' * bool(self._given)}."
                )
            if len(table := table[: self._rows - done]):
                yield table.set_axis(pd.RangeIndex(done, done := done + len(table)))

    def _drawn(self, size: int, rng: np.random.Generator) -> pd.DataFrame:
        findings, question = self._cases.findings, self._question
        which = rng.choice(len(findings), size, p=self._cases.weights)
        drawn, columns = self._model.draw(findings, which, self._bars, rng), {}
        for variable, coding in enumerate(self._model.codings):
            if coding.reduction is not None:  # it could only be a real patient's
                continue
            if variable in question.numbers:
                values = coding.typed(pd.Series(question.numbers[variable], range(size)))
            elif (values := drawn.get(variable)) is None:
                step = question.steps.get(variable)
                values = (step.narrowed if step else coding).decode(
                    findings.cells[variable, which], rng
                )
            columns[coding.column.name] = values
        return pd.DataFrame(columns)

    def _obeying(
        self, table: pd.DataFrame, faults: Counter[Rule], rng: np.random.Generator
    ) -> pd.DataFrame:
        rows, is_kept = Rows(table, self._plain), np.ones(len(table), dtype=bool)
        # A computed column with a range is computed all the same, and must then be in range.
        ranges = {
            rule: own
            for rule in self._rules
            if isinstance(rule, Formula)
            and isinstance(own := self._given.get(rule.column), Between | Not)
        }
        fixed = {n: v for n, v in self._given.items() if all(n != rule.column for rule in ranges)}
        replace_lone_labels(rows, self._given, rng)
        for rule, broken in mend(rows, self._rules, fixed, {*self._linked, *ranges}, rng).items():
            if isinstance(rule, Formula) and rule in ranges:
                broken |= ~rows.meet(rule.column, ranges[rule])
            is_asked_for = all(
                name in fixed and not isinstance(fixed[name], Condition) for name in rule.columns
            )
            if self._are_own_rules and is_asked_for and broken.any():
                warnings.warn(f"The findings themselves break the rule '{rule}'.", stacklevel=2)
                self._rules = [other for other in self._rules if other != rule]
                continue
            faults[rule] += int(broken.sum())
            is_kept &= ~broken
        withhold(rows, self._given)
        return table if is_kept.all() else table[is_kept]


def _is_cut(rule: Rule, model: "Model", question: Question) -> bool:
    """An intervention frees a variable from its ties to anything but its own effects."""
    variables = list(map(model.inputs.variable, rule.columns))
    is_set = [
        variable in question.steps and question.steps[variable].is_set for variable in variables
    ]
    if isinstance(rule, Formula) and not is_set[0] and variables[0] in question.moved:
        return False
    return any(is_set) and not question.moved.issuperset(variables)
