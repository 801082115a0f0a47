"""The JSON records of a workspace."""

from datetime import datetime
from pathlib import Path
from typing import Literal, Self, TypeVar

import networkx as nx

from ngm.errors import InputError
from ngm.graphs.structure import Structure
from ngm.models.published.options import PublishedOptions
from ngm.storage import write_atomically
from ngm.tables.schema import Name, Record, Schema, State

R = TypeVar("R", bound=Record)


class SavedGraph(Record):
    """A project's graph. `weights` and `signs` follow the order of `structure.edges`."""

    structure: Structure
    weights: list[float]
    signs: list[int]
    origin: Literal["recovered", "uploaded", "sample"]
    notes: list[str] = []

    @classmethod
    def of(
        cls,
        measured: nx.Graph,
        origin: Literal["recovered", "uploaded", "sample"],
        notes: list[str],
    ) -> Self:
        structure = Structure.of(measured)
        edges = [measured[structure.names[a]][structure.names[b]] for a, b, _ in structure.edges]
        return cls(
            structure=structure,
            weights=[edge["weight"] for edge in edges],
            signs=[edge["sign"] for edge in edges],
            origin=origin,
            notes=notes,
        )


class ProjectRecord(Record):
    name: str
    created: datetime
    rows: int
    notes: list[str]
    columns: Schema
    graph: SavedGraph | None = None


class Case(Record):
    """The findings last set on a project."""

    findings: list[tuple[Name, State]] = []


class Recipe(Record):
    """Which model to train. `structure` is an understudy's, and `options` a published NGM's."""

    kind: Literal["ngm", "understudy", "bayesian", "published"] = "ngm"
    structure: Literal["reg", "cor"] | None = None
    options: PublishedOptions | None = None


class Order(Record):
    """What a job was asked to train on."""

    number: int
    created: datetime
    columns: Schema
    graph: SavedGraph
    seed: int
    recipe: Recipe = Recipe()

    @property
    def finds_own_graph(self) -> bool:
        """A Bayesian network needs arrows, which a recovered graph does not have."""
        return self.recipe.kind == "bayesian" and self.graph.origin == "recovered"


class Status(Record):
    """Where a job stands. `losses` pairs a step with its held-out loss."""

    state: Literal["starting", "training", "done", "failed", "cancelled"] = "starting"
    fraction: float = 0
    seconds: float = 0
    seconds_left: float | None = None
    losses: list[tuple[int, float]] = []
    message: str = ""

    @property
    def is_running(self) -> bool:
        return self.state in ("starting", "training")


def read_record(kind: type[R], path: Path) -> R:
    try:
        return kind.model_validate_json(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(
            f"'{path}' is missing or damaged. Restore it from a backup, or delete its folder."
        ) from error


def write_record(record: Record, path: Path) -> None:
    write_atomically(path, record.model_dump_json().encode())
