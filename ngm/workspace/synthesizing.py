"""The work of a synthesis: a large file of rows, or their check against real ones."""

from ngm.analysis.fidelity.run import check_synthetic
from ngm.analysis.splits import hold_out
from ngm.models.loading import load
from ngm.models.writing import write_sample
from ngm.tables.rules.checking import suits
from ngm.workspace.fitting import twin_of
from ngm.workspace.jobs import SynthesisJob
from ngm.workspace.projects import Project
from ngm.workspace.records import Status, write_record
from ngm.workspace.running import Run, wait_for

_FEWEST_ROWS, _MOST_ROWS = 2_000, 20_000


def synthesize(task: SynthesisJob, project: Project, running: Run) -> None:
    order, job = task.order(), task.job()
    if order.suffix:
        running.begin("Drawing and writing the rows")
        write_sample(
            task.result_path,
            load(job.model_path),
            order.rows,
            dict(order.case.findings),
            order.seed,
            do=dict(order.case.done),
            rules=order.rules,
            on_progress=running.on_progress,
        )
        return
    # The model has seen every row, so its twin stands in for it.
    running.begin("Training the model again without some rows")
    wait_for([job], lambda own: own.check() or Status(state="done"), running)
    seen, unseen = hold_out(project.rows(columns := job.order().columns), columns)
    twin = twin_of(job, seen, running)
    rules = [rule for rule in order.rules if suits(rule, seen, twin.codings)]
    running.begin("Comparing synthetic rows with real ones")
    rows = twin.sample(min(max(len(seen), _FEWEST_ROWS), _MOST_ROWS), seed=order.seed, rules=rules)
    outcome, state = order.outcome or (None, None)
    result = check_synthetic(
        rows,
        seen,
        unseen,
        outcome=outcome,
        state=state,
        schema=twin.schema,
        on_progress=running.on_progress,
    )
    write_record(result, task.result_path)
