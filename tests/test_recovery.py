"""Graph recovery against graphs that are known."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.covariance import GraphicalLassoCV
from sklearn.metrics import average_precision_score, f1_score

import ngm
from ngm.graphs.measures import measure_edges
from ngm.graphs.recovery.orientation import unoriented
from ngm.graphs.recovery.uglad import PrecisionStep
from ngm.graphs.structure import edges_of
from truth import asia

METHODS = ["ci", "uglad", "tabu"]


def undirected(graph):
    return set(map(frozenset, graph.edges))


@pytest.fixture(scope="module")
def chain():
    rng = np.random.default_rng(0)
    columns = [rng.normal(size=2_000)]
    for link in range(19):
        columns.append((-1) ** link * 0.6 * columns[-1] + 0.8 * rng.normal(size=2_000))
    return pd.DataFrame(np.array(columns).T)


def test_recovery_finds_a_chain_with_its_signs(chain):
    graph = ngm.recover_graph(chain)
    strongest = sorted(graph.edges, key=lambda edge: -graph.edges[edge]["weight"])[:19]
    assert set(map(frozenset, strongest)) == undirected(nx.path_graph(20))
    assert [graph[n][n + 1]["sign"] for n in range(19)] == [(-1) ** n for n in range(19)]
    assert measure_edges(chain, nx.path_graph(20))[5][6] == graph[5][6]
    assert graph.number_of_edges() < 19 + 0.25 * (190 - 19)


@pytest.mark.parametrize("method", METHODS)
def test_units_and_column_order_change_no_edge(chain, method):
    changed = (chain * np.logspace(-3, 3, 20)).sample(frac=1, axis=1, random_state=0)
    assert undirected(ngm.recover_graph(changed, method)) == undirected(
        ngm.recover_graph(chain, method)
    )


def test_recovery_finds_bends_blanks_and_pure_interactions():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.integers(2, size=1_000) for name in ("a", "b", "group")})
    table["xor"] = table["a"] ^ table["b"] ^ (rng.random(1_000) < 0.1)
    table["x"] = rng.normal(size=1_000)
    table["bend"] = table["x"] ** 2 + rng.normal(size=1_000)
    table["test"] = np.where(table["group"], np.nan, rng.normal(size=1_000))
    graph = ngm.recover_graph(table)
    assert all(graph.has_edge(*e.split()) for e in ("a xor", "b xor", "x bend", "group test"))
    assert graph["x"]["bend"]["sign"] == 0


def test_near_copies_do_not_hide_each_others_links():
    rng = np.random.default_rng(0)
    cause = rng.normal(size=300)
    table = pd.DataFrame({f"reading {n}": cause + rng.normal(0, 0.02, 300) for n in range(6)})
    for n in range(5):
        table[f"effect {n}"] = cause + rng.normal(size=300)
    graph = ngm.recover_graph(table)
    for n in range(5):
        assert any(name.startswith("reading") for name in graph[f"effect {n}"])


def test_recovery_on_tables_with_nothing_to_find():
    assert list(ngm.recover_graph(pd.DataFrame({"a": [1] * 30})).nodes) == ["a"]
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(25, 60)))
    assert max(degree for _, degree in ngm.recover_graph(wide).degree) <= 20
    with pytest.raises(ngm.InputError, match="method"):
        ngm.recover_graph(wide, method="magic")


def test_an_arrow_is_measured_without_holding_its_effects_fixed():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=5_000)})
    table["b"] = 0.3 * table["a"] + np.sqrt(1 - 0.3**2) * rng.normal(size=5_000)
    table["c"] = table["a"] + table["b"] + rng.normal(0, 0.3, 5_000)
    edges = [("a", "b"), ("a", "c"), ("b", "c")]
    arrow = measure_edges(table, nx.DiGraph(edges))["a"]["b"]
    assert arrow["sign"] == 1 and arrow["weight"] == pytest.approx(0.3, abs=0.04)
    assert measure_edges(table, nx.Graph(edges))["a"]["b"]["sign"] == -1


def test_tabu_finds_a_collider_whatever_the_order_and_units_of_the_columns():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"dose": rng.normal(size=3_000), "a/b, c": rng.choice(["x/y", "z"], 3_000)}
    )
    table["effect"] = table["dose"] + (table["a/b, c"] == "z") + rng.normal(0, 0.5, 3_000)
    table["noise"], table["constant"] = rng.random(3_000), 1
    dag = ngm.recover_graph(table, "tabu", score="bic")
    assert set(dag.edges) == {("dose", "effect"), ("a/b, c", "effect")}
    assert list(dag) == list(table) and dag["dose"]["effect"]["sign"] == 1
    other = table.assign(dose=1_000 * table["dose"]).iloc[:, ::-1]
    assert set(ngm.recover_graph(other, "tabu").edges) == set(
        ngm.recover_graph(table, "tabu").edges
    )
    with pytest.raises(ngm.InputError, match="'aic' or 'bic'"):
        ngm.recover_graph(table, "tabu", score="k2")


def gaussian(size, rows, seed):
    """A table in arbitrary units, and its exact partial correlations."""
    rng = np.random.default_rng(seed)
    entries = rng.uniform(0.3, 1, (size, size)) * rng.choice([-1, 1], (size, size))
    precision = np.triu(nx.to_numpy_array(nx.gnp_random_graph(size, 3 / size, seed)) * entries)
    precision += precision.T
    precision += (0.5 - np.linalg.eigvalsh(precision)[0]) * np.eye(size)
    values = rng.multivariate_normal(np.zeros(size), np.linalg.inv(precision), rows)
    return pd.DataFrame(values * np.logspace(-3, 3, size)), -precision / precision[0, 0]


@pytest.mark.filterwarnings("ignore:.*(converge|invalid value)")
def test_ci_and_uglad_match_the_graphical_lasso_and_the_exact_partial_correlations():
    table, exact = gaussian(30, 2_000, seed=3)
    above = np.triu_indices(30, 1)
    truth = exact[above] != 0
    lasso = GraphicalLassoCV().fit((table - table.mean()) / table.std()).precision_
    graphs = {method: ngm.recover_graph(table, method) for method in ("ci", "uglad")}
    for graph in graphs.values():
        score = average_precision_score(truth, nx.to_numpy_array(graph)[above])
        assert score >= average_precision_score(truth, np.abs(lasso[above])) - 0.02
    found = nx.to_numpy_array(graphs["uglad"], weight="partial_correlation")[above]
    assert f1_score(truth, found != 0) > 0.9
    assert np.abs(found - exact[above])[truth].mean() < 0.03
    assert np.abs(found[found != 0]).min() >= graphs["uglad"].graph["threshold"]


def test_the_gradient_of_the_precision_step_holds_at_repeated_eigenvalues():
    def step(b, weight):
        return PrecisionStep.apply((b + b.T) / 2, weight)

    b = torch.diag(torch.tensor([1.0, 1, 1, -2], dtype=torch.double)).requires_grad_()
    weight = torch.tensor(0.7, dtype=torch.double, requires_grad=True)
    precision = step(b, weight)
    assert torch.allclose(precision.inverse() / weight, b + precision)  # the step's own equation
    assert torch.autograd.gradcheck(step, (b, weight))


@pytest.mark.parametrize("method", METHODS)
def test_mixed_columns_with_blanks_copies_and_constants(clinic_table, clinic_graph, method):
    table = clinic_table.assign(copy=clinic_table["weight"], same=1, empty=np.nan)
    graph = ngm.recover_graph(table, method)
    merged = nx.relabel_nodes(graph, {"copy": "weight"})
    if method == "tabu":  # a blank hormone tells the sex, so a DAG may use either
        merged = nx.compose(merged, nx.relabel_nodes(merged, {"hormone": "sex"}))
    assert undirected(clinic_graph) <= undirected(merged)
    assert frozenset(["copy", "weight"]) in undirected(graph) and graph.degree["same"] == 0


def test_held_out_loss_thins_a_noisy_graph_and_lets_a_dense_one_grow():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(300, 60)))
    assert nx.density(ngm.recover_graph(noise)) < 0.04  # AIC alone would join 16% of the pairs
    parts = pd.DataFrame(rng.normal(size=(3_000, 24)))
    whole = parts.assign(total=parts.sum(axis=1) + rng.normal(0, 0.5, 3_000))
    assert nx.density(ngm.recover_graph(whole)) == 1  # given the total, every part tells of another


def test_a_hub_keeps_more_neighbours_than_the_usual_limit():
    rng = np.random.default_rng(0)
    hub = rng.normal(size=2_000)
    table = pd.DataFrame(0.3 * hub[:, None] + rng.normal(size=(2_000, 40))).assign(hub=hub)
    assert ngm.recover_graph(table).degree["hub"] == 40


def test_interactions_are_found_among_many_columns_and_in_later_states():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1_500, 70))).add_prefix("x")
    table["y"] = table["x3"] * table["x40"] + rng.normal(size=1_500)
    table["ward"] = rng.choice(list("abcd"), 1_500, p=[0.4, 0.2, 0.2, 0.2])
    slopes = table["ward"].map({"a": 0, "b": 0, "c": 1, "d": -1})
    table["z"] = table["x7"] * slopes + rng.normal(size=1_500)
    graph = ngm.recover_graph(table)
    for triple in ("x3 x40 y", "x7 ward z"):
        assert graph.subgraph(triple.split()).number_of_edges() == 3


@pytest.fixture(scope="module")
def course():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.normal(60, 10, 3_000), "noise": rng.random(3_000)})
    table["pressure"] = 80 + table["age"] + rng.normal(0, 10, 3_000)
    table["death"] = table["pressure"] + rng.logistic(0, 5, 3_000) > 150
    return table


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("way", [1, -1])
def test_tiers_allow_no_arrow_backwards_and_keep_the_links(course, method, way):
    order = ["age", "pressure", "death"][::way]
    graph = ngm.recover_graph(course, method, tiers=[[name] for name in order])
    assert graph.has_edge(*order[:2]) and graph.has_edge(*order[1:])
    assert not any(graph.has_edge(b, a) for a, b in itertools.combinations(order, 2))
    assert all(graph.edges[arc].get("oriented", True) for arc in itertools.pairwise(order))


def test_tiers_keep_a_dependence_that_a_later_column_explains():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"biopsy": rng.normal(size=2_000)})
    for sign in ("cough", "fever"):
        table[sign] = table["biopsy"] + rng.normal(size=2_000)
    assert not ngm.recover_graph(table, threshold=0.1).has_edge("cough", "fever")
    graph = ngm.recover_graph(table, threshold=0.1, tiers=[["cough", "fever"], ["biopsy"]])
    assert ("cough", "fever", "undirected") in edges_of(graph)


@pytest.mark.parametrize("method", METHODS)
def test_required_and_forbidden_edges(course, method):
    rules = {"required": [("noise", "death")], "forbidden": [("pressure", "age")]}
    graph = ngm.recover_graph(course, method, **rules)
    assert graph.has_edge("noise", "death")
    assert frozenset(["age", "pressure"]) not in undirected(graph)
    assert frozenset(["age", "death"]) in undirected(graph)  # the dependence finds another way


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("age", "deaht")]}, "Nearest: 'death'"),
        ({"required": ("age", "death")}, "as pairs"),
        ({"tiers": ["age", "death"]}, "lists of columns"),
        ({"tiers": [["age"], ["age"]]}, "two tiers"),
        ({"required": [("age", "death")], "forbidden": [("death", "age")]}, "both required"),
        ({"required": [("age", "death"), ("death", "noise"), ("noise", "age")]}, "→ 'death' →"),
        ({"required": [("death", "age")], "tiers": [["age"], ["death"]]}, "earlier tier"),
        ({"threshold": 0.1}, "threshold goes with"),
        ({"resamples": -1}, "whole number"),
    ],
)
def test_rules_that_cannot_hold_are_named(course, options, message):
    with pytest.raises(ngm.InputError, match=message):
        ngm.recover_graph(course, "tabu", **options)


@pytest.mark.parametrize("method", METHODS)
def test_real_edges_are_stable_and_a_chance_one_is_not(course, method):
    reports = []
    options = {"score": "bic"} if method == "tabu" else {"threshold": 0.0}
    weak = course.assign(faint=course["noise"] * 0.1 + np.random.default_rng(1).random(3_000))
    if method != "tabu":  # a threshold at the faint edge's own weight is passed half of the time
        options["threshold"] = ngm.recover_graph(weak, method, **options)["faint"]["noise"][
            "weight"
        ]
    graph = ngm.recover_graph(weak, method, resamples=30, on_progress=reports.append, **options)
    graph = graph.to_undirected()
    assert graph["age"]["pressure"]["stability"] == 1
    assert method == "tabu" or 0.2 < graph["faint"]["noise"]["stability"] < 0.8
    assert reports[-1].fraction == 1


@pytest.mark.parametrize("method", ["uglad", "tabu"])
def test_an_error_in_the_listener_stops_a_search_midway(asia_table, method):
    def stop(progress):
        raise TimeoutError(progress.fraction)

    with pytest.raises(TimeoutError) as stopped:
        ngm.recover_graph(asia_table, method, on_progress=stop)
    assert stopped.value.args[0] < 0.1


@given(st.integers(0, 10_000))
def test_unoriented_arrows_are_those_that_an_equivalent_dag_reverses(seed):
    rng = np.random.default_rng(seed)
    dag = nx.DiGraph(list(nx.gnp_random_graph(5, 0.6, seed).edges))
    known = {arc for arc in dag.edges if rng.random() < 0.2}

    def colliders(arcs):
        pairs = itertools.combinations(sorted(arcs), 2)
        return {(a, c, b) for (a, b), (c, d) in pairs if b == d and not dag.has_edge(a, c)}

    reversible = set()
    for order in itertools.permutations(dag):
        arcs = {tuple(sorted(arc, key=order.index)) for arc in dag.edges}
        if known <= arcs and colliders(arcs) == colliders(dag.edges):
            reversible |= dag.edges - arcs
    assert set(unoriented(dag, lambda *arc: arc in known)) == reversible


def test_tabu_marks_the_arrows_of_a_chain_but_not_of_a_collider(course):
    chain = ngm.recover_graph(course[["pressure", "death"]], "tabu")
    assert [oriented for *_, oriented in chain.edges(data="oriented")] == [False]
    table = asia.sample(20_000, seed=0)[["tub", "lung", "either"]]
    collider = ngm.recover_graph(table, "tabu", score="bic")
    assert collider["tub"]["either"]["oriented"] and collider["lung"]["either"]["oriented"]


def test_weights_are_the_partial_correlations_of_a_strong_chain():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(4_000, 3)).cumsum(1))
    graph = ngm.recover_graph(table)
    assert [graph[0][1]["weight"], graph[1][2]["weight"]] == pytest.approx([0.5, 0.707], abs=0.03)
