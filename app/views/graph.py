"""Graph: recover or upload the dependency graph, and explore it."""

from functools import partial

import streamlit as st

import ngm
from components import session, text, viewer
from components.uploads import file_picker
from ngm.errors import InputError, listing
from ngm.graphs.files import WRITERS
from ngm.tables.schema import Name
from ngm.workspace.projects import Project
from ngm.workspace.records import SavedGraph

FORMATS = {
    ".csv": "Spreadsheet (CSV)",
    ".dagitty": "dagitty",
    ".dot": "Graphviz (DOT)",
    ".graphml": "GraphML",
}
ORIGINS = {
    "recovered": "found in the data",
    "uploaded": "from your file",
    "sample": "from the sample",
}


def wants_recovery(graph: SavedGraph | None) -> bool:
    label = "Find links in the data"
    if graph is not None and graph.origin != "recovered":
        warning = "This replaces the project's graph. Trained models keep theirs."
        return session.confirmed(label, warning, "Replace the graph", "recover")
    return st.button(
        label,
        type="secondary" if graph else "primary",
        width="stretch",
        help="Joins two columns when the other columns do not explain their link: a "
        "conditional-independence graph.",
    )


def choose_graph(project: Project, graph: SavedGraph | None) -> None:
    if wants_recovery(graph):
        with st.spinner("Looking for links…"):
            project.recover_graph(session.table_of(project))
        st.rerun()
    file_picker(
        "Or upload your own graph",
        "A CSV file with the columns `from` and `to`, or a square matrix whose rows point to its "
        "columns; or a file from dagitty, Graphviz, Tetrad, bnlearn, GeNIe, Hugin, yEd or Gephi.",
        lambda file: project.set_graph(session.table_of(project), ngm.read_graph(file), "uploaded"),
    )


def describe(graph: SavedGraph, names: list[Name]) -> None:
    structure = graph.structure
    st.write(f"**{text.count(len(structure.edges), 'link')}**, {ORIGINS[graph.origin]}.")
    st.caption(
        "Drag to move and scroll to zoom. Click a variable to see all its links. A link's colour "
        "and width describe it with other columns held fixed; it need not be a cause."
    )
    linked = {structure.names[node] for edge in structure.edges for node in edge[:2]}
    if alone := [name for name in names if name not in linked]:
        text.notice(f"No links: {listing(alone)}. Such a column is kept, but nothing moves it.")
    if graph.notes:
        text.notice("\n".join(graph.notes))


def offer_downloads(graph: SavedGraph) -> None:
    with st.popover("Download", width="stretch"):
        for ending, label in FORMATS.items():
            st.download_button(
                label,
                partial(WRITERS[ending], graph.structure.graph()),
                f"graph{ending}",
                width="stretch",
            )


@st.cache_resource(max_entries=8, show_spinner="Laying out the graph…")
def scene_of(graph_key: str, names: list[Name], _graph: SavedGraph) -> viewer.Scene:
    return viewer.scene(_graph, names, None)


project = session.require_project()
record = project.record()
text.heading("Graph", f"{record.name} · which columns bear directly on each other")
side, main = st.columns([1, 4])
with side:
    try:
        choose_graph(project, record.graph)
    except InputError as error:
        text.notice(str(error), "problem")
graph = record.graph
if graph is None:
    with main:
        text.notice(
            "There is no graph yet. The model passes information along a graph's links, so find "
            "the links in the data, or upload a graph that an expert drew."
        )
else:
    variables = [column.name for column in record.columns.modelled]
    with side:
        describe(graph, variables)
        if st.button("Train a model", type="primary", width="stretch"):
            session.start_training(project)
        offer_downloads(graph)
    with main:
        viewer.show(scene_of(graph.model_dump_json(), variables, graph))
