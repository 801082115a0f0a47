"""What if: set findings, read the bars and the answer, and compare scenarios."""

import streamlit as st

import ngm
from components import (
    cards,
    case_panel,
    file_scoring,
    likeliest,
    media_findings,
    outcome,
    prepared,
    scenarios,
    session,
    text,
    viewer,
)
from components.findings import Findings
from ngm.analysis.outcomes import Outcome
from ngm.report import parts
from ngm.tables.values import Name

MOST_NOTICES = 3
VIEWS = ["Bars", "Scenarios", "Likeliest case", "Score a file"]


def show_bars() -> None:
    baseline, scene = prepared.backdrop(job, model)

    def on_click(node: int, bar: int) -> None:
        name = model.variables[node]
        gallery = galleries.get(name)
        value = gallery.finding(rows[name][bar]) if gallery else baseline[name].values[bar]
        if value is not None:
            findings.toggle(name, model.coding(name).as_finding(value))

    given = evidence | do
    beliefs = model.beliefs(evidence, do) if given else baseline
    with st.container():  # always there, so that the viewer keeps its place
        for problem in (problems := [*refusals, *beliefs.problems][:MOST_NOTICES]):
            text.notice(problem, "problem" if problem in refusals else "warning")
    deck = [
        cards.card(
            own, baseline[name], given.get(name), bool(given), model.has_intervals, bool(refusals)
        )
        | {"done": name in do}
        for name, own in beliefs.items()
    ]
    rows: dict[Name, list[int]] = {}
    for name, gallery in galleries.items():
        both = beliefs[name], baseline[name]
        deck[model.inputs.variable(name)], rows[name] = media_findings.card(
            model.coding(name), gallery, both, given.get(name), bool(refusals)
        )
    viewer.show(scene, "beliefs", on_click, deck, 180 + 70 * len(problems))


def show_answer(asked: Outcome) -> None:
    if refusals:
        text.label("No answer", "")
        text.aside("Change or remove the finding that is named beside this.")
        return
    others = session.other_graphs_model(project, job)
    given: dict = {"state": asked.state, "table": table, "causal": is_causal}
    st.html(parts.answer_card(ngm.explain(model, asked.name, evidence, do, others=others, **given)))
    if (states := len(asked.coding.states)) > 2:
        st.caption(
            f"This is one of {states:,} values. To ask about several together, merge them on "
            "the Data page."
        )
    if table is not None and st.button("Print this answer"):
        st.session_state["brief-report"] = True
        st.switch_page(session.PAGES["Report"])


project, job, model = session.require_model("What if", with_table=False)
has_rows = project.record().has_table and not project.media.lacking(model.schema)
table = session.rows_of(project, model.schema) if has_rows else None
galleries = {
    coding.column.name: media_findings.gallery_of(project, coding, str(job.folder))
    for coding in model.codings
    if coding.reduction is not None
}
is_causal = project.cases.is_causal(model.description.structure)
findings = Findings(project, model)
if not is_causal:
    findings.drop_interventions()
evidence, do, refusals = findings.checked()
findings.save()

side, main = st.columns([1, 4.4])
with main.container(horizontal=True, vertical_alignment="center"):
    st.session_state.setdefault("what-if-view", VIEWS[0])
    view = st.segmented_control(
        "View", VIEWS, key="what-if-view", required=True, label_visibility="collapsed"
    )
    st.space("stretch")
    asked = outcome.choose(project, model, is_needed=view in ("Scenarios", "Score a file"))
if view == "Bars":  # first, because a click waits for them
    columns = main.columns([7, 3] if asked else 1)
    with columns[0]:
        show_bars()
    if asked:
        with columns[1].container(key="answer"):
            show_answer(asked)
with side:
    case_panel.show(project, model, findings, asked.name if asked else None, is_causal, galleries)
with main:
    if view == "Scenarios" and asked:
        scenarios.show(project, model, findings, asked, is_causal)
    elif view == "Score a file" and asked:
        file_scoring.show(project.folder.name, job.folder.name, model, asked)
    elif view == "Likeliest case" and refusals:
        text.notice(" ".join(refusals), "problem")
    elif view == "Likeliest case":
        likeliest.show(model, evidence, do)
