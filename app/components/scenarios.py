"""The saved scenarios side by side."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

import streamlit as st

import ngm
from components import session, text
from components.findings import Findings
from ngm.analysis.outcomes import Outcome
from ngm.analysis.scenarios import Scenario
from ngm.report import parts
from ngm.tables.export import csv_bytes
from ngm.workspace.projects import Project
from ngm.workspace.records import Case

if TYPE_CHECKING:
    from ngm.models.base import Model


def usable(
    saved: Mapping[str, Case], findings: Findings, is_causal: bool
) -> dict[Hashable, Scenario]:
    """The saved scenarios, then the open case if it is new. Says which must wait, and why."""
    *earlier, current = (
        Scenario(dict(case.findings), dict(case.done))
        for case in map(findings.reworded, [*saved.values(), findings.case])
    )
    named: dict[Hashable, Scenario] = dict(zip(saved, earlier, strict=True))
    if current != Scenario() and current not in named.values():
        name = "Current case"
        while name in named:
            name += " (not saved)"
        named[name] = current
    if not is_causal and (waiting := [name for name, own in named.items() if own.do]):
        text.notice(
            f"Not shown: {', '.join(map(str, waiting))}. An intervention needs a graph whose "
            "arrows you have marked as causes, on the What if page.",
            "warning",
        )
        return {name: own for name, own in named.items() if name not in waiting}
    return named


def show(
    project: Project, model: "Model", findings: Findings, outcome: Outcome, is_causal: bool
) -> None:
    saved = project.cases.notebook().scenarios
    named = usable(saved, findings, is_causal)
    if len(named) < 2:
        text.notice(
            "Set some findings on the left and press Save scenario. Then change "
            "the findings, and the two cases stand side by side here."
        )
    if named:
        compared = ngm.compare_scenarios(model, outcome.name, named, state=outcome.state)
        st.html(parts.scenario_table(outcome, named, compared))
        for caveat in model.caveats(
            {
                n
                for own in named.values()
                for n in {**own.evidence, **own.do}
                if n in model.variables
            }
        ):
            text.aside(caveat)
        st.caption(
            "Orange findings are observed, and a difference between them is an association. "
            + "Purple ones are set by intervention." * is_causal
        )
    if not saved:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Saved scenario", list(saved), width=260)
        st.button("Open it", on_click=findings.load, args=[saved[name]])
        st.button("Make it the reference", on_click=project.cases.put_first, args=[name])
        if session.confirmed("Delete", f"This removes '{name}'.", "Delete it", "scenario"):
            project.cases.remove_scenario(name)
            st.rerun()
        if named:
            table = compared.rename_axis("scenario").reset_index()
            st.download_button(
                "Download", lambda: csv_bytes(table), "scenarios.csv", on_click="ignore"
            )
