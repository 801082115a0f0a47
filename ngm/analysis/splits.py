"""Setting rows aside to judge models on."""

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from ngm.errors import InputError
from ngm.tables.bins import Floats, Integers
from ngm.tables.encoding import FEWEST_ROWS
from ngm.tables.schema import Schema
from ngm.tables.values import Name

MOST_FOLDS = 20

_USUAL_FOLDS = 5
_ROWS_FOR_ONE_SPLIT = 2_000
_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT = 5_000
_MOSTLY_DISTINCT = 0.8
_BY_CHANCE, _MOST_COPIES = 0.01, 20


def hold_out(table: pd.DataFrame, schema: Schema) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rows to train on and rows to score, always the same ones for the same table and schema."""
    table, names = schema.modelled_rows(table), [column.name for column in schema.modelled]
    groups, distinct = pd.factorize(fingerprints(table[names]))
    if len(distinct) < _MOSTLY_DISTINCT * len(table):  # a few yes-or-no columns, and no copies
        groups = np.arange(len(table))
    places = np.random.default_rng(0).permutation(groups.max() + 1)
    held = places[groups] < min(_HELD_OUT_SHARE * len(places), _MOST_HELD_OUT)
    recorded = table[names].notna().to_numpy()
    held &= ~recorded[:, ~recorded[~held].any(0)].any(1)  # no column may lose all of its values
    if (~held).sum() < FEWEST_ROWS or not held.any():
        raise InputError("The table has too few rows to set any aside. Add rows.")
    return table[~held], table[held]


def usual_folds(rows: int) -> int:
    """A fifth of a small table would be too few rows to judge by."""
    return _USUAL_FOLDS if rows < _ROWS_FOR_ONE_SPLIT else 1


def kept_together(table: pd.DataFrame, names: list[Name], patient: Name | None = None) -> Integers:
    """Each row's group: its copies in these columns, and the other rows of its patient."""
    patterns, rows = pd.factorize(fingerprints(table[names]))[0], np.arange(len(table))
    groups = pd.factorize(np.where(are_distinctive(table[names]), patterns, -1 - rows))[0]
    if patient is None:
        return groups
    patients, nodes = pd.factorize(table[patient])[0], 2 * len(table)
    ends = groups[patients >= 0], len(table) + patients[patients >= 0]
    links = scipy.sparse.coo_array((np.ones(len(ends[0])), ends), (nodes, nodes))
    return connected_components(links, directed=False)[1][groups]


def fingerprints(table: pd.DataFrame) -> Integers:
    return pd.util.hash_pandas_object(table, index=False).to_numpy()


def are_distinctive(table: pd.DataFrame) -> np.ndarray:
    """Whether a row like each one would be its copy, and not another patient with the same values.

    It would where most rows differ, or where its values would hardly meet again by chance.
    """
    patterns, distinct = pd.factorize(fingerprints(table))
    if len(distinct) >= _MOSTLY_DISTINCT * len(table):
        return np.ones(len(table), dtype=bool)
    expected = np.full(len(table), float(len(table)))
    for _, column in table.items():
        codes = pd.factorize(column)[0] + 1
        expected *= np.bincount(codes)[codes] / len(table)
    return (expected < _BY_CHANCE) & (np.bincount(patterns)[patterns] <= _MOST_COPIES)


def deal(groups: Integers, outcomes: Floats, folds: int, seed: int) -> Integers:
    """Each row's fold. Groups are dealt out in order of outcome, so each fold has its share."""
    places = np.unique(groups, return_inverse=True)[1]
    means = pd.Series(outcomes).groupby(places).mean().to_numpy()
    rng = np.random.default_rng(seed)
    order = np.lexsort([rng.random(len(means)), means])
    hands = rng.permuted(np.tile(np.arange(folds), (len(order) // folds + 1, 1)), axis=1)
    return hands.ravel()[order.argsort()][places]
