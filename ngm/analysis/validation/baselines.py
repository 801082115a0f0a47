"""The models that an analyst would otherwise fit for one outcome, tuned on inner folds."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from ngm.analysis.splits import deal
from ngm.tables.bins import Floats, Integers
from ngm.tables.encoding import Coding
from ngm.tables.media.reduction import leading_axes
from ngm.tables.media.vectors import unpacked
from ngm.tables.values import as_numbers

TAILS = (0.05, 0.95)

_PENALTIES = (1_000, 100, 10, 1, 0.1)
_MOST_STATES = 100
_AXES_FOR_TREES = 32
_VECTOR_LENGTH = 3  # a vector counts as much as about ten columns
_MOST_TREES, _PATIENCE = 1_000, 25
_FEWEST_VALUES = 20
_FEW_ROWS = 10_000
_LEAST_PROBABILITY = 1e-6


class Forecast(NamedTuple):
    """`[row, state]` probabilities; or a number's means, and the `[row, 2]` ends of its range."""

    values: Floats
    ends: Floats | None = None


@dataclass(frozen=True)
class Problem:
    """Training rows with their outcomes: numbers, or so many `states` by their indices."""

    codings: Sequence[Coding]
    seen: pd.DataFrame
    truth: Floats
    groups: Integers
    states: int
    unseen: pd.DataFrame
    pulse: Callable[[], None]


def losses(values: Floats, truth: Floats) -> Floats:
    """Each row's log loss, or for a number its squared error."""
    if values.ndim == 1:
        return (values - truth) ** 2
    return -np.log(values[np.arange(len(truth)), truth.astype(int)].clip(_LEAST_PROBABILITY))


def base_rate(problem: Problem) -> Forecast:
    rows = len(problem.unseen)
    if problem.states:
        counts = np.bincount(problem.truth.astype(int), minlength=problem.states)
        return Forecast(np.tile(counts / counts.sum(), (rows, 1)))
    ends = np.tile(np.quantile(problem.truth, TAILS), (rows, 1))
    return Forecast(np.full(rows, problem.truth.mean()), ends)


def linear(problem: Problem) -> Forecast:
    """Logistic or ridge regression, with the penalty that inner folds choose."""
    inputs, unseen = _with_vectors(problem, _indicators, None)

    def fitted(penalty: float, rows: Integers | slice) -> Any:
        problem.pulse()
        model = (
            LogisticRegression(C=1 / penalty, max_iter=300) if problem.states else Ridge(penalty)
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            return model.fit(inputs[rows], problem.truth[rows])

    if not (splits := _inner_splits(problem)):
        return base_rate(problem)
    truth = np.concatenate([problem.truth[held] for _, held in splits])
    tried = {
        penalty: np.concatenate(
            [_values(problem, fitted(penalty, rest), inputs[held]) for rest, held in splits]
        )
        for penalty in _PENALTIES
    }
    best = min(tried, key=lambda penalty: losses(tried[penalty], truth).mean())
    return _forecast(_values(problem, fitted(best, slice(None)), unseen), tried[best], truth)


def boosted(problem: Problem) -> Forecast:
    """Gradient-boosted trees, as many as early stopping on inner folds finds."""
    inputs, unseen = _with_vectors(problem, _codes, _AXES_FOR_TREES)
    unseen, inputs = (without_sparse_blanks(own, inputs) for own in (unseen, inputs))
    kind = HistGradientBoostingClassifier if problem.states else HistGradientBoostingRegressor
    is_small = len(inputs) < 2_000
    settings = {
        "learning_rate": 0.05,
        "max_leaf_nodes": 8 if is_small else 31,
        "min_samples_leaf": 10 if is_small else 20,
        "l2_regularization": 1.0,
        "categorical_features": [
            *(coding.is_unordered for coding in _plain(problem.codings)),
            *[False] * (inputs.shape[1] - len(_plain(problem.codings))),
        ],
        "random_state": 0,
    }
    if not (splits := _inner_splits(problem)):
        return base_rate(problem)
    trees, tried = [], []
    for rest, held in splits:
        problem.pulse()
        trial = kind(
            max_iter=_MOST_TREES, early_stopping=True, n_iter_no_change=_PATIENCE, **settings
        )
        trial.fit(inputs[rest], problem.truth[rest], X_val=inputs[held], y_val=problem.truth[held])
        trees.append(max(1, int(np.argmax(trial.validation_score_))))
        tried.append(_values(problem, trial, inputs[held]))
    model = kind(max_iter=round(np.mean(trees)), early_stopping=False, **settings)
    values = _values(problem, model.fit(inputs, problem.truth), unseen)
    truth = np.concatenate([problem.truth[held] for _, held in splits])
    return _forecast(values, np.concatenate(tried), truth)


def without_sparse_blanks(values: Floats, seen: Floats) -> Floats:
    """Trees fail on a column that a fold has no value of, so a sparse one becomes a flag."""
    is_sparse = np.isfinite(seen).sum(0) < _FEWEST_VALUES
    return np.where(is_sparse, np.isfinite(values), values)


def _inner_splits(problem: Problem) -> list[tuple[Integers, Integers]]:
    """Rows to learn from and rows to judge by. None if the outcome is too rare to be learned."""
    folds = deal(problem.groups, problem.truth, 5, seed=0)
    splits: list[tuple[Integers, Integers]] = []
    for fold in range(5 if len(folds) < _FEW_ROWS else 1):
        is_held, learned = folds == fold, np.unique(problem.truth[folds != fold])
        held = np.flatnonzero(is_held & (np.isin(problem.truth, learned) | (not problem.states)))
        if len(learned) > 1 and len(held):
            splits.append((np.flatnonzero(~is_held), held))
    return splits


def _values(problem: Problem, model: Any, inputs: Floats) -> Floats:
    if not problem.states:
        return model.predict(inputs)
    values = np.zeros((len(inputs), problem.states))
    values[:, model.classes_.astype(int)] = model.predict_proba(inputs)
    return values


def _forecast(values: Floats, tried: Floats, truth: Floats) -> Forecast:
    """A number's range comes from the errors made on the inner folds."""
    if values.ndim > 1:
        return Forecast(values)
    return Forecast(values, values[:, None] + np.quantile(truth - tried, TAILS))


def _plain(codings: Sequence[Coding]) -> list[Coding]:
    return [coding for coding in codings if coding.reduction is None]


def _with_vectors(
    problem: Problem, features: Callable[[Sequence[Coding], pd.DataFrame], Floats], axes: int | None
) -> list[Floats]:
    """The seen and the unseen rows' features, then each embedding or its leading `axes`."""
    tables, plain = (problem.seen, problem.unseen), _plain(problem.codings)
    parts = [[features(plain, rows)] if plain else [] for rows in tables]
    for coding in problem.codings:
        if coding.reduction is None:
            continue
        found = [unpacked(t[coding.column.name], len(coding.reduction.weights)) for t in tables]
        mean = (seen := found[0][2]).mean(0)
        turn = np.eye(len(mean)) if axes is None else leading_axes(seen - mean, axes)
        scale = _VECTOR_LENGTH / np.sqrt(seen.var(0).sum()).clip(1e-12)
        for own, (fits, _, vectors) in zip(parts, found, strict=True):
            own += [np.zeros((len(fits), turn.shape[1])), 1.0 - fits[:, None]]
            own[-2][fits] = scale * (vectors - mean) @ turn
    return [np.hstack(own) for own in parts]


def _codes(codings: Sequence[Coding], rows: pd.DataFrame) -> Floats:
    """`[row, column]` numbers within their range, or cells. What is blank or new is NaN."""
    columns = []
    for coding in codings:
        values = rows[coding.column.name]
        if coding.bins is not None:
            columns.append(as_numbers(values).clip(coding.bins.lows[0], coding.bins.highs[-1]))
            continue
        cells = coding.encode(values)[0]
        most = _MOST_STATES if coding.column.kind == "category" else coding.size
        columns.append(np.where(cells < 0, np.nan, cells.clip(max=most)))
    return np.column_stack(columns)


def _indicators(codings: Sequence[Coding], rows: pd.DataFrame) -> Floats:
    """Standardised numbers, a flag for each state, and a flag for each column's blanks."""
    columns = []
    for coding, values in zip(codings, _codes(codings, rows).T, strict=True):
        if coding.bins is None:
            columns.append(values[:, None] == np.arange(min(coding.size, _MOST_STATES + 1)))
        else:
            mean, std = coding.bins.moments(np.array(coding.counts) / sum(coding.counts))
            columns.append(np.nan_to_num((values - mean) / (std or 1))[:, None])
        columns += [np.isnan(values)[:, None]] * bool(coding.blanks)
    return np.hstack(columns).astype(float)
