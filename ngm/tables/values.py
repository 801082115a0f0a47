"""Single cells and columns of them, as plain numbers and states."""

import re
import unicodedata
from collections.abc import Hashable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from pydantic import StrictBool, StrictFloat, StrictInt, StrictStr

from ngm.tables.dates import are_dates, as_years

Name = StrictStr | StrictInt
State = StrictBool | StrictInt | StrictFloat | StrictStr


def label(state: object) -> str:
    """A state or a number as people write it: 1 rather than 1.0."""
    if isinstance(state, bytes | list | np.ndarray) or hasattr(state, "getbands"):
        return "the one given"  # a picture or an embedding
    return f"{state:.12g}" if isinstance(state, float) else str(state)


def letters(name: Hashable) -> str:
    """What two spellings of one name have in common."""
    return re.sub(r"[\s._-]+", "", unicodedata.normalize("NFKC", str(name))).casefold()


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


def unsupported(values: pd.Series) -> str | None:
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.cat.categories.to_series()
    content = pd.api.types.infer_dtype(values, skipna=True)
    if re.search("date|time|period", content):
        return None if are_dates(values) else "holds times or periods, which cannot be modelled"
    plain = content in ("string", "boolean", "integer", "floating", "mixed-integer-float")
    if plain or all(isinstance(plain_state(value), str | int | float) for value in values.dropna()):
        return None
    return "holds values that are neither numbers nor labels"


def first_non_number(values: pd.Series) -> str | None:
    rows = np.flatnonzero(~np.isfinite(as_numbers(values)) & values.notna().to_numpy())
    return f"row {rows[0] + 1:,} holds '{values.iloc[rows[0]]}'" if len(rows) else None


def is_numeric(values: pd.Series) -> bool:
    if values.dtype.kind == "O":
        content = pd.api.types.infer_dtype(values, skipna=True)
        return content in ("integer", "floating", "mixed-integer-float", "decimal")
    return values.dtype.kind in "iuf"


def are_whole(recorded: pd.Series) -> bool:
    numbers = as_numbers(recorded)
    return bool(np.all(np.isfinite(numbers) & (numbers == np.round(numbers))))


def states_in(values: pd.Series) -> tuple[State, ...]:
    if isinstance(values.dtype, pd.CategoricalDtype):
        is_used = values.value_counts(sort=False).to_numpy() > 0
        return tuple(map(plain_state, values.cat.categories[is_used]))
    return tuple(sorted(map(plain_state, np.asarray(values.dropna().unique())), key=_natural_order))


def _natural_order(state: State) -> tuple[float, list[str]]:
    """Numbers by size, then labels with their digits compared as numbers ("2" before "10")."""
    if not isinstance(state, str):
        return float(state), []
    return np.inf, [part.zfill(20) if part.isdigit() else part for part in _parts(state)]


def _parts(state: str) -> list[str]:
    return [*re.split(r"(\d+)", state.casefold()), state]
