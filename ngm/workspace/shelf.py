"""The named graphs of a project, of which one is in use."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ngm.errors import InputError
from ngm.graphs.edits import Edit
from ngm.storage import lock
from ngm.workspace.graphs import SavedGraph
from ngm.workspace.records import ProjectRecord, read_record, write_record

_LONGEST_NAME = 80


def change_record(path: Path, change: Callable[[ProjectRecord], ProjectRecord]) -> ProjectRecord:
    """Read, change and write a project's record, while pages and workers wait their turn."""
    with lock(path.with_suffix(".lock")):
        record = change(read_record(ProjectRecord, path))
        write_record(record, path)
        return record


def checked_name(name: str, what: str) -> str:
    if not 0 < len(name := " ".join(name.split())) <= _LONGEST_NAME:
        raise InputError(f"Give the {what} a name of 1 to {_LONGEST_NAME} characters.")
    return name


@dataclass(frozen=True)
class Shelf:
    record_path: Path

    def add(self, graph: SavedGraph, use: bool = True) -> SavedGraph:
        """Keep a graph beside the others, with a number after its name if that is taken."""

        def added(record: ProjectRecord) -> ProjectRecord:
            taken, stem = {other.name for other in record.graphs}, graph.name[:_LONGEST_NAME]
            names = itertools.chain([stem], (f"{stem} {n}" for n in itertools.count(2)))
            named = graph.model_copy(update={"name": next(n for n in names if n not in taken)})
            return record.with_graphs([named, *record.graphs] if use else [*record.graphs, named])

        return change_record(self.record_path, added).graphs[0 if use else -1]

    def use(self, name: str) -> None:
        change_record(
            self.record_path,
            lambda record: record.with_graphs(sorted(record.graphs, key=lambda g: g.name != name)),
        )

    def remove(self, name: str) -> None:
        self._replace(name, lambda *_: None)

    def rename(self, name: str, new: str) -> None:
        new = checked_name(new, "graph")

        def renamed(graph: SavedGraph, record: ProjectRecord) -> SavedGraph:
            if new != name and any(other.name == new for other in record.graphs):
                raise InputError(f"Another graph is called '{new}'. Choose another name.")
            return graph.model_copy(update={"name": new})

        self._replace(name, renamed)

    def edit(self, name: str, table: pd.DataFrame, edit: Edit) -> None:
        if edit[0] == edit[1]:
            raise InputError("A link joins two different columns. Choose another.")
        self._replace(name, lambda g, r: g.remeasured(table, r.columns, edits=[*g.edits, edit]))

    def undo(self, name: str, table: pd.DataFrame) -> None:
        self._replace(name, lambda g, r: g.remeasured(table, r.columns, edits=g.edits[:-1]))

    def set_threshold(self, name: str, table: pd.DataFrame, threshold: float | None) -> None:
        """None goes back to the one that was chosen from the data."""
        self._replace(name, lambda g, r: g.remeasured(table, r.columns, threshold=threshold))

    def _replace(
        self, name: str, change: Callable[[SavedGraph, ProjectRecord], SavedGraph | None]
    ) -> None:
        def replaced(record: ProjectRecord) -> ProjectRecord:
            if all(graph.name != name for graph in record.graphs):
                raise InputError(f"The graph '{name}' was renamed or deleted in another tab.")
            graphs = (change(g, record) if g.name == name else g for g in record.graphs)
            return record.with_graphs([graph for graph in graphs if graph is not None])

        change_record(self.record_path, replaced)
