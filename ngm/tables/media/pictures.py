"""From file names in a table to pictures. A name alone is never opened as a path."""

import functools
import io
import os
import zipfile
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ngm.errors import InputError, listing
from ngm.tables.sources import check_size, plain_text, read_bytes
from ngm.tables.values import label

if TYPE_CHECKING:
    from PIL.Image import Image

ENDINGS = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")

_MOST_BYTES, _MOST_PIXELS = 200_000_000, 80_000_000
_THUMBNAIL = 96


@dataclass(frozen=True)
class Picture:
    """The picture that a cell names: the file `part` in the folder or ZIP archive `source`."""

    name: str
    source: Path
    part: str

    def __str__(self) -> str:
        return self.name

    def read_bytes(self) -> bytes:
        if self.source.is_dir():
            return read_bytes(self.source / self.part, _MOST_BYTES)
        try:
            archive = _archive(self.source, self.source.stat().st_mtime_ns)
            check_size(archive.getinfo(self.part).file_size, _MOST_BYTES)
            return archive.read(self.part)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
            raise InputError(
                f"'{self}' is damaged or locked in its archive. Make the archive again."
            ) from error


def find_pictures(names: pd.Series, source: str | os.PathLike[str]) -> pd.Series:
    """A column of file names as pictures from a folder or a ZIP archive, to put in its place.

    A name may lack its folders or its ending, as long as it fits only one file.

    >>> table["scan"] = find_pictures(table["scan"], "scans.zip")
    """
    source = Path(source).expanduser().resolve()
    files: dict[str, set[str]] = defaultdict(set)
    for part in _parts(source):
        steps = _folded(part).split("/")
        for ending in ("/".join(steps[start:]) for start in range(len(steps))):
            files[ending].add(part)
            files[ending.rpartition(".")[0]].add(part)
    codes, distinct = pd.factorize(names)
    written = list(map(label, distinct))
    found = [
        files.get(key := _folded(n)) or files.get(key.rpartition("/")[2], set()) for n in written
    ]
    if absent := [name for name, own in zip(written, found, strict=True) if not own]:
        raise InputError(
            f"There is no picture for {listing(absent, 4)}. Add the missing files, or empty those "
            f"cells. Pictures end in {', '.join(ENDINGS)}."
        )
    pictures: list[Picture | None] = []
    for name, own in zip(written, found, strict=True):
        if len(own := own & {name} or own) > 1:
            raise InputError(f"'{name}' fits {listing(sorted(own), 3)}. Write its folder too.")
        pictures.append(Picture(name, source, *own))
    return pd.Series(np.array([*pictures, None], object)[codes], names.index, object, names.name)


def is_picture(cell: object) -> bool:
    return isinstance(cell, Picture | Path | bytes) or hasattr(cell, "getbands")  # as PIL's have


def content_of(cell: object) -> bytes:
    """The bytes of a picture's file."""
    if isinstance(cell, Picture):
        return cell.read_bytes()
    if isinstance(cell, Path):
        return read_bytes(cell, _MOST_BYTES)
    if isinstance(cell, bytes):
        return cell
    cell.save(file := io.BytesIO(), "TIFF")  # type: ignore[attr-defined]
    return file.getvalue()


def opened(content: bytes, name: object) -> "Image":
    """Upright and in colour. One of over 8 bits, such as an X-ray, is stretched to its range."""
    from PIL import Image, ImageOps

    try:
        file = Image.open(
            io.BytesIO(content), formats=["PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP"]
        )
        if file.width * file.height > _MOST_PIXELS:
            raise Image.DecompressionBombError
        image = ImageOps.exif_transpose(file)
        if image.mode.startswith(("I", "F")):
            grey = np.asarray(image, dtype=float)
            image = Image.fromarray((255 * (grey - grey.min()) / (np.ptp(grey) or 1)).astype("u1"))
        if image.has_transparency_data:
            image = Image.alpha_composite(
                Image.new("RGBA", image.size, "white"), image.convert("RGBA")
            )
        return image.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        title = f"'{name}'" if isinstance(name, Picture | Path | str) else "That"
        raise InputError(
            f"{title} is not a picture that ngm can open. Save it as PNG or JPEG, of at most "
            f"{_MOST_PIXELS // 10**6} megapixels."
        ) from error


def thumbnail(cell: object) -> bytes:
    image = opened(content_of(cell), cell)
    image.thumbnail((_THUMBNAIL, _THUMBNAIL))
    image.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def _parts(source: Path) -> list[str]:
    try:
        if source.is_dir():
            parts = [path.relative_to(source).as_posix() for path in source.rglob("*")]
        else:
            parts = _archive(source, source.stat().st_mtime_ns).namelist()
    except (zipfile.BadZipFile, OSError, NotImplementedError) as error:
        raise InputError("The pictures must be in a folder or a ZIP archive. Check it.") from error
    # macOS adds a "._" twin of each file to its archives.
    return [p for p in parts if p.lower().endswith(ENDINGS) and PurePosixPath(p).name[:2] != "._"]


def _folded(name: str) -> str:
    return plain_text(name).replace("\\", "/").strip().removeprefix("./").casefold()


@functools.lru_cache(maxsize=2)
def _archive(path: Path, modified: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)
