"""The shapes that sampling noise takes in a distribution."""

import functools
import math

import numpy as np

from ngm.tables.bins import Floats, Integers
from ngm.tables.encoding import Coding
from ngm.tables.findings import BLANK

DRAWS = 64

_MOST_REMEMBERED = 1_000


def unit_normals(shape: tuple[int, ...], *seed: int) -> Floats:
    """`[draw, ...]` normal values, scaled so that each entry's mean square is exactly one."""
    return (_remembered if math.prod(shape) <= _MOST_REMEMBERED else _normals)(shape, seed)


def _normals(shape: tuple[int, ...], seed: tuple[int, ...]) -> Floats:
    values = np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)
    values /= np.sqrt(np.mean(values**2, axis=0))
    values.flags.writeable = False
    return values


_remembered = functools.lru_cache(maxsize=4_096)(_normals)  # every click asks for the same


def multinomial(shares: Floats, normals: Floats) -> Floats:
    """Errors with the covariance of one row drawn from `[..., cell]` shares."""
    raw = np.sqrt(shares) * normals
    return raw - shares * raw.sum(-1, keepdims=True)


def of_trend(variable: int, shares: Floats, field: Floats, coding: Coding | None = None) -> Floats:
    """`[draw, row, cell]` errors of a fitted trend, whose `[draw, row]` field tells their size.

    A category errs in every state. A number errs in its mean, its spread and its share of blanks.
    """
    if coding is None or coding.bins is None:
        return multinomial(shares, _independent(field, variable, shares.shape[1]))
    recorded, values = shares[:, : coding.size], np.array(coding.bins.means)
    mass = recorded.sum(1, keepdims=True).clip(1e-12)
    centred = values - recorded @ values[:, None] / mass
    shapes = np.zeros((len(shares), 3, shares.shape[1]))
    for at, shape in enumerate((centred, centred**2)):
        shape = shape - (recorded * shape).sum(1, keepdims=True) / mass
        size = np.sqrt((recorded * shape**2).sum(1, keepdims=True))
        shapes[:, at, : coding.size] = recorded * shape / size.clip(1e-150)
    if shares.shape[1] > coding.size:
        shapes[:, 2] = multinomial(shares, np.eye(shares.shape[1])[BLANK]) / np.sqrt(mass)
    return (_independent(field, variable, 3).swapaxes(0, 1) @ shapes).swapaxes(0, 1)


def _independent(field: Floats, variable: int, copies: int) -> Floats:
    """`[draw, row, copy]`: fields with the same covariance between rows, and none between them."""
    orders, signs = _shuffles(len(field), variable, copies)
    return field[orders].swapaxes(1, 2) * signs[:, None]


@functools.lru_cache(maxsize=4_096)
def _shuffles(draws: int, variable: int, copies: int) -> tuple[Integers, Floats]:
    rng = np.random.default_rng([variable, draws])
    orders = rng.permuted(np.tile(np.arange(draws)[:, None], copies), axis=0)
    return orders, rng.choice([-1.0, 1.0], orders.shape)
