"""The one question that every model answers, and everything that is built on it."""

import functools
import math
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Self

import networkx as nx
import numpy as np
import pandas as pd
from torch import Tensor

from ngm.errors import InputError
from ngm.graphs.separation import Separation
from ngm.models.beliefs import Belief, Beliefs, among_recorded
from ngm.models.completion import likeliest
from ngm.models.description import Description
from ngm.models.devices import AUTO, Device, usable_device
from ngm.models.file import pack
from ngm.models.inputs import Evidence, InputReader
from ngm.models.questions import Inquiry, LazyErrors
from ngm.models.sampling import draw_in_order
from ngm.models.synthesis import Synthesis
from ngm.models.uncertainty.intervals import USUAL_LEVEL
from ngm.models.uncertainty.support import Support
from ngm.storage import write_atomically
from ngm.tables.bins import Floats, Integers
from ngm.tables.column import Record
from ngm.tables.conditions import Finding
from ngm.tables.encoding import Coding
from ngm.tables.findings import INVALID, Findings
from ngm.tables.rules.kinds import Rule
from ngm.tables.schema import Schema
from ngm.tables.values import Name

_CURVE_POINTS = 41


class Model(ABC):
    """A trained model of a whole table. Subclasses supply `conditionals` and what to store."""

    KIND: ClassVar[str]
    TITLE: ClassVar[str]

    def __init__(self, description: Description, support: Support | None) -> None:
        self.description = description
        self.codings = description.codings
        self.support = support
        self.inputs = InputReader(self.codings, description.left_out, description.structure)
        self.device: Device = AUTO

    def to(self, device: Device) -> Self:
        """From now on, a network scores and draws many rows on this device. Returns the model."""
        self.device = device if device == AUTO else usable_device(device)
        return self

    @abstractmethod
    def conditionals(self, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        """Given rows of findings, each target's `[row, cell]` probabilities, with blank last.

        The targets are unknown in every row.
        """

    @abstractmethod
    def _stored(self) -> tuple[Record, Mapping[str, Tensor]]:
        """The settings and the tensors that `from_stored` takes."""

    def _errors(self, support: Support, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        raise NotImplementedError

    def errors(self, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        """The `[draw, row, cell]` errors of `conditionals`; see `ngm.models.uncertainty`."""
        if self.support is None or not self.has_intervals:
            raise InputError(self.why_no_intervals)
        return self._errors(self.support, findings, targets)

    @property
    def why_no_intervals(self) -> str:
        if self.support is None:
            return "This model was trained by an earlier ngm, and has no intervals. Train it again."
        return ""

    def caveats(self, findings: Collection[Name]) -> list[str]:
        """What a reader should know of this kind of model's answers to such findings."""
        return list(filter(None, [self.why_no_intervals]))

    @property
    def has_intervals(self) -> bool:
        return not self.why_no_intervals

    @functools.cached_property
    def separation(self) -> Separation:
        return Separation(self.description.structure)

    @property
    def variables(self) -> list[Name]:
        return [coding.column.name for coding in self.codings]

    @property
    def plain_variables(self) -> list[Name]:
        """Those that are not notes, pictures or embeddings, and so can be predicted and drawn."""
        return [coding.column.name for coding in self.codings if coding.reduction is None]

    @functools.cached_property
    def schema(self) -> Schema:
        return self.description.as_schema()

    def learned_from(self, table: pd.DataFrame) -> bool:
        """Whether these are the rows that the model was trained on, in any order."""
        return self.description.is_of(table)

    @property
    def graph(self) -> nx.Graph:
        return self.description.structure.graph()

    @property
    def settings(self) -> dict[str, object]:
        """How it was trained, for a methods section."""
        fields = self._stored()[0].model_dump(
            exclude={"description", "families", "schedule", "keeps_hidden"}
        )
        flat = pd.json_normalize(fields).iloc[0].to_dict()
        return {key.split(".")[-1]: v for key, v in flat.items() if not isinstance(v, list)}

    def coding(self, name: Name) -> Coding:
        return self.codings[self.inputs.variable(name)]

    def query(self, evidence: Evidence | None = None, do: Evidence | None = None) -> Beliefs:
        """The belief about every variable, given `{name: value}` findings.

        A value may also be `Between`, `OneOf` or `Not`. Those in `do` are set by intervention,
        which takes the graph's arrows for causes. `problems` of the result also come as a warning.
        """
        beliefs = self.beliefs(evidence, do)
        if beliefs.problems:
            warnings.warn(" ".join(beliefs.problems), stacklevel=2)
        return beliefs

    def beliefs(self, evidence: Evidence | None = None, do: Evidence | None = None) -> Beliefs:
        """`query` without the warning, which would put findings in a server's log."""
        question = self.inputs.question(evidence, do)
        inquiry, variables = Inquiry(self, [question]), range(len(self.codings))
        errors = LazyErrors(inquiry, variables)
        beliefs = Beliefs()
        doubts = inquiry.doubts[0]
        for variable, cells in enumerate(inquiry.cells(variables)):
            step = question.steps.get(variable)
            beliefs[self.codings[variable].column.name] = Belief(
                step.narrowed if step else self.codings[variable],
                cells[0] / cells.sum() if step and question.knows(variable) else cells[0],
                question.numbers.get(variable),
                functools.partial(errors.of, variable),
                inquiry.unsupported(variable)[0] if doubts else 0,
            )
        beliefs.problems = [doubt.message for doubt in doubts]
        return beliefs

    def check_evidence(self, evidence: Evidence, do: Evidence | None = None) -> None:
        """Raise `InputError` for an unknown name or state, or a number outside the data."""
        self.inputs.question(evidence, do)

    def evidence_from(
        self, row: pd.Series | Evidence, without: Name | None = None
    ) -> dict[Name, Finding]:
        """A table's row as findings: its modelled columns, with a blank as "not recorded"."""
        return self.inputs.evidence_from(row, without)

    def complete(self, evidence: Evidence | None = None, do: Evidence | None = None) -> pd.Series:
        """The likeliest values of all variables together, which need not be each one's likeliest.

        `attrs["probability"]` is the chance of exactly this case, each number within its bin, and
        `attrs["problems"]` names any lack of overlap.
        """
        question = self.inputs.question(evidence, do)
        inquiry = Inquiry(self, [question])
        for doubt in inquiry.doubts[0]:
            if doubt.share == 1:
                raise InputError(f"{doubt.message} Change or remove one of them.")
        row, score = likeliest(self.conditionals, self.codings, self._order, question)
        values = []
        for variable, (cell,) in enumerate(row.cells):
            step = question.steps.get(variable)
            typical = (step.narrowed if step else self.codings[variable]).typical(cell)
            values.append(question.numbers.get(variable, typical))
        case = pd.Series(values, self.variables, dtype=object).loc[self.plain_variables]
        case.attrs["probability"] = min(1, math.exp(score - inquiry.cases(question).log_chance))
        case.attrs["problems"] = [doubt.message for doubt in inquiry.doubts[0]]
        return case

    def predict(self, frame: pd.DataFrame, target: Name) -> pd.DataFrame:
        """The target's distribution in each row: a column per state, or `mean` and `std`.

        The target's own column is ignored, and a column that the frame lacks is unknown. A row
        with a value that the model cannot read gets NaN. Such rows, and numbers far outside the
        training data, are listed in a warning and in `result.attrs["problems"]`.
        """
        variable = self.inputs.plain(target)
        findings, problems = self.inputs.rows(frame, without=target)
        readable = np.flatnonzero((findings.cells != INVALID).all(0))
        cells = np.full((len(frame), self.codings[variable].size + 1), np.nan)
        if len(readable):
            cells[readable] = self.conditionals(findings.take(readable), [variable])[0]
        result = _summary(self.codings[variable], cells).set_axis(frame.index)
        result.attrs["problems"] = [problem.summary for problem in problems]
        if problems:
            warnings.warn(" ".join(result.attrs["problems"]), stacklevel=2)
        return result

    def dependency(self, target: Name, on: Name, evidence: Evidence | None = None) -> pd.DataFrame:
        """How the target changes with `on`, when only `on` and the evidence are known.

        The index holds the values of `on`. The columns are the target's states or, for a number,
        `mean`, `std`, and the 10% and 90% quantiles `low` and `high`.
        """
        variable, values, inquiry = self._along(target, on, evidence)
        [cells] = inquiry.cells([variable])
        result = _summary(self.codings[variable], cells)
        if (bins := self.codings[variable].bins) is not None:
            for name, share in (("low", 0.1), ("high", 0.9)):
                result[name] = bins.quantiles(among_recorded(cells), share)
        return result.set_axis(values)

    def dependency_interval(
        self, target: Name, on: Name, evidence: Evidence | None = None, level: float = USUAL_LEVEL
    ) -> pd.DataFrame:
        """The band around `dependency`: under "low" and "high", a column per state, or `mean`."""
        if not self.has_intervals:
            raise InputError(self.why_no_intervals)
        variable, values, inquiry = self._along(target, on, evidence)
        columns = list(self.codings[variable].column.states) or ["mean"]
        low, high = inquiry.estimates(variable).interval(level)
        ends = {"low": low, "high": high}
        return pd.concat({end: pd.DataFrame(ends[end], values, columns) for end in ends}, axis=1)

    def sample(
        self,
        rows: int,
        evidence: Evidence | None = None,
        seed: int | None = None,
        *,
        do: Evidence | None = None,
        rules: Sequence[Rule] | None = None,
    ) -> pd.DataFrame:
        """Synthetic rows with the modelled columns in their own types, all with this evidence.

        They obey the `rules`, which are by default the model's own.
        """
        synthesis = Synthesis(self, rows, evidence, do, rules)
        synthesis.warn()
        return pd.concat(synthesis.batches(seed))

    @property
    def rules(self) -> list[Rule]:
        """The orderings, implications and formulas that held in every row of the table."""
        return list(self.description.rules)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `ngm.load` opens."""
        write_atomically(Path(path).expanduser(), self.to_bytes())

    def to_bytes(self) -> bytes:
        """The content of the model's file."""
        settings, tensors = self._stored()
        return pack(
            self.KIND, settings, {**tensors, **(self.support.stored if self.support else {})}
        )

    def _along(
        self, target: Name, on: Name, evidence: Evidence | None
    ) -> tuple[int, pd.Index, Inquiry]:
        """The target's place, the values of `on`, and a question for each."""
        variable, varied = self.inputs.pair(target, on)
        others = {name: v for name, v in (evidence or {}).items() if name not in (target, on)}
        question, values = self.inputs.question(others), _grid(self.codings[varied])
        points = zip(*self.codings[varied].encode(values), strict=True)
        inquiry = Inquiry(self, [question.at(varied, *point) for point in points])
        return variable, pd.Index(values.tolist(), name=on), inquiry

    def draw(
        self, cases: Findings, which: Integers, bars: Sequence[Floats], rng: np.random.Generator
    ) -> dict[int, pd.Series]:
        """Values of the variables that the cases leave unknown, for a row of each of `which`.

        `bars` are the shares that each variable's cells should have.
        """
        return draw_in_order(self.conditionals, self.codings, self._order, cases.take(which), rng)

    @functools.cached_property
    def _order(self) -> list[int]:
        return [v for v in self.description.structure.ancestral_order() if v < len(self.codings)]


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
