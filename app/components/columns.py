"""Reviewing and correcting a project's columns."""

import pandas as pd
import streamlit as st

from components import session, text
from ngm.models.beliefs import Belief
from ngm.tables.bins import without_strays
from ngm.tables.encoding import Coding
from ngm.tables.schema import KINDS, Column, Schema, as_numbers, label, span
from ngm.workspace.projects import Project

_KIND_HELP = (
    "Double-click to change. A **category** is a set of labels; **ordered** labels run from low to "
    "high; a **number** is measured; a column that is **left out** is not used at all."
)
_MOST_BARS = 30
_MOST_ROWS_UNSCROLLED = 150


def review(project: Project, schema: Schema) -> None:
    rows = [_summary(project.folder.name, c.model_dump_json(), project, c) for c in schema.columns]
    revision = st.session_state.setdefault("column-edits", 0)
    key = f"columns:{project.folder.name}:{revision}"

    def edited() -> None:
        changed = schema
        for row, cells in st.session_state[key]["edited_rows"].items():
            changed = changed.with_kind(schema.names[int(row)], cells["Kind"])
        _save(project, changed)

    session.show_problem()
    _order_states(project, schema)
    st.data_editor(
        pd.DataFrame(rows),
        key=key,
        on_change=edited,
        hide_index=True,
        height=35 * min(len(rows), _MOST_ROWS_UNSCROLLED) + 38,
        disabled=["Column", "Spread", "Values", "Blank"],
        placeholder="",
        column_config={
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


def _order_states(project: Project, schema: Schema) -> None:
    if not (ordered := [column.name for column in schema.columns if column.kind == "ordered"]):
        return
    with st.expander("Change the order of an ordered column"):
        left, middle, right = st.columns([2, 5, 1], vertical_alignment="bottom")
        name = left.selectbox("Column", ordered, format_func=str)
        states = schema[name].states
        order = middle.multiselect("Pick every value, lowest first", states, format_func=label)
        right.button(
            "Set order",
            disabled=len(order) < len(states),
            on_click=_save,
            args=(project, schema.with_kind(name, "ordered", order)),
        )


def _save(project: Project, schema: Schema) -> None:
    st.session_state["column-edits"] += 1  # a fresh editor shows what was really saved
    session.attempt(project.set_schema, session.table_of(project), schema)


@st.cache_resource(max_entries=10_000, show_spinner=False)
def _summary(project_key: str, column_key: str, _project: Project, _column: Column) -> dict:
    values = session.table_of(_project)[_column.name]
    row = {
        "Column": str(_column.name),
        "Kind": _column.kind,
        "Spread": [],
        "Blank": text.percent(values.isna().mean()) if values.hasnans else "",
        "Values": _column.reason,
    }
    if _column.kind == "left out":
        return row
    coding = Coding.fit(_column, values)
    bars = Belief(coding, coding.frequencies).bars[:_MOST_BARS]
    if _column.kind == "number":
        numbers = as_numbers(values.dropna())
        listed = span(numbers.min(), numbers.max())
        if coding.seconds:
            first, last = coding.typed(pd.Series([numbers.min(), numbers.max()]))
            listed = f"Dates from {first} to {last}, modelled as years with a fraction"
        if ((kept := without_strays(numbers)) != numbers).any():
            strays = text.count(int((kept != numbers).sum()), "far-out value")
            listed += f"; {strays} will count as if within {span(kept.min(), kept.max())}"
    else:
        joint = " → " if _column.kind == "ordered" else ", "
        listed = joint.join(map(label, _column.states[:_MOST_BARS]))
        if len(_column.states) > _MOST_BARS:
            listed = f"{len(_column.states):,} values: {listed}…"
    note = f" ({_column.reason})" if _column.reason else ""
    return row | {"Spread": (bars / bars.max()).round(3).tolist(), "Values": listed + note}
