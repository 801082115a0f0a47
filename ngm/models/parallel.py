"""Data-parallel training under `torchrun`.

Every process draws the same batches, learns from its share of their rows, and adds its gradients to
the others'. All therefore hold the same weights: those of one process, but for rounding.
"""

import contextlib
import os
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import TypeVar

import torch
import torch.distributed as dist

from ngm.errors import InputError
from ngm.models.devices import AUTO, usable_device
from ngm.models.gradients import Gradients
from ngm.models.masking import Questions

T = TypeVar("T")

_MOST_PROCESSES = 16  # the smallest batch has as many lone findings

_is_shared: ContextVar[bool] = ContextVar("is_shared", default=False)


@contextlib.contextmanager
def shared_training(device: str) -> Iterator[str]:
    """Training in this block is shared, if torchrun started us. Yields this process's device."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield device
        return
    if int(os.environ["WORLD_SIZE"]) > _MOST_PROCESSES:
        raise InputError(f"A batch can be shared by {_MOST_PROCESSES} processes. Start fewer.")
    if device == AUTO:
        device = usable_device(AUTO).type
    backend = "gloo"
    if device == "cuda" and (cards := torch.cuda.device_count()):
        device = f"cuda:{int(os.environ.get('LOCAL_RANK', 0)) % cards}"
        if cards >= int(os.environ.get("LOCAL_WORLD_SIZE", 1)):  # NCCL cannot share a card
            backend = "cpu:gloo,cuda:nccl"
    dist.init_process_group(backend)
    token = _is_shared.set(True)
    try:
        yield device
    finally:
        _is_shared.reset(token)
        dist.destroy_process_group()


def agreed(make: Callable[[], T]) -> T:
    """What the first process makes, in all of them."""
    if not _is_shared.get():
        return make()
    box = [make() if dist.get_rank() == 0 else None]
    dist.broadcast_object_list(box)
    return box[0]  # type: ignore[return-value]


def accumulate(gradients: Gradients, questions: Questions) -> None:
    """Leave the gradient of the whole batch's objective on the network's weights."""
    if not _is_shared.get():
        gradients(questions)
        return
    gradients(own := questions.share(dist.get_rank(), dist.get_world_size()))
    found = [weight.grad for weight in gradients.weights if weight.grad is not None]
    total = torch.cat([gradient.flatten() for gradient in found])
    dist.all_reduce(total.mul_(own.cells.shape[-1] / questions.cells.shape[-1]))
    for gradient, part in zip(found, total.split([g.numel() for g in found]), strict=True):
        gradient.copy_(part.view_as(gradient))
