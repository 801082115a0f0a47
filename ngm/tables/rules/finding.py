"""The rules that hold in every row of a table, and that chance would have broken."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ngm.tables.bins import Floats, Integers
from ngm.tables.conditions import Finding, Not, OneOf
from ngm.tables.encoding import Coding
from ngm.tables.findings import BLANK
from ngm.tables.rules.checking import Rows
from ngm.tables.rules.formulas import find_formulas
from ngm.tables.rules.kinds import Flags, Implication, Ordering, Rule
from ngm.tables.rules.withholding import is_withheld

_MOST_RULES = 500  # of each kind
_FEWEST_ROWS, _MOST_ROWS = 10, 250_000
_SCREENED_ROWS, _SCREENED_LEVELS = 2_000, 3_000
_SURPRISE = 3  # nats, beyond those that trying so many combinations gives
_FEW_VALUES = 20
_LARGE_GROUP, _LARGE_SHARE = 100, 0.1
_COMMON_VALUE = 0.2


def find_rules(table: pd.DataFrame, codings: Sequence[Coding]) -> list[Rule]:
    if not (
        codings := [coding for coding in codings if not (coding.reduction or is_withheld(coding))]
    ):
        return []
    if len(table) > _MOST_ROWS:  # what holds in a large sample is then tried on every row
        sample = table.sample(_MOST_ROWS, random_state=0)
        rules = find_rules(sample, codings)
        for start in range(0, len(table), _MOST_ROWS):
            part = Rows(table.iloc[start : start + _MOST_ROWS], codings)
            rules = [rule for rule in rules if not part.break_(rule).any()]
        return rules
    rows = Rows(table, codings)
    searches: list[Iterator[Rule]] = [find_formulas(rows), _orderings(rows), _implications(rows)]
    return [rule for search in searches for rule in itertools.islice(search, _MOST_RULES)]


def _orderings(rows: Rows) -> Iterator[Ordering]:
    numbers = [coding for coding in rows.codings.values() if coding.bins is not None]
    values = np.array([rows.numbers(coding.column.name) for coding in numbers])
    few = values[..., :: max(1, len(rows.table) // 200)]
    for low, own in enumerate(numbers):
        for high in np.flatnonzero(~(few[low] > few).any(1)).tolist():
            if high == low or bool(own.seconds) != bool(numbers[high].seconds):
                continue
            if (
                np.nanmax(values[low]) < np.nanmin(values[high])
                or (values[low] > values[high]).any()
            ):
                continue
            a, b = values[[low, high]][:, np.isfinite(values[low] + values[high])]
            is_strict = bool((a < b).all())
            # Rows times those that would break it, were the two columns independent.
            by_chance = np.sort(b).searchsorted(a, "right" if is_strict else "left").sum()
            if len(a) >= _FEWEST_ROWS and by_chance >= len(a):
                yield Ordering(own.column.name, numbers[high].column.name, is_strict)


class _Levels:
    """A column as a few findings, the first of which is "not recorded"."""

    def __init__(self, rows: Rows, coding: Coding) -> None:
        self.name, self.is_number = coding.column.name, coding.bins is not None
        self.values: list[object] = [None, *coding.states]
        self.codes: Integers
        if coding.bins is None:
            self.codes = rows.cells(self.name) - BLANK
            return
        # A number is blank, one of its few or very common values (no cigarettes), or any other.
        numbers, bins = rows.numbers(self.name), coding.bins
        self.codes = np.isfinite(numbers).astype(int)
        self.values.append(...)
        are_few = coding.size <= _FEW_VALUES and bins.lows == bins.highs
        for value, times in zip(bins.favourites, bins.favourite_counts, strict=True):
            if are_few or times > _COMMON_VALUE * sum(coding.counts):
                self.codes[numbers == value] = len(self.values)
                self.values.append(value)

    def finding(self, chosen: np.ndarray, present: np.ndarray) -> Finding | None:
        """For the chosen levels; None if no finding says just that."""
        inside, outside = (
            [value for value, flag in zip(self.values, flags & present, strict=True) if flag]
            for flags in (chosen, ~chosen)
        )
        can_exclude = None not in inside and ... not in outside
        if can_exclude and (... in inside or 1 < len(inside) >= len(outside) or outside == [None]):
            return Not([value for value in outside if value is not None] or [None])
        if ... in inside:
            return None
        return inside[0] if len(inside) == 1 and inside != [None] else OneOf(inside)  # type: ignore[return-value]


def _implications(rows: Rows) -> Iterator[Implication]:
    """Each pair one way round: the second column is the one that is mended."""
    columns = [_Levels(rows, coding) for coding in rows.codings.values()]
    columns.sort(key=lambda levels: (levels.is_number, len(levels.values)))
    needed = _SURPRISE + 2 * np.log(sum(len(levels.values) for levels in columns))
    for a, b in _with_gaps(columns):
        shape = len(a.values), len(b.values)
        counts = np.bincount(
            a.codes.astype(int) * shape[1] + b.codes, minlength=np.prod(shape)
        ).reshape(shape)
        across, down = counts.sum(1), counts.sum(0)
        barred = _barred(counts, needed)
        for pattern in np.unique(barred[barred.any(1)], axis=0):
            has = a.finding((barred == pattern).all(1), across > 0)
            allowed = ~pattern & (down > 0)
            or_blank = bool(allowed[0] and allowed[1:].any())
            allowed[0] &= not or_blank
            if has is not None and (needs := b.finding(allowed, down > 0)) is not None:
                yield Implication(a.name, has, b.name, needs, or_blank)


def _barred(counts: Integers, needed: float) -> Flags:
    """The empty cells of a crosstab, blanks first, whose surprise is at least `needed` nats."""
    across, down = counts.sum(1)[:, None], counts.sum(0)
    # How unlikely it is that the rarer of two values always misses the commoner.
    missing = -np.log1p(-np.maximum(across, down) / (counts.sum() + 1))
    barred = (counts == 0) & (np.minimum(across, down) * missing >= needed)
    # A small group may lack a state that it has one time in fifty, so it proves little.
    # Blanks follow a form's own logic, and are believed sooner.
    is_large = [own >= min(_LARGE_GROUP, _LARGE_SHARE * counts.sum()) for own in (across, down)]
    is_believed = is_large[0] & is_large[1]
    is_believed[0] = is_believed[:, 0] = True
    # Where one value always goes with one other, all the rest are barred, however rare.
    hitting = -np.log(down[counts.argmax(1), None] / counts.sum() + 1e-300)
    is_tied = (counts.max(1)[:, None] == across) & (across * hitting >= needed)
    is_mutual = down[counts.argmax(1), None] == across
    is_tied &= is_large[0] | is_mutual | is_believed.all(1, keepdims=True) | (counts[:, :1] > 0)
    return ((barred & is_believed) | ((counts == 0) & is_tied)) & (down > 0)


def _with_gaps(columns: list[_Levels]) -> Iterator[tuple[_Levels, _Levels]]:
    """The pairs that lack some combination in a part of the rows, which one product finds."""
    total = len(columns[0].codes)
    part = np.unique(np.linspace(0, total - 1, _SCREENED_ROWS).astype(int))
    sizes = [np.bincount(levels.codes, minlength=len(levels.values)) for levels in columns]
    owners = np.repeat(np.arange(len(columns)), list(map(len, sizes)))
    codes, counts = np.concatenate([np.arange(len(own)) for own in sizes]), np.concatenate(sizes)
    kept = np.argsort(-counts, kind="stable")[:_SCREENED_LEVELS]
    flags: Floats = np.array(
        [columns[owners[at]].codes[part] == codes[at] for at in kept], np.float32
    )
    could_matter = np.outer(counts[kept], counts[kept]) >= total
    first, second = (owners[kept][at] for at in np.nonzero((flags @ flags.T == 0) & could_matter))
    for a, b in np.unique([first[first < second], second[first < second]], axis=1).T:
        yield columns[a], columns[b]
