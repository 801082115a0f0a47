"""Keeping what belongs to single patients out of drawn rows."""

from collections.abc import Mapping

import numpy as np

from ngm.tables.conditions import Between, Finding, Not
from ngm.tables.encoding import Coding
from ngm.tables.rules.checking import Rows
from ngm.tables.values import Name, State

POOLED = "(rare)"

_FEWEST_NUMBERS = 5
_NEGLIGIBLE = 0.02


def is_withheld(coding: Coding) -> bool:
    """Whether the column has too few values to give any away, and so comes out blank."""
    if coding.bins is not None:
        return sum(coding.counts) < _FEWEST_NUMBERS
    return max(coding.counts) == 1 and not _is_pooled(coding)


def replace_lone_labels(
    rows: Rows, given: Mapping[Name, Finding], rng: np.random.Generator
) -> None:
    """Where they are few, other rows' labels take their place. The rules are applied after this."""
    for name, coding in rows.codings.items():
        if (lone := _lone(coding, given)) and not _is_pooled(coding):
            has_one = np.isin(rows.cells(name), [coding.states.index(state) for state in lone])
            rows.borrow(name, has_one, ~has_one & (rows.cells(name) >= 0), rng)


def withhold(rows: Rows, given: Mapping[Name, Finding]) -> None:
    """Many lone labels are pooled, since giving them to others would swell those."""
    for name, coding in rows.codings.items():
        values, lone = rows.table[name], _lone(coding, given)
        if is_withheld(coding) and coding.bins is not None and name not in given:
            rows.replace(name, values.mask(values.notna()))
        elif lone:
            has_one, is_pooled = values.isin(lone), _is_pooled(coding)
            if values.dtype == "category":  # its list of categories is written to files too
                values = values.cat.remove_categories(lone)
                if is_pooled and POOLED not in values.cat.categories:
                    values = values.cat.add_categories([POOLED])
            if has_one.any():
                values = values.mask(has_one, POOLED) if is_pooled else values.mask(has_one)
            rows.replace(name, values)


def _lone(coding: Coding, given: Mapping[Name, Finding]) -> list[State]:
    """The labels that one row has, unless the user asked for particular ones."""
    finding = given.get(coding.column.name)
    if not (finding is None or isinstance(finding, Not | Between)):
        return []
    return [state for state, rows in zip(coding.states, coding.counts, strict=False) if rows == 1]


def _is_pooled(coding: Coding) -> bool:
    are_words = all(isinstance(state, str) for state in coding.states)
    return are_words and coding.counts.count(1) > max(1, _NEGLIGIBLE * sum(coding.counts))
