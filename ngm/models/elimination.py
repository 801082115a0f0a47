"""Variable elimination, one row at a time, compiled by Numba.

Each row pays only for what it leaves open: findings are cut out of the tables first, and whatever
cannot reach a target is skipped. Variables are numbered in the order in which they are summed out.
A factor is a stretch of one work array, with its lowest variable varying fastest.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np

from ngm.tables.bins import Floats, Integers
from ngm.tables.findings import BLANK, UNKNOWN

F = TypeVar("F", bound=Callable)

_INNER = 64  # entries whose places are listed, and then reused along the other axes
_FACTORS_BETWEEN_SCALINGS = 8

_compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


def _step(function: F) -> F:
    """It allocates nothing, so it need not count references to every array at every call."""
    options: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
    return cast(F, numba.njit(**options)(function))


class Layout(NamedTuple):
    """All tables in one array. `members` and `strides` are `[family, place]`, sorted by member."""

    lengths: Integers
    children_first: Integers
    sizes: Integers
    members: Integers
    strides: Integers
    starts: Integers
    values: Floats
    widest: int  # the most variables in a clique
    largest: int  # the most entries in one
    room: int  # the entries of all factors, messages and cliques together


class _Work(NamedTuple):
    """Factor f < V is a family's, factor V + v is v's message, and 2V + v is its clique."""

    values: Floats
    start: Integers
    size: Integers
    width: Integers
    axes: Integers
    first: Integers  # of the factors that wait at a variable
    following: Integers
    flags: Integers
    group: Integers
    steps: Integers
    inner: Integers
    outer: Integers


@_compiled
def posteriors(
    layout: Layout, cells: Integers, positions: Floats, targets: Integers, ends: Integers
) -> Floats:
    """For `[row, variable]` findings, each target's probabilities from its place in `ends` on."""
    work, count = _work(layout), len(layout.lengths)
    answers = np.zeros((len(cells), ends[-1]))
    values, needed = work.values, work.flags
    for row in range(len(cells)):
        _collect(layout, work, cells[row], positions[row], targets)
        needed[:] = 0
        for variable in targets:
            while variable >= 0 and not needed[variable]:
                needed[variable] = 1
                variable = work.axes[count + variable, 0] if work.width[count + variable] else -1
        for variable in range(count - 1, -1, -1):
            if needed[variable] and work.width[count + variable]:
                _hear_parent(layout, work, variable)
        for at, target in enumerate(targets):
            start, length = work.start[2 * count + target], layout.lengths[target]
            own, total = ends[at], 0.0
            for entry in range(start, start + work.size[2 * count + target], length):
                for state in range(length):
                    answers[row, own + state] += values[entry + state]
            for state in range(length):
                total += answers[row, own + state]
            for state in range(length):
                answers[row, own + state] /= total
    return answers


@_compiled
def draws(
    layout: Layout,
    cells: Integers,
    positions: Floats,
    unknown: Integers,
    which: Integers,
    chances: Floats,
) -> Integers:
    """`[row, variable]` states for sorted cases `which`, from uniform `chances` of that shape."""
    work, count = _work(layout), len(layout.lengths)
    drawn, values = np.zeros(chances.shape, np.int16), work.values
    for row, case in enumerate(which):
        if row == 0 or case != which[row - 1]:
            _collect(layout, work, cells[case], positions[case], unknown)
        for variable in range(count - 1, -1, -1):
            if cells[case, variable] != UNKNOWN:
                continue
            clique, length, place = 2 * count + variable, layout.lengths[variable], 0
            for at in range(work.width[clique] - 1, 0, -1):
                axis = work.axes[clique, at]
                place = place * layout.lengths[axis] + drawn[row, axis]
            left = chances[row, variable] * values[work.start[count + variable] + place]
            state, start = 0, work.start[clique] + place * length
            while state < length - 1 and left >= values[start + state]:
                left -= values[start + state]
                state += 1
            drawn[row, variable] = state
    return drawn


@_compiled
def _work(layout: Layout) -> _Work:
    count = len(layout.lengths)
    return _Work(
        np.empty(layout.room),
        np.zeros(3 * count, np.int64),
        np.zeros(3 * count, np.int64),
        np.zeros(3 * count, np.int64),
        np.zeros((3 * count, layout.widest + 1), np.int64),
        np.zeros(count, np.int64),
        np.zeros(2 * count, np.int64),
        np.zeros(count, np.int64),
        np.zeros(count, np.int64),
        np.zeros(layout.widest + 1, np.int64),
        np.empty(_INNER * layout.lengths.max(), np.int64),
        np.empty(layout.largest // _INNER + 1, np.int64),
    )


@_step
def _collect(
    layout: Layout, work: _Work, cells: Integers, positions: Floats, targets: Integers
) -> None:
    """Form every clique that a target needs, each with the messages from those before it."""
    count, used, members, sizes = len(cells), 0, layout.members, layout.sizes
    relevant, group, axes, width = work.flags, work.group, work.axes, work.width
    for variable in range(count):
        relevant[variable], group[variable] = cells[variable] != UNKNOWN, variable
        work.first[variable] = -1
    for target in targets:
        relevant[target] = 1
    # The tables of all but the targets, the findings and their ancestors sum to one.
    for family in layout.children_first:
        width[family] = 0
        for at in range(sizes[family] if relevant[family] else 0):
            member = members[family, at]
            relevant[member] = 1
            if cells[member] == UNKNOWN:
                axes[family, width[family]] = member
                width[family] += 1
                group[_root(group, member)] = _root(group, axes[family, 0])
    relevant[:] = 0
    for target in targets:
        relevant[_root(group, target)] = 1
    for family in range(count):
        if width[family] and relevant[_root(group, axes[family, 0])]:
            used = _cut_out(layout, work, family, cells, positions, used)
    for variable in range(count):
        if work.first[variable] >= 0:
            used = _sum_out(layout, work, variable, used)


@_step
def _root(group: Integers, variable: int) -> int:
    while group[variable] != variable:
        group[variable] = group[group[variable]]
        variable = group[variable]
    return variable


@_step
def _cut_out(
    layout: Layout, work: _Work, family: int, cells: Integers, positions: Floats, used: int
) -> int:
    """A family's table at its findings. A number between two cells mixes both."""
    members, strides, values = layout.members, layout.strides, work.values
    between = opened = 0
    for at in range(layout.sizes[family]):
        member = members[family, at]
        if cells[member] == UNKNOWN:
            work.steps[opened] = strides[family, at]
            opened += 1
        elif cells[member] != BLANK and positions[member] != int(positions[member]):
            between += 1
    inner, outer = _places(layout, work, family)
    for entry in range(used, used + inner * outer):
        values[entry] = 0
    for corner in range(1 << between):
        base, weight, sides = layout.starts[family], 1.0, corner
        for at in range(layout.sizes[family]):
            member = members[family, at]
            if cells[member] == BLANK:
                base += strides[family, at] * (layout.lengths[member] - 1)
            elif cells[member] != UNKNOWN:
                state = int(positions[member])
                past, side = positions[member] - state, sides & 1
                if past > 0:
                    weight *= side * past + (1 - side) * (1 - past)
                    state, sides = state + side, sides >> 1
                base += strides[family, at] * state
        for block in range(outer):
            source, own = base + work.outer[block], used + block * inner
            for entry in range(inner):
                values[own + entry] += weight * layout.values[source + work.inner[entry]]
    return _wait(work, family, used, inner * outer)


@_step
def _sum_out(layout: Layout, work: _Work, variable: int, used: int) -> int:
    count, values, axes, width = len(layout.lengths), work.values, work.axes, work.width
    message, clique, factor = count + variable, 2 * count + variable, work.first[variable]
    width[clique], size = 0, 1
    while factor >= 0:
        for at in range(width[factor]):
            axis, place = axes[factor, at], 0
            while place < width[clique] and axes[clique, place] < axis:
                place += 1
            if place == width[clique] or axes[clique, place] != axis:
                for later in range(width[clique], place, -1):
                    axes[clique, later] = axes[clique, later - 1]
                axes[clique, place] = axis
                width[clique] += 1
                size *= layout.lengths[axis]
        factor = work.following[factor]
    work.start[clique], work.size[clique] = used, size
    for entry in range(used, used + size):
        values[entry] = 1
    factor, taken = work.first[variable], 0
    while factor >= 0:
        inner, outer = _places_within(layout, work, clique, factor)
        for block in range(outer):
            source, own = work.start[factor] + work.outer[block], used + block * inner
            for entry in range(inner):
                values[own + entry] *= values[source + work.inner[entry]]
        factor, taken = work.following[factor], taken + 1
        if factor < 0 or taken % _FACTORS_BETWEEN_SCALINGS == 0:  # or long products would underflow
            largest = 1e-300
            for entry in range(used, used + size):
                largest = max(largest, values[entry])
            for entry in range(used, used + size if largest < 1e-6 or largest > 1e6 else used):
                values[entry] /= largest
    length, start = layout.lengths[variable], used + size
    for place in range(size // length):
        total = 0.0
        for entry in range(used + place * length, used + (place + 1) * length):
            total += values[entry]
        values[start + place] = total
    width[message] = width[clique] - 1
    for at in range(width[message]):
        axes[message, at] = axes[clique, at + 1]
    return _wait(work, message, start, size // length)


@_step
def _wait(work: _Work, factor: int, start: int, size: int) -> int:
    """Put a factor in line at its first variable. Returns where the free work space begins."""
    work.start[factor], work.size[factor] = start, size
    if work.width[factor]:
        variable = work.axes[factor, 0]
        work.following[factor], work.first[variable] = work.first[variable], factor
    return start + size


@_step
def _hear_parent(layout: Layout, work: _Work, variable: int) -> None:
    """Make a clique the posterior of its variables, from that of the clique that it told."""
    count, values, length = len(layout.lengths), work.values, layout.lengths[variable]
    message, own = count + variable, work.start[2 * count + variable]
    parent, start = 2 * count + work.axes[message, 0], work.start[message]
    for place in range(work.size[message]):
        scale = 1 / values[start + place] if values[start + place] > 0 else 0.0
        for entry in range(own + place * length, own + (place + 1) * length):
            values[entry] *= scale
        values[start + place] = 0
    inner, outer = _places_within(layout, work, parent, message)
    for block in range(outer):
        source, sums = work.start[parent] + block * inner, start + work.outer[block]
        for entry in range(inner):
            values[sums + work.inner[entry]] += values[source + entry]
    for place in range(work.size[message]):
        for entry in range(own + place * length, own + (place + 1) * length):
            values[entry] *= values[start + place]


@_step
def _places_within(layout: Layout, work: _Work, clique: int, factor: int) -> tuple[int, int]:
    """`_places` in a factor that has only some of the clique's variables."""
    own, stride = 0, 1
    for at in range(work.width[clique]):
        axis, work.steps[at] = work.axes[clique, at], 0
        if own < work.width[factor] and work.axes[factor, own] == axis:
            work.steps[at] = stride
            own, stride = own + 1, stride * layout.lengths[axis]
    return _places(layout, work, clique)


@_step
def _places(layout: Layout, work: _Work, factor: int) -> tuple[int, int]:
    """Where `steps` lead from each of a factor's entries: to `outer[block] + inner[entry]`."""
    inner, outer = work.inner, work.outer
    inners = outers = 1
    inner[0] = outer[0] = 0
    for at in range(work.width[factor]):
        length, step = layout.lengths[work.axes[factor, at]], work.steps[at]
        if inners < _INNER:
            for entry in range(inners, inners * length):
                inner[entry] = inner[entry - inners] + step
            inners *= length
        else:
            for entry in range(outers, outers * length):
                outer[entry] = outer[entry - outers] + step
            outers *= length
    return inners, outers
