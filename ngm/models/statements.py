"""Independence statements X ⊥ Y | C, drawn as training needs them. Listing them is exponential."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from ngm.graphs.separation import Flags, Separation
from ngm.graphs.structure import Structure
from ngm.models.masking import Questions, Statements
from ngm.tables.bins import Floats, Integers
from ngm.tables.encoding import Coding
from ngm.tables.findings import BLANK

_WITHDRAWN_SHARE = 0.3
_TRIES = 4


class StatementDrawer:
    """Takes one finding of each row as Y, the others as C, and all that C separates as X."""

    def __init__(
        self, structure: Structure, codings: Sequence[Coding], rng: np.random.Generator
    ) -> None:
        self._separation = Separation(structure)
        self._sizes = np.array([coding.size for coding in codings])
        self._lengths = self._sizes + [bool(coding.blanks) for coding in codings]
        self._rng = rng

    def added_to(self, questions: Questions) -> Questions:
        parts = questions.cells, questions.positions, questions.hidden
        arrays = self.twins(*(part.flatten(1).numpy() for part in parts))
        twins = (torch.from_numpy(array).view(-1, *questions.cells.shape[1:]) for array in arrays)
        return replace(questions, statements=Statements(*twins))

    def twins(
        self, cells: Integers, positions: Floats, hidden: Flags
    ) -> tuple[Integers, Floats, Flags, Flags]:
        """The same `[variable, row]` arrays with Y changed, and which variables are X."""
        cells, positions, hidden = cells.copy(), positions.copy(), hidden.copy()
        rng, rows = self._rng, np.arange(cells.shape[1])
        chosen, separated = self._statements(hidden, cells == BLANK)

        # Any other value is as likely, so that rare ones are taught too. So is having no value.
        lengths = self._lengths[chosen]
        shift = rng.integers(1, lengths.clip(2))
        others = (cells[chosen, rows] % lengths + shift) % lengths
        cells[chosen, rows] = np.where(others == self._sizes[chosen], BLANK, others)
        positions[chosen, rows] = cells[chosen, rows].clip(0)
        hidden[chosen, rows] |= rng.random(len(rows)) < _WITHDRAWN_SHARE
        return cells, positions, hidden, separated

    def _statements(self, hidden: Flags, blank: Flags) -> tuple[Integers, Flags]:
        """Each row's Y and X. Many findings bear on every target, so a few are tried at once."""
        variables, rows = hidden.shape
        hidden, blank = np.tile(hidden, _TRIES), np.tile(blank, _TRIES)
        chosen = (self._rng.random(hidden.shape, dtype=np.float32) - hidden).argmax(0)
        changed = (np.arange(variables)[:, None] == chosen) & ~hidden
        separated = hidden & ~self._separation.moved_by(changed, ~hidden, blank) & changed.any(0)
        first = separated.any(0).reshape(_TRIES, rows).argmax(0) * rows + np.arange(rows)
        return chosen[first], separated[:, first]
