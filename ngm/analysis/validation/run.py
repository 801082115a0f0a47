"""`validate`: the checks on what is asked, the rounds, and their summary."""

import functools
from collections.abc import Callable, Iterable, Sequence

import networkx as nx
import numpy as np
import pandas as pd

from ngm.analysis.outcomes import Outcome
from ngm.analysis.splits import kept_together, usual_folds
from ngm.analysis.validation import metrics
from ngm.analysis.validation.baselines import Forecast, losses
from ngm.analysis.validation.contest import Contest, GraphSource
from ngm.analysis.validation.design import Design, Rows
from ngm.analysis.validation.leaks import leaks
from ngm.analysis.validation.result import BAYESIAN, Validation
from ngm.errors import InputError, listing
from ngm.graphs.names import matched
from ngm.models.base import Model
from ngm.models.neural import NGM
from ngm.models.sampling import random_generator
from ngm.progress import OnProgress, Progress
from ngm.tables.bins import Floats
from ngm.tables.rows import fit_codings
from ngm.tables.schema import Schema, schema_for
from ngm.tables.values import Name
from ngm.wording import count

_MOST_STATES = 50
_FEW_EVENTS = 30
_STEPS_PER_ROUND = 1_000
_GIVEN, _FOUND = "The graph was given.", "The graph was found without the scored rows."


def validate(
    table: pd.DataFrame,
    outcome: Name,
    graph: GraphSource = "ci",
    *,
    state: object = None,
    predictors: Sequence[Name] | None = None,
    folds: int | None = None,
    patient: Name | None = None,
    test: pd.DataFrame | None = None,
    fit: Callable[..., Model] = NGM.fit,
    schema: Schema | None = None,
    seed: int = 0,
    on_progress: OnProgress | None = None,
) -> Validation:
    """Predict the outcome in unseen rows, beside a linear model, boosted trees and others.

    `graph` is a graph, or the method that recovers one inside each fold. `folds=1` holds out a
    fifth of the rows, and `test` is a second table to score instead. Duplicate rows, and those with
    the same `patient`, stay on one side.
    """
    random_generator(seed)
    if isinstance(graph, nx.Graph):
        graph, schema = matched(table, graph, schema)
    schema = schema_for(table, schema)
    if patient is not None:
        schema = schema.with_kind(patient, "left out")
    schema = schema.applied_to(table)
    table = schema.modelled_rows(table)
    predictors = _predictors(schema, outcome, predictors)
    codings = {coding.column.name: coding for coding in fit_codings(table, schema)}
    asked = Outcome.of(codings[outcome], state)
    if asked.coding.size < 2 or len(asked.coding.states) > _MOST_STATES:
        raise InputError(
            f"An outcome must be a number that varies or have 2 to {_MOST_STATES} states, and "
            f"'{outcome}' does not. Choose another."
        )
    rows = Rows.of(table, asked.coding, kept_together(table, list(codings), patient))
    if test is None:
        folds = usual_folds(len(table)) if folds is None else folds
        design = Design.within(rows, folds, patient, seed)
    elif folds is None:
        design = Design.across(rows, test, schema, asked.coding, predictors, patient)
    else:
        raise InputError("Give either folds or a second table to test on, and not both.")
    design = design.weighted(schema.weight)

    contest, rounds = Contest(schema, asked.coding, predictors, graph, fit, seed), []
    for number, (seen, held) in enumerate(design.rounds):
        report = functools.partial(_report, on_progress, number, len(design.rounds))
        rounds.append(contest.forecasts(rows.take(seen), design.tested.table.iloc[held], report))
        report(1)
    names = [name for name in rounds[0] if all(name in found for found in rounds)]
    forecasts = {name: _joined([found[name] for found in rounds]) for name in names}

    at = np.concatenate([held for _, held in design.rounds])
    scored, known = design.tested.take(at), rows.take(rows.known)
    by_model = {name: losses(own.values, scored.truth) for name, own in forecasts.items()}
    truth = scored.truth if asked.is_number else scored.truth == asked.place
    by_row = {
        "row": at,
        "fold": np.repeat(range(len(rounds)), [len(held) for _, held in design.rounds]),
        "truth": truth,
        **{name: v if asked.is_number else v[:, asked.place] for name, (v, _) in forecasts.items()},
    }
    return Validation(
        outcome=outcome,
        state=asked.state,
        is_date=bool(asked.coding.seconds),
        predictors=predictors,
        design=f"{design.words} {_GIVEN if isinstance(graph, nx.Graph) else _FOUND}",
        seed=int(seed),
        verdict=metrics.verdict(
            names[0],
            by_model,
            scored.groups,
            str(outcome),
            None if asked.is_number else scored.truth,
        ),
        leaks=list(
            leaks(
                known.table,
                [codings[n] for n in predictors if not codings[n].reduction],
                asked.coding,
                known.truth,
            )
        ),
        notes=[*design.notes, *_notes(contest, asked, truth, names)],
        figures={
            name: metrics.figures(name, forecasts[name], scored.truth, asked.place)
            for name in sorted(names, key=lambda name: by_model[name].mean())
        },
        points=metrics.curves(forecasts, scored.truth, asked.place),
        by_row={
            name: values[at.argsort()].astype(float).tolist() for name, values in by_row.items()
        },
    )


def _predictors(schema: Schema, outcome: Name, chosen: Sequence[Name] | None) -> list[Name]:
    if chosen is None:
        chosen = [column.name for column in schema.modelled if column.name != outcome]
    elif isinstance(chosen, str) or not isinstance(chosen, Iterable):
        raise InputError("Give the predictors as a list of column names.")
    chosen = list(chosen)
    if left_out := [name for name in (outcome, *chosen) if schema[name].kind == "left out"]:
        raise InputError(
            f"{listing(left_out)} cannot be used: left out of the model, or the patient column. "
            "Give it another kind, or choose other columns."
        )
    if outcome in chosen or not chosen:
        raise InputError(f"Choose one or more predictors other than '{outcome}' itself.")
    return [column.name for column in schema.modelled if column.name in chosen]


def _report(on_progress: OnProgress | None, number: int, rounds: int, share: float) -> None:
    if on_progress is not None:
        step = round((number + share) * _STEPS_PER_ROUND)
        on_progress(Progress(step=step, steps=rounds * _STEPS_PER_ROUND))


def _joined(parts: list[Forecast]) -> Forecast:
    ends = [part.ends for part in parts if part.ends is not None]
    values = np.concatenate([part.values for part in parts])
    return Forecast(values, np.concatenate(ends) if ends else None)


def _notes(contest: Contest, outcome: Outcome, truth: Floats, models: list[str]) -> list[str]:
    notes = []
    if new := contest.new_values:
        notes.append(
            f"{count(sum(new.values()), 'value')} in {listing(new)} did not occur in training or "
            "could not be read, and counted as unknown."
        )
    if far := {n: values for n, values in contest.far_values.items() if values > 0.02 * len(truth)}:
        notes.append(
            f"{count(sum(far.values()), 'value')} in {listing(far)} lie outside the training rows' "
            "range, and counted as its nearest end. Check the units."
        )
    if not outcome.is_number and (events := int(min(truth.sum(), (1 - truth).sum()))) < _FEW_EVENTS:
        side = "with" if events == truth.sum() else "without"
        notes.append(
            f"The figures are rough: they rest on {count(events, 'row')} {side} {outcome.title}."
        )
    if BAYESIAN not in models:
        notes.append("No Bayesian network of these columns is small enough for exact inference.")
    return notes
