"""Whole tables as findings: fitting every column's coding, and coding rows with them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ngm.errors import InputError
from ngm.tables.bins import Floats, Integers
from ngm.tables.cell_features import contrasts
from ngm.tables.encoding import FEWEST_ROWS, Coded, Coding
from ngm.tables.findings import Findings
from ngm.tables.media.reduction import leading_axes
from ngm.tables.media.vectors import length_of, unpacked
from ngm.tables.schema import Schema
from ngm.tables.training_rows import TrainingRows
from ngm.tables.values import Name, label
from ngm.tables.weights import uneven_weights

_AXES_OF_OTHER_VECTORS = 8


def detail_rows(codings: Sequence[Coding]) -> dict[int, slice]:
    """Where `Findings.positions` has each vector's details. Zero, or none, is its cell's centre."""
    start, rows = len(codings), {}
    for variable, coding in enumerate(codings):
        if coding.reduction is not None:
            rows[variable] = slice(start, start := start + len(coding.reduction.offsets))
    return rows


def fit_codings(table: pd.DataFrame, schema: Schema) -> list[Coding]:
    return _fitted(table, schema)[0]


def coded_for_training(table: pd.DataFrame, schema: Schema) -> tuple[list[Coding], TrainingRows]:
    """Unlike `encode`, it gives each vector the code that it would have as a new row."""
    codings, vectors = _fitted(table, schema)
    numbers = [variable for variable, coding in enumerate(codings) if coding.bins is not None]
    cells = np.empty((len(codings), len(table)), np.int16)
    positions = np.empty((len(numbers), len(table)), np.float32)
    for variable, coding in enumerate(codings):
        name = coding.column.name
        cells[variable], own = vectors.get(name) or coding.encode(table[name])
        if coding.bins is not None:
            positions[numbers.index(variable)] = own
    details = np.vstack([positions[:0], *(own for _, own in vectors.values())], dtype=np.float32)
    return codings, TrainingRows(cells, numbers, positions, list(detail_rows(codings)), details)


def encode(table: pd.DataFrame, codings: Sequence[Coding]) -> Findings:
    """The table's rows as findings; a column that it lacks is unknown."""
    places = detail_rows(codings)
    findings = Findings.unknown(len(codings), len(table))
    findings = findings.with_details(sum(own.stop - own.start for own in places.values()))
    for variable, coding in enumerate(codings):
        if not (column := coding.column).is_in(table):
            continue
        if variable in places:
            cells, details = coding.encode_vectors(column.of(table))
            findings.set(variable, (cells, cells.clip(0)))
            findings.positions[places[variable]] = details
        else:
            findings.set(variable, coding.encode(table[column.name]))
    return findings


def checksum(cells: Integers, codings: Sequence[Coding]) -> int:
    """Of cleaned rows, whatever their order and their types. Vectors do not count."""
    rows = np.zeros(cells.shape[1], np.uint64)
    plain = [own for own in zip(codings, cells, strict=True) if not own[0].reduction]
    for coding, column in sorted(plain, key=lambda own: str(own[0].column.name)):
        names = [*map(label, coding.states or range(coding.size)), "", "", ""]
        rows = pd.util.hash_array(rows ^ pd.util.hash_array(np.array(names, object))[column])
    return int(rows.sum() >> np.uint64(12))  # as much as JSON holds exactly


def _fitted(table: pd.DataFrame, schema: Schema) -> tuple[list[Coding], dict[Name, Coded]]:
    if len(table) < FEWEST_ROWS:
        raise InputError(
            f"The table has {len(table)} row(s). Learning needs at least {FEWEST_ROWS}, and "
            "answers are rough below a few hundred. Add rows."
        )
    weights, columns = uneven_weights(table, schema.weight), schema.modelled
    codings = {c.name: Coding.fit(c, table[c.name], weights) for c in columns if not c.is_media}
    coded: dict[Name, Coded] = {}
    if media := {c: c.cleaned(c.of(table)) for c in columns if c.is_media}:
        features = [np.zeros((len(table), 0), "f4")]
        for name in sorted(codings, key=str):
            own = codings[name]
            features.append(contrasts(own).astype("f4")[own.encode(table[name])[0]])
        outlines = {c: _outline(values) for c, values in media.items() if len(media) > 1}
        for column, values in media.items():
            others = [outline for other, outline in outlines.items() if other != column]
            codings[column.name], coded[column.name] = Coding.of_vectors(
                column, values, np.hstack(features + others), weights
            )
    return [codings[column.name] for column in columns], coded


def _outline(values: pd.Series) -> Floats:
    """`[row, feature]`: a few standardised principal components, for another vector to predict."""
    fits, _, vectors = unpacked(values, max([1, *map(length_of, values.dropna().head(1))]))
    if fits.sum() < FEWEST_ROWS:
        return np.zeros((len(values), 0))
    scores = (centred := vectors - vectors.mean(0)) @ leading_axes(centred, _AXES_OF_OTHER_VECTORS)
    outline = np.zeros((len(values), scores.shape[1]), "f4")
    outline[fits] = scores / scores.std(0).clip(1e-6 * scores.std() + 1e-30)
    return outline
