"""One printable HTML file that needs nothing else."""

import hashlib
import os
import platform
from collections.abc import Hashable, Mapping, Sequence
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ngm.analysis.answers import explain
from ngm.analysis.comparison import Comparison
from ngm.analysis.disagreement import AGREE
from ngm.analysis.outcomes import Outcome
from ngm.analysis.scenarios import Scenario, compare_scenarios, named_scenarios
from ngm.analysis.scores import check_rows
from ngm.analysis.validation.result import Validation
from ngm.errors import InputError
from ngm.graphs.measures import measure_edges
from ngm.graphs.structure import edges_of
from ngm.models.base import Model
from ngm.report import parts
from ngm.report.drawing import graph_svg, plot_svg
from ngm.report.plots import dependency_plot, validation_plots
from ngm.storage import write_atomically
from ngm.tables.encoding import Coding
from ngm.tables.values import Name, label
from ngm.viewer.scene import spelled
from ngm.wording import number, percent

_LIBRARIES = ["ngm-dashboard", "torch", "pandas", "numpy", "scipy", "scikit-learn", "pyagrum"]
_FEWEST_ROWS = 5  # the rate of fewer would tell a reader of single patients
_MOST_STATES, _MOST_PAIRS, _MOST_PLOTS, _MOST_REASONS = 6, 10, 2, 12


def write_report(
    path: str | os.PathLike[str], model: Model, table: pd.DataFrame, **contents: Any
) -> None:
    """Write the report on a model and the table that it learned from; see `report_html`."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError("End the report's file name in .html. Print it from there for a PDF.")
    write_atomically(path, report_html(model, table, **contents).encode())


def report_html(
    model: Model,
    table: pd.DataFrame,
    *,
    title: str = "Report",
    outcome: Name | None = None,
    state: object = None,
    scenarios: Mapping[Hashable, Scenario | Mapping[Name, object]] | None = None,
    causal: bool = False,
    others: Mapping[Hashable, Model] | None = None,
    comparison: Comparison | None = None,
    validations: Sequence[Validation] = (),
    settings: Mapping[str, object] | None = None,
    brief: bool = False,
    warning: str = "",
) -> str:
    """Each scenario gets the answer card of `explain`. `settings` are added to the methods.

    A `brief` report has only the answers and their source. A `warning` stands above all else.
    """
    check_rows(model, table)
    if not model.learned_from(table):
        raise InputError(
            "The model learned from other rows. Give the table that it was trained on."
        )
    validations = [validations] if isinstance(validations, Validation) else validations
    if foreign := [own.outcome for own in validations if own.outcome not in model.variables]:
        raise InputError(f"The model has no '{foreign[0]}'. Give only validations of its table.")
    if scenarios and outcome is None:
        raise InputError("Scenarios need an outcome to be answered for. Give outcome=.")
    cards, side_by_side = {}, ""
    if outcome is not None:
        named = named_scenarios(scenarios or {"Everyone": {}})
        compared = compare_scenarios(model, outcome, named, state=state)
        for (name, scenario), problem in zip(named.items(), compared["problem"], strict=True):
            try:
                given = model, outcome, scenario.evidence, scenario.do
                answer = explain(*given, state=state, table=table, others=others, causal=causal)
                cards[name] = scenario, parts.answer_card(answer, _MOST_REASONS, _FEWEST_ROWS), ""
            except InputError:
                cards[name] = scenario, "", problem
        if len(named) > 1:
            asked = Outcome.of(model.coding(outcome), state)
            side_by_side = parts.scenario_table(asked, named, compared)
    sections = {} if brief else _details(model, table, comparison, validations)
    return parts.render(
        "report.html",
        title=title,
        styles=parts.styles(),
        made=datetime.now().astimezone(),
        model=model,
        cards=cards,
        side_by_side=side_by_side,
        methods=_methods(model, table, brief) | dict({} if brief else settings or {}),
        brief=brief,
        warning=warning,
        **sections,
    )


def _details(
    model: Model,
    table: pd.DataFrame,
    comparison: Comparison | None,
    validations: Sequence[Validation],
) -> dict[str, object]:
    graph = measure_edges(table, model.graph, model.schema)
    return {
        "columns": [(coding, _summary(coding)) for coding in model.codings],
        "graph": graph_svg(graph, model.variables),
        "links": _links(graph),
        "comparison": comparison and _comparison(comparison),
        "validations": [
            (own, parts.score_table(own), list(map(plot_svg, validation_plots(own))))
            for own in validations
        ],
    }


def _summary(coding: Coding) -> str:
    if coding.reduction is not None:
        size = len(coding.reduction.weights)
        return f"{size:,} numbers, modelled as {len(coding.reduction.offsets)}"
    if coding.bins is not None:
        column = Outcome.of(coding)
        if coding.seconds:
            return f"Dates around {column.words(column.base_rate)}"
        mean, spread = (number(x, column.spread) for x in (column.base_rate, column.spread))
        return f"Mean {mean}, standard deviation {spread}"
    shares = coding.shares
    shown = [cell for cell in coding.display_order if cell in np.argsort(-shares)[:_MOST_STATES]]
    words = [f"{label(coding.states[cell])}: {percent(shares[cell])}" for cell in shown]
    return "; ".join(words + [f"{coding.size - len(shown)} more"] * (coding.size > len(shown)))


def _links(graph: nx.Graph) -> list[str]:
    """Such as "a → b, c": each variable's links of one kind together."""
    groups: dict[tuple[Name, str], list[str]] = {}
    for source, target, kind in edges_of(graph):
        groups.setdefault((source, kind), []).append(str(target))
    return [spelled(source, ", ".join(own), kind) for (source, kind), own in groups.items()]


def _comparison(comparison: Comparison) -> dict[str, object] | None:
    if len(comparison.models) < 2:
        return None
    pairs, first = comparison.pairs, next(iter(comparison.models.values()))
    top = pairs.sort_values("verdict", key=lambda verdicts: verdicts == AGREE, kind="stable")
    plots = [
        dependency_plot(comparison, Outcome.of(first.coding(pair.target)), pair.on)
        for pair in top.head(_MOST_PLOTS).itertuples()
    ]
    return {
        "models": list(comparison.models),
        "counts": pairs["verdict"].value_counts(),
        "pairs": top.head(_MOST_PAIRS),
        "plots": list(map(plot_svg, plots)),
    }


def _methods(model: Model, table: pd.DataFrame, brief: bool) -> dict[str, object]:
    as_csv = table.to_csv(index=False, lineterminator="\n").encode()
    versions = [f"Python {platform.python_version()}", *(f"{n} {version(n)}" for n in _LIBRARIES)]
    source: dict[str, object] = {
        "Data hash (SHA-256 of the table as CSV)": hashlib.sha256(as_csv).hexdigest()
    }
    return (
        source
        if brief
        else source
        | {
            "Model hash (SHA-256 of its file)": hashlib.sha256(model.to_bytes()).hexdigest(),
            "Model": model.TITLE,
            "How the columns were read": " ".join(model.schema.changes) or "As they are",
            "Seed": model.description.seed,
            "Settings": ", ".join(
                f"{name} = {label(value)}" for name, value in model.settings.items()
            ),
            "Versions that made this report": ", ".join(versions),
        }
    )
