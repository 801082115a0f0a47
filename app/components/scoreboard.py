"""The trained models side by side, scored on the same held-out rows and questions."""

import html
import math
from collections.abc import Hashable

import pandas as pd
import streamlit as st

from components import recipes, text
from ngm.analysis.ranking import Score, ranking
from ngm.errors import InputError
from ngm.workspace.jobs import Job
from ngm.workspace.projects import Project

_SLIGHT = 0.05  # as a share of what the model gains from the findings
_HEADINGS = [
    "Model",
    "Verdict",
    "Error on unseen rows <small>(log loss; lower is better)</small>",
    "Breaks its graph by <small>(percentage points)</small>",
]


def lacks_score(job: Job) -> bool:
    return not job.score_path.exists() and not job.is_being_checked()


def show(project: Project, jobs: list[Job]) -> None:
    if trained := [job for job in jobs if job.model_path.exists()]:
        checking = sum(map(Job.is_being_checked, trained))
        st.fragment(_show, run_every=2 if checking else None)(project, trained, checking)


def _show(project: Project, jobs: list[Job], were_checking: int) -> None:
    if sum(map(Job.is_being_checked, jobs)) != were_checking:
        st.rerun()
    columns = project.record().columns
    scores: dict[Hashable, Score] = {}
    unranked: dict[str, str] = {}
    for job in jobs:
        try:
            order, score = job.order(), job.score()
        except InputError as error:
            text.notice(str(error), "problem")
            continue
        name = html.escape(recipes.full_title(job))
        if not order.columns.models_like(columns):
            unranked[name] = "Trained on other columns, so it cannot be compared."
        elif score is None:
            unranked[name] = _why_no_score(job)
        else:
            scores[name] = score

    rows = []
    ranked = ranking(scores) if scores else pd.DataFrame()
    for place, (name, row) in enumerate(ranked.iterrows()):
        cells = name, _verdict(row, place, len(ranked)), _loss(row, place), _violation(row)
        rows.append("".join(f"<td>{cell}</td>" for cell in cells))
    rows += [f"<td>{n}</td><td colspan=3>{html.escape(why)}</td>" for n, why in unranked.items()]
    head = "".join(f"<th>{heading}</th>" for heading in _HEADINGS)
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    st.html(f'<table class="ngm-table"><tr>{head}</tr>{body}</table>')
    if scores:
        held_out = text.count(len(next(iter(scores.values())).losses), "row")
        base = ranked["base_loss"].iloc[0]
        st.caption(
            f"Each model was trained again without the same {held_out}, then asked the same "
            f"questions about them. Ignoring all findings scores {base:.3f}. "
            "A model breaks its graph when an answer moves with a finding that the graph says is "
            "irrelevant to it."
        )


def _why_no_score(job: Job) -> str:
    check = job.check()
    if check is not None and check.is_running:
        return f"Ready to use. Checking it on unseen rows… {check.fraction:.0%}"
    if check is not None and check.message:
        return f"It could not be checked. {check.message}"
    return "Not checked yet."


def _verdict(row: pd.Series, place: int, models: int) -> str:
    if row["log_loss"] >= row["base_loss"]:
        return "No better than ignoring the findings"
    if place == 0:
        return "<b>Best</b>" if models > 1 else "Better than ignoring the findings"
    if not row["clearly_behind"]:
        return "Level with the best, within chance"
    slight = row["behind"] < _SLIGHT * (row["base_loss"] - row["log_loss"])
    return "Slightly behind the best" if slight else "Worse than the best"


def _loss(row: pd.Series, place: int) -> str:
    gap = f" <small>{row['behind']:+.3f} ± {2 * row['standard_error']:.3f}</small>"
    return f"{row['log_loss']:.3f}{gap if place else ''}"


def _violation(row: pd.Series) -> str:
    if math.isnan(row["violation"]):
        return "<small>Its graph rules nothing out</small>"
    if row["large_violation"] < 1e-5:
        return "0"
    mean, large = 100 * row["violation"], 100 * row["large_violation"]
    return f"{mean:.2f} <small>on average; 1 answer in 100 by over {large:.1f}</small>"
