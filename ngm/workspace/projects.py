"""A project: one table, its schema, its graph, and the models trained on them."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

import networkx as nx
import pandas as pd
from filelock import FileLock

from ngm.errors import InputError
from ngm.graphs.names import match_names
from ngm.graphs.recovery import measure_edges, recover_graph
from ngm.storage import write_atomically
from ngm.tables.files import read_table
from ngm.tables.schema import Name, Schema, State, schema_for
from ngm.workspace.folder import item_folders, new_item_folder
from ngm.workspace.jobs import Job
from ngm.workspace.records import (
    Case,
    Order,
    ProjectRecord,
    Recipe,
    SavedGraph,
    read_record,
    write_record,
)

_RECORD = "project.json"


@dataclass(frozen=True)
class Project:
    """A handle on a project's folder. Its table never changes."""

    folder: Path

    @classmethod
    def create(
        cls, workspace: Path, name: str, table: pd.DataFrame, schema: Schema | None = None
    ) -> Self:
        record = ProjectRecord(
            name=name,
            created=datetime.now(UTC),
            rows=len(table),
            notes=table.attrs.get("notes", []),
            columns=schema_for(table, schema),
        )
        project = cls(new_item_folder(workspace / "projects"))
        write_atomically(project.folder / "table.parquet", table.to_parquet(index=False))
        write_record(record, project.folder / _RECORD)
        return project

    @classmethod
    def all_in(cls, workspace: Path) -> list[Self]:
        """Newest first."""
        return [cls(folder) for folder in item_folders(workspace / "projects", _RECORD)]

    @classmethod
    def last_opened(cls, workspace: Path) -> Self | None:
        projects = cls.all_in(workspace)
        return max(projects, key=lambda p: _touched(p.folder / "opened"), default=None)

    def mark_opened(self) -> None:
        (self.folder / "opened").touch()

    def record(self) -> ProjectRecord:
        return read_record(ProjectRecord, self.folder / _RECORD)

    def table(self) -> pd.DataFrame:
        return read_table(self.folder / "table.parquet")

    def set_schema(self, table: pd.DataFrame, schema: Schema) -> None:
        """Change the columns' kinds. A recovered graph is recovered again, to match them."""
        schema = schema.applied_to(table)
        graph = self.record().graph
        if graph is not None and graph.origin == "recovered":
            graph = _recovered(table, schema)
        elif graph is not None:
            measured = measure_edges(table, graph.structure.graph(), schema)
            graph = SavedGraph.of(measured, graph.origin, graph.notes)
        self._change(columns=schema, graph=graph)

    def set_graph(
        self, table: pd.DataFrame, graph: nx.Graph, origin: Literal["uploaded", "sample"]
    ) -> None:
        schema = self.record().columns
        matches = match_names(graph, schema.names)
        notes = [f"'{n}' was matched to the column '{c}'." for n, c in matches.items() if n != c]
        applied = schema.applied_to(table, needed=matches.values())
        notes += [
            f"'{column.name}' was left out, and is now modelled because the graph names it."
            for column in applied.modelled
            if schema[column.name].kind == "left out"
        ]
        saved = SavedGraph.of(measure_edges(table, graph, applied), origin, notes)
        self._change(columns=applied, graph=saved)

    def recover_graph(self, table: pd.DataFrame) -> SavedGraph:
        graph = _recovered(table, self.record().columns)
        self._change(graph=graph)
        return graph

    def train(self, table: pd.DataFrame, seed: int = 0, recipe: Recipe | None = None) -> Job:
        """Start a background job, recovering a graph first if the project has none."""
        graph = self.record().graph or self.recover_graph(table)
        order = Order(
            number=1 + max((job.order().number for job in self.jobs()), default=0),
            created=datetime.now(UTC),
            columns=self.record().columns,
            graph=graph,
            seed=seed,
            recipe=recipe or Recipe(),
        )
        needs_dag = order.recipe.kind == "bayesian" and not order.finds_own_graph
        if needs_dag and (reason := graph.structure.why_no_dag()):
            raise InputError(
                f"A Bayesian network needs arrows without a cycle, but {reason}. Upload another "
                "graph, let the Graph page find the links, or choose another kind of model."
            )
        return Job.start(self.folder / "models", order)

    def jobs(self) -> list[Job]:
        """Newest first."""
        return Job.all_in(self.folder / "models")

    def running_jobs(self) -> list[Job]:
        return [job for job in self.jobs() if job.status().is_running]

    def chosen_job(self) -> Job | None:
        """The trained model that was finished or chosen last."""
        trained = [job for job in self.jobs() if job.model_path.exists()]
        return max(trained, key=lambda job: _touched(job.model_path), default=None)

    def choose(self, job: Job) -> None:
        job.model_path.touch()

    def findings(self) -> dict[Name, State]:
        path = self.folder / "case.json"
        return dict(read_record(Case, path).findings) if path.exists() else {}

    def set_findings(self, findings: Mapping[Name, State]) -> None:
        write_record(Case(findings=list(findings.items())), self.folder / "case.json")

    def delete(self) -> None:
        for job in self.jobs():
            job.delete()
        shutil.rmtree(self.folder)

    def _change(self, **changes: object) -> None:
        with FileLock(self.folder / "project.lock"):
            write_record(self.record().model_copy(update=changes), self.folder / _RECORD)


def is_current(order: Order, project: ProjectRecord) -> bool:
    """Whether a model was trained on the columns and graph that the project has now."""
    same_graph = project.graph is not None and order.graph.structure == project.graph.structure
    return same_graph and order.columns == project.columns


def _recovered(table: pd.DataFrame, schema: Schema) -> SavedGraph:
    return SavedGraph.of(recover_graph(table, schema=schema), "recovered", [])


def _touched(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0
