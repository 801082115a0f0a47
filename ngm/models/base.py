"""The one question that every model answers, and everything that is built on it."""

import functools
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from ngm.errors import InputError
from ngm.graphs.structure import Structure
from ngm.models.beliefs import Belief, Beliefs, among_recorded
from ngm.models.inputs import Evidence, InputReader
from ngm.models.ranges import MOST_CASES, Restriction, cases
from ngm.models.sampling import draw_in_order
from ngm.storage import write_atomically
from ngm.tables.bins import Floats
from ngm.tables.encoding import INVALID, UNKNOWN, Coding, Findings
from ngm.tables.schema import Column, Name, Record, Schema

MAX_SAMPLE_ROWS = 10_000_000
_ROWS_PER_DRAW = 50_000
_CURVE_POINTS = 41


class Description(Record):
    """What a model knows about its table and graph: summaries only, never rows."""

    codings: list[Coding]
    left_out: list[Name]
    structure: Structure
    rows: int
    seed: int


class Model(ABC):
    """A trained model of a whole table. Subclasses supply `conditionals` and their bytes."""

    def __init__(self, description: Description) -> None:
        self.description = description
        self.codings = description.codings
        self._inputs = InputReader(self.codings, description.left_out)

    @abstractmethod
    def conditionals(self, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        """Given rows of findings, each target's `[row, cell]` probabilities, with blank last.

        The targets are unknown in every row.
        """

    @abstractmethod
    def to_bytes(self) -> bytes:
        """The content of the model's file."""

    @property
    def variables(self) -> list[Name]:
        return [coding.column.name for coding in self.codings]

    @property
    def schema(self) -> Schema:
        left_out = [Column(name=name, kind="left out") for name in self.description.left_out]
        return Schema(columns=(*(coding.column for coding in self.codings), *left_out))

    @property
    def graph(self) -> nx.Graph:
        return self.description.structure.graph()

    def coding(self, name: Name) -> Coding:
        return self.codings[self._inputs.variable(name)]

    def query(self, evidence: Evidence | None = None) -> Beliefs:
        """The belief about every variable, given `{name: value}` findings.

        A value may also be `Between`, `OneOf` or `Not`.
        """
        findings, numbers = self._inputs.evidence(evidence)
        restrictions = self._inputs.restrictions(evidence)
        findings, weights = cases(self.conditionals, findings, restrictions)
        unknown = np.flatnonzero(findings.cells[:, 0] == UNKNOWN).tolist()
        answers = self.conditionals(findings, unknown) if unknown else []
        posteriors = dict(zip(unknown, answers, strict=True))
        beliefs = Beliefs()
        for variable, (name, coding) in enumerate(zip(self.variables, self.codings, strict=True)):
            if variable in posteriors:
                beliefs[name] = Belief(coding, weights @ posteriors[variable])
                continue
            cells = np.bincount(
                findings.cells[variable] % (coding.size + 1), weights, coding.size + 1
            )
            known = restrictions[variable].narrowed if variable in restrictions else coding
            beliefs[name] = Belief(known, cells / cells.sum(), numbers.get(variable))
        return beliefs

    def check_evidence(self, evidence: Evidence) -> None:
        """Raise `InputError` for an unknown name or state, or a number outside the data."""
        self._inputs.evidence(evidence)
        self._inputs.restrictions(evidence)

    def predict(self, frame: pd.DataFrame, target: Name) -> pd.DataFrame:
        """The target's distribution in each row: a column per state, or `mean` and `std`.

        The target's own column is ignored, and a column that the frame lacks is unknown. A row
        with a value that the model cannot read gets NaN. Such rows, and numbers far outside the
        training data, are listed in a warning and in `result.attrs["problems"]`.
        """
        variable = self._inputs.variable(target)
        findings, problems = self._inputs.rows(frame, without=target)
        readable = np.flatnonzero((findings.cells != INVALID).all(0))
        cells = np.full((len(frame), self.codings[variable].size + 1), np.nan)
        if len(readable):
            cells[readable] = self.conditionals(findings.take(readable), [variable])[0]
        result = _summary(self.codings[variable], cells).set_axis(frame.index)
        result.attrs["problems"] = problems
        if problems:
            warnings.warn(" ".join(problems), stacklevel=2)
        return result

    def dependency(self, target: Name, on: Name, evidence: Evidence | None = None) -> pd.DataFrame:
        """How the target changes with `on`, when only `on` and the evidence are known.

        The index holds the values of `on`. The columns are the target's states or, for a number,
        `mean`, `std`, and the 10% and 90% quantiles `low` and `high`.
        """
        variable, varied = self._inputs.variable(target), self._inputs.variable(on)
        if variable == varied:
            raise InputError(f"'{target}' cannot be plotted against itself. Choose two variables.")
        others = {name: v for name, v in (evidence or {}).items() if name not in (target, on)}
        values = _grid(self.codings[varied])
        findings = self._inputs.evidence(others)[0].take(np.zeros(len(values), dtype=int))
        findings.set(varied, self.codings[varied].encode(values))
        if restrictions := self._inputs.restrictions(others):
            rows = np.arange(len(values))[:, None]
            points = (cases(self.conditionals, findings.take(row), restrictions) for row in rows)
            cells = np.array([w @ self.conditionals(f, [variable])[0] for f, w in points])
        else:
            cells = self.conditionals(findings, [variable])[0]
        result = _summary(self.codings[variable], cells)
        if (bins := self.codings[variable].bins) is not None:
            for name, share in (("low", 0.1), ("high", 0.9)):
                result[name] = [bins.quantile(row, share) for row in among_recorded(cells)]
        return result.set_axis(pd.Index(values.tolist(), name=on))

    def sample(
        self, rows: int, evidence: Evidence | None = None, seed: int | None = None
    ) -> pd.DataFrame:
        """Synthetic rows with the modelled columns in their own types, all with this evidence."""
        if not isinstance(rows, int | np.integer) or not 1 <= rows <= MAX_SAMPLE_ROWS:
            raise InputError(f"Ask for a whole number of rows, from 1 to {MAX_SAMPLE_ROWS:,}.")
        findings, numbers = self._inputs.evidence(evidence)
        rng = random_generator(seed)
        sizes = [min(_ROWS_PER_DRAW, rows - start) for start in range(0, rows, _ROWS_PER_DRAW)]
        draw = self._draw
        if restrictions := self._inputs.restrictions(evidence):
            draw = functools.partial(self._draw_restricted, restrictions)
        parts = [pd.DataFrame(draw(findings, size, rng), range(size)) for size in sizes]
        table = pd.concat(parts, ignore_index=True)
        for variable, coding in enumerate(self.codings):
            if variable in numbers:
                table[variable] = coding.typed(pd.Series(numbers[variable], index=table.index))
            elif variable not in table:
                table[variable] = coding.decode(np.repeat(findings.cells[variable], rows), rng)
        return table[list(range(len(self.codings)))].set_axis(self.variables, axis=1)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `ngm.load` opens."""
        write_atomically(Path(path).expanduser(), self.to_bytes())

    def _draw(
        self, evidence: Findings, rows: int, rng: np.random.Generator
    ) -> dict[int, pd.Series]:
        """Values of each variable that one row of evidence leaves unknown."""
        return self._complete(evidence.take(np.zeros(rows, dtype=int)), rng)

    def _draw_restricted(
        self,
        restrictions: dict[int, Restriction],
        evidence: Findings,
        rows: int,
        rng: np.random.Generator,
    ) -> dict[int, pd.Series]:
        findings, weights = cases(self.conditionals, evidence, restrictions, max(MOST_CASES, rows))
        findings, drawn = findings.take(rng.choice(len(weights), rows, p=weights)), {}
        for variable, restriction in restrictions.items():
            drawn[variable] = restriction.narrowed.decode(findings.cells[variable], rng)
            findings.set(variable, self.codings[variable].encode(drawn[variable]))
        return drawn | self._complete(findings, rng)

    def _complete(self, findings: Findings, rng: np.random.Generator) -> dict[int, pd.Series]:
        order = [v for v in self.description.structure.ancestral_order() if v < len(self.codings)]
        return draw_in_order(self.conditionals, self.codings, order, findings, rng)


def random_generator(seed: int | None) -> np.random.Generator:
    if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"The seed must be a whole number from 0 up, not {seed!r}.")
    return np.random.default_rng(seed)


def _summary(coding: Coding, cells: Floats) -> pd.DataFrame:
    shares = among_recorded(cells)
    if coding.bins is None:
        return pd.DataFrame(shares[:, coding.display_order], columns=list(coding.column.states))
    mean, std = coding.bins.moments(shares)
    return pd.DataFrame({"mean": mean, "std": std})


def _grid(coding: Coding) -> pd.Series:
    """A category's states, or even steps across the middle 98% of a number's values."""
    bins = coding.bins
    if bins is None:
        return pd.Series(coding.column.states, dtype=object)
    low, high = bins.bulk(tail=0.01)
    values = np.linspace(low, high, _CURVE_POINTS)
    if bins.step and (high - low) / bins.step < _CURVE_POINTS:
        values = np.round(np.round(values / bins.step) * bins.step, 6)
    return pd.Series(np.unique(values))
