"""From text to a grid of cells. Tables and graphs are both read through here."""

import csv
import io
import itertools
import re
from collections import Counter
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ngm.errors import InputError, listing
from ngm.tables.sources import check_shape

_SAMPLE_LINES = 100
_SAMPLE_CHARACTERS = 1 << 22
_CODED_TEXT = pa.dictionary(pa.int32(), pa.string())  # each spelling is held once
_FOOTER = re.compile(
    r"(grand |sub)?totals?\b(:?$| *\(| (patients|cases|rows|records|count|number)\b)"
    r"|(source|notes?):|# |(sum|mean|average|median):?$|n ?= ?\d"
    r"|(exported|generated|printed|extracted) (on|at|by|from)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Grid:
    """The trimmed text of a delimited file, split into its first full row and the rest."""

    header: list[str]
    body: pd.DataFrame
    delimiter: str
    notes: list[str]


def read_grid(text: str, delimiter: str | None = None) -> Grid:
    """Split delimited text into cells, skipping title lines and empty rows."""
    lines = io.StringIO(text[:_SAMPLE_CHARACTERS])
    if declared := re.match(r'"?sep=([^\n"])"?\n', text):  # Excel's own first line
        delimiter = declared[1]
    sample = list(itertools.islice(filter(str.strip, lines), _SAMPLE_LINES))
    if not sample:
        raise InputError("The file is empty. Choose a file with a header and rows.")
    delimiter = delimiter if delimiter and delimiter.isascii() else _delimiter(sample)
    lines.seek(0)
    try:
        header, header_line, width, titles = _find_header(lines, delimiter)
    except csv.Error as error:
        raise InputError(f"The file is not valid CSV ({error}). Check its quotes.") from error
    check_shape(text.count("\n") - header_line, width)
    body = _read_body(text, lines.tell(), delimiter, width, header_line)
    header += [""] * (width - len(header))

    notes = [f"Line {line} is above the column names and was skipped." for line in titles]
    if titles and (grouped := _under_headings(header, titles[max(titles)])) != header:
        renamed = listing((new for new, old in zip(grouped, header, strict=True) if new != old), 3)
        header, notes[-1] = grouped, f"Line {max(titles)} tells repeated names apart: {renamed}."
    filled = body != ""
    used = [at for at in range(width) if header[at] or filled[at].any()]
    has_cells = filled.any(axis=1)
    if empty_rows := int((~has_cells).sum()):
        notes.append(f"{empty_rows:,} empty row(s) were skipped.")
    body = body.loc[has_cells, used].reset_index(drop=True)
    header = [header[at] for at in used]
    _refuse_stray_rows(header, body, text)
    return Grid(header, body, delimiter, notes)


def _under_headings(header: list[str], above: list[str]) -> list[str]:
    """Repeated names with the heading that spans them, such as "Visit 1", if that parts them."""
    headings = pd.Series(above + [""] * len(header)).replace("", None).ffill().fillna("")
    uses = Counter(header)
    names = [
        f"{heading} {name}".strip() if name and uses[name] > 1 else name
        for name, heading in zip(header, headings, strict=False)
    ]
    return names if len(set(filter(None, names))) == sum(map(bool, names)) else header


def _delimiter(sample: list[str]) -> str:
    # A decimal comma is on the data rows only; a real separator is also in the header.
    text = "".join(sample[:30])
    between_words = re.sub(r"(?<=\d),(?=\d)", "", text)
    candidates = [mark for mark in ",;\t|" if mark in between_words] or [","]
    lines = between_words.splitlines()
    candidates = [m for m in candidates if all(m in line for line in lines)] or candidates
    if len(candidates) == 1:
        return candidates[0]
    import clevercsv  # slow to load, and seldom needed

    dialect = clevercsv.Sniffer().sniff(text, delimiters=candidates)
    return dialect.delimiter if dialect and dialect.delimiter else max(candidates, key=text.count)


def _find_header(
    lines: io.StringIO, delimiter: str
) -> tuple[list[str], int, int, dict[int, list[str]]]:
    """The header, its line, the cells in a row and the title lines; leaves `lines` after it."""
    reader = csv.reader(iter(lines.readline, ""), delimiter=delimiter, skipinitialspace=True)
    records = (([cell.strip() for cell in row], reader.line_num, lines.tell()) for row in reader)
    sample = list(itertools.islice((r for r in records if any(r[0])), _SAMPLE_LINES))
    if not sample:
        raise InputError("The file has no cells with content. Choose another file.")
    fills = sorted(sum(map(bool, cells)) for cells, _, _ in sample)
    usual = fills[len(fills) * 3 // 4]  # a key typed beside a few rows makes those fuller

    def is_title(cells: list[str]) -> bool:
        is_comment = cells[0].startswith("# ") and len(cells) != len(sample[-1][0])
        filled = sum(map(bool, cells))
        return is_comment or 2 * filled <= (fills[-1] if filled == 1 else usual)

    above = itertools.takewhile(lambda record: is_title(record[0]), sample[:-1])
    titles = {line: cells for cells, line, _ in above}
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


def _read_body(text: str, start: int, delimiter: str, width: int, lines_above: int) -> pd.DataFrame:
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.replace(delimiter, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(at) for at in range(width)]
    content = text[start:].encode() + b"\n"
    if f'{delimiter} "' in text[start : start + 100_000]:
        content = content.replace(f'{delimiter} "'.encode(), f'{delimiter}"'.encode())
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, _CODED_TEXT)),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError("The file is not valid CSV. Check it for unclosed quotes.") from error
        row = ragged[0]
        above = (b"\n" + content).partition(f"\n{row.text}\n".encode())[0]
        line = lines_above + above.count(b"\n") + 1
        raise InputError(
            f"Line {line} has {row.actual_columns} cell(s) where the other rows have {width}: "
            f"'{row.text[:60]}'. Mend or delete that line."
        ) from error
    last_cell = table[-1][-1].as_py() if len(table) else ""
    if last_cell.endswith("\n") and not text.rstrip().endswith('"'):
        line = lines_above + text.count("\n", start) - last_cell.count("\n") + 2
        raise InputError(f"A quote opens on line {line} and never closes. Mend that line.")
    del content
    body = pd.DataFrame({at: _trimmed(table[at].to_pandas()) for at in range(width)}, copy=False)
    del table
    pa.default_memory_pool().release_unused()
    return body


def _trimmed(cells: pd.Series) -> pd.Categorical:
    codes, spellings = pd.factorize(cells.cat.categories.astype("str").str.strip())
    return pd.Categorical.from_codes(codes[cells.cat.codes], spellings, validate=False)


def _refuse_stray_rows(header: list[str], body: pd.DataFrame, text: str) -> None:
    """Totals, footnotes and repeated headers have the shape of a row, but are not one."""
    if len(body) < 2:
        return
    first = body.iloc[:, 0]
    closing = first.tail(5)
    strays = [cell for cell in closing if _FOOTER.match(cell) and (first == cell).sum() == 1]
    if len(header) > 1 and (body[first == header[0]].astype("str") == header).all(axis=1).any():
        strays.append(header[0])
    if strays:
        starts = [m.start() for m in re.finditer(f'(?m)^[ "]*{re.escape(strays[0])}', text)]
        line = text.count("\n", 0, starts[-1] if starts else None) + 1
        raise InputError(
            f"Line {line} starts with '{strays[0][:60]}' and looks like a total, a footnote or a "
            "second header rather than a row of data. Delete that line."
        )
