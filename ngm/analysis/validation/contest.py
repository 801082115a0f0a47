"""One round of a validation: all models learn from the same rows, and forecast the others."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

import networkx as nx
import numpy as np
import pandas as pd

from ngm.analysis.validation import baselines
from ngm.analysis.validation.baselines import TAILS, Forecast, Problem
from ngm.analysis.validation.design import Rows
from ngm.analysis.validation.result import BASE_RATE, BAYESIAN, BOOSTED, LINEAR
from ngm.graphs.recovery.search import recover_graph
from ngm.graphs.structure import Structure
from ngm.models.base import Model
from ngm.models.bayesian import BayesianNetwork, TooLargeError
from ngm.models.beliefs import among_recorded
from ngm.tables.encoding import Coding
from ngm.tables.findings import INVALID, UNKNOWN
from ngm.tables.rows import encode
from ngm.tables.schema import Schema
from ngm.tables.values import Name, as_numbers
from ngm.tables.weights import repeats_needed, resampled, uneven_weights

GraphSource: TypeAlias = nx.Graph | str | Callable[[pd.DataFrame, Schema], nx.Graph]

_TRAINING_SHARE = 0.85


@dataclass
class Contest:
    """`new_values` counts, by column, the test values that training never saw, and
    `far_values` the numbers outside its range."""

    schema: Schema
    outcome: Coding
    predictors: list[Name]
    graph: GraphSource
    fit: Callable[..., Model]
    seed: int
    new_values: dict[Name, int] = field(default_factory=dict)
    far_values: dict[Name, int] = field(default_factory=dict)

    def forecasts(
        self, seen: Rows, unseen: pd.DataFrame, report: Callable[[float], None]
    ) -> dict[str, Forecast]:
        """The model under test comes first. `report` hears what share of the round is done."""
        report(0)
        schema = self.schema
        for column in schema.modelled:
            if seen.table[column.name].isna().all():
                schema = schema.with_kind(column.name, "left out")
        predictors = [name for name in self.predictors if schema[name].kind != "left out"]
        graph = self._graph(seen.table, schema, report)
        model = self.fit(
            seen.table,
            graph,
            schema=schema,
            seed=self.seed,
            on_progress=lambda progress: report(_TRAINING_SHARE * progress.fraction),
        )
        known, unseen = seen.take(seen.known), unseen[predictors]
        if (weights := uneven_weights(known.table, schema.weight)) is not None:
            known = known.take(resampled(weights, repeats_needed(weights) * len(weights)))
        problem = Problem(
            list(map(model.coding, predictors)),
            known.table,
            known.truth,
            known.groups,
            len(self.outcome.states),
            unseen,
            lambda: report(_TRAINING_SHARE),
        )
        for name, cells in zip(model.variables, encode(unseen, model.codings).cells, strict=True):
            if new := int((cells == INVALID).sum()):
                self.new_values[name] = self.new_values.get(name, 0) + new
        for coding in problem.codings:
            values = as_numbers(unseen[name := coding.column.name]) if coding.bins else np.zeros(0)
            if coding.bins and (far := (~coding.bins.covers(values) & np.isfinite(values)).sum()):
                self.far_values[name] = self.far_values.get(name, 0) + int(far)
        found = {
            f"{BAYESIAN} in use" if model.TITLE == BAYESIAN else model.TITLE: self._forecast(
                model, unseen
            ),
            BASE_RATE: baselines.base_rate(problem),
            LINEAR: baselines.linear(problem),
            BOOSTED: baselines.boosted(problem),
        }
        for table, own, dag in self._dags(seen.table, schema, graph, predictors, problem.pulse):
            try:
                network = BayesianNetwork.fit(table, dag, schema=own)
            except TooLargeError:
                continue
            return found | {BAYESIAN: self._forecast(network, unseen)}
        return found

    def _graph(
        self, rows: pd.DataFrame, schema: Schema, report: Callable[[float], None]
    ) -> nx.Graph:
        if isinstance(self.graph, nx.Graph):
            return self.graph
        if callable(self.graph):
            return self.graph(rows, schema)
        return recover_graph(
            rows, self.graph, schema=schema, seed=self.seed, on_progress=lambda _: report(0)
        )

    def _dags(
        self,
        rows: pd.DataFrame,
        schema: Schema,
        graph: nx.Graph,
        predictors: list[Name],
        pulse: Callable[[], None],
    ) -> Iterator[tuple[pd.DataFrame, Schema, nx.Graph]]:
        """The graph in use if it is a DAG; then ever sparser ones among the columns that count."""
        if graph.number_of_edges() and not Structure.of(graph).why_no_dag():
            yield rows, schema, graph
        names = [*predictors, self.outcome.column.name]
        names += [] if schema.weight is None else [schema.weight.column]
        rows, schema = rows[names], schema.changed(columns=tuple(schema[name] for name in names))
        for score in ("aic", "bic"):
            dag = recover_graph(
                rows, "tabu", schema=schema, score=score, on_progress=lambda _: pulse()
            )
            yield rows, schema, dag

    def _forecast(self, model: Model, unseen: pd.DataFrame) -> Forecast:
        findings, target = encode(unseen, model.codings), self.outcome.column.name
        findings.cells[findings.cells == INVALID] = UNKNOWN
        [cells] = model.conditionals(findings, [model.inputs.variable(target)])
        shares, coding = among_recorded(cells + 1e-300), model.coding(target)
        if coding.bins is not None:
            ends = np.column_stack([coding.bins.quantiles(shares, share) for share in TAILS])
            return Forecast(coding.bins.moments(shares)[0], ends)
        values = np.zeros((len(unseen), len(self.outcome.states)))
        values[:, [self.outcome.column.states.index(state) for state in coding.states]] = shares
        return Forecast(values)
