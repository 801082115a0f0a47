"""Reading whole tables."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ngm.errors import InputError
from ngm.tables.cells import TextColumn, usual_decimal_mark
from ngm.tables.delimited import Source, decode, read_bytes, read_grid
from ngm.tables.schema import as_numbers

MAX_COLUMNS = 5_000


def read_table(source: Source) -> pd.DataFrame:
    """Read a CSV (any usual separator, gzipped or not) or Parquet file.

    `table.attrs["notes"]` lists, in plain words, everything that was not taken literally.
    """
    raw = read_bytes(source)
    table = _read_parquet(raw) if raw.startswith(b"PAR1") else _read_csv(raw)
    if table.empty:
        raise InputError("The file has no rows below its column names. Choose a file with data.")
    return table


def _read_csv(raw: bytes) -> pd.DataFrame:
    grid = read_grid(decode(raw))
    names, notes = _distinct_names(grid.header)
    if all(name.lstrip("-").replace(".", "", 1).isdigit() for name in names) and (
        len(set(grid.header)) < len(names) or any("." in name for name in names)
    ):
        raise InputError("The first line holds numbers, not names. Add a line of column names.")
    _refuse_units_row(names, grid.body)
    columns = [TextColumn(name, grid.body[at]) for name, at in zip(names, grid.body, strict=True)]
    mark = usual_decimal_mark(columns, grid.delimiter)
    table = pd.DataFrame({column.name: column.values(mark) for column in columns})
    table.attrs["notes"] = grid.notes + notes + [n for column in columns for n in column.notes]
    return table


def _refuse_units_row(names: list[str], body: pd.DataFrame) -> None:
    """A first row with no number in it, above columns of numbers, describes the columns."""
    if len(body) < 3 or np.isfinite(as_numbers(body.iloc[0])).any():
        return
    for name, (_, cells) in zip(names, body.head(50).items(), strict=True):
        if TextColumn(name, cells[1:]).marks and not TextColumn(name, cells).marks:
            raise InputError(
                f"The row below the column names holds '{cells.iloc[0]}' under '{name}', a column "
                "of numbers. If it is a row of units or descriptions, delete it."
            )


def _read_parquet(raw: bytes) -> pd.DataFrame:
    try:
        table: pd.DataFrame = pyarrow.parquet.ParquetFile(io.BytesIO(raw)).read().to_pandas()
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError("The Parquet file is damaged. Copy or export it again.") from error
    table = table.reset_index(drop=not any(table.index.names), allow_duplicates=True)
    names, notes = _distinct_names([str(name).strip() for name in table.columns])
    table = table.set_axis(names, axis=1)
    table.attrs = {"notes": notes}
    return table


def _distinct_names(header: list[str]) -> tuple[list[str], list[str]]:
    if len(header) > MAX_COLUMNS:
        raise InputError(
            f"The table has {len(header):,} columns; the limit is {MAX_COLUMNS:,}. "
            "Check that each row is one record, or export fewer columns."
        )
    names: list[str] = []
    notes = []
    for number, written in enumerate(header, start=1):
        written = " ".join(written.split())
        name = base = written or f"Column {number}"
        copy = 1
        while name in names or (name != written and name in header):
            copy += 1
            name = f"{base} ({copy})"
        if name != written:
            cause = f"repeats the name '{written}'" if written else "has no name"
            notes.append(f"Column {number} {cause}, so it is called '{name}'.")
        names.append(name)
    return names, notes
