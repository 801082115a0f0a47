"""Drawing rows from anything that gives conditional distributions."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from ngm.errors import InputError
from ngm.tables.bins import Floats, Integers
from ngm.tables.encoding import Coding
from ngm.tables.findings import UNKNOWN, Findings

Conditionals = Callable[[Findings, Sequence[int]], list[Floats]]


def random_generator(seed: int | None) -> np.random.Generator:
    if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"The seed must be a whole number from 0 up, not {seed!r}.")
    return np.random.default_rng(seed)


def draw_cells(weights: Floats, rng: np.random.Generator) -> Integers:
    """One index for each vector of `[..., cell]` weights."""
    below = np.cumsum(weights, axis=-1)
    cells: Integers = (below <= rng.random(below[..., :1].shape) * below[..., -1:]).sum(-1)
    return cells


def draw_in_order(
    conditionals: Conditionals,
    codings: Sequence[Coding],
    order: Sequence[int],
    findings: Findings,
    rng: np.random.Generator,
) -> dict[int, pd.Series]:
    """Draw each unknown variable given all before it, filling in `findings` along the way."""
    drawn = {}
    for variable in order:
        if findings.cells[variable, 0] == UNKNOWN:
            coding = codings[variable]
            cells = draw_cells(conditionals(findings, [variable])[0], rng)
            drawn[variable] = coding.decode(coding.cells_at(cells), rng)
            findings.set(variable, coding.cells_of_drawn(drawn[variable]))
    return drawn
