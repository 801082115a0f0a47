"""The subcommands that start from a table."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import ngm
from ngm.cli import options as o
from ngm.cli import output
from ngm.wording import count

if TYPE_CHECKING:
    from collections.abc import Callable

    from ngm.models.base import Model

_CLASSES = {
    "ngm": "NGM",
    "understudy": "Understudy",
    "bayesian": "BayesianNetwork",
    "published": "PublishedNGM",
}
_MOST_STATES = 6


def columns(
    table: o.Table,
    out: Annotated[Path | None, o.out("Write the schema as JSON, to edit for --schema.")] = None,
    weight: Annotated[
        str | None, Option(metavar="COLUMN", help="Weight the rows by this survey weight.")
    ] = None,
    counts: Annotated[
        str | None, Option(metavar="COLUMN", help="The number of patients in each row.")
    ] = None,
    text: Annotated[
        list[str] | None, Option(metavar="COLUMN[=ENCODER]", help="Model these notes.")
    ] = None,
    image: Annotated[
        list[str] | None, Option(metavar="COLUMN[=ENCODER]", help="Model these --pictures.")
    ] = None,
    embedding: Annotated[
        list[str] | None, Option(metavar="NAME=PREFIX", help="Join the columns that begin so.")
    ] = None,
    schema: o.SchemaFile = None,
    leave_out: o.LeaveOut = None,
    sheet: o.Sheet = None,
    catalog: o.Catalog = None,
    pictures: o.Pictures = None,
    as_json: o.Json = False,
) -> None:
    """Show how a table's columns would be modelled."""
    from ngm.cli.inputs import column, table_and_schema, with_pictures
    from ngm.tables.values import label

    output.check_target(out, [table], [".json"])
    if weight and counts:
        raise ngm.InputError("Give --weight or --counts, and not both.")
    rows, own = table_and_schema(
        table, sheet, catalog, schema, leave_out, None if image else pictures
    )
    for kind, words in [*(("text", w) for w in text or []), *(("image", w) for w in image or [])]:
        written, _, encoder = words.partition("=")
        own = own.with_kind(
            chosen := column(written, own.names), "text" if kind == "text" else "image"
        )
        own = own.with_encoder(chosen, encoder) if encoder else own
    rows = with_pictures(rows, own, pictures) if image else rows
    for written, _, prefix in (words.partition("=") for words in embedding or []):
        own = own.with_embedding(written, [n for n in rows if str(n).startswith(prefix or written)])
    if name := weight or counts:
        own = own.with_weight(column(name, own.names), "survey" if weight else "count")
    own = own.applied_to(rows)
    if out is not None:
        own.save(out)
    lines = []
    for c in (*own.modelled, *own.left_out):
        states = ", ".join(map(label, c.states[:_MOST_STATES])) + "…" * (
            len(c.states) > _MOST_STATES
        )
        about = [states * (c.kind != "left out"), c.changes, c.reason]
        lines.append([c.name, c.kind, "; ".join(filter(None, about))])
    output.notes(notes := rows.attrs["notes"])
    content = {"rows": len(rows), **own.model_dump(mode="json"), "notes": notes}
    output.result(as_json, content, f"{count(len(rows), 'row')}\n{output.aligned(lines)}")


def recover(
    table: o.Table,
    out: Annotated[
        Path | None, o.out("Write it as .csv, .dot, .dagitty, .graphml or .html.")
    ] = None,
    method: Annotated[o.Method, Option(help="Direct links, uGLAD, or arrows.")] = o.Method.ci,
    score: Annotated[str | None, Option(metavar="aic|bic", help="For tabu.")] = None,
    threshold: Annotated[float | None, Option(help="The weakest link to keep, 0 to 1.")] = None,
    resamples: Annotated[int, Option(help="Bootstrap samples, for each link's stability.")] = 0,
    schema: o.SchemaFile = None,
    leave_out: o.LeaveOut = None,
    sheet: o.Sheet = None,
    catalog: o.Catalog = None,
    pictures: o.Pictures = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Find which columns bear on each other."""
    from ngm.cli.inputs import table_and_schema
    from ngm.export import WRITERS
    from ngm.graphs.structure import edges_of
    from ngm.viewer.scene import spelled

    output.check_target(out, [table], WRITERS)
    rows, own = table_and_schema(table, sheet, catalog, schema, leave_out, pictures)
    output.notes(notes := rows.attrs["notes"] + own.notes)
    settings: dict[str, Any] = {"score": score, "threshold": threshold, "resamples": resamples}
    with output.progress("Finding the graph") as show:
        graph = ngm.recover_graph(
            rows, method.value, schema=own, seed=seed, on_progress=show, **settings
        )
    edges = [{"from": a, "to": b, **graph[a][b], "kind": kind} for a, b, kind in edges_of(graph)]
    summary = f"{count(len(edges), 'link')} among {count(len(graph), 'column')}"
    if out is not None:
        ngm.write_graph(graph, out)
        text = f"Wrote {summary} to {out}."
    else:
        lines = [[spelled(e["from"], e["to"], e["kind"]), f"{e['weight']:.2f}"] for e in edges]
        text = f"{summary}, with their strength from 0 to 1:\n{output.aligned(lines)}"
    output.result(as_json, {"nodes": list(graph), "edges": edges, "notes": notes}, text)


def fit(
    table: o.Table,
    out: Annotated[Path, o.out("The model's file, ending in .ngm.")],
    graph: o.GraphFile = None,
    kind: o.ModelKind = o.Kind.ngm,
    schema: o.SchemaFile = None,
    leave_out: o.LeaveOut = None,
    sheet: o.Sheet = None,
    catalog: o.Catalog = None,
    pictures: o.Pictures = None,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    as_json: o.Json = False,
) -> None:
    """Train a model, and save it. Under torchrun, the processes share the work."""
    from ngm.cli.inputs import table_and_schema
    from ngm.graphs.names import matched
    from ngm.models.parallel import agreed, shared_training

    output.check_target(out, [table, graph], [".ngm"])
    links = None if graph is None else ngm.read_graph(graph)
    rows, own = table_and_schema(table, sheet, catalog, schema, leave_out, pictures)
    notes = list(rows.attrs["notes"])
    if links is not None:
        links, own = matched(rows, links, own)
        alone = [c.name for c in own.modelled if c.name not in links or not links.degree(c.name)]
        notes += [f"'{name}' has no link in the graph, so nothing moves it." for name in alone]
    output.notes(notes := notes + own.notes)
    with shared_training(device) as place:
        if links is None:
            with output.progress("Finding the graph") as show:
                settings: dict[str, Any] = {"schema": own, "seed": seed, "on_progress": show}
                links = agreed(lambda: ngm.recover_graph(rows, _method(kind), **settings))
        on_device = {} if kind == o.Kind.bayesian else {"device": place}
        with output.progress("Training") as show:
            model = _fit(kind)(rows, links, schema=own, seed=seed, on_progress=show, **on_device)
    if not output.is_first_process():
        return
    model.save(out)
    content = {
        "file": out,
        "kind": model.KIND,
        "rows": model.description.rows,
        "columns": model.variables,
        "left_out": model.description.left_out,
        "links": len(model.description.structure.edges),
        "notes": notes,
    }
    size = f"{count(model.description.rows, 'row')} and {count(len(model.variables), 'column')}"
    output.result(as_json, content, f"Wrote the {model.TITLE} of {size} to {out}.")


def validate(
    table: o.Table,
    outcome: Annotated[str, Argument(help="The column to predict.")],
    out: Annotated[Path | None, o.out("Write each scored row's predictions as .csv.")] = None,
    graph: o.GraphFile = None,
    kind: o.ModelKind = o.Kind.ngm,
    state: o.State = None,
    predictor: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Predict only from these. Repeat for more.")
    ] = None,
    folds: Annotated[int | None, Option(metavar="N", help="1 holds out a fifth.")] = None,
    patient: Annotated[
        str | None, Option(metavar="COLUMN", help="Keep each patient's rows together.")
    ] = None,
    test: Annotated[Path | None, Option(metavar="FILE", help="A second table to test on.")] = None,
    schema: o.SchemaFile = None,
    leave_out: o.LeaveOut = None,
    sheet: o.Sheet = None,
    catalog: o.Catalog = None,
    pictures: o.Pictures = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Predict an outcome in unseen rows, beside other methods."""
    from ngm.cli import inputs
    from ngm.storage import write_atomically
    from ngm.tables.export import csv_bytes

    output.check_target(out, [table, graph, test], [".csv"])
    rows, own = inputs.table_and_schema(table, sheet, catalog, schema, leave_out, pictures)
    output.notes(notes := rows.attrs["notes"] + own.notes)
    target = inputs.column(outcome, own.names)
    second = test and ngm.read_table(test, catalog=catalog, schema=own)
    with output.progress("Validating") as show:
        found = ngm.validate(
            rows,
            target,
            _method(kind) if graph is None else ngm.read_graph(graph),
            state=state and inputs.state(state, own[target].states),
            predictors=predictor and [inputs.column(name, own.names) for name in predictor],
            folds=folds,
            patient=patient and inputs.column(patient, own.names),
            test=None if second is None else inputs.with_pictures(second, own, pictures),
            fit=_fit(kind),
            schema=own,
            seed=seed,
            on_progress=show,
        )
    if out is not None:
        write_atomically(out, csv_bytes(found.numbered_predictions))
    content = found.model_dump(mode="json", exclude={"points", "by_row"})
    output.result(as_json, content | {"notes": found.notes + notes}, str(found))


def _method(kind: o.Kind) -> str:
    return "tabu" if kind == o.Kind.bayesian else "ci"


def _fit(kind: o.Kind) -> "Callable[..., Model]":
    return getattr(ngm, _CLASSES[kind]).fit
