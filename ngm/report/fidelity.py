"""The check of synthetic rows as one HTML file that needs nothing else."""

import base64
import io

import numpy as np
from PIL import Image

from ngm.analysis.fidelity.result import ColumnFit, Fidelity
from ngm.report import parts
from ngm.tables.bins import Floats

_WHITE, _BLUE, _ORANGE = np.array([[255, 255, 255], [0, 84, 140], [213, 94, 0]])
_FULL_DIFFERENCE = 0.25
_MOST_BARS, _MOST_PAIRS = 24, 5
_FEWEST_ROWS = 5  # a label that fewer rows have is not named
_RARE, _MOST_NAMED = "(rare)", 4
_MOST_NEARER = 0.6
_LIKENESS = {  # by the detection AUC below which it holds
    0.6: "The synthetic rows are hard to tell from real ones.",
    0.75: "The synthetic rows resemble real ones, but can often be told from them.",
    np.inf: "The synthetic rows are easy to tell from real ones.",
}


def fidelity_html(fidelity: Fidelity, title: str = "Synthetic rows") -> str:
    real, synthetic = (np.array(fidelity.associations[side]) for side in ("real", "synthetic"))
    a, b = np.triu_indices(len(real), 1)
    names = [column.name for column in fidelity.columns]
    worst = np.argsort(-np.abs(synthetic - real)[a, b], kind="stable")[:_MOST_PAIRS]
    columns = sorted(fidelity.columns, key=lambda column: -column.gap)
    bars = [_bars(column, fidelity.rows["training"]) for column in columns]
    has_copies = fidelity.synthetic.copies > 2 * fidelity.holdout.copies + 0.01
    return parts.render(
        "fidelity.html",
        title=title,
        styles=parts.styles(),
        fidelity=fidelity,
        likeness=next(own for most, own in _LIKENESS.items() if fidelity.detection_auc < most),
        is_too_near=has_copies or fidelity.nearer_to_training > _MOST_NEARER,
        most_nearer=_MOST_NEARER,
        names=names,
        matrices={
            "Real": _picture(real),
            "Synthetic": _picture(synthetic),
            "Difference": _picture((synthetic - real) / _FULL_DIFFERENCE),
        },
        full_difference=_FULL_DIFFERENCE,
        pairs=[
            (names[a[at]], names[b[at]], real[a[at], b[at]], synthetic[a[at], b[at]])
            for at in worst
        ],
        columns=list(zip(columns, bars, map(_under, bars), strict=True)),
        scores=fidelity.usefulness and parts.score_columns(fidelity.usefulness.scores),
    )


def _bars(column: ColumnFit, rows: int) -> list[tuple[str, float, float]]:
    """The commonest values, each with its real and its synthetic share."""
    real, synthetic = np.array(column.real), np.array(column.synthetic)
    shown = np.sort(np.argsort(-real, kind="stable")[:_MOST_BARS])
    return [
        (
            column.values[at] if real[at] * rows >= _FEWEST_ROWS - 0.5 else _RARE,
            real[at],
            synthetic[at],
        )
        for at in shown
        if at < len(real) - 1 or real[at] or synthetic[at]
    ]


def _under(bars: list[tuple[str, float, float]]) -> list[str]:
    """Each bar's value or, where there are many, the span of those that can be named."""
    values = [value for value, _, _ in bars]
    if len(values) <= _MOST_NAMED:
        return values
    named = [value for value in values if value not in (_RARE, "not recorded")] or [_RARE]
    return [f"{named[0]} … {named[-1]}" + ", then blank" * (values[-1] == "not recorded")]


def _picture(matrix: Floats) -> str:
    """A pixel for each cell: blue above zero and orange below. A table of them would be huge."""
    shares = np.abs(matrix).clip(max=1)[..., None] ** 0.7
    colours = _WHITE + shares * (np.where(matrix[..., None] > 0, _BLUE, _ORANGE) - _WHITE)
    Image.fromarray(colours.astype(np.uint8)).save(file := io.BytesIO(), "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
