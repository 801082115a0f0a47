"""Several graphs in one picture: what they share, and what each has alone."""

from collections.abc import Hashable, Mapping, Sequence

import networkx as nx
import pandas as pd

from ngm.graphs.overlay import LINKED, MORALISED
from ngm.tables.values import Name
from ngm.viewer.scene import Scene, arranged, spelled

_SHARED, _SOME = "#8c9199", "#b8a900"
_EDGES_SHOWN = 60  # the differences are mostly among the weak edges


def overlay_scene(
    edges: pd.DataFrame,
    weights: Sequence[float],
    colours: Mapping[Hashable, str],
    names: Sequence[Name],
) -> Scene:
    """`edges` is a frame from `overlay`, and `colours` has one for each of its columns."""
    links, counts = [], dict.fromkeys([_SHARED, *colours.values(), _SOME], 0)
    for ((a, b), row), weight in zip(edges.iterrows(), weights, strict=True):
        owners, linked = row.index[row != ""], row == LINKED
        colour = colours[owners[0]] if len(owners) == 1 else _SOME
        colour = _SHARED if len(owners) == len(row) else colour
        counts[colour] += 1
        told = [
            f"{name}{' through a shared effect or hidden cause' * (row[name] == MORALISED)}"
            for name in owners
        ]
        links.append(
            {
                "from": a,
                "to": b,
                "kind": "undirected",
                "weight": round(weight, 3),
                "colour": colour,
                "dashed": not linked[owners].all(),
                "open": False,
                "note": f"{spelled(a, b, 'undirected')} · in {'; '.join(told)}",
            }
        )
    words = {_SHARED: "shared", _SOME: "in some"} | {c: f"only {n}" for n, c in colours.items()}
    legend: list[dict] = [
        {"colour": colour, "text": f"{words[colour]} ({count:,})"}
        for colour, count in counts.items()
        if count or colour != _SOME
    ]
    if moralised := sum(link["dashed"] for link in links):
        legend.append({"dashed": True, "text": f"only implied by arrows ({moralised:,})"})
    legend.append({"text": "click a colour to see it alone, or a link for its plots"})
    graph = nx.Graph(edges.index.tolist())
    return arranged(graph, links, legend, names, fewest_shown=_EDGES_SHOWN)
