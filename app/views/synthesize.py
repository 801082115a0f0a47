"""Synthesize: draw synthetic rows, set their rules, and see how real they are."""

import io
from collections.abc import Callable

import pandas as pd
import streamlit as st

import ngm
from components import account, outcome, progress, rules, session, text
from components.findings import Findings
from ngm.errors import listing
from ngm.models.synthesis import MAX_ROWS, Synthesis
from ngm.tables.conditions import described
from ngm.tables.export import writer_for
from ngm.workspace import starting
from ngm.workspace.jobs import SynthesisJob
from ngm.workspace.records import Case, SynthesisOrder

MOST_IN_THE_PAGE, PREVIEW_ROWS = 20_000, 200
VIEWS = ["Rows", "Rules", "How real are they?"]
FORMATS = {".csv": "CSV", ".parquet": "Parquet", ".xlsx": "Excel"}


def choose_case() -> Case:
    evidence, do, problems = Findings(project, model).checked()
    is_causal = project.cases.is_causal(model.description.structure)
    case = Case.of(evidence, do if is_causal else {})
    help_text = "Findings and interventions are set on the What if page."
    if not st.toggle("Only cases with my findings", disabled=case == Case(), help=help_text):
        return Case()
    words = [f"{described(*own)}, by intervention" for own in case.done]
    text.aside("; ".join([*words, *(described(*own) for own in case.findings)]))
    for problem in problems:
        text.notice(f"{problem} This finding is not used.", "problem")
    return case


def draw(order: SynthesisOrder) -> None:
    synthesis = Synthesis(
        model, order.rows, dict(order.case.findings), dict(order.case.done), order.rules
    )
    if order.rows > MOST_IN_THE_PAGE:
        writer_for(order.suffix, order.rows)
        starting.synthesize(project, order)
        return
    with st.spinner("Drawing rows…", show_time=True):
        table = pd.concat(synthesis.batches(order.seed))
    st.session_state["synthetic"] = (
        order.model_copy(update={"suffix": ""}),
        table,
        synthesis.problems,
    )


def download(order: SynthesisOrder, content: Callable[[], bytes]) -> None:
    label, name = f"Download {FORMATS[order.suffix]}", f"synthetic{order.suffix}"
    st.download_button(label, content, name, on_click="ignore", type="primary")


def show_file(task: SynthesisJob) -> None:
    order = task.order()
    if progress.is_done(task, "Getting ready"):
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            cases = " with findings" * (order.case != Case())
            size = f"{task.result_path.stat().st_size / 1e6:,.1f} MB"
            place = "" if account.name() else f": {task.result_path}"
            text.aside(f"{order.rows:,} rows{cases}, seed {order.seed}, {size}{place}")
            download(order, task.result_path.read_bytes)
            st.button("Delete the file", on_click=task.delete)


def show_rows(order: SynthesisOrder) -> None:
    for task in filter(lambda task: task.order().suffix, tasks):
        show_file(task)
    drawn_for, table, problems = st.session_state.get("synthetic", (None, None, []))
    if drawn_for != order.model_copy(update={"suffix": ""}):
        text.notice("Draw rows that follow the same patterns as your table, blanks included.")
        return

    def content() -> bytes:
        from ngm.models.writing import write_rows

        write_rows(file := io.BytesIO(), order.suffix, model, len(table), iter([table]))
        return file.getvalue()

    for problem in problems:
        text.notice(f"{problem} These rows are a guess.", "warning")
    summary = f"{text.count(len(table), 'synthetic row')}."
    if len(table) > PREVIEW_ROWS:
        summary += f" The first {PREVIEW_ROWS} are shown."
    if left_out := model.schema.left_out:
        summary += f" Left out, as in the model: {listing(column.name for column in left_out)}."
    if media := [name for name in model.variables if name not in model.plain_variables]:
        summary += f" Never drawn, as they could only be real patients': {listing(media)}."
    with st.container(horizontal=True, vertical_alignment="center"):
        text.aside(summary)
        download(order, content)
    st.dataframe(table.head(PREVIEW_ROWS), hide_index=True, height=500, placeholder="")


def show_check(order: SynthesisOrder) -> None:
    session.require_project()
    task = next((task for task in tasks if not task.order().suffix), None)
    row = st.container(horizontal=True, vertical_alignment="center")
    with row:
        asked = outcome.choose(project, model, is_needed=True)
        assert asked is not None
        wanted = SynthesisOrder(
            model=order.model, rules=order.rules, seed=order.seed, outcome=(asked.name, asked.state)
        )
        is_current = task is not None and task.order() == wanted
        if st.button("Check the rows", type="secondary" if is_current else "primary"):
            starting.synthesize(project, wanted)
            st.rerun()
    if task is None:
        text.notice(
            "The check trains the model again without some real rows. It then compares synthetic "
            "rows with those, column by column and as a whole, and looks for copies of patients."
        )
    elif progress.is_done(task, "Getting ready"):
        if not is_current:
            text.notice("This check is of other rules, another seed or another outcome.", "warning")
        page = ngm.fidelity_html(task.fidelity(), f"Synthetic rows for {project.record().name}")
        row.download_button("Download the report", page, "synthetic-report.html", on_click="ignore")
        st.iframe(page, height=520, alt="The check of the synthetic rows")


project, job, model = session.require_model("Synthesize", with_table=False)
tasks = [task for task in project.syntheses() if task.order().model == job.folder.name]
offered = rules.offered(project, model)
side, main = st.columns([1, 4])
with side:
    help_text = f"Over {MOST_IN_THE_PAGE:,} are written to a file in the background."
    rows = st.number_input("Rows", 1, MAX_ROWS, 1_000, step=500, help=help_text)
    seed = st.number_input("Seed", 0, 2**31, help="The same seed draws the same rows.")
    suffix = st.selectbox("Format", list(FORMATS), format_func=FORMATS.__getitem__)
    in_use = [rule for rule, is_used in offered.items() if is_used]
    order = SynthesisOrder(
        model=job.folder.name, rules=in_use, seed=seed, suffix=suffix, rows=rows, case=choose_case()
    )
    if st.button("Draw rows", type="primary", width="stretch"):
        st.session_state["synthesize-view"] = VIEWS[0]
        session.attempt(draw, order)
        st.rerun()
    session.show_problem()
    st.caption(
        "The rows are drawn from the model, not copied, and obey what is listed under Rules "
        f"({len(in_use):,}). They could still reveal something of a patient, so check your data "
        "policy before you share them. Significance tests on them mislead."
    )
with main:
    st.session_state.setdefault("synthesize-view", VIEWS[0])
    view = st.segmented_control(
        "View",
        VIEWS,
        key="synthesize-view",
        required=True,
        label_visibility="collapsed",
        persist_state="session",
    )
    if view == "Rules":
        rules.show(project, model, offered)
    elif view == "Rows":
        show_rows(order)
    else:
        show_check(order)
