"""The message-passing network, before any training."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import ngm
from ngm.models import hearing, neural
from ngm.models.network import Network
from ngm.models.optimiser import Optimiser, orthogonalised
from ngm.models.preparation import prepare
from ngm.models.sweeps import Route, sweep
from ngm.models.wiring import Schedule, Wiring
from ngm.tables.findings import Findings


def random_network(graph):
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(40, len(graph))))
    description, _ = prepare(table, graph, None, 0)
    structure = description.structure
    network = Network(description.codings, Wiring(structure, Schedule.of(structure), members=2))
    generator = torch.Generator().manual_seed(0)
    for weight in network.requires_grad_(False).parameters():
        weight.copy_(0.25 * torch.randn(weight.shape, generator=generator))
    return network


@given(st.integers(0, 10_000), st.booleans())
def test_a_finding_reaches_exactly_the_variables_that_the_graph_allows(seed, directed):
    rng = np.random.default_rng(seed)
    skeleton = nx.gnp_random_graph(7, 0.3, seed=seed)
    graph = skeleton.to_directed() if directed else skeleton
    if directed:
        graph.remove_edges_from([(b, a) for a, b in skeleton.edges])
    added, *others = rng.permutation(7).tolist()
    known, targets = others[: seed % 4], others[seed % 4 :]
    findings = Findings.unknown(7, 2)
    findings.cells[known] = 0
    findings.cells[added, 1] = 0
    answers = random_network(graph).conditionals(findings, targets)
    for target, answer in zip(targets, answers, strict=True):
        if directed:
            separated = nx.is_d_separator(graph, target, added, set(known))
        else:
            separated = not nx.has_path(nx.restricted_view(graph, known, []), target, added)
        assert np.array_equal(answer[:, 0], answer[:, 1]) == separated


def test_the_written_out_gradient_matches_finite_differences():
    graph = nx.DiGraph([(0, 2), (1, 2), (2, 3), (0, 3)])
    network = random_network(graph)
    wiring, generator = network.wiring, torch.Generator().manual_seed(1)
    observed = torch.rand(4, 2, 3, generator=generator) < 0.4
    free = (~observed).flatten(0, 1)[wiring.node_major, None].double()
    route = Route(wiring.visits(), free, [gate.double() for gate in wiring.open_gates(observed)])
    states = torch.randn(10, 8, 3, generator=generator)
    weights = [weight for part in network.neighbourhoods for weight in part.relay_weights()]
    inputs = [tensor.double().requires_grad_() for tensor in (states, *weights)]
    assert torch.autograd.gradcheck(lambda s, *w: sweep(s, route, w), inputs, fast_mode=True)


def test_mixing_in_parts_is_a_plain_product_with_its_gradient(monkeypatch):
    monkeypatch.setattr(hearing, "_VALUES_IN_CACHE", 1)
    generator = torch.Generator().manual_seed(2)
    sources = torch.randint(5, (9, 3), generator=generator)
    gates = torch.randint(2, (9, 3, 1, 4), generator=generator).double()
    states, weights = (
        torch.randn(shape, generator=generator).double().requires_grad_()
        for shape in ((5, 2, 4), (9, 6, 6))
    )

    def mixed(states, weights):
        return hearing.mix(states, hearing.Blankets(sources, gates), weights)

    assert torch.allclose(mixed(states, weights), weights @ (states[sources] * gates).flatten(1, 2))
    assert torch.autograd.gradcheck(mixed, (states, weights), fast_mode=True)


def test_an_orthogonal_step_keeps_the_directions_and_evens_their_sizes():
    gradients = torch.randn(3, 6, 20, generator=torch.Generator().manual_seed(3))
    gradients[:, 0] *= 10
    gradients[..., -1] = 0
    left, _, right = torch.linalg.svd(gradients, full_matrices=False)
    steps = orthogonalised(gradients)
    sizes = left.mT @ steps @ right.mT
    assert torch.allclose(sizes, sizes.diagonal(0, 1, 2).diag_embed(), atol=1e-4)
    assert ((sizes.diagonal(0, 1, 2) - 1).abs() < 0.35).all()
    assert not steps[..., -1].any()


def test_training_goes_back_and_on_after_its_messages_blow_up(monkeypatch):
    rng, step, steps, losses = np.random.default_rng(0), Optimiser.step, itertools.count(), []
    table = pd.DataFrame(rng.normal(size=(2_000, 8)).cumsum(1))

    def spoiling(optimiser, share):
        step(optimiser, share)
        if next(steps) == 25:
            for name, weight in optimiser._weights.items():
                weight.data *= 8 if name.endswith("relay_in") else 1

    monkeypatch.setattr(Optimiser, "step", spoiling)
    monkeypatch.setattr(neural, "MOST_VARIABLES", 0)
    model = ngm.NGM.fit(
        table, nx.cycle_graph(8), on_progress=lambda p: losses.append(p.held_out_loss)
    )
    checks = [loss for loss in losses if loss]
    assert len(checks) == 20 and checks[-1] < checks[1]
    assert model.query({0: 1.0})[5].mean == pytest.approx(1, abs=0.25)
