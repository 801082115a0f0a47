"""The project's chosen outcome, which What if, Validate and Report share."""

from typing import TYPE_CHECKING

import streamlit as st

from components import text
from ngm.analysis.outcomes import Outcome
from ngm.tables.values import label
from ngm.workspace.projects import Project

if TYPE_CHECKING:
    from ngm.models.base import Model


def saved(project: Project, model: "Model", is_needed: bool = False) -> Outcome | None:
    """Until the user chooses, it is the table's last column, as an outcome usually is."""
    chosen = project.cases.notebook().outcome
    if chosen == () and not is_needed:
        return None
    if not chosen or chosen[0] not in model.plain_variables:
        return Outcome.of(model.coding((model.plain_variables or model.variables)[-1]))
    coding = model.coding(chosen[0])
    if chosen[1] is None:
        return Outcome.of(coding)
    state = project.record().reworded(coding.column, chosen[1])
    if state in coding.column.states:
        return Outcome.of(coding, state)
    st.toast(
        text.unmarked(f"This model has no {chosen[0]} = {label(chosen[1])}. Check the outcome.")
    )
    return Outcome.of(coding)


def choose(
    project: Project, model: "Model", is_needed: bool = False, is_inline: bool = True
) -> Outcome | None:
    """A list of columns and one of states; `is_inline` suits a horizontal container."""
    outcome, state = saved(project, model, is_needed), st.session_state
    state["outcome"] = outcome and outcome.name
    if is_inline:
        st.markdown("Outcome", width="content")
    st.selectbox(
        "Outcome",
        model.plain_variables,
        index=0 if is_needed else None,
        format_func=str,
        placeholder="Choose one to explain",
        key="outcome",
        on_change=lambda: project.cases.set_outcome(state["outcome"]),
        label_visibility="collapsed" if is_inline else "visible",
        width=250 if is_inline else "stretch",
    )
    if outcome is not None and not outcome.is_number:
        key, name = f"outcome-state:{outcome.name!r}", outcome.name
        state[key] = outcome.state
        st.selectbox(
            "State of the outcome",
            outcome.coding.column.states,
            format_func=lambda value: f"= {label(value)}",
            key=key,
            on_change=lambda: project.cases.set_outcome(name, state[key]),
            label_visibility="collapsed",
            width=150 if is_inline else "stretch",
        )
    return outcome
