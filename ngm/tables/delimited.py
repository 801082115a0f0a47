"""From a file to a grid of text cells. Tables and graphs are both read through here."""

import csv
import gzip
import io
import itertools
import os
import re
import unicodedata
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import charset_normalizer
import clevercsv
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ngm.errors import InputError

Source = str | os.PathLike[str] | BinaryIO

MAX_BYTES = 2_000_000_000
_SAMPLE_LINES = 100
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FOOTER = re.compile(r"(grand |sub)?totals?\b:?$|(source|notes?):|# ", re.IGNORECASE)


@dataclass(frozen=True)
class Grid:
    """The trimmed text of a delimited file, split into its first full row and the rest."""

    header: list[str]
    body: pd.DataFrame
    delimiter: str
    notes: list[str]


def read_bytes(source: Source) -> bytes:
    """The content of a path or an open binary file, gunzipped where needed."""
    try:
        if isinstance(source, str | os.PathLike):
            with Path(source).expanduser().open("rb") as file:
                return read_bytes(file)
        raw = source.read(MAX_BYTES + 1)
        if raw.startswith(b"\x1f\x8b"):
            raw = gzip.GzipFile(fileobj=io.BytesIO(raw)).read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError("The compressed file is damaged. Copy or export it again.") from error
    except OSError as error:
        raise InputError(f"Cannot open '{source}': {error.strerror}. Check the path.") from error
    if len(raw) > MAX_BYTES:
        raise InputError("The file holds more than 2 GB. Export fewer rows or columns.")
    return raw


def read_grid(text: str) -> Grid:
    """Split delimited text into cells, skipping title lines and empty rows."""
    lines = io.StringIO(text)
    sample = list(itertools.islice(filter(str.strip, lines), _SAMPLE_LINES))
    if not sample:
        raise InputError("The file is empty. Choose a file with a header and rows.")
    delimiter = _delimiter(sample)
    lines.seek(0)
    try:
        header, header_line, width, titles = _find_header(lines, delimiter)
    except csv.Error as error:
        raise InputError(f"The file is not valid CSV ({error}). Check its quotes.") from error
    body = _read_body(lines.read(), delimiter, width, header_line)
    header += [""] * (width - len(header))

    notes = [f"Line {line} is above the column names and was skipped." for line in titles]
    filled = body != ""
    used = [at for at in range(width) if header[at] or filled[at].any()]
    has_cells = filled.any(axis=1)
    if empty_rows := int((~has_cells).sum()):
        notes.append(f"{empty_rows:,} empty row(s) were skipped.")
    body = body.loc[has_cells, used].reset_index(drop=True)
    header = [header[at] for at in used]
    _refuse_stray_rows(header, body, text)
    return Grid(header, body, delimiter, notes)


def decode(raw: bytes) -> str:
    if raw.startswith(_WORKBOOK_SIGNATURES):
        raise InputError("This is an Excel workbook or a ZIP archive. Save the table as CSV.")
    encodings = ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(raw, cp_isolation=encodings, threshold=1.0)
    # Other text is hardly ever valid UTF-8 by chance, but its ranking can prefer the garbled form.
    match = min(matches, key=lambda m: "utf_8" not in m.could_be_from_charset, default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError("The file is not text. Save it as CSV (UTF-8) and try again.")
    text = unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _delimiter(sample: list[str]) -> str:
    # A decimal comma is on the data rows only; a real separator is also in the header.
    text = "".join(sample[:30])
    between_words = re.sub(r"(?<=\d),(?=\d)", "", text)
    candidates = [mark for mark in ",;\t|" if mark in between_words] or [","]
    if len(candidates) == 1:
        return candidates[0]
    dialect = clevercsv.Sniffer().sniff(text, delimiters=candidates)
    return dialect.delimiter if dialect and dialect.delimiter else max(candidates, key=text.count)


def _find_header(lines: io.StringIO, delimiter: str) -> tuple[list[str], int, int, list[int]]:
    """The header, its line, the cells in a row and the title lines; leaves `lines` after it."""
    reader = csv.reader(iter(lines.readline, ""), delimiter=delimiter, skipinitialspace=True)
    records = (([cell.strip() for cell in row], reader.line_num, lines.tell()) for row in reader)
    sample = list(itertools.islice((r for r in records if any(r[0])), _SAMPLE_LINES))
    if not sample:
        raise InputError("The file has no cells with content. Choose another file.")
    fullest = max(sum(map(bool, cells)) for cells, _, _ in sample)

    def is_title(cells: list[str]) -> bool:
        is_comment = cells[0].startswith("# ") and len(cells) != len(sample[-1][0])
        return is_comment or 2 * sum(map(bool, cells)) <= fullest

    titles = [line for _, line, _ in itertools.takewhile(lambda r: is_title(r[0]), sample[:-1])]
    cells, line, end = sample[len(titles)]
    lines.seek(end)
    written = len(cells)
    while not cells[-1]:
        cells.pop()
    rows = [row for row, _, _ in sample[len(titles) + 1 :]] or [cells]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if width == written + 1 and all(row[-1] for row in rows):
        if len({row[0] for row in rows}) == len(rows):
            cells.insert(0, "")  # R's write.table gives its row names no header
        else:
            width = written
    return cells, line, max(width, len(cells)), titles


def _read_body(text: str, delimiter: str, width: int, lines_above: int) -> pd.DataFrame:
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.replace(delimiter, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(at) for at in range(width)]
    if f'{delimiter} "' in text[:100_000]:
        text = text.replace(f'{delimiter} "', f'{delimiter}"')
    try:
        table = pyarrow.csv.read_csv(
            io.BytesIO(f"{text}\n".encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError("The file is not valid CSV. Check it for unclosed quotes.") from error
        row = ragged[0]
        line = lines_above + f"\n{text}\n".partition(f"\n{row.text}\n")[0].count("\n") + 1
        raise InputError(
            f"Line {line} has {row.actual_columns} cell(s) where the other rows have {width}: "
            f"'{row.text[:60]}'. Mend or delete that line."
        ) from error
    last_cell = table[-1][-1].as_py() if len(table) else ""
    if last_cell.endswith("\n") and not text.rstrip().endswith('"'):
        line = lines_above + text.count("\n") - last_cell.count("\n") + 2
        raise InputError(f"A quote opens on line {line} and never closes. Mend that line.")
    return pd.DataFrame({at: table[at].to_pandas().str.strip() for at in range(width)})


def _refuse_stray_rows(header: list[str], body: pd.DataFrame, text: str) -> None:
    """Totals, footnotes and repeated headers have the shape of a row, but are not one."""
    if len(body) < 2:
        return
    first = body.iloc[:, 0]
    closing = first.tail(5)
    strays = [cell for cell in closing if _FOOTER.match(cell) and (first == cell).sum() == 1]
    if len(header) > 1 and (body[first == header[0]] == header).all(axis=1).any():
        strays.append(header[0])
    if strays:
        starts = [m.start() for m in re.finditer(f'(?m)^[ "]*{re.escape(strays[0])}', text)]
        line = text.count("\n", 0, starts[-1] if starts else None) + 1
        raise InputError(
            f"Line {line} starts with '{strays[0][:60]}' and looks like a total, a footnote or a "
            "second header rather than a row of data. Delete that line."
        )
