"""What the other kinds of model share with the NGM, and comparing them."""

import functools
import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import ngm
from ngm.analysis.splits import hold_out
from truth import asia

QUICK = ngm.PublishedOptions(epochs=(2, 20))
FITS = {
    "bayesian": ngm.BayesianNetwork.fit,
    "understudy": ngm.Understudy.fit,
    "published": ngm.PublishedNGM.fit,
}


@pytest.fixture(scope="module")
def models(clinic_table, clinic_graph):
    return {name: fit(clinic_table[:450], clinic_graph) for name, fit in FITS.items()}


@pytest.fixture(params=FITS)
def model(request, models):
    return models[request.param]


def test_numbers_and_blanks(model):
    men, women = (model.query({"sex": sex, "age": 55}) for sex in ("male", "female"))
    assert men["weight"].mean - women["weight"].mean == pytest.approx(400, abs=150)
    assert women["hormone"].not_recorded < 0.25 < 0.75 < men["hormone"].not_recorded
    assert model.query({"hormone": None})["sex"].probabilities["male"] > 0.75
    assert model.dependency("pain", on="age")["severe"].diff(40).iloc[-1] > 0.4


def test_without_findings_the_bars_are_the_tables(model, clinic_table):
    assert model.query()["smoker"].probabilities[True] == pytest.approx(
        clinic_table["smoker"][:450].mean(), abs=0.002
    )


def test_samples_have_the_tables_types_and_the_evidence(model, clinic_table):
    rows = model.sample(300, {"sex": "female", "age": 30}, seed=0)
    assert rows.dtypes.equals(clinic_table.drop(columns="record_id").dtypes)
    assert rows.equals(model.sample(300, {"sex": "female", "age": 30}, seed=0))
    assert (rows["age"] == 30).all() and (rows["weight"] % 50 == 0).all()
    assert rows["weight"].mean() == pytest.approx(3_300, abs=150)
    case = rows.iloc[0].to_dict()
    assert model.sample(2, case).equals(rows.iloc[[0, 0]].reset_index(drop=True))


def test_a_saved_model_gives_the_same_answers(model, clinic_table):
    loaded = ngm.load(io.BytesIO(model.to_bytes()))
    assert type(loaded) is type(model) and loaded.to_bytes() == model.to_bytes()
    assert loaded.predict(clinic_table[:50], "age").equals(model.predict(clinic_table[:50], "age"))


@pytest.mark.parametrize(
    "fit",
    [
        ngm.BayesianNetwork.fit,
        functools.partial(ngm.Understudy.fit, structure="cor"),
        functools.partial(ngm.PublishedNGM.fit, options=QUICK),
    ],
    ids=FITS,
)
def test_the_smallest_and_oddest_table(fit):
    table = pd.DataFrame({"x": np.arange(20.0) / 3, "same": 1, 7: ["a", "b"] * 10})
    table["lone"] = np.where(np.arange(20) == 0, 2.5, np.nan)
    reports = []
    model = fit(table, nx.path_graph(table, nx.DiGraph), on_progress=reports.append)
    assert reports[-1].fraction == 1
    assert model.query({"x": 2})["same"].probabilities[1] == pytest.approx(1)
    assert model.sample(30, seed=0)[["x", "same", 7]].notna().all(axis=None)


def test_compare_matches_closed_forms():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.random(40_000) < 0.5})
    table["b"] = table["a"] ^ (rng.random(40_000) < 0.1)
    graphs = {"apart": nx.DiGraph(), "joined": nx.DiGraph([("a", "b")])}
    fitted = {name: ngm.BayesianNetwork.fit(table[:20_000], g) for name, g in graphs.items()}
    result = ngm.compare(fitted, table[20_000:])
    given_the_other = -(0.1 * np.log(0.1) + 0.9 * np.log(0.9))
    # Half of the questions hide one value, and half hide both.
    expected = [(given_the_other + 2 * np.log(2)) / 3, np.log(2)]
    assert list(result.index) == ["joined", "apart"]
    assert result["log_loss"].tolist() == pytest.approx(expected, abs=0.005)
    assert result["base_loss"].tolist() == pytest.approx([np.log(2)] * 2, abs=0.001)
    assert result["clearly_behind"].tolist() == [False, True]
    assert result["violation"].tolist() == pytest.approx([np.nan, 0], nan_ok=True)


def test_models_that_obey_their_graph_show_no_violation(asia_table, asia_model):
    exact = {
        "exact": asia_model,
        "learned": asia_model.with_learned_messages(),
        "bayesian": ngm.BayesianNetwork.fit(asia_table, asia.graph),
    }
    assert (ngm.compare(exact, asia.sample(500, seed=9))["large_violation"] < 1e-6).all()


def test_compare_skips_unseen_states_and_names_what_is_wrong(models, clinic_table, asia_model):
    one, rows = {"bayesian": models["bayesian"]}, clinic_table[450:600]
    with pytest.warns(UserWarning, match="150 value.s. in 'group'"):
        unseen = ngm.compare(one, rows.assign(group="new"))
    unknown = ngm.compare(one, rows.assign(group=None))
    assert unseen["log_loss"].tolist() == pytest.approx(unknown["log_loss"].tolist())
    with pytest.raises(ngm.InputError, match="different rows or columns"):
        ngm.compare(one | {"asia": asia_model}, rows)
    with pytest.raises(ngm.InputError, match=r"lack the column.*'age'"):
        ngm.compare(one, rows.drop(columns="age"))


def test_copies_are_held_out_together_but_common_patterns_are_not(clinic_table, asia_table):
    table = pd.concat([clinic_table, clinic_table[:300]]).assign(record_id=range(3_300))
    seen, unseen = hold_out(table, ngm.Schema.infer(table))
    assert len(seen) + len(unseen) == 3_300
    assert not set(seen.index) & set(unseen.index)
    assert len(hold_out(asia_table, ngm.Schema.infer(asia_table))[1]) == 1_000


def test_holding_out_leaves_every_column_a_value():
    table = pd.DataFrame(np.where(np.eye(100, 30), 1, np.nan)).assign(x=np.arange(100) / 7)
    seen, unseen = hold_out(table, ngm.Schema.infer(table))
    assert seen.notna().any().all() and len(unseen) > 5
