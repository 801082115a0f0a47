"""Graph: find, upload or draw dependency graphs, and explore and edit the one in use."""

from functools import partial

import streamlit as st

from components import media_setup, new_graph, prepared, progress, session, text, viewer
from components.graph_editor import Editor
from components.session import attempt
from ngm.errors import listing
from ngm.export import WRITERS
from ngm.tables.schema import Schema
from ngm.tables.values import Name
from ngm.workspace.graphs import SavedGraph
from ngm.workspace.jobs import Search
from ngm.workspace.projects import Project
from ngm.workspace.records import ProjectRecord, Status

MOST_CHECKED_UNASKED = 200  # columns; beyond that, looking for missing links takes a while
FORMATS = {
    ".html": "Interactive page (HTML)",
    ".csv": "Spreadsheet (CSV)",
    ".dagitty": "dagitty",
    ".dot": "Graphviz (DOT)",
    ".graphml": "GraphML",
}
ORIGINS = {
    "recovered": "found in the data",
    "uploaded": "from your file",
    "sample": "from the sample",
    "drawn": "drawn by you",
}


def show_searches(searches: dict[Search, Status]) -> None:
    for search, status in searches.items():
        if status.is_running:
            progress.watch(search, "Looking for links")
        elif status.state == "failed":
            text.notice(f"No graph was found. {status.message}", "problem")
            st.button("Dismiss", key=f"dismiss:{search.folder.name}", on_click=search.delete)


def manage(project: Project, record: ProjectRecord, graph: SavedGraph) -> None:
    session.choose_graph(project, record)
    with st.container(horizontal=True, gap="xsmall"):
        st.button("New graph", on_click=new_graph.show)
        with st.popover("Download"):
            whole = graph.graph()
            whole.add_nodes_from(column.name for column in record.columns.modelled)
            for ending, label in FORMATS.items():
                content = partial(WRITERS[ending], whole)
                st.download_button(
                    label, content, f"graph{ending}", on_click="ignore", width="stretch"
                )
        with st.popover("More", key=f"more:{graph.name}"):
            with st.form(f"rename:{graph.name}", border=False):
                st.text_input("Name", graph.name, key=(key := f"name:{graph.name}"))
                rename = partial(attempt, project.graphs.rename, graph.name)
                st.form_submit_button("Rename", on_click=lambda: rename(st.session_state[key]))
            st.divider()
            st.caption("Deleting cannot be undone. Trained models keep their graphs.")
            st.button(
                "Delete this graph", on_click=attempt, args=(project.graphs.remove, graph.name)
            )


def describe(graph: SavedGraph, schema: Schema, names: list[Name]) -> None:
    structure = graph.structure
    edits = f", with {text.count(len(graph.edits), 'edit')}" if graph.edits else ""
    st.markdown(
        f"**{text.count(len(structure.edges), 'link')}**, {ORIGINS[graph.origin]}{edits}.",
        help="A link's colour and width describe it with other columns held fixed; it need not be "
        "a cause. Point at a link for its figures, and click a variable to see all its links.",
    )
    linked = {structure.names[node] for edge in structure.edges for node in edge[:2]}
    if linked and (alone := [name for name in names if name not in linked]):
        text.notice(f"No links: {listing(alone)}. Such a column is kept, but nothing moves it.")
    if graph.is_stale(schema):
        text.notice("The columns have changed since it was found. Find a new graph.", "warning")
    if all(kind != "undirected" for *_, kind in structure.edges) and (
        why := structure.why_no_dag()
    ):
        text.notice(f"An NGM can use this graph, but a Bayesian network cannot: {why}.", "warning")
    if graph.notes:
        text.notice("\n".join(graph.notes))


def explore(
    project: Project, record: ProjectRecord, names: list[Name], searches: dict[Search, Status]
) -> None:
    graph = record.graphs[0]
    editor = Editor(project, graph, record.columns)
    nodes = list(dict.fromkeys([*names, *graph.structure.names]))
    side, main = st.columns([1, 3])
    with side:
        show_searches(searches)
        manage(project, record, graph)
        session.show_problem()
        describe(graph, record.columns, names)
        editor.show_threshold()
        if st.button("Train a model", type="primary", width="stretch"):
            session.start_training(project)
        is_expert = graph.origin in ("uploaded", "sample") and len(names) <= MOST_CHECKED_UNASKED
        st.session_state.setdefault("graph-tool", "Missing links" if is_expert else "Edit")
        tool = st.segmented_control(
            "Change the graph",
            ["Edit", "Missing links"],
            key="graph-tool",
            required=True,
            label_visibility="collapsed",
            width="stretch",
        )
        editor.show_undo()
        if tool == "Edit":
            editor.show_links(nodes)
        elif tool == "Missing links":
            editor.show_missing()
    with main:
        viewer.show(
            prepared.graph_scene(graph, names),
            "structure",
            lambda a, b: editor.select(nodes[a], nodes[b]),
        )


project = session.require_project()
searches = {search: search.status() for search in project.searches()}
record = project.record()  # after the searches, so that one which has just ended is in it
variables = [column.name for column in record.columns.modelled]
text.heading("Graph", f"{record.name} · which columns bear directly on each other")
with st.container():
    media_setup.show_offers(project, record, only_in_graph=True)
if record.graph is not None and not new_graph.is_open():
    explore(project, record, variables, searches)
else:
    show_searches(searches)
    if record.graph is not None:
        st.button("← Back to your graphs", type="tertiary", on_click=new_graph.close)
    elif any(status.is_running for status in searches.values()):
        st.stop()
    else:
        text.notice("A model passes information along a graph's links. There is no graph yet.")
    new_graph.offer(project, variables)
