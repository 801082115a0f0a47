"""`Understudy`: a neural stand-in for a Bayesian network."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Literal, Self

import networkx as nx
import numpy as np
import pandas as pd
from torch import Tensor

from ngm.errors import InputError
from ngm.graphs.separation import Separation
from ngm.models.base import Model
from ngm.models.description import Description
from ngm.models.devices import AUTO, Device, Placed, usable_device
from ngm.models.masking import Questions, training_questions
from ngm.models.preparation import prepare
from ngm.models.sampling import random_generator
from ngm.models.statements import StatementDrawer
from ngm.models.training import (
    Folds,
    HeldOut,
    Plan,
    snapshot,
    torch_generator,
    train,
)
from ngm.models.uncertainty.networks import network_errors
from ngm.models.uncertainty.support import Support, without_support
from ngm.models.understudy.network import MaskedNetwork
from ngm.progress import OnProgress, Reporter
from ngm.significance import is_worse
from ngm.tables.bins import Floats
from ngm.tables.column import Record
from ngm.tables.findings import Findings
from ngm.tables.schema import Schema

_PENALTY_WEIGHTS = (100.0, 10.0, 1.0)
_TRIAL_SHARE = 0.25
_DOUBT = 1.1  # chosen for the coverage of intervals; dense networks share more of their mistakes


class _Settings(Record):
    description: Description
    plan: Plan
    width: int
    structure: Literal["reg", "cor"] | None
    penalty_weight: float | None

    def network(self) -> MaskedNetwork:
        """Untrained."""
        return MaskedNetwork(self.description.codings, self.plan.members, self.width)


class Understudy(Model):
    """One masked network that answers any evidence, and learns the graph's independences softly.

    For a statement X ⊥ Y | C, "reg" penalises ‖P(X | Y = y, C) - P(X | Y = y', C)‖², and "cor"
    corrupts Y in the rows on which X is scored. With None, the graph is not used.

    >>> model = Understudy.fit(table, graph, structure="cor")
    """

    KIND, TITLE = "understudy", "Understudy"

    def __init__(
        self, settings: _Settings, weights: Mapping[str, Tensor], support: Support | None
    ) -> None:
        """Use `Understudy.fit` or `ngm.load`."""
        super().__init__(settings.description, support)
        self._settings = settings
        self.structure = settings.structure
        self.penalty_weight = settings.penalty_weight
        self.network = settings.network()
        self.network.load_state_dict(weights)
        self._network = Placed(self.network, settings.network)

    @classmethod
    def fit(
        cls,
        table: pd.DataFrame,
        graph: nx.Graph,
        *,
        structure: Literal["reg", "cor"] | None = "reg",
        schema: Schema | None = None,
        seed: int = 0,
        on_progress: OnProgress | None = None,
        device: Device = AUTO,
    ) -> Self:
        """Train on a table and a directed, undirected or mixed graph over its columns."""
        if structure not in ("reg", "cor", None):
            raise InputError(f"structure must be 'reg', 'cor' or None, not {structure!r}.")
        rng = random_generator(seed)
        description, coded = prepare(table, graph, schema, seed)
        codings = description.codings
        plan, width = _plan(len(coded), len(codings)), int(np.clip(3 * len(codings), 50, 256))
        folds = Folds.draw(coded, plan.members, rng)
        with usable_device(device):  # its constants must be made there too
            network = MaskedNetwork(codings, plan.members, width)
        network.initialise(torch_generator(rng))

        held_out = HeldOut(coded, folds.held_out, rng)
        questions = training_questions(coded, folds.training, plan.batch, rng)
        if structure is not None:
            questions = map(
                StatementDrawer(description.structure, codings, rng).added_to, questions
            )
        if structure == "reg":
            weights, penalty_weight = _train_by_reg(network, questions, held_out, plan, on_progress)
        else:
            reporter = Reporter(plan.steps, on_progress)
            weights, penalty_weight = train(network, questions, held_out, plan, reporter), None
        settings = _Settings(
            description=description,
            plan=plan,
            width=width,
            structure=structure,
            penalty_weight=penalty_weight,
        )
        return cls(settings, weights, Support.of(codings, description.structure, coded)).to(device)

    @classmethod
    def from_stored(cls, stored: object, tensors: Mapping[str, Tensor]) -> Self:
        settings = _Settings.model_validate(stored)
        support = Support.from_stored(settings.description.codings, tensors)
        return cls(settings, without_support(tensors), support)

    def conditionals(self, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        return [members.mean(0) for members in self._by_member(findings, targets)]

    def _by_member(self, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        return self._network.for_rows(len(findings), self.device).conditionals(findings, targets)

    @cached_property
    def separation(self) -> Separation:
        """Without the graph, every finding bears on every variable."""
        structure = self.description.structure
        if self.structure is None:  # as if all had one hidden cause
            hub = len(structure.names)
            edges = [(hub, variable, "directed") for variable in range(hub)]
            structure = structure.model_copy(update={"names": range(hub + 1), "edges": edges})
        return Separation(structure)

    def _errors(self, support: Support, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        members = self._by_member(findings, targets)
        given = self.codings, support.leverage, self.separation, _DOUBT
        return network_errors(members, findings, targets, *given)

    def _stored(self) -> tuple[Record, Mapping[str, Tensor]]:
        return self._settings, snapshot(self.network)


def _plan(rows: int, variables: int) -> Plan:
    return Plan(
        members=3 if rows < 2_000 else 2,
        batch=512 if rows >= 500 and variables <= 12 else 256,
        steps=int(np.clip(30 * math.sqrt(rows), 500, 1_500)),
        weight_decay=float(np.clip(20 / rows, 0.01, 1)),
    )


def _train_by_reg(
    network: MaskedNetwork,
    questions: Iterator[Questions],
    held_out: HeldOut,
    plan: Plan,
    on_progress: OnProgress | None,
) -> tuple[dict[str, Tensor], float]:
    """Train under the strongest penalty, then relax it for as long as held-out rows clearly gain.

    They gain where the graph claims independences that the data do not have.
    """
    trial = plan.model_copy(update={"steps": int(plan.steps * _TRIAL_SHARE)})
    reporter = Reporter(plan.steps + trial.steps * (len(_PENALTY_WEIGHTS) - 1), on_progress)

    def train_under(penalty_weight: float, plan: Plan) -> tuple[Floats, dict[str, Tensor], float]:
        network.penalty_weight = penalty_weight
        network.load_state_dict(train(network.train(), questions, held_out, plan, reporter))
        return held_out.losses(network.eval()), snapshot(network), penalty_weight

    kept = train_under(_PENALTY_WEIGHTS[0], plan)
    for weaker in _PENALTY_WEIGHTS[1:]:
        tried = train_under(weaker, trial)
        if not is_worse(kept[0], tried[0]):
            break
        kept = tried
    reporter.finish()
    return kept[1:]
