"""`PublishedNGM`: learning, inference and sampling by the paper's three algorithms."""

import math
from collections.abc import Mapping, Sequence
from typing import Self

import networkx as nx
import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ngm.errors import InputError
from ngm.models.base import Model
from ngm.models.batches import in_batches
from ngm.models.description import Description
from ngm.models.devices import AUTO, Device, usable_device
from ngm.models.preparation import prepare
from ngm.models.published.inference import by_gradient, by_message_passing
from ngm.models.published.learning import Check, learn
from ngm.models.published.network import NeuralView
from ngm.models.published.options import Inference, PublishedOptions
from ngm.models.sampling import draw_cells, random_generator
from ngm.models.training import Folds, snapshot, torch_generator
from ngm.models.uncertainty.support import Support, without_support
from ngm.progress import OnProgress
from ngm.tables.bins import Floats, Integers
from ngm.tables.column import Record
from ngm.tables.findings import UNKNOWN, Findings
from ngm.tables.rules.kinds import Rule
from ngm.tables.schema import Schema

_VALUES_PER_BATCH = 200_000
_LEAST_VARIANCE = 1e-3


class _Settings(Record):
    description: Description
    options: PublishedOptions
    checks: list[Check]
    unexplained: list[float]


class PublishedNGM(Model):
    """The Neural Graphical Model exactly as published, for comparison with `NGM`.

    It is trained on complete rows by squared error, so its bars are not calibrated probabilities.

    >>> model = PublishedNGM.fit(table, graph)
    >>> model.with_inference("gradient").query({"smoker": "yes"})["cancer"].probabilities
    """

    KIND, TITLE = "published", "NGM as published"

    def __init__(self, settings: _Settings, view: NeuralView, support: Support | None) -> None:
        """Use `PublishedNGM.fit` or `ngm.load`."""
        super().__init__(settings.description, support)
        self._settings = settings
        self.options = settings.options
        self.network = view.eval().requires_grad_(False)

    @classmethod
    def fit(
        cls,
        table: pd.DataFrame,
        graph: nx.Graph,
        *,
        options: PublishedOptions | None = None,
        schema: Schema | None = None,
        seed: int = 0,
        on_progress: OnProgress | None = None,
        device: Device = AUTO,
    ) -> Self:
        """Train on a table and a graph of any kind, of which only the Markov blankets count."""
        options = PublishedOptions() if options is None else options
        if not isinstance(options, PublishedOptions):
            raise InputError("Give the options as ngm.PublishedOptions(...).")
        rng = random_generator(seed)
        description, coded = prepare(table, graph, schema, seed)
        folds = Folds.draw(coded, 1, rng)
        view = NeuralView(description, options)
        view.initialise(torch_generator(rng))
        checks = learn(view.to(usable_device(device)), coded, folds, rng, on_progress)
        unexplained = _unexplained(view.cpu(), coded.take(folds.held_out[0]))
        settings = _Settings(
            description=description, options=options, checks=checks, unexplained=unexplained
        )
        return cls(settings, view, Support.of(description.codings, description.structure, coded))

    @classmethod
    def from_stored(cls, stored: object, tensors: Mapping[str, Tensor]) -> Self:
        settings = _Settings.model_validate(stored)
        view = NeuralView(settings.description, settings.options)
        view.load_state_dict(without_support(tensors))
        return cls(settings, view, Support.from_stored(settings.description.codings, tensors))

    @property
    def why_no_intervals(self) -> str:
        return "The NGM as published gives no true rates and no intervals. Train an NGM."

    @property
    def losses(self) -> pd.DataFrame:
        """The loss curves, by training step."""
        return pd.DataFrame(check.model_dump() for check in self._settings.checks).set_index("step")

    @property
    def paths(self) -> pd.DataFrame:
        """The path matrix: how strongly each row's variable is wired to each column's."""
        return pd.DataFrame(self.network.paths().numpy(), self.variables, self.variables)

    @property
    def allowed_paths(self) -> pd.DataFrame:
        """Where the graph allows `paths` to be above zero."""
        return pd.DataFrame(self.network.linked.numpy(), self.variables, self.variables, copy=True)

    def with_inference(self, method: Inference) -> Self:
        """The same network, answering by "message-passing" or by "gradient"."""
        options = PublishedOptions(**dict(self.options) | {"inference": method})
        settings = self._settings.model_copy(update={"options": options})
        return type(self)(settings, self.network, self.support)

    def conditionals(self, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        values = self._inferred(findings)
        return [self._distribution(target, values, findings) for target in targets]

    def _stored(self) -> tuple[Record, Mapping[str, Tensor]]:
        return self._settings, snapshot(self.network)

    @property
    def rules(self) -> list[Rule]:
        """None, so that its rows are those of the paper's algorithm."""
        return []

    def draw(
        self, cases: Findings, which: Integers, bars: Sequence[Floats], rng: np.random.Generator
    ) -> dict[int, pd.Series]:
        """Algorithm 3. Each row has its own order, and one inference a step serves all rows."""
        unknown = np.flatnonzero(cases.cells[:, 0] == UNKNOWN)
        findings, rows = cases.take(which), len(which)
        parts: dict[int, list[pd.Series]] = {variable: [] for variable in unknown.tolist()}
        for turns in self._orders(unknown, rows, rng).T:
            values = self._inferred(findings)
            for variable in np.unique(turns).tolist():
                at, coding = np.flatnonzero(turns == variable), self.codings[variable]
                shares = self._distribution(variable, values[at], findings.take(at))
                drawn = coding.decode(coding.cells_at(draw_cells(shares, rng)), rng)
                parts[variable].append(drawn.set_axis(at))
                findings.cells[variable, at], findings.positions[variable, at] = (
                    coding.cells_of_drawn(drawn)
                )
        return {variable: pd.concat(part).sort_index() for variable, part in parts.items()}

    def _orders(self, unknown: Integers, rows: int, rng: np.random.Generator) -> Integers:
        """`[row, turn]`: parents first or, with no arrows, breadth-first from a random start."""
        structure = self.description.structure
        directed = any(kind == "directed" for _, _, kind in structure.edges)
        starts = [None] if directed or not len(unknown) else unknown.tolist()
        orders = np.array([structure.ancestral_order(start) for start in starts])
        orders = orders[np.isin(orders, unknown)].reshape(len(starts), len(unknown))
        return orders[rng.integers(len(orders), size=rows)]

    def _inferred(self, findings: Findings) -> Floats:
        """`[row, unit]` outputs from message passing, or inputs from the gradient method."""
        view = self.network

        @torch.no_grad()
        def infer(part: Findings) -> list[Tensor]:
            rows = torch.tensor(part.cells), torch.tensor(part.positions)
            start, known = view.inputs.values(*rows), rows[0] != UNKNOWN
            if self.options.inference == "gradient":
                return [by_gradient(view, start, view.outputs.values(*rows), known).T]
            return [by_message_passing(view, start, known).T]

        return in_batches(infer, findings, math.ceil(_VALUES_PER_BATCH / len(view.inputs)))[0]

    def _distribution(self, variable: int, values: Floats, findings: Findings) -> Floats:
        view = self.network
        layer = view.inputs if self.options.inference == "gradient" else view.outputs
        known = findings.cells != UNKNOWN
        # A number's variance falls from the table's to the residual as its blanket becomes known.
        blanket = known[view.linked[variable].numpy()]
        explained = (
            (1 - self._settings.unexplained[variable]) * blanket.sum(0) / (len(blanket) or 1)
        )
        shares = layer.distribution(variable, values[:, layer.units(variable)], 1 - explained)
        shares[~known.any(0)] = self.codings[variable].frequencies
        return shares


@torch.no_grad()
def _unexplained(view: NeuralView, held_out: Findings) -> list[float]:
    """The share of each number's variance that all other columns leave; 1 for a category."""
    cells, positions = torch.tensor(held_out.cells), torch.tensor(held_out.positions)
    inputs, truth = view.inputs.values(cells, positions), view.outputs.values(cells, positions)
    shares = [1.0] * len(cells)
    for variable, unit in enumerate(view.outputs.starts[:-1]):
        if view.outputs.is_real[variable] and (recorded := cells[variable] >= 0).any():
            own = (view.inputs.owners == variable)[:, None]
            errors = view(torch.where(own, view.inputs.means, inputs))[unit] - truth[unit]
            shares[variable] = float(errors[recorded].square().mean().clamp(_LEAST_VARIANCE, 1))
    return shares
