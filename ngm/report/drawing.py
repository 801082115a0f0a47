"""Plots and graphs as SVG, which prints sharply and needs no script."""

import math
from collections.abc import Sequence

import networkx as nx
import numpy as np

from ngm.report.parts import render
from ngm.report.plots import Axis, Plot
from ngm.tables import dates
from ngm.tables.values import Name
from ngm.viewer.scene import scene_of

_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 350, 8, 218
_MOST_TICKS = 6


def plot_svg(plot: Plot) -> str:
    def x(values: Sequence[float]) -> list[float]:
        return _scaled(values, plot.x, _LEFT, _RIGHT)

    def y(values: Sequence[float]) -> list[float]:
        return _scaled(values, plot.y, _BOTTOM, _TOP)

    lines = [
        (
            series,
            [point for point in zip(x(series.x), y(series.y), strict=True) if point[1] == point[1]],
            list(zip(x(series.x), y(series.low), y(series.high), strict=False)),
        )
        for series in reversed(plot.series)
    ]
    across, up = _ticks(plot.x), _ticks(plot.y)
    return render(
        "plot.html",
        plot=plot,
        lines=lines,
        across=zip(x(list(across)), across.values(), strict=True),
        up=zip(y(list(up)), up.values(), strict=True),
        frame=(_LEFT, _RIGHT, _TOP, _BOTTOM),
    )


def graph_svg(graph: nx.Graph, variables: Sequence[Name]) -> str:
    """The boxes as the viewer places them, and the links that it shows at first."""
    scene = scene_of(graph, variables)
    centres, sizes = (
        np.array([[node[key] for key in keys] for node in scene["nodes"]], dtype=float)
        for keys in (("x", "y"), ("width", "height"))
    )
    paths = []
    for edge in scene["edges"][: scene["shown"]]:
        ends = [edge["from"], edge["to"]]
        start, end = centres[ends]
        bend = (start + end) / 2 + 0.16 * edge["bent"] * (end - start)[::-1] * [1, -1]
        # Each end stops at the border of its box.
        out = bend - centres[ends]
        tips = centres[ends] + out / (np.abs(out) / (sizes[ends] / 2 + 2)).max(1, keepdims=True)
        points = np.round([tips[0], bend, tips[1]]).ravel()
        paths.append((edge, "M{:g} {:g}Q{:g} {:g} {:g} {:g}".format(*points)))
    low, high = (centres - sizes / 2).min(0) - 30, (centres + sizes / 2).max(0) + 30
    return render("graph.html", scene=scene, paths=paths, box=[*low, *(high - low)])


def _scaled(values: Sequence[float], axis: Axis, start: float, end: float) -> list[float]:
    shares = (np.array(values, dtype=float) - axis.low) / (axis.high - axis.low)
    return np.round(start + shares * (end - start), 1).tolist()


def _ticks(axis: Axis) -> dict[float, str]:
    if axis.states:
        every = math.ceil(len(axis.states) / _MOST_TICKS)
        return {float(at): state for at, state in list(enumerate(axis.states))[::every]}
    if axis.is_date:
        return dates.ticks(axis.low, axis.high, _MOST_TICKS - 1)
    rough = (axis.high - axis.low) / _MOST_TICKS
    decade = 10.0 ** math.floor(math.log10(rough))
    step = next(size * decade for size in (1, 2, 5, 10) if size * decade >= rough)
    values = np.arange(math.ceil(axis.low / step), math.floor(axis.high / step) + 1) * step
    return {v: f"{100 * v:.6g}%" if axis.is_share else f"{v:,.8g}" for v in values.tolist()}
