"""What the viewer is given: boxes with their places, and edges with their looks."""

import hashlib
from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np

from ngm.graphs.structure import Structure, edges_of
from ngm.tables.values import Name
from ngm.viewer import layout

Scene = dict[str, Any]
Link = dict[str, Any]

STEADY = 0.8  # an edge that fewer resamples have is dashed
_EDGES_SHOWN_PER_NODE = 1.6
_LONGEST_LABEL = 26
_SIGNS = {
    1: ("#2e8fcb", "rise together"),
    -1: ("#d55e00", "one rises, one falls"),
    0: ("#8c9199", "other link"),
}
_JOINTS = {"directed": "→", "undirected": "–", "bidirected": "↔"}


def spelled(a: Name, b: Name, kind: str) -> str:
    return f"{a} {_JOINTS[kind]} {b}"


def scene_of(
    graph: nx.Graph,
    names: Sequence[Name] = (),
    sizes: Sequence[tuple[int, int]] = (),
    like: Scene | None = None,
) -> Scene:
    """A graph whose edges may have a `weight`, `sign`, `stability` and `oriented`.

    `names` are the modelled variables, which come first, and `sizes` those of their cards. The
    boxes stand as they do in `like`, a scene with the same nodes.
    """
    links = [_link(a, b, kind, graph[a][b]) for a, b, kind in edges_of(graph)]
    legend: list[dict[str, Any]] = [
        {"colour": colour, "text": text} for colour, text in _SIGNS.values()
    ]
    legend.append({"text": "thicker is stronger"})
    if not any(link["weight"] for link in links):
        legend = []
    if any("stability" in attributes for *_, attributes in graph.edges(data=True)):
        legend.append({"dashed": True, "text": f"in under {STEADY:.0%} of resamples"})
    if any(link["open"] for link in links):
        legend.append({"text": "●→ the data cannot tell the direction"})
    return arranged(graph, links, legend, names or list(graph), sizes, like)


def arranged(
    graph: nx.Graph,
    links: Sequence[Link],
    legend: Sequence[dict[str, Any]],
    names: Sequence[Name],
    sizes: Sequence[tuple[int, int]] = (),
    like: Scene | None = None,
    fewest_shown: int = 0,
) -> Scene:
    """Boxes for `names` and then for the graph's other nodes, with these links between them."""
    structure = Structure.of(graph, names)
    index = {name: at for at, name in enumerate(structure.names)}
    labels = [
        f"{name} (not measured)"
        if name in structure.latent
        else f"{name}{' (left out)' * (at >= len(names))}"
        for name, at in index.items()
    ]
    boxes = [*sizes, *((_label_width(label), 30) for label in labels[len(sizes) :])]
    edges = [link | {"from": index[link["from"]], "to": index[link["to"]]} for link in links]
    edges.sort(key=lambda edge: -edge["weight"])
    # A graph that someone drew is shown whole; a recovered one starts with its strong edges.
    directed = all(edge["kind"] == "directed" for edge in edges)
    crowded = not directed and len(edges) > 2 * len(boxes) and edges[0]["weight"] > 0
    usual = max(fewest_shown, round(_EDGES_SHOWN_PER_NODE * len(boxes)))
    shown = min(usual, len(edges)) if crowded else len(edges)
    if crowded:  # a box whose links were all hidden would seem to have none
        strongest = {end: id(edge) for edge in edges[::-1] for end in (edge["from"], edge["to"])}
        edges.sort(
            key=lambda edge: id(edge) not in (strongest[edge["from"]], strongest[edge["to"]])
        )
    weighted = nx.Graph((edge["from"], edge["to"], {"weight": edge["weight"]}) for edge in edges)
    backbone = [] if directed else list(nx.maximum_spanning_edges(weighted, data=False))
    guiding = backbone + [(edge["from"], edge["to"]) for edge in edges[:shown]]
    gap = (44 if directed else 32) if sizes else float(np.clip(280 / len(boxes) ** 0.5, 22, 70))
    if like is None:
        centres = layout.place(np.array(boxes, dtype=float), guiding, directed, gap)
    else:
        centres = np.array([(node["x"], node["y"]) for node in like["nodes"]], dtype=float)
    pairs = np.array([(edge["from"], edge["to"]) for edge in edges], dtype=int).reshape(-1, 2)
    blocked = layout.boxes_in_the_way(centres, np.array(boxes), pairs)
    edges = [edge | {"bent": bool(count)} for edge, count in zip(edges, blocked, strict=True)]
    blankets = structure.blankets()
    nodes = [
        {
            "name": label,
            "x": round(x),
            "y": round(y),
            "width": width,
            "height": height,
            "blanket": [index[other] for other in blankets[name]],
        }
        for name, label, (x, y), (width, height) in zip(index, labels, centres, boxes, strict=True)
    ]
    scene = {"nodes": nodes, "edges": edges, "shown": shown, "legend": list(legend)}
    return scene | {"id": hashlib.sha256(repr(scene).encode()).hexdigest()}


def _link(a: Name, b: Name, kind: str, attributes: dict[str, Any]) -> Link:
    weight, sign = attributes.get("weight", 0), attributes.get("sign", 0)
    weight = abs(float(weight)) if isinstance(weight, int | float) and np.isfinite(weight) else 0
    stability, is_open = attributes.get("stability"), attributes.get("oriented") is False
    colour, trend = _SIGNS.get(sign, _SIGNS[0])
    facts = [
        *([f"strength {weight:.2f}"] if weight else []),
        *([trend] if sign in (1, -1) else []),
        *([] if stability is None else [f"in {stability:.0%} of resamples"]),
        *(["the data cannot tell the direction"] if is_open else []),
    ]
    return {
        "from": a,
        "to": b,
        "kind": kind,
        "weight": round(weight, 3),
        "colour": colour,
        "dashed": stability is not None and stability < STEADY,
        "open": is_open,
        "note": " · ".join([spelled(a, b, kind), *facts]),
    }


def _label_width(label: str) -> int:
    """Roughly, in pixels; a longer label is cut short."""
    widths = (
        15 if not c.isascii() else 10 if c.isupper() or c in "mw" else 7.4
        for c in label[:_LONGEST_LABEL]
    )
    return round(28 + sum(widths))
