"""Writing tables, a batch at a time, so that no label can run as a formula in a spreadsheet."""

import functools
import io
import itertools
from collections.abc import Callable, Iterable
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ngm.errors import InputError, listing

_FORMULA = r"(?s)\s*[=@].|\s*[+-].*[^\d\s.,%+-]"
_MOST_EXCEL_ROWS = 1_048_575

Batches = Iterable[pd.DataFrame]


def writer_for(
    suffix: str, rows: int, for_excel: bool = True
) -> Callable[[Batches, BinaryIO], None]:
    """A CSV file `for_excel` begins with the mark by which Excel knows UTF-8."""
    write_csv = functools.partial(_write_csv, for_excel=for_excel)
    writers: dict[str, Callable] = {
        ".csv": write_csv,
        ".parquet": _write_parquet,
        ".xlsx": _write_excel,
    }
    if suffix.lower() not in writers:
        raise InputError(f"End the file's name in one of {listing(writers)}.")
    if suffix.lower() == ".xlsx" and rows > _MOST_EXCEL_ROWS:
        raise InputError(f"Excel holds at most {_MOST_EXCEL_ROWS:,} rows. Choose CSV or Parquet.")
    return writers[suffix.lower()]


def csv_bytes(table: pd.DataFrame) -> bytes:
    _write_csv([table], file := io.BytesIO())
    return file.getvalue()


def _write_csv(batches: Batches, file: BinaryIO, for_excel: bool = True) -> None:
    """A label that would run as a formula gets a `'` first."""
    for number, batch in enumerate(batches):
        columns = [_for_csv(column) for _, column in batch.items()]
        header = False if number else list(_for_csv(pd.Series(list(map(str, batch.columns)))))
        text = pd.concat(columns, axis=1).to_csv(index=False, header=header)
        file.write(text.encode("utf-8-sig" if for_excel and not number else "utf-8"))


def _for_csv(values: pd.Series) -> pd.Series:
    if values.dtype.kind in "iufbM":
        return values.convert_dtypes()  # whole numbers with blanks are written without ".0"
    codes, distinct = pd.factorize(values)
    text = pd.Series(list(map(str, distinct)), dtype="str")
    return text.mask(text.str.match(_FORMULA), "'" + text).reindex(codes).set_axis(values.index)


def _write_parquet(batches: Batches, file: BinaryIO) -> None:
    tables = (pa.Table.from_pandas(b.rename(columns=str), preserve_index=False) for b in batches)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _write_excel(batches: Batches, file: BinaryIO) -> None:
    """Every label is a text cell, and so stays exactly as it is."""
    import xlsxwriter  # only this format needs it

    options = {
        "constant_memory": True,
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "remove_timezone": True,
        "default_date_format": "yyyy-mm-dd",
        "use_zip64": True,
    }
    with xlsxwriter.Workbook(file, options) as book:
        sheet, row = book.add_worksheet(), 0
        # Even with those options, "{=...}" would be an array formula.
        sheet.add_write_handler(str, lambda own, *cell: own.write_string(*cell))
        with_time = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        for batch in batches:
            if not row:
                formats = {
                    at: with_time for at, (_, own) in enumerate(batch.items()) if _has_times(own)
                }
                sheet.set_column(0, batch.shape[1] - 1, 18)
                sheet.write_row(0, 0, list(map(str, batch.columns)))
            for values in batch.astype(object).where(batch.notna(), None).to_numpy():
                sheet.write_row(row := row + 1, 0, values)
                for at, own in formats.items():
                    sheet.write(row, at, values[at], own)


def _has_times(values: pd.Series) -> bool:
    return values.dtype.kind == "M" and (values.dropna() != values.dropna().dt.normalize()).any()
