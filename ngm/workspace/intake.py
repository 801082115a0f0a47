"""Bringing a user's file into a workspace: a table, a graph, a model, or an exported project."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import networkx as nx
import pandas as pd

from ngm.errors import InputError, listing
from ngm.graphs.measures import measure_edges
from ngm.graphs.names import match_names
from ngm.tables.column import Column, Kind
from ngm.tables.files import read_table
from ngm.tables.media import hub, reading
from ngm.tables.proposals import media_kind, names_people
from ngm.tables.schema import Schema
from ngm.tables.sources import Source
from ngm.tables.values import Name
from ngm.workspace import starting
from ngm.workspace.archive import import_project, is_project_file
from ngm.workspace.graphs import Origin, SavedGraph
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
        # The project's table keeps the names of any pictures, as their file had them.
        names = {
            c.name: table[c.name].map(str, "ignore")
            for c in model.schema.modelled
            if c.kind == "image"
        }
        plain = table.copy(deep=False)
        for own, values in names.items():
            plain[own] = values
        schema = _schema_of(model, Schema.infer(plain))
        project = Project.create(workspace, name, plain, schema)
        try:
            for column in project.media.lacking(schema):
                values = table[column.name]
                project.media.encode(reading.checked(column, values), values, lambda _: None)
        except BaseException:
            project.delete()
            raise
    _store_model(project, model, table)
    return project


def add_model(project: Project, model: "Model", table: pd.DataFrame | None) -> Job:
    """Keep a model that was trained elsewhere on this table, with its graph, and use it."""
    if table is not None:
        _check_table(model, table)
    return _store_model(project, model, table)


def _store_model(project: Project, model: "Model", table: pd.DataFrame | None) -> Job:
    record, structure = project.record(), model.description.structure
    columns = model.schema if table is None else _schema_of(model, record.columns)
    if table is None or project.media.lacking(columns):
        edges = len(structure.edges)
        graph = SavedGraph(
            structure=structure, weights=[_UNMEASURED] * edges, signs=[0] * edges, origin="uploaded"
        )
    else:
        rows = project.media.swapped_into(table, columns)
        graph = SavedGraph.of(measure_edges(rows, model.graph, columns), "uploaded")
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
            columns=columns,
            graph=graph,
            seed=model.description.seed,
            recipe=recipe,
        )
        files = {Job.MODEL_FILE: model.to_bytes()}
        return Job.store(project.folder, order, Status(state="done", fraction=1), files)


def add_graph(
    project: Project, table: pd.DataFrame, graph: nx.Graph, origin: Origin, name: str = ""
) -> None:
    """Keep a graph that the user brought, and use it."""
    schema = project.record().columns
    matches = match_names(graph, schema.names)
    notes = [f"'{n}' was matched to the column '{c}'." for n, c in matches.items() if n != c]
    # Notes and pictures join once they are encoded, for which the user may have to be asked.
    waiting = {n: kind for n, kind in unused_media(table, schema).items() if n in matches.values()}
    rows = project.media.swapped_into(table, schema)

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
        project.change_schema(table, with_nodes)
    project.graphs.add(saved)
    for node in (node for node, kind in waiting.items() if kind == "text"):
        with contextlib.suppress(InputError):  # the pages then say what is lacking
            if hub.local_folder(encoder := hub.DEFAULTS["text"]):
                starting.encode(
                    project, Column(name=node, kind="text", encoder=encoder), may_download=False
                )


def unused_media(table: pd.DataFrame, schema: Schema) -> dict[Name, Kind]:
    """The left-out columns that seem to hold notes, or the names of pictures."""
    columns = (c for c in schema.left_out if c.name in table)
    kinds = {
        c.name: media_kind(table[c.name]) for c in columns if not names_people(c, table[c.name])
    }
    return {name: kind for name, kind in kinds.items() if kind is not None}


def with_newer_table(project: Project, name: str, table: pd.DataFrame) -> Project:
    """A new project with this one's columns, graphs and scenarios, as far as they still fit.

    The models stay behind, with the rows that they learned from.
    """
    old, schema, notes = project.record(), Schema.infer(table), list[str]()
    parts, before = old.columns.parts, project.table()
    earlier = {column.name: column for column in old.columns.columns}

    def carried(column: Column) -> Column:
        if (own := earlier.get(column.name)) is None:
            notes.append(f"'{column.name}' is new.")
        elif own.kind == "left out":
            return own if old.columns.is_chosen(own.name) and own.name not in parts else column
        elif own.encoder:
            notes.append(f"'{column.name}' must be encoded again before it is used.")
        else:
            if own.kind == "number":  # a value that the user saw and kept is no code
                seen = set(before[own.name].dropna()) if own.name in before else set()
                if codes := tuple(c for c in column.missing if c not in {*seen, *own.missing}):
                    notes.append(f"In '{own.name}', {listing(codes)} now counts as not recorded.")
                    own = own.changed(missing=own.missing + codes)
            if own.kind == "ordered" and (new := _new_states(own, table[own.name])):
                notes.append(f"'{own.name}' has the new {listing(new)}. Set its order again.")
                own = own.changed(kind="category")
            try:
                return Schema(columns=(own,)).applied_to(table[[own.name]]).columns[0]
            except InputError as error:
                notes.append(f"'{column.name}' was proposed anew. {error}")
        return column

    schema = Schema(columns=tuple(map(carried, schema.columns)), weight=old.columns.weight)
    for own in (own for own in earlier.values() if own.parts and own.is_in(table)):
        schema = schema.with_embedding(own.name, own.parts)
    gone = (name for name, own in earlier.items() if not own.is_in(table))
    notes += [f"'{name}' is no longer in the table." for name in gone]
    schema, graphs = schema.applied_to(table), []
    for graph in old.graphs:
        try:
            graphs.append(graph.with_columns(table, schema))
        except InputError as error:
            notes.append(f"The graph '{graph.name}' was not carried over. {error}")
    kept = {"warnings": notes, "given_names": old.given_names}
    newer = Project.create(project.workspace, name, table, schema, graphs, **kept)
    with contextlib.suppress(InputError):  # a damaged notebook is no reason to refuse the table
        newer.cases.take_over(project.cases.notebook())
    return newer


def _new_states(column: Column, values: pd.Series) -> list[object]:
    return [
        state for state in column.cleaned(values).dropna().unique() if state not in column.states
    ]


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
    for column in (c for c in model.schema.modelled if c.parts and c.name not in tables.names):
        schema = schema.with_embedding(column.name, column.parts)
    for column in schema.modelled:
        schema = schema.with_kind(column.name, "left out")
    if (weight := model.schema.weight) is not None:
        schema = schema.with_weight(weight.column, weight.kind)
    own = {column.name: column for column in model.schema.modelled}
    return schema.changed(columns=tuple(own.get(c.name, c) for c in schema.columns))
