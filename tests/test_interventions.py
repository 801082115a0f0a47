"""`do` and the likeliest case, against enumeration and simulation."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ngm
from truth import BinaryNetwork, asia

# Two treatments in turn, with a state between them that the first changes and the second heeds.
COURSE = {
    "frail": ([], 0.4),
    "first": (["frail"], [0.25, 0.75]),
    "between": (["frail", "first"], [[0.3, 0.15], [0.8, 0.5]]),
    "second": (["between"], [0.2, 0.8]),
    "died": (["frail", "between", "second"], [[[0.2, 0.1], [0.5, 0.3]], [[0.5, 0.3], [0.9, 0.6]]]),
}


def under(chances, do):
    return BinaryNetwork(
        chances | {name: ([], float(value == "yes")) for name, value in do.items()}
    )


@pytest.fixture(scope="module")
def course():
    network = BinaryNetwork(COURSE)
    return ngm.BayesianNetwork.fit(network.sample(300_000, 0), network.graph)


@pytest.mark.parametrize(
    ("evidence", "do"),
    [
        ({}, {"first": "yes"}),
        ({}, {"first": "no", "second": "yes"}),
        ({"frail": "yes"}, {"second": "no"}),
        ({"died": "yes"}, {"first": "yes"}),
        ({"between": "no"}, {"first": "yes", "second": "yes"}),
    ],
)
def test_do_is_the_network_with_its_arrows_cut(course, evidence, do):
    beliefs, truth = course.query(evidence, do), under(COURSE, do)
    for name in COURSE:
        chance = truth.chance(name, evidence)
        assert beliefs[name].probabilities["yes"] == pytest.approx(chance, abs=0.006)


def confounded(rows, seed, treated=None):
    rng = np.random.default_rng(seed)
    age = rng.normal(60, 10, rows)
    treated = rng.random(rows) < (expit((age - 60) / 8) if treated is None else treated)
    died = rng.random(rows) < expit((age - 62) / 7 - treated)
    return pd.DataFrame({"age": age, "treated": treated, "died": died})


def test_ranges_and_do_with_a_numeric_confounder():
    graph = nx.DiGraph([("age", "treated"), ("age", "died"), ("treated", "died")])
    exact, world = ngm.NGM.fit(confounded(30_000, 0), graph), confounded(500_000, 1)
    for model in (exact, exact.with_learned_messages()):
        observed = model.query({"age": ngm.Between(55, 70)})["died"].probabilities[True]
        assert observed == pytest.approx(world.query("55 <= age <= 70")["died"].mean(), abs=0.02)
        for treated in (False, True):
            truth = confounded(500_000, 2, treated)
            beliefs = model.query(do={"treated": treated})
            assert beliefs["died"].probabilities[True] == pytest.approx(
                truth["died"].mean(), abs=0.02
            )
            assert beliefs["age"].mean == pytest.approx(model.query()["age"].mean, abs=1e-9)
            young = model.query({"age": ngm.Between(None, 60)}, {"treated": treated})["died"]
            expected = truth.query("age <= 60")["died"].mean()
            assert young.probabilities[True] == pytest.approx(expected, abs=0.02)
        both = {
            "no": ngm.Scenario(do={"treated": False}),
            "yes": ngm.Scenario(do={"treated": True}),
        }
        effect = ngm.compare_scenarios(model, "died", both).loc["yes"]
        seen = ngm.compare_scenarios(model, "died", {n: s.do for n, s in both.items()}).loc["yes"]
        assert effect["difference_high"] < 0 < seen["difference_low"]


def test_a_stratum_with_nobody_treated_is_stated():
    rng = np.random.default_rng(0)
    old = rng.random(2_000) < 0.3
    treated = ~old & (rng.random(2_000) < 0.5)
    table = pd.DataFrame({"old": old, "treated": treated, "died": rng.random(2_000) < 0.2})
    graph = nx.DiGraph([("old", "treated"), ("old", "died"), ("treated", "died")])
    model = ngm.BayesianNetwork.fit(table, graph)
    with pytest.warns(UserWarning, match="overlap: no row with old = True has treated = True"):
        beliefs = model.query(do={"treated": True})
    assert f"{old.mean():.0%} of the cases" in beliefs.problems[0]
    low, high = beliefs["died"].interval().loc[True]
    assert low < 0.7 * 0.2 and high > 0.7 * 0.2 + 0.3  # none of the old die, or all of them
    assert not model.beliefs(do={"treated": False}).problems
    assert not model.beliefs({"old": False}, {"treated": True}).problems
    assert np.isnan(ngm.explain(model, "died", {"old": True}, {"treated": True}).estimate)


def test_a_hidden_cause_is_adjusted_for_where_it_can_be():
    chances = {
        "gene": ([], 0.5),
        "marker": (["gene"], [0.1, 0.9]),
        "drug": (["gene"], [0.2, 0.8]),
        "died": (["marker", "drug"], [[0.3, 0.1], [0.8, 0.5]]),
    }
    network = BinaryNetwork(chances)
    table, graph = network.sample(100_000, 0).drop(columns="gene"), network.graph.copy()
    graph.add_node("gene", latent=True)
    answer = ngm.BayesianNetwork.fit(table, graph).query(do={"drug": "yes"})["died"]
    truth = under(chances, {"drug": "yes"}).chance("died", {})
    assert answer.probabilities["yes"] == pytest.approx(truth, abs=0.01)
    graph.add_edge("gene", "died")
    with pytest.raises(ngm.InputError, match="causes both it and 'died'"):
        ngm.BayesianNetwork.fit(table, graph).query(do={"drug": "yes"})


def test_the_ngm_adjusts_through_a_hidden_cause_in_a_small_table():
    chances = {
        "u": ([], 0.5),
        "x": (["u"], [0.2, 0.8]),
        "m": (["x"], [0.1, 0.8]),
        "y": (["m", "u"], [[0.1, 0.5], [0.4, 0.8]]),
    }
    network = BinaryNetwork(chances)
    table, graph = network.sample(2_000, 0).drop(columns="u"), network.graph.copy()
    graph.add_node("u", latent=True)
    scenarios = {value: ngm.Scenario(do={"m": value}) for value in ("no", "yes")}
    effect = ngm.compare_scenarios(ngm.NGM.fit(table, graph), "y", scenarios).loc["yes"]
    assert effect["difference_low"] < 0.3 < effect["difference_high"] < 0.42  # 0.47 if observed


def test_what_cannot_be_set_is_refused(course):
    for evidence, do, words in [
        ({"first": "yes"}, {"first": "no"}, "both a finding and set"),
        ({}, {"first": ngm.Not("no")}, "one value"),
        ({}, {"first": None}, "one value"),
        ({}, {"first": "maybe"}, "cannot be 'maybe'"),
    ]:
        with pytest.raises(ngm.InputError, match=words):
            course.query(evidence, do)
    options = ngm.PublishedOptions(epochs=(1, 2))
    undirected = ngm.PublishedNGM.fit(asia.sample(500, 0), nx.Graph(asia.graph), options=options)
    with pytest.raises(ngm.InputError, match="has no direction"):
        undirected.query(do={"smoke": "no"})


@pytest.mark.parametrize(
    ("evidence", "do"),
    [({}, {}), ({"died": "yes"}, {}), ({"second": "yes"}, {"first": "no"})],
)
def test_the_likeliest_case_is_that_of_the_joint_distribution(course, evidence, do):
    truth = under(COURSE, do)
    weights = truth.weights * (truth.joint[list(evidence)] == pd.Series(evidence)).all(axis=1)
    case = course.complete({name: ngm.OneOf(value) for name, value in evidence.items()}, do)
    assert case.to_dict() == truth.joint.loc[weights.idxmax()].to_dict()
    assert case.attrs["probability"] == pytest.approx(weights.max() / weights.sum(), abs=0.01)


def test_the_likeliest_case_with_numbers_and_blanks(clinic):
    man = clinic.complete({"sex": "male", "age": ngm.Between(80, 85), "group": "01"})
    assert man["hormone"] is None and man["pain"] == "severe" and man["group"] == "01"
    assert 80 <= man["age"] <= 85 and man["weight"] == pytest.approx(4_225, abs=200)
    assert clinic.complete({"sex": "female", "age": 50.5})[["age", "hormone"]].tolist() == (
        pytest.approx([50.5, 5], abs=0.8)
    )
