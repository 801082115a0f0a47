"""Intervals, against closed forms and against the truth that the rows were drawn from."""

import io
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ngm
from truth import asia


def coverage(model, queries):
    held = [
        low <= asia.chance(name, evidence) <= high
        for evidence in queries
        for name, belief in model.beliefs(evidence).items()
        if name not in evidence
        for low, high in [belief.interval().loc["yes"]]
    ]
    return np.mean(held)


@pytest.mark.parametrize("rows", [300, 10_000])
def test_counted_tables_cover_the_exact_posterior(rows):
    shares = []
    for seed in range(12):
        table = asia.sample(rows, seed)
        if (table.nunique() == 2).all():
            model = ngm.BayesianNetwork.fit(table, asia.graph)
            shares.append(coverage(model, asia.queries(12, seed + 50)))
    assert 0.84 <= np.mean(shares) <= 0.96


def test_the_ngm_covers_the_exact_posterior(asia_model):
    queries = list(asia.queries(60, seed=7))
    for model in (asia_model, asia_model.with_learned_messages()):
        assert 0.8 <= coverage(model, queries) < 1


def test_without_findings_they_are_the_tables_own(clinic_exact, clinic_table):
    beliefs = clinic_exact.with_learned_messages().query()
    smokers, hormone = clinic_table["smoker"], clinic_table["hormone"].dropna()
    jeffreys = stats.beta(smokers.sum() + 0.5, (~smokers).sum() + 0.5)
    assert beliefs["smoker"].interval(0.8).loc[True].tolist() == pytest.approx(
        jeffreys.interval(0.8), abs=0.002
    )
    normal = stats.norm(hormone.mean(), hormone.sem()).interval(0.9)
    assert beliefs["hormone"].interval().loc["mean"].tolist() == pytest.approx(normal, abs=0.02)


def test_one_finding_gives_about_the_interval_of_its_rows(clinic, clinic_table):
    men = clinic_table["smoker"][clinic_table["sex"] == "male"]
    low, high = clinic.query({"sex": "male"})["smoker"].interval().loc[True]
    assert 0.9 < (high - low) / (2 * 1.645 * men.sem()) < 1.6


def test_a_finding_is_certain_and_a_wider_level_is_wider(clinic):
    beliefs = clinic.query({"sex": "male", "age": 41})
    assert beliefs["sex"].interval().loc["male"].tolist() == [1, 1]
    assert beliefs["age"].interval().loc["mean"].tolist() == [41, 41]
    narrow, wide = (beliefs["pain"].interval(level) for level in (0.5, 0.99))
    assert list(narrow.index) == ["none", "mild", "severe"]
    assert (wide["low"] < narrow["low"]).all() and (narrow["high"] < wide["high"]).all()
    with pytest.raises(ngm.InputError, match="between 0 and 1"):
        beliefs["pain"].interval(90)


def test_order_reruns_and_saving_change_nothing(clinic):
    evidence = {"weight": ngm.Between(3_500, 4_000), "pain": ngm.Not("none"), "group": "01"}
    do = {"hormone": 5, "smoker": True}
    loaded = ngm.load(io.BytesIO(clinic.to_bytes()))
    one = clinic.beliefs(evidence, do)
    other = loaded.beliefs(dict(reversed(evidence.items())), dict(reversed(do.items())))
    for name in one:
        assert one[name].probabilities.equals(other[name].probabilities)
        assert one[name].interval().equals(other[name].interval())
    assert set(other["group"].interval().index) == {0, "01", ">=35, obese"}


def test_a_curves_band_is_each_points_interval(clinic):
    band = clinic.dependency_interval("weight", "age", {"sex": "male"})
    point = clinic.query({"sex": "male", "age": band.index[5]})["weight"].interval().loc["mean"]
    assert band.iloc[5].tolist() == pytest.approx(point.tolist(), abs=0.5)


def test_findings_never_seen_together_are_named(asia_model):
    for model in (asia_model, asia_model.with_learned_messages()):
        with pytest.warns(UserWarning, match="never seen together") as caught:
            beliefs = model.query({"either": "yes", "lung": "no", "tub": "no", "smoke": "yes"})
        [message] = beliefs.problems
        assert message == str(caught[0].message) and "smoke" not in message
        assert all(part in message for part in ("either = yes", "lung = no", "tub = no"))
        assert np.isfinite(beliefs["xray"].probabilities).all()
        assert beliefs["xray"].interval().loc["yes"].tolist() == pytest.approx([0, 1], abs=1e-9)
        assert beliefs["bronc"].unsupported == 0  # it hears only of smoking
        with pytest.raises(ngm.InputError, match="never seen together"):
            model.complete({"either": ngm.Not("no"), "lung": "no", "tub": "no"})


def test_one_conflict_does_not_hide_another():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.random((2_000, 5)) < 0.5, columns=["a", "b", "male", "pregnant", "ill"]
    )
    table = table.assign(b=table["a"], pregnant=table["pregnant"] & ~table["male"])
    graph = nx.DiGraph([("a", "b"), ("male", "pregnant"), ("male", "ill"), ("pregnant", "ill")])
    model, other = ngm.BayesianNetwork.fit(table, graph), {"a": True, "b": False}
    assert model.beliefs(other)["ill"].unsupported == 0
    assert model.beliefs(case := other | {"male": True, "pregnant": True})["ill"].unsupported == 1
    assert ngm.score_rows(model, pd.DataFrame([case]), "ill")["estimate"].isna().all()
    overlap = model.beliefs(other, {"pregnant": True})["ill"].unsupported
    assert overlap == pytest.approx(table["male"].mean(), abs=0.01)


def test_a_banded_number_owns_up_to_its_band():
    age = np.random.default_rng(0).integers(20, 80, 5_000)
    table = pd.DataFrame({"age": age, "pressure": 80 + age})
    model = ngm.BayesianNetwork.fit(table, nx.DiGraph([("age", "pressure")]))
    result = ngm.compare_scenarios(model, "pressure", {n: {"age": n} for n in (20, 23)})
    assert (result["low"] <= [100, 103]).all() and result["difference_high"][23] > 3


def test_possible_findings_raise_no_alarm(asia_model):
    assert not any(asia_model.beliefs(evidence).problems for evidence in asia.queries(200, seed=3))


def test_numbers_blanks_and_wide_families_can_exclude_each_other(clinic_exact):
    [message] = clinic_exact.beliefs({"sex": "female", "hormone": None}).problems
    assert "sex = female and hormone not recorded" in message
    assert "age from" in clinic_exact.beliefs({"age": 21, "hormone": 10.5}).problems[0]
    table = pd.DataFrame(np.random.default_rng(0).random((2_000, 3)) < 0.3, columns=list("abc"))
    graph = nx.DiGraph((name, "any") for name in table)
    model = ngm.BayesianNetwork.fit(table.assign(any=table.any(axis=1)), graph)
    assert model.beliefs({"a": False, "b": False, "c": False, "any": True}).problems
    assert not model.beliefs({"a": False, "b": False, "any": True}).problems


def test_a_model_from_an_earlier_release_says_that_it_has_none():
    for path in (Path(__file__).parent / "stored" / "workspace-1").rglob("model.ngm"):
        model = ngm.load(path)
        with pytest.raises(ngm.InputError, match="Train it again"):
            model.query()["sex"].interval()
        answer = ngm.explain(model, "sex", {"pain": "severe"})
        assert 0 < answer.estimate < 1 and np.isnan(answer.low)


def test_a_rare_outcome_is_calibrated_overall_and_in_its_top_tenth():
    def draw(rows, seed):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["x", "y", "noise"])
        risk = 1 / (1 + np.exp(5.95 - table["x"] - 0.6 * table["y"]))
        return table.assign(died=rng.random(rows) < risk), risk

    (table, _), (unseen, risk) = draw(10_000, 0), draw(20_000, 1)
    assert 40 <= table["died"].sum() <= 60
    ours = ngm.NGM.fit(table, ngm.recover_graph(table)).predict(unseen, "died")[True]
    top = ours >= ours.quantile(0.9)
    # Fifty events pin a rate down to about 28% either way, and the top tenth's half of them to 40%.
    assert ours.mean() == pytest.approx(risk.mean(), rel=0.28)
    assert ours[top].mean() == pytest.approx(risk[top].mean(), rel=0.4)
    assert risk[top].mean() > 4 * risk.mean()
