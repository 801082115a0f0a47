"""The process that carries out one task: `python -m ngm.workspace.worker FOLDER`."""

import os
import sys
from pathlib import Path

from ngm.workspace.graphs import SavedGraph
from ngm.workspace.jobs import TASKS, ComparisonJob, Job, Search, SynthesisJob, ValidationJob
from ngm.workspace.projects import Project
from ngm.workspace.running import Run, run


def _search(task: Search, project: Project, running: Run) -> None:
    order = task.order()
    graph = SavedGraph.recovered(
        project.table(), order.columns, order.recovery, running.on_progress
    )
    if (columns := project.record().columns) != order.columns:
        graph = graph.with_columns(project.table(), columns)
    running.stop_if_cancelled()
    project.graphs.add(graph)


def main(folder: Path) -> None:
    task = {kind.PLACE: kind for kind in TASKS}[folder.parent.name](folder)
    if task.is_cancelled():
        return
    with task.lock():
        if isinstance(task, Search):
            run(task, "status", _search)
            return
        from ngm.workspace import comparing, fitting  # a search seldom needs PyTorch

        if isinstance(task, ComparisonJob):
            run(task, "status", comparing.compare)
        elif isinstance(task, ValidationJob):
            from ngm.workspace.validating import check_outcome  # scikit-learn is slow to load

            run(task, "status", check_outcome)
        elif isinstance(task, SynthesisJob):
            from ngm.workspace.synthesizing import synthesize

            run(task, "status", synthesize)
        elif isinstance(task, Job):
            if not task.model_path.exists():
                run(task, "status", fitting.train)
            if task.model_path.exists():
                run(task, "check", fitting.check)


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)  # the dashboard's clicks come first
    main(Path(sys.argv[1]))
