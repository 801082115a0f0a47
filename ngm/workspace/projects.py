"""A project: one table, its schema, its graphs, and the models trained on them."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import pandas as pd

from ngm.errors import InputError
from ngm.storage import erase, lock, touch, write_atomically
from ngm.tables.files import read_table
from ngm.tables.schema import Schema, schema_for
from ngm.workspace.casebook import Casebook
from ngm.workspace.folder import item_folders, modified_ns, new_item
from ngm.workspace.graphs import SavedGraph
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
    Order,
    ProjectRecord,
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

    def searches(self) -> list[Search]:
        return Search.all_in(self.folder)

    @contextlib.contextmanager
    def numbering(self) -> Iterator[int]:
        """The next model's number, which no other tab can take during the block."""
        with lock(self.folder / "models.lock"):
            yield 1 + max((job.order().number for job in self.jobs()), default=0)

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

    def validations(self) -> list[ValidationJob]:
        """Newest first."""
        return ValidationJob.all_in(self.folder)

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
