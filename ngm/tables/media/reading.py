"""The cells of a column of notes, pictures or embeddings, as vectors."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ngm.errors import InputError
from ngm.tables.media import hub, pictures
from ngm.tables.media.vectors import (
    MOST_NUMBERS,
    SIDE,
    Encoded,
    as_vector,
    is_packed,
    length_of,
    unpacked,
)
from ngm.tables.values import label

if TYPE_CHECKING:
    from ngm.tables.column import Column

_SIDES = (56, 112, 224)
_MEASURED = 20


def as_vectors(column: "Column", values: pd.Series) -> pd.Series:
    """What cannot be read stays as it is."""
    cells = values.to_numpy(object, copy=True)
    raw: dict[object, list[int]] = {}
    for row in np.flatnonzero(values.notna()).tolist():
        if is_packed(cell := cells[row]):
            continue
        if column.kind == "embedding" or isinstance(cell, Encoded):
            cells[row] = as_vector(cell)
        elif column.kind == "image" and pictures.is_picture(cell):
            raw.setdefault(id(cell), []).append(row)
        elif column.kind == "text" and isinstance(cell, str | int | float | np.number):
            cells[row] = label(cell).strip() or None
            if cells[row] is not None:
                raw.setdefault(cells[row], []).append(row)
    if raw:
        from ngm.tables.media.encoders import encoded

        firsts = [cells[rows[0]] for rows in raw.values()]
        side = column.side or (side_for(firsts) if column.kind == "image" else 0)
        vectors = encoded(column.kind, column.encoder, side, firsts)
        for rows, vector in zip(raw.values(), vectors, strict=True):
            for row in rows:
                cells[row] = vector or cells[row]
    return pd.Series(cells, values.index, object, values.name)


def checked(column: "Column", values: pd.Series) -> "Column":
    """With its encoder, and the size that its pictures are read at. Nothing is encoded yet."""
    name, recorded = column.name, values.dropna()
    if column.kind == "embedding":
        vectors = as_vectors(column, values)
        lengths = np.array([length_of(cell) for cell in vectors], dtype=int)
        usual = np.bincount(lengths[lengths > 0], minlength=1).argmax()
        if len(odd := np.flatnonzero(((lengths != usual) | (lengths == 0)) & vectors.notna())):
            raise InputError(
                f"Row {odd[0] + 1:,} of '{name}' is not a vector of {usual or 'some'} numbers. "
                "Give each row all of its numbers, or none."
            )
        if not 0 < usual <= MOST_NUMBERS:
            raise InputError(f"An embedding has 1 to {MOST_NUMBERS:,} numbers. Check '{name}'.")
        return column
    column = column.changed(encoder=column.encoder or hub.DEFAULTS[column.kind])
    if column.kind == "text":
        return column
    if length := length_of(recorded.iloc[0]):
        return column.changed(side=int(unpacked(recorded[:1], length)[1][0, SIDE]))
    if not all(map(pictures.is_picture, recorded)):
        raise InputError(
            f"'{name}' holds names, and not pictures. Say where the files are, with "
            "ngm.find_pictures or --pictures."
        )
    return column.changed(side=column.side or side_for(recorded.tolist()))


def side_for(cells: list) -> int:
    """Small pictures gain nothing from being blown up, and cost many times the work."""
    sample = cells[:: 1 + len(cells) // _MEASURED]
    usual = np.median([max(pictures.opened(pictures.content_of(c), c).size) for c in sample])
    return next((side for side in _SIDES if usual <= 0.6 * side), _SIDES[-1])
