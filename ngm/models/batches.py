"""Findings on their way into a network, and answers on their way out."""

from collections.abc import Callable

import torch
from torch import Tensor

from ngm.tables.bins import Floats
from ngm.tables.findings import Findings


def for_members(findings: Findings, members: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """`[variable, member, row]` cells and positions."""
    cells, positions = (
        torch.tensor(array, device=device)[:, None].expand(-1, members, -1)
        for array in (findings.cells, findings.positions)
    )
    return cells, positions


def in_batches(
    answer: Callable[[Findings], list[Tensor]], findings: Findings, rows: int
) -> list[Floats]:
    """Each target's `[..., row, cell]` answers, worked out for so many rows at a time."""
    starts = range(0, len(findings), rows)
    batches = [[own.cpu() for own in answer(findings.take(slice(at, at + rows)))] for at in starts]
    return [torch.cat(parts, -2).numpy() for parts in zip(*batches, strict=True)]
