"""The subcommands that start from a trained model."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import ngm
from ngm.cli import options as o
from ngm.cli import output
from ngm.wording import count, percent

if TYPE_CHECKING:
    import pandas as pd

    from ngm.models.beliefs import Belief
    from ngm.tables.encoding import Coding

_TABLES = [".csv", ".parquet", ".xlsx"]
_TO_FILE = "Write .csv, .parquet or .xlsx. Default: CSV on standard output."


def query(
    model: o.ModelFile,
    findings: o.Findings = None,
    do: o.Do = None,
    target: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Show only this. Repeat for more.")
    ] = None,
    level: o.Level = 0.9,
    as_json: o.Json = False,
) -> None:
    """Show what a model expects, given some findings."""
    from ngm.cli import inputs

    own = ngm.load(model)
    evidence, done = inputs.findings(own, findings), inputs.findings(own, do)
    names = [
        own.variables[own.inputs.plain(inputs.column(n, own.schema.names))] for n in target or []
    ]
    beliefs = own.beliefs(evidence, done)
    figures = {
        name: _figures(beliefs[name], level if own.has_intervals else None)
        for name in names or [name for name in own.plain_variables if name not in evidence | done]
    }
    output.notes(notes := own.caveats(evidence))
    lines: list[list[object]] = [["", "", "Estimate", f"{level:.0%} interval" * own.has_intervals]]
    lines += [line for name, found in figures.items() for line in _lines(own.coding(name), found)]
    warnings = "".join(f"Warning: {problem}\n" for problem in beliefs.problems)
    content = {"beliefs": figures, "level": level, "problems": beliefs.problems, "notes": notes}
    output.result(as_json, content, warnings + output.aligned(lines))


def predict(
    model: o.ModelFile,
    table: o.Table,
    outcome: Annotated[str, Argument(help="The column to predict. The table need not have it.")],
    out: Annotated[Path | None, o.out(_TO_FILE)] = None,
    state: o.State = None,
    level: o.Level = 0.9,
    sheet: o.Sheet = None,
    catalog: o.Catalog = None,
    pictures: o.Pictures = None,
    device: o.Device = "auto",
    as_json: o.Json = False,
) -> None:
    """Add an estimate and its interval to each row of a table."""
    from ngm.analysis.outcomes import Outcome
    from ngm.analysis.scoring import beside
    from ngm.cli import inputs
    from ngm.storage import replacing
    from ngm.tables.export import writer_for

    output.check_target(out, [model, table], _TABLES)
    own = ngm.load(model, device)
    coding = own.coding(inputs.column(outcome, own.schema.names))
    asked = Outcome.of(coding, state and inputs.state(state, coding.column.states))
    rows = ngm.read_table(table, sheet=sheet, catalog=catalog, schema=own.schema)
    write = out and writer_for(out.suffix, len(rows))
    with output.progress("Scoring") as show:
        scored = ngm.score_rows(
            own,
            inputs.with_pictures(rows, own.schema, pictures),
            asked.name,
            state=asked.state,
            level=level,
            on_progress=show,
        )
    done, flagged = int(scored["estimate"].count()), int((scored["problem"] != "").sum())
    summary = f"{asked.title}: {done:,} of {count(len(rows), 'row')} scored."
    summary += f" {count(flagged, 'row')} with a problem." * bool(flagged)
    notes = [*rows.attrs["notes"], *scored.attrs["notes"]]
    content = {"outcome": asked.name, "state": asked.state, "scored": done, "notes": notes}
    output.notes(notes if out else [summary, *notes])
    if rows.attrs["notes"] and table.is_file():
        rows = ngm.read_table(
            table, sheet=sheet, catalog=catalog, schema=own.schema, as_written=True
        )
    joined = beside(rows, scored, asked, level)
    if out and write:
        with replacing(out) as file:
            write([joined], file)
        output.result(as_json, content | {"file": out}, f"{summary} Wrote {out}.")
    elif as_json:
        output.result(True, content | {"rows": _records(scored)}, "")
    else:
        writer_for(".csv", len(rows), for_excel=False)([joined], sys.stdout.buffer)


def sample(
    model: o.ModelFile,
    findings: o.Findings = None,
    rows: Annotated[int, Option("--rows", "-n", metavar="N", help="How many.")] = 1_000,
    out: Annotated[Path | None, o.out(_TO_FILE)] = None,
    do: o.Do = None,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    as_json: o.Json = False,
) -> None:
    """Draw synthetic rows, all with any findings that are given."""
    from ngm.cli import inputs
    from ngm.models.synthesis import Synthesis
    from ngm.tables.export import writer_for

    output.check_target(out, [model], _TABLES)
    own = ngm.load(model, device)
    evidence, done = inputs.findings(own, findings), inputs.findings(own, do)
    if out is not None:
        with output.progress("Drawing rows") as show:
            ngm.write_sample(out, own, rows, evidence, seed, do=done, on_progress=show)
        content = {"file": out, "rows": rows, "columns": own.plain_variables}
        output.result(as_json, content, f"Wrote {count(rows, 'synthetic row')} to {out}.")
    elif as_json:
        output.result(True, {"rows": _records(own.sample(rows, evidence, seed, do=done))}, "")
    else:
        (synthesis := Synthesis(own, rows, evidence, done, None)).warn()
        writer_for(".csv", rows, for_excel=False)(synthesis.batches(seed), sys.stdout.buffer)


def _figures(belief: "Belief", level: float | None) -> dict[str, Any]:
    ends = belief.interval(level).to_dict("records") if level is not None else None
    if belief.is_number:
        figures = {"mean": belief.mean, "std": belief.std, **(ends[0] if ends else {})}
        figures |= {f"p{100 * share:.0f}": belief.quantile(share) for share in (0.1, 0.5, 0.9)}
        return figures | {"not_recorded": belief.not_recorded}
    states = [
        {"state": state, "probability": float(share), **(ends[at] if ends else {})}
        for at, (state, share) in enumerate(zip(belief.values, belief.bars, strict=True))
    ]
    return {"states": states, "not_recorded": belief.not_recorded}


def _lines(coding: "Coding", figures: dict[str, Any]) -> list[list[object]]:
    from ngm.tables.values import label

    def line(title: str, own: dict[str, Any], key: str) -> list[object]:
        words = percent if key == "probability" else lambda x: coding.written(x, figures["std"] / 5)
        if own[key] != own[key]:
            return ["", title, "never recorded", ""]
        span = f"{words(own['low'])} to {words(own['high'])}" if "low" in own else ""
        return ["", title, words(own[key]), span]

    lines = [line(label(own["state"]), own, "probability") for own in figures.get("states", [])]
    lines = lines or [line("mean", figures, "mean")]
    lines[0][0] = coding.column.name
    return lines


def _records(table: "pd.DataFrame") -> list[dict]:
    return table.astype(object).where(table.notna(), None).to_dict("records")
