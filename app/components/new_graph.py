"""The three ways to a graph: find it in the data, upload it, or draw it."""

from functools import partial
from pathlib import PurePath

import networkx as nx
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

import ngm
from components import session, text
from components.uploads import file_picker
from ngm.errors import InputError
from ngm.graphs.recovery.rules import Pair, Recovery
from ngm.tables.values import Name
from ngm.workspace import intake, starting
from ngm.workspace.projects import Project

_RESAMPLES = 50
_OTHERS = "(all other columns)"
_METHODS = {
    ("ci", None): (
        "Direct links (recommended)",
        "Joins two columns when the others do not explain their link: a CI graph. Seconds.",
    ),
    ("uglad", None): (
        "Direct links by uGLAD",
        "A sparser CI graph of partial correlations, with a threshold that you can move.",
    ),
    ("tabu", "aic"): (
        "Arrows, generously",
        "A Bayesian network's graph, by Tabu search with the AIC score.",
    ),
    ("tabu", "bic"): ("Arrows, strictly", "The same search with the BIC score, which keeps fewer."),
}


def offer(project: Project, names: list[Name]) -> None:
    def keep(graph: nx.Graph, file: UploadedFile | None = None) -> None:
        name = PurePath(file.name).stem if file else ""
        intake.add_graph(
            project, session.table_of(project), graph, "uploaded" if file else "drawn", name
        )
        close()

    find, bring = st.columns([3, 2], gap="medium")
    with find, st.container(border=True):
        st.subheader("Find it in the data", anchor=False)
        _search(project, names)
    with bring:
        with st.container(border=True):
            st.subheader("Bring an expert's graph", anchor=False)
            file_picker(
                "CSV, dagitty, DOT, GraphML, BIF and more",
                "A CSV file with the columns `from` and `to`, or a square matrix whose rows point "
                "to its columns; or a file from dagitty, Graphviz, Tetrad, bnlearn, GeNIe, Hugin, "
                "yEd or Gephi.",
                lambda file: keep(ngm.read_graph(file), file),
            )
        with st.container(border=True):
            st.subheader("Draw your own", anchor=False)
            st.button("Start with no links", on_click=keep, args=[nx.empty_graph(names)])


def is_open() -> bool:
    return bool(st.session_state.get("new-graph"))


def show() -> None:
    st.session_state["new-graph"] = True


def close() -> None:
    st.session_state["new-graph"] = False
    st.session_state.pop("graph-tool", None)


def _search(project: Project, names: list[Name]) -> None:
    method, score = st.radio(
        "What to look for",
        list(_METHODS),
        format_func=lambda key: _METHODS[key][0],
        captions=[caption for _, caption in _METHODS.values()],
        label_visibility="collapsed",
    )
    with st.expander("What you already know"):
        key = project.folder.name
        tiers = _tiers(key, names)
        required, forbidden = _rules(key, names, method == "tabu")
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        started = st.button("Find links in the data", type="primary")
        steady = st.checkbox(
            "Check how steady each link is",
            help=f"Searches again in {_RESAMPLES} bootstrap resamples of the rows, and counts how "
            "often each link comes back. This takes longer.",
        )
    if started:
        rules = {"tiers": tiers, "required": required, "forbidden": forbidden}
        try:
            starting.search(
                project,
                Recovery.of(method=method, score=score, resamples=_RESAMPLES * steady, **rules),
            )
        except InputError as error:
            text.notice(str(error), "problem")
        else:
            close()
            st.rerun()


def _tiers(key: str, names: list[Name]) -> list[list[Name]]:
    st.caption(
        "**Order in time.** No arrow points back to an earlier step. Columns in no step are free."
    )
    tiers: list[list[Name]] = []
    while True:
        at = len(tiers)
        label = f"Step {at + 1}" + (" (earliest)" if at == 0 else "")
        tiers.append(
            st.multiselect(
                label,
                [_OTHERS, *names],
                format_func=str,
                placeholder="Choose columns",
                select_all=False,
                key=f"tier:{key}:{at}",
                persist_state="session",
            )
        )
        if at and not tiers[-1] and not st.session_state.get(f"tier:{key}:{at + 1}"):
            break
    others = [name for name in names if all(name not in tier for tier in tiers)]
    return [
        [n for n in tier if n != _OTHERS] + others * (_OTHERS in tier) for tier in tiers if tier
    ]


def _rules(key: str, names: list[Name], arrows: bool) -> tuple[list[Pair], list[Pair]]:
    rules: dict[Pair, bool] = st.session_state.setdefault(f"rules:{key}", {})
    st.caption("**Links** that must be there, or must not.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        a, b = (
            st.selectbox(end, names, None, format_func=str, placeholder="Column", key=f"rule:{end}")
            for end in ("From", "To")
        )
        for label, wanted in (("Require", True), ("Forbid", False)):
            if st.button(label, disabled=a is None or b is None or a == b):
                assert a is not None and b is not None
                rules.pop((b, a), None)
                rules[a, b] = wanted
    for pair, wanted in rules.items():
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            joint = "→" if arrows and wanted else "–"
            st.text(rule := f"{'Required' if wanted else 'Forbidden'}: {pair[0]} {joint} {pair[1]}")
            text.cross(rule, f"rule:{pair!r}", partial(rules.pop, pair))
    return [pair for pair in rules if rules[pair]], [pair for pair in rules if not rules[pair]]
