"""Values to cells and back. A cell is a category's state or a number's bin."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ngm.errors import InputError
from ngm.tables import dates
from ngm.tables.bins import Bins, Floats, Integers
from ngm.tables.column import Column, Record
from ngm.tables.findings import BLANK, INVALID, UNKNOWN
from ngm.tables.media.reduction import Reduction
from ngm.tables.media.vectors import length_of, unpacked
from ngm.tables.values import State, as_numbers, label, plain_state
from ngm.wording import number

FEWEST_ROWS = 20

Coded = tuple[Integers, Floats]

_FARTHEST_DETAIL = 4


class Coding(Record):
    """One modelled column: its cells and how often the table has each."""

    column: Column
    dtype: str
    counts: list[int]
    blanks: int
    states: tuple[State, ...] = ()  # in cell order
    bins: Bins | None = None
    seconds: int = 0  # the resolution of a column of dates
    weighted: list[float] = []  # under survey weights: each cell's, then the blanks'
    reduction: Reduction | None = None  # of notes, pictures or embeddings, whose cells are clusters

    @classmethod
    def fit(cls, column: Column, values: pd.Series, weights: Floats | None = None) -> Self:
        # A reason can quote a cell, which has no place in a model's file.
        coding = cls._counted(column.changed(reason=""), values := column.cleaned(values))
        return coding if weights is None else coding._weighed(coding.encode(values)[0], weights)

    @classmethod
    def of_vectors(
        cls, column: Column, values: pd.Series, targets: Floats, weights: Floats | None
    ) -> tuple[Self, Coded]:
        """With the rows as training should see them. `targets` describe the other columns."""
        length = length_of(values.dropna().iloc[0]) if values.count() >= FEWEST_ROWS else 0
        fits, signatures, vectors = unpacked(values, length or 1)
        if values.count() < FEWEST_ROWS:
            raise InputError(f"'{column.name}' has under {FEWEST_ROWS} values. Leave it out.")
        if len(odd := np.flatnonzero(values.notna() & ~fits)):
            raise InputError(
                f"Row {odd[0] + 1:,} of '{column.name}' ({label(values.iloc[odd[0]])}) cannot be "
                "read like the others. Replace it, or empty that cell."
            )
        reduction, codes = Reduction.fit(vectors, signatures[0], targets[fits])
        cells, details = _clustered(reduction, codes, fits, BLANK)
        states = tuple(f"group {n + 1}" for n in range(len(reduction.centres)))
        coding = cls(
            column=column.changed(reason="", states=states),
            dtype="str",
            counts=np.bincount(cells[fits], minlength=len(states)).tolist(),
            blanks=int((~fits).sum()),
            states=states,
            reduction=reduction,
        )
        return coding if weights is None else coding._weighed(cells, weights), (cells, details)

    def _weighed(self, cells: Integers, weights: Floats) -> Self:
        totals = np.bincount(cells % (self.size + 1), weights, self.size + 1)
        return self.changed(weighted=totals.tolist())

    @classmethod
    def _counted(cls, column: Column, values: pd.Series) -> Self:
        recorded = values.dropna()
        dtype, blanks = _dtype_name(values), len(values) - len(recorded)
        if column.kind == "number":
            bins = Bins.fit(as_numbers(recorded))
            seconds = dates.resolution(recorded) if dates.are_dates(recorded) else 0
            dtype = dtype if values.dtype.kind in "iufM" else "str" if seconds else "float64"
            return cls(
                column=column,
                dtype=dtype,
                counts=bins.counts,
                blanks=blanks,
                bins=bins,
                seconds=seconds,
            )
        codes, distinct = pd.factorize(recorded)
        counts = dict(
            zip(map(plain_state, np.asarray(distinct)), np.bincount(codes).tolist(), strict=True)
        )
        seen = tuple(state for state in column.states if state in counts)
        states = seen
        if column.kind == "category":  # commonest first, so that relabelling changes nothing
            rank = {state: (-count, at) for at, (state, count) in enumerate(counts.items())}
            states = tuple(sorted(seen, key=rank.__getitem__))
        return cls(
            column=column.model_copy(update={"states": seen}),
            dtype=dtype,
            counts=[counts[state] for state in states],
            blanks=blanks,
            states=states,
        )

    @property
    def size(self) -> int:
        return len(self.counts)

    def check_plain(self) -> None:
        if self.reduction is not None:
            raise InputError(
                f"'{self.column.name}' holds notes, pictures or embeddings, which have no values "
                "to predict or plot. Choose another column, or see its closest examples."
            )

    @property
    def is_unordered(self) -> bool:
        return self.column.kind not in ("number", "ordered")

    @property
    def holds_numbers(self) -> bool:
        """Also true of a category such as a count of births."""
        return all(type(state) in (int, float) for state in self.states)

    @property
    def grain(self) -> float:
        """The step between a number's or a date's possible values; 0 if there is none."""
        return self.seconds / dates.SECONDS_A_YEAR or (self.bins.step if self.bins else 0)

    @property
    def frequencies(self) -> Floats:
        """The table's share of each cell, then of blanks."""
        return np.array(self.weighted or [*self.counts, self.blanks]) / self.rows

    @property
    def rows(self) -> float:
        """Under survey weights, the number of equal rows that would be as informative."""
        return sum(self.weighted) or sum(self.counts) + self.blanks

    @property
    def shares(self) -> Floats:
        """The table's share of each cell among the recorded values."""
        amounts = np.array(self.weighted[:BLANK] or self.counts)
        return amounts / amounts.sum()

    @cached_property
    def display_order(self) -> list[int]:
        """The cell of each of the column's states."""
        cells = {state: cell for cell, state in enumerate(self.states)}
        return [cells[state] for state in self.column.states]

    def cells_at(self, indices: Integers) -> Integers:
        """The cells at these indices of a distribution, whose last entry is blank."""
        return np.where(indices == self.size, BLANK, indices)

    def encode(self, values: pd.Series) -> tuple[Integers, Floats]:
        """Cells and positions. A blank is `UNKNOWN` where the table had none to learn from."""
        if self.reduction is not None:
            cells = self.encode_vectors(values)[0]
            return cells, cells.clip(0).astype(float)
        values = self.column.cleaned(values)
        if self.bins is not None:
            numbers = as_numbers(values)
            cells = np.where(
                np.isfinite(numbers), np.searchsorted(self.bins.cuts, numbers), INVALID
            )
            positions = np.interp(np.nan_to_num(numbers), self.bins.means, np.arange(self.size))
        else:
            is_declared = isinstance(values.dtype, pd.CategoricalDtype)
            codes, distinct = (
                (values.cat.codes, values.cat.categories) if is_declared else pd.factorize(values)
            )
            lookup: dict[object, int] = {label(s): cell for cell, s in enumerate(self.states)}
            lookup |= {state: cell for cell, state in enumerate(self.states)}
            plain = map(plain_state, np.asarray(distinct))
            found = [lookup.get(value, lookup.get(label(value), INVALID)) for value in plain]
            cells = np.array([*found, INVALID])[codes]
            positions = cells.clip(0).astype(float)
        cells[values.isna().to_numpy()] = BLANK if self.blanks else UNKNOWN
        return cells, positions

    def cells_of_drawn(self, values: pd.Series) -> Coded:
        """`encode` for what `decode` gave, in which a cluster's name is not a note."""
        if self.reduction is None:
            return self.encode(values)
        cells = pd.Index(self.states).get_indexer(values)  # -1 is also `BLANK`
        return cells, cells.clip(0).astype(float)

    def encode_vectors(self, values: pd.Series) -> Coded:
        """Cells, and `[detail, row]` steps from each cell's centre to the code itself."""
        assert self.reduction is not None
        values = self.column.cleaned(values)
        fits, signatures, vectors = unpacked(values, len(self.reduction.weights))
        if not np.allclose(signatures, self.reduction.signature, rtol=0.01, atol=1e-3):
            raise InputError(
                f"The encoder of '{self.column.name}' is not the one that the model was trained "
                "with. Bring that one back, or train the model again."
            )
        cells, details = _clustered(self.reduction, self.reduction.codes(vectors), fits, INVALID)
        cells[values.isna().to_numpy()] = BLANK if self.blanks else UNKNOWN
        return cells, details

    def decode(self, cells: Integers, rng: np.random.Generator) -> pd.Series:
        """A value for each cell, in the column's own type."""
        if self.bins is not None:
            values = pd.Series(self.bins.draw(cells.clip(0), rng))
            return self.typed(values.mask(cells == BLANK))
        has_blanks = bool((cells == BLANK).any())
        values = pd.Series([*self.states, *[np.nan] * has_blanks], dtype=object)
        return self.typed(values).take(cells).reset_index(drop=True)

    def typical(self, cell: int) -> State | None:
        """A cell's state, or its bin's middle value."""
        if cell == BLANK:
            return None
        if self.bins is None:
            return self.states[cell]
        return self.bins.quantile(np.eye(1, self.size, cell)[0], 0.5)

    def written(self, value: float, spread: float) -> str:
        """A number with the decimals that matter at this spread, or its date.

        A date has its time only where the spread is less than a day.
        """
        if not self.seconds:
            return number(value, spread)
        is_coarse = spread * dates.SECONDS_A_YEAR > dates.SECONDS_A_DAY
        return dates.written(value, self.seconds)[: 10 if is_coarse else None]

    def as_finding(self, value: Any) -> Any:
        """A year with a fraction as its date; anything else as it is."""
        return self.written(value, 0) if self.seconds and isinstance(value, float) else value

    def typed(self, values: pd.Series) -> pd.Series:
        """The values in the column's own type, unless it cannot hold them."""
        if self.seconds:
            return dates.from_years(values, self.seconds, self.dtype)
        if self.dtype == "category":
            ordered = self.column.kind == "ordered"
            return values.astype(pd.CategoricalDtype(list(self.column.states), ordered))
        dtype = pd.api.types.pandas_dtype(self.dtype)
        if self.bins is not None and dtype.kind in "iu":
            numbers = values.dropna().to_numpy()
            if (numbers.astype(getattr(dtype, "numpy_dtype", dtype)) != numbers).any():
                return values
        return values.astype(dtype)


def _dtype_name(values: pd.Series) -> str:
    """A name that pandas can turn back into the column's type, or into the nearest plain one."""
    try:
        pd.api.types.pandas_dtype(str(values.dtype))
    except (TypeError, NotImplementedError):
        return str(np.asarray(values).dtype)
    return str(values.dtype)


def _clustered(reduction: Reduction, codes: Floats, fits: np.ndarray, other: int) -> Coded:
    cells, details = np.full(len(fits), other), np.zeros((codes.shape[1], len(fits)))
    cells[fits] = reduction.cells(codes)
    steps = codes - reduction.centre_array[cells[fits]]
    details[:, fits] = steps.T.clip(-_FARTHEST_DETAIL, _FARTHEST_DETAIL)
    return cells, details
