"""A project: one table, its schema, its graphs, and the models trained on them."""

import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import networkx as nx
import pandas as pd

from ngm.errors import InputError
from ngm.graphs.measures import measure_edges
from ngm.graphs.names import match_names
from ngm.graphs.recovery.rules import Recovery
from ngm.storage import write_atomically
from ngm.tables.files import read_table
from ngm.tables.schema import Schema, schema_for
from ngm.workspace.casebook import Casebook
from ngm.workspace.folder import item_folders, new_item_folder
from ngm.workspace.graphs import Origin, SavedGraph
from ngm.workspace.jobs import TASKS, ComparisonJob, Job, Search, SynthesisJob, ValidationJob
from ngm.workspace.records import (
    ComparisonOrder,
    Order,
    ProjectRecord,
    Recipe,
    SearchOrder,
    SynthesisOrder,
    ValidationOrder,
    read_record,
    write_record,
)
from ngm.workspace.shelf import Shelf, change_record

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

    @property
    def graphs(self) -> Shelf:
        return Shelf(self.folder / _RECORD)

    def set_schema(self, table: pd.DataFrame, schema: Schema) -> None:
        """Change the columns' kinds, and bring the graphs into line with them."""
        applied = schema.applied_to(table)

        def changed(record: ProjectRecord) -> ProjectRecord:
            graphs = [graph.with_columns(table, applied) for graph in record.graphs]
            return record.with_graphs(graphs).model_copy(update={"columns": applied})

        change_record(self.folder / _RECORD, changed)

    def add_graph(
        self, table: pd.DataFrame, graph: nx.Graph, origin: Origin, name: str = ""
    ) -> None:
        """Keep a graph that the user brought, and use it."""
        schema = self.record().columns
        matches = match_names(graph, schema.names)
        notes = [f"'{n}' was matched to the column '{c}'." for n, c in matches.items() if n != c]
        applied = schema.applied_to(table, needed=matches.values())
        revived = [c.name for c in applied.modelled if schema[c.name].kind == "left out"]
        notes += [
            f"'{c}' was left out, and is now modelled because the graph names it." for c in revived
        ]
        saved = SavedGraph.of(measure_edges(table, graph, applied), origin, notes=notes, name=name)
        if applied != schema:
            self.set_schema(table, applied)
        self.graphs.add(saved)

    def search(self, recovery: Recovery) -> Search:
        """Start recovering a graph in the background."""
        columns = self.record().columns
        recovery.check(columns)
        for earlier in self.searches():
            if not earlier.status().is_running:
                earlier.delete()
        return Search.start(self.folder, SearchOrder(columns=columns, recovery=recovery))

    def searches(self) -> list[Search]:
        return Search.all_in(self.folder)

    def train(self, table: pd.DataFrame, seed: int = 0, recipe: Recipe | None = None) -> Job:
        """Start a background job on the graph in use, recovering one first if there is none."""
        record = self.record()
        graph = record.graph or self.graphs.add(
            SavedGraph.recovered(table, record.columns, Recovery())
        )
        return self.train_on(graph, record.columns, seed, recipe)

    def train_on(
        self,
        graph: SavedGraph,
        columns: Schema,
        seed: int = 0,
        recipe: Recipe | None = None,
        stands_aside: bool = False,
        alongside: int = 0,
    ) -> Job:
        order = Order(
            number=1 + max((job.order().number for job in self.jobs()), default=0),
            created=datetime.now(UTC),
            columns=columns,
            graph=graph,
            seed=seed,
            recipe=recipe or Recipe(),
            stands_aside=stands_aside,
        )
        needs_dag = order.recipe.kind == "bayesian" and not order.finds_own_graph
        if needs_dag and (reason := graph.structure.why_no_dag()):
            raise InputError(
                f"A Bayesian network needs arrows without a cycle, but {reason}. Edit the graph, "
                "let the Graph page find arrows, or choose another kind of model."
            )
        return Job.start(self.folder, order, alongside)

    def compare(self, order: ComparisonOrder) -> ComparisonJob:
        """Start a comparison in the background, in place of any earlier one of the same models."""
        for earlier in self.comparisons():
            is_orphan = not all(job.order_path.exists() for job in earlier.jobs())
            is_same = set(earlier.order().models) in (set(order.models), set())
            if (is_orphan or is_same) and not earlier.status().is_running:
                earlier.delete()
        return ComparisonJob.start(self.folder, order)

    def comparisons(self) -> list[ComparisonJob]:
        """Newest first."""
        return ComparisonJob.all_in(self.folder)

    def jobs(self) -> list[Job]:
        """Newest first."""
        return Job.all_in(self.folder)

    def running_jobs(self) -> list[Job]:
        return [job for job in self.jobs() if job.status().is_running]

    def chosen_job(self) -> Job | None:
        """The trained model that was finished or chosen last."""
        trained = [job for job in self.jobs() if job.model_path.exists()]
        return max(trained, key=lambda job: _touched(job.model_path), default=None)

    def choose(self, job: Job) -> None:
        job.model_path.touch()

    def validate(self, order: ValidationOrder, test: pd.DataFrame | None = None) -> ValidationJob:
        files = {} if test is None else {ValidationJob.TEST_FILE: test.to_parquet(index=False)}
        return ValidationJob.start(self.folder, order, files=files)

    def validations(self) -> list[ValidationJob]:
        """Newest first."""
        return ValidationJob.all_in(self.folder)

    def synthesize(self, order: SynthesisOrder) -> SynthesisJob:
        """Start it in place of any earlier file, or any earlier check."""
        for earlier in self.syntheses():
            if bool(earlier.order().suffix) == bool(order.suffix):
                earlier.delete()
        return SynthesisJob.start(self.folder, order)

    def delete_model(self, job: Job) -> None:
        """Its synthetic rows go with it, as no page could reach them any more."""
        for task in self.syntheses():
            if task.job() == job:
                task.delete()
        job.delete()

    def syntheses(self) -> list[SynthesisJob]:
        return SynthesisJob.all_in(self.folder)

    def other_graphs_job(self, job: Job) -> Job | None:
        """The newest trained model of the same columns on another graph; best of the same kind."""
        order, structure = job.order(), job.graph().structure
        others = [
            other
            for other in self.jobs()
            if other != job
            and other.model_path.exists()
            and other.order().columns == order.columns
            and other.order().recipe.kind != "published"
            and other.graph().structure != structure
        ]
        return max(others, key=lambda other: other.order().recipe == order.recipe, default=None)

    @property
    def cases(self) -> Casebook:
        return Casebook(self.folder)

    def delete(self) -> None:
        for task in (task for kind in TASKS for task in kind.all_in(self.folder)):
            task.delete()
        shutil.rmtree(self.folder)


def is_current(order: Order, project: ProjectRecord) -> bool:
    """Whether a model was trained on the project's present columns and on one of its graphs."""
    has_graph = any(order.graph.structure == graph.structure for graph in project.graphs)
    return has_graph and order.columns == project.columns


def _touched(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0
