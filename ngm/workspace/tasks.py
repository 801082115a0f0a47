"""Background work. Each task is a detached process that talks to the pages through its folder."""

import contextlib
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, Self

from filelock import FileLock

from ngm.errors import InputError
from ngm.storage import erase, is_held, lock, touch, write_atomically
from ngm.tables.column import Record
from ngm.workspace import marks
from ngm.workspace.folder import item_folders, modified_ns, new_item
from ngm.workspace.records import Status, read_record, write_record

Stage = Literal["status", "check"]  # the work itself, then a model's scoring; each names its record

_SECONDS_TO_START = 15
_MOST_RESTARTS = 3  # in a row, with no new checkpoint between them
_FEWEST_FREE_BYTES = 1_000_000
_WAITING = "Waiting for other work to finish"
_STOPPED = "The work keeps stopping, perhaps for lack of memory. Close other programs and resume."
_FULL = "The work stopped because the disk is full. Free some space and resume."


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
        task = cls.store(project, order, Status(), {marks.LAUNCHED: b"", **(files or {})})
        task._launch(alongside)
        return task

    @classmethod
    def store(
        cls, project: Path, order: Record, status: Status, files: Mapping[str, bytes]
    ) -> Self:
        with new_item(project / cls.PLACE) as (draft, folder):
            for name, content in files.items():
                write_atomically(draft / name, content)
            cls(draft).report(status)
            write_record(order, draft / marks.ORDER)
        return cls(folder)

    @classmethod
    def all_in(cls, project: Path, damaged: bool = False) -> list[Self]:
        """Newest first. Those with a damaged order are listed apart, so they hinder no others."""
        tasks = [cls(folder) for folder in item_folders(project / cls.PLACE, marks.ORDER)]
        return [task for task in tasks if task._is_damaged() == damaged]

    def order(self) -> Record:
        raise NotImplementedError

    @property
    def order_path(self) -> Path:
        return self.folder / marks.ORDER

    def lock(self) -> FileLock:
        """Held by the worker for as long as it lives."""
        return lock(self.folder / marks.LOCK)

    def status(self, stage: Stage = "status") -> Status:
        """If the worker has died, this also starts another, which goes on from the checkpoint."""
        try:
            status = self.reported(stage)
            if not status.is_running:
                return status
            if self.is_cancelled():
                return status.changed(state="cancelled", message="")
            if not self._is_alive():
                return self._revived(stage)
        except InputError as error:  # one damaged job must not hide the others
            return Status(state="failed", message=str(error))
        if (self.folder / marks.WAITING).exists():
            return status.changed(message=_WAITING, seconds_left=None)
        return status

    def reported(self, stage: Stage = "status") -> Status:
        """What the worker last wrote."""
        return read_record(Status, self.folder / f"{stage}.json")

    def report(self, status: Status, stage: Stage = "status") -> None:
        write_record(status, self.folder / f"{stage}.json")

    def resume(self, stage: Stage = "status") -> None:
        """Start work that failed once more, from its checkpoint if it has one."""
        for path in (self.folder / marks.CANCEL, *self.folder.glob(f"{marks.RESTART}-*")):
            path.unlink(missing_ok=True)
        touch(self.folder / marks.LAUNCHED)
        self.report(Status(), stage)
        self._launch()

    def cancel(self) -> None:
        """The worker stops at its next step."""
        touch(self.folder / marks.CANCEL)

    def is_cancelled(self) -> bool:
        return marks.is_cancelled(self.folder)

    def delete(self) -> None:
        """Its worker then ends at once."""
        erase(self.folder)

    def _is_damaged(self) -> bool:
        with contextlib.suppress(InputError):
            return not self.order()
        return True

    def _is_alive(self) -> bool:
        # In this order, because a worker takes its lock before it removes the mark.
        waited = time.time() - modified_ns(self.folder / marks.LAUNCHED) / 1e9
        return waited < _SECONDS_TO_START or is_held(self.folder / marks.LOCK)

    def _revived(self, stage: Stage) -> Status:
        with lock(self.folder / "restart.lock"):
            is_alive, status = self._is_alive(), self.reported(stage)  # it may just have finished
            if is_alive or not status.is_running:
                return status
            if shutil.disk_usage(self.folder).free < _FEWEST_FREE_BYTES:
                return status.changed(state="failed", message=_FULL)
            saved = max(map(modified_ns, self.folder.glob(f"{marks.CHECKPOINT}-*")), default=0)
            restarts = list(map(modified_ns, self.folder.glob(f"{marks.RESTART}-*")))
            if sum(when >= saved for when in restarts) >= _MOST_RESTARTS:
                return status.changed(state="failed", message=_STOPPED)
            touch(self.folder / f"{marks.RESTART}-{len(restarts)}")
            touch(self.folder / marks.LAUNCHED)
            self._launch()
            return status

    def _launch(self, alongside: int = 0) -> None:
        process = subprocess.Popen(
            # -P: a user's file in the working folder must not shadow a library.
            [sys.executable, "-P", "-m", "ngm.workspace.worker", self.folder, str(alongside)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
        threading.Thread(target=process.wait, daemon=True).start()  # leaves no zombie
