"""The process that carries out one task: `python -m ngm.workspace.worker FOLDER ALONGSIDE`.

It imports next to nothing until its turn comes, so a long queue takes little memory.
"""

import contextlib
import os
import sys
import threading
import time
from pathlib import Path

from ngm.storage import lock
from ngm.workspace import marks
from ngm.workspace.folder import queue_folder
from ngm.workspace.queue import Turn, cores

_NICENESS = 5  # any more, and other busy programs would starve the work
_MOST_THREADS = 4  # the work is many small steps, so more would gain little


def _end_when_deleted(folder: Path) -> None:
    while (folder / marks.ORDER).exists():
        time.sleep(0.1)
    os._exit(0)


def _give_way() -> None:
    """The dashboard's clicks come first."""
    if not hasattr(os, "nice"):
        return
    os.nice(_NICENESS)
    if os.getsid(0) == os.getpid():
        # Linux shares the cores among sessions first, and heeds a niceness only within one.
        with contextlib.suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(_NICENESS))


def main(folder: Path, alongside: int) -> None:
    since_ns = (folder / marks.ORDER).stat().st_mtime_ns
    threading.Thread(target=_end_when_deleted, args=[folder], daemon=True).start()
    with lock(folder / marks.LOCK):
        (folder / marks.PROCESS).write_text(str(os.getpid()))
        (folder / marks.LAUNCHED).unlink(missing_ok=True)
        queue = queue_folder(folder.parents[3])
        turn = Turn(queue, folder / marks.WAITING, lambda: marks.is_cancelled(folder))
        others = max(alongside, turn.take(since_ns))
        threads = min(_MOST_THREADS, max(1, (cores() - 1) // (1 + others)))  # the pages need one
        os.environ["OMP_NUM_THREADS"] = str(threads)
        try:
            if not marks.is_cancelled(folder):
                from ngm.workspace.work import carry_out

                carry_out(folder, turn)
        finally:
            turn.leave()


if __name__ == "__main__":
    os.umask(0o077)
    _give_way()
    main(Path(sys.argv[1]), int(sys.argv[2]))
