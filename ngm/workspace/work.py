"""What each kind of task does, once its turn has come."""

from pathlib import Path

from ngm.workspace.graphs import SavedGraph
from ngm.workspace.jobs import (
    TASKS,
    ComparisonJob,
    EncodingJob,
    Job,
    Search,
    SynthesisJob,
    ValidationJob,
)
from ngm.workspace.projects import Project
from ngm.workspace.queue import Turn
from ngm.workspace.running import Run, run


def carry_out(folder: Path, turn: Turn) -> None:
    task = {kind.PLACE: kind for kind in TASKS}[folder.parent.name](folder)
    if isinstance(task, Search):
        run(task, "status", _search, turn)
        return
    from ngm.workspace import comparing, encoding, fitting  # a search seldom needs PyTorch

    if isinstance(task, ComparisonJob):
        run(task, "status", comparing.compare, turn)
    elif isinstance(task, EncodingJob):
        run(task, "status", encoding.encode, turn)
    elif isinstance(task, ValidationJob):
        from ngm.workspace.validating import check_outcome  # scikit-learn is slow to load

        run(task, "status", check_outcome, turn)
    elif isinstance(task, SynthesisJob):
        from ngm.workspace.synthesizing import synthesize

        run(task, "status", synthesize, turn)
    elif isinstance(task, Job):
        run(task, "status", fitting.train, turn)
        if task.model_path.exists():
            run(task, "check", fitting.check, turn)


def _search(task: Search, project: Project, running: Run) -> None:
    order = task.order()
    graph = SavedGraph.recovered(
        project.rows(order.columns), order.columns, order.recovery, running.on_progress
    )
    if (columns := project.record().columns) != order.columns:
        graph = graph.with_columns(project.rows(columns), columns)
    running.stop_if_cancelled()
    project.graphs.add(graph)
