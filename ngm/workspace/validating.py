"""The work of a validation: the model's own recipe, and its graph's recovery, in every fold."""

import networkx as nx
import pandas as pd

from ngm.analysis.validation.run import validate
from ngm.models.base import Model
from ngm.progress import OnProgress
from ngm.tables.files import read_table
from ngm.tables.schema import Schema
from ngm.workspace import fitting
from ngm.workspace.jobs import ValidationJob
from ngm.workspace.projects import Project
from ngm.workspace.records import write_record
from ngm.workspace.running import Run


def check_outcome(task: ValidationJob, project: Project, running: Run) -> None:
    order = task.order()
    model = order.model

    def graph_of(rows: pd.DataFrame, schema: Schema) -> nx.Graph:
        return model.graph.found_again(rows, schema, running.stop_if_cancelled)

    def fit(
        rows: pd.DataFrame, graph: nx.Graph, schema: Schema, seed: int, on_progress: OnProgress
    ) -> Model:
        own = model.model_copy(update={"columns": schema, "seed": seed})
        return fitting.fit_with_graph(own, rows, graph, running.stop_if_cancelled, on_progress)[0]

    with running.checkpoints():
        result = validate(
            project.rows(model.columns),
            order.outcome,
            model.graph.structure.graph() if model.graph.recovery is None else graph_of,
            state=order.state,
            predictors=order.predictors,
            folds=order.folds,
            patient=order.patient,
            test=read_table(task.test_path) if order.test else None,
            fit=fit,
            schema=model.columns,
            seed=model.seed,
            on_progress=running.on_progress,
        )
    running.stop_if_cancelled()
    write_record(result, task.result_path)
