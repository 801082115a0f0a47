"""Where networks run. A model's own weights stay on the CPU, so its file opens anywhere."""

import contextlib
from collections.abc import Callable
from typing import Generic, TypeVar

import torch
from torch import nn

from ngm.errors import InputError

Device = str | torch.device
N = TypeVar("N", bound=nn.Module)

AUTO = "auto"
FEWEST_ROWS = 2_048  # a smaller batch is mostly the cost of starting each operation


def usable_device(name: Device) -> torch.device:
    """`AUTO` is CUDA where there is a card that works, and else the CPU."""
    if name == AUTO:
        with contextlib.suppress(InputError):
            return usable_device("cuda" if torch.cuda.is_available() else "cpu")
        return torch.device("cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise InputError(f"PyTorch cannot use the device '{name}'. Choose 'cpu'.") from error


class Placed(Generic[N]):
    """A trained network, and a copy of it on a device once a large batch calls for one."""

    def __init__(self, network: N, build: Callable[[], N]) -> None:
        self.on_cpu, self._build = network.eval().requires_grad_(False), build
        self._copies: dict[Device, N] = {}

    def for_rows(self, rows: int, device: Device) -> N:
        if rows < FEWEST_ROWS:
            return self.on_cpu
        if device not in self._copies:
            copy = self.on_cpu
            if (place := usable_device(device)).type != "cpu":
                with place:  # `to` would leave its indices and constants behind
                    copy = self._build().eval().requires_grad_(False)
                copy.load_state_dict(self.on_cpu.state_dict())
            self._copies[device] = copy
        return self._copies[device]
