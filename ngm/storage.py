"""Private files that a reader sees whole or not at all, and locks on them."""

import contextlib
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from ngm.errors import InputError

DRAFT, ERASED = ".writing-", ".erased-"

_TRIES = 20


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the path's place in one step, once whole. Only its owner can read it."""
    with writing(path):
        handle, temporary = tempfile.mkstemp(dir=path.parent, prefix=DRAFT)
        try:
            with os.fdopen(handle, "wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            Path(temporary).replace(path)
        finally:
            Path(temporary).unlink(missing_ok=True)


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Words the system's errors, such as a full disk."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write '{path}': {error.strerror}. Check the folder and its free space."
        ) from error


def touch(path: Path) -> None:
    with writing(path):
        path.touch(0o600)


def erase(path: Path) -> None:
    """A folder is renamed first, so that it goes at once and no process can write to it again."""
    with writing(path), contextlib.suppress(FileNotFoundError):
        if not path.is_dir() or path.is_symlink():
            path.unlink()
            return
        with contextlib.suppress(OSError):  # Windows refuses while a file in it is open
            path = path.rename(path.with_name(f"{ERASED}{secrets.token_hex(6)}"))
        for _ in range(_TRIES):  # a worker takes a moment to notice, and to close its files
            shutil.rmtree(path, ignore_errors=True)
            if not path.exists():
                return
            time.sleep(0.1)
        shutil.rmtree(path)


def lock(path: Path) -> FileLock:
    if not path.parent.is_dir():  # the lock would create it again
        raise InputError("This was deleted, perhaps in another tab. Reload the page.")
    return FileLock(path, mode=0o600)


def is_held(path: Path) -> bool:
    try:
        with lock(path).acquire(timeout=0):
            return False
    except Timeout:
        return True
