"""What a running server does for its workspaces while nobody is looking."""

import contextlib
import time
from pathlib import Path
from typing import NoReturn

from ngm.errors import InputError
from ngm.workspace.folder import sweep, workspaces_in
from ngm.workspace.jobs import Job
from ngm.workspace.projects import Project

_SECONDS_BETWEEN_ROUNDS = 30


def keep_up(shared: Path) -> NoReturn:
    while True:
        for workspace in workspaces_in(shared):
            with contextlib.suppress(InputError, OSError):  # a user may be deleting it just now
                tend(workspace)
        time.sleep(_SECONDS_BETWEEN_ROUNDS)


def tend(workspace: Path) -> None:
    """Remove leftovers, and resume the work of any worker that has died."""
    sweep(workspace)
    for project in Project.all_in(workspace):
        for task in project.tasks():
            task.status()
            if isinstance(task, Job):
                task.check()
