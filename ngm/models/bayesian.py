"""`BayesianNetwork`: counted tables and exact inference, the baseline of both papers."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from numbers import Integral, Real
from typing import NoReturn, Self

import networkx as nx
import numpy as np
import pandas as pd
import pyagrum as gum
from torch import Tensor

from ngm.errors import InputError, listing
from ngm.graphs.recovery.tabu import unlinked_network
from ngm.models.base import Model
from ngm.models.description import Description
from ngm.models.exact import Parts, Tables
from ngm.models.families import Families, base_rates, family_counts, likeliest_weight, smoothed
from ngm.models.preparation import prepare
from ngm.models.sampling import draw_cells, random_generator
from ngm.models.uncertainty.noise import multinomial, unit_normals
from ngm.models.uncertainty.support import Support
from ngm.models.uncertainty.tables import TableErrors
from ngm.progress import OnProgress, Reporter
from ngm.tables.bands import USUAL_BANDS, Bands
from ngm.tables.bins import Floats, Integers
from ngm.tables.column import Record
from ngm.tables.findings import UNKNOWN, Findings
from ngm.tables.schema import Schema
from ngm.tables.values import Name

_MOST_TABLE_ENTRIES = 5_000_000
_MOST_CLIQUE_ENTRIES = 40_000_000
_MOST_ROWS_ONE_BY_ONE = 8


class TooLargeError(InputError):
    """Exact inference would not fit in memory."""


class _Settings(Record):
    description: Description
    bins: int
    families: Families


class BayesianNetwork(Model):
    """A table of P(variable | parents) for each variable, with numbers cut into bands.

    >>> model = BayesianNetwork.fit(table, ngm.recover_graph(table, method="tabu"))
    """

    KIND, TITLE = "bayesian", "Bayesian network"

    def __init__(self, settings: _Settings, parts: Parts, support: Support | None) -> None:
        """Use `BayesianNetwork.fit` or `ngm.load`."""
        super().__init__(settings.description, support)
        self._settings = settings
        self._bands = Bands(self.codings, settings.bins)
        self._tables = Tables(settings.families, parts.tables, strengths=parts.strengths)
        self._network = _network(self._bands.lengths, settings.families.parents)
        for variable, table in enumerate(self._tables.exact):
            self._network.cpt(variable).fillWith(table.flatten().tolist())

    @classmethod
    def fit(
        cls,
        table: pd.DataFrame,
        dag: nx.Graph,
        *,
        bins: int = USUAL_BANDS,
        smoothing: float | None = None,
        schema: Schema | None = None,
        seed: int = 0,
        on_progress: OnProgress | None = None,
    ) -> Self:
        """Count the table's rows along a DAG. The result does not depend on the seed.

        `smoothing` is added to every count. By default, each variable's counts are instead drawn
        towards its overall frequencies, as strongly as the data call for.
        """
        if not (isinstance(bins, Integral) and bins >= 2):
            raise InputError(f"bins must be a whole number from 2 up, not {bins!r}.")
        if smoothing is not None and not (isinstance(smoothing, Real) and 1e-9 <= smoothing <= 1e9):
            raise InputError(f"smoothing must be a number above 0, such as 1, not {smoothing!r}.")
        random_generator(seed)
        description, coded = prepare(table, dag, schema, seed)
        bands = Bands(description.codings, bins)
        families = _families(description, bands.lengths)
        levels, tables = bands.levels(coded.cells), []
        reporter = Reporter(len(levels), on_progress)
        for variable, parents in enumerate(families.parents):
            shape = [bands.lengths[v] for v in (*parents, variable)]
            counts = family_counts(levels[[*parents, variable]], shape, coded.weights)
            if smoothing is None:
                prior = base_rates(counts)
                weight = likeliest_weight(counts, prior)
            else:
                prior, weight = np.full(counts.shape, 1 / shape[-1]), smoothing * shape[-1]
            tables.append(smoothed(counts, prior, weight, shape))
            reporter.step()
        settings = _Settings(description=description, bins=int(bins), families=families)
        support = Support.of(description.codings, description.structure, coded)
        return cls(settings, Parts.of(tables), support)

    @classmethod
    def from_stored(cls, stored: object, tensors: Mapping[str, Tensor]) -> Self:
        settings = _Settings.model_validate(stored)
        codings = settings.description.codings
        parts = Parts.from_stored(tensors, len(codings))
        return cls(settings, parts, Support.from_stored(codings, tensors))

    def conditionals(self, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        distinct, rows = np.unique(self._bands.levels(findings.cells), axis=1, return_inverse=True)
        if distinct.shape[1] <= _MOST_ROWS_ONE_BY_ONE:
            answers = self._propagated(distinct, targets)
        else:  # pyAgrum takes one row at a time; the same sums are far quicker in batches
            answers = self._tables.posteriors(_as_findings(distinct), targets)
        return [self._bands.spread(t, a)[rows] for t, a in zip(targets, answers, strict=True)]

    def _errors(self, support: Support, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        levels = self._bands.levels(findings.cells)
        errors = self._table_errors.of(_as_findings(levels), targets)
        answers = None
        # A value errs by its distance from its band's middle, times the slope to the next band.
        for variable, coding in enumerate(self.codings):
            cells = findings.cells[variable]
            if coding.bins is None or coding.size <= self._settings.bins or (cells < 0).all():
                continue
            neighbours, offsets = self._bands.towards_neighbours(variable)
            moved = levels.copy()
            moved[variable] = np.where(cells < 0, levels[variable], neighbours[cells.clip(0)])
            answers = answers or self._tables.posteriors(_as_findings(levels), targets)
            sizes = unit_normals((len(errors[0]), 1, 1), 4, variable) * offsets[cells.clip(0), None]
            beside = self._tables.posteriors(_as_findings(moved), targets)
            errors = [e + sizes * (b - a) for e, b, a in zip(errors, beside, answers, strict=True)]
        return [self._bands.spread(t, e) for t, e in zip(targets, errors, strict=True)]

    def caveats(self, findings: Collection[Name]) -> list[str]:
        numbers = [name for name in findings if self.coding(name).bins is not None]
        banded = (
            f"This model cuts {listing(numbers, 3)} into {self._settings.bins} bands, and treats "
            "all values in a band alike. The NGM does not."
        )
        return super().caveats(findings) + [banded] * bool(numbers)

    @cached_property
    def _table_errors(self) -> TableErrors:
        def prior_errors(variable: int, shares: Floats, draws: int) -> Floats:
            """Those of the variable's overall frequencies."""
            normals = unit_normals((draws, 1, shares.shape[1]), 3, variable)
            return multinomial(shares, normals) / math.sqrt(self.codings[0].rows)

        return TableErrors(self._tables, prior_errors)

    def _stored(self) -> tuple[Record, Mapping[str, Tensor]]:
        return self._settings, self._tables.stored

    def _propagated(self, levels: Integers, targets: Sequence[int]) -> list[Floats]:
        answers = []
        for row in levels.T.tolist():
            inference = gum.LazyPropagation(self._network)
            inference.setEvidence({v: level for v, level in enumerate(row) if level != UNKNOWN})
            inference.setTargets(set(targets))
            answers.append([np.ravel(inference.posterior(t).toarray()) for t in targets])
        return [np.array(rows) for rows in zip(*answers, strict=True)]

    def draw(
        self, cases: Findings, which: Integers, bars: Sequence[Floats], rng: np.random.Generator
    ) -> dict[int, pd.Series]:
        drawn = {}
        levels = self._tables.draw(_as_findings(self._bands.levels(cases.cells)), which, rng)
        for variable, at in levels.items():
            coding = self.codings[variable]
            if coding.bins is not None:
                within = self._bands.spread(variable, np.eye(self._bands.lengths[variable]))
                at = draw_cells(within[at], rng)
            drawn[variable] = coding.decode(coding.cells_at(at), rng)
        return drawn


def _as_findings(levels: Integers) -> Findings:
    return Findings(levels, levels.clip(0).astype(np.float32))


def _network(lengths: Sequence[int], parents: list[list[int]]) -> gum.BayesNet:
    network = unlinked_network(lengths)
    network.beginTopologyTransformation()
    for child, family in enumerate(parents):
        for parent in reversed(family):  # the parent added last varies slowest in the table
            network.addArc(parent, child)
    network.endTopologyTransformation()
    return network


def _families(description: Description, lengths: list[int]) -> Families:
    """The DAG's families. Their sizes, and then the cliques', are checked before any is filled."""
    parents = description.structure.parents(among=len(lengths))
    names = [coding.column.name for coding in description.codings]

    def entries(variables: set[int]) -> int:
        return math.prod(lengths[variable] for variable in variables)

    def refuse(within: set[int], what: str, size: int, limit: int) -> NoReturn:
        child = max(range(len(names)), key=lambda v: entries({v, *parents[v]} & within))
        amount = f"{size:,}" if size < 10**15 else "over a thousand trillion"
        raise TooLargeError(
            f"This Bayesian network is too large for exact inference: its {what} would hold "
            f"{amount} numbers, and the limit is {limit:,}. The main cause is '{names[child]}' "
            f"with its {len(parents[child])} parent(s), "
            f"{listing(names[parent] for parent in parents[child])}. Use a graph with fewer "
            "arrows (Tabu search finds one with score='bic'), or train the NGM."
        )

    size = sum(entries({child, *family}) for child, family in enumerate(parents))
    if size > _MOST_TABLE_ENTRIES:
        refuse(set(range(len(names))), "tables", size, _MOST_TABLE_ENTRIES)
    network, triangulation = _network(lengths, parents), gum.JunctionTreeGenerator()
    tree = triangulation.junctionTree(network)
    cliques = [tree.clique(node) for node in tree.nodes()]
    if (size := sum(map(entries, cliques))) > _MOST_CLIQUE_ENTRIES:
        refuse(max(cliques, key=entries), "junction tree", size, _MOST_CLIQUE_ENTRIES)
    return Families(parents=parents, elimination=triangulation.eliminationOrder(network))
