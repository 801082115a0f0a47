"""A project: one table, its schema, its graphs, and the models trained on them."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import networkx as nx
import pandas as pd

from ngm.errors import InputError
from ngm.graphs.measures import measure_edges
from ngm.graphs.names import match_names
from ngm.graphs.recovery.rules import Recovery
from ngm.storage import erase, lock, touch, write_atomically
from ngm.tables.column import Column, Kind
from ngm.tables.files import read_table
from ngm.tables.media import hub
from ngm.tables.proposals import media_kind, names_people
from ngm.tables.schema import Schema, schema_for
from ngm.tables.values import Name
from ngm.workspace.casebook import Casebook
from ngm.workspace.folder import item_folders, modified_ns, new_item
from ngm.workspace.graphs import Origin, SavedGraph
from ngm.workspace.jobs import (
    TASKS,
    ComparisonJob,
    EncodingJob,
    Job,
    Search,
    SynthesisJob,
    ValidationJob,
)
from ngm.workspace.media import MediaStore
from ngm.workspace.records import (
    ComparisonOrder,
    EncodingOrder,
    Order,
    ProjectRecord,
    Recipe,
    SearchOrder,
    SynthesisOrder,
    ValidationOrder,
    as_parquet,
    forget_records,
    read_shared,
    write_record,
)
from ngm.workspace.shelf import Shelf, change_record, checked_name
from ngm.workspace.tasks import Task

_RECORD, _TABLE = "project.json", "table.parquet"
NO_TABLE = (
    "This needs the table, and the project holds only a model. Upload the table that it learned "
    "from, then add the model's file on the Train page."
)


@dataclass(frozen=True)
class Project:
    """A handle on a project's folder. Its table never changes."""

    folder: Path

    @classmethod
    def create(
        cls,
        workspace: Path,
        name: str,
        table: pd.DataFrame,
        schema: Schema | None = None,
        graphs: Sequence[SavedGraph] = (),
        **more: Any,
    ) -> Self:
        record = ProjectRecord(
            name=name,
            created=datetime.now(UTC),
            rows=len(table),
            notes=table.attrs.get("notes", []),
            descriptions=table.attrs.get("descriptions", {}),
            columns=schema_for(table, schema),
            **more,
        )
        with new_item(workspace / "projects") as (draft, folder):
            write_atomically(draft / _TABLE, as_parquet(table))
            write_record(record.with_graphs(list(graphs)), draft / _RECORD)
        return cls(folder)

    @classmethod
    def without_table(cls, workspace: Path, name: str, schema: Schema, rows: int) -> Self:
        record = ProjectRecord(
            name=name,
            created=datetime.now(UTC),
            rows=rows,
            notes=[],
            columns=schema,
            has_table=False,
        )
        with new_item(workspace / "projects") as (draft, folder):
            write_record(record, draft / _RECORD)
        return cls(folder)

    @classmethod
    def all_in(cls, workspace: Path) -> list[Self]:
        """Newest first."""
        return [cls(folder) for folder in item_folders(workspace / "projects", _RECORD)]

    @classmethod
    def last_opened(cls, workspace: Path) -> Self | None:
        projects = cls.all_in(workspace)
        return max(projects, key=lambda p: modified_ns(p.folder / "opened"), default=None)

    def mark_opened(self) -> None:
        with contextlib.suppress(InputError):  # a full disk must not keep a project shut
            touch(self.folder / "opened")

    @property
    def workspace(self) -> Path:
        return self.folder.parent.parent

    def record(self) -> ProjectRecord:
        return read_shared(ProjectRecord, self.folder / _RECORD)

    def name(self) -> str:
        try:
            return self.record().name
        except InputError:
            return "A damaged project"

    def table(self) -> pd.DataFrame:
        if not self.record().has_table:
            raise InputError(NO_TABLE)
        try:
            return read_table(path := self.folder / _TABLE)
        except InputError as error:
            raise InputError(
                f"The project's table, '{path}', cannot be read. Restore it from a backup, or "
                f"upload the table again. ({error})"
            ) from error

    def rows(self, schema: Schema) -> pd.DataFrame:
        """The table, with the vectors of this schema's notes and pictures."""
        return self.media.swapped_into(self.table(), schema)

    @property
    def media(self) -> MediaStore:
        return MediaStore(self.folder)

    def unused_media(self, table: pd.DataFrame, schema: Schema) -> dict[Name, Kind]:
        """The left-out columns that seem to hold notes, or the names of pictures."""
        columns = (c for c in schema.left_out if c.name in table)
        kinds = {
            c.name: media_kind(table[c.name]) for c in columns if not names_people(c, table[c.name])
        }
        return {name: kind for name, kind in kinds.items() if kind is not None}

    def encode(
        self, column: Column, may_download: bool, archive: bytes | None = None, folder: str = ""
    ) -> None:
        """Model a column of notes or pictures, once a background task has encoded it."""
        is_stored = self.media.path(column).exists()
        if is_stored and (archive or folder):
            orders = (job.order().columns.modelled for job in self.jobs())
            if any(self.media.path(c) == self.media.path(column) for own in orders for c in own):
                raise InputError(
                    f"A model learned from the present pictures of '{column.name}'. Delete it "
                    "first, or upload the table again as a new project."
                )
        elif is_stored and column.kind == "image":
            self.change_schema(self.table(), lambda schema: schema.with_column(column))
            return
        for earlier in self.encodings():
            if earlier.order().column.name == column.name:
                earlier.delete()
        order = EncodingOrder(
            column=column, may_download=may_download, folder="" if archive else folder
        )
        EncodingJob.start(
            self.folder, order, files={EncodingJob.ARCHIVE_FILE: archive} if archive else {}
        )

    def encodings(self) -> list[EncodingJob]:
        return EncodingJob.all_in(self.folder)

    @property
    def graphs(self) -> Shelf:
        return Shelf(self.folder / _RECORD)

    def rename(self, name: str) -> None:
        name = checked_name(name, "project")
        change_record(self.folder / _RECORD, lambda record: record.changed(name=name))

    def change_schema(self, table: pd.DataFrame, change: Callable[[Schema], Schema]) -> None:
        """Change the columns as they stand now, and bring the graphs into line with them.

        A change, unlike a whole new schema, cannot undo what another tab has done meanwhile.
        """

        def changed(record: ProjectRecord) -> ProjectRecord:
            rows = self.media.swapped_into(table, wanted := change(record.columns))
            applied = wanted.applied_to(rows)
            record = record.remembering(applied)
            if applied.models_like(record.columns):
                return record.changed(columns=applied)
            graphs = [graph.with_columns(rows, applied) for graph in record.graphs]
            return record.with_graphs(graphs).changed(columns=applied)

        change_record(self.folder / _RECORD, changed)

    def add_graph(
        self, table: pd.DataFrame, graph: nx.Graph, origin: Origin, name: str = ""
    ) -> None:
        """Keep a graph that the user brought, and use it."""
        schema = self.record().columns
        matches = match_names(graph, schema.names)
        notes = [f"'{n}' was matched to the column '{c}'." for n, c in matches.items() if n != c]
        # Notes and pictures join once they are encoded, for which the user may have to be asked.
        waiting = [name for name in self.unused_media(table, schema) if name in matches.values()]
        rows = self.media.swapped_into(table, schema)

        def with_nodes(own: Schema) -> Schema:
            for name in waiting:
                own = own.with_kind(name, "left out")
            return own.applied_to(rows, needed=matches.values())

        applied = with_nodes(schema)
        revived = [c.name for c in applied.modelled if schema[c.name].kind == "left out"]
        notes += [
            f"'{c}' was left out, and is now modelled because the graph names it." for c in revived
        ]
        saved = SavedGraph.of(measure_edges(rows, graph, applied), origin, notes=notes, name=name)
        if applied != schema:
            self.change_schema(table, with_nodes)
        self.graphs.add(saved)
        for node in (node for node in waiting if media_kind(table[node]) == "text"):
            with contextlib.suppress(InputError):  # the pages then say what is lacking
                if hub.local_folder(encoder := hub.DEFAULTS["text"]):
                    self.encode(Column(name=node, kind="text", encoder=encoder), may_download=False)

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
        if any(task.status().is_running for task in self.encodings()):
            raise InputError("A column's notes or pictures are still being read. Train after that.")
        record = self.record()
        graph = record.graph or self.graphs.add(
            SavedGraph.recovered(
                self.media.swapped_into(table, record.columns), record.columns, Recovery()
            )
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
        with self.numbering() as number:
            order = Order(
                number=number,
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
                    f"A Bayesian network needs arrows without a cycle, but {reason}. Edit the "
                    "graph, let the Graph page find arrows, or choose another kind of model."
                )
            return Job.start(self.folder, order, alongside)

    @contextlib.contextmanager
    def numbering(self) -> Iterator[int]:
        """The next model's number, which no other tab can take during the block."""
        with lock(self.folder / "models.lock"):
            yield 1 + max((job.order().number for job in self.jobs()), default=0)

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
        return max(trained, key=lambda job: modified_ns(job.model_path), default=None)

    def choose(self, job: Job) -> None:
        touch(job.model_path)

    def validate(self, order: ValidationOrder, test: pd.DataFrame | None = None) -> ValidationJob:
        files = {} if test is None else {ValidationJob.TEST_FILE: as_parquet(test)}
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
            and other.order().columns.models_like(order.columns)
            and other.order().recipe.kind != "published"
            and other.graph().structure != structure
        ]
        return max(others, key=lambda other: other.order().recipe == order.recipe, default=None)

    @property
    def cases(self) -> Casebook:
        return Casebook(self.folder)

    def tasks(self, damaged: bool = False) -> list[Task]:
        return [task for kind in TASKS for task in kind.all_in(self.folder, damaged)]

    def delete(self) -> None:
        erase(self.folder)
        forget_records()


def is_current(order: Order, project: ProjectRecord) -> bool:
    """Whether a model was trained on the project's present columns and on one of its graphs."""
    has_graph = any(order.graph.structure == graph.structure for graph in project.graphs)
    return has_graph and order.columns.models_like(project.columns)
