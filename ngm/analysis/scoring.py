"""Answering for every row of another table, with each row's problems beside it."""

import re
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ngm.analysis.outcomes import Outcome
from ngm.errors import InputError, listing
from ngm.models.uncertainty.doubts import never_together
from ngm.models.uncertainty.intervals import USUAL_LEVEL, Estimates, tail
from ngm.progress import OnProgress, Progress
from ngm.tables.findings import INVALID, UNKNOWN, Findings
from ngm.tables.schema import Schema
from ngm.tables.values import Name, label, letters, plain_state

if TYPE_CHECKING:
    from ngm.models.base import Model

_ROWS_PER_BATCH = 2_000


def score_rows(
    model: "Model",
    rows: pd.DataFrame,
    outcome: Name,
    *,
    state: object = None,
    level: float = USUAL_LEVEL,
    on_progress: OnProgress | None = None,
) -> pd.DataFrame:
    """Each row's `estimate`, `low`, `high` and `problem`. What cannot be answered is NaN.

    `attrs["notes"]` says which columns were missing, and which were not used.
    """
    asked, target = Outcome.of(model.coding(outcome), state), model.inputs.variable(outcome)
    tail(level)
    frame = respelled(rows, model.schema)
    if not any(name in frame for name in model.variables if name != outcome):
        raise InputError(
            f"The rows have none of the model's columns, {listing(model.variables)}, besides the "
            "outcome. Check the line of column names."
        )
    findings, found = model.inputs.rows(frame, without=outcome, margin=0.05)
    problems: list[list[str]] = [[] for _ in range(len(frame))]
    for problem in found:
        for row, words in zip(problem.rows, problem.by_row(), strict=True):
            problems[row].append(words)
    readable = np.flatnonzero((findings.cells != INVALID).all(0))
    figures = np.full((3, len(frame)), np.nan)
    for start in range(0, len(readable), _ROWS_PER_BATCH):
        at = readable[start : start + _ROWS_PER_BATCH]
        batch = findings.take(at)
        conflicts = _conflicts(model, batch, target)
        [cells] = model.conditionals(batch, [target])
        errors = model.errors(batch, [target])[0] if model.has_intervals else None
        estimates = Estimates.of(asked.coding, cells, errors).figure(asked.place)
        figures[:, at] = np.array([estimates.values, *estimates.interval(level)])[..., 0]
        figures[:, at[list(conflicts)]] = np.nan
        for row, words in conflicts.items():
            problems[at[row]].append(words)
        if on_progress is not None:
            on_progress(Progress(step=start + len(at), steps=len(readable)))
    result = pd.DataFrame(figures.T, rows.index, ["estimate", "low", "high"])
    result["problem"] = list(map(" ".join, problems))
    result.attrs["notes"] = _notes(model, frame, outcome)
    return result


def beside(
    rows: pd.DataFrame, scored: pd.DataFrame, outcome: Outcome, level: float
) -> pd.DataFrame:
    """The rows with what `score_rows` made of them, for a file."""
    if outcome.coding.seconds:
        scored = scored.assign(**{n: outcome.coding.typed(scored[n]) for n in scored.columns[:3]})
    return pd.concat([rows, scored.set_axis(outcome.headings(level, rows), axis=1)], axis=1)


def respelled(rows: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Another table, with names and labels that differ only in case or spacing as in the schema."""
    if not isinstance(rows, pd.DataFrame) or rows.columns.has_duplicates or rows.empty:
        raise InputError("The rows must be a DataFrame with distinct column names, and not empty.")
    absent = _unique({name: letters(name) for name in schema.names if name not in rows})
    strangers = _unique({name: letters(name) for name in rows if name not in schema.names})
    rows = rows.rename(columns={strangers[key]: absent[key] for key in absent.keys() & strangers})
    rows = schema.cleaned(rows)
    for column in schema.modelled:
        if column.states and column.name in rows and not column.is_media:
            known = [*column.states, *column.missing, *column.pooled, *dict(column.renamed)]
            states = _unique({state: _folded(state) for state in known})
            codes, distinct = pd.factorize(rows[column.name])
            values = [states.get(_folded(value), value) for value in map(plain_state, distinct)]
            rows[column.name] = pd.Series(
                np.array([*values, None], object)[codes], rows.index, object
            )
    return schema.cleaned(rows)


def _folded(value: object) -> str:
    words = " ".join(label(value).split()).casefold()
    return re.sub(r"^(\d+)\.0+$", r"\1", words)


def _unique(keys: dict) -> dict:
    """Each key back to its item, where only one item has it."""
    items = pd.Series(list(keys), list(keys.values()), dtype=object)
    return items[~items.index.duplicated(keep=False)].to_dict()


def _conflicts(model: "Model", findings: Findings, target: int) -> dict[int, str]:
    """The rows with findings that the table never has together, and that bear on the target."""
    if model.support is None:
        return {}
    exclusions = model.support.exclusions
    conflicts: dict[int, str] = {}
    for exclusion, rows in exclusions.broken(findings.cells).items():
        for row in set(rows.tolist()) - conflicts.keys():
            known = np.flatnonzero(findings.cells[:, row] != UNKNOWN)
            if (doubt := never_together(model, exclusions, exclusion, known)).affects(target):
                conflicts[row] = f"Not scored. {doubt.message}"
    return conflicts


def _notes(model: "Model", frame: pd.DataFrame, outcome: Name) -> list[str]:
    absent = [name for name in model.variables if name not in frame and name != outcome]
    unused = [name for name in frame if name not in model.variables]
    empty = [
        coding.column.name
        for coding in model.codings
        if coding.blanks and coding.column.name in frame.columns.drop(outcome, errors="ignore")
        if frame[coding.column.name].isna().all()
    ]
    blank = (
        f'Blank in every row: {listing(empty)}. That counts as "not recorded", which can itself '
        "be telling. If the values are merely unknown, remove the column."
    )
    return [
        *model.caveats(frame.columns.drop([*unused, outcome], errors="ignore")),
        *[blank] * bool(empty),
        *[f"Missing from the file, and so unknown: {listing(absent)}."] * bool(absent),
        *[f"Not in the model, and so not used: {listing(unused)}."] * bool(unused),
    ]
