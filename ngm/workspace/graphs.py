"""A project's graphs as they are stored: measured, named, and with their edits."""

from typing import Any, Literal, Self

import networkx as nx
import pandas as pd
from pydantic import model_validator

from ngm.graphs.edits import Edit, edited
from ngm.graphs.measures import measure_edges
from ngm.graphs.recovery.result import Recovered
from ngm.graphs.recovery.rules import Recovery
from ngm.graphs.recovery.search import recover
from ngm.graphs.structure import Structure
from ngm.progress import OnProgress
from ngm.tables.column import Record
from ngm.tables.schema import Schema

Origin = Literal["recovered", "uploaded", "sample", "drawn"]

_NAMES = {
    "recovered": "Found in the data",
    "uploaded": "Uploaded graph",
    "sample": "The sample's graph",
    "drawn": "My drawing",
}
_FOUND_BY = {"ci": _NAMES["recovered"], "uglad": "uGLAD graph", "tabu": "Tabu graph"}


class SavedGraph(Record):
    """`weights` and `signs` follow the order of `structure.edges`."""

    structure: Structure
    weights: list[float]
    signs: list[int]
    origin: Origin
    notes: list[str] = []
    name: str = ""
    found: Recovered | None = None
    threshold: float | None = None  # where the user moved uGLAD's
    unedited: Structure | None = None
    edits: list[Edit] = []
    spared_held_out: bool = False  # it was found without the rows that models are scored on

    @model_validator(mode="before")
    @classmethod
    def _named(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and not fields.get("name"):
            return fields | {"name": _NAMES.get(fields.get("origin", ""), "")}
        return fields

    @classmethod
    def of(cls, measured: nx.Graph, origin: Origin, **fields: Any) -> Self:
        return cls(**_measures(measured), origin=origin, **fields)

    @classmethod
    def recovered(
        cls,
        table: pd.DataFrame,
        schema: Schema,
        recovery: Recovery,
        on_progress: OnProgress | None = None,
    ) -> Self:
        graph, found = recover(table, schema, recovery.within(schema), on_progress)
        found = found.model_copy(update={"recovery": recovery})  # a column may come back
        return cls.of(graph, "recovered", name=_FOUND_BY[recovery.method], found=found)

    @property
    def recovery(self) -> Recovery | None:
        """How it was found, if it was. The first releases had only `ci`, and did not say."""
        if self.origin != "recovered":
            return None
        return Recovery() if self.found is None else self.found.recovery

    def graph(self) -> nx.Graph:
        """With all that is known of each edge."""
        graph, names = self.structure.graph(), self.structure.names
        for (a, b, _), weight, sign in zip(
            self.structure.edges, self.weights, self.signs, strict=True
        ):
            for arc in ((names[a], names[b]), (names[b], names[a])):
                graph.get_edge_data(*arc, {}).update(weight=weight, sign=sign)
        if self.found is not None:
            self.found.annotate(graph, with_stability=self.threshold is None)
        for source, target, _ in self.edits:  # the user has settled these
            for arc in ((source, target), (target, source)):
                graph.get_edge_data(*arc, {}).pop("oriented", None)
        return graph

    def remeasured(self, table: pd.DataFrame, schema: Schema, **changes: Any) -> Self:
        """A copy with other `edits` or another `threshold`, measured anew."""
        saved, unedited = self.model_copy(update=changes), self.unedited or self.structure
        if self.found is not None:
            threshold = saved.threshold
            unedited = self.found.structure if threshold is None else self.found.at(threshold)
        measured = measure_edges(table, saved._edited(unedited.graph(), schema), schema)
        return saved.model_copy(update=_measures(measured) | {"unedited": unedited})

    def on_other_rows(
        self, rows: pd.DataFrame, schema: Schema, on_progress: OnProgress | None = None
    ) -> nx.Graph:
        """The graph for a model that must not have seen the held-out rows."""
        if self.spared_held_out or self.is_stale(schema):
            return self.structure.graph()
        graph = self.found_again(rows, schema, on_progress)
        makes_cycle = Structure.of(graph).why_no_dag() and not self.structure.why_no_dag()
        return self.structure.graph() if makes_cycle else graph

    def found_again(
        self, rows: pd.DataFrame, schema: Schema, on_progress: OnProgress | None = None
    ) -> nx.Graph:
        """The graph that the same recovery and the same edits give with these rows alone."""
        if self.recovery is None:
            return self.structure.graph()
        changes = {"resamples": 0} | (
            {} if self.threshold is None else {"threshold": self.threshold}
        )
        recovery = self.recovery.within(schema).model_copy(update=changes)
        return self._edited(recover(rows, schema, recovery, on_progress)[0], schema)

    def is_stale(self, schema: Schema) -> bool:
        """Whether it was found among other columns than those that are modelled now."""
        modelled = {column.name for column in schema.modelled}
        return self.found is not None and set(self.found.structure.names) != modelled

    def with_columns(self, table: pd.DataFrame, schema: Schema) -> Self:
        """Found again, with its edits, if that is quick; otherwise only measured again."""
        recovery = self.recovery
        if recovery is None or recovery.method != "ci" or recovery.resamples:
            return self.remeasured(table, schema)
        again = self.recovered(table, schema, recovery).model_copy(update={"name": self.name})
        return again.remeasured(table, schema, edits=self.edits) if self.edits else again

    def _edited(self, graph: nx.Graph, schema: Schema) -> nx.Graph:
        """An edit rests while one of its columns is left out, unless that is a node anyway."""
        nodes = {*graph, *(column.name for column in schema.modelled)}
        return edited(graph, [edit for edit in self.edits if nodes.issuperset(edit[:2])])


def _measures(measured: nx.Graph) -> dict[str, Any]:
    structure = Structure.of(measured)
    edges = [measured[structure.names[a]][structure.names[b]] for a, b, _ in structure.edges]
    weights, signs = ([edge[key] for edge in edges] for key in ("weight", "sign"))
    return {"structure": structure, "weights": weights, "signs": signs}
