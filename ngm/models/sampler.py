"""Drawing rows in one pass, where learned messages would have to sweep the graph for every value.

Each variable has a small network of the variables before it and of any findings after it, with only
the inputs that the graph does not separate from it. As a batch is drawn, each variable's odds are
scaled until the batch agrees with the model's own bars.
"""

import itertools
from collections.abc import Sequence

import networkx as nx
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from ngm.graphs.separation import Separation
from ngm.graphs.structure import Structure
from ngm.models.masking import Questions, training_questions
from ngm.models.optimiser import Pace
from ngm.models.projections import Projections
from ngm.models.training import Folds, HeldOut, Learner, Plan, batch_for, torch_generator, train
from ngm.progress import OnProgress, Reporter
from ngm.tables.bins import Floats, Integers
from ngm.tables.encoding import Coding
from ngm.tables.findings import UNKNOWN, Findings
from ngm.tables.training_rows import TrainingRows

MOST_VARIABLES = 150  # its weights grow with their square

_CODE, _HIDDEN, _LINEAR = 5, 24, 8
_SCALINGS = 4
_ROWS_PER_BATCH = 4_096  # enough to show the gaps to the bars, and few enough for the cache


class Sampler(Learner):
    pace = Pace(learning_rate=0.025)

    def __init__(self, codings: Sequence[Coding], structure: Structure) -> None:
        super().__init__()
        self.order = order = [node for node in structure.ancestral_order() if node < len(codings)]
        self.projections = Projections(codings, 1, _CODE, _HIDDEN + _LINEAR)
        size, units = len(codings), _HIDDEN + _LINEAR
        self.first = nn.Parameter(torch.zeros(size, units, size, _CODE))
        self.bias = nn.Parameter(torch.zeros(size, _HIDDEN, 1))
        grouped = np.ix_(self.projections.order, self.projections.order)
        masks = torch.tensor(np.array([mask[grouped] for mask in _inputs(structure, order)]))
        self._alone, self._before, self._after = masks.float()[:, :, None, :, None]

    @staticmethod
    def plan_for(rows: int) -> Plan:
        return Plan(
            members=1,
            batch=batch_for(rows, 256),
            steps=int(np.clip(rows**0.66, 300, 800)),
            weight_decay=float(np.clip(1_000 / rows, 0.02, 1)),
        )

    def learn(
        self, rows: TrainingRows, plan: Plan, rng: np.random.Generator, on_progress: OnProgress
    ) -> dict[str, Tensor]:
        """The weights to keep."""
        self._initialise(torch_generator(rng))
        folds = Folds.draw(rows, 1, rng)
        questions = training_questions(rows, folds.training, plan.batch, rng)
        held_out, reporter = HeldOut(rows, folds.held_out, rng), Reporter(plan.steps, on_progress)
        return train(self, questions, held_out, plan, reporter)

    @torch.no_grad()
    def _initialise(self, generator: torch.Generator) -> None:
        self.projections.initialise(generator)
        fan_in = _CODE * (1 + self._before.sum(2, keepdim=True))
        self.first.copy_(torch.randn(self.first.shape, generator=generator) * 0.5).div_(
            fan_in.sqrt()
        )
        self.bias.copy_(0.3 * torch.randn(self.bias.shape, generator=generator))

    def objective(self, questions: Questions) -> Tensor:
        return self._losses(questions, questions.hidden.shape[-1] * 5 // 8).sum(0).mean()

    def losses(self, questions: Questions) -> Tensor:
        return self._losses(questions, questions.hidden.shape[-1]).mean(0)

    def _losses(self, questions: Questions, plain: int) -> Tensor:
        """`[variable, member, row]`. The first rows are `plain`, and the others have findings."""
        cells, hidden = questions.cells, questions.hidden.clone()
        hidden[..., :plain] = True
        codes = self.projections.encode(cells, cells.clamp(min=0).float())
        alone, given = codes.tensor_split([plain], 2)
        shown = given * ~self.projections.by_unit(hidden)[:, None, plain:]
        with_findings = self._mixed(self._before, given) + self._mixed(self._after, shown)
        features = _features(
            torch.cat([self._mixed(self._alone, alone), with_findings], 2), self.bias
        )
        return self.projections.losses(features, cells[:, :, None]) * hidden

    def _mixed(self, mask: Tensor, codes: Tensor) -> Tensor:
        weights = (self.first * mask).flatten(2).flatten(0, 1)
        return (weights @ codes.flatten(0, 1)).unflatten(0, self.first.shape[:2])

    @torch.inference_mode()
    def draw(
        self, cases: Findings, which: Integers, bars: Sequence[Floats], rng: np.random.Generator
    ) -> dict[int, Integers]:
        """Indices for each unknown variable, whose shares should be its `bars`, blank last."""
        known, places = cases.cells[:, 0] != UNKNOWN, np.argsort(self.projections.order)
        turns = [*np.flatnonzero(known).tolist(), *(v for v in self.order if not known[v])]
        mask = self._before + self._after if known.any() else self._alone
        weights = (self.first * mask)[:, :, places[turns]].flatten(2)
        heads = self.projections.single()
        drawn: dict[int, list[Integers]] = {variable: [] for variable in turns[known.sum() :]}
        padded = np.resize(which, max(len(which), _ROWS_PER_BATCH))
        for part in np.array_split(padded, len(padded) // _ROWS_PER_BATCH):
            codes = weights.new_empty(len(turns), _CODE, len(part))
            for turn, variable in enumerate(turns):
                head, place = heads[variable], places[variable]
                if known[variable]:
                    codes[turn] = head.encode(cases.cells[variable], cases.positions[variable])[
                        :, part
                    ]
                    continue
                mixed = weights[place, :, : turn * _CODE] @ codes[:turn].flatten(0, 1)
                chances = head.chances(_features(mixed[None], self.bias[place]))
                indices = _picked(
                    chances, _scales(chances, chances.new_tensor(bars[variable])), rng
                )
                codes[turn] = head.codes.index_select(1, indices)
                drawn[variable].append(indices.cpu().numpy())
        return {variable: np.concatenate(parts)[: len(which)] for variable, parts in drawn.items()}


def _picked(chances: Tensor, scales: Tensor, rng: np.random.Generator) -> Tensor:
    """A cell for each row. A matrix product takes the running sums several times as fast."""
    below = scales.expand(len(scales), -1).tril() @ chances
    uniform = torch.from_numpy(rng.random(chances.shape[1], dtype=np.float32)).to(chances.device)
    return below[:-1].le_(uniform * below[-1] * (1 - 1e-6)).sum(0).long()


def _features(mixed: Tensor, bias: Tensor) -> Tensor:
    hidden, linear = mixed.split([_HIDDEN, _LINEAR], 1)
    return torch.cat([silu(hidden + bias) - silu(bias), linear], 1)


def _scales(chances: Tensor, bars: Tensor) -> Tensor:
    """Factors that bring the mean of `[cell, row]` chances to the bars, as far as the gap is real.

    What the batch's own luck explains is left, or a value that others determine would be forced.
    """
    means, rows = chances.mean(1), chances.shape[1]
    gaps, luck = (
        bars - means,
        (torch.linalg.vector_norm(chances, dim=1) ** 2 / rows - means**2).clamp(min=0) / rows,
    )
    wanted = means + gaps**3 / (gaps**2 + luck).clamp(min=1e-30)
    wanted = wanted * (bars > 0)
    scales = torch.ones_like(bars)
    for _ in range(_SCALINGS):
        scales = wanted / (chances @ (1 / (scales @ chances)) / rows).clamp(min=1e-20)
    return scales


def _inputs(structure: Structure, order: list[int]) -> list[np.ndarray]:
    """`[variable, input]` flags: those before it without findings, and with; and those after it."""
    size, separation = len(order), Separation(structure)
    alone, before, after = np.zeros((3, size, size), dtype=bool)
    place = {name: at for at, name in enumerate(structure.names)}
    blankets = structure.blankets(among=size).items()
    moral = nx.from_dict_of_lists({place[n]: [place[m] for m in own] for n, own in blankets})
    for turn, variable in enumerate(order):
        earlier = np.array(order[:turn], dtype=int)
        alone[variable, earlier] = separation.bearing(earlier)[variable]
        joined = nx.node_connected_component(moral, variable)
        after[variable, [later for later in order[turn + 1 :] if later in joined]] = True
    for variable in reversed(order):  # summing a variable out joins its neighbours
        before[variable, list(moral[variable])] = True
        moral.add_edges_from(itertools.combinations(list(moral[variable]), 2))
        moral.remove_node(variable)
    return [alone, before, after]
