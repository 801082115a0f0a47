"""What each column is, as proposed from the table and corrected by the user."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, get_args

import pandas as pd
from pydantic import ValidationError

from ngm.errors import InputError, listing, nearest
from ngm.storage import write_atomically
from ngm.tables.checks import check_table, checked, proposed_pool, revived
from ngm.tables.column import (
    KINDS,
    MEDIA,
    POOL,
    Column,
    Kind,
    Record,
)
from ngm.tables.dates import DateOrder
from ngm.tables.media import hub
from ngm.tables.proposals import as_number, names_people, proposals
from ngm.tables.sources import Source, decode, read_bytes
from ngm.tables.values import (
    Name,
    State,
    label,
    plain_state,
)
from ngm.tables.weights import Weight

_CHOSEN = "Left out by your choice."
_WEIGHS = "It weights the rows."
_PART = "It is part of an embedding."
_SETTLED = (_CHOSEN, _WEIGHS, _PART)


class Schema(Record):
    """The kind of every column of a table, how its cells are read, and what its rows weigh.

    >>> schema = Schema.infer(table).with_kind("pain", "ordered", ["none", "mild", "severe"])
    >>> model = NGM.fit(table, graph, schema=schema.with_missing("weight", [9999]))
    """

    columns: tuple[Column, ...]
    weight: Weight | None = None

    @classmethod
    def infer(cls, table: pd.DataFrame) -> Self:
        """Propose each column's kind, missing codes and pooled states, from its values."""
        check_table(table)
        return cls(columns=tuple(proposals(table)))

    @classmethod
    def load(cls, source: Source) -> Self:
        """Open a file that `save` wrote, and that may have been edited since."""
        try:
            return cls.model_validate_json(decode(read_bytes(source)))
        except ValidationError as error:
            problem = error.errors()[0]
            place = " > ".join(
                str(key + 1 if isinstance(key, int) else key) for key in problem["loc"][:3]
            )
            raise InputError(
                f"The schema's file is not valid{f' at {place}' * bool(place)}: {problem['msg']}. "
                "Mend it, or write it anew."
            ) from None

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(Path(path).expanduser(), self.model_dump_json(indent=1).encode())

    def __getitem__(self, name: Name) -> Column:
        for column in self.columns:
            if column.name == name:
                return column
        raise InputError(f"There is no column '{name}'. Nearest: {nearest(name, self.names)}.")

    @property
    def names(self) -> list[Name]:
        return [column.name for column in self.columns]

    @property
    def modelled(self) -> list[Column]:
        return [column for column in self.columns if column.kind != "left out"]

    @property
    def left_out(self) -> list[Column]:
        parts = self.parts
        return [c for c in self.columns if c.kind == "left out" and c.name not in parts]

    @property
    def parts(self) -> set[Name]:
        """The columns that are modelled as parts of embeddings, and so not by themselves."""
        return {part for column in self.columns for part in column.parts}

    @property
    def notes(self) -> list[str]:
        """In plain words, each column that is left out, odd, or not read literally."""
        reasons = [
            f"'{c.name}'{' is left out' * (c.kind == 'left out')}: {c.reason}"
            for c in self.columns
            if c.reason and c.reason not in _SETTLED
        ]
        return reasons + self.changes

    @property
    def changes(self) -> list[str]:
        """How the modelled rows differ from the table's."""
        changes = [f"'{c.name}': {c.changes}." for c in self.modelled if c.changes]
        return changes + ([] if self.weight is None else [str(self.weight)])

    def is_chosen(self, name: Name) -> bool:
        """Whether the user left the column out."""
        return self[name].reason in _SETTLED

    def models_like(self, other: "Schema") -> bool:
        """Whether the same rows make the same model under both."""
        own, others = ({c.changed(reason="") for c in s.modelled} for s in (self, other))
        return own == others and self.weight == other.weight

    def with_kind(self, name: Name, kind: Kind, states: Sequence[State] | None = None) -> Self:
        """A copy with one column changed. `states` gives their order, lowest first."""
        if kind not in KINDS:
            raise InputError(f"'{kind}' is not a kind of column. Use one of {listing(KINDS)}.")
        old = self[name]
        if self.weight is not None and self.weight.column == name and kind != "left out":
            raise InputError(f"'{name}' weights the rows. Remove the weighting to model it.")
        ordered = old.states if states is None else tuple(map(plain_state, states))
        if len(set(ordered)) < len(ordered):
            raise InputError(f"The states of '{name}' repeat. List each one once.")
        if old.parts and kind not in ("embedding", "left out"):
            raise InputError(f"'{name}' is made of many columns, and can only be an embedding.")
        if name in self.parts and kind != "left out":
            raise InputError(f"'{name}' is part of an embedding. Dissolve that to use it alone.")
        if kind in MEDIA:
            is_same = old.kind == kind and old.encoder
            encoder = old.encoder if is_same else hub.DEFAULTS.get(kind, "")
            kept: dict[str, Any] = {"missing": old.missing, "parts": old.parts, "side": old.side}
            return self._with(
                name, **dict(Column(name=old.name, kind=kind, encoder=encoder, **kept))
            )
        # A pool has no place in an order, and a number has no states to rename.
        pooled = old.pooled if kind in ("category", "left out") else ()
        return self._with(
            name,
            kind=kind,
            states=() if old.pooled != pooled and states is None else ordered,
            reason=_CHOSEN if kind == "left out" else "",
            renamed=() if kind == "number" else old.renamed,
            pooled=pooled,
            encoder="",
        )

    def with_encoder(self, name: Name, encoder: str | os.PathLike[str]) -> Self:
        """A copy whose notes or pictures go through this Hugging Face model, or this folder's."""
        if self[name].kind not in hub.DEFAULTS or not hub.full_name(encoder):
            raise InputError(f"Make '{name}' text or an image first, and then name its encoder.")
        return self._with(name, encoder=hub.full_name(encoder))

    def with_embedding(self, name: Name, columns: Iterable[Name]) -> Self:
        """A copy in which these columns of numbers are one new variable. With none, it is gone."""
        by_name = {column.name: column for column in self.columns}
        parts = tuple(dict.fromkeys(_states(columns)))
        old = by_name[name].parts if name in by_name else ()
        if name in by_name and not old:
            raise InputError(f"A column is called '{name}' already. Choose another name.")
        if not parts and not old:
            raise InputError("Choose the columns that make up the embedding.")
        taken = self.parts - set(old) | {self.weight and self.weight.column, name}
        if odd := [part for part in parts if part not in by_name or part in taken]:
            raise InputError(f"{listing(odd)} is no free column of the table. Choose others.")
        changed: dict[object, Column] = {p: Column(name=p, kind="number") for p in old}
        changed |= {p: Column(name=by_name[p].name, kind="left out", reason=_PART) for p in parts}  # type: ignore[index]
        own = Column.model_validate({"name": name, "kind": "embedding", "parts": parts})
        result = []
        for column in (column for column in self.columns if column.name != name):
            result += [own] * (column.name in parts[:1]) + [changed.get(column.name, column)]
        return self.changed(columns=tuple(result))

    def proposed_as(self, name: Name, kind: Kind, table: pd.DataFrame) -> Self:
        """`with_kind`, and with the missing codes or the pool that the new kind calls for."""
        old, schema = self[name], self.with_kind(name, kind)
        if kind == "number" and old.kind != kind and not old.missing:
            return schema.with_missing(name, as_number(name, table[name]).missing)
        if kind == "category" and not old.states:
            return schema.with_pooled(name, proposed_pool(old.cleaned(table[name])) or old.pooled)
        return schema

    def with_column(self, column: Column) -> Self:
        """A copy with this column in place of the one of its name."""
        return self.with_kind(column.name, column.kind)._with(column.name, **dict(column))

    def with_missing(self, name: Name, codes: Iterable[State]) -> Self:
        """A copy in which exactly these values of the column mean "not recorded"."""
        codes, old = _states(codes), self[name]
        behind = {label(code): [o for o, n in old.renamed if n == code] for code in codes}
        missing = tuple(own for code in codes for own in behind[label(code)] or [code])
        gone = set(map(label, (*codes, *missing)))
        renamed = tuple(pair for pair in old.renamed if label(pair[0]) not in gone)
        states = tuple(state for state in old.states if label(state) not in gone)
        if old.kind == "ordered" and states:  # the order must name those that come back
            states += tuple(code for code in old.missing if label(code) not in gone)
        return self._with(name, missing=missing, renamed=renamed, states=states)

    def with_states(self, name: Name, names: Mapping[State, State]) -> Self:
        """A copy in which these states have new names. States with the same name are merged.

        An empty mapping brings the table's own names back.
        """
        old = self[name]
        if old.kind == "number" or old.is_media:
            raise InputError(f"'{name}' has no states. Make it a category first.")
        if not isinstance(names, Mapping) or not all(map(str.strip, map(label, names.values()))):
            raise InputError("Give each state a name, such as {1: 'yes', 2: 'no'}.")
        current = dict(old.renamed)
        behind = [o for s in old.states for o in [o for o in current if current[o] == s] or [s]]
        known = {*old.states, *old.pooled, *current}
        if old.states and (strangers := [state for state in names if state not in known]):
            raise InputError(
                f"'{name}' has no state {listing(strangers)}. Use {listing(old.states, 20)}."
            )
        asked = dict(zip(_states(names), _states(names.values()), strict=True))
        if POOL in asked and old.pooled:
            asked |= dict.fromkeys(old.pooled, asked.pop(POOL))
        made = set(current.values()) - set(current)
        mapping = {o: asked.get(n, n) for o, n in current.items()} if names else {}
        mapping |= {o: n for o, n in asked.items() if o not in made or o in known}
        renamed = {o: n for o, n in mapping.items() if label(o) != label(n)}
        old.changed(renamed=tuple(renamed.items())).check_names()
        pooled = tuple(state for state in old.pooled if state not in renamed)
        states = (asked.get(state, state) for state in old.states) if names else behind
        return self._with(
            name, states=tuple(dict.fromkeys(states)), renamed=tuple(renamed.items()), pooled=pooled
        )

    def with_pooled(self, name: Name, states: Iterable[State]) -> Self:
        """A copy in which exactly these states of a category count as one."""
        if self[name].kind != "category":
            raise InputError(f"Only a category's states can be pooled. Make '{name}' one first.")
        return self._with(name, pooled=_states(states), states=())

    def with_date_order(self, name: Name, order: DateOrder) -> Self:
        """A copy in which dates such as 03/04/2021 are modelled, and are read in this order."""
        if order not in get_args(DateOrder):
            raise InputError(f"The order of a date is one of {listing(get_args(DateOrder))}.")
        return self.with_kind(name, "number")._with(name, date_order=order)

    def with_weight(self, name: Name | None, kind: Literal["survey", "count"] = "survey") -> Self:
        """A copy in which this column weights the rows, or none does.

        A "survey" weight says how many people one patient stands for. A "count" says how many
        patients the row holds.
        """
        if kind not in ("survey", "count"):
            raise InputError("The kind of a weight is 'survey' or 'count'.")
        schema = self._with(self.weight.column, reason=_CHOSEN) if self.weight else self
        if name is None:
            return schema.changed(weight=None)
        schema = schema.with_kind(name, "left out")._with(name, reason=_WEIGHS)
        return schema.changed(weight=Weight(column=self[name].name, kind=kind))

    def cleaned(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table as it is modelled: with codes blanked, and states renamed and pooled."""
        table = table.copy(deep=False)
        for column in self.modelled:
            if not column.is_literal and column.is_in(table):
                values = column.cleaned(column.of(table))
                table = table.drop(columns=list(column.parts), errors="ignore")
                table[column.name] = values
        return table

    def modelled_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """`cleaned`, and with a row for each patient if the rows are counts."""
        table = self.cleaned(table)
        return table if self.weight is None else self.weight.unfolded(table)

    def typical_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """`modelled_rows`, resampled by any survey weight so that plain shares are right."""
        table = self.modelled_rows(table)
        return table if self.weight is None else self.weight.evened(table)

    def applied_to(self, table: pd.DataFrame, needed: Collection[Name] = ()) -> Self:
        """This schema checked against `table`, with every category's states filled in.

        A `needed` column is modelled though proposed to be left out, unless it names people.
        """
        check_table(table)
        known = {*self.names}
        if extra := list(table.columns.difference([*known, *self.parts], sort=False)):
            raise InputError(f"The schema lacks {listing(extra)}. Infer it from this table.")
        if self.weight is not None:
            self.weight.values_in(table)
        if len(known) < len(self.columns):
            raise InputError("The schema lists a column twice. Keep one of the two.")
        schema = self.changed(columns=tuple(self._applied(table, needed)))
        if not schema.modelled:
            raise InputError("Every column is left out. Give at least one column another kind.")
        return schema

    def _with(self, name: Name, /, **fields: Any) -> Self:
        old = self[name]
        return self.changed(
            columns=tuple(c.changed(**fields) if c is old else c for c in self.columns)
        )

    def _applied(self, table: pd.DataFrame, needed: Collection[Name]) -> Iterator[Column]:
        for column in self.columns:
            name, is_settled = column.name, column.reason in _SETTLED
            if column.kind == "left out" and (name not in needed or is_settled):
                yield column
            elif not column.is_in(table):
                raise InputError(f"The table has no column '{name}'. Infer the schema from it.")
            elif column.kind == "left out" and (
                table[name].isna().all() or names_people(column, table[name])
            ):
                yield column
            elif column.kind == "left out":
                yield checked(revived(name, table[name]), table[name])
            else:
                yield checked(column, column.of(table))


def schema_for(table: pd.DataFrame, schema: Schema | None) -> Schema:
    """The schema that a caller gave, or else the inferred one."""
    if not isinstance(schema, Schema | None):
        raise InputError("The schema must be an ngm.Schema. Start from Schema.infer(table).")
    return schema or Schema.infer(table)


def _states(values: Iterable[State]) -> tuple[State, ...]:
    is_list = isinstance(values, Iterable) and not isinstance(values, str)
    states = tuple(map(plain_state, values)) if is_list else ()
    if not is_list or not all(isinstance(own, str | int | float) and own == own for own in states):
        raise InputError("Give a list of labels or numbers, such as [9999] or ['unknown'].")
    return states
