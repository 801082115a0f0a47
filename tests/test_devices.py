"""PyTorch's meta device, like a GPU, refuses a tensor that was left on the CPU."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import ngm
from ngm.models import neural, training
from ngm.models.published import learning
from ngm.models.understudy import model as understudy


class Stepped(Exception):
    pass


@pytest.mark.parametrize("kind", ["NGM", "sampler", "Understudy", "PublishedNGM"])
def test_a_training_step_stays_on_its_device(kind, monkeypatch):
    rng, seen = np.random.default_rng(0), set()
    table = pd.DataFrame({"a": rng.integers(3, size=200), "b": [None, *rng.normal(size=199)]})
    table = table.assign(c=rng.integers(2, size=200), scan=list(rng.normal(size=(200, 5))))

    def optimiser(network, _):
        weights = list(network.parameters())

        def step():
            seen.update(weight.grad.device.type for weight in weights if weight.grad is not None)
            raise Stepped

        own = torch.optim.SGD(weights)
        own.step = step
        return own

    # What needs values, which that device does not have.
    monkeypatch.setattr(training.HeldOut, "losses", lambda *_: np.zeros((1, 1)))
    for module in (training, learning, understudy):
        monkeypatch.setattr(module, "snapshot", lambda _: {})
    monkeypatch.setattr(training, "_optimiser", optimiser)
    if kind == "sampler":
        monkeypatch.setattr(neural, "train", lambda *_: {})
        monkeypatch.setattr(neural.Network, "load_state_dict", lambda *_: None)
    graph = nx.DiGraph([("a", "b"), ("c", "b"), ("a", "scan")])
    with pytest.raises(Stepped):
        getattr(ngm, kind, ngm.NGM).fit(table, graph, device="meta")
    assert seen == {"meta"}
