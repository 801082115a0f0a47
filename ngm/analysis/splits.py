"""Setting rows aside to judge models on."""

import numpy as np
import pandas as pd

_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT = 5_000
_MOSTLY_DISTINCT = 0.8


def hold_out(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rows to train on and rows to score, always the same ones for the same table.

    Where most rows differ, identical ones are likely copies, and stay on one side. Where most
    repeat, as with a few yes-or-no columns, they are different patients.
    """
    groups, distinct = pd.factorize(pd.util.hash_pandas_object(table, index=False))
    if len(distinct) < _MOSTLY_DISTINCT * len(table):
        groups = np.arange(len(table))
    places = np.random.default_rng(0).permutation(groups.max() + 1)
    held = places[groups] < min(_HELD_OUT_SHARE * len(places), _MOST_HELD_OUT)
    return table[~held], table[held]
