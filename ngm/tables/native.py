"""The readers of Excel, SPSS, Stata and SAS files, run in a process of their own.

They are native code, and a damaged file can make them crash or take all memory. That must not
take the dashboard with it. This module stays light, because each such file imports it anew.
"""

import csv
import datetime
import io
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from ngm.errors import ChoiceNeeded, InputError, listing
from ngm.tables.sources import check_shape

T = TypeVar("T")

_LEAST_SECONDS, _BYTES_A_SECOND = 60, 100_000


def apart(read: Callable[..., T], kind: str, raw: bytes, *options: object) -> T:
    """What one of this module's readers makes of a file of this kind."""
    damaged = InputError(
        f"The {kind} file is damaged, protected by a password, or too large for this computer's "
        "memory. Save it again, or save it as CSV."
    )
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=pickle.dumps((read.__name__, (raw, *options))),
            capture_output=True,
            check=True,
            timeout=_LEAST_SECONDS + len(raw) / _BYTES_A_SECOND,
        )
    except subprocess.SubprocessError:
        raise damaged from None  # its output could quote cells
    if isinstance(result := pickle.loads(done.stdout), InputError):
        raise result
    return result


def read_sheet(raw: bytes, sheet: str | None) -> tuple[str, list[str]]:
    """A workbook's table as tab-separated text, so that it is read like any other; and notes."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
    sheets = [own for own in book.sheets_metadata if own.typ == SheetTypeEnum.WorkSheet]
    names = [own.name for own in sheets]
    if sheet is not None and sheet not in names:
        raise InputError(f"The workbook has no sheet '{sheet}'. Choose one of {listing(names)}.")
    if sheet is None and len(names) > 1:
        shown = [own.name for own in sheets if own.visible == SheetVisibleEnum.Visible]
        tables = [name for name in shown if book.get_sheet_by_name(name).height > 1]
        if len(tables) > 1:
            question = f"The workbook has several sheets: {listing(tables, 20)}. Choose a sheet."
            raise ChoiceNeeded(question, tables)
        sheet = [*tables, *names][0]
    cells = book.get_sheet_by_name(sheet := sheet or names[0])
    check_shape(cells.height, cells.width)
    text = io.StringIO()
    rows = cells.to_python(skip_empty_area=False)  # so that a message's line is the sheet's row
    csv.writer(text, delimiter="\t").writerows(map(_written, row) for row in rows)
    others = listing(name for name in names if name != sheet)
    return text.getvalue(), [f"The sheet '{sheet}' was read, and not {others}."] * bool(others)


def _written(cell: object) -> object:
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() else f"{cell:.15g}"  # as many as Excel shows
    if isinstance(cell, datetime.datetime):
        return (cell + datetime.timedelta(seconds=0.5)).isoformat(" ", "seconds")
    return cell


def read_labelled(raw: bytes, reader: str, catalog: bytes | None) -> tuple[dict, dict]:
    """The columns of a statistics package's file, and what it says about them."""
    import pyreadstat

    read: Any = getattr(pyreadstat, reader)
    has_codes = reader not in ("read_xport", "read_por")
    options = {"output_format": "dict"} | ({"user_missing": True} if has_codes else {})
    shape = read(io.BytesIO(raw), metadataonly=True, **options)[1]
    check_shape(shape.number_rows or 0, shape.number_columns)
    columns, about = read(io.BytesIO(raw), **options)
    labels = about.variable_value_labels
    if catalog is not None:
        formats = pyreadstat.read_sas7bcat(io.BytesIO(catalog), output_format="dict")[1]
        named = {name.upper(): own for name, own in formats.value_labels.items()}
        used = {n: (f or "").upper() for n, f in about.original_variable_types.items()}
        labels = {
            n: named[key] for n, f in used.items() if (key := f.rstrip(".0123456789")) in named
        }
    return columns, {
        "labels": labels,
        "ranges": about.missing_ranges,
        "letters": about.missing_user_values,
        "measures": about.variable_measure,
        "descriptions": about.column_names_to_labels,
    }


if __name__ == "__main__":
    output, sys.stdout = sys.stdout.buffer, sys.stderr
    name, arguments = pickle.load(sys.stdin.buffer)
    try:
        pickle.dump(globals()[name](*arguments), output)
    except InputError as error:
        pickle.dump(error, output)
