"""The rules that synthetic rows obey: ticking the proposed ones, and adding one's own."""

from typing import TYPE_CHECKING, Any

import pandas as pd
import streamlit as st

from components import session, text
from ngm.errors import InputError
from ngm.tables.conditions import Between, Finding, Not, OneOf
from ngm.tables.encoding import Coding
from ngm.tables.rules.checking import broken_rows, check_rules, suits
from ngm.tables.rules.kinds import Formula, Implication, Ordering, Rule
from ngm.tables.schema import Schema
from ngm.tables.values import Name, label
from ngm.workspace.projects import Project

if TYPE_CHECKING:
    from ngm.models.base import Model

_KINDS = {
    Ordering: "One is below another",
    Implication: "If one, then another",
    Formula: "Computed from others",
}
_FORMS: dict[str, tuple[Any, list[int]]] = {
    "A + B": ("sum", [1, 1]),
    "A − B": ("sum", [1, -1]),
    "A × B": ("product", [1, 1]),
    "A / B": ("product", [1, -1]),
    "A / B²": ("product", [1, -2]),
}


def offered(project: Project, model: "Model") -> dict[Rule, bool]:
    """Those that suit this model's columns, each with whether it is in use."""
    rules = project.cases.rules(model.rules)
    for rule in project.cases.notebook().added_rules:
        if not suits(rule, _rows(project, model), model.codings):
            del rules[rule]
    return rules


def _rows(project: Project, model: "Model") -> pd.DataFrame:
    """Those that a rule is tried on: none, if the project has only the model."""
    if project.record().has_table:
        plain = tuple(column for column in model.schema.modelled if not column.is_media)
        return Schema(columns=plain).cleaned(session.table_of(project))
    return pd.DataFrame(columns=model.variables)


def show(project: Project, model: "Model", rules: dict[Rule, bool]) -> None:
    listed, proposed = list(rules), set(model.rules)
    key = f"rules:{st.session_state.setdefault('rule-edits', 0)}"

    def use(choices: dict[Rule, bool]) -> None:
        project.cases.use_rules(choices)
        st.session_state["rule-edits"] += 1  # a fresh editor shows what was really saved

    def edited() -> None:
        use(
            {
                listed[int(row)]: own["Use"]
                for row, own in st.session_state[key]["edited_rows"].items()
            }
        )

    def source(rule: Rule) -> str:
        if rule in proposed:
            return "Holds in every real row"
        broken = _broken(project, model, rule)
        return f"Yours; broken by {text.count(broken, 'real row')}" if broken else "Yours"

    with st.expander("Add a rule", expanded=not rules):
        _add(project, model, [rule for rule, is_used in rules.items() if is_used])
    if not rules:
        text.notice("No rule was found that holds in every real row and is more than chance.")
        return
    table = {"Use": rules.values(), "Rule": map(str, listed), "From": map(source, listed)}
    st.data_editor(
        pd.DataFrame({heading: list(cells) for heading, cells in table.items()}),
        key=key,
        on_change=edited,
        hide_index=True,
        disabled=["Rule", "From"],
        column_config={
            "Use": st.column_config.Column(width=50),
            "Rule": st.column_config.Column(width=680),
        },
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("A rule may hold by accident. Untick any that new patients could break.")
        st.button("Use all", on_click=use, args=[dict.fromkeys(listed, True)])
        st.button("Use none", on_click=use, args=[dict.fromkeys(listed, False)])


def _broken(project: Project, model: "Model", rule: Rule) -> int:
    return broken_rows(_rows(project, model), model.codings, [rule])[0]


def _add(project: Project, model: "Model", in_use: list[Rule]) -> None:
    kind = st.radio(
        "Kind of rule",
        list(_KINDS),
        format_func=_KINDS.__getitem__,
        horizontal=True,
        label_visibility="collapsed",
    )
    numbers = [coding.column.name for coding in model.codings if coding.holds_numbers]
    rule: Rule | None = None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if kind is Ordering:
            low, sign, high = (
                _column("Lower", numbers),
                st.selectbox("Is", ["<", "≤"], width=80),
                _column("Higher", numbers),
            )
            if low is not None and high is not None:
                rule = Ordering(low, high, sign == "<")
        elif kind is Implication:
            (when, has), (then, needs) = (_condition(word, model) for word in ("If", "Then"))
            if when is not None and then is not None and has is not None and needs is not None:
                rule = Implication(when, has, then, needs)
        else:
            column = _column("Column", numbers)
            form, weights = _FORMS[st.selectbox("Equals", list(_FORMS), width=110)]
            a, b = _column("A", numbers), _column("B", numbers)
            constant = st.number_input(
                "Plus" if form == "sum" else "Times",
                value=float(form != "sum"),
                format="%g",
                width=130,
            )
            if column is not None and a is not None and b is not None:
                rule = Formula(column, form, list(zip((a, b), weights, strict=True)), constant)
        is_added = st.button("Add", type="primary", disabled=rule is None)
    if is_added and rule is not None:
        try:
            check_rules([*in_use, rule], model.codings)
            _broken(project, model, rule)
        except InputError as error:
            text.notice(str(error), "problem")
            return
        project.cases.add_rule(rule)
        st.session_state["rule-edits"] += 1
        st.rerun()


def _column(heading: str, names: list[Name]) -> Name | None:
    return st.selectbox(heading, names, None, format_func=str, placeholder="Choose a column")


def _condition(word: str, model: "Model") -> tuple[Name | None, Finding | None]:
    name = _column(word, model.plain_variables)
    options = [] if name is None else _findings(model.coding(name))
    at = st.selectbox(
        "Is",
        range(len(options)),
        format_func=lambda at: label(options[at]),
        key=f"rule:{word}:{name!r}",
    )
    return name, None if at is None else options[at]


def _findings(coding: Coding) -> list[Finding]:
    states = coding.column.states
    values: list[Finding] = [*states, *map(Not, states if len(states) > 2 else [])]
    if coding.bins is not None:
        marks = coding.bins.histogram_values
        values = [0, Not(0), *(Between(v, None) for v in marks), *(Between(None, v) for v in marks)]
    return [*values, Not(None), OneOf(None)]
