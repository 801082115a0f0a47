"""From the words on the command line to tables, schemas and findings."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ngm.cli import output
from ngm.errors import InputError, nearest
from ngm.tables.conditions import Between, Finding, Not, OneOf
from ngm.tables.files import read_table
from ngm.tables.media.pictures import find_pictures
from ngm.tables.proposals import media_kind
from ngm.tables.schema import Schema
from ngm.tables.values import Name, State, label, letters

if TYPE_CHECKING:
    from ngm.models.base import Model


def table_and_schema(
    path: Path,
    sheet: str | None,
    catalog: Path | None,
    schema_path: Path | None,
    leave_out: Sequence[str] | None,
    pictures: Path | None = None,
) -> tuple[pd.DataFrame, Schema]:
    with output.progress("Reading the table"):
        given = schema_path and Schema.load(schema_path)
        table = read_table(path, sheet=sheet, catalog=catalog, schema=given or None)
        table = with_pictures(table, given or None, pictures)
        schema = given or Schema.infer(table)
    for name in leave_out or []:
        schema = schema.with_kind(column(name, schema.names), "left out")
    return table, schema


def with_pictures(table: pd.DataFrame, schema: Schema | None, source: Path | None) -> pd.DataFrame:
    """In the schema's columns of images; without one, in those whose cells read like file names."""
    if schema is None:
        names = [name for name in table if source and media_kind(table[name]) == "image"]
    else:
        names = [c.name for c in schema.modelled if c.kind == "image" and c.name in table]
    if names and source is None:
        raise InputError(f"'{names[0]}' names pictures. Say where they are with --pictures.")
    if source is not None and not names:
        raise InputError("No column names pictures. Mark one with `ngm columns --image`.")
    table = table.copy(deep=False)
    for name in names if source else []:
        table[name] = find_pictures(table[name], source or "")
    return table


def column(written: str, names: Sequence[Name]) -> Name:
    """As in a graph, case and punctuation need not agree."""
    found = [n for n in names if str(n) == written] or [
        n for n in names if letters(n) == letters(written)
    ]
    if len(found) != 1:
        raise InputError(f"There is no column '{written}'. Nearest: {nearest(written, names)}.")
    return found[0]


def state(written: str, states: Sequence[State]) -> State:
    """What matches no single state is left as it is, for the model to read or refuse."""
    found = [s for s in states if label(s) == written] or [
        s for s in states if label(s).casefold() == written.strip().casefold()
    ]
    return found[0] if len(found) == 1 else written


def findings(model: "Model", words: Sequence[str] | None) -> dict[Name, Finding]:
    given: dict[Name, list[tuple[bool, str]]] = {}
    for word in words or []:
        name, is_denied, value = _parts(word, model.schema.names)
        given.setdefault(name, []).append((is_denied, value))
    return {name: _finding(model, name, values) for name, values in given.items()}


def _parts(word: str, names: Sequence[Name]) -> tuple[Name, bool, str]:
    """Names and states can hold "=" themselves, so each one is tried as the divide."""
    problem = InputError(f"'{word}' is not a finding. Write it like smoker=yes or age=60..70.")
    for at in reversed([at for at, letter in enumerate(word) if letter == "="]):
        is_denied = word[:at].endswith("!")
        try:
            return column(word[: at - is_denied], names), is_denied, word[at + 1 :]
        except InputError as error:
            problem = error
    raise problem


def _finding(model: "Model", name: Name, given: list[tuple[bool, str]]) -> Finding:
    own = model.coding(name).column
    if own.is_media and len(given) == 1 and given[0][1] and not given[0][0]:
        return Path(given[0][1]) if own.kind == "image" else given[0][1]  # type: ignore[return-value]
    values = [state(written, own.states) if written else None for _, written in given]
    if len(signs := {is_denied for is_denied, _ in given}) > 1:
        raise InputError(f"'{name}' has both = and !=. Keep one of the two.")
    if signs.pop():
        return Not(values)
    if len(values) > 1 or values[0] is None:
        return OneOf(values)
    low, dots, high = given[0][1].partition("..")
    if dots and values[0] not in own.states:
        return Between(*(_end(end, own.states) for end in (low, high)))
    return _end(values[0], own.states) if own.kind == "number" else values[0]  # type: ignore[arg-type,return-value]


def _end(written: str, states: Sequence[State]) -> State | None:
    if (found := state(written, states)) not in states:
        with contextlib.suppress(ValueError):
            return number if (number := float(written)) == number else written
    return found if written else None
