"""The interactive graph: plain boxes on the Graph page, belief cards on What if."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import streamlit as st

from components import layout
from components.cards import Card
from ngm.workspace.records import SavedGraph

_HERE = Path(__file__).parent
_EDGES_SHOWN_PER_NODE = 1.6
_LONGEST_LABEL = 26

Scene = dict[str, Any]


def _source(path: Path) -> str:
    return path.read_text(encoding="utf-8")


@st.cache_resource(show_spinner=False)
def _library_script() -> str:
    """pyvis's copy of vis-network. Its own pages fetch styles from the internet, so we do not."""
    pyvis = find_spec("pyvis")
    assert pyvis is not None and pyvis.origin is not None
    bundle = _source(Path(pyvis.origin).parent / "lib" / "vis-9.1.2" / "vis-network.min.js")
    return (
        f"{bundle.partition('//# sourceMappingURL')[0]}\n"
        "export default () => { window.dispatchEvent(new Event('ngm-vis-ready')); }"
    )


# The library is a component of its own, so that a click does not send its 477 KB again.
_library = st.components.v2.component("ngm_vis_network", js=_library_script())
_viewer = st.components.v2.component(
    "ngm_viewer",
    html=_source(_HERE / "viewer.html"),
    css=_source(_HERE / "viewer.css"),
    js=_source(_HERE / "viewer_cards.js") + _source(_HERE / "viewer.js"),
)


def _label_width(label: str) -> int:
    """Roughly, in pixels; a longer label is cut short."""
    widths = (
        15 if not c.isascii() else 9.6 if c.isupper() else 7.4 for c in label[:_LONGEST_LABEL]
    )
    return round(28 + sum(widths))


def scene(
    graph: SavedGraph, names: Sequence[Any], sizes: Sequence[tuple[int, int]] | None
) -> Scene:
    """Boxes for `names` and then for the graph's other nodes, with their places and edges."""
    structure = graph.structure
    everyone = list(dict.fromkeys([*names, *structure.names]))
    index = {name: at for at, name in enumerate(everyone)}
    hidden = {
        n: "not measured" if n in structure.latent else "left out" for n in everyone[len(names) :]
    }
    labels = [f"{name} ({hidden[name]})" if name in hidden else str(name) for name in everyone]
    boxes = [*(sizes or [])]
    boxes += [(_label_width(label), 30) for label in labels[len(boxes) :]]
    edges: list[dict[str, Any]] = [
        {
            "from": index[structure.names[a]],
            "to": index[structure.names[b]],
            "kind": kind,
            "weight": round(weight, 3),
            "sign": sign,
        }
        for (a, b, kind), weight, sign in zip(
            structure.edges, graph.weights, graph.signs, strict=True
        )
    ]
    edges.sort(key=lambda edge: -edge["weight"])
    # A graph that someone drew is shown whole; a recovered one starts with its strong edges.
    directed = all(edge["kind"] == "directed" for edge in edges)
    crowded = not directed and len(edges) > 2 * len(everyone)
    shown = round(_EDGES_SHOWN_PER_NODE * len(everyone)) if crowded else len(edges)
    weighted = nx.Graph((edge["from"], edge["to"], {"weight": edge["weight"]}) for edge in edges)
    backbone = [] if directed else list(nx.maximum_spanning_edges(weighted, data=False))
    guiding = backbone + [(edge["from"], edge["to"]) for edge in edges[:shown]]
    gap = (44 if directed else 32) if sizes else float(np.clip(280 / len(boxes) ** 0.5, 22, 70))
    centres = layout.place(np.array(boxes, dtype=float), guiding, directed, gap)
    pairs = np.array([(edge["from"], edge["to"]) for edge in edges], dtype=int).reshape(-1, 2)
    for edge, blocked in zip(
        edges, layout.boxes_in_the_way(centres, np.array(boxes), pairs), strict=True
    ):
        edge["bent"] = bool(blocked)
    blankets = structure.blankets()
    nodes = [
        {
            "name": label,
            "x": round(x),
            "y": round(y),
            "width": width,
            "height": height,
            "blanket": [index[other] for other in blankets.get(name, [])],
        }
        for name, label, (x, y), (width, height) in zip(
            everyone, labels, centres, boxes, strict=True
        )
    ]
    return {"id": str(hash(str((nodes, edges)))), "nodes": nodes, "edges": edges, "shown": shown}


def show(
    scene: Scene,
    cards: list[Card] | None = None,
    on_click: Callable[[int, int], None] | None = None,
) -> None:
    """Draw a scene. `on_click` gets the card and the bar that were clicked."""
    key = "beliefs" if cards else "structure"

    def clicked() -> None:
        for click in st.session_state[key]["click"] or []:
            if on_click is not None and click["time"] > st.session_state.get("last-click", 0):
                st.session_state["last-click"] = click["time"]
                on_click(click["node"], click["bar"])

    _viewer(key=key, data={"scene": scene, "cards": cards}, on_click_change=clicked)
    if "last-click" not in st.session_state:  # a click proves that the browser has the library
        _library(key="viewer-library")
