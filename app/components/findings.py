"""The findings of the open project, and the widgets that set them."""

from typing import TYPE_CHECKING

import streamlit as st

from components import text
from ngm.errors import InputError
from ngm.tables.encoding import Coding
from ngm.tables.schema import Name, State, label, span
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
        self._chosen: dict[Name, State | None] = st.session_state[key]

    def checked(self) -> tuple[dict[Name, State], list[str]]:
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
                st.text(str(name))
                with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
                    if name in self._codings:
                        self._widget(self._codings[name], value)
                    st.button(
                        "✕", f"remove:{name!r}", type="tertiary", on_click=self._remove, args=[name]
                    )
        if self._chosen:
            st.button("Clear all findings", on_click=self._remove, args=list(self._chosen))

    def _widget(self, coding: Coding, value: State | None) -> None:
        name = coding.column.name
        key = f"finding:{coding.column.kind}:{name!r}"

        def changed() -> None:
            self._set(name, st.session_state[key])

        if (bins := coding.bins) is None:
            st.session_state[key] = value if value in coding.states else None
            st.selectbox(
                text.unmarked(name),
                coding.column.states,
                index=None,
                format_func=label,
                placeholder="Choose a value",
                label_visibility="collapsed",
                key=key,
                on_change=changed,
            )
        else:
            st.session_state[key] = float(value) if isinstance(value, int | float) else None
            st.number_input(
                text.unmarked(name),
                value=None,
                step=bins.histogram_edges[1] - bins.histogram_edges[0],
                format="%g",
                placeholder=span(bins.lows[0], bins.highs[-1]),
                label_visibility="collapsed",
                key=key,
                on_change=changed,
            )

    def _values(self) -> dict[Name, State]:
        return {name: value for name, value in self._chosen.items() if value is not None}

    def _add(self) -> None:
        if (name := st.session_state["new-finding"]) is not None:
            self._chosen[name] = None
        st.session_state["new-finding"] = None

    def _set(self, name: Name, value: State | None) -> None:
        self._chosen[name] = value

    def _remove(self, *names: Name) -> None:
        for name in names:
            self._chosen.pop(name, None)


def offer(project: Project, model: "Model", prompt: str) -> dict[Name, State]:
    """A switch for reusing the findings of What if on another page."""
    findings, _ = Findings(project, model).checked()
    help_text = "Findings are set on the What if page."
    if not st.toggle(prompt, disabled=not findings, help=help_text) or not findings:
        return {}
    text.aside("; ".join(f"{name}: {label(value)}" for name, value in findings.items()))
    return findings
