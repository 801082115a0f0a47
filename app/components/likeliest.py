"""The likeliest complete case, beside each value's own chance."""

from typing import TYPE_CHECKING

import pandas as pd
import streamlit as st

from components import cards, text
from ngm.analysis.outcomes import Outcome
from ngm.errors import InputError
from ngm.tables.conditions import Finding
from ngm.tables.values import Name, label

if TYPE_CHECKING:
    from ngm.models.base import Model


def show(model: "Model", evidence: dict[Name, Finding], do: dict[Name, Finding]) -> None:
    try:
        with st.spinner("Searching…"):
            case, beliefs = model.complete(evidence, do), model.beliefs(evidence, do)
    except InputError as error:
        text.notice(str(error), "warning")
        return
    rows, given = [], evidence | do
    for name, value in case.items():
        belief, words = beliefs[name], "not recorded" if value is None else label(value)
        if value is not None and belief.is_date:
            words = belief.written(value, 0)
        if name in given:
            alone = (
                f"{'Set by intervention' if name in do else 'Your finding'}: {label(given[name])}"
            )
        elif value is None:
            alone = f"{text.percent(belief.not_recorded)} chance"
        elif belief.is_number:
            spread = Outcome.of(model.coding(name)).spread
            words, alone = cards.plain(belief, value, spread), cards.bulk(belief, spread)
        else:
            alone = f"{text.percent(belief.bars[list(belief.values).index(value)])} chance"
        rows.append((str(name), words, alone))
    summary = "The values that are likeliest together, which need not be each one's likeliest."
    if not any(belief.is_number and name not in given for name, belief in beliefs.items()):
        summary += f" Exactly this case has a chance of {text.percent(case.attrs['probability'])}."
    text.notice(" ".join([summary, *beliefs.problems]))
    table = pd.DataFrame(rows, columns=["Variable", "Likeliest value", "Taken alone"])
    st.dataframe(table, hide_index=True, height="content")
