"""The interactive graph as a Streamlit component: plain boxes, or belief cards on What if."""

from collections.abc import Callable

import streamlit as st

from components.cards import Card
from ngm.viewer import page
from ngm.viewer.scene import Scene

_ANNOUNCE = "export default () => { window.dispatchEvent(new Event('ngm-vis-ready')); }"

# The library is a component of its own, so that a click does not send its 477 KB again.
_library = st.components.v2.component("ngm_vis_network", js=f"{page.library_script()}\n{_ANNOUNCE}")
_viewer = st.components.v2.component(
    "ngm_viewer",
    html=page.source("viewer.html"),
    css=page.source("viewer.css"),
    js=page.viewer_script(),
)


def show(
    scene: Scene,
    key: str,
    on_click: Callable[[int, int], None],
    cards: list[Card] | None = None,
    above: int = 126,
) -> None:
    """Draw a scene in the window's height, less `above` pixels.

    `on_click` gets a card and its bar or, without cards, the two ends of an edge.
    """

    def clicked() -> None:
        for click in st.session_state[key]["click"] or []:
            if click["time"] > st.session_state.get("last-click", 0):
                st.session_state["last-click"] = click["time"]
                st.session_state["clicked-scene"] = click.get("scene")
                on_click(*click["on"])

    # A click shows that the browser has the scene, which is most of the data.
    is_there = cards and st.session_state.pop("clicked-scene", None) == scene["id"]
    data = {"scene": {"id": scene["id"]} if is_there else scene, "cards": cards, "above": above}
    _viewer(key=key, data=data, on_click_change=clicked)
    if "last-click" not in st.session_state:  # a click proves that the browser has the library
        _library(key="viewer-library")
