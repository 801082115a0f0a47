"""One column of a schema: its kind, and how its cells are read."""

from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from ngm.errors import InputError, listing
from ngm.tables.dates import DateOrder, as_dates, readings
from ngm.tables.media.reading import as_vectors
from ngm.tables.media.vectors import gathered
from ngm.tables.values import Name, State, as_numbers, label, plain_state, states_in
from ngm.wording import count

Kind = Literal["category", "ordered", "number", "text", "image", "embedding", "left out"]
KINDS: tuple[Kind, ...] = get_args(Kind)
MEDIA = ("text", "image", "embedding")

MAX_STATES = 1_000
MAX_LABELS = 20_000  # before the rare ones are pooled
POOL = "Other (rare)"

_MOST_LISTED = 12
_MANY_STATES, _MOST_UNPOOLED, _FEWEST_ROWS = 50, 200, 10


class Record(BaseModel):
    """An immutable record that is stored as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)


class Column(Record):
    """A column's kind, its states in display order, and the reason for what was proposed.

    The `missing` values count as blank, the `renamed` ones as their new name, and the `pooled`
    ones as one state. All three are as the table has them.

    Notes and pictures have an `encoder`, and pictures the `side` in pixels that they are read at.
    An embedding may be made of other columns, its `parts`.
    """

    name: Name
    kind: Kind
    states: tuple[State, ...] = ()
    reason: str = ""
    missing: tuple[State, ...] = ()
    renamed: tuple[tuple[State, State], ...] = ()
    pooled: tuple[State, ...] = ()
    date_order: DateOrder | None = None
    encoder: str = ""
    side: Annotated[int, Field(ge=0, le=1_024)] = 0
    parts: tuple[Name, ...] = ()

    @property
    def is_media(self) -> bool:
        return self.kind in MEDIA

    def is_in(self, table: pd.DataFrame) -> bool:
        return self.name in table or (bool(self.parts) and all(p in table for p in self.parts))

    def of(self, table: pd.DataFrame) -> pd.Series:
        """Its values there, not yet cleaned."""
        if self.name in table:
            return table[self.name]
        parts = table[list(self.parts)]
        if any(dtype.kind not in "iufb" for dtype in parts.dtypes):
            parts = pd.DataFrame({name: as_numbers(own) for name, own in parts.items()})
        numbers = parts.to_numpy(np.float32, na_value=np.nan)
        return pd.Series(gathered(numbers), table.index, object, self.name)

    @property
    def is_literal(self) -> bool:
        return not (self.missing or self.renamed or self.pooled or self.date_order or self.is_media)

    @property
    def holds_text(self) -> bool:
        """Whether the table writes it as labels."""
        written = {*self.states, *self.pooled} - {POOL, *dict(self.renamed).values()}
        written |= dict(self.renamed).keys()
        return self.kind in ("text", "image") or (
            bool(written) and all(isinstance(state, str) for state in written)
        )

    @property
    def changes(self) -> str:
        renamed = [f"{label(old)} → {label(new)}" for old, new in self.renamed]
        parts = [
            self.missing and f"{listing(map(label, self.missing))} read as not recorded",
            renamed and ", ".join(renamed[:_MOST_LISTED]) + "…" * (len(renamed) > _MOST_LISTED),
            self.pooled and f"{count(len(self.pooled), 'rare value')} pooled as '{POOL}'",
            self.encoder and f"encoded by {self.encoder}",
            self.parts and f"made of {count(len(self.parts), 'column')} from '{self.parts[0]}' on",
            self.date_order and f"dates read as {self.date_order}",
        ]
        return "; ".join(str(part) for part in parts if part)

    def states_of(self, cleaned: pd.Series) -> tuple[State, ...]:
        """In their natural order, with any pool last."""
        return tuple(sorted(states_in(cleaned), key=lambda state: state == POOL))

    def check_names(self) -> None:
        """A new name that the table uses for something else would be read twice over."""
        taken = set(map(label, (*dict(self.renamed), *self.missing, *self.pooled)))
        if clash := [new for _, new in self.renamed if label(new) in taken]:
            raise InputError(
                f"'{clash[0]}' is how the table writes another value of '{self.name}'. "
                "Choose a name that is not in the table."
            )

    def cleaned(self, values: pd.Series) -> pd.Series:
        """The values as they are modelled. Cleaning them again changes nothing."""
        if self.is_literal:
            return values
        if self.is_media:
            literal = self.changed(kind="category", renamed=(), pooled=())
            is_text = self.missing and pd.api.types.is_string_dtype(values)
            return as_vectors(self, literal.cleaned(values) if is_text else values)
        if values.dtype.kind == "M":
            codes = as_dates(pd.Series(self.missing, dtype=object)).dropna()
            return values.mask(as_dates(values).isin(codes).to_numpy())
        if values.dtype.kind in "iuf" and not (self.renamed or self.pooled):
            codes = pd.to_numeric(pd.Series(self.missing, dtype=object), errors="coerce").dropna()
            if values.dtype.kind == "f":
                codes = codes.astype(values.dtype)
            return values.mask(values.isin(codes))
        is_declared = isinstance(values.dtype, pd.CategoricalDtype)
        rows, distinct = (
            (values.cat.codes, values.cat.categories) if is_declared else values.factorize()
        )
        old = list(map(plain_state, np.asarray(distinct)))
        if (new := self._read(old)) == old:
            return values
        kept = pd.Series(list(dict.fromkeys(s for s in new if s is not None)), dtype=object)
        result = pd.Series(np.array([*new, None], object)[rows], values.index, object, values.name)
        if is_declared:
            return result.astype(pd.CategoricalDtype(kept.infer_objects(), values.cat.ordered))
        return result.infer_objects()

    def _read(self, values: list[State]) -> list[State | None]:
        meant: dict[str, State | None] = dict.fromkeys(map(label, self.pooled), POOL)
        meant |= {label(old): new for old, new in self.renamed}
        meant |= dict.fromkeys(map(label, self.missing))
        if self.date_order is not None:
            written = pd.Series([v for v in map(label, values) if v not in meant], dtype="str")
            dates = readings(written, self.date_order)[self.date_order].dropna()
            meant |= dict(zip(written[dates.index], dates, strict=True))
        return [meant.get(label(value), value) for value in values]


def rare_states(values: pd.Series) -> tuple[State, ...]:
    """Among many states, those that too few rows have to learn from, or that are too many."""
    counts = values.value_counts()
    counts = counts[counts > 0]
    if len(counts) <= _MANY_STATES:
        return ()
    # Ties at the limit go by name, so that the order of the rows does not matter.
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], label(pair[0])))
    common = sum(rows >= _FEWEST_ROWS for _, rows in ranked)
    rare = ranked[int(np.clip(common, _MANY_STATES // 2, _MOST_UNPOOLED)) :]
    return tuple(plain_state(state) for state, _ in rare) if len(rare) > 1 else ()
