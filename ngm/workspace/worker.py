"""The process that carries out one job: `python -m ngm.workspace.worker FOLDER`."""

import os
import sys
import time
from pathlib import Path

import ngm
from ngm.errors import InputError, describe_fault
from ngm.progress import Progress
from ngm.storage import write_atomically
from ngm.workspace.jobs import Job
from ngm.workspace.projects import Project
from ngm.workspace.records import Status

_SECONDS_BETWEEN_REPORTS = 0.4


class _Cancelled(Exception):
    pass


class _Reporter:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._status = Status(state="training")
        self._started = self._reported = time.monotonic()

    def on_progress(self, progress: Progress) -> None:
        if self._job.is_cancelled():
            raise _Cancelled
        losses = self._status.losses
        if progress.held_out_loss is not None:
            losses = [*losses, (progress.step, progress.held_out_loss)]
        elif time.monotonic() - self._reported < _SECONDS_BETWEEN_REPORTS:
            return
        self.report(fraction=progress.fraction, seconds_left=progress.seconds_left, losses=losses)

    def report(self, **changes: object) -> None:
        self._reported = time.monotonic()
        changes["seconds"] = self._reported - self._started
        self._status = self._status.model_copy(update=changes)
        self._job.report(self._status)


def run(job: Job) -> None:
    reporter = _Reporter(job)
    reporter.report()
    try:
        order = job.order()
        model = ngm.NGM.fit(
            Project(job.folder.parent.parent).table(),
            order.graph.structure.graph(),
            schema=order.columns,
            seed=order.seed,
            on_progress=reporter.on_progress,
        )
        if job.is_cancelled():
            raise _Cancelled
        model.save(job.model_path)
        reporter.report(state="done", fraction=1.0)
    except _Cancelled:
        reporter.report(state="cancelled")
    except InputError as error:
        reporter.report(state="failed", message=str(error))
    except Exception as error:
        log = job.folder / "fault.txt"
        write_atomically(log, describe_fault(error).encode())
        message = f"Training met a fault in ngm. Try again, and send '{log}' with a bug report."
        reporter.report(state="failed", message=message)


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)  # the dashboard's clicks come first
    ordered = Job(Path(sys.argv[1]))
    if not ordered.is_cancelled():
        with ordered.lock():
            run(ordered)
