"""Training, scoring and sampling on another device give what the CPU gives."""

import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import ngm
from ngm.models import devices, training
from ngm.models.gradients import Gradients
from ngm.models.published import learning
from ngm.models.understudy import model as understudy
from other_device import NAME, Recording, other_device

# The stand-in device looks like PyTorch's empty "meta" one.
pytestmark = pytest.mark.filterwarnings("ignore:.*copying from a non-meta parameter")

GRAPH = nx.DiGraph([("a", "b"), ("c", "b"), ("a", "scan")])


@pytest.fixture
def table(monkeypatch):
    """With it, every training takes a few steps."""

    def briefly(network, questions, plan, *rest):
        return descend(network, questions, plan.model_copy(update={"steps": 2}), *rest)

    descend = training.descend
    for module in (training, learning):
        monkeypatch.setattr(module, "descend", briefly)
    monkeypatch.setattr(understudy, "_PENALTY_WEIGHTS", (100.0,))
    monkeypatch.setattr(devices, "FEWEST_ROWS", 100)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.integers(3, size=200), "b": [None, *rng.normal(size=199)]})
    return table.assign(c=rng.integers(2, size=200), scan=list(rng.normal(size=(200, 5))))


def test_the_stand_in_keeps_the_rules_of_a_gpu():
    with other_device():
        away = torch.ones(2).to(NAME)
        assert (away * 2).cpu().tolist() == [2, 2]
        with pytest.raises(RuntimeError, match="two devices"):
            away + torch.ones(2)
        with pytest.raises((RuntimeError, TypeError)):
            away.numpy()


@pytest.mark.parametrize("kind", ["NGM", "Understudy", "PublishedNGM"])
def test_a_model_from_another_device_opens_on_the_cpu(table, kind):
    fit = getattr(ngm, kind).fit
    with other_device() as device:
        content = fit(table, GRAPH, device=NAME).to_bytes()
    assert device.products
    opened, expected = ngm.load(io.BytesIO(content), "cpu"), fit(table, GRAPH, device="cpu")
    pd.testing.assert_frame_equal(
        opened.predict(table, "b"), expected.predict(table, "b"), atol=1e-4
    )


@pytest.mark.parametrize("kind", ["NGM", "Understudy"])
def test_many_rows_are_scored_and_drawn_on_the_device(table, kind):
    model = getattr(ngm, kind).fit(table, GRAPH, device="cpu")
    works = [
        lambda: model.predict(table.drop(columns="c"), "a"),
        lambda: ngm.score_rows(model, table, "b"),
        lambda: model.sample(200, seed=0),
        lambda: model.sample(200, {"b": 0.5}, seed=0),
    ]
    expected = [work() for work in works]
    with other_device() as device:
        model.to(NAME).query({"a": 1})
        assert not device.products  # one row is quicker where it is
        for work, result in zip(works, expected, strict=True):
            before = device.products
            pd.testing.assert_frame_equal(work(), result, atol=1e-5)
            assert device.products > before


@pytest.mark.parametrize("work", [float, lambda t: t[[0]], lambda t: t[t > 0], torch.Tensor.cpu])
def test_a_recording_refuses_what_cannot_be_replayed(work):
    with other_device():
        away = torch.ones(1).to(NAME)
        with Recording(), pytest.raises(RuntimeError, match=r"waits for|uses the CPU"):
            work(away)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("NGM", {}), *(("Understudy", {"structure": own}) for own in ("reg", "cor", None))],
)
@pytest.mark.parametrize("graph", [GRAPH, nx.DiGraph(["ab", "bc", "ac"])], ids=["vectors", "plain"])
def test_every_batch_takes_the_same_operations(table, monkeypatch, kind, options, graph):
    def record(self, questions):
        questions = questions.to(torch.device(NAME))
        with Recording() as recording:
            self._objective(questions).backward()
        recordings.setdefault(self, []).append(recording.operations)

    recordings = {}
    monkeypatch.setattr(Gradients, "__call__", record)
    with other_device():
        getattr(ngm, kind).fit(table[list(graph)], graph, device=NAME, **options)
    assert recordings
    for first, second in recordings.values():
        assert first == second != []


def test_auto_passes_over_a_card_that_does_not_work(monkeypatch):
    expected = "cuda" if torch.cuda.is_available() else "cpu"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert devices.usable_device("auto").type == expected


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("kind", ["NGM", "Understudy", "PublishedNGM"])
def test_a_card_repeats_itself_and_learns_what_the_cpu_does(table, kind):
    first, again, on_cpu = (
        getattr(ngm, kind).fit(table, GRAPH, device=device) for device in ("cuda", "cuda", "cpu")
    )
    assert first.to_bytes() == again.to_bytes()
    assert not torch.are_deterministic_algorithms_enabled()
    pd.testing.assert_frame_equal(first.predict(table, "a"), on_cpu.predict(table, "a"), atol=1e-4)
