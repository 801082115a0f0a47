"""The dependency plot: models' curves over the observed means, with the density underneath."""

import html
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from components import text
from components.charts import COLOURS, date_ticks, error_bars, escaped
from ngm.tables.encoding import Coding
from ngm.tables.values import State

_GREY, _DENSITY, _BAND = "#7d838c", "rgba(140, 145, 153, 0.45)", "rgba(86, 180, 233, 0.16)"
_DASHES = ["solid", "dash", "dot", "dashdot", "longdash"]
_SYMBOLS = ["circle", "diamond", "square", "triangle-up", "star"]


def dependency(
    answers: pd.DataFrame,
    bands: Mapping[Hashable, pd.DataFrame],
    observed: pd.DataFrame | None,
    density: pd.Series,
    outcome: Coding,
    along: Coding,
    states: Sequence[State],
) -> go.Figure:
    """Frames from `Comparison`. Colours tell the models apart or, for one model, the states."""
    target, on = outcome.column, along.column
    along_number, of_number = on.kind == "number", target.kind == "number"
    models, shown = list(answers.columns.unique(0)), list(states) or ["mean"]
    lines = [(model, state) for model in models for state in shown]

    def places(values: Sequence[State], line: float) -> list:
        """States are numbered along the axis, so that each series can stand a little aside."""
        aside = (line - len(lines) / 2) * min(0.12, 0.6 / len(lines))
        return list(values) if along_number else [on.states.index(v) + aside for v in values]

    def words(values: pd.Series) -> list[str]:
        if outcome.seconds:
            return [outcome.written(v, 1) if v == v else "" for v in values]
        return [html.escape(f"{v:,.5g}" if of_number else text.percent(v)) for v in values]

    figure = go.Figure(_density(density, along_number))
    if of_number and len(models) == 1:
        figure.add_traces(_spread(places(answers.index, 0), answers[models[0]], along_number))
    for at, state in enumerate(shown if observed is not None else []):
        assert observed is not None
        rows = observed[observed["state"] == state]
        colour = _GREY if len(shown) == 1 else COLOURS[at % len(COLOURS)]
        figure.add_scatter(
            x=places(rows["at"], len(lines) if len(shown) == 1 else at + 0.4),
            y=rows["value"],
            name="Observed",
            showlegend=len(shown) == 1,
            mode="markers",
            marker={"color": colour, "symbol": "circle-open", "size": 7},
            error_y=error_bars(rows["value"], rows["low"], rows["high"]) | {"color": colour},
            text=[
                f"{v} in {n:,} rows"
                for v, n in zip(words(rows["value"]), rows["rows"], strict=True)
            ],
            hovertemplate="Observed: %{text}<extra></extra>",
        )
    for at, (model, state) in enumerate(lines):
        style = at % len(_DASHES) if len(models) > 1 else at // len(COLOURS) % len(_DASHES)
        colour, x, y = COLOURS[at % len(COLOURS)], places(answers.index, at), answers[model][state]
        hover, bars = words(y), None
        if model in bands:
            low, high = (bands[model][end][state] for end in ("low", "high"))
            hover = list(map("{} ({} to {})".format, hover, words(low), words(high)))
            if along_number:
                figure.add_trace(_area(x, low, high, colour).update(opacity=0.22, showlegend=False))
            else:
                bars = error_bars(y, low, high) | {"color": colour, "thickness": 2, "width": 0}
        if along.seconds:
            hover = [f"{along.written(day, 0)}: {own}" for day, own in zip(x, hover, strict=True)]
        figure.add_scatter(
            x=x,
            y=y,
            error_y=bars,
            name=escaped(model if len(models) > 1 else "Mean" if of_number else state),
            mode="lines" if along_number else "markers",
            line={"color": colour, "width": 3, "dash": _DASHES[style]},
            marker={"color": colour, "size": 11, "symbol": _SYMBOLS[style]},
            text=hover,
            hovertemplate="%{text}",
            cliponaxis=False,
        )

    name = escaped(target.name)
    title = f"Chance of {name}" + f" = {escaped(shown[0])}" * (len(shown) == 1)
    figure.update_layout(
        yaxis={"domain": [0.17, 1], "title": name if of_number else title, "zeroline": False},
        yaxis2={"domain": [0, 0.12], "visible": False, "fixedrange": True},
        xaxis={"anchor": "y2", "title": escaped(on.name), "showgrid": False, "zeroline": False},
        legend={"orientation": "h", "y": 1.01, "yanchor": "bottom", "x": 0},
        showlegend=True,
        font_size=13,
    )
    if not of_number:
        figure.update_layout(yaxis_tickformat=".2~%")
    if along.seconds:  # a shared hover label would be headed by the year with its fraction
        return figure.update_xaxes(date_ticks(answers.index.min(), answers.index.max()))
    if along_number:
        return figure.update_layout(hovermode="x unified", hoverdistance=8)
    ticks = {"tickvals": list(range(len(on.states))), "ticktext": list(map(escaped, on.states))}
    return figure.update_xaxes(range=[-0.5, len(on.states) - 0.5], **ticks)


def share_scale(figures: Sequence[go.Figure], of_dates: bool) -> None:
    """One vertical range for all, so that slopes can be compared. A chance starts at zero."""
    traces = [trace for figure in figures for trace in figure.data if trace.yaxis != "y2"]
    values = np.concatenate([np.asarray(trace.y, float) for trace in traces])
    ends = [values]
    for trace in filter(lambda trace: trace.error_y.array is not None, traces):
        ends += [
            trace.y + np.asarray(trace.error_y.array),
            trace.y - np.asarray(trace.error_y.arrayminus),
        ]
    # The error bar of a tiny group may leave the plot, or it would flatten the curves.
    least, most = np.nanmin(values), np.nanmax(values)
    reach = (most - least) / 2 or abs(most) / 10 or 1
    low = max(np.nanmin(np.concatenate(ends)), least - reach)
    high = min(np.nanmax(np.concatenate(ends)), most + reach)
    for figure in figures:
        start = 0 if figure.layout.yaxis.tickformat else low
        margin = (high - start) / 25 or reach
        figure.update_layout(yaxis_range=[start - margin, high + margin])
        if of_dates:
            figure.update_layout(yaxis=date_ticks(start - margin, high + margin))


def _density(shares: pd.Series, along_number: bool) -> go.Bar:
    x, width = (shares.index.mid, shares.index.length * 0.94) if along_number else (None, 0.7)
    bars = go.Bar(x=x, y=shares, width=width, yaxis="y2", marker_color=_DENSITY, showlegend=False)
    return bars.update(hovertemplate="%{y:.1%} of cases<extra></extra>")


def _area(x: list, low: pd.Series, high: pd.Series, colour: str) -> go.Scatter:
    outline = go.Scatter(x=[*x, *x[::-1]], y=[*low, *high.iloc[::-1]], mode="lines", line_width=0)
    return outline.update(fill="toself", fillcolor=colour, hoverinfo="skip")


def _spread(x: list, curve: pd.DataFrame, along_number: bool) -> list[go.Scatter]:
    """The range that holds 80% of cases."""
    shared = {"name": "80% of cases", "mode": "lines", "hoverinfo": "skip"}
    if along_number:
        return [_area(x, curve["low"], curve["high"], _BAND).update(shared)]
    spans = zip(curve["low"], curve["high"], strict=True)
    y = [end for low, high in spans for end in (low, high, None)]
    return [go.Scatter(x=np.repeat(x, 3), y=y, line={"color": _BAND, "width": 18}, **shared)]
