"""The records of a workspace, and how they and its tables are stored."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar, cast

import pandas as pd
from pydantic import Field

from ngm.errors import InputError
from ngm.graphs.recovery.rules import Recovery
from ngm.graphs.structure import Structure
from ngm.models.published.options import PublishedOptions
from ngm.storage import write_atomically
from ngm.tables.column import Column, Record
from ngm.tables.conditions import Between, Finding, Not, OneOf
from ngm.tables.media.vectors import Encoded
from ngm.tables.rules.kinds import Rule
from ngm.tables.schema import Schema
from ngm.tables.values import Name, State, plain_state
from ngm.workspace.graphs import SavedGraph

R = TypeVar("R", bound=Record)
FolderName = Annotated[str, Field(pattern=r"^[\w-]+$")]  # an imported record cannot lead elsewhere


class ProjectRecord(Record):
    name: str
    created: datetime
    rows: int
    notes: list[str]
    columns: Schema
    graph: SavedGraph | None = None  # the one in use
    other_graphs: list[SavedGraph] = []
    descriptions: dict[str, str] = {}  # of columns, from a statistics package's file
    has_table: bool = True  # a model's file can be opened without one
    warnings: list[str] = []  # what could not be carried over from an earlier table
    given_names: list[tuple[Name, State, State]] = []  # a column, its own value, and a name of it

    def remembering(self, schema: Schema) -> Self:
        """With the names that states have now and under this schema."""
        columns = (*self.columns.columns, *schema.columns)
        names = [(column.name, *pair) for column in columns for pair in column.renamed]
        return self.changed(given_names=list(dict.fromkeys([*self.given_names, *names])))

    def reworded(self, column: Column, finding: Finding) -> Finding:
        """A saved finding, in the names that a model with this column has for its states."""

        def states(state: State | None) -> list[State | None]:
            if state is None or state in column.states:
                return [state]
            own = [
                value
                for name, value, given in self.given_names
                if (name, given) == (column.name, state)
            ]
            meant = column.cleaned(pd.Series(own or [state], dtype=object)).dropna()
            known = [plain_state(s) for s in meant.unique() if s in column.states]
            return [*known] or [state]

        if column.kind not in ("category", "ordered") or isinstance(finding, Between | Encoded):
            return finding
        if isinstance(finding, OneOf | Not):
            listed = finding.states if isinstance(finding, OneOf) else finding.excluded
            return type(finding)(list(dict.fromkeys(s for own in listed for s in states(own))))
        first, *others = states(finding)
        return OneOf(first, *others) if others or first is None else first

    @property
    def graphs(self) -> list[SavedGraph]:
        """The one in use comes first."""
        return [] if self.graph is None else [self.graph, *self.other_graphs]

    def with_graphs(self, graphs: list[SavedGraph]) -> Self:
        return self.model_copy(
            update={"graph": next(iter(graphs), None), "other_graphs": graphs[1:]}
        )


class Case(Record):
    """What is observed of a case, and what is `done` to it by intervention."""

    findings: list[tuple[Name, Finding]] = []
    done: list[tuple[Name, Finding]] = []

    @classmethod
    def of(cls, findings: Mapping[Name, Finding], done: Mapping[Name, Finding]) -> Self:
        return cls(findings=list(findings.items()), done=list(done.items()))

    def reworded(self, record: ProjectRecord, schema: Schema) -> Self:
        columns = {column.name: column for column in schema.modelled}
        findings, done = (
            [(n, record.reworded(columns[n], own) if n in columns else own) for n, own in part]
            for part in (self.findings, self.done)
        )
        return type(self)(findings=findings, done=done)


class Notebook(Record):
    """A project's named scenarios, its chosen outcome, the graphs affirmed to be causal, and
    its changes to the rules for synthetic rows.

    `outcome` is a column with its state; empty if the user wants none, and None before any choice.
    """

    scenarios: dict[str, Case] = {}
    outcome: tuple[Name, State | None] | tuple[()] | None = None
    causal: list[Structure] = []
    added_rules: list[Rule] = []
    dropped_rules: list[Rule] = []


class Recipe(Record):
    """Which model to train. `structure` is an understudy's, and `options` a published NGM's."""

    kind: Literal["ngm", "understudy", "bayesian", "published"] = "ngm"
    structure: Literal["reg", "cor"] | None = None
    options: PublishedOptions | None = None


class Order(Record):
    """What a job was asked to train on."""

    number: int
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    columns: Schema
    graph: SavedGraph
    seed: int
    recipe: Recipe = Recipe()
    stands_aside: bool = False  # it does not become the model in use by being finished

    @property
    def finds_own_graph(self) -> bool:
        """A Bayesian network needs arrows, which only Tabu search recovers."""
        recovery = self.graph.recovery
        return self.recipe.kind == "bayesian" and recovery is not None and recovery.method != "tabu"


class SearchOrder(Record):
    columns: Schema
    recovery: Recovery


class ComparisonOrder(Record):
    """The folders of the models to compare, or else the method for a CI graph to train one on."""

    models: list[FolderName] = []
    method: Literal["ci", "uglad"] = "ci"


class ValidationOrder(Record):
    """`model` is the order of the model to train again. `test` names a second table's file."""

    created: datetime
    model: Order
    outcome: Name
    state: State | None = None
    predictors: list[Name] | None = None
    folds: int | None = None
    patient: Name | None = None
    test: str = ""


class SynthesisOrder(Record):
    """Rows from the model in the folder `model`: a file with this suffix, or else their check."""

    model: FolderName
    rules: list[Rule]
    seed: int
    suffix: Annotated[str, Field(pattern=r"^(\.\w+)?$")] = ""
    rows: int = 0
    case: Case = Case()
    outcome: tuple[Name, State | None] | None = None


class EncodingOrder(Record):
    """A column as it should become. Its pictures are in `folder`, or else in the task's archive."""

    column: Column
    may_download: bool = False
    folder: str = ""


class Status(Record):
    """Where a task stands. `losses` pairs a step with its held-out loss.

    `message` says what it is doing, or why it failed.
    """

    state: Literal["starting", "training", "done", "failed", "cancelled"] = "starting"
    fraction: float = 0
    seconds: float = 0
    seconds_left: float | None = None
    losses: list[tuple[int, float]] = []
    message: str = ""

    @property
    def is_running(self) -> bool:
        return self.state in ("starting", "training")


def read_record(kind: type[R], path: Path, remedy: str = "its folder") -> R:
    with _reading(path, remedy):
        return kind.model_validate_json(path.read_bytes())


def read_shared(kind: type[R], path: Path) -> R:
    """For large records that every click reads. The same content is parsed only once."""
    with _reading(path, "its folder"):
        return cast(R, _parsed(kind, path.read_bytes()))


def forget_records() -> None:
    _parsed.cache_clear()


@functools.lru_cache(maxsize=64)
def _parsed(kind: type[Record], content: bytes) -> Record:
    return kind.model_validate_json(content)


@contextlib.contextmanager
def _reading(path: Path, remedy: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise InputError(
            f"'{path}' is missing or damaged. Restore it from a backup, or delete {remedy}."
        ) from error


def write_record(record: Record, path: Path) -> None:
    write_atomically(path, record.model_dump_json().encode())


def as_parquet(table: pd.DataFrame) -> bytes:
    """With checksums, so that a damaged cell cannot pass for data."""
    return table.to_parquet(index=False, write_page_checksum=True)
