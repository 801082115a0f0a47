"""The answer card and the tables of scenarios and scores. The templates escape all users' text."""

import functools
import math
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import pandas as pd

from ngm.analysis.validation.result import Validation
from ngm.tables.conditions import described
from ngm.tables.values import label
from ngm.wording import count, percent

if TYPE_CHECKING:
    from ngm.analysis.answers import Answer
    from ngm.analysis.outcomes import Outcome
    from ngm.analysis.scenarios import Scenario

TEMPLATES = Path(__file__).with_name("templates")
_ROWS_TO_JUDGE_BY = 10

# Each score's heading, what it means, and its format.
SCORES = {
    "log_loss": ("Log loss", "lower is better", "{:.4f}"),
    "brier": ("Brier score", "lower is better", "{:.4f}"),
    "roc_auc": ("ROC area", "0.5 is chance", "{:.3f}"),
    "average_precision": ("Precision-recall area", "higher is better", "{:.3f}"),
    "predicted": ("Mean estimate", "observed: {observed:.2%}", "{:.2%}"),
    "rmse": ("RMSE", "lower is better", "{:,.4g}"),
    "mae": ("Mean absolute error", "lower is better", "{:,.4g}"),
    "coverage": ("Inside its 90% range", "should be 90%", "{:.1%}"),
}


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(**values)


def styles() -> str:
    return (TEMPLATES / "parts.css").read_text(encoding="utf-8")


def answer_card(answer: "Answer", most_reasons: int = 6, fewest_rows: int = 1) -> str:
    widest = max(answer.why["move"].abs().max(), 1e-9) if len(answer.why) else 1
    worth = answer.next[answer.next["share"] >= 0.002].head(5)
    return render(
        "answer.html",
        answer=answer,
        most=most_reasons,
        widest=widest,
        worth=worth,
        fewest_rows=fewest_rows,
        rows_to_judge_by=_ROWS_TO_JUDGE_BY,
    )


def scenario_table(
    outcome: "Outcome", scenarios: Mapping[Hashable, "Scenario"], compared: pd.DataFrame
) -> str:
    """`compared` comes from `compare_scenarios`."""
    figures = compared[["estimate", "low", "high"]]
    least, most = figures.min(axis=None) if outcome.is_number else 0, figures.max(axis=None)
    most = 1 if most > 0.6 and not outcome.is_number else most
    places = (100 * (figures - least) / ((most - least) or 1)).fillna(0).round(1)
    rows = zip(scenarios.items(), compared.itertuples(), places.itertuples(), strict=True)
    return render("scenarios.html", outcome=outcome, rows=list(rows), ends=(least, most))


def score_table(validation: Validation) -> str:
    return render("scores.html", validation=validation, scores=score_columns(validation.figures))


def score_columns(by_model: Mapping[str, Mapping[str, float | None]]) -> dict[str, tuple[str, ...]]:
    first = next(iter(by_model.values()))
    return {
        key: (heading, meaning.format(**first), form)
        for key, (heading, meaning, form) in SCORES.items()
        if key in first
    }


def _ratio(value: float) -> str:
    if math.isnan(value) or value > 1_000:
        return "–" if math.isnan(value) else ">1,000"
    return f"{value:.2f}" if value < 10 else f"{value:.0f}"


def _score(value: float | None, form: str) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if value >= 1_000 else form.format(value)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "label": label, "ratio": _ratio, "score": _score}
    environment.globals |= {"count": count, "described": described, "is_blank": math.isnan}
    return environment
