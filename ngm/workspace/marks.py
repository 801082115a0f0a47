"""The files in a task's folder by which the pages and its worker signal to each other."""

from pathlib import Path

ORDER = "order.json"
LOCK = "worker.lock"  # held for as long as the worker lives
LAUNCHED = "launched"  # a worker is on its way to the lock
PROCESS = "worker.pid"
WAITING = "waiting"
CANCEL = "cancel"
RESTART = "restart"  # one for each, with its number
CHECKPOINT = "checkpoint"


def is_cancelled(folder: Path) -> bool:
    return (folder / CANCEL).exists() or not (folder / ORDER).exists()
