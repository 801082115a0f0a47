"""What a long computation reports while it runs."""

from collections.abc import Callable

from ngm.tables.schema import Record


class Progress(Record):
    """One report. Now and then it has the log loss per value on held-out rows; lower is better."""

    step: int
    steps: int
    seconds_left: float | None = None
    held_out_loss: float | None = None

    @property
    def fraction(self) -> float:
        return self.step / self.steps


OnProgress = Callable[[Progress], None]
