"""Validate: how well the model predicts one outcome in unseen rows, beside other methods."""

from datetime import UTC, datetime
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

import ngm
from components import charts, outcome, progress, recipes, session, text, uploads
from ngm.analysis.outcomes import Outcome
from ngm.analysis.splits import usual_folds
from ngm.analysis.validation.result import Validation
from ngm.errors import InputError
from ngm.report import parts
from ngm.report.plots import validation_plots
from ngm.tables.export import csv_bytes
from ngm.tables.values import Name, label
from ngm.workspace import starting
from ngm.workspace.jobs import ValidationJob
from ngm.workspace.projects import is_current
from ngm.workspace.records import ValidationOrder, read_record

SECOND_TABLE = 0
DESIGNS = {
    5: "Every row in turn (5 folds)",
    1: "A fifth of the rows (quicker)",
    SECOND_TABLE: "A second table",
}


def kept(name: str, usual: object) -> dict[str, Any]:
    """A widget's choice stays with the project, and starts as that of the last validation."""
    key = f"validate:{name}:{project.folder.name}"
    st.session_state.setdefault(key, usual)
    return {"key": key, "persist_state": "session"}


def choose_predictors(names: list[Name]) -> list[Name]:
    unused = [
        n
        for n in names
        if last and n not in [*(last.predictors or names), last.outcome, last.patient]
    ]
    kinds = ["All other columns", "All except…", "Only…"]
    kind = st.selectbox(
        "Predict it from",
        kinds,
        help="Use only what is known beforehand.",
        **kept("kind", kinds[bool(unused)]),
    )
    if kind == kinds[0]:
        return names
    listed = st.multiselect(
        "Columns",
        names,
        format_func=str,
        label_visibility="collapsed",
        select_all=False,
        **kept("columns", unused),
    )
    return [name for name in names if (name in listed) == (kind == kinds[2])]


def choose_second_table() -> tuple[str, pd.DataFrame | None]:
    key = f"second-table:{project.folder.name}"

    def keep(upload: UploadedFile, /, **options: Any) -> None:
        st.session_state[key] = upload.name, ngm.read_table(upload, schema=model.schema, **options)

    uploads.table_picker("Second table", "Other patients, with the same columns.", keep)
    name, table = st.session_state.get(key, ("", None))
    if table is not None:
        text.aside(" ".join([f"{name}: {text.count(len(table), 'row')}.", *table.attrs["notes"]]))
    return name, table


def offer(asked: Outcome, is_busy: bool) -> None:
    names = [name for name in model.variables if name != asked.name]
    predictors = choose_predictors(names)
    usual = kept("design", usual_folds(model.description.rows))
    folds = st.radio("Test on", list(DESIGNS), format_func=DESIGNS.__getitem__, **usual)
    name, test = choose_second_table() if folds == SECOND_TABLE else ("", None)
    patient = st.selectbox(
        "Patient column",
        [*model.description.left_out, *names],
        index=None,
        format_func=str,
        placeholder="One row for each patient",
        help="If a patient has several rows, choose the column that names the patient. Their rows "
        "then stay together, as copies of a row do.",
        **kept("patient", last and last.patient),
    )
    is_ready = bool(predictors) and (folds != SECOND_TABLE or test is not None)
    if st.button("Validate", type="primary", width="stretch", disabled=is_busy or not is_ready):
        order = ValidationOrder(
            created=datetime.now(UTC),
            model=job.order(),
            outcome=asked.name,
            state=asked.state,
            predictors=[name for name in predictors if name != patient],
            folds=folds or None,
            patient=patient,
            test=name,
        )
        starting.validate(project, order, test)
        st.rerun()


def title(task: ValidationJob) -> str:
    order = task.order()
    model = f"model {order.model.number} ({recipes.title(order.model.recipe)})"
    how = order.test or DESIGNS[order.folds or 1].lower()
    asked = order.outcome if order.state is None else f"{order.outcome} = {label(order.state)}"
    return f"{asked} · {model} · {how} · {order.created.astimezone():%d %b, %H:%M:%S}"


def show_result(result: Validation, key: str) -> None:
    st.html(parts.score_table(result))
    columns = st.columns(2, gap="medium")
    for at, plot in enumerate(validation_plots(result)):
        with columns[at % 2]:
            text.label(plot.title, "")
            charts.show(charts.of_plot(plot), f"{key}:{at}", 330, False)
            st.caption(plot.caption)


def show_task(tasks: list[ValidationJob]) -> None:
    titles = {task.folder.name: title(task) for task in tasks}
    with st.container(horizontal=True, vertical_alignment="center"):
        chosen = st.selectbox(
            "Validation", list(titles), format_func=titles.__getitem__, label_visibility="collapsed"
        )
        task = tasks[list(titles).index(chosen)]
        try:
            result = task.result()
        except InputError as error:
            text.notice(str(error), "problem")
            st.button("Delete it", on_click=task.delete)
            return
        if result is not None:
            rows = result.numbered_predictions
            st.download_button(
                "Download predictions",
                lambda: csv_bytes(rows),
                "predictions.csv",
                on_click="ignore",
            )
        if session.confirmed("Delete", "This removes the validation.", "Delete it", chosen):
            task.delete()
            st.rerun()
    if task.order().model != job.order() and not is_current(task.order().model, project.record()):
        text.notice(f"Model {task.order().model.number}. {session.OUT_OF_DATE}", "warning")
    if result is not None:
        show_result(result, chosen)
    elif progress.is_done(task, "Training again without the rows to test on"):
        show_result(read_record(Validation, task.result_path), chosen)  # it finished just now


project, job, model = session.require_model("Validate")
tasks = project.validations()
last = tasks[0].order() if tasks else None
side, main = st.columns([1, 3.6], gap="medium")
with side:
    asked = outcome.choose(project, model, is_needed=True, is_inline=False)
    assert asked is not None
    offer(asked, any(task.status().is_running for task in tasks))
with main:
    if tasks:
        show_task(tasks)
    else:
        text.notice(
            "How well would the model do on new patients? Validate trains it again without some "
            "rows and asks it about those. A linear model, boosted trees and a Bayesian network "
            "take the same test, and one sentence says which is best."
        )
