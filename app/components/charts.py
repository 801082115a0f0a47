"""Plotly charts. Plotly reads HTML in any label, so users' text is escaped on its way in."""

import html
from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from plotly.subplots import make_subplots

from ngm.report.plots import COLOURS as COLOURS
from ngm.report.plots import Axis, Plot
from ngm.tables import dates
from ngm.tables.values import label

_DECADES = 3
_MOST_DATE_TICKS = 6


def show(figure: go.Figure, key: str, height: int, tools: bool = True) -> None:
    figure.update_layout(margin={"l": 0, "r": 10, "t": 30 if tools else 6, "b": 0}, height=height)
    # Only these buttons: Plotly's own set has one that uploads the chart to its cloud.
    buttons = [["toImage", "zoom2d", "pan2d", "resetScale2d"]]
    config = {"displaylogo": False, "modeBarButtons": buttons, "displayModeBar": tools and "hover"}
    st.plotly_chart(figure, key=key, config=config)


def of_plot(plot: Plot) -> go.Figure:
    figure = go.Figure()
    for at, series in reversed(list(enumerate(plot.series))):  # the first is drawn on top
        line = {"color": series.colour, "width": 3 if at == 0 else 1.6}
        figure.add_scatter(
            x=series.x,
            y=series.y,
            name=escaped(series.name),
            mode="lines+markers" if series.has_dots else "lines",
            line=line | ({"dash": "dash", "width": 1} if series.is_guide else {}),
            error_y=error_bars(series.y, series.low, series.high) if series.low else None,
        )

    def axis(own: Axis) -> dict[str, object]:
        ticks: dict = {"tickformat": ".2~%"} if own.is_share else {}
        ticks = date_ticks(own.low, own.high) if own.is_date else ticks
        return {"title": escaped(own.title), "range": [own.low, own.high], **ticks}

    legend = {"orientation": "h", "y": 1, "yanchor": "bottom", "traceorder": "reversed"}
    return figure.update_layout(xaxis=axis(plot.x), yaxis=axis(plot.y), legend=legend)


def date_ticks(low: float, high: float) -> dict[str, list]:
    ticks = dates.ticks(low, high, _MOST_DATE_TICKS)
    return {"tickvals": list(ticks), "ticktext": list(ticks.values())}


def error_bars(values: Sequence[float], low: Sequence[float], high: Sequence[float]) -> dict:
    reaches = {"array": np.subtract(high, values), "arrayminus": np.subtract(values, low)}
    return reaches | {"thickness": 1.2, "width": 3}


def loss_curve(losses: Sequence[tuple[int, float]]) -> go.Figure:
    steps, values = zip(*losses, strict=True)
    figure = go.Figure(go.Scatter(x=steps, y=values, mode="lines+markers", line_color=COLOURS[0]))
    figure.update_traces(hovertemplate="Step %{x}: %{y:.4f}<extra></extra>")
    return figure.update_layout(xaxis_title="Training step", yaxis_title="Error while training")


def published_losses(losses: pd.DataFrame) -> go.Figure:
    """A frame from `PublishedNGM.losses`: the fit above, and the graph's penalty below."""
    figure = make_subplots(2, shared_xaxes=True, vertical_spacing=0.06)
    curves = {
        "training": "Training rows",
        "held_out": "Unseen rows",
        "inference": "Hidden values of unseen rows",
        "structure": "Paths that the graph forbids",
    }
    for (column, name), colour in zip(curves.items(), COLOURS, strict=False):
        line = go.Scatter(x=losses.index, y=losses[column], name=name, line_color=colour)
        figure.add_trace(line, row=2 if column == "structure" else 1, col=1)
    figure.update_yaxes(title="Regression loss", rangemode="tozero", row=1)
    figure.update_yaxes(title="Structure loss", type="log", dtick=1, exponentformat="power", row=2)
    figure.update_xaxes(title="Training step", row=2)
    return figure.update_layout(legend={"orientation": "h", "y": 1, "yanchor": "bottom"})


def path_matrix(paths: pd.DataFrame, allowed: pd.DataFrame) -> go.Figure:
    """Strong paths are dark, and a dot marks each that the graph allows."""
    names = [escaped(name) for name in paths.index]
    strengths = paths.to_numpy() / (paths.max(axis=None) or 1)
    ticks = list(range(-_DECADES, 1))
    labels = [f"{100 * 10**tick:g}%" for tick in ticks]
    heat = go.Heatmap(
        z=np.log10(strengths.clip(10.0**-_DECADES)),
        customdata=strengths,
        x=names,
        y=names,
        zmin=-_DECADES,
        zmax=0,
        colorscale=["#F4F7FA", COLOURS[5], "#00385A"],
        colorbar={"title": "Strength", "thickness": 12, "tickvals": ticks, "ticktext": labels},
        hovertemplate="From %{y} to %{x}: %{customdata:.2~%} of the strongest<extra></extra>",
    )
    sources, targets = allowed.to_numpy().nonzero()
    dots = go.Scatter(
        x=[names[at] for at in targets],
        y=[names[at] for at in sources],
        mode="markers",
        marker={"color": COLOURS[1], "size": max(2, min(8, 150 / len(names)))},
        hoverinfo="skip",
    )
    figure = go.Figure([heat, dots])
    axis = {"type": "category", "showgrid": False, "tickfont_size": 11}
    figure.update_xaxes(title="To", range=[-0.5, len(names) - 0.5], tickangle=-45, **axis)
    return figure.update_yaxes(title="From", range=[len(names) - 0.5, -0.5], **axis)


def escaped(value: object) -> str:
    return html.escape(label(value), quote=False)
