"""The pairs of columns, ranked by how much the compared models disagree on them."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from components import text
from ngm.tables.export import csv_bytes
from ngm.tables.values import Name
from ngm.wording import joined

_VERDICTS = {
    "differ": "Differ beyond the data's noise",
    "too little data": "Too little data to tell",
    "agree": "Agree",
}
_GRAPHS = {
    "BN graph": "The BN graph has a Bayesian network's arrows.",
    "CI graph": "The CI (conditional independence) graph has direct links.",
}
_GAP = "Gap, in standard deviations"
_MOST_SHOWN = 2_000


def show(pairs: pd.DataFrame, edges: pd.DataFrame, on_pick: Callable[[Name, Name], None]) -> None:
    counts = pairs["verdict"].value_counts().reindex(_VERDICTS, fill_value=0)
    summary = f"Of {text.count(len(pairs), 'pair')}, the models agree on {counts['agree']:,}"
    summary += f" and differ on {counts['differ']:,}." if counts["differ"] else "."
    if unsure := counts["too little data"]:
        summary += f" For {unsure:,} there is too little data to tell."
    if "favoured" in pairs:
        wins = pairs["favoured"][(pairs["verdict"] == "differ") & (pairs["favoured"] != "")]
        if tally := [
            f"{name} on {text.count(n, 'pair')}" for name, n in wins.value_counts().items()
        ]:
            rest = counts["differ"] - len(wins)
            tally += [f"neither on {rest:,}"] * bool(rest)
            summary += f" Where they differ, unseen rows favour {joined(tally)}."
    text.notice(summary)

    top = pairs.head(_MOST_SHOWN)
    links = {
        frozenset(pair): row for pair, row in zip(edges.index, edges.to_numpy() != "", strict=True)
    }

    def owners(target: Name, on: Name) -> str:
        has = links.get(frozenset((target, on)))
        return "–" if has is None else "Every graph" if has.all() else ", ".join(edges.columns[has])

    favoured = top["verdict"].map(lambda verdict: "–" if verdict == "agree" else "Neither clearly")
    favoured = favoured.mask(top["favoured"] != "", top["favoured"]) if "favoured" in top else "…"
    shown = pd.DataFrame(
        {
            "Column": top["target"].map(str),
            "As it changes with": top["on"].map(str),
            _GAP: top["gap"],
            "Verdict": top["verdict"].map(_VERDICTS),
            "Unseen rows favour": favoured,
            "Linked in": list(map(owners, top["target"], top["on"])),
        }
    )

    def picked() -> None:
        for row, _ in st.session_state["pair-ranking"].selection.cells:
            on_pick(top["target"].iloc[row], top["on"].iloc[row])

    gap = st.column_config.ProgressColumn(
        format="%.2f",
        width=190,
        max_value=float(max(0.25, top["gap"].max())),
        help="The typical distance between the models' curves, in standard deviations of the "
        "column. 0.1 is noticeable: about 5 points of a 50% chance.",
    )
    favour = st.column_config.TextColumn(
        help="Each model was trained again without some rows. This names those that then "
        "predicted the pair clearly better in those rows."
    )
    st.dataframe(
        shown,
        hide_index=True,
        column_config={_GAP: gap, "Unseen rows favour": favour},
        key="pair-ranking",
        on_select=picked,
        selection_mode="single-cell",
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        words = ["Click a row to see its plots."]
        words += [meaning for name, meaning in _GRAPHS.items() if name in edges.columns]
        if len(pairs) > _MOST_SHOWN:
            words.append(f"The download has the pairs beyond the first {_MOST_SHOWN:,}.")
        st.caption(" ".join(words))
        st.download_button(
            "Download the ranking", lambda: csv_bytes(pairs), "disagreements.csv", on_click="ignore"
        )
