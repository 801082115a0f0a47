"""The summaries of its rows that a model keeps in order to doubt its own answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from ngm.graphs.structure import Structure
from ngm.models.uncertainty.exclusions import Exclusions
from ngm.models.uncertainty.leverage import Leverage
from ngm.tables.encoding import Coding
from ngm.tables.training_rows import TrainingRows

_PREFIX = "support."


@dataclass(frozen=True)
class Support:
    leverage: Leverage
    exclusions: Exclusions

    @classmethod
    def of(cls, codings: list[Coding], structure: Structure, rows: TrainingRows) -> Self:
        return cls(Leverage.of(codings, rows.cells), Exclusions.of(codings, structure, rows.cells))

    @classmethod
    def from_stored(cls, codings: list[Coding], tensors: Mapping[str, Tensor]) -> Self | None:
        """None for a file from before version 0.4."""
        if f"{_PREFIX}covariance" not in tensors:
            return None
        covariance, levels, expected = (
            tensors[_PREFIX + name].numpy() for name in ("covariance", "levels", "expected")
        )
        return cls(Leverage(codings, covariance), Exclusions(codings, levels, expected))

    @property
    def stored(self) -> dict[str, Tensor]:
        arrays = {
            "covariance": self.leverage.covariance,
            "levels": self.exclusions.levels,
            "expected": self.exclusions.expected,
        }
        return {_PREFIX + name: torch.tensor(array).contiguous() for name, array in arrays.items()}


def without_support(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor for name, tensor in tensors.items() if not name.startswith(_PREFIX)}
