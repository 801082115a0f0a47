"""Which rows are learned from and which are scored, in each round of a validation."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Self

import numpy as np
import pandas as pd

from ngm.analysis.scoring import respelled
from ngm.analysis.splits import MOST_FOLDS, are_distinctive, deal, fingerprints, kept_together
from ngm.errors import InputError, listing
from ngm.tables.bins import Floats, Integers
from ngm.tables.encoding import FEWEST_ROWS, Coding
from ngm.tables.schema import Schema
from ngm.tables.values import Name, as_numbers, label
from ngm.tables.weights import Weight, repeats_needed, resampled, uneven_weights
from ngm.wording import count

_HELD_OUT_PARTS = 5


@dataclass(frozen=True)
class Rows:
    """`truth` has each row's number or its state's index in display order, else NaN."""

    table: pd.DataFrame
    truth: Floats
    groups: Integers

    @classmethod
    def of(cls, table: pd.DataFrame, outcome: Coding, groups: Integers) -> Self:
        values = table[outcome.column.name]
        if outcome.bins is not None:
            numbers = as_numbers(values)
            return cls(table, np.where(np.isfinite(numbers), numbers, np.nan), groups)
        cells = outcome.encode(values)[0]
        places = np.argsort(outcome.display_order)[cells.clip(0)]
        return cls(table, np.where(cells < 0, np.nan, places), groups)

    def take(self, rows: Integers) -> "Rows":
        return Rows(self.table.iloc[rows], self.truth[rows], self.groups[rows])

    @property
    def known(self) -> Integers:
        return np.flatnonzero(np.isfinite(self.truth))


@dataclass(frozen=True)
class Design:
    """Each round learns from some of the table's rows, and scores some of `tested`."""

    tested: Rows
    rounds: list[tuple[Integers, Integers]]
    words: str
    notes: list[str]

    @classmethod
    def within(cls, rows: Rows, folds: int, patient: Name | None, seed: int) -> Self:
        if not (isinstance(folds, Integral) and 1 <= folds <= MOST_FOLDS):
            raise InputError(f"folds must be a whole number from 1 to {MOST_FOLDS}, not {folds!r}.")
        dealt = deal(rows.groups, rows.truth, folds if folds > 1 else _HELD_OUT_PARTS, seed)
        rounds = [(np.flatnonzero(dealt != f), np.flatnonzero(dealt == f)) for f in range(folds)]
        for seen, held in rounds:
            if np.isfinite(rows.truth[seen]).sum() < FEWEST_ROWS or not len(held):
                units = "rows with an outcome" if patient is None else f"different '{patient}'"
                raise InputError(f"The table has too few {units} to split like this. Add rows.")
        words = f"{folds}-fold cross-validation" if folds > 1 else "A fifth of the rows held out"
        if patient is not None:
            words += f", with the rows of each {patient} kept together"
        elif copies := len(rows.groups) - len(np.unique(rows.groups)):
            words += f", with {count(copies, 'duplicate row')} kept beside their originals"
        return cls._scorable(rows, rounds, words, [])

    @classmethod
    def across(
        cls,
        rows: Rows,
        test: pd.DataFrame,
        schema: Schema,
        outcome: Coding,
        predictors: list[Name],
        patient: Name | None,
    ) -> Self:
        test, needed = respelled(test, schema), [outcome.column.name, *predictors]
        if absent := [name for name in needed if name not in test]:
            raise InputError(
                f"The second table lacks {listing(absent)}. Add the outcome and every predictor, "
                "or choose other predictors."
            )
        notes = []
        own, others = (
            fingerprints(t[needed].astype(object).map(_text)) for t in (rows.table, test)
        )
        if copies := np.isin(others, own[are_distinctive(rows.table[needed])]).sum():
            notes.append(f"{count(copies, 'row')} of the second table repeat rows of the first.")
        if patient in test:
            ids = (t[patient].dropna().map(label) for t in (test, rows.table))
            if shared := next(ids).isin(next(ids)).sum():
                notes.append(
                    f"{count(shared, 'row')} of the second table have a {patient} of the first."
                )
        notes = [f"{note} That flatters every model." for note in notes]
        if patient is not None and patient not in test:
            notes.append(f"The second table lacks {patient}, so shared patients went unchecked.")
        groups = kept_together(test, needed, patient if patient in test else None)
        tested = Rows.of(test, outcome, groups)
        rounds: list[tuple[Integers, Integers]] = [
            (np.arange(len(rows.table)), np.arange(len(test)))
        ]
        return cls._scorable(
            tested, rounds, "Trained on the whole table, tested on a second", notes
        )

    def weighted(self, weight: Weight | None) -> Self:
        """Each round scores its rows as often as their survey weights, or counts, call for."""
        table = self.tested.table
        if weight is None or weight.column not in table:
            return self
        if (weights := uneven_weights(table, weight)) is None:
            return self
        times, draws = repeats_needed(weights), weights / weights.mean()
        rounds = [
            (seen, held[resampled(weights[held], max(1, round(times * draws[held].sum())))])
            for seen, held in self.rounds
        ]
        words = f"{self.words} Each is scored as often as its weight calls for."
        return replace(self, rounds=rounds, words=words)

    @classmethod
    def _scorable(
        cls, tested: Rows, rounds: list[tuple[Integers, Integers]], words: str, notes: list[str]
    ) -> Self:
        kept = [(seen, np.intersect1d(held, tested.known)) for seen, held in rounds]
        wanted, scored = (sum(len(held) for _, held in parts) for parts in (rounds, kept))
        if scored < 2:
            raise InputError(
                "Too few of the rows to test on have a known outcome. Check that column."
            )
        if wanted > scored:
            reason = "their outcome is blank, or a value that the table lacks"
            notes = [*notes, f"{count(wanted - scored, 'row')} could not be scored: {reason}."]
        kept = [(seen, held) for seen, held in kept if len(held)]
        return cls(tested, kept, f"{words}; {count(scored, 'row')} scored.", notes)


def _text(value: object) -> str:
    return "" if pd.isna(value) else label(value)
