"""Running one stage of a task: its progress, its cancelling, and its outcome."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import TypeVar

from ngm.errors import InputError, describe_fault
from ngm.progress import Progress
from ngm.storage import write_atomically
from ngm.workspace import marks
from ngm.workspace.projects import Project
from ngm.workspace.queue import Turn
from ngm.workspace.records import Status
from ngm.workspace.tasks import Stage, Task

T = TypeVar("T", bound=Task)

_SECONDS_BETWEEN_REPORTS = 0.4
_SECONDS_BETWEEN_LOOKS = 0.3
_NO_MEMORY = "The work ran out of memory. Close other programs, or leave some columns out."


class _Cancelled(Exception):
    pass


class Run:
    def __init__(self, task: Task, stage: Stage, turn: Turn) -> None:
        self.turn = turn
        self._task = task
        self._stage: Stage = stage
        self._status = task.reported(stage).changed(state="training", seconds_left=None)
        self._reported = time.monotonic()
        self._started = self._reported - self._status.seconds

    def checkpoints(self, purpose: str = "") -> AbstractContextManager[None]:
        """Each model that a task trains on the same rows needs a `purpose` of its own."""
        from ngm.models.checkpoints import checkpoints

        return checkpoints(self._task.folder / f"{marks.CHECKPOINT}-{self._stage}{purpose}")

    def on_progress(self, progress: Progress) -> None:
        self.stop_if_cancelled()
        losses = self._status.losses
        if progress.held_out_loss is not None:
            earlier = [point for point in losses if point[0] < progress.step]  # once resumed
            losses = [*earlier, (progress.step, progress.held_out_loss)]
        elif time.monotonic() - self._reported < _SECONDS_BETWEEN_REPORTS:
            return
        self.report(fraction=progress.fraction, seconds_left=progress.seconds_left, losses=losses)

    def stop_if_cancelled(self, _: Progress | None = None) -> None:
        if self._task.is_cancelled():
            raise _Cancelled

    def report(self, **changes: object) -> None:
        self._reported = time.monotonic()
        changes["seconds"] = self._reported - self._started
        self._status = self._status.model_copy(update=changes)
        with suppress(InputError):  # on a full disk, the work may still end in time
            self._task.report(self._status, self._stage)

    def begin(self, activity: str) -> None:
        """Say what comes next, and start the bar again."""
        self.stop_if_cancelled()
        self.report(message=activity, fraction=0.0, seconds_left=None, losses=[])


def run(task: T, stage: Stage, work: Callable[[T, Project, Run], None], turn: Turn) -> None:
    if not task.reported(stage).is_running:
        return
    running = Run(task, stage, turn)
    running.report()
    try:
        work(task, Project(task.folder.parent.parent), running)
        running.report(state="done", fraction=1.0, message="")
    except _Cancelled:
        running.report(state="cancelled", message="")
    except InputError as error:
        running.report(state="failed", message=str(error))
        return  # its checkpoints stay, for another try
    except MemoryError:
        running.report(state="failed", message=_NO_MEMORY)
        return
    except Exception as error:
        log = task.folder / "fault.txt"
        write_atomically(log, describe_fault(error).encode())
        message = f"The work met a fault in ngm. Try again, and send '{log}' with a bug report."
        running.report(state="failed", message=message)
    for path in task.folder.glob(f"{marks.CHECKPOINT}-*"):
        path.unlink()


def wait_for(tasks: list[T], status_of: Callable[[T], Status], running: Run) -> None:
    if not any(status_of(task).is_running for task in tasks):
        return
    with running.turn.given_up():
        while busy := [status for status in map(status_of, tasks) if status.is_running]:
            running.stop_if_cancelled()
            slowest = min(busy, key=lambda status: status.fraction)
            running.report(fraction=slowest.fraction, seconds_left=slowest.seconds_left)
            time.sleep(_SECONDS_BETWEEN_LOOKS)
