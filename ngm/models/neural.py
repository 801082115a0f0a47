"""`NGM`, the default model."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

import networkx as nx
import numpy as np
import pandas as pd
from torch import Tensor

from ngm.graphs.separation import Separation
from ngm.graphs.structure import Structure
from ngm.models.base import Model
from ngm.models.description import Description
from ngm.models.devices import AUTO, Device, Placed, usable_device
from ngm.models.exact import CellTables, Parts
from ngm.models.families import Families
from ngm.models.masking import hide, training_questions
from ngm.models.network import Network
from ngm.models.preparation import prepare
from ngm.models.sampler import MOST_VARIABLES, Sampler
from ngm.models.sampling import random_generator
from ngm.models.training import Folds, HeldOut, Plan, torch_generator, train
from ngm.models.uncertainty.networks import network_errors
from ngm.models.uncertainty.noise import of_trend
from ngm.models.uncertainty.support import Support
from ngm.models.uncertainty.tables import TableErrors
from ngm.models.wiring import Schedule, Wiring
from ngm.progress import OnProgress, Reporter
from ngm.significance import is_worse
from ngm.tables.bins import Floats, Integers
from ngm.tables.column import Record
from ngm.tables.encoding import Coding
from ngm.tables.findings import UNKNOWN, Findings
from ngm.tables.rows import detail_rows
from ngm.tables.schema import Schema
from ngm.tables.training_rows import TrainingRows

_COMPARED_MASKS = 24
_SAMPLER, _SAMPLER_STEPS_AS_ONE = "sampler.", 6
_DOUBT = 0.85  # chosen for the coverage of intervals on known networks
# Larger tables are those of numbers, which are regressions, and err like them.
_DEAREST_FOR_TABLE_ERRORS = 200_000


class _Settings(Record):
    description: Description
    plan: Plan
    schedule: Schedule
    families: Families | None
    keeps_hidden: bool = True  # as models from before 0.4 do

    @property
    def structure(self) -> Structure:
        """What the network is wired by. Arrows are learned far sooner than a hidden relay."""
        given = self.description.structure
        return given if self.keeps_hidden else given.without_hidden(len(self.description.codings))

    def network(self) -> Network:
        """Untrained, like `sampler`."""
        wiring = Wiring(self.structure, self.schedule, self.plan.members)
        return Network(self.description.codings, wiring)

    def sampler(self) -> Sampler:
        return Sampler(self.description.codings, self.structure)


class NGM(Model):
    """A Neural Graphical Model, trained on the kind of query that it will be asked.

    Each variable is a neural function of its Markov blanket. Evidence travels by learned messages
    or, where the graph is thin enough, by exact ones between the network's family tables.

    >>> model = NGM.fit(table, graph)
    >>> model.query({"smoker": "yes"})["cancer"].probabilities
    """

    KIND, TITLE = "ngm", "NGM"

    def __init__(
        self,
        settings: _Settings,
        network: Network,
        tables: CellTables | None,
        support: Support | None,
        sampler: Sampler | None = None,
    ) -> None:
        """Use `NGM.fit` or `ngm.load`."""
        super().__init__(settings.description, support)
        self._settings = settings
        self._network = Placed(network, settings.network)
        self.network = network
        self._tables = tables
        self._sampler = None if sampler is None else Placed(sampler, settings.sampler)

    @classmethod
    def fit(
        cls,
        table: pd.DataFrame,
        graph: nx.Graph,
        *,
        schema: Schema | None = None,
        seed: int = 0,
        on_progress: OnProgress | None = None,
        device: Device = AUTO,
    ) -> Self:
        """Train on a table and a directed, undirected or mixed graph over its columns."""
        rng = random_generator(seed)
        description, coded = prepare(table, graph, schema, seed)
        codings = description.codings
        structure = description.structure.without_hidden(len(codings))
        settings = _Settings(
            description=description,
            plan=(plan := Network.plan_for(codings, len(coded))),
            schedule=Schedule.of(structure),
            families=None,
            keeps_hidden=False,
        )
        folds = Folds.draw(coded, plan.members, rng)

        with usable_device(device):
            learner = settings.network()
        learner.initialise(torch_generator(rng))
        network = settings.network()
        held_out = HeldOut(coded, folds.held_out, rng)
        questions = training_questions(coded, folds.training, plan.batch, rng)
        sampling = Sampler.plan_for(len(coded))
        # The sampler's steps are quicker, and count for less in the progress.
        reporter = Reporter(plan.steps + sampling.steps // _SAMPLER_STEPS_AS_ONE, on_progress)
        network.load_state_dict(train(learner, questions, held_out, plan, reporter))

        tables = None
        # Tables would know a note or a picture only by its cluster.
        if not detail_rows(codings) and (families := Families.of(structure, codings)):
            tables = _exact_tables(families, codings, network, coded, folds, rng)
        sampler = None
        if tables is None and len(codings) <= MOST_VARIABLES:
            sampler = settings.sampler()
            with usable_device(device):
                pupil = settings.sampler()
            progress = reporter.every(_SAMPLER_STEPS_AS_ONE)
            sampler.load_state_dict(pupil.learn(coded, sampling, rng, progress))
        reporter.finish()
        settings = settings.model_copy(update={"families": tables and tables.families})
        support = Support.of(codings, structure, coded)
        return cls(settings, network, tables, support, sampler).to(device)

    @classmethod
    def from_stored(cls, stored: object, tensors: Mapping[str, Tensor]) -> Self:
        settings = _Settings.model_validate(stored)
        codings = settings.description.codings
        network = settings.network()
        network.load_state_dict({name: tensors[name] for name in network.state_dict()})
        tables = None
        if settings.families is not None:
            tables = CellTables(
                settings.families, codings, Parts.from_stored(tensors, len(codings))
            )
        sampler = None
        if weights := {n.removeprefix(_SAMPLER): t for n, t in tensors.items() if _SAMPLER in n}:
            sampler = settings.sampler()
            sampler.load_state_dict(weights)
        return cls(settings, network, tables, Support.from_stored(codings, tensors), sampler)

    @property
    def messages(self) -> str:
        """How evidence travels in this model: "exact" or "learned"."""
        return "learned" if self._tables is None else "exact"

    @property
    def settings(self) -> dict[str, object]:
        return super().settings | {"messages": self.messages}

    @cached_property
    def separation(self) -> Separation:
        return Separation(self._settings.structure)

    def with_learned_messages(self) -> Self:
        """The same network, answering by its learned messages even if the graph is thin."""
        settings = self._settings.model_copy(update={"families": None})
        sampler = self._sampler.on_cpu if self._sampler else None
        return type(self)(settings, self.network, None, self.support, sampler).to(self.device)

    def conditionals(self, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        if self._tables is not None:
            return self._tables.conditionals(findings, targets)
        return [members.mean(0) for members in self._by_member(findings, targets)]

    def _by_member(self, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        return self._network.for_rows(len(findings), self.device).conditionals(findings, targets)

    def _errors(self, support: Support, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        if self._tables is None:
            members = self._by_member(findings, targets)
        elif self._tables.cost > _DEAREST_FOR_TABLE_ERRORS:
            members = [answer[None] for answer in self._tables.conditionals(findings, targets)]
        else:
            pairs = zip(targets, self._table_errors.of(findings, targets), strict=True)
            return [
                np.pad(e, [(0, 0), (0, 0), (0, int(not self.codings[t].blanks))]) for t, e in pairs
            ]
        given = self.codings, support.leverage, self.separation, _DOUBT
        return network_errors(members, findings, targets, *given)

    @cached_property
    def _table_errors(self) -> TableErrors:
        tables, support = self._tables, self.support
        assert tables is not None and support is not None

        def prior_errors(variable: int, shares: Floats, draws: int) -> Floats:
            settings = tables.families.settings(variable, self.codings).cells
            field = support.leverage.field(settings, tables.families.parents[variable], draws)
            return of_trend(variable, shares, field, self.codings[variable])

        return TableErrors(tables, prior_errors)

    def _stored(self) -> tuple[Record, Mapping[str, Tensor]]:
        tables = self._tables.stored if self._tables else {}
        sampler = self._sampler.on_cpu.state_dict(prefix=_SAMPLER) if self._sampler else {}
        return self._settings, self.network.state_dict() | tables | sampler

    def draw(
        self, cases: Findings, which: Integers, bars: Sequence[Floats], rng: np.random.Generator
    ) -> dict[int, pd.Series]:
        if self._tables is not None:
            drawn = self._tables.draw(cases, which, rng).items()
        elif self._sampler is not None:
            sampler = self._sampler.for_rows(len(which), self.device)
            drawn = sampler.draw(cases, which, bars, rng).items()
        else:
            return super().draw(cases, which, bars, rng)
        return {v: self.codings[v].decode(self.codings[v].cells_at(at), rng) for v, at in drawn}


def _exact_tables(
    families: Families,
    codings: Sequence[Coding],
    network: Network,
    coded: TrainingRows,
    folds: Folds,
    rng: np.random.Generator,
) -> CellTables | None:
    """The network's family tables, unless held-out rows clearly favour its learned messages.

    They do when blanks must relay evidence, or when the graph lacks edges that the data have.
    """
    variables = range(len(codings))
    priors = [network.conditionals(families.settings(v, codings), [v])[0] for v in variables]

    def tables_from(prior: list[Floats], rows: TrainingRows) -> CellTables:
        tables = [families.table(v, codings, prior[v], rows) for v in variables]
        return CellTables(families, codings, Parts.of(tables))

    by_tables, by_network = [], []
    for member, (training, held_out) in enumerate(zip(folds.training, folds.held_out, strict=True)):
        tables = tables_from([prior[member] for prior in priors], coded.part(np.unique(training)))
        for rows in np.array_split(held_out, min(_COMPARED_MASKS, len(held_out))):
            asked = coded.take(rows)
            targets = np.flatnonzero(hide((len(codings), 1), rng)).tolist() or [0]
            truth = asked.cells[targets]
            asked.cells[targets] = UNKNOWN
            learned = [answer[member] for answer in network.conditionals(asked, targets)]
            by_network.append(_log_loss(learned, truth))
            by_tables.append(_log_loss(tables.conditionals(asked, targets), truth))
    if is_worse(np.concatenate(by_tables), np.concatenate(by_network)):
        return None
    return tables_from([prior.mean(0) for prior in priors], coded)


def _log_loss(answers: list[Floats], truth: np.ndarray) -> Floats:
    """Each row's mean log loss over the targets."""
    rows = np.arange(truth.shape[1])
    shares = [answer[rows, cells] for answer, cells in zip(answers, truth, strict=True)]
    loss: Floats = -np.log(np.clip(shares, 1e-12, 1)).mean(0)
    return loss
