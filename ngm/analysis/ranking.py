"""Putting scored models in order. This module loads without PyTorch."""

from collections.abc import Hashable, Mapping

import pandas as pd

from ngm.significance import is_worse
from ngm.tables.column import Record


class Score(Record):
    """`losses` has an entry for each held-out row, and their mean is the log loss per value.

    The violations are None if the graph separates nothing.
    """

    losses: list[float]
    base_loss: float
    violation: float | None
    large_violation: float | None


def ranking(scores: Mapping[Hashable, Score]) -> pd.DataFrame:
    """Best first, with each model's distance from the best measured on the same rows."""
    losses = pd.DataFrame({name: score.losses for name, score in scores.items()})
    best = losses[losses.mean().idxmin()]
    gaps = losses.sub(best, axis=0)
    table = pd.DataFrame(
        {"log_loss": losses.mean(), "behind": gaps.mean(), "standard_error": gaps.sem()}
    )
    table["clearly_behind"] = [is_worse(own, best.to_numpy()) for own in losses.to_numpy().T]
    for field in ("base_loss", "violation", "large_violation"):
        table[field] = pd.Series([getattr(s, field) for s in scores.values()], table.index, float)
    return table.sort_values("log_loss", kind="stable")
