"""Setting rows aside to judge models on."""

import numpy as np
import pandas as pd

from ngm.errors import InputError
from ngm.tables.encoding import FEWEST_ROWS
from ngm.tables.schema import Schema

_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT = 5_000
_MOSTLY_DISTINCT = 0.8


def hold_out(table: pd.DataFrame, schema: Schema) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rows to train on and rows to score, always the same ones for the same table and schema.

    Where most rows differ, identical ones are likely copies, and stay on one side. Where most
    repeat, as with a few yes-or-no columns, they are different patients.
    """
    modelled = table[[column.name for column in schema.modelled]]
    groups, distinct = pd.factorize(pd.util.hash_pandas_object(modelled, index=False))
    if len(distinct) < _MOSTLY_DISTINCT * len(table):
        groups = np.arange(len(table))
    places = np.random.default_rng(0).permutation(groups.max() + 1)
    held = places[groups] < min(_HELD_OUT_SHARE * len(places), _MOST_HELD_OUT)
    recorded = modelled.notna().to_numpy()
    held &= ~recorded[:, ~recorded[~held].any(0)].any(1)  # no column may lose all of its values
    if (~held).sum() < FEWEST_ROWS or not held.any():
        raise InputError("The table has too few rows to set any aside. Add rows.")
    return table[~held], table[held]
