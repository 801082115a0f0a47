"""The Bayesian network, against counting and enumeration by hand."""

import itertools
import tracemalloc

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import ngm
from ngm.tables.bands import Bands
from ngm.tables.bins import normal_scores
from ngm.tables.rows import fit_codings
from truth import BinaryNetwork, asia


def test_add_one_posteriors_equal_enumeration_singly_and_in_batches(asia_table):
    table = asia_table[:800]
    chances = {}
    for name in asia.graph:
        parents = list(asia.graph.pred[name])
        counts = np.ones([2] * (len(parents) + 1))
        np.add.at(counts, tuple((table[[*parents, name]] == "yes").to_numpy(int).T), 1)
        chances[name] = parents, counts[..., 1] / counts.sum(-1)
    counted = BinaryNetwork(chances)
    model = ngm.BayesianNetwork.fit(table, asia.graph, smoothing=1)
    queries = [query for query in asia.queries(80, seed=0) if "lung" not in query]
    expected = [counted.chance("lung", query) for query in queries]
    singly = [model.query(query)["lung"].probabilities["yes"] for query in queries]
    assert singly == pytest.approx(expected, rel=1e-5)
    assert model.predict(pd.DataFrame(queries), "lung")["yes"].tolist() == pytest.approx(singly)


def test_smoothing_does_not_invent_risk_in_thin_strata():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(5, size=(1_000, 4)), columns=list("abcd"))
    table["event"] = rng.random(1_000) < 0.03
    model = ngm.BayesianNetwork.fit(table, nx.DiGraph((cause, "event") for cause in "abcd"))
    assert model.query()["event"].probabilities[True] == pytest.approx(
        table["event"].mean(), abs=0.003
    )
    assert model.predict(table, "event")[True].max() < 0.1


def test_rare_evidence_is_sampled_exactly(asia_table):
    model = ngm.BayesianNetwork.fit(asia_table, asia.graph)
    evidence = {"asia": "yes", "xray": "yes", "smoke": "no"}
    rows, beliefs = model.sample(40_000, evidence, seed=0), model.query(evidence)
    for name in rows:
        assert (rows[name] == "yes").mean() == pytest.approx(
            beliefs[name].probabilities["yes"], abs=0.01
        )


def test_a_left_out_common_cause_keeps_its_effects_dependent(asia_table):
    table = asia_table[["either", "xray", "dysp"]]
    schema = ngm.Schema.infer(table).with_kind("either", "left out")
    model = ngm.BayesianNetwork.fit(table, asia.graph.subgraph(table), schema=schema)
    counted = (table.query("xray == 'yes'")["dysp"] == "yes").mean()
    assert model.query({"xray": "yes"})["dysp"].probabilities["yes"] == pytest.approx(
        counted, abs=0.01
    )


def test_constant_columns_may_be_linked(asia_table):
    table = asia_table[["smoke"]].assign(site="a", year=2020)
    model = ngm.BayesianNetwork.fit(table, nx.DiGraph([("site", "year")]))
    assert model.query()["year"].probabilities[2020] == 1


def test_bands_are_the_best_of_all_cuts():
    values = np.repeat(np.arange(12.0) / 2, [300, 9, 40, 7, 80, 11, 25, 6, 50, 8, 5, 14])
    table = pd.DataFrame({"dose": values})
    codings = fit_codings(table, ngm.Schema.infer(table))
    counts = np.array(codings[0].counts)

    def kept(bands):
        sums = np.bincount(bands, counts * normal_scores(counts))
        return (sums**2 / np.bincount(bands, counts)).sum()

    every = (np.digitize(range(12), cuts) for cuts in itertools.combinations(range(1, 12), 3))
    assert Bands(codings, 4).of_cell[0][:-1].tolist() == max(every, key=kept).tolist()


def test_a_huge_family_is_refused_by_name_before_allocating():
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(100, 31))).add_prefix("x")
    dag = nx.DiGraph((f"x{parent}", "x30") for parent in range(30))
    fit = ngm.BayesianNetwork.fit
    tracemalloc.start()
    with pytest.raises(ngm.InputError, match="'x30' with its 30 parent"):
        fit(table, dag)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_small_families_with_huge_cliques_are_refused_too():
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(12, 12))
    table = pd.DataFrame(np.random.default_rng(0).integers(4, size=(100, len(grid))))
    with pytest.raises(
        ngm.InputError, match=r"junction tree.*main cause is '\d+' with its 2 parent"
    ):
        ngm.BayesianNetwork.fit(table, nx.DiGraph(grid.edges))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dag": nx.Graph([("tub", "xray")])}, "'tub' and 'xray' has no direction.*tabu"),
        (
            {"dag": nx.cycle_graph(["tub", "xray", "dysp"], nx.DiGraph)},
            "'tub' → 'xray' → 'dysp' → 'tub'",
        ),
        ({"bins": 1}, "bins"),
        ({"smoothing": 0}, "smoothing"),
    ],
)
def test_fit_names_what_is_wrong(asia_table, change, message):
    with pytest.raises(ngm.InputError, match=message):
        ngm.BayesianNetwork.fit(asia_table, **{"dag": asia.graph} | change)
