"""Writing a graph to a file."""

import os
from collections.abc import Callable
from pathlib import Path

import networkx as nx

from ngm.errors import InputError, listing
from ngm.graphs.formats import causal, general, tabular
from ngm.storage import write_atomically
from ngm.viewer.page import write_page

WRITERS: dict[str, Callable[[nx.Graph], str]] = {
    ".csv": tabular.write_edge_list,
    ".dot": general.write_dot,
    ".dagitty": causal.write_dagitty,
    ".graphml": general.write_graphml,
    ".html": write_page,
}


def write_graph(graph: nx.Graph, path: str | os.PathLike[str]) -> None:
    """Write the format that the path ends in: .csv, .dot, .dagitty, .graphml or .html."""
    path = Path(path).expanduser()
    if not isinstance(graph, nx.Graph) or not graph:
        raise InputError("Give a networkx graph with nodes. Use read_graph or recover_graph.")
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"End the file's name in one of {listing(WRITERS)}.")
    write_atomically(path, WRITERS[path.suffix.lower()](graph).encode())
