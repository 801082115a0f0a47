"""What each column is, as proposed from the table and corrected by the user."""

import re
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, StrictBool, StrictFloat, StrictInt, StrictStr

from ngm.errors import InputError, listing, nearest
from ngm.tables.dates import are_dates, as_years

Name = StrictStr | StrictInt
State = StrictBool | StrictInt | StrictFloat | StrictStr
Kind = Literal["category", "ordered", "number", "left out"]
KINDS: tuple[Kind, ...] = get_args(Kind)

MAX_STATES = 1_000
_MOST_CODES = 10  # whole numbers with up to this many values are taken for codes
_CHOSEN = "Left out by your choice."
_IDENTIFIER = re.compile(r"\b(id|mrn|ssn|seqn|sno|uuid|phone|telephone)\b|\b(no|number|nr)$")
_PERSONAL = re.compile(r"\b((first|last|sur|full)?name|address|e ?mail|phone|telephone)\b")
_DATE = r"\d{1,4}[-/.](\d{1,2}|[A-Za-z]{3})[-/.]\d{2,4}([ T].*)?"


class Record(BaseModel):
    """An immutable record that is stored as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Column(Record):
    """One column: its kind, its states in display order, and why it is left out if it is."""

    name: Name
    kind: Kind
    states: tuple[State, ...] = ()
    reason: str = ""


class Schema(Record):
    """The kind of every column of a table.

    >>> schema = Schema.infer(table).with_kind("pain", "ordered", ["none", "mild", "severe"])
    >>> model = NGM.fit(table, graph, schema=schema)
    """

    columns: tuple[Column, ...]

    @classmethod
    def infer(cls, table: pd.DataFrame) -> Self:
        """Propose a kind for each column from its values."""
        _check_table(table)
        return cls(columns=tuple(_propose(name, table[name]) for name in table.columns.tolist()))

    def __getitem__(self, name: Name) -> Column:
        for column in self.columns:
            if column.name == name:
                return column
        raise InputError(f"There is no column '{name}'. Nearest: {nearest(name, self.names)}.")

    @property
    def names(self) -> list[Name]:
        return [column.name for column in self.columns]

    @property
    def modelled(self) -> list[Column]:
        return [column for column in self.columns if column.kind != "left out"]

    @property
    def left_out(self) -> list[Column]:
        return [column for column in self.columns if column.kind == "left out"]

    def with_kind(self, name: Name, kind: Kind, states: Sequence[State] | None = None) -> Self:
        """A copy with one column changed. `states` gives their order, lowest first."""
        if kind not in KINDS:
            raise InputError(f"'{kind}' is not a kind of column. Use one of {listing(KINDS)}.")
        old = self[name]
        ordered = old.states if states is None else tuple(map(plain_state, states))
        if len(set(ordered)) < len(ordered):
            raise InputError(f"The states of '{name}' repeat. List each one once.")
        reason = _CHOSEN if kind == "left out" else ""
        new = Column(name=old.name, kind=kind, states=ordered, reason=reason)
        return type(self)(columns=tuple(new if c is old else c for c in self.columns))

    def applied_to(self, table: pd.DataFrame, needed: Collection[Name] = ()) -> Self:
        """This schema checked against `table`, with every category's states filled in.

        A `needed` column is modelled even if it was proposed to be left out.
        """
        _check_table(table)
        if extra := [name for name in table.columns if name not in set(self.names)]:
            raise InputError(f"The schema lacks {listing(extra)}. Infer it from this table.")
        schema = type(self)(columns=tuple(self._applied(table, needed)))
        if not schema.modelled:
            raise InputError("Every column is left out. Give at least one column another kind.")
        return schema

    def _applied(self, table: pd.DataFrame, needed: Collection[Name]) -> Iterator[Column]:
        for column in self.columns:
            name = column.name
            if column.kind == "left out" and (name not in needed or column.reason == _CHOSEN):
                yield column
            elif name not in table:
                raise InputError(f"The table has no column '{name}'. Infer the schema from it.")
            elif column.kind == "left out" and table[name].isna().all():
                yield column
            elif column.kind == "left out":
                kind: Kind = (
                    "number" if _is_numeric(table[name]) or are_dates(table[name]) else "category"
                )
                yield _checked(Column(name=name, kind=kind), table[name])
            else:
                yield _checked(column, table[name])


def label(state: object) -> str:
    """A state or a number as people write it: 1 rather than 1.0."""
    return f"{state:.12g}" if isinstance(state, float) else str(state)


def span(low: float, high: float) -> str:
    """A range for a message: `0.5 to 1,435,420`."""
    ends = (f"{float(f'{end:.6g}'):,.12g}" for end in (low, high))
    return " to ".join(ends)


def as_numbers(values: pd.Series) -> np.ndarray:
    """The values as floats, with NaN for blanks and for anything that is not a number.

    Dates with no numbers among them become years.
    """
    if values.dtype.kind == "M":
        return as_years(values)
    if values.dtype.kind not in "iuf":
        numbers = pd.to_numeric(values.astype(object), "coerce")
        if numbers.isna().all():
            return as_years(values)
        values = numbers
    if getattr(values.dtype, "itemsize", 8) < 8 and values.dtype.kind == "f":
        single = values.to_numpy(dtype=np.float32, na_value=np.nan)
        distinct, rows = np.unique(single, return_inverse=True)
        return distinct.astype(str).astype(float)[rows]  # 0.1, and not 0.10000000149
    return values.to_numpy(dtype=float, na_value=np.nan)


def plain_state(value: Any) -> State:
    """A cell as a value that JSON can hold. An interval from `pd.cut` becomes its label."""
    if isinstance(value, pd.Interval):
        return str(value)
    if isinstance(value, np.floating | Decimal):
        return float(str(value))
    return value.item() if isinstance(value, np.generic) else value


def schema_for(table: pd.DataFrame, schema: Schema | None) -> Schema:
    """The schema that a caller gave, or else the inferred one."""
    if not isinstance(schema, Schema | None):
        raise InputError("The schema must be an ngm.Schema. Start from Schema.infer(table).")
    return schema or Schema.infer(table)


def _check_table(table: pd.DataFrame) -> None:
    if not isinstance(table, pd.DataFrame):
        raise InputError("The table must be a pandas DataFrame. Open a file with read_table.")
    if table.empty:
        raise InputError("The table is empty. It needs at least one column and some rows.")
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()]
        raise InputError(f"More than one column is called {listing(repeated)}. Rename them.")
    if odd := [name for name in table.columns.tolist() if not isinstance(name, str | int)]:
        raise InputError(f"Column names must be text or whole numbers. Rename {listing(odd)}.")


def _checked(column: Column, values: pd.Series) -> Column:
    name = column.name
    if values.isna().all():
        raise InputError(f"Column '{name}' is blank in every row. Leave it out.")
    if (problem := _unsupported(values)) is not None:
        raise InputError(f"Column '{name}' {problem}. Convert it to numbers or leave it out.")
    if column.kind == "number":
        if cell := _first_non_number(values):
            raise InputError(f"Column '{name}' cannot be a number: {cell}. Correct that cell.")
        return Column(name=name, kind="number")
    if are_dates(values) and not isinstance(values.dropna().iloc[0], str):
        raise InputError(f"Column '{name}' holds dates. Make it a number, or leave it out.")
    if (count := values.nunique()) > MAX_STATES:
        raise InputError(
            f"Column '{name}' has {count:,} different values; a category can have {MAX_STATES:,}. "
            "Group its values, or leave it out of the model and the graph."
        )
    listed = set(column.states)
    unlisted = tuple(state for state in _states(values) if state not in listed)
    if column.kind == "ordered" and listed and unlisted:
        raise InputError(f"The order of '{name}' lacks {listing(unlisted)}. List every state.")
    return Column(name=name, kind=column.kind, states=column.states + unlisted)


def _propose(name: Name, values: pd.Series) -> Column:
    recorded = values.dropna()
    if recorded.empty:
        return Column(name=name, kind="left out", reason="Blank in every row.")
    if (problem := _unsupported(recorded)) is not None:
        return Column(name=name, kind="left out", reason=f"It {problem}.")
    distinct = recorded.nunique()
    are_labels = distinct <= min(_MOST_CODES, len(recorded) / 2)
    if are_dates(recorded) and not (are_labels and isinstance(recorded.iloc[0], str)):
        return Column(name=name, kind="number")
    if reason := _reason_to_leave_out(name, values, distinct):
        return Column(name=name, kind="left out", reason=reason)
    if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered:
        return Column(name=name, kind="ordered", states=_states(values))
    if _is_numeric(values) and distinct > 2 and (distinct > _MOST_CODES or not _whole(recorded)):
        return Column(name=name, kind="number")
    reason = "The same value in every row that has one." if distinct == 1 else ""
    return Column(name=name, kind="category", states=_states(values), reason=reason)


def _reason_to_leave_out(name: Name, values: pd.Series, distinct: int) -> str | None:
    recorded = values.dropna()
    words = re.sub(r"[\W_]+", " ", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name))).lower().strip()
    rows_per_value = len(recorded) / distinct
    if distinct > _MOST_CODES and rows_per_value < 20 and re.search(r"\bid$", words):
        return "Its name and its many values suggest a record number."
    if _is_numeric(values):
        if rows_per_value > 1.02 or distinct <= _MOST_CODES or not _whole(recorded):
            return None
        is_run = distinct >= 30 and float(recorded.max()) - float(recorded.min()) < 1.5 * distinct
        is_long_code = recorded.min() >= 1e6 and recorded.max() < 10 * float(recorded.min())
        if is_run or _IDENTIFIER.search(words) or (is_long_code and distinct >= 30):
            return "A different whole number in each row, like a record number."
        return None
    if rows_per_value < 3 and distinct > 2 and _PERSONAL.search(words):
        return "It looks like names or contact details."
    declared = isinstance(values.dtype, pd.CategoricalDtype) and distinct <= MAX_STATES
    if distinct <= _MOST_CODES or (declared and rows_per_value >= 3):
        return None
    spellings = recorded.drop_duplicates().astype("str")
    if (
        np.isfinite(as_numbers(spellings)).mean() > 0.6
        and (distinct > 20 or rows_per_value < 3)
        and (cell := _first_non_number(values))
    ):
        return f"Mostly numbers, but {cell}. Correct that cell to use the column."
    if spellings.str.fullmatch(_DATE).mean() > 0.9:
        return "It holds dates whose day, month or century is unclear. Write them like 2021-12-25."
    mostly_unique = rows_per_value < 3 or (recorded.value_counts() == 1).mean() > 0.5
    if (mostly_unique and distinct > 20) or distinct > MAX_STATES:
        return f"{distinct:,} different labels, like free text or identifiers."
    return None


def _unsupported(values: pd.Series) -> str | None:
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.cat.categories.to_series()
    content = pd.api.types.infer_dtype(values, skipna=True)
    if re.search("date|time|period", content):
        return None if are_dates(values) else "holds times or periods, which cannot be modelled"
    plain = content in ("string", "boolean", "integer", "floating", "mixed-integer-float")
    if plain or all(isinstance(plain_state(value), str | int | float) for value in values.dropna()):
        return None
    return "holds values that are neither numbers nor labels"


def _first_non_number(values: pd.Series) -> str | None:
    rows = np.flatnonzero(~np.isfinite(as_numbers(values)) & values.notna().to_numpy())
    return f"row {rows[0] + 1:,} holds '{values.iloc[rows[0]]}'" if len(rows) else None


def _is_numeric(values: pd.Series) -> bool:
    if values.dtype.kind == "O":
        content = pd.api.types.infer_dtype(values, skipna=True)
        return content in ("integer", "floating", "mixed-integer-float", "decimal")
    return values.dtype.kind in "iuf"


def _whole(recorded: pd.Series) -> bool:
    numbers = as_numbers(recorded)
    return bool(np.all(np.isfinite(numbers) & (numbers == np.round(numbers))))


def _states(values: pd.Series) -> tuple[State, ...]:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return tuple(map(plain_state, values.cat.remove_unused_categories().cat.categories))
    return tuple(sorted(map(plain_state, np.asarray(values.dropna().unique())), key=_natural_order))


def _natural_order(state: State) -> tuple[float, list[str]]:
    """Numbers by size, then labels with their digits compared as numbers ("2" before "10")."""
    if not isinstance(state, str):
        return float(state), []
    return np.inf, [part.zfill(20) if part.isdigit() else part for part in _parts(state)]


def _parts(state: str) -> list[str]:
    return [*re.split(r"(\d+)", state.casefold()), state]
