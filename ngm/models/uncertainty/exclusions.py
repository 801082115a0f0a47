"""Values that no row has together, though each is common enough that some row should.

Only these empty combinations are kept, so they tell nothing about any one row.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from ngm.graphs.structure import Structure
from ngm.models.families import family_counts
from ngm.tables.bands import Bands
from ngm.tables.bins import Floats, Integers
from ngm.tables.encoding import Coding
from ngm.tables.findings import UNKNOWN

FEWEST_EXPECTED = 2.5

_WIDEST = 6
_MOST_ROWS = 200_000  # that are searched; what they lack is then looked for in all
_MOST_KEPT = 200_000
_MOST_LEVELS = 1_500
_MOST_NEARBY_LEVELS = 150
_MOST_FAMILY_CELLS = 20_000
_VALUES_PER_BATCH = 8_000_000
_NONE = -1

Found = tuple[Integers, Floats]


class Exclusions:
    """Each is a few levels, which are states or bands of numbers, numbered across all variables."""

    def __init__(self, codings: Sequence[Coding], levels: Integers, expected: Floats) -> None:
        """`levels` is `[exclusion, place]`, padded with -1. `expected` rows were not there."""
        self.levels, self.expected = levels, expected
        self._codings = codings

    @classmethod
    def of(cls, codings: Sequence[Coding], structure: Structure, cells: Integers) -> Self:
        """Among all pairs, each variable with two of its neighbours, and a DAG's families."""
        found: list[Found] = [(np.zeros((0, _WIDEST), int), np.zeros(0))]
        bands, every = Bands(codings), 1 + cells.shape[1] // _MOST_ROWS
        sample = (
            np.random.default_rng(0).permutation(cells.shape[1])[::every]
            if every > 1
            else slice(None)
        )
        for levels, expected in _Search(bands, cells[:, sample]).everywhere(structure):
            padding = (0, 0), (0, _WIDEST - levels.shape[1])
            found.append((np.pad(np.sort(levels), padding, constant_values=_NONE), expected))
        levels, expected = map(np.concatenate, zip(*found, strict=True))
        distinct = np.unique(levels, axis=0, return_index=True)[1]
        # The clusters of notes or pictures are the model's own, and mean nothing to a user.
        is_media = np.repeat([c.reduction is not None for c in codings], bands.lengths)
        distinct = distinct[~np.append(is_media, False)[levels[distinct]].any(1)]
        kept = distinct[np.argsort(-expected[distinct], kind="stable")[:_MOST_KEPT]]
        if every > 1:
            kept = kept[_are_absent(levels[kept], bands, cells)]
        return cls(
            codings, levels[kept].astype(np.int32), every * expected[kept].astype(np.float32)
        )

    @cached_property
    def bands(self) -> Bands:
        return Bands(self._codings)

    @cached_property
    def variables(self) -> Integers:
        """The variable of each of `levels`."""
        owners = np.repeat(np.arange(len(self._codings)), self.bands.lengths)
        return np.append(owners, _NONE)[self.levels]

    def broken(self, cells: Integers) -> dict[int, Integers]:
        """The exclusions that `[variable, row]` findings have, smallest first, with their rows.

        Among many findings some combination is new by chance, so more rows must then be lacking.
        """
        known = cells != UNKNOWN
        sizes = known.sum(0)
        needed = np.maximum(FEWEST_EXPECTED, 1 + np.log((sizes**3 - sizes).clip(6) / 6))
        is_possible = np.append(known.any(1), True)[self.variables].all(1)
        among = np.flatnonzero(is_possible & (self.expected >= needed.min()))
        among = among[np.argsort((self.levels[among] != _NONE).sum(1), kind="stable")]
        if not len(among):
            return {}
        # A last row of padding, which every finding has.
        numbered = np.vstack([_numbered(self.bands, cells), np.full(len(sizes), _NONE)])
        found: dict[int, Integers] = {}
        for part in np.array_split(
            among, 1 + _WIDEST * len(among) * len(sizes) // _VALUES_PER_BATCH
        ):
            met = (numbered[self.variables[part]] == self.levels[part, :, None]).all(1)
            met &= self.expected[part, None] >= needed
            found |= {int(part[at]): np.flatnonzero(met[at]) for at in np.flatnonzero(met.any(1))}
        return found

    def parts(self, exclusion: int) -> dict[int, int]:
        """Each of its variables, with its own level."""
        starts = _starts(self.bands)
        pairs = zip(self.variables[exclusion].tolist(), self.levels[exclusion], strict=True)
        return {variable: int(at - starts[variable]) for variable, at in pairs if at != _NONE}


def _are_absent(levels: Integers, bands: Bands, cells: Integers) -> np.ndarray:
    """Whether no row at all has each combination. A level's rows are one string of bits."""
    owners, starts = np.repeat(np.arange(len(cells)), bands.lengths), _starts(bands)
    absent = np.ones(len(levels), bool)
    used, places = np.unique(np.where(levels == _NONE, levels[:, :1], levels), return_inverse=True)
    for start in range(0, cells.shape[1] if len(levels) else 0, _MOST_ROWS):
        part = bands.levels(cells[:, start : start + _MOST_ROWS])
        bits = np.array([np.packbits(part[owners[at]] == at - starts[owners[at]]) for at in used])
        for some in np.array_split(np.flatnonzero(absent), 1 + absent.sum() // 200):
            absent[some] = ~np.bitwise_and.reduce(bits[places[some]], 1).any(1)
    return absent


def _starts(bands: Bands) -> Integers:
    return np.cumsum(bands.lengths) - bands.lengths


def _numbered(bands: Bands, cells: Integers) -> Integers:
    levels = bands.levels(cells)
    return np.where(levels == UNKNOWN, UNKNOWN, levels + _starts(bands).astype(np.int32)[:, None])


class _Search:
    """A combination is expected as often as its rarest part and the one value left would meet."""

    def __init__(self, bands: Bands, cells: Integers) -> None:
        self._lengths, self._starts = bands.lengths, _starts(bands)
        self._levels, self._rows = _numbered(bands, cells), cells.shape[1]
        self._owners = np.repeat(np.arange(len(cells)), bands.lengths)
        self._counts = sum(np.bincount(at, minlength=len(self._owners)) for at in self._levels)

    def everywhere(self, structure: Structure) -> Iterator[Found]:
        variables = len(self._lengths)
        everything = self._commonest(range(variables), _MOST_LEVELS)
        yield self._empty_pairs(everything, self._together(everything, np.arange(self._rows)))
        arcs = structure.arcs()
        for variable in range(variables):
            near = {*arcs.pred[variable], *arcs.succ[variable]} & {*range(variables)}
            yield from self._around(variable, self._commonest(near, _MOST_NEARBY_LEVELS))
            parents = [p for p in near if p in arcs.pred[variable] and p not in arcs.succ[variable]]
            if 3 <= len(parents) < _WIDEST:
                yield from self._in_family([*parents, variable])

    def _commonest(self, variables: set[int] | range, most: int) -> Integers:
        levels = np.flatnonzero(np.isin(self._owners, list(variables)))
        return levels[np.argsort(-np.asarray(self._counts)[levels], kind="stable")[:most]]

    def _together(self, levels: Integers, rows: Integers) -> Floats:
        """`[level, level]` counts in these rows."""
        counts = np.zeros((len(levels), len(levels)))
        owners, places = np.unique(self._owners[levels], return_inverse=True)
        for part in np.array_split(rows, 1 + len(rows) * len(levels) // _VALUES_PER_BATCH):
            flags = self._levels[np.ix_(owners, part)][places] == levels[:, None]
            ones = flags.astype(np.float32)
            counts += ones @ ones.T
        return counts

    def _empty_pairs(self, levels: Integers, together: Floats) -> Found:
        expected = np.outer(together.diagonal(), together.diagonal()) / self._rows
        a, b = self._empty(levels, together, expected)
        return np.column_stack([levels[a], levels[b]]), expected[a, b]

    def _empty(self, levels: Integers, counts: Floats, expected: Floats) -> tuple[Integers, ...]:
        owners = self._owners[levels]
        return np.nonzero(
            (counts == 0) & (expected >= FEWEST_EXPECTED) & (owners[:, None] < owners)
        )

    def _around(self, variable: int, near: Integers) -> Iterator[Found]:
        own = self._commonest({variable}, _MOST_NEARBY_LEVELS) if len(near) else near
        if not len(own):
            return
        groups = [np.flatnonzero(self._levels[variable] == level) for level in own]
        triples = [self._together(near, rows) for rows in groups]
        pairs = np.sum(triples, axis=0)
        shares = pairs.diagonal() / self._rows
        for level, rows, counts in zip(own, groups, triples, strict=True):
            alone = len(rows) * shares
            lacking = np.flatnonzero((counts.diagonal() == 0) & (alone >= FEWEST_EXPECTED))
            yield np.column_stack([np.full(len(lacking), level), near[lacking]]), alone[lacking]
            split = np.outer(counts.diagonal(), shares)
            expected = np.minimum(np.minimum(split, split.T), pairs * len(rows) / self._rows)
            a, b = self._empty(near, counts, expected)
            yield np.column_stack([np.full(len(a), level), near[a], near[b]]), expected[a, b]

    def _in_family(self, family: list[int]) -> Iterator[Found]:
        shape, starts = [self._lengths[v] for v in family], self._starts[family]
        if math.prod(shape) > _MOST_FAMILY_CELLS:
            return
        counts = family_counts(self._levels[family] - starts[:, None], shape).reshape(shape)
        axes = set(range(len(family)))
        splits = [
            counts.sum(axis, keepdims=True) * counts.sum(tuple(axes - {axis}), keepdims=True)
            for axis in axes
        ]
        expected = np.min(splits, axis=0) / self._rows
        empty = (counts == 0) & (expected >= FEWEST_EXPECTED)
        yield np.argwhere(empty) + starts, expected[empty]
