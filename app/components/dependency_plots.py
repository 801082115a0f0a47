"""One pair of columns under every compared model: the overall effect beside the direct one."""

from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from components import charts, curves, findings, text
from ngm.tables.conditions import Finding, described
from ngm.tables.export import csv_bytes
from ngm.tables.values import Name, State, label
from ngm.workspace.projects import Project

if TYPE_CHECKING:
    from ngm.analysis.comparison import Comparison

Effect = Literal["overall", "direct"]
Curves = tuple[pd.DataFrame, dict[Hashable, pd.DataFrame]]  # and each model's bands

_EFFECTS: list[Effect] = ["overall", "direct"]
_VERDICTS = {
    "agree": "Across all values, the overall effects agree.",
    "differ": "Across all values, the overall effects differ beyond the data's noise.",
    "too little data": "There is too little data to say whether the overall effects differ.",
}


def open_pair(target: Name, on: Name) -> None:
    st.session_state.update({"pair": (target, on), "compare-view": "Plots"})


def show(
    project: Project, comparison: "Comparison", pairs: pd.DataFrame | None, keys: list[str]
) -> None:
    model = next(iter(comparison.models.values()))
    side, left, right = st.columns([3, 5, 5], gap="medium")
    with side:
        target, on = _choose_pair(comparison, pairs)
        for_state = st.container()
        evidence = findings.offer(project, model, "Hold my findings fixed")
    if target == on:
        with left:
            text.notice("Choose two different columns.")
        return

    evidence = {name: value for name, value in evidence.items() if name not in (target, on)}
    found = {e: _curves(keys, target, on, e, evidence, comparison) for e in _EFFECTS}
    held, states = found["direct"][0].attrs["held"], model.coding(target).column.states
    if len(comparison.models) > 1 and len(states) > 1:
        first = _most_disputed(found["overall"][0], states)
        states = (for_state.selectbox("Chance of", states, first, format_func=label),)
    figures = _figures(keys, target, on, evidence, states, comparison)
    known = "and your findings are" if evidence else "is"
    with left:
        text.label("Overall effect", f"when only {on} {known} known")
        charts.show(figures[0], "overall", 420, False)
        rows = "" if evidence else "Observed: the table's own rows, with 95% error bars. "
        st.caption(
            f"Each model has its 90% interval as a band or a line. {rows}Grey blocks show where "
            "such cases lie."
        )
    with right:
        text.label("Direct effect", "in one case, with its other neighbours fixed")
        charts.show(figures[1], "direct", 420, False)
        if on not in comparison.neighbours(target):
            st.caption("The graph does not link these two directly, so this should be flat.")
        fixed = "; ".join(described(n, model.coding(n).as_finding(v)) for n, v in held.items())
        if len(held) > 3:
            with st.expander(f"That case: {text.count(len(held), 'column')} held fixed"):
                text.aside(fixed)
        else:
            text.aside(f"Held fixed: {fixed}" if held else "It has no other neighbours.")
    with side:
        _verdict(None if evidence else pairs, target, on)
        st.caption("Both plots show associations in this table, which need not be causes.")
        st.download_button(
            "Download the numbers",
            lambda: _numbers(found),
            "dependency.csv",
            "text/csv",
            on_click="ignore",
        )


def prepare(comparison: "Comparison", keys: list[str]) -> Iterator[object]:
    """The work of the opening plots, a step at a time."""
    target, on = _opening_pair(comparison)
    for effect in _EFFECTS:
        yield _curves(keys, target, on, effect, {}, comparison)
    yield _figures(keys, target, on, {}, comparison.schema[target].states, comparison)[0].to_json()


def _opening_pair(comparison: "Comparison") -> tuple[Name, Name]:
    """The last column, as an outcome usually is, by one that is linked to it."""
    names = comparison.plain_variables
    return names[-1], [*comparison.neighbours(names[-1]), names[0]][0]


def _choose_pair(comparison: "Comparison", pairs: pd.DataFrame | None) -> tuple[Name, Name]:
    names, usual = comparison.plain_variables, _opening_pair(comparison)
    if pairs is not None:
        usual = tuple(pairs.iloc[0][["target", "on"]])
    pair = st.session_state.get("pair", usual)
    st.session_state["target"], st.session_state["on"] = pair if set(pair) <= set(names) else usual

    def changed() -> None:
        st.session_state["pair"] = st.session_state["target"], st.session_state["on"]

    return (
        st.selectbox("Show", names, format_func=str, key="target", on_change=changed),
        st.selectbox("As it changes with", names, format_func=str, key="on", on_change=changed),
    )


def _most_disputed(curves: pd.DataFrame, states: Sequence[State]) -> int:
    """Of two states the last, since their curves mirror each other."""
    gaps = [np.ptp(curves.xs(state, axis=1, level=1).to_numpy(), 1).max() for state in states]
    return 1 if len(states) == 2 else int(np.argmax(gaps))


def _verdict(pairs: pd.DataFrame | None, target: Name, on: Name) -> None:
    if pairs is None:
        return
    row = pairs[pairs["target"].isin([target, on]) & pairs["on"].isin([target, on])].iloc[0]
    words = _VERDICTS[row["verdict"]]
    if row.get("favoured") and row["target"] == target:
        words += f" Unseen rows favour {row['favoured']}."
    text.notice(words, "note" if row["verdict"] == "agree" else "warning")


def _numbers(found: dict[Effect, Curves]) -> bytes:
    long = {}
    for effect, (answer, bands) in found.items():
        for model in answer.columns.unique(0):
            band = bands.get(model, answer[[]])
            names = [f"{label(figure)} (90% interval, {end})" for end, figure in band.columns]
            long[effect, model] = pd.concat([answer[model], band.set_axis(names, axis=1)], axis=1)
    return csv_bytes(pd.concat(long, names=["effect", "model"]).reset_index(allow_duplicates=True))


@st.cache_resource(max_entries=64, show_spinner=False)
def _curves(
    keys: list[str],
    target: Name,
    on: Name,
    effect: Effect,
    evidence: dict[Name, Finding],
    _comparison: "Comparison",
) -> Curves:
    answer = _comparison.curves(target, on, effect, evidence)
    return answer, _comparison.bands(target, on, answer.attrs["held"])


@st.cache_resource(max_entries=16, show_spinner=False)
def _figures(
    keys: list[str],
    target: Name,
    on: Name,
    evidence: dict[Name, Finding],
    states: Sequence[State],
    _comparison: "Comparison",
) -> list[go.Figure]:
    outcome, along = map(next(iter(_comparison.models.values())).coding, (target, on))
    figures = []
    for effect in _EFFECTS:
        answer, bands = _curves(keys, target, on, effect, evidence, _comparison)
        held = answer.attrs["held"]
        rows = None if held or effect == "direct" else _comparison.observed(target, on)
        density = _comparison.density(on, held)
        figures.append(curves.dependency(answer, bands, rows, density, outcome, along, states))
    curves.share_scale(figures, bool(outcome.seconds))
    return figures
