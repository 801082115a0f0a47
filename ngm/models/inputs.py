"""Checking what a trained model is asked: names, evidence, and rows to score."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ngm.errors import InputError, listing
from ngm.graphs.structure import Structure
from ngm.models.beliefs import unknown_variable
from ngm.models.interventions import Intervention
from ngm.models.questions import Question
from ngm.models.ranges import Restriction
from ngm.tables.bins import Integers
from ngm.tables.conditions import Condition, Finding, OneOf
from ngm.tables.encoding import Coded, Coding
from ngm.tables.findings import BLANK, INVALID, Findings
from ngm.tables.media.vectors import Encoded, one_cell
from ngm.tables.rows import detail_rows, encode
from ngm.tables.schema import Schema
from ngm.tables.values import Name, as_numbers, label, letters, plain_state, span

Evidence = Mapping[Name, object]

_MOST_REMEMBERED = 10_000


@dataclass(frozen=True)
class Problem:
    """Values of one column that cannot be read or, if they are scored, lie outside the data."""

    coding: Coding
    rows: Integers
    values: pd.Series
    is_scored: bool

    @property
    def summary(self) -> str:
        what = "cannot be read, so those rows were not scored"
        if self.is_scored:
            what = "lie far outside the data, and were scored as its nearest end"
        values = listing(dict.fromkeys(map(label, self.values)))
        return (
            f"In row(s) {listing(self.values.index)}, the value(s) {values} "
            f"of '{self.coding.column.name}' {what}. {_allowed(self.coding)}"
        )

    def by_row(self) -> list[str]:
        name, advice = self.coding.column.name, _allowed(self.coding)
        if self.is_scored:
            wording = "{} = {} lies outside the data, and was scored as its nearest end. {}"
        else:
            wording = "Not scored: {} cannot be '{}'. {}"
        return [wording.format(name, label(value), advice) for value in self.values]


class InputReader:
    """Turns users' values into findings for one model, or says what is wrong with them."""

    def __init__(
        self, codings: Sequence[Coding], left_out: Sequence[Name], structure: Structure
    ) -> None:
        self._codings = codings
        self._structure = structure
        self._index = {coding.column.name: at for at, coding in enumerate(codings)}
        self._left_out = set(left_out)
        self._details = detail_rows(codings)
        self._vectors: dict[Hashable, Coded] = {}
        self._read: dict[Hashable, tuple[int, float, float | None]] = {}

    def variable(self, name: Name) -> int:
        if name in self._left_out:
            raise InputError(
                f"'{name}' was left out of the model. To use it, give it another "
                "kind and train again."
            )
        if name not in self._index:
            raise InputError(unknown_variable(name, self._index))
        return self._index[name]

    def pair(self, target: Name, on: Name) -> tuple[int, int]:
        if target == on:
            raise InputError(f"'{target}' cannot be plotted against itself. Choose two variables.")
        return self.plain(target), self.plain(on)

    def plain(self, name: Name) -> int:
        """`variable`, for uses that need values to show."""
        self._codings[variable := self.variable(name)].check_plain()
        return variable

    def question(self, evidence: Evidence | None, do: Evidence | None = None) -> Question:
        question = Question(*self._values(evidence), self._restrictions(evidence))
        done = Question(*self._values(do))
        for name, value in (do or {}).items():
            if self._codings[self.variable(name)].reduction is not None:
                raise InputError(f"'{name}' cannot be set by intervention. Give it as a finding.")
            if isinstance(value, Condition) or pd.isna(value):
                raise InputError(f"An intervention sets '{name}' to one value. Choose one.")
            if question.knows(self.variable(name)):
                raise InputError(
                    f"'{name}' is both a finding and set by intervention. Remove one of the two."
                )
        if not do:
            return question
        variables = list(map(self.variable, do))
        intervention = Intervention.on(variables, self._structure, len(self._codings))
        return question.under(done, intervention, self._codings)

    def _values(self, evidence: Evidence | None) -> tuple[Findings, dict[int, float]]:
        """One row of the findings that are single values, and the exact numbers among them."""
        if not isinstance(evidence, Mapping | None):
            raise InputError("Evidence must be a dictionary, such as {'smoker': 'yes'}.")
        findings = Findings.unknown(len(self._codings), 1)
        numbers: dict[int, float] = {}
        for name, value in (evidence or {}).items():
            variable = self.variable(name)
            if isinstance(value, Condition):
                continue
            if (place := self._details.get(variable)) is not None:
                findings = findings.with_details(
                    max(p.stop for p in self._details.values()) - len(self._codings)
                )
                cells, findings.positions[place] = self._vector(variable, value)
                findings.cells[variable], findings.positions[variable] = cells, cells.clip(0)
                continue
            if not pd.api.types.is_scalar(value):
                raise InputError(
                    f"The finding for '{name}' must be a single value, or Between, OneOf or Not."
                )
            cell, position, number = self._value(variable, value)
            findings.cells[variable], findings.positions[variable] = cell, position
            numbers |= {} if number is None else {variable: number}
        return findings, numbers

    def _vector(self, variable: int, value: object) -> Coded:
        coding = self._codings[variable]
        key = (variable, value) if isinstance(value, str | Encoded) else None
        coded = self._vectors.get(key) or coding.encode_vectors(one_cell(value))
        if coded[0][0] == INVALID:
            raise InputError(f"'{coding.column.name}' cannot be that. {_allowed(coding)}")
        if key is not None:  # an explanation asks about the same findings many times
            self._vectors = dict([*self._vectors.items(), (key, coded)][-len(self._codings) :])
        return coded

    def _read_value(self, variable: int, value: Hashable) -> tuple[int, float, float | None]:
        coding, values = self._codings[variable], pd.Series([value], dtype=object)
        if (values := coding.column.cleaned(values)).hasnans and not pd.isna(value):
            raise InputError(
                f"In '{coding.column.name}', {label(value)} is the code for not recorded. "
                f"{_allowed(coding)}"
            )
        (cell,), (position,) = coding.encode(values)
        if cell == INVALID:
            raise InputError(f"'{coding.column.name}' cannot be '{value}'. {_allowed(coding)}")
        if cell < 0 or coding.bins is None:
            return cell, position, None
        if not coding.bins.covers(number := as_numbers(values)):
            raise InputError(
                f"'{coding.column.name}' = {label(value)} lies outside the data. {_allowed(coding)}"
            )
        return cell, position, float(number[0])

    def _value(self, variable: int, value: Hashable) -> tuple[int, float, float | None]:
        """Remembered, because an explanation asks about the same findings many times."""
        if len(self._read) > _MOST_REMEMBERED:
            self._read = {}
        if (read := self._read.get(key := (variable, type(value), value))) is None:
            read = self._read[key] = self._read_value(variable, value)
        return read

    def _restrictions(self, evidence: Evidence | None) -> dict[int, Restriction]:
        """The findings that leave several values open."""
        conditions = {
            self.variable(name): value
            for name, value in (evidence or {}).items()
            if isinstance(value, Condition)
        }
        return {
            variable: Restriction.of(condition, coding := self._codings[variable], _allowed(coding))
            for variable, condition in sorted(conditions.items())
        }

    def evidence_from(self, row: pd.Series | Evidence, without: Name | None) -> dict[Name, Finding]:
        findings: dict[Name, Finding] = {}
        for coding in self._codings:
            name, parts = coding.column.name, coding.column.parts
            if coding.reduction is not None and name != without:
                has_parts = name not in row and parts and all(part in row for part in parts)
                given: Any = [row[part] for part in parts] if has_parts else row.get(name)
                if not np.all(pd.isna(given)):
                    findings[name] = given
                elif coding.blanks and (has_parts or name in row):
                    findings[name] = OneOf(None)
            elif name in row and name != without:
                value = coding.column.cleaned(pd.Series([row[name]], dtype=object))
                if (cell := coding.encode(value)[0][0]) == BLANK:
                    findings[name] = OneOf(None)
                elif cell >= 0:
                    findings[name] = (
                        float(as_numbers(value)[0]) if coding.bins else coding.states[cell]
                    )
                elif cell == INVALID:
                    findings[name] = plain_state(row[name])
        return findings

    def rows(
        self, frame: pd.DataFrame, without: Name, margin: float = 1
    ) -> tuple[Findings, list[Problem]]:
        """A frame's findings, in which unreadable values are `INVALID`, and its problems.

        A number is a problem beyond this `margin`, in widths of the data's range.
        """
        self._check_columns(frame)
        frame = frame.drop(columns=[without], errors="ignore")
        frame = Schema(columns=tuple(coding.column for coding in self._codings)).cleaned(frame)
        findings = encode(frame, self._codings)
        problems = []
        for coding, cells in zip(self._codings, findings.cells, strict=True):
            name = coding.column.name
            flagged = {False: cells == INVALID}
            if coding.bins is not None and name in frame:
                flagged[True] = ~coding.bins.covers(as_numbers(frame[name]), margin) & (cells >= 0)
            problems += [
                Problem(coding, np.flatnonzero(rows), frame[name][rows], is_scored)
                for is_scored, rows in flagged.items()
                if rows.any()
            ]
        return findings, problems

    def _check_columns(self, frame: pd.DataFrame) -> None:
        """A misspelled column would silently count as unknown."""
        if not isinstance(frame, pd.DataFrame) or frame.columns.has_duplicates:
            raise InputError("The rows to score must be a DataFrame with distinct column names.")
        known = {*self._index, *self._left_out}
        for column in (coding.column for coding in self._codings if coding.column.parts):
            known.update(column.parts)
            if not column.is_in(frame) and any(part in frame for part in column.parts):
                lacking = listing(part for part in column.parts if part not in frame)
                raise InputError(f"The rows lack {lacking} of '{column.name}'. Give all or none.")
        strangers = [name for name in frame.columns if name not in known]
        absent = {letters(name): name for name in self._index if name not in frame}
        for name in strangers:
            if letters(name) in absent:
                meant = absent[letters(name)]
                raise InputError(f"The model knows the column '{name}' as '{meant}'. Rename it.")
        if strangers and len(strangers) == len(frame.columns):
            raise InputError(
                f"None of these columns is in the model, which has {listing(self._index)}. "
                "Check the column names."
            )


def _allowed(coding: Coding) -> str:
    if coding.reduction is not None:
        return {
            "text": "Give a note as text.",
            "image": "Give a picture as a pathlib.Path, as its bytes or by ngm.find_pictures.",
            "embedding": f"Give a list of {len(coding.reduction.weights):,} numbers.",
        }[coding.column.kind]
    if coding.bins is None:
        return f"Use one of {listing(map(label, coding.column.states), most=20)}."
    if coding.seconds:
        first, last = (
            coding.written(end, 0) for end in (coding.bins.lows[0], coding.bins.highs[-1])
        )
        return f"Use a date from about {first} to {last}, written year-month-day."
    return f"Use a number from {span(coding.bins.lows[0], coding.bins.highs[-1])}."
