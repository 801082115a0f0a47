"""The widgets for one finding: a value, a range, a set, all but a set, or "not recorded"."""

from collections.abc import Callable

import streamlit as st

from components import media_findings, text
from ngm.tables.conditions import Between, Finding, Not, OneOf
from ngm.tables.dates import span_of
from ngm.tables.encoding import Coding
from ngm.tables.values import Name, label, span

_BLANK = OneOf(None)
_KINDS: dict[type, str] = {Between: "between", OneOf: "one of", Not: "not"}

OnChange = Callable[[Finding | None], None]


def show(
    coding: Coding,
    value: Finding | None,
    on_change: OnChange,
    on_remove: Callable[[], None],
    is_set: bool = False,
) -> None:
    """The widgets are set from `value` on every run, since a click on a bar also changes it."""
    name, state = coding.column.name, st.session_state
    kinds = ["is", "between"] if coding.bins else ["is", "one of", "not"]
    kinds = ["is"] if coding.reduction else kinds
    kinds += ["blank"] * bool(coding.blanks)
    kinds, key = ["set to"] if is_set else kinds, _kind_key(name)
    if value is not None:
        state[key] = "blank" if value == _BLANK else _KINDS.get(type(value), "is")
    if state.get(key) not in kinds:  # the column was of another kind when the finding was set
        state[key] = kinds[0]
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center", wrap=False):
        text.name(name)
        kind = st.selectbox(
            f"Kind of finding for {text.unmarked(name)}",
            kinds,
            key=key,
            on_change=lambda: on_change(_BLANK if state[key] == "blank" else None),
            label_visibility="collapsed",
            width=108,
        )
        text.cross(name, repr(name), on_remove)
    kind = "is" if is_set else kind
    if kind == "is" and coding.reduction:
        media_findings.edit(coding, value, on_change)
    elif kind == "between":
        _range(coding, value, on_change)
    elif kind == "is" and coding.bins:
        _number(coding, "", value, on_change)
    elif kind != "blank":
        _states(coding, kind, value, on_change)


def forget(name: Name) -> None:
    st.session_state.pop(_kind_key(name), None)


def _kind_key(name: Name) -> str:
    return f"finding-kind:{name!r}"


def _states(coding: Coding, kind: str, value: Finding | None, on_change: OnChange) -> None:
    name, states = coding.column.name, coding.column.states
    key = f"finding:{kind}:{coding.column.kind}:{name!r}"

    def changed() -> None:
        chosen = st.session_state[key]
        if kind != "is":
            chosen = (OneOf if kind == "one of" else Not)(chosen) if chosen else None
        on_change(chosen)

    shared: dict = {
        "format_func": label,
        "label_visibility": "collapsed",
        "key": key,
        "on_change": changed,
    }
    if kind == "is":
        st.session_state[key] = value if value in states else None
        st.selectbox(text.unmarked(name), states, None, placeholder="Choose a value", **shared)
        return
    listed = value.states if isinstance(value, OneOf) else getattr(value, "excluded", ())
    st.session_state[key] = [state for state in listed if state in states]
    st.multiselect(
        text.unmarked(name), states, placeholder="Choose values", select_all=False, **shared
    )


def _range(coding: Coding, value: Finding | None, on_change: OnChange) -> None:
    low, high = (value.low, value.high) if isinstance(value, Between) else (None, None)

    def changed(_: Finding | None) -> None:
        ends = [st.session_state[_number_key(coding, end)] for end in ("from", "up to")]
        if coding.seconds:
            ends = [span_of(end.strip(), coding.seconds)[at] or None for at, end in enumerate(ends)]
        on_change(None if ends == [None, None] else Between(*ends))

    columns = st.container(key=f"range-{hash(coding.column.name)}").columns(2, gap="xsmall")
    for column, end, at in zip(columns, ("from", "up to"), (low, high), strict=True):
        with column:
            _number(coding, end, at, changed)


def _date(typed: str, unit: int) -> Finding | None:
    first, last = span_of(typed, unit)
    return Between(first, last) if first != last else first or None


def _number_key(coding: Coding, end: str) -> str:
    return f"finding:{'date' if coding.seconds else 'number'}:{end}:{coding.column.name!r}"


def _number(coding: Coding, end: str, value: Finding | None, on_change: OnChange) -> None:
    name, bins = coding.column.name, coding.bins
    assert bins is not None
    key = _number_key(coding, end)
    if coding.seconds:  # typed, since a calendar could not take a time
        st.session_state[key] = own if isinstance(own := coding.as_finding(value), str) else ""
        st.text_input(
            f"{text.unmarked(name)} {end}".strip(),
            placeholder=end or f"Such as {coding.written(bins.means[coding.size // 2], 0)}",
            label_visibility="collapsed",
            key=key,
            on_change=lambda: on_change(_date(st.session_state[key].strip(), coding.seconds)),
        )
        return
    st.session_state[key] = float(value) if isinstance(value, int | float) else None
    st.number_input(
        f"{text.unmarked(name)} {end}".strip(),
        value=None,
        step=bins.histogram_edges[1] - bins.histogram_edges[0],
        format="%g",
        placeholder=end or span(bins.lows[0], bins.highs[-1]),
        label_visibility="collapsed",
        key=key,
        on_change=lambda: on_change(st.session_state[key]),
    )
