"""The work of a comparison: two graphs and their models if it has none, then the ranking."""

from collections.abc import Hashable

from ngm.analysis.disagreement import disagreements, favourites
from ngm.analysis.splits import hold_out
from ngm.errors import InputError
from ngm.graphs.recovery.rules import Recovery
from ngm.models.base import Model
from ngm.models.loading import load
from ngm.storage import write_atomically
from ngm.workspace import starting
from ngm.workspace.fitting import twin_of
from ngm.workspace.graphs import SavedGraph
from ngm.workspace.jobs import ComparisonJob, Job
from ngm.workspace.projects import Project
from ngm.workspace.records import Status, write_record
from ngm.workspace.running import Run, wait_for


def compare(task: ComparisonJob, project: Project, running: Run) -> None:
    if not task.order().models:
        _start_models(task, project, running)
    jobs = task.jobs()
    table = project.rows(jobs[0].order().columns)
    running.begin("Training a model on each graph")
    wait_for(jobs, Job.status, running)
    for job in jobs:
        if not job.model_path.exists():
            raise InputError(f"A model was not finished. {job.status().message}".strip())

    running.begin("Comparing every pair of columns")
    pairs = disagreements([load(job.model_path) for job in jobs], table, running.on_progress)
    write_atomically(task.pairs_path, pairs.to_parquet())

    running.begin("Checking the models on rows that they have not seen")
    wait_for(jobs, lambda job: job.check() or Status(state="done", fraction=1), running)
    seen, unseen = hold_out(table, jobs[0].order().columns)
    twins: dict[Hashable, Model] = {job.folder.name: twin_of(job, seen, running) for job in jobs}
    pairs["favoured"] = list(map(list, favourites(twins, unseen, pairs)))
    write_atomically(task.pairs_path, pairs.to_parquet())


def _start_models(task: ComparisonJob, project: Project, running: Run) -> None:
    """The graphs are found without the held-out rows, so those can judge between them fairly."""
    order, columns = task.order(), project.record().columns
    seen, _ = hold_out(project.rows(columns), columns)
    graphs = []
    for name, method in (("CI graph", order.method), ("BN graph", "tabu")):
        running.begin(f"Finding the {name}")
        found = SavedGraph.recovered(seen, columns, Recovery.of(method=method), running.on_progress)
        graphs.append(found.model_copy(update={"name": name, "spared_held_out": True}))
    running.stop_if_cancelled()
    is_first = not project.jobs()
    models = [
        starting.train_on(
            project,
            project.graphs.add(graph, use=False),
            columns,
            stands_aside=not (is_first and graph is graphs[0]),
            alongside=1,
        ).folder.name
        for graph in graphs
    ]
    write_record(order.model_copy(update={"models": models}), task.own_order_path)
    if task.is_cancelled():
        task.cancel()
