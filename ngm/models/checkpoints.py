"""Saving training as it goes, so that the same fit, started again, ends with the same weights."""

import contextlib
import hashlib
import pickle
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ngm.errors import InputError
from ngm.storage import replacing

SECONDS_BETWEEN_SAVES = 3.0
_MOST_OF_THE_TIME = 0.02
_CONTENTS = b"2"  # another release's checkpoint has another name, so its fit starts again

_stem: ContextVar[Path | None] = ContextVar("checkpoints", default=None)


@contextlib.contextmanager
def checkpoints(stem: Path) -> Iterator[None]:
    """Training within this block is kept in files that begin so. Each recipe needs its own."""
    token = _stem.set(stem)
    try:
        yield
    finally:
        _stem.reset(token)


class Checkpoint:
    """That of one descent, which is known by the weights and the rows that it starts from."""

    def __init__(self, start: Iterable[Tensor]) -> None:
        self._path, self._next = _stem.get(), time.monotonic() + SECONDS_BETWEEN_SAVES
        if self._path is not None:
            digest = hashlib.sha256(_CONTENTS)
            for tensor in start:
                digest.update(tensor.detach().cpu().numpy().tobytes())
            self._path = self._path.with_name(f"{self._path.name}-{digest.hexdigest()[:32]}")

    def saved(self) -> dict[str, Any] | None:
        """A damaged one is as good as none."""
        if self._path is not None:
            with contextlib.suppress(OSError, RuntimeError, zipfile.BadZipFile, pickle.PickleError):
                with zipfile.ZipFile(self._path) as file:
                    is_whole = file.testzip() is None
                return torch.load(self._path, "cpu", weights_only=True) if is_whole else None
        return None

    def is_due(self, is_last: bool) -> bool:
        return self._path is not None and (is_last or time.monotonic() > self._next)

    def save(self, state: dict[str, Any]) -> None:
        assert self._path is not None
        started = time.monotonic()
        # A full disk need not stop the training.
        with contextlib.suppress(InputError, RuntimeError), replacing(self._path) as file:
            torch.save(state, file)
        spent = time.monotonic() - started
        self._next = time.monotonic() + max(SECONDS_BETWEEN_SAVES, spent / _MOST_OF_THE_TIME)
