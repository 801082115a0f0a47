"""The table's own rows that are like a case."""

from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ngm.analysis.outcomes import Outcome
from ngm.models.inputs import Evidence
from ngm.tables.conditions import Between
from ngm.tables.findings import BLANK, UNKNOWN
from ngm.tables.values import Name, as_numbers
from ngm.tables.weights import uneven_weights

if TYPE_CHECKING:
    from ngm.models.base import Model

_NEAR = 0.25  # standard deviations either side of a number
_MOST_NAMED = 3


@dataclass(frozen=True)
class Matches:
    """`rows` have the findings and record the outcome. `rate` is its figure among them.

    `widened` has the range that each exact number was matched by. `never_together` names a few
    findings that no row has at once.
    """

    rows: int
    rate: float
    widened: dict[Name, Between]
    never_together: list[Name]

    @classmethod
    def of(cls, model: "Model", table: pd.DataFrame, outcome: Outcome, findings: Evidence) -> Self:
        question = model.inputs.question(findings)
        table, flags = model.schema.modelled_rows(table), {}
        widened: dict[Name, Between] = {}
        for name, finding in findings.items():
            variable = model.inputs.variable(name)
            coding, cell = model.codings[variable], question.findings.cells[variable, 0]
            if variable in question.numbers:
                finding = _near(question.numbers[variable], Outcome.of(coding))
                ends = (coding.as_finding(end) for end in finding.ends(name))
                widened |= {name: Between(*ends)} if finding.low != finding.high else {}
            if coding.bins is not None and isinstance(finding, Between):
                low, high = finding.ends(name)
                flags[name] = pd.Series(as_numbers(table[name])).between(low, high).to_numpy()
            elif variable in question.steps:
                cells = coding.encode(table[name])[0]
                flags[name] = (question.steps[variable].shares[cells.clip(BLANK)] > 0) & (
                    cells >= BLANK
                )
            elif cell != UNKNOWN:
                flags[name] = coding.encode(table[name])[0] == cell
        matching = _all(list(flags.values()), len(table))
        counted = matching & table[outcome.name].notna().to_numpy()
        values, weights = table[outcome.name][counted], uneven_weights(table, model.schema.weight)
        if outcome.is_number:
            figures = as_numbers(values)
        else:
            figures = outcome.coding.encode(values)[0] == outcome.coding.states.index(outcome.state)
        weights = None if weights is None else weights[counted]
        rate = float(np.average(figures, weights=weights)) if len(figures) else np.nan
        return cls(
            len(figures), rate, widened, [] if matching.any() else _fewest(flags, len(table))
        )


def _near(value: float, column: Outcome) -> Between:
    """A round distance either side, or the value alone on a grid that is coarser than that."""
    assert column.coding.bins is not None
    step, reach = column.coding.bins.step, float(f"{_NEAR * column.spread:.1g}")
    if step and abs(value / step - round(value / step)) > 1e-6:
        reach = max(reach, step / 2)
    elif step:
        reach = step * np.floor(reach / step + 1e-6)
    return Between(*(float(f"{end:.12g}") for end in (value - reach, value + reach)))


def _all(flags: list[NDArray[np.bool_]], rows: int) -> NDArray[np.bool_]:
    return reduce(np.logical_and, flags, np.ones(rows, dtype=bool))


def _fewest(flags: dict[Name, NDArray[np.bool_]], rows: int) -> list[Name]:
    """Findings are let go, the commonest first, for as long as still no row has the rest."""
    kept = dict(flags)
    for name in sorted(flags, key=lambda name: (-flags[name].sum(), str(name))):
        if not _all([own for other, own in kept.items() if other != name], rows).any():
            del kept[name]
    return list(kept) if len(kept) <= _MOST_NAMED else []
