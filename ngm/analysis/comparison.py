"""How much the answers depend on the graph: models of one table, side by side."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Literal, Self

import networkx as nx
import numpy as np
import pandas as pd

from ngm.analysis.disagreement import disagreements, favourites
from ngm.analysis.observed import observed
from ngm.analysis.scores import check_rows, comparable
from ngm.analysis.splits import hold_out
from ngm.errors import InputError
from ngm.graphs.measures import measure_edges
from ngm.graphs.overlay import overlay
from ngm.graphs.recovery.search import recover_graph
from ngm.models.base import Model
from ngm.models.beliefs import Belief
from ngm.models.inputs import Evidence
from ngm.models.neural import NGM
from ngm.models.uncertainty.intervals import USUAL_LEVEL
from ngm.progress import OnProgress, part_of
from ngm.tables.encoding import Coding
from ngm.tables.schema import Schema, schema_for
from ngm.tables.values import Name, State


class Comparison:
    """Models that were trained on `table`. `held_out` rows, which none has seen, pick favourites.

    >>> comparison = Comparison.of_graphs(table)
    >>> worst = comparison.pairs.iloc[0]
    >>> comparison.curves(worst["target"], on=worst["on"])
    """

    def __init__(
        self,
        models: Mapping[Hashable, Model],
        table: pd.DataFrame,
        held_out: pd.DataFrame | None = None,
    ) -> None:
        self._first = comparable(models)
        for rows in [table] if held_out is None else [table, held_out]:
            check_rows(self._first, rows)
        self.models, self.held_out = dict(models), held_out
        self.table = self._first.schema.typical_rows(table)

    @classmethod
    def of_graphs(
        cls,
        table: pd.DataFrame,
        method: str = "ci",
        *,
        schema: Schema | None = None,
        seed: int = 0,
        on_progress: OnProgress | None = None,
    ) -> Self:
        """An NGM on a Tabu search's DAG, "BN graph", and one on a "CI graph" by `method`."""
        if method not in ("ci", "uglad"):
            raise InputError("The CI graph is found by method='ci' or method='uglad'.")
        schema = schema_for(table, schema).applied_to(table)
        seen, unseen = hold_out(table, schema)
        models: dict[Hashable, Model] = {}
        for at, (name, way) in enumerate({"BN graph": "tabu", "CI graph": method}.items()):
            graph = recover_graph(seen, way, schema=schema, seed=seed)
            progress = part_of(on_progress, at, 2)
            models[name] = NGM.fit(seen, graph, schema=schema, seed=seed, on_progress=progress)
        return cls(models, seen, unseen)

    @property
    def variables(self) -> list[Name]:
        return self._first.variables

    @property
    def plain_variables(self) -> list[Name]:
        """Those that can be plotted."""
        return self._first.plain_variables

    @property
    def schema(self) -> Schema:
        return self._first.schema

    def strengths(self) -> list[float]:
        """For each row of `edges`, the size of the pair's partial correlation in the table."""
        pairs = self.edges.index.tolist()
        measured = measure_edges(self.table, nx.Graph(pairs), self.schema)
        return [measured.edges[pair]["weight"] for pair in pairs]

    @cached_property
    def edges(self) -> pd.DataFrame:
        """A row for each joined pair and a column for each model: "linked", "moralised" or ""."""
        structures = {name: model.description.structure for name, model in self.models.items()}
        return overlay(structures, len(self._first.codings))

    def neighbours(self, name: Name) -> list[Name]:
        """The plain variables that any of the graphs joins to it, in the table's order."""
        near = {a if b == name else b for a, b in self.edges.index if name in (a, b)}
        return [other for other in self.plain_variables if other in near]

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """All pairs, by how much the models disagree on their overall curve.

        The `verdict` is "agree", "differ" (beyond the data's noise) or "too little data".
        `favoured` names the models that the held-out rows prefer, if they prefer any.
        """
        if len(self.models) < 2:
            raise InputError("Disagreement needs two models or more. Add one.")
        pairs = disagreements(list(self.models.values()), self.table)
        if self.held_out is not None:
            pairs["favoured"] = pd.Series(
                favourites(self.models, self.held_out, pairs), dtype=object
            )
        return pairs

    def curves(
        self,
        target: Name,
        on: Name,
        effect: Literal["overall", "direct"] = "overall",
        evidence: Evidence | None = None,
    ) -> pd.DataFrame:
        """Each model's `dependency`, in columns under its name. `attrs["held"]` has the findings.

        For the "overall" effect only `on` and the evidence are known. For the "direct" one, so is
        the rest of the target's blanket in any of the graphs, at typical values.
        """
        if effect not in ("overall", "direct"):
            raise InputError("The effect is 'overall' or 'direct'.")
        self._codings(target, on)
        self._first.check_evidence(evidence or {})
        held = {name: v for name, v in (evidence or {}).items() if name not in (target, on)}
        if effect == "direct":
            for name in self.neighbours(target):
                if name != on and name not in held:
                    held[name] = self._typical(name, held)
        curves = {name: model.dependency(target, on, held) for name, model in self.models.items()}
        result = pd.concat(curves.values(), axis=1, keys=pd.Index(curves, tupleize_cols=False))
        result.attrs["held"] = held
        return result

    def bands(
        self, target: Name, on: Name, held: Evidence | None = None, level: float = USUAL_LEVEL
    ) -> dict[Hashable, pd.DataFrame]:
        """The `dependency_interval` of each model that has intervals, with these findings held."""
        return {
            name: model.dependency_interval(target, on, held, level)
            for name, model in self.models.items()
            if model.has_intervals
        }

    def observed(self, target: Name, on: Name) -> pd.DataFrame:
        """The table's own means or shares by groups of `on`, with 95% intervals."""
        return observed(self.table, *self._codings(target, on))

    def density(self, on: Name, evidence: Evidence | None = None) -> pd.Series:
        """The share of rows at each value; with evidence, the share that the models expect."""
        coding = self._first.coding(on)
        if not evidence:
            return Belief(coding, coding.frequencies).probabilities
        shares = [model.beliefs(evidence)[on].probabilities for model in self.models.values()]
        return pd.concat(shares, axis=1).mean(axis=1).fillna(0)

    def _typical(self, name: Name, held: Evidence) -> State:
        """The median or the likeliest state given those before, so that together they occur."""
        shares, coding = self.density(name, held).to_numpy(), self._first.coding(name)
        at = shares.argmax() if coding.bins is None else np.argmax(shares.cumsum() >= 0.5)
        return Belief(coding, coding.frequencies).values[int(at)]

    def _codings(self, target: Name, on: Name) -> list[Coding]:
        return [self._first.codings[at] for at in self._first.inputs.pair(target, on)]
