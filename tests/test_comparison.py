"""Graph sensitivity, with graphs whose faults are known."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ngm
from truth import asia


def without(edge):
    return nx.DiGraph(asia.graph.edges - {edge})


def test_the_pair_of_a_removed_edge_ranks_first(asia_table, asia_model):
    cut = ngm.NGM.fit(asia_table, without(("smoke", "bronc")))
    comparison = ngm.Comparison({"true": asia_model, "cut": cut}, asia_table, asia.sample(2_000, 5))
    pairs = comparison.pairs
    first = pairs.iloc[0]
    assert {first["target"], first["on"]} == {"smoke", "bronc"} and len(pairs) == 28
    assert (first["verdict"], first["favoured"]) == ("differ", ("true",))
    assert first["gap"] == pytest.approx(0.3, abs=0.04)  # their correlation
    untouched = pairs[
        pairs["target"].isin(["either", "xray"]) & pairs["on"].isin(["either", "xray"])
    ]
    assert untouched[["verdict", "favoured"]].to_numpy().tolist() == [["agree", ()]]
    assert comparison.edges.loc["smoke", "bronc"].tolist() == ["linked", ""]
    assert comparison.edges.loc["tub", "lung"].tolist() == ["moralised", "moralised"]


@pytest.mark.parametrize("edge", sorted(asia.graph.edges - {("asia", "tub")}))
def test_any_removed_edge_ranks_first_among_three_models(asia_table, edge):
    graphs = {"true": asia.graph, "same": asia.graph, "cut": without(edge)}
    models = {name: ngm.BayesianNetwork.fit(asia_table, graph) for name, graph in graphs.items()}
    first = ngm.Comparison(models, asia_table, asia.sample(3_000, 5)).pairs.iloc[0]
    assert {first["target"], first["on"]} == set(edge) and first["favoured"] == ("true", "same")


def test_chance_is_not_called_a_difference_and_a_rare_state_is_too_little_data():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(200, 12))).assign(rare=np.arange(200) < 3)
    graphs = {"none": nx.DiGraph(), "all": nx.DiGraph((0, n) for n in table.columns[1:])}
    models = {name: ngm.BayesianNetwork.fit(table, g, smoothing=0.1) for name, g in graphs.items()}
    pairs = ngm.Comparison(models, table).pairs
    is_rare = (pairs[["target", "on"]] == "rare").any(axis=1)
    assert set(pairs["verdict"][is_rare]) == {"too little data"}
    assert "differ" not in set(pairs["verdict"]) and "agree" in set(pairs["verdict"])


def test_overall_and_direct_effects_have_their_exact_slopes():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.normal(size=4_000)})
    table["dose"] = table["age"] + rng.normal(size=4_000)
    table["risk"] = 2 * table["age"] - 0.5 * table["dose"] + rng.normal(size=4_000)
    comparison = ngm.Comparison.of_graphs(table)
    for effect, slope in (("overall", 0.5), ("direct", -0.5)):
        curves = comparison.curves("risk", "dose", effect).loc[-2:2]
        assert list(curves.attrs["held"]) == ["age"] * (effect == "direct")
        for name in ("BN graph", "CI graph"):
            fitted = np.polyfit(curves.index, curves[name]["mean"], 1)[0]
            assert fitted == pytest.approx(slope, abs=0.1)
    assert len(comparison.table) + len(comparison.held_out) == 4_000
    assert comparison.curves("risk", "dose", "direct", {"age": 1}).attrs["held"] == {"age": 1}


@pytest.mark.parametrize("target", ["pain", "hormone"])
@pytest.mark.parametrize("on", ["group", "age"])
def test_observed_figures_for_every_pairing(clinic_exact, clinic_table, target, on):
    comparison = ngm.Comparison({"only": clinic_exact}, clinic_table)
    observed, rows = comparison.observed(target, on), clinic_table.dropna(subset=target)
    last = observed.iloc[-1]
    if on == "group":
        values = rows[target][rows[on] == last["at"]]
    else:
        values = rows.nlargest(last["rows"], on)[target]
    assert last["rows"] == len(values)
    if target == "pain":
        test = stats.binomtest((values == last["state"]).sum(), len(values))
        expected = test.statistic, *test.proportion_ci(method="wilson")
    else:
        expected = values.mean(), *stats.ttest_1samp(values, 0).confidence_interval()
    assert last[["value", "low", "high"]].tolist() == pytest.approx(expected)
    assert comparison.curves(target, on)["only"].equals(clinic_exact.dependency(target, on))
    assert comparison.density(on).sum() == pytest.approx(1)


def test_problems_are_named(asia_model, asia_table, clinic_exact):
    with pytest.raises(ngm.InputError, match="different rows or columns"):
        ngm.Comparison({"a": asia_model, "b": clinic_exact}, asia_table)
    with pytest.raises(ngm.InputError, match=r"lack the column.*'xray'"):
        ngm.Comparison({"a": asia_model}, asia_table.drop(columns="xray"))
    comparison = ngm.Comparison({"a": asia_model}, asia_table)
    with pytest.raises(ngm.InputError, match="two models"):
        _ = comparison.pairs
    with pytest.raises(ngm.InputError, match="against itself"):
        comparison.observed("xray", "xray")
    with pytest.raises(ngm.InputError, match="Nearest: 'xray'"):
        comparison.curves("xrya", "lung", "direct")


def test_models_far_apart_on_a_rare_exposure_do_not_agree():
    rows = np.arange(2_000)
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(2_000, 6)))
    table = table.assign(exposed=rows < 12, ill=(rows < 7) | (rows % 5 == 0))
    graphs = {"none": nx.DiGraph(), "linked": nx.DiGraph([("exposed", "ill")])}
    models = {name: ngm.BayesianNetwork.fit(table, graph) for name, graph in graphs.items()}
    assert ngm.Comparison(models, table).pairs["verdict"][0] == "too little data"
