"""Changing a graph: its links, uGLAD's threshold, and the links that the data miss in it."""

import math

import pandas as pd
import streamlit as st

import ngm
from components import session, text
from components.session import attempt
from ngm.graphs.structure import EdgeKind, edges_of
from ngm.tables.schema import Schema
from ngm.tables.values import Name
from ngm.viewer.scene import spelled
from ngm.workspace.graphs import SavedGraph
from ngm.workspace.projects import Project

_SUGGESTIONS = 6


class Editor:
    def __init__(self, project: Project, graph: SavedGraph, schema: Schema) -> None:
        self._project, self._graph, self._schema = project, graph, schema
        self._table = session.rows_of(project, schema)
        kinds = {kind for *_, kind in graph.structure.edges}
        self._usual: EdgeKind = "undirected" if "undirected" in kinds else "directed"

    def select(self, a: Name, b: Name) -> None:
        st.session_state.update({"edit:From": a, "edit:To": b, "graph-tool": "Edit"})

    def show_links(self, names: list[Name]) -> None:
        a, b = (
            st.selectbox(
                end,
                names,
                None,
                format_func=str,
                placeholder=end,
                label_visibility="collapsed",
                key=f"edit:{end}",
            )
            for end in ("From", "To")
        )
        if a is None or b is None or a == b:
            st.caption("Choose two columns, or click a link in the picture.")
            return
        edges = (e for e in edges_of(self._graph.structure.graph()) if {a, b} == set(e[:2]))
        source, target, kind = next(edges, (a, b, None))
        with st.container(horizontal=True, gap="xsmall"):
            if kind is None:
                self._button("Add arrow", a, b, "directed")
                self._button("Add plain link", a, b, "undirected")
                return
            self._button("Remove", source, target, None)
            if kind == "directed":
                self._button("Reverse", target, source, "directed")
            else:
                self._button("Make it an arrow", a, b, "directed")

    def show_undo(self) -> None:
        if not self._graph.edits:
            return
        a, b, kind = self._graph.edits[-1]
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            undo = self._project.graphs.undo, self._graph.name, self._table
            st.button("Undo", on_click=attempt, args=undo)
            last = (
                f"set {spelled(a, b, kind)}" if kind else f"removed {spelled(a, b, 'undirected')}"
            )
            st.text(f"You {last}", width="stretch")

    def show_missing(self) -> None:
        key = self._graph.structure.model_dump_json() + self._schema.model_dump_json()
        missing = _missing(str(self._project.folder), key, self._table, self._graph, self._schema)
        if missing.empty:
            st.caption("The data show no clear dependence that this graph rules out.")
            return
        st.caption(
            f"The data show {text.count(len(missing), 'link')} that the graph rules out, "
            "with strengths from 0 to 1. The way of an arrow is yours to judge."
        )
        for a, b, strength, _ in missing.head(_SUGGESTIONS).itertuples(index=False):
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                st.text(f"{spelled(a, b, self._usual)}  ({strength:.2f})", width="stretch")
                self._button("Add", a, b, self._usual)

    def show_threshold(self) -> None:
        found, graph = self._graph.found, self._graph
        if found is None or found.recovery.method != "uglad" or not found.candidates:
            return
        chosen = found.threshold or 0
        move = self._project.graphs.set_threshold, graph.name, self._table
        # Most weights are small, so the steps are even in the logarithm.
        least = max(found.candidates[-1].weight, 1e-3)
        steps = {float(f"{least ** (step / 60):.2g}") for step in range(61)} | {chosen}
        st.session_state["threshold"] = chosen if graph.threshold is None else graph.threshold

        def moved() -> None:
            threshold = st.session_state["threshold"]
            attempt(*move, None if math.isclose(threshold, chosen) else threshold)

        st.select_slider(
            "Weakest link kept",
            sorted(steps | {st.session_state["threshold"]}),
            format_func=lambda step: f"{step:.2g}",
            key="threshold",
            on_change=moved,
            help="The threshold on the partial correlation. It changes the graph that models use.",
        )
        if graph.threshold is not None:
            label = f"Back to {chosen:.2g}, chosen from the data"
            st.button(label, type="tertiary", on_click=attempt, args=(*move, None))

    def _button(self, label: str, a: Name, b: Name, kind: EdgeKind | None) -> None:
        edit = self._project.graphs.edit, self._graph.name, self._table, (a, b, kind)
        st.button(label, key=f"{label}:{(a, b)!r}", on_click=attempt, args=edit)


@st.cache_resource(max_entries=16, show_spinner="Checking the graph against the data…")
def _missing(
    project_key: str, key: str, _table: pd.DataFrame, _graph: SavedGraph, _schema: Schema
) -> pd.DataFrame:
    return ngm.missing_edges(_table, _graph.structure.graph(), schema=_schema)
