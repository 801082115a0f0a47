"""The neural view: a dense network, and the penalty on its paths that the graph forbids."""

import itertools
from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from ngm.errors import InputError
from ngm.models.description import Description
from ngm.models.masking import Questions
from ngm.models.optimiser import Pace
from ngm.models.published.options import PublishedOptions
from ngm.models.published.units import Feedback, Layer, check_units
from ngm.models.training import Learner

_MOST_WEIGHTS = 50_000_000
_PENALTY_FLOOR = 1e-4  # the logarithm has no lower bound of its own


class NeuralView(Learner):
    """Equations 2 to 4. `penalty_weights` holds each λ; while it is empty, only rows are fitted."""

    # With faster steps, weights grow until they amplify forbidden paths.
    pace = Pace(learning_rate=0.003)
    is_replayable = False  # its penalty weights can change, and its constants stay on the CPU

    def __init__(self, description: Description, options: PublishedOptions) -> None:
        super().__init__()
        codings = description.codings
        self.inputs, self.outputs = Layer(codings, options.bins), Layer(codings)
        self.feedback = Feedback(self.inputs, self.outputs)
        self.options = options
        self.linked = _linked(description)
        self.penalty_weights: list[float] = []

        first, last = self.inputs.owners, self.outputs.owners
        wrapped = options.mixed_types != "one-hot"
        if wrapped:
            first = last = torch.arange(len(codings)).repeat_interleave(options.embedding)
        sizes = [len(first), *(options.hidden or [2 * len(first)]), len(last)]
        if wrapped:
            sizes = [len(self.inputs), *sizes, len(self.outputs)]
        shapes = [(out, into) for into, out in itertools.pairwise(sizes)]
        check_units(len(first))
        if (weights := sum(out * into for out, into in shapes)) > _MOST_WEIGHTS:
            raise InputError(
                f"The network would have {weights:,} weights, and the limit is {_MOST_WEIGHTS:,}. "
                "Choose fewer or narrower hidden layers."
            )
        self.weights = nn.ParameterList(torch.zeros(shape) for shape in shapes)
        self.biases = nn.ParameterList(torch.zeros(out, 1) for out, _ in shapes)

        # Runs of layers, each with the `[output, input]` paths that it must not have.
        view = slice(1, -1) if wrapped else slice(None)
        self._penalised = [(view, (~self.linked[first][:, last].T).float())]
        # Normalised weights cannot all vanish, so an input with no allowed path is cut off here.
        self._masks = {int(wrapped): self.linked.any(1)[first][None]}
        if wrapped:
            own = {0: first[:, None] == self.inputs.owners}
            own[len(shapes) - 1] = self.outputs.owners[:, None] == last
            if options.mixed_types == "projections":
                self._masks |= own
            else:
                self._penalised += [(slice(at, at + 1), (~m).float()) for at, m in own.items()]

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> None:
        for at, weight in enumerate(self.weights):
            wired = self._masks.get(at, torch.ones(1, weight.shape[1]))
            fan_in = wired.sum(1, keepdim=True).clamp(min=1)
            weight.copy_(torch.randn(weight.shape, generator=generator) * fan_in**-0.5 / 2)

    def forward(self, values: Tensor) -> Tensor:
        activation = torch.relu if self.options.activation == "relu" else torch.tanh
        values = values - self.inputs.means.to(values.device)
        for at, (weight, bias) in enumerate(zip(self._layers(), self.biases, strict=True)):
            values = torch.addmm(bias, weight, activation(values) if at else values)
        spreads = self.outputs.spreads.to(values.device)
        return self.outputs.means.to(values.device) + spreads * values

    def losses(self, questions: Questions) -> Tensor:
        """The regression loss per standardised output unit. Nothing is hidden from this network."""
        rows = questions.cells[:, 0], questions.positions[:, 0]
        values = self.inputs.values(*rows)
        truth = values if self.options.bins is None else self.outputs.values(*rows)
        errors = (self(values) - truth) / self.outputs.spreads.to(values.device)
        return errors.square().mean(0, keepdim=True)

    def objective(self, questions: Questions) -> Tensor:
        loss = self.losses(questions).mean()
        if self.penalty_weights:
            for weight, norm in zip(self.penalty_weights, self.structure_losses(), strict=True):
                loss = loss + weight * (norm + _PENALTY_FLOOR).log()
        return loss

    def structure_losses(self) -> list[Tensor]:
        """The norm of each part's forbidden paths, per entry of its path matrix."""
        order = 1 if self.options.norm == "l1" else 2
        return [
            torch.linalg.vector_norm(paths, order) / paths.numel() ** (1 / order)
            for paths in self._forbidden_paths()
        ]

    def settings(self) -> dict[str, object]:
        return {"penalty_weights": self.penalty_weights}

    @torch.no_grad()
    def set_penalty_weights(self) -> None:
        """λ is the fixed weight, or else the squared norm of the forbidden paths as they stand."""
        weight = self.options.penalty_weight
        self.penalty_weights = [
            float(paths.square().sum()) if weight == "updated" else weight
            for paths in self._forbidden_paths()
        ]

    @torch.no_grad()
    def paths(self) -> Tensor:
        """The strongest path from each variable's input units to each one's output units."""
        paths = _path_matrix(self._layers())
        by_output = torch.stack([part.amax(0) for part in paths.split(self.outputs.widths)], 1)
        return torch.stack([part.amax(0) for part in by_output.split(self.inputs.widths)])

    def _layers(self) -> list[Tensor]:
        return [
            weight * self._masks[at].to(weight.device) if at in self._masks else weight
            for at, weight in enumerate(self.weights)
        ]

    def _forbidden_paths(self) -> list[Tensor]:
        layers = self._layers()
        return [_path_matrix(layers[run]) * no.to(self.device) for run, no in self._penalised]


def _path_matrix(layers: Sequence[Tensor]) -> Tensor:
    """|W_L| ... |W_1|, with each unit's outgoing weights scaled to unit length."""
    return reduce(torch.matmul, [normalize(weight, dim=0).abs() for weight in reversed(layers)])


def _linked(description: Description) -> Tensor:
    """Who is in whose Markov blanket. No variable is in its own."""
    names = [coding.column.name for coding in description.codings]
    blankets = description.structure.blankets(among=len(names))
    members = [set(blankets[name]) for name in names]
    return torch.tensor([[other in blanket for other in names] for blanket in members])
