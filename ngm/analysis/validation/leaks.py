"""Columns that give the outcome away, as those do that are filled in once it is known."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ngm.analysis.validation.baselines import losses
from ngm.analysis.validation.result import Leak
from ngm.tables.bands import Bands
from ngm.tables.bins import Floats, Integers, without_strays
from ngm.tables.encoding import Coding
from ngm.tables.findings import BLANK
from ngm.tables.values import label
from ngm.wording import count, percent

_BANDS = 20
_OF_LOG_LOSS, _OF_VARIANCE = 0.7, 0.9
_PURE, _TELLING_SHARE, _FEWEST_ROWS = 0.98, 0.25, 10


def leaks(
    table: pd.DataFrame, predictors: Sequence[Coding], outcome: Coding, truth: Floats
) -> Iterator[Leak]:
    """`truth` has each row's number, or the index of its state in display order."""
    states, name = outcome.column.states, outcome.column.name
    truth = truth if states else without_strays(truth)
    for coding in predictors:
        column, cells = coding.column.name, coding.encode(table[coding.column.name])[0]
        is_blank = cells == BLANK
        levels = Bands([coding], _BANDS).levels(cells[None])[0]
        enough = _OF_LOG_LOSS if states else _OF_VARIANCE
        if (share := _explained(is_blank.astype(int), truth, len(states))) >= enough:
            how = f"whether it is blank settles {percent(share)} of the uncertainty"
        elif (share := _explained(levels, truth, len(states))) >= enough:
            how = f"it alone settles {percent(share)} of the uncertainty"
        elif not states or not (how := _marker(coding, cells, truth, outcome)):
            continue
        yield Leak(column=column, message=f"{column} may give {name} away: {how}.")


def _explained(levels: Integers, truth: Floats, states: int) -> float:
    """The share of the loss that a column saves, each row being judged by the others like it."""
    values = np.eye(states)[truth.astype(int)] if states else truth[:, None]
    totals = np.zeros((levels.max() + 1, values.shape[1]))
    np.add.at(totals, levels, values)
    overall = np.broadcast_to(values.mean(0), values.shape)
    own = (totals[levels] - values + overall) / np.bincount(levels)[levels, None]
    before, after = (losses(v if states else v[:, 0], truth).sum() for v in (overall, own))
    return 1 - after / before if before > 0 else 0


def _marker(coding: Coding, cells: Integers, truth: Floats, outcome: Coding) -> str:
    """A value that only the rows of one uncommon state have, and many of those."""
    groups = {"is blank": cells == BLANK, "is recorded": cells != BLANK}
    for cell, state in enumerate(coding.states[:_BANDS]):
        groups[f"is {label(state)}"] = cells == cell
    totals = np.bincount(truth.astype(int))
    for words, rows in groups.items():
        counts = np.bincount(truth[rows].astype(int), minlength=len(totals))
        state = int(counts.argmax())
        is_pure = counts[state] >= max(_FEWEST_ROWS, _PURE * rows.sum())
        if (
            is_pure
            and _TELLING_SHARE * totals[state] <= counts[state]
            and 2 * totals[state] <= len(truth)
        ):
            share = percent(counts[state] / rows.sum())
            has = f"{outcome.column.name} = {label(outcome.column.states[state])}"
            return f"of the {count(rows.sum(), 'row')} where it {words}, {share} have {has}"
    return ""
