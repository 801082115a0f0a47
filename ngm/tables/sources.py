"""The bytes of a user's file, and the limits on what is read."""

import gzip
import io
import os
import unicodedata
import zlib
from pathlib import Path
from typing import BinaryIO

import charset_normalizer

from ngm.errors import InputError

Source = str | os.PathLike[str] | BinaryIO

MAX_BYTES = 4_000_000_000
MAX_ROWS = 20_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 2_000_000_000

ZIP, OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_GZIP = b"\x1f\x8b"
_CHUNK = 1 << 24


def opened(path: str | os.PathLike[str]) -> BinaryIO:
    try:
        return Path(path).expanduser().open("rb")
    except OSError as error:
        raise InputError(f"Cannot open '{path}': {error.strerror}. Check the path.") from error


def read_bytes(source: Source, most: int | None = None) -> bytes:
    """The content of a path or an open binary file, gunzipped where needed."""
    if isinstance(source, str | os.PathLike):
        with opened(source) as file:
            return read_bytes(file, most)
    if not hasattr(source, "seekable") or isinstance(source, io.TextIOBase):
        raise InputError("Give the file's path, or the file opened with 'rb'.")
    most = most or MAX_BYTES
    try:
        if source.seekable():
            start = source.tell()
            check_size(source.seek(0, os.SEEK_END) - start, most)
            source.seek(start)
        check_size(len(raw := source.read()), most)
        return _gunzipped(raw, most) if raw.startswith(_GZIP) else raw
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError("The compressed file is damaged. Copy or export it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read the file: {error.strerror}. Copy it again.") from error


def check_size(size: int, most: int | None = None) -> None:
    if size > (most := most or MAX_BYTES):
        limit = f"{most / 1e9:g} GB" if most >= 1e9 else f"{most / 1e6:g} MB"
        raise InputError(
            f"The file holds more than {limit}, which is the limit. Check that it is the right "
            "file, or export less."
        )


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns; the limit is {MAX_COLUMNS:,}. "
            "Check that each row is one record, or export fewer columns."
        )
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        limit = f"{MAX_ROWS:,} rows" if rows > MAX_ROWS else f"{MAX_CELLS:,} cells"
        raise InputError(f"The table has more than {limit}, which is the limit. Export a sample.")


def decode(raw: bytes) -> str:
    if raw.startswith((ZIP, OLD_OFFICE)):
        raise InputError("This is an Excel workbook or a ZIP archive. Save it as CSV.")
    encodings = ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(raw, cp_isolation=encodings, threshold=1.0)
    # Other text is hardly ever valid UTF-8 by chance, but its ranking can prefer the garbled form.
    match = min(matches, key=lambda m: "utf_8" not in m.could_be_from_charset, default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError("The file is not text. Save it as CSV (UTF-8) and try again.")
    return plain_text(text)


def plain_text(text: str) -> str:
    """One spelling for each accent, space and line end."""
    text = unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _gunzipped(raw: bytes, most: int) -> bytes:
    """It is measured first, so that a small file cannot fill the memory before it is refused."""
    size = lines = 0
    with gzip.GzipFile(fileobj=io.BytesIO(raw)) as file:
        while chunk := file.read(_CHUNK):
            size, ends = size + len(chunk), chunk.count(b"\n") or chunk.count(b"\r")
            check_size(size, most)
            check_shape((lines := lines + ends) - 1, 1)
            if len(chunk) == _CHUNK and not ends:
                raise InputError("The compressed file has no lines. Check that it is a table.")
        file.seek(0)
        return file.read(size)
