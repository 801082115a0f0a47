"""What a long computation reports while it runs."""

import time
from collections.abc import Callable

from ngm.tables.column import Record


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


def part_of(on_progress: OnProgress | None, part: int, parts: int) -> OnProgress | None:
    """A listener for one of several like pieces of work, which reports on them all."""
    if on_progress is None:
        return None
    return lambda p: on_progress(Progress(step=part * p.steps + p.step, steps=parts * p.steps))


class Reporter:
    """Counts the steps of one fit, which may train several networks in turn."""

    def __init__(self, steps: int, on_progress: OnProgress | None) -> None:
        self._steps = steps
        self._on_progress = on_progress
        self._step = 0
        self._started = 0.0
        self._resumed = 0
        self._last = Progress(step=0, steps=steps)

    def step(self, held_out_loss: float | None = None, skipped: int = 0) -> None:
        """One more step is done, and `skipped` planned ones will not be needed."""
        self._step += 1
        self._steps -= skipped
        self._started = self._started or time.monotonic()  # the first step is untypically slow
        if self._on_progress is not None:
            step, steps = self._step, self._steps
            timed = step - self._resumed - 1
            pace = (time.monotonic() - self._started) / timed if timed > 0 else None
            left = None if pace is None else pace * (steps - step)
            self._last = Progress(
                step=step, steps=steps, seconds_left=left, held_out_loss=held_out_loss
            )
            self._on_progress(self._last)

    def resume(self, steps: int, skipped: int = 0) -> None:
        """So many steps were done before an interruption."""
        self._step += steps
        self._resumed += steps
        self._steps -= skipped

    def every(self, steps: int) -> OnProgress:
        """A listener for quicker work, so many of whose steps count as one here."""
        return lambda progress: self.pulse() if progress.step % steps else self.step()

    def pulse(self) -> None:
        """Report again from inside a long step, so that the listener can stop it."""
        if self._on_progress is not None:
            self._on_progress(self._last.model_copy(update={"held_out_loss": None}))

    def finish(self) -> None:
        """No more of the planned steps are needed."""
        if self._on_progress is not None and self._step < self._steps:
            self._on_progress(Progress(step=self._step, steps=self._step, seconds_left=0))
