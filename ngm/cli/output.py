"""Results go to standard output; notes and progress go to standard error."""

import contextlib
import json
import math
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ngm.errors import InputError, listing

if TYPE_CHECKING:
    from ngm.progress import OnProgress, Progress

_MOST_NOTES = 20
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # a label must not steer the terminal


def result(as_json: bool, content: object, text: str) -> None:
    print(json.dumps(_plain(content), indent=1) if as_json else _CONTROLS.sub("", text))


def is_first_process() -> bool:
    """Of those that torchrun starts, only one reports and writes."""
    return os.environ.get("RANK", "0") == "0"


def notes(lines: Sequence[str]) -> None:
    if not is_first_process():
        return
    for line in lines[:_MOST_NOTES]:
        print("Note:", _CONTROLS.sub("", line), file=sys.stderr)
    if len(lines) > _MOST_NOTES:
        print(f"Note: {len(lines) - _MOST_NOTES} more; --json has them all.", file=sys.stderr)


def aligned(rows: Iterable[Sequence[object]]) -> str:
    cells = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


@contextlib.contextmanager
def progress(activity: str) -> Iterator["OnProgress"]:
    """A bar, if standard error is a terminal."""
    import rich.console
    import rich.progress

    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(
        console=console, transient=True, disable=not (console.is_terminal and is_first_process())
    ) as bar:
        task = bar.add_task(activity, total=None)

        def show(now: "Progress") -> None:
            bar.update(task, completed=now.step, total=now.steps)

        yield show


def check_target(
    path: Path | None, inputs: Iterable[Path | None], endings: Collection[str]
) -> None:
    """Before the work, so that none is wasted and no input is overwritten."""
    if path is None:
        return
    if path.suffix.lower() not in endings:
        raise InputError(f"End the name of '{path}' in {listing(endings)}.")
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"Cannot write '{path}'. Name a file in a folder that exists.")
    if path.exists() and any(own and own.exists() and path.samefile(own) for own in inputs):
        raise InputError(f"'{path}' is also an input, and would be lost. Choose another name.")


def _plain(content: object) -> object:
    """JSON has no NaN."""
    if isinstance(content, dict):
        return {str(key): _plain(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return list(map(_plain, content))
    if isinstance(content, float):
        return content if math.isfinite(content) else None
    return content if isinstance(content, str | int | None) else str(content)
