"""CSV edge lists and adjacency matrices."""

import re

import networkx as nx
import numpy as np
import pandas as pd

from ngm.errors import InputError, listing
from ngm.graphs.formats.drawing import MEASURES, Drawing
from ngm.graphs.structure import edges_of
from ngm.tables.delimited import read_grid
from ngm.tables.export import csv_bytes
from ngm.tables.values import as_numbers

_SOURCES = {"from", "source", "src", "parent", "cause", "tail", "start", "fromnode", "sourcenode"}
_TARGETS = {"to", "target", "dst", "child", "effect", "head", "end", "tonode", "targetnode"}
_UNORDERED = re.compile(r"(node|var|variable|column|feature)[12ab]")
_KIND_COLUMNS = {"kind", "type", "edge", "edgetype", "direction"}
_DEFUSED = re.compile(r"^'(?=[=+@-])")  # how `csv_bytes` keeps a name from running as a formula
_TRUTH = {"": "0", "na": "0", "false": "0", "true": "1"}


def read_csv(text: str, drawing: Drawing) -> None:
    """An edge list, or a matrix whose rows point to its columns."""
    grid = read_grid(text)
    body = grid.body.astype("str")
    if (matrix := _as_matrix(grid.header, body)) is None:
        _read_edge_list(grid.header, body, drawing)
        return
    names = list(matrix.columns)
    for name in names:
        drawing.node(name)
    for row, column in np.argwhere(matrix.to_numpy() != 0):
        drawing.edge(names[row], names[column])


def write_edge_list(graph: nx.Graph) -> str:
    rows: list[tuple[object, ...]] = [*edges_of(graph)]
    for node, latent in graph.nodes(data="latent"):
        if latent or not any(other != node for other in nx.all_neighbors(graph, node)):
            rows.append((node, "", "latent" if latent else ""))
    table = pd.DataFrame(rows, columns=["from", "to", "kind"], dtype="str")
    for key in MEASURES:
        if measures := nx.get_edge_attributes(graph, key):
            table[key] = [measures.get(row[:2]) for row in rows]
    return csv_bytes(table).decode()


def _as_matrix(header: list[str], body: pd.DataFrame) -> pd.DataFrame | None:
    """The file as a labelled square of numbers, or None if it is not one."""
    labelled = len(header) == len(body) + 1
    if body.empty or not (labelled or len(header) == len(body)):
        return None
    cells = pd.Series(body.iloc[:, int(labelled) :].to_numpy().ravel(), dtype="str")
    numbers = as_numbers(cells.str.lower().replace(_TRUTH).str.replace(",", "."))
    stray = np.isnan(numbers)
    first, second = map(_keyword, [*header, ""][:2])
    is_odd = stray.any() or (cells == "").all()
    is_edge_list = first in _SOURCES and (len(header) == 2 or (second in _TARGETS and is_odd))
    if stray.mean() > 0.2 or is_edge_list:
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


def _read_edge_list(header: list[str], body: pd.DataFrame, drawing: Drawing) -> None:
    keywords = list(map(_keyword, header))
    rows: list[list[str]] = body.to_numpy().tolist()
    usual = "directed"
    ends = [at for names in (_SOURCES, _TARGETS) for at, k in enumerate(keywords) if k in names]
    if len(ends) != 2:
        ends = [at for at, keyword in enumerate(keywords) if _UNORDERED.fullmatch(keyword)]
        usual = "undirected"
    if len(ends) != 2:
        if len(header) != 2:
            raise InputError(
                "The file is neither an edge list, a square matrix nor another graph format. "
                "Give it the columns 'from' and 'to', with one edge on each line."
            )
        ends, usual, rows, keywords = [0, 1], "directed", [header, *rows], []
    kind_at = next((at for at, keyword in enumerate(keywords) if keyword in _KIND_COLUMNS), None)

    for row in rows:
        a, b = (_DEFUSED.sub("", row[at]) for at in ends)
        written = "" if kind_at is None else row[kind_at]
        if a and b:
            drawing.edge(a, b, written or usual)
        elif a or b:
            drawing.node(a or b, latent=written.lower() == "latent")


def _keyword(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()
