"""Adjusting one column: its states' names and order, its codes for "not recorded", its dates."""

from collections.abc import Callable
from typing import cast

import numpy as np
import pandas as pd
import streamlit as st

from components import text
from ngm.errors import InputError, listing
from ngm.tables.column import MAX_STATES, POOL, Column
from ngm.tables.dates import DateOrder, are_dates, readings
from ngm.tables.proposals import unsettled_date
from ngm.tables.schema import Schema
from ngm.tables.values import State, as_numbers, label, plain_state

Save = Callable[[Callable[[Schema], Schema]], None]

_ORDERS: dict[DateOrder, str] = {"day, month, year": "Day first", "month, day, year": "Month first"}
_OFFERED_AT_EACH_END = 4
_ROWS_UNSCROLLED = 7


def show(column: Column, values: pd.Series, key: str, save: Save) -> None:
    if column.kind in ("number", "left out") and unsettled_date(values):
        ask_date_order(column, values, f"{key}:again", save)
    elif column.kind == "number":
        _edit_codes(column, values, key, save)
    elif column.kind != "left out":
        _edit_states(column, values, key, save)
    elif strays := _stray_cells(values):
        text.aside(f"These cells are not numbers: {listing(strays)}.")
        st.button(
            "Count them as not recorded, and use the column",
            on_click=save,
            args=[lambda s: s.with_kind(column.name, "number").with_missing(column.name, strays)],
        )
    else:
        text.aside(f"{column.reason} To use it, change its kind in the table below.")


def ask_date_order(column: Column, values: pd.Series, key: str, save: Save) -> None:
    example = unsettled_date(values) or ""
    with st.container(horizontal=True, vertical_alignment="center"):
        text.label(f"{column.name}:", f"which date is {example}?")
        for order, dates in readings(pd.Series([example], dtype="str")).items():
            st.button(
                f"{pd.Timestamp(dates[0]):%d %B %Y} ({_ORDERS[order].lower()})".lstrip("0"),
                key=f"{key}:{order}",
                type="primary" if order == column.date_order else "secondary",
                on_click=save,
                args=[lambda s, order=order: s.with_date_order(column.name, order)],
            )


def _edit_codes(column: Column, values: pd.Series, key: str, save: Save) -> None:
    counts = values.value_counts().sort_index()
    ends = [*counts.index[:_OFFERED_AT_EACH_END], *counts.index[-_OFFERED_AT_EACH_END:]]
    ends = list(map(str if are_dates(values) else plain_state, ends))
    offered = {label(own): own for own in (*column.missing, *ends)}
    with st.form(key, border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.multiselect(
            "Values that mean not recorded",
            list(offered),
            list(map(label, column.missing)),
            key=f"{key}:codes",
            placeholder="Choose one of the extremes, or type another",
            accept_new_options=True,
            select_all=False,
        )

        def changed(schema: Schema) -> Schema:
            codes = [offered.get(own, own) for own in st.session_state[f"{key}:codes"]]
            typed = [
                own if own in offered.values() or are_dates(values) else _number(own)
                for own in codes
            ]
            return schema.with_missing(column.name, typed)

        st.form_submit_button("Save", type="primary", on_click=save, args=[changed])


def _number(written: State) -> float:
    if not np.isfinite(number := as_numbers(pd.Series([written], dtype=object))[0]):
        raise InputError(f"'{written}' is not a number. Type the code as the table has it.")
    return float(number)


def _edit_states(column: Column, values: pd.Series, key: str, save: Save) -> None:
    counts = values.value_counts()
    counts = counts[counts > 0].head(MAX_STATES)
    raw = list(map(plain_state, np.asarray(counts.index)))
    meant = column.cleaned(pd.Series(raw, dtype=object)).astype(object)
    places = {state: at for at, state in enumerate(column.states, start=1)}
    rows = pd.DataFrame(
        {
            "In the table": list(map(label, raw)),
            "Rows": counts.to_numpy(),
            "Name": meant.where(meant.notna(), raw).map(label),
            "Place": [places.get(state, len(places) + 1) for state in meant],
            "Not recorded": meant.isna(),
        }
    ).sort_values("Place", kind="stable")
    with st.form(key, border=False):
        left, right = st.columns([3, 2], gap="medium")
        edited = left.data_editor(
            rows,
            key=f"{key}:states",
            hide_index=True,
            height=35 * min(len(rows), _ROWS_UNSCROLLED) + 38,
            disabled=["In the table", "Rows"],
            column_config={
                "Name": st.column_config.TextColumn(required=True),
                "Place": st.column_config.NumberColumn(required=True),
            },
        )
        with right:
            st.caption(
                "Double-click a name to change it. Values with the same name are merged. "
                "The places set the order of the bars."
            )
            is_ordered = st.checkbox("The values run from low to high", column.kind == "ordered")
            shown, st.session_state[f"{key}:shown"] = st.session_state.get(f"{key}:shown"), column
            if (is_sent := st.form_submit_button("Save", type="primary")) and shown != column:
                text.notice(
                    "Not saved: another tab has changed this column. Check it again.", "problem"
                )
            elif is_sent:
                save(lambda s: s.with_column(_as_edited(column, raw, edited, is_ordered)))
                st.rerun()


def _as_edited(column: Column, raw: list[State], rows: pd.DataFrame, is_ordered: bool) -> Column:
    by_label, shown = {label(value): value for value in raw}, set(raw)
    missing, names = [code for code in column.missing if code not in shown], {}
    for at, row in rows.sort_values("Place", kind="stable").iterrows():
        value, name = raw[cast(int, at)], " ".join(str(row["Name"] or "").split())
        if row["Not recorded"]:
            missing.append(value)
        else:
            names[value] = by_label.get(name, name) if name else value
    pooled = [value for value in column.pooled if names.get(value, POOL) == POOL]
    pooled = [value for value in pooled if value not in missing]
    in_pool = set(pooled)
    return column.changed(
        kind="ordered" if is_ordered else "category",
        states=tuple(dict.fromkeys([*names.values(), *[POOL] * bool(pooled)])),
        missing=tuple(missing),
        renamed=tuple((v, n) for v, n in names.items() if n != v and v not in in_pool),
        pooled=tuple(pooled),
    )


def _stray_cells(values: pd.Series) -> list[State]:
    """The few labels in a column that otherwise holds numbers."""
    if not pd.api.types.is_string_dtype(values):
        return []
    spellings = values.dropna().drop_duplicates()
    strays = spellings[~np.isfinite(as_numbers(spellings))]
    return strays.tolist() if 2 * len(strays) < len(spellings) else []
