"""The gradient of a batch. On a GPU its operations are recorded once, and then replayed.

A step is thousands of small operations, which take Python far longer to start than a GPU to do.
"""

import contextlib
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from ngm.models.masking import Questions

Objective = Callable[[Questions], Tensor]


class Gradients:
    """Called with a batch, it leaves the objective's gradient on the network's weights.

    A `replayable` objective does the same operations for every batch, all on the device.
    """

    def __init__(self, network: nn.Module, objective: Objective, replayable: bool) -> None:
        self.weights, self._objective = list(network.parameters()), objective
        self._device = self.weights[0].device
        self._replays = replayable and self._device.type == "cuda"
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, questions: Questions) -> None:
        if not self._replays:
            self._objective(questions.to(self._device)).backward()
            return
        with torch.cuda.device(self._device):
            self._graph = self._graph or self._record(questions.to(self._device))
            for own, given in zip(self._inputs, questions.tensors(), strict=True):
                own.copy_(given)
            self._graph.replay()
        for weight, gradient in zip(self.weights, self._outputs, strict=True):
            weight.grad = gradient

    def _record(self, questions: Questions) -> torch.cuda.CUDAGraph:
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with _in_fixed_order():
            with torch.cuda.stream(stream):  # libraries must set themselves up beforehand
                self._objective(questions).backward()
            for weight in self.weights:
                weight.grad = None
            with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                self._objective(questions).backward()
        self._inputs, self._outputs = questions.tensors(), [own.grad for own in self.weights]
        return graph


@contextlib.contextmanager
def _in_fixed_order() -> Iterator[None]:
    """A GPU otherwise adds in any order, and a seed would not decide the model."""
    before = torch.get_deterministic_debug_mode()
    torch.set_deterministic_debug_mode(before or "warn")
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(before)
