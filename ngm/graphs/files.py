"""Reading graphs from CSV edge lists and adjacency matrices."""

import re

import networkx as nx
import numpy as np
import pandas as pd

from ngm.errors import InputError, listing
from ngm.graphs.structure import Edge, EdgeKind, graph_from
from ngm.tables.delimited import Source, read_bytes, read_grid
from ngm.tables.schema import as_numbers

MAX_NODES = 5_000

_SOURCES = {"from", "source", "src", "parent", "cause", "tail", "start", "fromnode", "sourcenode"}
_TARGETS = {"to", "target", "dst", "child", "effect", "head", "end", "tonode", "targetnode"}
_UNORDERED = re.compile(r"(node|var|variable|column|feature)[12ab]")
_KIND_COLUMNS = {"kind", "type", "edge", "edgetype", "direction"}
_KINDS: dict[str, EdgeKind] = {
    **dict.fromkeys(["directed", "->", "-->"], "directed"),
    **dict.fromkeys(["undirected", "--", "---"], "undirected"),
    **dict.fromkeys(["bidirected", "<->"], "bidirected"),
}
_TRUTH = {"": "0", "na": "0", "false": "0", "true": "1"}


def read_graph(source: Source) -> nx.Graph:
    """Read an edge list (`from,to` and optionally `kind`) or an adjacency matrix from CSV.

    In a matrix, rows point to columns. An edge given in both directions is undirected.
    """
    grid = read_grid(read_bytes(source))
    matrix = _as_matrix(grid.header, grid.body)
    nodes, edges = _edge_list(grid.header, grid.body) if matrix is None else _adjacency(matrix)
    if len(nodes) > MAX_NODES:
        raise InputError(
            f"The graph has {len(nodes):,} nodes; the limit is {MAX_NODES:,}. "
            "Check that this is the graph's file and not the table's."
        )
    arcs = {(a, b) for a, b, kind in edges if kind == "directed"}
    kinds: dict[frozenset[object], EdgeKind] = {}
    for at, (a, b, kind) in enumerate(edges):
        if kind == "directed" and (b, a) in arcs:
            edges[at] = (a, b, "undirected")
        if kinds.setdefault(frozenset((a, b)), edges[at][2]) != edges[at][2]:
            raise InputError(f"'{a}' and '{b}' are joined by two kinds of edge. Keep one of them.")
    return graph_from(nodes, edges)


def _as_matrix(header: list[str], body: pd.DataFrame) -> pd.DataFrame | None:
    """The file as a labelled square of numbers, or None if it is not one."""
    labelled = len(header) == len(body) + 1
    if body.empty or not (labelled or len(header) == len(body)):
        return None
    cells = pd.Series(body.iloc[:, int(labelled) :].to_numpy().ravel(), dtype="str")
    numbers = as_numbers(cells.str.lower().replace(_TRUTH).str.replace(",", "."))
    stray = np.isnan(numbers)
    if stray.mean() > 0.2 or (_keyword(header[0]) in _SOURCES and len(header) == 2):
        return None
    if stray.any():
        raise InputError(f"The matrix holds '{cells[stray].iloc[0]}'. Use 0 or 1 in every cell.")
    columns = header[int(labelled) :]
    if "" in columns or len(set(columns)) < len(columns):
        raise InputError("The matrix's first line must name each variable once. Correct it.")
    rows = body.iloc[:, 0].tolist() if labelled else columns
    if sorted(rows) != sorted(columns):
        # R numbers unnamed rows, and writes `birth weight` as `birth.weight` in a header.
        numbered = all(map(str.isdigit, rows))
        if list(map(_keyword, rows)) == list(map(_keyword, columns)):
            columns = rows
        elif numbered:
            rows = columns
        else:
            odd = sorted(set(rows) ^ set(columns))
            raise InputError(f"The matrix's rows and columns differ: {listing(odd)}. Match them.")
    return pd.DataFrame(numbers.reshape(len(rows), -1), index=rows, columns=columns).loc[columns]


def _adjacency(matrix: pd.DataFrame) -> tuple[list[str], list[Edge]]:
    names = list(matrix.columns)
    pairs = np.argwhere(matrix.to_numpy() != 0)
    return names, [
        (names[row], names[column], "directed") for row, column in pairs if row != column
    ]


def _edge_list(header: list[str], body: pd.DataFrame) -> tuple[list[str], list[Edge]]:
    keywords = list(map(_keyword, header))
    rows: list[list[str]] = body.to_numpy().tolist()
    usual: EdgeKind = "directed"
    ends = [at for names in (_SOURCES, _TARGETS) for at, k in enumerate(keywords) if k in names]
    if len(ends) != 2:
        ends = [at for at, keyword in enumerate(keywords) if _UNORDERED.fullmatch(keyword)]
        usual = "undirected"
    if len(ends) != 2:
        if len(header) != 2:
            raise InputError(
                "The file is neither an edge list nor a square matrix of numbers. "
                "Give it the columns 'from' and 'to', with one edge on each line."
            )
        ends, usual, rows, keywords = [0, 1], "directed", [header, *rows], []
    kind_at = next((at for at, keyword in enumerate(keywords) if keyword in _KIND_COLUMNS), None)

    nodes = dict.fromkeys(row[at] for row in rows for at in ends if row[at])
    if not nodes:
        raise InputError("The edge list has no edges. Add one line for each edge.")
    edges: list[Edge] = []
    for row in rows:
        a, b = (row[at] for at in ends)
        written = "" if kind_at is None else row[kind_at]
        if written and written.lower() not in _KINDS:
            raise InputError(
                f"The edge from '{a}' to '{b}' has the kind '{written}'. "
                "Write 'directed', 'undirected' or 'bidirected'."
            )
        if a and b and a != b:
            edges.append((a, b, _KINDS.get(written.lower(), usual)))
    return list(nodes), edges


def _keyword(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()
