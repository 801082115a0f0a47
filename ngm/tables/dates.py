"""Dates as numbers. A date is modelled as its year with a fraction: 2 July 2021 is 2021.5."""

import re
from typing import Literal

import numpy as np
import pandas as pd

DateOrder = Literal["year, month, day", "day, month, year", "month, day, year"]

ISO = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?"
SECONDS_A_DAY = 86_400
SECONDS_A_YEAR = 365.2425 * SECONDS_A_DAY

_EPOCH = pd.Timestamp("1970").as_unit("us")
_ZONE = r"(:\d\d(?:\.\d+)?)\s*(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"
_WRITTEN = (
    r"^(\d{1,4}|[A-Za-z]{3,9})[-/. ]?(\d{1,2}|[A-Za-z]{3,9}),?[-/. ]?(\d{1,4})"
    r"(?: (\d{1,2}:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?))?$"
)
_YEAR_OR_MONTH = r"(1[7-9]|2[01])\d\d(-(0[1-9]|1[0-2]))?"
_LETTERS = {SECONDS_A_DAY: 10, 60: 16, 1: 19}  # of a written date, by its resolution
_COMPACT = r"(19|20)\d{6}"
_TICK_STEPS = [
    *(("s", step) for step in (1, 10)),
    *(("m", step) for step in (1, 5, 15, 60, 180, 360, 720)),
    *(("D", step) for step in (1, 2, 7, 14)),
    *(("M", step) for step in (1, 3, 6)),
    *(("Y", step) for step in (1, 2, 5, 10, 20, 50, 100, 1_000)),
]
_ORDERS: dict[DateOrder, tuple[int, int, int]] = {
    "year, month, day": (0, 1, 2),
    "day, month, year": (2, 1, 0),
    "month, day, year": (2, 0, 1),
}


def as_dates(values: pd.Series) -> pd.Series:
    """Dates, and text such as 2021-07-02, by the clock on the wall. Anything else is NaT."""
    if isinstance(values.dtype, pd.ArrowDtype) or values.dtype.kind != "M":
        codes, distinct = pd.factorize(values)
        text = pd.Series([*map(str, distinct), ""], dtype="str")
        local = text.where(text.str.fullmatch(ISO)).str.replace(_ZONE, r"\1", regex=True)
        values = pd.to_datetime(local, errors="coerce", format="ISO8601").take(codes)
    return values.dt.tz_localize(None)


def are_dates(values: pd.Series) -> bool:
    if values.dtype.kind not in "MO" or not len(recorded := values.dropna()):
        return False
    might_be = recorded.dtype.kind == "M" or re.fullmatch(ISO, str(recorded.iloc[0]))
    return bool(might_be and as_dates(recorded).notna().all())


def as_years(values: pd.Series) -> np.ndarray:
    return 1970 + _seconds(values) / SECONDS_A_YEAR


def resolution(values: pd.Series) -> int:
    """In seconds: whether the dates are whole days, minutes or seconds."""
    seconds = _seconds(values.dropna())
    return next((unit for unit in (SECONDS_A_DAY, 60) if not (seconds % unit).any()), 1)


def from_years(years: pd.Series, unit: int, dtype: str) -> pd.Series:
    """Dates of this resolution, in this type if it is one for dates, and else as text."""
    seconds = ((years.astype(float) - 1970) * SECONDS_A_YEAR / unit).round() * unit
    dates = _EPOCH + pd.to_timedelta(seconds, unit="s")
    if isinstance(kind := pd.api.types.pandas_dtype(dtype), pd.ArrowDtype):
        return dates
    if kind.kind == "M":
        zone = getattr(kind, "tz", None)
        return dates.dt.tz_localize(zone, ambiguous=True, nonexistent="shift_forward").astype(kind)
    clock = {SECONDS_A_DAY: "", 60: " %H:%M", 1: " %H:%M:%S"}[unit]
    return dates.dt.strftime(f"%Y-%m-%d{clock}")


def written(year: float, unit: int) -> str:
    """`from_years` for one value, as text."""
    seconds = round((year - 1970) * SECONDS_A_YEAR / unit) * unit
    return str(np.datetime64(seconds, "s")).replace("T", " ")[: _LETTERS[unit]]


def ticks(low: float, high: float, most: int) -> dict[float, str]:
    """Round dates between two years, for an axis, each under its place."""
    first, last = (np.datetime64(round((y - 1970) * SECONDS_A_YEAR), "s") for y in (low, high))
    for unit, step in _TICK_STEPS:
        start, end = (int(own.astype(f"M8[{unit}]").astype(int)) for own in (first, last))
        if (end - start) / step < most:
            break
    origin = -1970 if unit == "Y" else 0
    marks = np.arange(start - (start - origin) % step, end + 1, step).astype(f"M8[{unit}]")
    places = 1970 + marks.astype("M8[s]").astype(float) / SECONDS_A_YEAR
    return {
        float(place): str(mark).replace("T", " ")
        for place, mark in zip(places, marks, strict=True)
        if low <= place <= high
    }


def readings(
    cells: "pd.Series[str]", chosen: DateOrder | None = None
) -> dict[DateOrder, "pd.Series[str]"]:
    """Dates such as 25/12/2021 as 2021-12-25, under each order that fits them all.

    A `chosen` order is always among them, with a blank for each cell that it does not fit.
    """
    if chosen is None and not _might_be_written(cells):
        return {}
    parts = cells.str.extract(_WRITTEN)
    clocks = pd.to_datetime("2000-01-01 " + parts[3], errors="coerce", format="mixed")
    times = clocks.dt.strftime(" %H:%M:%S" if clocks.dt.second.any() else " %H:%M")
    fitting: dict[DateOrder, pd.Series] = {}
    for order, (year, month, day) in _ORDERS.items():
        form = "%Y %b %d" if parts[month].dropna().str.isalpha().all() else "%Y %m %d"
        joined = parts[year] + " " + parts[month].str[:3] + " " + parts[day]
        dates = pd.to_datetime(
            joined.where(parts[year].str.len() == 4), errors="coerce", format=form
        )
        text = dates.dt.strftime("%Y-%m-%d") + times.mask(parts[3].isna(), "")
        if order == chosen or text.notna().all():
            fitting[order] = text
    return fitting


def span_of(typed: str, unit: int) -> tuple[str, str]:
    """The first and last moment of a typed year or month; of a clear date, that date twice.

    Anything else is left as it is, for the model to read or refuse.
    """
    if re.fullmatch(_YEAR_OR_MONTH, typed):
        period, letters = pd.Period(typed), _LETTERS[unit]
        return str(period.start_time)[:letters], str(period.end_time)[:letters]
    meanings = {own.iloc[0] for own in readings(pd.Series([typed], dtype="str")).values()}
    meant = meanings.pop() if len(meanings) == 1 else typed
    return meant, meant


def _might_be_written(cells: "pd.Series[str]") -> bool:
    first = cells[:1]
    is_like = first.str.fullmatch(_COMPACT) | first.str.contains(r"\d[-/. ]\w+[-/. ]|[A-Za-z]{3}")
    fits = is_like.any() and first.str.extract(_WRITTEN)[0].notna().all()
    return bool(fits and not cells.str.fullmatch(ISO).all())


def _seconds(values: pd.Series) -> np.ndarray:
    return (as_dates(values) - _EPOCH).dt.total_seconds().to_numpy(float, na_value=np.nan)
