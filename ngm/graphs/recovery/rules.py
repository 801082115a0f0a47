"""What the user asks of a recovery: its method, and what is known beforehand."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import networkx as nx
import numpy as np
from pydantic import Field, ValidationError

from ngm.errors import InputError
from ngm.graphs.edits import Edit
from ngm.graphs.structure import Edge, Structure
from ngm.tables.column import Record
from ngm.tables.schema import Schema
from ngm.tables.values import Name

Pair = tuple[Name, Name]
Method = Literal["ci", "uglad", "tabu"]

MOST_RESAMPLES = 10_000
_ADVICE = {
    "method": "There is no such recovery method. Use 'ci', 'uglad' or 'tabu'.",
    "score": "A score goes with method='tabu' only, and is 'aic' or 'bic'.",
    "threshold": "A threshold goes with the methods 'ci' and 'uglad', and is a number from 0 to 1.",
    "required": "Give the required edges as pairs of columns, such as [('age', 'death')].",
    "forbidden": "Give the forbidden edges as pairs of columns, such as [('age', 'sex')].",
    "tiers": "Give the tiers as lists of columns, earliest first, such as [['age'], ['death']].",
    "resamples": f"resamples must be a whole number from 0 to {MOST_RESAMPLES:,}.",
    "seed": "The seed must be a whole number from 0 up.",
}


class Recovery(Record):
    """The arguments of `recover_graph`."""

    method: Method = "ci"
    score: Literal["aic", "bic"] | None = None
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    required: list[Pair] = []
    forbidden: list[Pair] = []
    tiers: list[list[Name]] = []
    resamples: Annotated[int, Field(ge=0, le=MOST_RESAMPLES)] = 0
    seed: Annotated[int, Field(ge=0)] = 0

    @classmethod
    def of(cls, **arguments: Any) -> Self:
        try:
            recovery = cls(**arguments)
        except ValidationError as error:
            raise InputError(_ADVICE[str(error.errors()[0]["loc"][0])]) from None
        misplaced = "threshold" if recovery.method == "tabu" else "score"
        if arguments.get(misplaced) is not None:
            raise InputError(_ADVICE[misplaced])
        return recovery

    @cached_property
    def tier_of(self) -> dict[Name, int]:
        return {name: at for at, tier in enumerate(self.tiers) for name in tier}

    def check(self, schema: Schema) -> None:
        """Raise `InputError` for a rule that names no column, or contradicts another."""
        for name in itertools.chain(*self.required, *self.forbidden, *self.tiers):
            schema[name]
        for name in itertools.chain(*self.required):
            if schema[name].kind == "left out":
                raise InputError(
                    f"A link is required for '{name}', which is left out. Give the column "
                    "another kind, or drop the rule."
                )
        tier_of, forbidden = self.tier_of, set(map(frozenset, self.forbidden))
        for at, tier in enumerate(self.tiers):
            if twice := [name for name in tier if tier_of[name] != at]:
                raise InputError(f"'{twice[0]}' is in two tiers. Keep it in one.")
        for a, b in [*self.required, *self.forbidden]:
            if a == b:
                raise InputError(f"A rule links '{a}' with itself. Name two columns.")
        for a, b in self.required:
            if frozenset((a, b)) in forbidden:
                raise InputError(f"'{a}' with '{b}' is both required and forbidden. Drop one rule.")
        if self.method == "tabu":
            self._check_arrows()

    def _check_arrows(self) -> None:
        arrows = nx.DiGraph(self.required)
        for a in arrows:
            for b in nx.descendants(arrows, a):
                if self.is_forward(b, a):
                    raise InputError(
                        f"The required arrows lead from '{a}' to '{b}', which is in an earlier "
                        "tier. Reverse an arrow, or change the tiers."
                    )
        if reason := Structure.of(arrows).why_no_dag():
            raise InputError(f"The required arrows cannot all hold: {reason}. Drop one.")

    def within(self, schema: Schema) -> Self:
        """Without the required edges of columns that have been left out since."""
        modelled = {column.name for column in schema.modelled}
        required = [pair for pair in self.required if modelled.issuperset(pair)]
        return self.model_copy(update={"required": required})

    def with_edits(self, edits: Sequence[Edit]) -> Self:
        """Rules for a DAG that also keep a user's changes. A plain link goes a way that fits."""
        last = {frozenset(edit[:2]): edit for edit in edits}
        required, forbidden = (
            [pair for pair in pairs if frozenset(pair) not in last]
            for pairs in (self.required, self.forbidden)
        )
        forbidden += [(a, b) for a, b, kind in last.values() if kind is None]
        required += [(a, b) for a, b, kind in last.values() if kind == "directed"]
        for a, b, kind in last.values():
            if kind == "undirected":
                arrows = nx.DiGraph([*required, (a, b)])
                is_backward = self.is_forward(b, a) or nx.has_path(arrows, b, a)
                required.append((b, a) if is_backward else (a, b))
        return self.model_copy(update={"required": required, "forbidden": forbidden})

    def barred(self, index: Mapping[Name, int]) -> np.ndarray:
        """`[column, column]` flags for the forbidden links."""
        flags = np.zeros((len(index), len(index)), dtype=bool)
        for a, b in self.forbidden:
            if a in index and b in index:
                flags[index[a], index[b]] = flags[index[b], index[a]] = True
        return flags

    def is_forward(self, a: Name, b: Name) -> bool:
        """Whether `a` is in an earlier tier than `b`."""
        return self.tier_of.get(a, len(self.tiers)) < self.tier_of.get(b, 0)

    def links(self, pairs: Iterable[Pair]) -> list[Edge]:
        """These pairs and the required ones as edges: arrows between tiers, else undirected."""
        edges: dict[frozenset[Name], Edge] = {}
        for a, b in [*pairs, *self.required]:
            a, b = (b, a) if self.is_forward(b, a) else (a, b)
            edges[frozenset((a, b))] = a, b, "directed" if self.is_forward(a, b) else "undirected"
        return list(edges.values())
