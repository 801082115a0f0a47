"""Naming the findings, or the groups under an intervention, that the table's rows do not have."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ngm.models.ranges import Cases, Restriction
from ngm.models.uncertainty.exclusions import Exclusions
from ngm.tables.bins import Integers
from ngm.tables.encoding import Coding
from ngm.tables.findings import UNKNOWN
from ngm.tables.values import label, span
from ngm.wording import joined, percent

if TYPE_CHECKING:
    from ngm.models.base import Model

_MOST_CASES = 0.5
_NOTICEABLE_SHARE = 0.01


@dataclass(frozen=True)
class Doubt:
    """No row speaks for this `share` of the cases, and so for the `affected` variables in them."""

    message: str
    share: float
    affected: Collection[int]

    def affects(self, variable: int) -> bool:
        return variable in self.affected


def doubts_about(
    model: "Model", cases: Cases, steps: Mapping[int, Restriction], moved: Collection[int]
) -> list[Doubt]:
    known = np.flatnonzero(cases.findings.cells[:, 0] != UNKNOWN)
    if model.support is None or len(known) < 2:
        return []
    exclusions = model.support.exclusions
    is_set = {variable for variable, step in steps.items() if step.is_set}
    # A range may span several exclusions of the same variables.
    groups: dict[frozenset[int], dict[int, Integers]] = {}
    untried = {}
    for exclusion, rows in exclusions.broken(cases.findings.cells).items():
        if is_set & (variables := frozenset(exclusions.parts(exclusion))):
            untried[exclusion] = rows
        else:
            groups.setdefault(variables, {})[exclusion] = rows
    doubts: list[Doubt] = []
    for group in groups.values():
        share, worst = _weighed(group, cases)
        if share > _MOST_CASES:
            doubt = never_together(model, exclusions, worst, known)
            if not any(set(doubt.affected) <= set(earlier.affected) for earlier in doubts):
                doubts.append(doubt)
    if untried and (weighed := _weighed(untried, cases))[0] >= _NOTICEABLE_SHARE:
        message = _no_overlap(_described(model, exclusions, weighed[1]), is_set, weighed[0])
        doubts.append(Doubt(message, weighed[0], set(moved) - set(known.tolist())))
    return doubts


def _weighed(broken: dict[int, Integers], cases: Cases) -> tuple[float, int]:
    """The share of the cases that have any of these exclusions, and the one that most have."""
    rows = np.unique(np.concatenate(list(broken.values())))
    share = 1.0 if len(rows) == len(cases.weights) else float(cases.weights[rows].sum())
    return share, max(broken, key=lambda exclusion: cases.weights[broken[exclusion]].sum())


def _no_overlap(words: dict[int, str], is_set: set[int], share: float) -> str:
    treatment = joined(text for variable, text in words.items() if variable in is_set)
    group = joined(text for variable, text in words.items() if variable not in is_set)
    message = (
        f"Lack of overlap: no row {f'with {group} ' if group else ''}has {treatment}, so the "
        "table cannot show what that would do."
    )
    if share < 1 - _NOTICEABLE_SHARE:
        message += (
            f" Such groups hold {percent(share)} of the cases, and the intervals allow for it."
        )
    return message


def never_together(
    model: "Model", exclusions: Exclusions, exclusion: int, known: Integers
) -> Doubt:
    words = _described(model, exclusions, exclusion)
    affected = model.separation.bearing(known)[:, np.isin(known, list(words))].any(1)
    message = f"These findings are never seen together in the table: {joined(words.values())}."
    return Doubt(message, 1, set(np.setdiff1d(np.flatnonzero(affected), known).tolist()))


def _described(model: "Model", exclusions: Exclusions, exclusion: int) -> dict[int, str]:
    return {
        variable: _level(model.codings[variable], exclusions.bands.of_cell[variable][:-1] == level)
        for variable, level in exclusions.parts(exclusion).items()
    }


def _level(coding: Coding, flags: np.ndarray) -> str:
    name, cells = coding.column.name, np.flatnonzero(flags)
    if not len(cells):
        return f"{name} not recorded"
    if coding.bins is None:
        return f"{name} = {label(coding.states[cells[0]])}"
    low, high = coding.bins.lows[cells[0]], coding.bins.highs[cells[-1]]
    if step := coding.bins.step:
        low, high = math.ceil(low / step - 1e-6) * step, math.floor(high / step + 1e-6) * step
    if low < high:  # to a thousandth of the band
        decimals = 2 - math.floor(math.log10(high - low))
        low, high = round(low, decimals), round(high, decimals)
    return f"{name} = {label(low)}" if low == high else f"{name} from {span(low, high)}"
