"""The findings of the open project, and the widgets that set them."""

from functools import partial
from typing import TYPE_CHECKING

import streamlit as st

from components import finding_editor, text
from ngm.errors import InputError
from ngm.tables.conditions import Finding
from ngm.tables.schema import Name, State, label
from ngm.workspace.projects import Project

if TYPE_CHECKING:
    from ngm.models.base import Model


class Findings:
    """This tab's findings. They are saved with the project, so a reload keeps them."""

    def __init__(self, project: Project, model: "Model") -> None:
        self._project = project
        self._model = model
        self._codings = {coding.column.name: coding for coding in model.codings}
        key = f"findings:{project.folder.name}"
        if key not in st.session_state:
            st.session_state[key] = project.findings()
        # None marks a variable that has a widget but no value yet.
        self._chosen: dict[Name, Finding | None] = st.session_state[key]

    def checked(self) -> tuple[dict[Name, Finding], list[str]]:
        """The findings that the model accepts, and why it refuses each of the others."""
        accepted, problems = {}, []
        for name, value in self._values().items():
            try:
                self._model.check_evidence({name: value})
                accepted[name] = value
            except InputError as error:
                problems.append(str(error))
        return accepted, problems

    def save(self) -> None:
        if self._values() != self._project.findings():
            self._project.set_findings(self._values())

    def toggle(self, name: Name, value: State) -> None:
        if self._chosen.get(name) == value:
            self._remove(name)
        else:
            self._set(name, value)

    def show_widgets(self) -> None:
        st.selectbox(
            "Add a finding",
            [name for name in self._codings if name not in self._chosen],
            index=None,
            format_func=str,
            placeholder="Choose a variable",
            help="A finding (evidence) is something that you know about the case.",
            key="new-finding",
            on_change=self._add,
        )
        for name, value in self._chosen.items():
            with st.container(gap="xxsmall"):
                if name in self._codings:
                    changed, removed = partial(self._set, name), partial(self._remove, name)
                    finding_editor.show(self._codings[name], value, changed, removed)
                else:
                    st.button(f"Remove {text.unmarked(name)}", on_click=self._remove, args=[name])
        if self._chosen:
            st.button("Clear all findings", on_click=self._remove, args=list(self._chosen))

    def _values(self) -> dict[Name, Finding]:
        return {name: value for name, value in self._chosen.items() if value is not None}

    def _add(self) -> None:
        if (name := st.session_state["new-finding"]) is not None:
            self._chosen[name] = None
        st.session_state["new-finding"] = None

    def _set(self, name: Name, value: Finding | None) -> None:
        self._chosen[name] = value

    def _remove(self, *names: Name) -> None:
        for name in names:
            self._chosen.pop(name, None)
            finding_editor.forget(name)


def offer(project: Project, model: "Model", prompt: str) -> dict[Name, Finding]:
    """A switch for reusing the findings of What if on another page."""
    findings, _ = Findings(project, model).checked()
    help_text = "Findings are set on the What if page."
    if not st.toggle(prompt, disabled=not findings, help=help_text) or not findings:
        return {}
    text.aside("; ".join(f"{name}: {label(value)}" for name, value in findings.items()))
    return findings
