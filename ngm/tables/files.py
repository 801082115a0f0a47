"""Reading whole tables."""

import io
import zipfile
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ngm.errors import InputError
from ngm.tables.cells import TextColumn, usual_date_order, usual_decimal_mark
from ngm.tables.column import Column
from ngm.tables.delimited import read_grid
from ngm.tables.labelled import labelled_format, read_package_file
from ngm.tables.native import apart, read_sheet
from ngm.tables.schema import Schema
from ngm.tables.sources import (
    OLD_OFFICE,
    ZIP,
    Source,
    check_shape,
    check_size,
    decode,
    plain_text,
    read_bytes,
)
from ngm.tables.values import as_numbers, letters

_ISO_ORDER = "year, month, day"
_FEWEST_SUMMED = 5
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


class _Reading(NamedTuple):
    known: dict[str, Column]  # a model's columns, by `letters`
    as_written: bool


def read_table(
    source: Source,
    *,
    sheet: str | None = None,
    catalog: Source | None = None,
    schema: Schema | None = None,
    as_written: bool = False,
) -> pd.DataFrame:
    """Read a CSV or TSV, Excel, Parquet, SPSS, Stata or SAS file, gzipped or not.

    `sheet` names one of a workbook's several tables. `catalog` is the .sas7bcat file with a SAS
    table's value labels. With a model's `schema`, columns are read as in that model's table.
    `table.attrs["notes"]` lists all that was not taken literally; `as_written` leaves such
    columns as text.
    """
    columns = () if schema is None else schema.modelled
    reading = _Reading({letters(own.name): own for own in columns}, as_written)
    try:
        table = _read(source, sheet, catalog, reading)
    except MemoryError:
        raise InputError(
            "The table does not fit in this computer's memory. Export fewer rows or columns."
        ) from None
    if table.empty:
        raise InputError("The file has no rows below its column names. Choose a file with data.")
    return table


def _read(
    source: Source, sheet: str | None, catalog: Source | None, reading: _Reading
) -> pd.DataFrame:
    raw = read_bytes(source)
    is_workbook, package = raw.startswith((ZIP, OLD_OFFICE)), labelled_format(raw)
    if sheet is not None and not is_workbook:
        raise InputError("Only an Excel workbook has sheets. Leave the sheet out.")
    if catalog is not None and (package is None or package[0] != "SAS"):
        raise InputError("Only a SAS file takes its labels from a catalog. Leave the catalog out.")
    if is_workbook:
        return _read_workbook(raw, sheet, reading)
    if raw.startswith(b"PAR1"):
        return _read_parquet(raw)
    if package is not None:
        return read_package_file(raw, None if catalog is None else read_bytes(catalog))
    check_shape(raw.count(b"\n") - 1, 1)
    text = decode(raw)
    del raw  # it can be gigabytes
    return _read_text(text, reading)


def _read_text(text: str, reading: _Reading, delimiter: str | None = None) -> pd.DataFrame:
    grid = read_grid(text, delimiter)
    names, notes = _distinct_names(grid.header)
    if all(name.lstrip("-").replace(".", "", 1).isdigit() for name in names) and (
        len(set(grid.header)) < len(names) or any("." in name for name in names)
    ):
        raise InputError("The first line holds numbers, not names. Add a line of column names.")
    _refuse_units_row(names, grid.body.head(50).astype("str"))
    columns = [
        TextColumn(name, grid.body[at], reading.known.get(letters(name)))
        for name, at in zip(names, grid.body, strict=True)
    ]
    mark, order = usual_decimal_mark(columns, grid.delimiter), usual_date_order(columns)
    table = pd.DataFrame({own.name: own.values(mark, order) for own in columns}, copy=False)
    table.attrs["notes"] = grid.notes + notes + [n for column in columns for n in column.notes]
    if orders := {own.name: own.order for own in columns if own.order not in (None, _ISO_ORDER)}:
        table.attrs["date_orders"] = orders
    _refuse_total_row(table, text)
    for own, at in zip(columns, grid.body, strict=True):
        if reading.as_written and own.notes:
            table[own.name] = grid.body[at].astype("str")
    return table


def _refuse_total_row(table: pd.DataFrame, text: str) -> None:
    """However it is labelled, a last row that sums a column is no patient."""
    for name, values in table.select_dtypes("number").items():
        last, rest = values.iloc[-1:].sum(), values.iloc[:-1]
        is_large = rest.count() >= _FEWEST_SUMMED and last > 3 * rest.abs().max()
        if is_large and np.isclose(last, rest.sum(), rtol=1e-6):
            line = text.rstrip(" ,;|\t\n").count("\n") + 1
            raise InputError(
                f"Line {line} holds the total of '{name}', and is not a row of data. Delete it."
            )


def _refuse_units_row(names: list[str], top: pd.DataFrame) -> None:
    """A first row with no number in it, above columns of numbers, describes the columns."""
    if len(top) < 3 or np.isfinite(as_numbers(top.iloc[0])).any():
        return
    if top.iloc[0].str.fullmatch("[-–—=]*").all():
        raise InputError("The row below the column names holds only dashes. Delete it.")
    for name, (_, cells) in zip(names, top.items(), strict=True):
        if TextColumn(name, cells[1:]).marks and not TextColumn(name, cells).marks:
            raise InputError(
                f"The row below the column names holds '{cells.iloc[0]}' under '{name}', a column "
                "of numbers. If it is a row of units or descriptions, delete it."
            )


def _read_workbook(raw: bytes, sheet: str | None, reading: _Reading) -> pd.DataFrame:
    if raw.startswith(ZIP):
        try:
            parts = zipfile.ZipFile(io.BytesIO(raw)).infolist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise InputError("The Excel file is damaged. Copy or save it again.") from error
        if not _WORKBOOK_PARTS & {part.filename for part in parts}:
            raise InputError("This is a ZIP archive, and no workbook. Unzip it and choose a table.")
        check_size(sum(part.file_size for part in parts))
    text, notes = apart(read_sheet, "Excel", raw, sheet)
    table = _read_text(plain_text(text), reading, "\t")
    table.attrs["notes"][:0] = notes
    return table


def _read_parquet(raw: bytes) -> pd.DataFrame:
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(raw), page_checksum_verification=True)
        check_shape(file.metadata.num_rows, len(file.schema_arrow))
        table: pd.DataFrame = file.read().to_pandas()
    except (InputError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise InputError("The Parquet file is damaged. Copy or export it again.") from error
    pa.default_memory_pool().release_unused()
    table = table.reset_index(drop=not any(table.index.names), allow_duplicates=True)
    names, notes = _distinct_names([str(name).strip() for name in table.columns])
    table = table.set_axis(names, axis=1)
    table.attrs = {"notes": notes}
    return table


def _distinct_names(header: list[str]) -> tuple[list[str], list[str]]:
    names: dict[str, None] = {}
    notes, taken = [], set(header)
    for number, written in enumerate(header, start=1):
        written = " ".join(written.split())
        name = base = written or f"Column {number}"
        copy = 1
        while name in names or (name != written and name in taken):
            copy += 1
            name = f"{base} ({copy})"
        if name != written:
            cause = f"repeats the name '{written}'" if written else "has no name"
            notes.append(f"Column {number} {cause}, so it is called '{name}'.")
        names[name] = None
    return list(names), notes
