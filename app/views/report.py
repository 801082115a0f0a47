"""Report: the answers, the checks and the methods, as one page to print or to send."""

from collections.abc import Hashable
from datetime import date
from typing import TYPE_CHECKING

import streamlit as st

import ngm
from components import outcome, prepared, recipes, scenarios, session, text
from components.findings import Findings
from ngm.errors import InputError
from ngm.workspace.projects import is_current

if TYPE_CHECKING:
    from ngm.models.base import Model


def comparison() -> "ngm.Comparison | None":
    """The Compare page's newest of these columns; if possible, one that has this model."""
    for task in sorted(project.comparisons(), key=lambda task: job not in task.jobs()):
        jobs, pairs = task.jobs(), task.pairs()
        is_whole = pairs is not None and all(own.model_path.exists() for own in jobs)
        if is_whole and jobs[0].order().columns.models_like(job.order().columns):
            models: dict[Hashable, Model] = {
                f"Model {recipes.full_title(own)}": session.model_of(own) for own in jobs
            }
            found = ngm.Comparison(models, session.rows_of(project, model.schema))
            found.pairs = pairs
            return found
    return None


def graph_settings() -> dict[str, object]:
    graph = job.graph()
    how = f"{graph.name} ({graph.origin}, {text.count(len(graph.edits), 'edit')})"
    settings: dict[str, object] = {"Graph": how}
    if graph.recovery is not None:
        fields = graph.recovery.model_dump(exclude_defaults=True) | {
            "method": graph.recovery.method
        }
        settings["Graph recovery"] = ", ".join(
            f"{name} = {value}" for name, value in fields.items()
        )
    return settings | {"Arrows affirmed as causes": "Yes" if is_causal else "No"}


@st.cache_resource(max_entries=4, show_spinner="Writing the report…", show_time=True)
def written(key: str, _contents: dict) -> str:
    return prepared.report(project, job, model).html(**_contents)


project, job, model = session.require_model("Report")
notebook = project.cases.notebook()
is_causal = project.cases.is_causal(model.description.structure)
brief = st.session_state.setdefault("brief-report", False)
named = scenarios.usable({} if brief else notebook.scenarios, Findings(project, model), is_causal)
tasks = [] if brief else project.validations()
validations: list[ngm.Validation] = []
for task in (task for task in tasks if task.order().model == job.order()):
    try:
        validations += filter(None, [task.result()])
    except InputError as error:
        text.notice(f"A validation is not in the report. {error}", "warning")
compared = None if brief else comparison()

side, main = st.columns([1, 3.6], gap="medium")
with side:
    asked = outcome.choose(project, model, is_needed=True, is_inline=False)
    assert asked is not None
    st.radio(
        "Contents",
        [False, True],
        format_func=lambda brief: "Only the current answer" if brief else "Everything",
        key="brief-report",
    )
    others = session.other_graphs_model(project, job)
    contents = {
        "title": project.record().name,
        "outcome": asked.name,
        "state": asked.state,
        "scenarios": named,
        "causal": is_causal,
        "settings": graph_settings(),
        "brief": brief,
        "warning": "" if is_current(job.order(), project.record()) else session.OUT_OF_DATE,
    }
    # Everything that the page depends on. The date is there because the report shows it.
    pairs = compared and [list(compared.models), compared.pairs.to_json()]
    checks = [own.model_dump_json(exclude={"by_row"}) for own in validations]
    key = repr([job.folder, contents, list(others), pairs, checks, date.today()])
    with main:
        page = written(
            key, contents | {"others": others, "comparison": compared, "validations": validations}
        )
    st.download_button(
        "Download the report",
        page,
        "report.html",
        on_click="ignore",
        type="primary",
        width="stretch",
    )
    st.caption(
        "One file that works offline. Print it with the button at its top. It holds summaries "
        "of the table and your findings: if you loaded a row, those are that patient's values."
    )
    if not validations and not brief:
        st.caption("It has no validation of this model yet.")
        session.link("Validate", "Add a validation", primary=False)
    if compared is None and not brief:
        st.caption("It has no comparison with another graph yet.")
        session.link("Compare", "Add a comparison", primary=False)
with main:
    st.iframe(page, height=620, alt="The report")
