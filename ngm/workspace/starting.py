"""Starting each kind of background work in a project, in place of any that it outdates."""

import pandas as pd

from ngm.errors import InputError
from ngm.graphs.recovery.rules import Recovery
from ngm.tables.column import Column
from ngm.tables.schema import Schema
from ngm.workspace.graphs import SavedGraph
from ngm.workspace.jobs import (
    ComparisonJob,
    EncodingJob,
    Job,
    Search,
    SynthesisJob,
    ValidationJob,
)
from ngm.workspace.projects import Project
from ngm.workspace.records import (
    ComparisonOrder,
    EncodingOrder,
    Order,
    Recipe,
    SearchOrder,
    SynthesisOrder,
    ValidationOrder,
    as_parquet,
)


def encode(
    project: Project,
    column: Column,
    may_download: bool,
    archive: bytes | None = None,
    folder: str = "",
) -> None:
    """Model a column of notes or pictures, once a background task has encoded it."""
    is_stored = project.media.path(column).exists()
    if is_stored and (archive or folder):
        orders = (job.order().columns.modelled for job in project.jobs())
        if any(project.media.path(c) == project.media.path(column) for own in orders for c in own):
            raise InputError(
                f"A model learned from the present pictures of '{column.name}'. Delete it "
                "first, or upload the table again as a new project."
            )
    elif is_stored and column.kind == "image":
        project.change_schema(project.table(), lambda schema: schema.with_column(column))
        return
    for earlier in project.encodings():
        if earlier.order().column.name == column.name:
            earlier.delete()
    order = EncodingOrder(
        column=column, may_download=may_download, folder="" if archive else folder
    )
    EncodingJob.start(
        project.folder, order, files={EncodingJob.ARCHIVE_FILE: archive} if archive else {}
    )


def search(project: Project, recovery: Recovery) -> Search:
    """Start recovering a graph in the background."""
    columns = project.record().columns
    recovery.check(columns)
    for earlier in project.searches():
        if not earlier.status().is_running:
            earlier.delete()
    return Search.start(project.folder, SearchOrder(columns=columns, recovery=recovery))


def train(
    project: Project, table: pd.DataFrame, seed: int = 0, recipe: Recipe | None = None
) -> Job:
    """Start a background job on the graph in use, recovering one first if there is none."""
    if any(task.status().is_running for task in project.encodings()):
        raise InputError("A column's notes or pictures are still being read. Train after that.")
    record = project.record()
    graph = record.graph or project.graphs.add(
        SavedGraph.recovered(
            project.media.swapped_into(table, record.columns), record.columns, Recovery()
        )
    )
    return train_on(project, graph, record.columns, seed, recipe)


def train_on(
    project: Project,
    graph: SavedGraph,
    columns: Schema,
    seed: int = 0,
    recipe: Recipe | None = None,
    stands_aside: bool = False,
    alongside: int = 0,
) -> Job:
    with project.numbering() as number:
        order = Order(
            number=number,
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
        return Job.start(project.folder, order, alongside)


def compare(project: Project, order: ComparisonOrder) -> ComparisonJob:
    """Start a comparison in the background, in place of any earlier one of the same models."""
    for earlier in project.comparisons():
        is_orphan = not all(job.order_path.exists() for job in earlier.jobs())
        is_same = set(earlier.order().models) in (set(order.models), set())
        if (is_orphan or is_same) and not earlier.status().is_running:
            earlier.delete()
    return ComparisonJob.start(project.folder, order)


def validate(
    project: Project, order: ValidationOrder, test: pd.DataFrame | None = None
) -> ValidationJob:
    files = {} if test is None else {ValidationJob.TEST_FILE: as_parquet(test)}
    return ValidationJob.start(project.folder, order, files=files)


def synthesize(project: Project, order: SynthesisOrder) -> SynthesisJob:
    """Start it in place of any earlier file, or any earlier check."""
    for earlier in project.syntheses():
        if bool(earlier.order().suffix) == bool(order.suffix):
            earlier.delete()
    return SynthesisJob.start(project.folder, order)
