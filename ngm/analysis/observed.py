"""What the rows themselves say of how one column changes with another."""

import math

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from ngm.tables.bands import Bands
from ngm.tables.bins import Integers, without_strays
from ngm.tables.encoding import Coding
from ngm.tables.values import as_numbers

_TAIL = 0.025


def groups_of(coding: Coding, most: int = 12) -> Integers:
    """The group of each cell: its state, or for a number its band, of which few rows get few."""
    bands = int(np.clip(math.sqrt(sum(coding.counts)) / 3, 3, most))
    return Bands([coding], bands).of_cell[0][:-1]


def observed(table: pd.DataFrame, target: Coding, on: Coding) -> pd.DataFrame:
    """The target's mean, or each state's share, in each group of the rows that record both.

    The columns are the group's value `at`, the `state` ("mean" for a number), the group's `rows`,
    and the `value` with its 95% interval from `low` to `high`.
    """
    x, y = (table[coding.column.name] for coding in (on, target))
    x_cells, y_cells = on.encode(x)[0], target.encode(y)[0]
    both = (x_cells >= 0) & (y_cells >= 0)
    groups = groups_of(on)[x_cells[both]]
    if on.bins is None:
        at = pd.Series(on.column.states, on.display_order, dtype=object)
        at = at[at.index.isin(groups)]
    else:
        at = pd.Series(without_strays(as_numbers(x[both]))).groupby(groups).mean()
    rows = np.bincount(groups)[at.index]
    with np.errstate(all="ignore"):
        if target.bins is None:
            counts = np.zeros((on.size, target.size))
            np.add.at(counts, (groups, y_cells[both]), 1)
            shares = counts[at.index][:, target.display_order] / rows[:, None]
            parts = {
                s: wilson(p, rows) for s, p in zip(target.column.states, shares.T, strict=True)
            }
        else:
            values = pd.Series(without_strays(as_numbers(y[both]))).groupby(groups)
            mean, error = (figure[at.index].to_numpy() for figure in (values.mean(), values.sem()))
            reach = stdtrit(rows - 1, 1 - _TAIL) * error
            parts = {"mean": {"value": mean, "low": mean - reach, "high": mean + reach}}
    frames = [
        pd.DataFrame({"at": at.to_numpy(), "state": state, "rows": rows, **figures})
        for state, figures in parts.items()
    ]
    return pd.concat(frames, ignore_index=True)


def wilson(shares: np.ndarray, rows: Integers) -> dict[str, np.ndarray]:
    """Wilson's interval, which keeps its width where a state has no rows."""
    spread = ndtri(1 - _TAIL) ** 2 / rows
    centre = (shares + spread / 2) / (1 + spread)
    reach = np.sqrt(spread * (shares * (1 - shares) + spread / 4)) / (1 + spread)
    return {"value": shares, "low": (centre - reach).clip(0), "high": (centre + reach).clip(max=1)}
