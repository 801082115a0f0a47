"""Beliefs as the cards that the viewer draws."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from components import text
from ngm.tables.column import MEDIA
from ngm.tables.conditions import Finding
from ngm.tables.values import label

if TYPE_CHECKING:
    from ngm.models.beliefs import Belief

Card = dict[str, Any]
Ends = tuple[np.ndarray, np.ndarray] | None

_MOST_BARS = 8
# In pixels; viewer.css lays the parts out to these sizes.
_WIDTH, _FRAME, _ROW, _HISTOGRAM = 236, 37, 20, 54


def card(
    belief: "Belief",
    baseline: "Belief",
    finding: Finding | None,
    compared: bool,
    with_intervals: bool = False,
    is_withheld: bool = False,
) -> Card:
    """One variable's bars; with `compared`, each beside its value without findings."""
    is_finding, is_blank = finding is not None, belief.not_recorded == 1
    is_withheld = (is_withheld or belief.unsupported == 1) and not is_finding
    is_empty = is_blank or is_withheld
    compared = compared and not is_finding
    shown = baseline if is_empty else belief  # its bars give the layout, and are then emptied
    ends = belief.bounds() if with_intervals and not is_finding and not is_empty else None
    if belief.is_number:
        result = _number(shown, baseline, finding, compared, ends)
    else:
        result = _category(shown, baseline, compared, ends)
    if is_empty and belief.is_number:
        summary = "No answer" if is_withheld else "Not recorded"
        result |= {"histogram": [0] * len(belief.values), "summary": summary, "range": ""}
    elif is_empty:
        result["bars"] = [bar | {"share": 0, "text": "–"} for bar in result["bars"]]
    result |= {"finding": is_finding, "change": shown.distance_from(baseline)}
    if baseline.not_recorded:
        is_told = not is_withheld and (belief.not_recorded or not is_finding)
        result["footer"] = f"Not recorded: {text.percent(belief.not_recorded)}" if is_told else ""
    return result


def bulk(belief: "Belief", spread: float) -> str:
    low, high = (plain(belief, belief.quantile(share), spread) for share in (0.1, 0.9))
    return f"80%{'' if belief.is_date else ' of cases'}: {low} to {high}"


def plain(belief: "Belief", value: float, spread: float) -> str:
    return re.sub(r"\.0+$", "", belief.written(value, spread))


def size(baseline: "Belief", kind: str) -> tuple[int, int]:
    """A card's width and height in the graph, whatever the findings."""
    if kind in MEDIA:
        return _WIDTH, _FRAME + _ROW + (_HISTOGRAM if kind == "image" else 4 * _ROW)
    rows = 2 if baseline.is_number else min(len(baseline.values), _MOST_BARS)
    rows += bool(baseline.not_recorded)
    return _WIDTH, _FRAME + _ROW * rows + _HISTOGRAM * baseline.is_number


def _category(
    belief: "Belief",
    baseline: "Belief",
    compared: bool,
    ends: Ends,
) -> Card:
    shares, before = belief.bars, baseline.bars

    def bar(name: str, share: float, was: float) -> Card:
        return {
            "label": name,
            "share": round(share, 4),
            "text": text.percent(share),
            **({"was": round(was, 4), "wasText": text.percent(was)} if compared else {}),
        }

    bars = [bar(label(s), *pair) for s, *pair in zip(belief.values, shares, before, strict=True)]
    for own, low, high in zip(bars, *ends, strict=True) if ends else ():
        own["interval"] = [round(low, 3), round(high, 3)]
        own["note"] = f"90% interval {text.percent(low)} to {text.percent(high)}"
    if len(bars) > _MOST_BARS:  # the graph has room for the likeliest; the list shows them all
        minor = np.argsort(-np.maximum(2 * shares, before), kind="stable")[_MOST_BARS - 1 :]
        for at in minor:
            bars[at]["minor"] = True
        rest = bar(f"{len(minor)} others", shares[minor].sum(), before[minor].sum())
        bars.append(rest | {"rest": True})
    return {"bars": bars}


def _number(
    belief: "Belief",
    baseline: "Belief",
    finding: Finding | None,
    compared: bool,
    ends: Ends,
) -> Card:
    shares, before, spread = belief.bars, baseline.bars, baseline.std

    def show(value: float) -> str:
        return belief.written(value, spread)

    values = list(map(float, baseline.values))
    labels = list(map(show if belief.is_date else label, values))
    tallest = max(shares.max(), before.max())
    return {
        "histogram": np.round(shares / tallest, 3).tolist(),
        "before": np.round(before / tallest, 3).tolist() if compared else None,
        "values": labels,
        # The outer bars also hold the tails beyond them.
        "ends": [
            ("≤ " if baseline.limits[0] < values[0] else "") + labels[0],
            ("≥ " if baseline.limits[1] > values[-1] else "") + labels[-1],
        ],
        "summary": f"Mean {show(belief.mean)}" if finding is None else f"Given: {label(finding)}",
        "interval": f"{show(ends[0][0])} to {show(ends[1][0])}"
        if ends and not belief.is_date
        else "",
        "wasText": f"was {show(baseline.mean)}" if compared else "",
        "range": bulk(belief, spread) if belief.std else "",
    }
