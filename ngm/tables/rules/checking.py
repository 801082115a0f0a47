"""Rows seen through their columns' codings, so that rules can be checked on them and mended."""

from collections.abc import Collection, Mapping, Sequence

import networkx as nx
import numpy as np
import pandas as pd

from ngm.errors import InputError, listing, nearest
from ngm.tables.bins import Floats, Integers
from ngm.tables.conditions import Between, Finding, Not
from ngm.tables.encoding import Coding
from ngm.tables.findings import BLANK
from ngm.tables.rules.kinds import Flags, Formula, Implication, Ordering, Rule
from ngm.tables.values import Name, as_numbers


class Rows:
    """A table whose columns can be replaced. Their cells and numbers are worked out once."""

    def __init__(self, table: pd.DataFrame, codings: Sequence[Coding]) -> None:
        self.table = table
        self.codings = {coding.column.name: coding for coding in codings}
        self.changes = 0
        self._cells: dict[Name, Integers] = {}
        self._numbers: dict[Name, Floats] = {}

    def cells(self, name: Name) -> Integers:
        if name not in self._cells:
            cells = self.codings[name].encode(values := self.table[name])[0].astype(np.int16)
            self._cells[name] = np.where(values.isna(), np.int16(BLANK), cells)
        return self._cells[name]

    def numbers(self, name: Name) -> Floats:
        if name not in self._numbers:
            self._numbers[name] = as_numbers(self.table[name])
        return self._numbers[name]

    def replace(self, name: Name, values: pd.Series) -> None:
        self.table[name] = values.set_axis(self.table.index)
        self.changes += 1
        self._cells.pop(name, None)
        self._numbers.pop(name, None)

    def borrow(self, name: Name, needy: Flags, donors: Flags, rng: np.random.Generator) -> None:
        if needy.any() and donors.any():
            sources = np.arange(len(needy))
            sources[needy] = rng.choice(np.flatnonzero(donors), needy.sum())
            self.replace(name, self.table[name].take(sources))

    def meet(self, name: Name, finding: Finding | None) -> Flags:
        coding = self.codings[name]
        if isinstance(finding, Between):
            if coding.column.kind != "ordered":
                low, high = finding.ends(name)
                return (self.numbers(name) >= low) & (self.numbers(name) <= high)
            first, last = (
                _cells(coding, [end])[0] if end is not None else None
                for end in (finding.low, finding.high)
            )
            return (self.cells(name) >= (first or 0)) & (
                self.cells(name) <= (coding.size if last is None else last)
            )
        listed = (
            finding.excluded if isinstance(finding, Not) else getattr(finding, "states", [finding])
        )
        recorded = [state for state in listed if state is not None]
        if coding.bins is None:
            is_blank, is_listed = (
                self.cells(name) == BLANK,
                np.isin(self.cells(name), _cells(coding, recorded)),
            )
        else:
            values = as_numbers(pd.Series(recorded, dtype=object))
            is_blank, is_listed = np.isnan(self.numbers(name)), np.isin(self.numbers(name), values)
        if isinstance(finding, Not):
            return ~is_listed & ~is_blank
        return is_listed | (is_blank & (len(recorded) < len(listed)))

    def fulfil(self, rule: Implication) -> Flags:
        holds = self.meet(rule.then, rule.needs)
        return holds | self.meet(rule.then, None) if rule.or_blank else holds

    def break_(self, rule: Rule) -> Flags:
        if isinstance(rule, Implication):
            return self.meet(rule.when, rule.has) & ~self.fulfil(rule)
        if isinstance(rule, Ordering):
            low, high = map(self.numbers, rule.columns)
            return low >= high if rule.strict else low > high
        numbers = {name: self.numbers(name) for name in rule.columns}
        gaps, grain = (
            np.abs(rule.value(numbers) - numbers[rule.column]),
            self.codings[rule.column].grain,
        )
        allowed = max(0.999 * grain, 1e-6 * (np.nanstd(numbers[rule.column]) if grain == 0 else 0))
        return np.isfinite(list(numbers.values())).all(0) & ~(gaps <= allowed + 1e-9)


def broken_rows(table: pd.DataFrame, codings: Sequence[Coding], rules: Sequence[Rule]) -> list[int]:
    """How many of the table's rows break each rule."""
    check_rules(rules, codings)
    rows = Rows(table, codings)
    return [int(rows.break_(rule).sum()) for rule in rules]


def suits(rule: Rule, table: pd.DataFrame, codings: Sequence[Coding]) -> bool:
    """Whether these codings have the columns and the states that the rule names."""
    try:
        broken_rows(table[:1], codings, [rule])
    except InputError:
        return False
    return True


def check_rules(rules: Sequence[Rule], codings: Sequence[Coding]) -> None:
    if not isinstance(rules, Collection) or not all(isinstance(rule, Rule) for rule in rules):
        raise InputError("Give the rules as a list of ngm.Ordering, Implication and Formula.")
    known = {coding.column.name: coding for coding in codings}
    known = {name: coding for name, coding in known.items() if coding.reduction is None}
    for rule in rules:
        for name in rule.columns:
            if name not in known:
                raise InputError(
                    f"The rule '{rule}' names '{name}', which the model lacks. "
                    f"Nearest: {nearest(name, known)}."
                )
            if not isinstance(rule, Implication) and not known[name].holds_numbers:
                raise InputError(f"The rule '{rule}' needs numbers, and '{name}' holds labels.")
        if len(set(rule.columns)) < len(rule.columns):
            raise InputError(f"The rule '{rule}' names a column twice. Choose different columns.")
    in_order([rule for rule in rules if isinstance(rule, Formula)])


def in_order(formulas: Sequence[Formula]) -> list[Formula]:
    """Each after those that compute its inputs."""
    by_column: Mapping[Name, Formula] = {formula.column: formula for formula in formulas}
    flow = nx.DiGraph((name, f.column) for f in formulas for name in f.columns[1:])
    if len(by_column) < len(set(formulas)) or not nx.is_directed_acyclic_graph(flow):
        raise InputError(
            f"The formulas for {listing(by_column)} overlap or go in a circle. Drop one."
        )
    return [by_column[name] for name in nx.topological_sort(flow) if name in by_column]


def _cells(coding: Coding, states: Sequence[object]) -> Integers:
    cells = coding.encode(pd.Series(states, dtype=object))[0]
    if (cells < 0).any():
        allowed, wrong = listing(coding.column.states, 20), states[int(cells.argmin())]
        raise InputError(f"'{coding.column.name}' cannot be '{wrong}'. Use one of {allowed}.")
    return cells
