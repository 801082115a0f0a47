"""What a validation found. This module loads without PyTorch."""

import pandas as pd

from ngm.errors import InputError, listing
from ngm.tables.column import Record
from ngm.tables.values import Name, State, label

BASE_RATE, LINEAR, BOOSTED, BAYESIAN = (
    "Base rate",
    "Linear model",
    "Boosted trees",
    "Bayesian network",
)

TREAT_ALL = "Act on everyone"

Columns = dict[str, list[float]]


class Leak(Record):
    column: Name
    message: str


class Validation(Record):
    """`design` says how rows were kept apart, and `verdict` which model is best."""

    outcome: Name
    state: State | None
    predictors: list[Name]
    design: str
    seed: int
    verdict: str
    leaks: list[Leak]
    notes: list[str]
    figures: dict[str, dict[str, float | None]]
    points: dict[str, dict[str, Columns]]
    by_row: Columns
    is_date: bool = False  # the figures are then in years

    @property
    def title(self) -> str:
        return str(self.outcome) if self.state is None else f"{self.outcome} = {label(self.state)}"

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each model, best first."""
        return pd.DataFrame(self.figures, dtype=float).T

    @property
    def predictions(self) -> pd.DataFrame:
        """By each scored row's position: its `fold`, the `truth`, and each model's estimate."""
        return pd.DataFrame(self.by_row).astype({"row": int, "fold": int}).set_index("row")

    @property
    def numbered_predictions(self) -> pd.DataFrame:
        """`predictions` for a file, whose first row is row 1."""
        return self.predictions.reset_index().assign(row=lambda own: own["row"] + 1)

    def curve(self, kind: str) -> pd.DataFrame:
        """Each `model`'s `x` and `y`: "calibration", "roc", "precision-recall", "decision"."""
        if kind not in self.points:
            raise InputError(f"This validation has the curves {listing(self.points)}. Choose one.")
        frames = [pd.DataFrame({"model": m} | points) for m, points in self.points[kind].items()]
        return pd.concat(frames, ignore_index=True)

    def __repr__(self) -> str:
        remarks = [*(leak.message for leak in self.leaks), *self.notes]
        return "\n".join([self.verdict, self.design, self.scores.round(3).to_string(), *remarks])

    __str__ = __repr__
