"""Making a project from a user's file: a table, a model, or an exported project."""

import contextlib
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import pandas as pd

from ngm.errors import InputError
from ngm.graphs.measures import measure_edges
from ngm.tables.column import Column
from ngm.tables.files import read_table
from ngm.tables.schema import Schema
from ngm.tables.sources import Source
from ngm.workspace.archive import import_project, is_project_file
from ngm.workspace.graphs import SavedGraph
from ngm.workspace.jobs import Job
from ngm.workspace.projects import Project
from ngm.workspace.records import Order, Recipe, Status

if TYPE_CHECKING:
    from ngm.models.base import Model

_UNMEASURED = 0.3  # a link's drawn strength, where there is no table to measure it in


def open_file(
    workspace: Path,
    name: str,
    file: BinaryIO,
    sheet: str | None = None,
    catalog: Source | None = None,
) -> Project:
    if is_project_file(file):
        return import_project(workspace, file)
    start = file.read(10)
    file.seek(0)
    if start[4:] == b'\0\0\0\0{"' or name.lower().endswith(".ngm"):  # as safetensors begins
        from ngm.models.loading import load

        return project_of(workspace, name, load(file))
    table = read_table(file, sheet=sheet, catalog=catalog)
    return Project.create(workspace, f"{name} ({sheet})" if sheet else name, table)


def project_of(
    workspace: Path, name: str, model: "Model", table: pd.DataFrame | None = None
) -> Project:
    """A project around a trained model. Without its table, it can only be asked."""
    if table is None:
        project = Project.without_table(workspace, name, model.schema, model.description.rows)
    else:
        _check_table(model, table)
        project = Project.create(workspace, name, table, _schema_of(model, Schema.infer(table)))
    add_model(project, model, table)
    return project


def add_model(project: Project, model: "Model", table: pd.DataFrame | None) -> Job:
    """Keep a model that was trained elsewhere on this table, with its graph, and use it."""
    record, structure = project.record(), model.description.structure
    if table is None:
        edges = len(structure.edges)
        graph = SavedGraph(
            structure=structure, weights=[_UNMEASURED] * edges, signs=[0] * edges, origin="uploaded"
        )
        columns = model.schema
    else:
        _check_table(model, table)
        columns = _schema_of(model, record.columns)
        graph = SavedGraph.of(measure_edges(table, model.graph, columns), "uploaded")
    same = (own for own in record.graphs if own.structure == graph.structure)
    graph = next(same, None) or project.graphs.add(graph.changed(name="The model's graph"))
    settings: Any = model.settings
    recipe = Recipe.model_validate(
        {
            "kind": model.KIND,
            "structure": settings.get("structure") if model.KIND == "understudy" else None,
            "options": getattr(model, "options", None),
        }
    )
    with project.numbering() as number:
        order = Order(
            number=number,
            created=datetime.now(UTC),
            columns=columns,
            graph=graph,
            seed=model.description.seed,
            recipe=recipe,
        )
        files = {Job.MODEL_FILE: model.to_bytes()}
        return Job.store(project.folder, order, Status(state="done", fraction=1), files)


def with_newer_table(project: Project, name: str, table: pd.DataFrame) -> Project:
    """A new project with this one's columns, graphs and scenarios, as far as they still fit.

    The models stay behind, with the rows that they learned from.
    """
    old, schema, notes = project.record(), Schema.infer(table), list[str]()
    earlier = {column.name: column for column in old.columns.columns}

    def carried(column: Column) -> Column:
        if (own := earlier.get(column.name)) is None:
            notes.append(f"'{column.name}' is new.")
        elif own.kind == "left out":
            return own if old.columns.is_chosen(own.name) else column
        else:
            if own.kind == "number":
                own = own.changed(missing=tuple(dict.fromkeys(own.missing + column.missing)))
            try:
                return Schema(columns=(own,)).applied_to(table[[own.name]]).columns[0]
            except InputError as error:
                notes.append(f"'{column.name}' was proposed anew. {error}")
        return column

    schema = Schema(columns=tuple(map(carried, schema.columns)), weight=old.columns.weight)
    notes += [f"'{own}' is no longer in the table." for own in earlier if own not in table]
    schema, graphs = schema.applied_to(table), []
    for graph in old.graphs:
        try:
            graphs.append(graph.with_columns(table, schema))
        except InputError as error:
            notes.append(f"The graph '{graph.name}' was not carried over. {error}")
    table = table.copy(deep=False)
    table.attrs = table.attrs | {"notes": [*notes, *table.attrs.get("notes", [])]}
    newer = Project.create(project.workspace, name, table, schema, graphs)
    with contextlib.suppress(InputError):  # a damaged notebook is no reason to refuse the table
        newer.cases.take_over(project.cases.notebook())
    return newer


def _check_table(model: "Model", table: pd.DataFrame) -> None:
    if not model.learned_from(table):
        raise InputError(
            "The model learned from other rows or columns than this table's. Open it with its own "
            "table, or by itself."
        )


def _schema_of(model: "Model", tables: Schema) -> Schema:
    """The model's columns, in the table's order."""
    if tables.models_like(model.schema):
        return tables
    schema = tables.with_weight(None)
    for column in schema.modelled:
        schema = schema.with_kind(column.name, "left out")
    if (weight := model.schema.weight) is not None:
        schema = schema.with_weight(weight.column, weight.kind)
    own = {column.name: column for column in model.schema.modelled}
    return schema.changed(columns=tuple(own.get(c.name, c) for c in schema.columns))
