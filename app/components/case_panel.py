"""The left column of What if: findings, a row of the table, interventions, and saving."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import pandas as pd
import streamlit as st

from components import session, text
from components.findings import Findings
from ngm.tables.conditions import OneOf, described
from ngm.tables.values import Name
from ngm.workspace.projects import Project
from ngm.workspace.records import Case

if TYPE_CHECKING:
    from components.media_findings import Gallery
    from ngm.models.base import Model

_PREVIEWED = 6


def show(
    project: Project,
    model: "Model",
    findings: Findings,
    outcome: Name | None,
    is_causal: bool,
    galleries: Mapping[Name, "Gallery | None"],
) -> None:
    findings.show_findings()
    with st.container(horizontal=True, gap="xsmall"):
        if project.record().has_table:
            _load_row(session.table_of(project), model, findings, outcome, galleries)
        _save(project, findings)
        findings.show_clearing()
    session.show_problem()
    if not findings.case.findings:
        st.caption("Click a bar to set it as a finding, and again to remove it.")
    structure = model.description.structure
    if structure.why_no_dag() or not structure.edges:
        st.caption(
            "The bars show what is typical of such cases, not what a treatment would change.",
            help="For that, draw or upload causal arrows on the Graph page, and train again.",
        )
        return

    def affirmed() -> None:
        project.cases.affirm(structure, st.session_state["causal"])
        findings.drop_interventions()

    st.session_state["causal"] = is_causal
    with st.container(key="interventions"):
        st.checkbox(
            "The graph's arrows are causes",
            key="causal",
            on_change=affirmed,
            help="Tick this only if, to your knowledge, each arrow runs from cause to effect and "
            "no common cause is missing. The data cannot confirm it. You can then ask what a "
            "treatment would change.",
        )
        if is_causal:
            findings.show_interventions()


def _load_row(
    table: pd.DataFrame,
    model: "Model",
    findings: Findings,
    outcome: Name | None,
    galleries: Mapping[Name, "Gallery | None"],
) -> None:
    popover = session.closable("Load a row", "row", lazy=True)
    if not popover.open:
        return

    def load() -> None:
        at = st.session_state["row-number"] - 1
        row = table.iloc[[at]].astype(object).iloc[0]
        evidence = model.evidence_from(row, without=outcome)
        evidence = {name: model.coding(name).as_finding(own) for name, own in evidence.items()}
        for name, gallery in galleries.items():
            is_blank = isinstance(evidence.pop(name, None), OneOf)
            if gallery is not None and (own := OneOf(None) if is_blank else gallery.finding(at)):
                evidence[name] = own
        findings.load(Case.of(evidence, {}))
        session.close_popovers()

    with popover:
        at = st.number_input(f"Row, from 1 to {len(table):,}", 1, len(table), key="row-number")
        text.aside(
            "; ".join(
                described(name, table[name].iloc[at - 1]) for name in table.columns[:_PREVIEWED]
            )
        )
        st.caption("Its values replace your findings. The outcome is left unknown.")
        st.button("Use this row", type="primary", on_click=load)


def _save(project: Project, findings: Findings) -> None:
    def save() -> None:
        session.attempt(
            project.cases.add_scenario, st.session_state["scenario-name"], findings.case
        )
        session.close_popovers()

    with (
        session.closable("Save scenario", "scenario"),
        st.form("scenario", clear_on_submit=True, border=False),
    ):
        st.text_input("Name this scenario", key="scenario-name", placeholder="Such as: Smoker, 60")
        st.form_submit_button("Save", type="primary", on_click=save)
