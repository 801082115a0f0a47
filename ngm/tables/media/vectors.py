"""A vector as one cell. As bytes it can be hashed, compared and stored like any other."""

import base64
import contextlib
import json
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Singles = NDArray[np.float32]

MOST_NUMBERS = 8_192
SIGNATURE = 4  # numbers that tell one encoder's vectors from another's
SIDE = -1  # the last of those is the size that a picture was read at

_MARK = b"\0ngm"
_TRIED_CELLS = 20


@dataclass(frozen=True)
class Encoded:
    """A picture or an embedding as a finding that can be stored. `preview` is a JPEG."""

    title: str
    vector: str
    preview: str = ""

    @classmethod
    def of(cls, title: str, cell: bytes, preview: bytes = b"") -> Self:
        return cls(title, *(base64.b64encode(part).decode() for part in (cell, preview)))

    def __str__(self) -> str:
        return self.title


def packed(vectors: NDArray, signature: NDArray | None = None) -> list[bytes]:
    """The rows as cells."""
    start = (
        _MARK + np.asarray(np.zeros(SIGNATURE) if signature is None else signature, "<f4").tobytes()
    )
    return [start + row.tobytes() for row in np.ascontiguousarray(vectors, "<f4")]


def one_cell(value: object) -> pd.Series:
    """pandas would take an array or a picture apart."""
    cells = np.empty(1, object)
    cells[0] = value
    return pd.Series(cells, dtype=object)


def is_packed(cell: object) -> bool:
    return isinstance(cell, bytes) and cell.startswith(_MARK)


def length_of(cell: object) -> int:
    """0 for what is no vector."""
    is_whole = isinstance(cell, bytes) and is_packed(cell) and len(cell) % 4 == 0
    return max(0, len(cell) // 4 - 1 - SIGNATURE) if is_whole else 0  # type: ignore[arg-type]


def unpacked(cells: pd.Series, length: int) -> tuple[NDArray[np.bool_], Singles, Singles]:
    """Which cells are vectors of this length, and the signatures and vectors of those."""
    values = cells.to_numpy(object)
    fits = np.fromiter((length_of(cell) == length for cell in values), bool, len(values))
    numbers = np.frombuffer(b"".join(values[fits]), "<f4").reshape(-1, 1 + SIGNATURE + length)
    return fits, numbers[:, 1 : 1 + SIGNATURE], numbers[:, 1 + SIGNATURE :]


def as_vector(cell: object) -> object:
    """A list or array of numbers, or one written like "[0.1, 0.2]", as a cell. Else unchanged."""
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        if isinstance(cell, Encoded):
            return base64.b64decode(cell.vector)
        numbers = cell
        if isinstance(cell, str) and cell.startswith("[") and cell.endswith("]"):
            numbers = json.loads(cell) if "," in cell else cell[1:-1].split()
        if isinstance(numbers, list | tuple | np.ndarray | pd.Series):
            vector = np.asarray(numbers, dtype=np.float32)
            if vector.ndim == 1 and np.isnan(vector).all():
                return None
            if vector.ndim == 1 and np.isfinite(vector).all():
                return packed(vector[None])[0]
    return cell


def holds_vectors(values: pd.Series) -> bool:
    first = values.dropna().head(_TRIED_CELLS) if values.dtype.kind == "O" else []
    lengths = {length_of(vector) for cell in first if (vector := as_vector(cell)) is not None}
    return len(lengths) == 1 and lengths.pop() > 2  # a pair is likelier a range


def gathered(numbers: NDArray) -> list[bytes | str | None]:
    """Several columns as one. A row that lacks only some of them cannot be read."""
    known = np.isfinite(numbers)
    cells = zip(packed(numbers), known.all(1), known.any(1), strict=True)
    return [cell if whole else "partly blank" if part else None for cell, whole, part in cells]
