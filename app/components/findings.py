"""The open case of a project: its findings and interventions, and the widgets that set them."""

from functools import partial
from typing import TYPE_CHECKING

import streamlit as st

from components import finding_editor, text
from ngm.errors import InputError
from ngm.tables.conditions import Finding, described
from ngm.tables.values import Name
from ngm.workspace.projects import Project
from ngm.workspace.records import Case

if TYPE_CHECKING:
    from ngm.models.base import Model

_MOST_IN_VIEW = 4  # on a small screen; the others are scrolled out of it


class Findings:
    """This tab's case. It is saved with the project, so a reload keeps it."""

    def __init__(self, project: Project, model: "Model") -> None:
        self._project = project
        self._model = model
        self._codings = {coding.column.name: coding for coding in model.codings}
        key = f"findings:{project.folder.name}"
        is_new = key not in st.session_state
        # None marks a variable that has a widget but no value yet. Some are set by intervention.
        self._chosen: dict[Name, Finding | None]
        self._done: set[Name]
        self._chosen, self._done = st.session_state.setdefault(key, ({}, set()))
        if is_new:
            self.load(project.cases.open_case())
        self._record = project.record()
        case = self.reworded(self.case)
        self._chosen.update([*case.findings, *case.done])

    def reworded(self, case: Case) -> Case:
        """States may have been renamed or merged since it was saved."""
        return case.reworded(self._record, self._model.schema)

    @property
    def case(self) -> Case:
        values = [(name, value) for name, value in self._chosen.items() if value is not None]
        findings, done = ([v for v in values if (v[0] in self._done) == own] for own in (0, 1))
        return Case(findings=findings, done=done)

    def checked(self) -> tuple[dict[Name, Finding], dict[Name, Finding], list[str]]:
        """The findings and interventions that the model accepts, and why it refuses the others."""
        case, problems = self.case, []
        evidence: dict[Name, Finding] = {}
        do: dict[Name, Finding] = {}
        for name, value in (*case.findings, *case.done):
            is_done = name in self._done
            try:
                self._model.check_evidence(
                    *(({}, do | {name: value}) if is_done else ({name: value},))
                )
                (do if is_done else evidence)[name] = value
            except InputError as error:
                problems.append(str(error))
        return evidence, do, problems

    def save(self) -> None:
        if self.case != self._project.cases.open_case():
            self._project.cases.set_open_case(self.case)

    def load(self, case: Case) -> None:
        self._remove(*self._chosen)
        self._chosen.update([*case.findings, *case.done])
        self._done.update(name for name, _ in case.done)

    def toggle(self, name: Name, value: Finding) -> None:
        if self._chosen.get(name) == value:
            self._remove(name)
        else:
            self._set(name, value)

    def drop_interventions(self) -> None:
        self._remove(*self._done)

    def show_findings(self) -> None:
        help_text = "A finding (evidence) is something that you know about the case."
        self._show_picker("Add a finding", help_text, is_done=False)
        if observed := [name for name in self._chosen if name not in self._done]:
            with st.container(key="findings"), st.container():
                self._show_editors(observed)

    def show_interventions(self) -> None:
        help_text = (
            "What if everyone were given this value? Unlike a finding, it says nothing about "
            "its own causes (Pearl's do)."
        )
        self._show_picker("Set by intervention", help_text, is_done=True)
        self._show_editors([name for name in self._chosen if name in self._done])

    def show_clearing(self) -> None:
        if size := len(self._chosen):
            counted = f"{size} " * (size > _MOST_IN_VIEW)
            st.button(
                f"Clear all {counted}findings", on_click=self._remove, args=list(self._chosen)
            )

    def _show_picker(self, label: str, help_text: str, is_done: bool) -> None:
        def add() -> None:
            if (name := st.session_state[label]) is not None:
                # A single value stays when a finding becomes an intervention.
                value = self._chosen.get(name)
                self._remove(name)
                self._chosen[name] = value if isinstance(value, str | int | float) else None
                self._done.update([name] * is_done)
            st.session_state[label] = None

        names = self._model.plain_variables if is_done else self._model.variables
        taken = self._done if is_done else self._chosen
        st.selectbox(
            label,
            [name for name in names if name not in taken],
            index=None,
            format_func=str,
            placeholder="Choose a variable",
            help=help_text,
            key=label,
            on_change=add,
        )

    def _show_editors(self, names: list[Name]) -> None:
        for name in names:
            with st.container(gap="xxsmall"):
                if name in self._codings:
                    changes = partial(self._set, name), partial(self._remove, name)
                    coding, value = self._codings[name], self._chosen[name]
                    finding_editor.show(coding, value, *changes, is_set=name in self._done)
                else:
                    st.button(f"Remove {text.unmarked(name)}", on_click=self._remove, args=[name])

    def _set(self, name: Name, value: Finding | None) -> None:
        self._chosen[name] = value

    def _remove(self, *names: Name) -> None:
        for name in names:
            self._chosen.pop(name, None)
            self._done.discard(name)
            finding_editor.forget(name)


def offer(project: Project, model: "Model", prompt: str) -> dict[Name, Finding]:
    """A switch for reusing the findings of What if on another page."""
    findings, do, _ = Findings(project, model).checked()
    help_text = "Findings are set on the What if page."
    if not st.toggle(prompt, disabled=not findings, help=help_text) or not findings:
        return {}
    words = "; ".join(described(name, value) for name, value in findings.items())
    text.aside(words + ". Interventions are not used here." * bool(do))
    return findings
