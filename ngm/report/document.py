"""One printable HTML file that needs nothing else."""

import hashlib
import os
import platform
from collections.abc import Hashable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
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
_DATA_HASH = "Data hash (SHA-256 of the table as CSV)"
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


def report_html(model: Model, table: pd.DataFrame, **contents: Any) -> str:
    """The report as text. `Report.html` lists the contents."""
    return Report(model, table).html(**contents)


class Report:
    """Reports on one model. What takes a pass over its table is worked out once for all."""

    def __init__(self, model: Model, table: pd.DataFrame) -> None:
        check_rows(model, table)
        if not model.learned_from(table):
            raise InputError(
                "The model learned from other rows. Give the table that it was trained on."
            )
        self._model, self._table = model, table

    @cached_property
    def data_hash(self) -> str:
        as_csv = self._table.to_csv(index=False, lineterminator="\n").encode()
        return hashlib.sha256(as_csv).hexdigest()

    @cached_property
    def graph_parts(self) -> dict[str, object]:
        graph = measure_edges(self._table, self._model.graph, self._model.schema)
        return {"graph": graph_svg(graph, self._model.variables), "links": _links(graph)}

    def html(
        self,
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
        """Each scenario gets the answer card of `explain`. `settings` join the methods.

        A `brief` report has only the answers and their source. A `warning` stands above the rest.
        """
        model, table = self._model, self._table
        validations = [validations] if isinstance(validations, Validation) else validations
        if foreign := [own.outcome for own in validations if own.outcome not in model.variables]:
            raise InputError(
                f"The model has no '{foreign[0]}'. Give only validations of its table."
            )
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
                    cards[name] = (
                        scenario,
                        parts.answer_card(answer, _MOST_REASONS, _FEWEST_ROWS),
                        "",
                    )
                except InputError:
                    cards[name] = scenario, "", problem
            if len(named) > 1:
                asked = Outcome.of(model.coding(outcome), state)
                side_by_side = parts.scenario_table(asked, named, compared)
        sections = {} if brief else self._details(comparison, validations)
        return parts.render(
            "report.html",
            title=title,
            styles=parts.styles(),
            made=datetime.now().astimezone(),
            model=model,
            cards=cards,
            side_by_side=side_by_side,
            methods={_DATA_HASH: self.data_hash}
            | ({} if brief else _methods(model) | dict(settings or {})),
            brief=brief,
            warning=warning,
            **sections,
        )

    def _details(
        self, comparison: Comparison | None, validations: Sequence[Validation]
    ) -> dict[str, object]:
        return self.graph_parts | {
            "columns": [(coding, _summary(coding)) for coding in self._model.codings],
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
            return f"From about {column.span(coding.bins.lows[0], coding.bins.highs[-1])}"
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


def _methods(model: Model) -> dict[str, object]:
    versions = [f"Python {platform.python_version()}", *(f"{n} {version(n)}" for n in _LIBRARIES)]
    return {
        "Model hash (SHA-256 of its file)": hashlib.sha256(model.to_bytes()).hexdigest(),
        "Model": model.TITLE,
        "How the columns were read": " ".join(model.schema.changes) or "As they are",
        "Seed": model.description.seed,
        "Settings": ", ".join(
            f"{name.replace('_', ' ')} = {f'{own:.3g}' if isinstance(own, float) else label(own)}"
            for name, own in model.settings.items()
        ),
        "Versions that made this report": ", ".join(versions),
    }
