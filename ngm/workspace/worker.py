"""The process that carries out one job: `python -m ngm.workspace.worker FOLDER`."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from ngm.analysis.scores import score
from ngm.analysis.splits import hold_out
from ngm.errors import InputError, describe_fault
from ngm.graphs.recovery import measure_edges, recover_graph
from ngm.progress import Progress
from ngm.storage import write_atomically
from ngm.workspace.fitting import fit
from ngm.workspace.jobs import Job, Stage
from ngm.workspace.projects import Project
from ngm.workspace.records import SavedGraph, Status, write_record

_SECONDS_BETWEEN_REPORTS = 0.4


class _Cancelled(Exception):
    pass


class _Reporter:
    def __init__(self, job: Job, stage: Stage) -> None:
        self._job = job
        self._stage: Stage = stage
        self._status = Status(state="training")
        self._started = self._reported = time.monotonic()

    def on_progress(self, progress: Progress) -> None:
        self.stop_if_cancelled()
        losses = self._status.losses
        if progress.held_out_loss is not None:
            losses = [*losses, (progress.step, progress.held_out_loss)]
        elif time.monotonic() - self._reported < _SECONDS_BETWEEN_REPORTS:
            return
        self.report(fraction=progress.fraction, seconds_left=progress.seconds_left, losses=losses)

    def stop_if_cancelled(self) -> None:
        if self._job.is_cancelled():
            raise _Cancelled

    def report(self, **changes: object) -> None:
        self._reported = time.monotonic()
        changes["seconds"] = self._reported - self._started
        self._status = self._status.model_copy(update=changes)
        self._job.report(self._status, self._stage)


Work = Callable[[Job, pd.DataFrame, _Reporter], None]


def _train(job: Job, table: pd.DataFrame, reporter: _Reporter) -> None:
    order = job.order()
    model = fit(order, table, order.graph.structure.graph(), reporter.on_progress)
    reporter.stop_if_cancelled()
    if order.finds_own_graph:
        measured = measure_edges(table, model.graph, order.columns)
        write_record(SavedGraph.of(measured, "recovered", []), job.own_graph_path)
    model.save(job.model_path)
    job.report(Status(), "check")


def _check(job: Job, table: pd.DataFrame, reporter: _Reporter) -> None:
    """The model has seen every row, so a twin is made without some, and scored on those."""
    order = job.order()
    seen, unseen = hold_out(table, order.columns)
    graph = order.graph.structure.graph()
    if order.graph.origin == "recovered" and not order.finds_own_graph:
        graph = recover_graph(seen, schema=order.columns)
    result = score(fit(order, seen, graph, reporter.on_progress), unseen)
    reporter.stop_if_cancelled()
    write_record(result, job.score_path)


def _run(job: Job, stage: Stage, work: Work) -> None:
    reporter = _Reporter(job, stage)
    reporter.report()
    try:
        work(job, Project(job.folder.parent.parent).table(), reporter)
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
            if not ordered.model_path.exists():
                _run(ordered, "status", _train)
            if ordered.model_path.exists():
                _run(ordered, "check", _check)
