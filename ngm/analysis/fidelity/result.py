"""What a check of synthetic rows found. This module loads without PyTorch."""

from ngm.tables.column import Record
from ngm.tables.values import Name


class ColumnFit(Record):
    """Shares of each of `values`, blank last. A gap is the share of rows that lies elsewhere."""

    name: Name
    values: list[str]
    real: list[float]
    synthetic: list[float]
    gap: float
    holdout_gap: float


class Usefulness(Record):
    """Boosted trees' scores on the holdout, by the rows that they learned from."""

    outcome: str
    rows: int
    scores: dict[str, dict[str, float | None]]


class Closeness(Record):
    """How near some rows lie to the training rows: `copies` is a share, the others distances."""

    copies: float
    median_distance: float
    low_distance: float


class Fidelity(Record):
    """`associations` has the "real" and the "synthetic" matrix, in the order of `columns`.

    `nearer_to_training` is the share of synthetic rows that lie nearer to a training row than to
    any of as many holdout rows. A model that has learned nothing of single rows gives one half.
    """

    rows: dict[str, int]
    columns: list[ColumnFit]
    associations: dict[str, list[list[float]]]
    association_gap: float
    holdout_association_gap: float
    detection_auc: float
    usefulness: Usefulness | None
    synthetic: Closeness
    holdout: Closeness
    nearer_to_training: float

    def __repr__(self) -> str:
        return (
            f"Fidelity(detection_auc={self.detection_auc:.3f}, copies={self.synthetic.copies:.3f}, "
            f"nearer_to_training={self.nearer_to_training:.3f})"
        )

    __str__ = __repr__
