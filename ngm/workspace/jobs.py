"""Training jobs. Each is a detached process that talks to the dashboard through its folder."""

import os
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock, Timeout

from ngm.analysis.ranking import Score
from ngm.errors import InputError
from ngm.storage import write_atomically
from ngm.workspace.folder import item_folders, new_item_folder
from ngm.workspace.records import Order, SavedGraph, Status, read_record, write_record

Stage = Literal["status", "check"]  # training the model, then scoring it; each names its record

_ORDER = "order.json"
_SECONDS_TO_START = 60
_STOPPED = "Training stopped before it finished, perhaps for lack of memory. Start it again."


@dataclass(frozen=True)
class Job:
    """A handle on a job's folder, which also holds the model once it is trained."""

    folder: Path

    @classmethod
    def start(cls, parent: Path, order: Order) -> Self:
        job = cls(new_item_folder(parent))
        job.report(Status())
        write_record(order, job.folder / _ORDER)
        job._launch()
        return job

    def start_check(self) -> None:
        """Score a trained model that has no score. Training does so by itself."""
        (self.folder / "cancel").unlink(missing_ok=True)
        self.report(Status(), "check")
        self._launch()

    def _launch(self) -> None:
        # The work is many small steps: more threads gain little, and the pages need a core.
        threads = min(4, max(1, (os.cpu_count() or 1) - 1))
        process = subprocess.Popen(
            # -P: a user's file in the working folder must not shadow a library.
            [sys.executable, "-P", "-m", "ngm.workspace.worker", str(self.folder)],
            env=os.environ | {"OMP_NUM_THREADS": str(threads)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
        threading.Thread(target=process.wait, daemon=True).start()  # leaves no zombie

    @classmethod
    def all_in(cls, parent: Path) -> list[Self]:
        return [cls(folder) for folder in item_folders(parent, _ORDER)]

    @property
    def model_path(self) -> Path:
        return self.folder / "model.ngm"

    @property
    def own_graph_path(self) -> Path:
        return self.folder / "graph.json"

    @property
    def score_path(self) -> Path:
        return self.folder / "score.json"

    def lock(self) -> FileLock:
        """Held by the worker for as long as it lives."""
        return FileLock(self.folder / "worker.lock")

    def order(self) -> Order:
        return read_record(Order, self.folder / _ORDER)

    def graph(self) -> SavedGraph:
        """The graph that the model uses."""
        path = self.own_graph_path
        return read_record(SavedGraph, path) if path.exists() else self.order().graph

    def score(self) -> Score | None:
        return read_record(Score, self.score_path) if self.score_path.exists() else None

    def check(self) -> Status | None:
        """Where the scoring stands, if it was ever started."""
        return self.status("check") if (self.folder / "check.json").exists() else None

    def status(self, stage: Stage = "status") -> Status:
        path = self.folder / f"{stage}.json"
        try:
            status = read_record(Status, path)
        except InputError as error:  # one damaged job must not hide the others
            return Status(state="failed", message=str(error))
        if not status.is_running:
            return status
        if self.is_cancelled():
            return status.model_copy(update={"state": "cancelled"})
        try:
            with self.lock().acquire(timeout=0):
                status = read_record(Status, path)  # it may have finished since the first look
        except Timeout:
            return status
        just_started = time.time() - path.stat().st_mtime < _SECONDS_TO_START
        if not status.is_running or (status.state == "starting" and just_started):
            return status
        return status.model_copy(update={"state": "failed", "message": _STOPPED})

    def report(self, status: Status, stage: Stage = "status") -> None:
        write_record(status, self.folder / f"{stage}.json")

    def cancel(self) -> None:
        """The worker stops at its next training step."""
        write_atomically(self.folder / "cancel", b"")

    def is_cancelled(self) -> bool:
        return (self.folder / "cancel").exists() or not (self.folder / _ORDER).exists()

    def delete(self) -> None:
        (self.folder / _ORDER).unlink(missing_ok=True)
        # A worker that has yet to notice may still hold its lock file open.
        shutil.rmtree(self.folder, ignore_errors=True)
