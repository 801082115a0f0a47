"""The errors of exact inference: each table errs as its counts allow, and the sums carry that on.

A table's row has the covariance of its Dirichlet posterior, plus that of the prior that it was
drawn towards. Every table is moved a very small step along each draw, so the change in an answer is
its derivative (the delta method).
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from ngm.models.exact import Tables
from ngm.models.families import Families
from ngm.models.uncertainty.noise import DRAWS, multinomial, unit_normals
from ngm.tables.bins import Floats
from ngm.tables.findings import Findings

# A variable, its `[setting, cell]` table and a number of draws, to the errors of its prior.
PriorErrors = Callable[[int, Floats, int], Floats]

_MARGIN = 1.1  # the prior was fitted to the same counts, which leaves the posterior too sure
_STEP = 1e-9
_FURTHEST = 1e7  # in multiples of an entry, which the step then changes by a hundredth
_FEWEST_DRAWS = 16
_ENTRIES_PER_QUESTION = 4_000_000


class TableErrors:
    def __init__(self, tables: Tables, prior_errors: PriorErrors) -> None:
        self._tables = tables
        self._draws = int(np.clip(_ENTRIES_PER_QUESTION // tables.cost, _FEWEST_DRAWS, DRAWS))
        moved = []
        for variable, table in enumerate(tables.exact):
            shares = table.flatten(0, -2).numpy() if table.dim() > 1 else table[None].numpy()
            rows, weight = tables.strengths[variable].double().numpy().T[..., None]
            own = multinomial(shares, unit_normals((self._draws, *shares.shape), 2, variable))
            errors = own / np.sqrt(rows + weight + 1)
            errors += weight / (rows + weight) * prior_errors(variable, shares, self._draws)
            errors = (_MARGIN * errors).clip(-_FURTHEST * shares, _FURTHEST * shares)
            moved.append(torch.tensor(shares + _STEP * errors).view(self._draws, *table.shape))
        # The draw is one more variable: always known, and a parent of all the others.
        draw, families = len(moved), tables.families
        self._moved = Tables(
            Families(
                parents=[*([draw, *parents] for parents in families.parents), []],
                elimination=[*families.elimination, draw],
            ),
            [*moved, torch.ones(self._draws)],
        )

    def of(self, findings: Findings, targets: Sequence[int]) -> list[Floats]:
        """For each target, `[draw, row, index]` errors along its axis."""
        draws, rows = np.indices((self._draws, len(findings))).reshape(2, -1)
        repeated = findings.take(rows)
        asked = Findings(np.vstack([repeated.cells, draws]), np.vstack([repeated.positions, draws]))
        pairs = self._moved.posteriors(asked, targets), self._tables.posteriors(findings, targets)
        return [
            (moved.reshape(self._draws, *answer.shape) - answer) / _STEP
            for moved, answer in zip(*pairs, strict=True)
        ]
