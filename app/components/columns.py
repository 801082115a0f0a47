"""Reviewing and correcting a project's columns."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from components import column_editor, media_setup, session, text
from ngm.models.beliefs import Belief
from ngm.tables.bins import without_strays
from ngm.tables.column import KINDS, Column
from ngm.tables.encoding import Coding
from ngm.tables.media import hub
from ngm.tables.proposals import unsettled_date
from ngm.tables.schema import Schema
from ngm.tables.values import Name, as_numbers, label, span
from ngm.workspace.projects import Project
from ngm.workspace.records import ProjectRecord

_KIND_HELP = (
    "Double-click to change. A **category** is a set of labels; **ordered** labels run from low to "
    "high; a **number** is measured, or is a date; **text** is notes; an **image** names a "
    "picture's file; an **embedding** is a list of numbers; a column that is **left out** is not "
    "used at all."
)
_WEIGHTS = {
    "survey": "A survey weight: how many people this one patient stands for",
    "count": "A count: how many patients are in this row",
}
_MOST_BARS = 30
_MOST_ROWS_UNSCROLLED = 150
_MOST_QUESTIONS = 3


def review(project: Project, record: ProjectRecord) -> None:
    schema, table, save = record.columns, session.table_of(project), partial(_save, project)
    revision = st.session_state.setdefault("column-edits", 0)
    key = f"columns:{project.folder.name}:{revision}"
    proposed = (c for c in schema.left_out if not schema.is_chosen(c.name))
    unsettled = [c for c in proposed if "dates" in c.reason and unsettled_date(table[c.name])]
    questions = st.container()  # always there, so that what follows keeps its place
    for column in unsettled[:_MOST_QUESTIONS]:
        with questions.container(border=True):
            column_editor.ask_date_order(column, table[column.name], f"{key}:{column.name}", save)

    with questions:
        media_setup.show_offers(project, record)

    with st.container(horizontal=True, vertical_alignment="center"):
        name = st.selectbox(
            "Adjust a column",
            [column.name for column in _listed(schema)],
            index=None,
            format_func=str,
            key=f"adjust:{project.folder.name}",
            placeholder="Adjust a column: rename, merge or order its values, or mark missing codes",
            label_visibility="collapsed",
        )
        _weigh_rows(schema, key, save)
        media_setup.offer_embedding(project, schema, save)
        if record.notes:
            with st.popover(f"How the file was read ({text.count(len(record.notes), 'note')})"):
                st.text("\n".join(record.notes))
    with st.container():  # always there, so that the table below keeps its place
        session.show_problem()
        if name is not None:
            with st.container(border=True):
                if schema.weight is not None and schema.weight.column == name:
                    st.caption("It weights the rows. Change that under Row weights.")
                else:
                    _adjust(project, schema[name], f"{key}:one:{name}", save)
    _overview(project, record, key)


def _adjust(project: Project, column: Column, key: str, save: column_editor.Save) -> None:
    name, kind = st.session_state.get("wanted-kind", (None, None))
    kind = kind if name == column.name else column.kind
    if kind in hub.DEFAULTS:
        media_setup.show(project, column, kind, "adjust")
    elif column.parts:
        split = [lambda schema: schema.with_embedding(column.name, [])]
        st.button("Split it into its columns again", on_click=save, args=split)
    elif kind == "embedding":
        st.caption("Each cell holds a list of numbers, and needs no adjusting.")
    else:
        column_editor.show(column, session.table_of(project)[column.name], key, save)


def _listed(schema: Schema) -> list[Column]:
    parts = schema.parts
    return [column for column in schema.columns if column.name not in parts]


def _overview(project: Project, record: ProjectRecord, key: str) -> None:
    names = [column.name for column in _listed(record.columns)]
    rows = pd.DataFrame(
        _summary(str(project.folder), c.model_dump_json(), project, c)
        for c in _listed(record.columns)
    )
    if record.descriptions:
        rows.insert(1, "Description", [record.descriptions.get(str(n), "") for n in names])

    def with_kinds(schema: Schema) -> Schema:
        for row, cells in st.session_state[key]["edited_rows"].items():
            name, kind = names[int(row)], cells["Kind"]
            st.session_state.pop("wanted-kind", None)
            if kind in hub.DEFAULTS and not schema[name].parts:  # it must first be encoded
                st.session_state["wanted-kind"] = name, kind
                st.session_state[f"adjust:{project.folder.name}"] = name
            else:
                schema = schema.proposed_as(name, kind, session.table_of(project))
        return schema

    st.data_editor(
        rows,
        key=key,
        on_change=_save,
        args=(project, with_kinds),
        hide_index=True,
        height=35 * min(len(rows), _MOST_ROWS_UNSCROLLED) + 38,
        disabled=[name for name in rows if name != "Kind"],
        placeholder="",
        column_config={
            "Description": st.column_config.TextColumn(width=240),
            "Kind": st.column_config.SelectboxColumn(
                "Kind", options=KINDS, required=True, help=_KIND_HELP, width=100
            ),
            "Spread": st.column_config.BarChartColumn(y_min=0, y_max=1, width=150, color="#2E8FCB"),
            "Values": st.column_config.TextColumn("Values, or why it is left out", width=640),
            "Blank": st.column_config.TextColumn(
                width=70, help="Rows with blanks are kept. The model learns when a value is blank."
            ),
        },
    )


def _weigh_rows(schema: Schema, key: str, save: column_editor.Save) -> None:
    weight = schema.weight
    with session.closable("Row weights", key), st.form(f"{key}:weights", border=False):
        names: list[Name] = ["", *(c.name for c in _listed(schema) if not c.is_media)]
        name = st.selectbox(
            "The column with each row's weight",
            names,
            index=names.index(weight.column if weight else ""),
            format_func=lambda own: str(own) or "None: every row counts once",
        )
        is_count = weight is not None and weight.kind == "count"
        kind = st.radio("It holds", list(_WEIGHTS), int(is_count), _WEIGHTS.__getitem__)
        if st.form_submit_button("Use these weights", type="primary"):
            save(
                lambda own: own.with_weight(name or None, "count" if kind == "count" else "survey")
            )
            session.close_popovers()
            st.rerun()


def _save(project: Project, change: Callable[[Schema], Schema]) -> None:
    st.session_state["column-edits"] += 1  # a fresh editor shows what was really saved
    session.attempt(lambda: project.change_schema(session.table_of(project), change))


@st.cache_resource(max_entries=10_000, show_spinner=False)
def _summary(project_key: str, column_key: str, _project: Project, _column: Column) -> dict:
    values = _column.of(session.table_of(_project))
    values = values if _column.kind == "left out" or _column.is_media else _column.cleaned(values)
    row = {
        "Column": str(_column.name),
        "Kind": _column.kind,
        "Spread": [],
        "Blank": text.percent(values.isna().mean()) if values.hasnans else "",
        "Values": _column.reason,
    }
    if _column.kind == "left out":
        return row
    if _column.is_media:
        return row | {"Values": _column.changes[:1].upper() + _column.changes[1:]}
    coding = Coding.fit(_column, values)
    bars = Belief(coding, coding.frequencies).bars[:_MOST_BARS]
    remarks = [_column.reason, _column.changed(renamed=()).changes]
    if _column.kind == "number":
        numbers = as_numbers(values.dropna())
        listed = span(numbers.min(), numbers.max())
        if coding.seconds:
            first, last = coding.typed(pd.Series([numbers.min(), numbers.max()]))
            listed = f"Dates from {first} to {last}"
        if ((kept := without_strays(numbers)) != numbers).any():
            strays = text.count(int((kept != numbers).sum()), "far-out value")
            remarks.append(f"{strays} will count as if within {span(kept.min(), kept.max())}")
        parts = [listed, *remarks]
    else:
        joint = " → " if _column.kind == "ordered" else ", "
        listed = joint.join(map(label, _column.states[:_MOST_BARS]))
        if len(_column.states) > _MOST_BARS:
            listed = f"{len(_column.states):,} values: {listed}…"
        parts = [*remarks, listed]  # a long list would hide them
    spread = (bars / bars.max()).round(3).tolist()
    return row | {"Spread": spread, "Values": " · ".join(filter(None, parts))}
