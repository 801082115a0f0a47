"""Workers take turns, first come first served, with as many at once as there are cores.

Each holds the lock of a ticket, so one that is killed leaves the queue by itself.
"""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import FileLock

from ngm.storage import is_held, lock

CORES_VARIABLE = "NGM_CORES"
_SECONDS_BETWEEN_LOOKS = 0.2


def cores() -> int:
    if (chosen := os.environ.get(CORES_VARIABLE, "")).isdecimal() and int(chosen):
        return int(chosen)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Turn:
    """A place in the queue in `folder`. The file `sign` exists while it waits."""

    def __init__(self, folder: Path, sign: Path, is_cancelled: Callable[[], bool]) -> None:
        self._folder, self._sign, self._is_cancelled = folder, sign, is_cancelled
        self._ticket: FileLock | None = None

    def take(self, since_ns: int) -> int:
        """Wait for a core, or to be cancelled. Returns how many workers are still ahead."""
        name = f"{since_ns:020d}-{os.getpid()}.ticket"
        with lock(self._folder / "queue.lock"):
            self._ticket = lock(self._folder / name)
            self._ticket.acquire()
        while (ahead := self._ahead_or_start(name)) >= cores() and not self._is_cancelled():
            self._sign.touch(0o600)
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        self._sign.unlink(missing_ok=True)
        return ahead

    def leave(self) -> None:
        with lock(self._folder / "queue.lock"):
            if self._ticket is not None:
                self._ticket.release()
                for suffix in (".ticket", ".started"):
                    Path(self._ticket.lock_file).with_suffix(suffix).unlink(missing_ok=True)

    @contextlib.contextmanager
    def given_up(self) -> Iterator[None]:
        """While a worker waits for others, they may need its core."""
        self.leave()
        yield
        self.take(0)

    def _ahead_or_start(self, name: str) -> int:
        """Ahead are those who came earlier, and those who have started all the same."""
        ahead = 0
        with lock(self._folder / "queue.lock"):
            for ticket in self._folder.glob("*.ticket"):
                started = ticket.with_suffix(".started")
                if ticket.name == name:
                    continue
                if is_held(ticket):
                    ahead += ticket.name < name or started.exists()
                else:
                    ticket.unlink(missing_ok=True)
                    started.unlink(missing_ok=True)
            if ahead < cores():
                (self._folder / name).with_suffix(".started").touch(0o600)
        return ahead
