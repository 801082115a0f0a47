"""What if: set findings and read the bars."""

from typing import TYPE_CHECKING

import streamlit as st

from components import cards, session, text, viewer
from components.findings import Findings
from ngm.viewer.scene import Scene, scene_of
from ngm.workspace.jobs import Job

if TYPE_CHECKING:
    from ngm.models.base import Model
    from ngm.models.beliefs import Beliefs


@st.cache_resource(max_entries=4, show_spinner="Laying out the graph…")
def backdrop(key: str, _job: Job, _model: "Model") -> tuple["Beliefs", Scene]:
    """What no finding changes: the baseline beliefs, and where their cards go."""
    baseline = _model.query()
    sizes = [cards.size(belief) for belief in baseline.values()]
    return baseline, scene_of(_job.graph().graph(), _model.variables, sizes)


project, job, model = session.require_model("What if")
baseline, scene = backdrop(job.folder.name, job, model)
findings = Findings(project, model)
evidence, problems = findings.checked()


def on_click(node: int, bar: int) -> None:
    name = model.variables[node]
    findings.toggle(name, baseline[name].values[bar])


side, main = st.columns([1, 4])
with side:
    findings.show_widgets()
    for problem in problems:
        text.notice(f"{problem} This finding is not used.", "problem")
    st.caption(
        "Click a bar to set it as a finding, and again to remove it. The bars show what is "
        "typical of such cases in this table, not what a treatment would change."
    )
with main:
    beliefs = model.query(evidence) if evidence else baseline
    deck = [cards.card(b, baseline[n], evidence.get(n), bool(evidence)) for n, b in beliefs.items()]
    viewer.show(scene, "beliefs", on_click, deck)
findings.save()
