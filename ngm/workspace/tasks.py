"""Background work. Each task is a detached process that talks to the pages through its folder."""

import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, Self

from filelock import FileLock, Timeout

from ngm.errors import InputError
from ngm.storage import write_atomically
from ngm.tables.schema import Record
from ngm.workspace.folder import item_folders, new_item_folder
from ngm.workspace.records import Status, read_record, write_record

Stage = Literal["status", "check"]  # the work itself, then a model's scoring; each names its record

_SECONDS_TO_START = 60
_STOPPED = "The work stopped before it finished, perhaps for lack of memory. Start it again."


@dataclass(frozen=True)
class Task:
    """A handle on a task's folder, which lies in the project's folder `PLACE`."""

    PLACE: ClassVar[str]
    folder: Path

    @classmethod
    def start(
        cls,
        project: Path,
        order: Record,
        alongside: int = 0,
        files: Mapping[str, bytes] | None = None,
    ) -> Self:
        """`alongside` counts other tasks that start with it, and need their share of the cores."""
        task = cls(new_item_folder(project / cls.PLACE))
        for name, content in (files or {}).items():
            write_atomically(task.folder / name, content)
        task.report(Status())
        write_record(order, task.order_path)
        task._launch(alongside)
        return task

    @classmethod
    def all_in(cls, project: Path) -> list[Self]:
        """Newest first."""
        return [cls(folder) for folder in item_folders(project / cls.PLACE, "order.json")]

    def _launch(self, alongside: int = 0) -> None:
        # The work is many small steps: more threads gain little, and the pages need a core.
        threads = min(4, max(1, ((os.cpu_count() or 1) - 1) // (1 + alongside)))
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

    @property
    def order_path(self) -> Path:
        return self.folder / "order.json"

    def lock(self) -> FileLock:
        """Held by the worker for as long as it lives."""
        return FileLock(self.folder / "worker.lock")

    def status(self, stage: Stage = "status") -> Status:
        path = self.folder / f"{stage}.json"
        try:
            status = read_record(Status, path)
        except InputError as error:  # one damaged job must not hide the others
            return Status(state="failed", message=str(error))
        if not status.is_running:
            return status
        if self.is_cancelled():
            return status.model_copy(update={"state": "cancelled", "message": ""})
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
        """The worker stops at its next step."""
        write_atomically(self.folder / "cancel", b"")

    def is_cancelled(self) -> bool:
        return (self.folder / "cancel").exists() or not self.order_path.exists()

    def delete(self) -> None:
        self.order_path.unlink(missing_ok=True)
        # A worker that has yet to notice may still hold its lock file open.
        shutil.rmtree(self.folder, ignore_errors=True)
