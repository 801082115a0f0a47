"""What each plot shows, apart from how it is drawn: as SVG here, or by Plotly in the dashboard."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ngm.analysis.validation.result import BAYESIAN, BOOSTED, LINEAR, TREAT_ALL, Validation
from ngm.tables.values import Name, label

if TYPE_CHECKING:
    from ngm.analysis.comparison import Comparison
    from ngm.analysis.outcomes import Outcome

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#8C9199", "#B8A900"]
_GREY = COLOURS[6]
_COLOUR_OF = {LINEAR: COLOURS[1], BOOSTED: COLOURS[2], BAYESIAN: COLOURS[3], TREAT_ALL: _GREY}


@dataclass(frozen=True)
class Series:
    """A `guide` is a thin dashed line to read the others against."""

    name: str
    colour: str
    x: list[float]
    y: list[float]
    low: list[float] = field(default_factory=list)
    high: list[float] = field(default_factory=list)
    has_dots: bool = False
    is_guide: bool = False


@dataclass(frozen=True)
class Axis:
    """`states` name the positions 0, 1, 2 and so on."""

    title: str
    low: float
    high: float
    is_share: bool = True
    states: list[str] = field(default_factory=list)
    is_date: bool = False

    def __post_init__(self) -> None:
        margin = (self.high - self.low) / 40 or abs(self.high) / 10 or 0.01
        object.__setattr__(self, "low", self.low - margin)
        object.__setattr__(self, "high", self.high + margin)


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    x: Axis
    y: Axis
    series: list[Series]


def validation_plots(validation: Validation) -> list[Plot]:
    def series(kind: str) -> list[Series]:
        """Only the first, the model under test, gets its error bars."""
        return [
            Series(
                name,
                _COLOUR_OF.get(name, COLOURS[0]),
                points["x"],
                points["y"],
                low=[] if at else points.get("low", []),
                high=[] if at else points.get("high", []),
                has_dots=kind == "calibration",
                is_guide=name == TREAT_ALL,
            )
            for at, (name, points) in enumerate(validation.points[kind].items())
        ]

    def guide(name: str, x: list[float], y: list[float]) -> Series:
        return Series(name, _GREY, x, y, is_guide=True)

    calibration, is_share = series("calibration"), validation.state is not None
    values = np.concatenate([part for s in calibration for part in (s.x, s.y, s.low, s.high)])
    low, high = 0 if is_share else float(values.min()), float(values.max())
    plots = [
        Plot(
            "Do the estimates come true?",
            "Calibration. Rows are grouped by their estimate, and should lie on the diagonal. "
            "Error bars are 95% intervals.",
            Axis("Estimated", low, high, is_share, is_date=validation.is_date),
            Axis("Observed", low, high, is_share, is_date=validation.is_date),
            [*calibration, guide("Ideal", [low, high], [low, high])],
        )
    ]
    if "roc" not in validation.points:
        return plots
    rate, decision = float(np.mean(validation.by_row["truth"])), series("decision")
    return [
        *plots,
        Plot(
            "Does it tell cases from the rest?",
            "ROC curve. Nearer the top left is better.",
            Axis("False alarms (1 − specificity)", 0, 1),
            Axis("Cases found (sensitivity)", 0, 1),
            [*series("roc"), guide("Chance", [0, 1], [0, 1])],
        ),
        Plot(
            "How many alarms are right?",
            "Precision-recall curve. Nearer the top right is better.",
            Axis("Cases found (recall)", 0, 1),
            Axis("Alarms that are right (precision)", 0, 1),
            [*series("precision-recall"), guide("Chance", [0, 1], [rate, rate])],
        ),
        Plot(
            "Is it worth acting on?",
            "Decision curve. At the risk where you would act, a useful model lies above both "
            "zero and acting on everyone.",
            Axis("Risk at which you would act", 0, max(decision[0].x)),
            Axis("Net benefit", -rate / 10, rate),
            decision,
        ),
    ]


def dependency_plot(comparison: "Comparison", outcome: "Outcome", on: Name) -> Plot:
    """Each model's overall curve, with its 90% interval."""
    curves, bands = comparison.curves(outcome.name, on), comparison.bands(outcome.name, on)
    figure = "mean" if outcome.is_number else outcome.state
    states = list(map(label, comparison.schema[on].states))
    x = list(range(len(curves))) if states else curves.index.tolist()
    series = [
        Series(
            str(name),
            COLOURS[at % len(COLOURS)],
            [value + (0.06 * at if states else 0) for value in x],
            curves[name][figure].tolist(),
            low=bands[name]["low"][figure].tolist() if name in bands else [],
            high=bands[name]["high"][figure].tolist() if name in bands else [],
            has_dots=bool(states),
        )
        for at, name in enumerate(comparison.models)
    ]
    values = np.concatenate([part for s in series for part in (s.y, s.low, s.high)])
    low, high = np.nanmin(values) if outcome.is_number else 0, np.nanmax(values)
    edge, along = 0.4 * bool(states), next(iter(comparison.models.values())).coding(on)
    return Plot(
        f"{outcome.name} by {on}",
        "Each model's estimate when nothing else is known, with its 90% interval.",
        Axis(str(on), x[0] - edge, x[-1] + edge, False, states, bool(along.seconds)),
        Axis(
            outcome.title,
            float(low),
            float(high),
            not outcome.is_number,
            is_date=bool(outcome.coding.seconds),
        ),
        series,
    )
