"""Asking several models the same questions about rows that none of them has seen."""

import math
import warnings
from collections.abc import Hashable, Iterator, Mapping

import numpy as np
import pandas as pd

from ngm.analysis.ranking import Score, ranking
from ngm.errors import InputError, listing
from ngm.models.base import Model
from ngm.models.statements import StatementDrawer
from ngm.tables.bins import Integers
from ngm.tables.findings import INVALID, UNKNOWN, Findings
from ngm.tables.rows import encode

_MASKS = 100
_FEWEST_QUESTIONS = 3_000
_LEAST_PROBABILITY = 1e-6


def compare(models: Mapping[Hashable, Model], rows: pd.DataFrame) -> pd.DataFrame:
    """Score models of one table on `rows` that were kept out of it, best first.

    The columns are `log_loss` per hidden value; `behind` the best, with its `standard_error`;
    `base_loss`, for ignoring the findings; and `violation` and `large_violation`, the mean and
    99th percentile of how far an answer moves with a finding that the graph separates from it.
    """
    comparable(models)
    return ranking({name: score(model, rows) for name, model in models.items()})


def comparable(models: Mapping[Hashable, Model]) -> Model:
    """The first of the models, if all of them code the same table in the same way."""
    trained = list(models.values()) if isinstance(models, Mapping) else []
    if not trained or not all(isinstance(model, Model) for model in trained):
        raise InputError("Give trained models in a dictionary, such as {'NGM': model}.")
    if any(model.codings != trained[0].codings for model in trained):
        raise InputError(
            "These models were trained on different rows or columns, so they cannot be "
            "compared. Train them on one table with one schema."
        )
    return trained[0]


def check_rows(model: Model, rows: pd.DataFrame) -> None:
    if not isinstance(rows, pd.DataFrame) or rows.columns.has_duplicates or rows.empty:
        raise InputError("The rows must be a DataFrame with distinct column names.")
    if absent := [c.column.name for c in model.codings if not c.column.is_in(rows)]:
        raise InputError(f"The rows lack the column(s) {listing(absent)}. Add them.")


def score(model: Model, rows: pd.DataFrame) -> Score:
    """The questions depend only on the rows and the number of variables."""
    check_rows(model, rows)
    if (weight := model.schema.weight) is not None and weight.column in rows:
        rows = model.schema.typical_rows(rows)
    findings = encode(rows, model.codings)
    if (unreadable := findings.cells == INVALID).any():
        names = [
            name for name, flags in zip(model.variables, unreadable, strict=True) if flags.any()
        ]
        warnings.warn(
            f"{unreadable.sum():,} value(s) in {listing(names)} are new to the model or cannot be "
            "read. They count as unknown, and were not scored.",
            stacklevel=2,
        )
        findings.cells[unreadable] = UNKNOWN
    drawer = StatementDrawer(model.description.structure, model.codings, np.random.default_rng(1))
    totals, moves = np.zeros((3, len(rows))), []
    for at, targets in _questions(len(rows), len(model.codings)):
        asked, truths = findings.take(at), findings.cells[targets][:, at]
        asked.cells[targets] = UNKNOWN
        cells, positions, hidden, separated = drawer.twins(
            asked.cells, asked.positions, asked.cells == UNKNOWN
        )
        twins = Findings(np.where(hidden, UNKNOWN, cells), positions)
        answers = zip(*(model.conditionals(f, targets) for f in (asked, twins)), strict=True)
        for target, truth, (answer, twin) in zip(targets, truths, answers, strict=True):
            if model.codings[target].reduction is not None:  # its clusters are no observed truth
                continue
            shares = answer[np.arange(len(at)), truth], model.codings[target].frequencies[truth]
            losses = -np.log(np.clip(shares, _LEAST_PROBABILITY, 1))
            np.add.at(totals.T, at, (np.vstack([losses, np.ones(len(at))]) * (truth != UNKNOWN)).T)
            moves.append(np.abs(answer - twin).sum(1)[separated[target]] / 2)
    if not totals[2].any():
        raise InputError("The rows to score have no value that the model knows. Check them.")
    losses, base_losses, counts = totals[:, totals[2] > 0]
    moved = np.concatenate(moves)
    return Score(
        losses=(losses / counts.mean()).tolist(),
        base_loss=base_losses.sum() / counts.sum(),
        violation=moved.mean() if len(moved) else None,
        large_violation=np.quantile(moved, 0.99) if len(moved) else None,
    )


def _questions(rows: int, variables: int) -> Iterator[tuple[Integers, list[int]]]:
    """Batches of rows, each with the variables to hide: from one of them to all, evenly."""
    rng = np.random.default_rng(0)
    turns = np.concatenate(
        [rng.permutation(rows) for _ in range(math.ceil(_FEWEST_QUESTIONS / rows))]
    )
    for number, at in enumerate(np.array_split(turns, _MASKS)):
        hidden = 1 + number * variables // _MASKS
        yield at, sorted(rng.choice(variables, hidden, replace=False).tolist())
