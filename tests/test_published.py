"""The published NGM on a Gaussian chain, whose answers have a closed form."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import ngm
from ngm import PublishedOptions
from ngm.models.preparation import prepare
from ngm.models.published.network import NeuralView

R = 0.7
CHAIN = nx.path_graph("abcde")


@pytest.fixture(scope="module")
def table():
    covariance = R ** np.abs(np.arange(5) - np.arange(5)[:, None])
    rows = np.random.default_rng(0).multivariate_normal(np.zeros(5), covariance, 3_000)
    return pd.DataFrame(rows, columns=list(CHAIN))


@pytest.fixture(scope="module")
def model(table):
    return ngm.PublishedNGM.fit(table, CHAIN)


def test_message_passing_finds_the_conditional_means(model):
    beliefs = model.query({"b": 1, "d": 1})
    assert beliefs["c"].mean == pytest.approx(2 * R / (1 + R**2), abs=0.1)
    assert beliefs["c"].std == pytest.approx(np.sqrt((1 - R**2) / (1 + R**2)), abs=0.08)
    assert beliefs["a"].mean == pytest.approx(R, abs=0.1)


def test_the_penalty_removes_the_forbidden_paths(model):
    allowed = model.allowed_paths.to_numpy()
    assert (allowed == nx.to_numpy_array(CHAIN, dtype=bool)).all()
    assert model.paths.to_numpy()[~allowed].max() < model.paths.to_numpy()[allowed].min() / 10
    structure, weights = model.losses["structure"], model.losses["penalty_weight"]
    assert structure.iloc[-1] < structure.iloc[0] / 100
    assert weights.iloc[0] == 0 and (weights.iloc[1:] == 1).all()


def test_a_column_without_links_neither_speaks_nor_frees_the_others(table):
    model = ngm.PublishedNGM.fit(table[:500], nx.path_graph("abcd"))
    assert (model.paths.loc["e"] == 0).all()
    assert ngm.compare({"model": model}, table[500:800])["violation"]["model"] < 0.01


def test_samples_keep_the_chain(model):
    rows = model.sample(2_000, seed=0)
    assert np.diag(rows.corr(), 1) == pytest.approx(R, abs=0.12)
    assert rows.std().to_numpy() == pytest.approx(1, abs=0.2)


def test_gradient_inference_reproduces_the_findings_row_by_row(model, table):
    by_gradient = model.with_inference("gradient")
    # The output for a hears only b, so the method inverts that regression.
    assert by_gradient.query({"a": 0.8})["b"].mean == pytest.approx(0.8 / R, abs=0.2)
    frame = table[:6].mask(np.eye(6, 5, dtype=bool))
    singly = pd.concat(by_gradient.predict(frame[at : at + 1], "c") for at in range(6))
    assert by_gradient.predict(frame, "c").to_numpy() == pytest.approx(singly.to_numpy(), abs=0.01)


@pytest.mark.parametrize("norm", ["l1", "l2"])
def test_the_penalty_and_its_updated_weight_follow_the_formula(table, norm):
    options = PublishedOptions(
        hidden=(7, 6), mixed_types="one-hot", norm=norm, penalty_weight="updated"
    )
    view = NeuralView(prepare(table, CHAIN, None, 0)[0], options)
    view.initialise(torch.Generator().manual_seed(0))
    w1, w2, w3 = (w.detach().numpy() for w in view.weights)
    w1, w2, w3 = (np.abs(w) / np.linalg.norm(w, axis=0) for w in (w1, w2, w3))
    forbidden = np.einsum("oh,hg,gi->oi", w3, w2, w1) * (1 - nx.to_numpy_array(CHAIN))
    expected = forbidden.mean() if norm == "l1" else np.sqrt((forbidden**2).mean())
    assert [loss.item() for loss in view.structure_losses()] == pytest.approx([expected], rel=1e-5)
    view.set_penalty_weights()
    assert view.penalty_weights == pytest.approx([(forbidden**2).sum()], rel=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"mixed_types": "one-hot", "activation": "relu", "norm": "l1", "hidden": (40, 40)},
        {"mixed_types": "penalties", "penalty_weight": 0.5},
        {"mixed_types": "projections", "bins": 8, "penalty_weight": "updated"},
    ],
    ids=lambda options: options["mixed_types"],
)
def test_each_design_learns_mixed_columns(table, options):
    mixed = table.assign(c=np.where(table["c"] > 0, "high", "low"))
    model = ngm.PublishedNGM.fit(mixed, CHAIN, options=PublishedOptions(**options))
    risk = model.predict(mixed, "c")["high"]
    assert ((risk > 0.5) == (mixed["c"] == "high")).mean() > 0.75
    assert model.predict(mixed, "b")["mean"].corr(mixed["b"]) > 0.7
    assert model.with_inference("gradient").sample(20, seed=0).notna().all(axis=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"activation": "gelu"}, "'activation' cannot be 'gelu'.*'relu' or 'tanh'"),
        ({"hidden": (0,)}, "'hidden'"),
        ({"depth": 3}, "'depth'"),
        ({"penalty_weight": -1}, "'penalty_weight'"),
        ({"hidden": (90_000, 90_000)}, "fewer or narrower"),
    ],
)
def test_bad_options_are_named(table, options, message):
    with pytest.raises(ngm.InputError, match=message):
        ngm.PublishedNGM.fit(table, CHAIN, options=PublishedOptions(**options))
