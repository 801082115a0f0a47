"""Bars against independent truth: enumeration, closed forms and counts."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import ngm
from truth import BinaryNetwork, asia


def mean_error(model, network):
    errors = []
    for evidence in network.queries(60, seed=5):
        beliefs = model.query(evidence)
        errors += [
            abs(beliefs[name].probabilities["yes"] - network.chance(name, evidence))
            for name in network.joint
            if name not in evidence
        ]
    return np.mean(errors)


def test_asia_matches_enumeration(asia_model):
    assert asia_model.messages == "exact"
    assert mean_error(asia_model, asia) < 0.008
    assert mean_error(asia_model.with_learned_messages(), asia) < 0.015


def test_one_cause_explains_away_the_other(asia_model):
    for evidence in ({"xray": "yes"}, {"xray": "yes", "tub": "yes"}):
        answer = asia_model.query(evidence)["lung"].probabilities["yes"]
        assert answer == pytest.approx(asia.chance("lung", evidence), abs=0.05)


@pytest.mark.parametrize("learned", [False, True])
def test_separated_variables_do_not_move_at_all(asia_model, learned):
    model = asia_model.with_learned_messages() if learned else asia_model
    separated = 0
    for evidence in asia.queries(25, seed=2):
        before = model.query(evidence)
        for added in set(asia.joint) - set(evidence):
            after = model.beliefs(evidence | {added: "yes"})
            for name in set(asia.joint) - set(evidence) - {added}:
                if nx.is_d_separator(asia.graph, name, added, set(evidence)):
                    separated += 1
                    assert after[name].probabilities.equals(before[name].probabilities)
    assert separated > 100


def test_a_number_separates_too(clinic):
    before = clinic.query({"age": 61.3})
    after = clinic.query({"age": 61.3, "weight": 3_127, "smoker": True})
    assert after["pain"].probabilities.equals(before["pain"].probabilities)
    assert clinic.query({"age": 61.3})["sex"].probabilities.equals(
        clinic.query()["sex"].probabilities
    )


def test_without_evidence_bars_are_the_tables_frequencies(clinic, clinic_table):
    beliefs = clinic.query()
    for name in ("sex", "pain", "smoker", "group"):
        counted = clinic_table[name].value_counts(normalize=True).to_dict()
        assert beliefs[name].probabilities.to_dict() == pytest.approx(counted, abs=1e-6)
    for name in ("age", "weight", "hormone"):
        column = clinic_table[name]
        assert beliefs[name].mean == pytest.approx(column.mean(), rel=1e-5)
        assert beliefs[name].std == pytest.approx(column.std(ddof=0), rel=1e-5)
        assert beliefs[name].quantile(0.1) == pytest.approx(column.quantile(0.1), rel=0.02)
        assert beliefs[name].not_recorded == pytest.approx(column.isna().mean(), abs=1e-6)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_far_end_of_a_gaussian_chain(kind):
    rng, r = np.random.default_rng(0), 0.95
    columns = [rng.normal(size=10_000)]
    for _ in range(14):
        columns.append(r * columns[-1] + np.sqrt(1 - r**2) * rng.normal(size=10_000))
    model = ngm.NGM.fit(pd.DataFrame(np.array(columns).T), nx.path_graph(15, kind))
    for (near, far), value in itertools.product([(0, 14), (14, 0)], [-2, -1, 0, 1, 2]):
        belief = model.query({near: value})[far]
        assert belief.mean == pytest.approx(r**14 * value, abs=0.06)
        assert belief.std == pytest.approx(np.sqrt(1 - r**28), abs=0.06)


def test_evidence_travels_the_long_way_round_a_ring():
    """With node 0 known, the ring is a path, and node 1 reaches node 11 only through all others."""
    size, rng = 12, np.random.default_rng(0)
    states = np.array(list(itertools.product([0, 1], repeat=size)))
    weights = 12.0 ** (states == np.roll(states, 1, axis=1)).sum(1)
    table = pd.DataFrame(states[rng.choice(len(states), 10_000, p=weights / weights.sum())])
    model = ngm.NGM.fit(table, nx.cycle_graph(size))
    assert model.messages == "learned"
    for near, target in itertools.product([0, 1], [3, 6, 9]):
        fits = (states[:, 0] == 0) & (states[:, 1] == near)
        truth = np.average(states[fits, target], weights=weights[fits])
        answer = model.query({0: 0, 1: near})[target].probabilities[1]
        rows = ((table[0] == 0) & (table[1] == near)).sum()
        assert answer == pytest.approx(truth, abs=0.02 + 2.5 * np.sqrt(truth * (1 - truth) / rows))
    agreeing, differing = (model.query({0: 0, 1: near})[11].probabilities[1] for near in (0, 1))
    assert differing > agreeing


def test_a_column_blank_for_one_group_biases_nothing(clinic, clinic_table):
    men = (clinic_table["sex"] == "male").mean()
    assert clinic.query({"age": 50})["sex"].probabilities["male"] == pytest.approx(men, abs=1e-6)
    assert clinic.query({"hormone": 5.0})["sex"].probabilities["female"] > 0.98
    assert clinic.query({"hormone": None})["sex"].probabilities["male"] > 0.98
    assert clinic.query({"sex": "male"})["hormone"].not_recorded > 0.98
    assert clinic.query({"sex": "female", "age": 40})["hormone"].mean == pytest.approx(4, abs=0.2)
    assert (clinic.sample(20_000, seed=0)["sex"] == "male").mean() == pytest.approx(men, abs=0.015)


def test_a_blank_still_relays_evidence():
    chain = BinaryNetwork({"a": ([], 0.5), "b": (["a"], [0.1, 0.9]), "c": (["b"], [0.1, 0.9])})
    table = chain.sample(4_000, seed=0)
    table.loc[::2, "b"] = None
    model = ngm.NGM.fit(table, chain.graph)
    for evidence in ({"a": "yes"}, {"a": "yes", "b": None}):
        answer = model.query(evidence)["c"].probabilities["yes"]
        assert answer == pytest.approx(chain.chance("c", {"a": "yes"}), abs=0.04)


def test_mixed_graph_with_a_hidden_common_cause():
    network = BinaryNetwork(
        {
            "a": ([], 0.5),
            "hidden": ([], 0.5),
            "b": (["a", "hidden"], [[0.05, 0.6], [0.6, 0.95]]),
            "c": (["hidden"], [0.1, 0.9]),
            "d": (["c"], [0.2, 0.8]),
        }
    )
    graph = nx.DiGraph([("a", "b"), ("c", "d")])
    graph.add_edges_from([("b", "c"), ("c", "b")], kind="bidirected")
    model = ngm.NGM.fit(network.sample(5_000, seed=0).drop(columns="hidden"), graph)
    assert model.query({"a": "yes"})["c"].probabilities.equals(model.query()["c"].probabilities)
    for evidence in ({"b": "yes"}, {"b": "yes", "a": "no"}, {"b": "yes", "a": "yes"}):
        answer = model.query(evidence)["d"].probabilities["yes"]
        assert answer == pytest.approx(network.chance("d", evidence), abs=0.04)


def test_noise_columns_leave_a_small_table_near_its_base_rates():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(1_100, 12)))
    model = ngm.NGM.fit(table[:100], nx.complete_graph(12))
    losses = [
        -np.log(model.predict(table[100:], name).to_numpy()[np.arange(1_000), table[name][100:]])
        for name in table
    ]
    assert np.mean(losses) < np.log(2) + 0.02


def test_a_child_with_thirty_parents():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(3_000, 30)))
    table["sum"] = table.sum(axis=1) + rng.normal(0, 0.5, len(table))
    model = ngm.NGM.fit(table[:2_500], nx.DiGraph((parent, "sum") for parent in range(30)))
    errors = model.predict(table[2_500:], "sum")["mean"] - table["sum"][2_500:]
    assert np.sqrt((errors**2).mean()) < 0.7
