"""What a caller of fit, query, predict, dependency and sample may rely on."""

from decimal import Decimal

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import ngm


def test_the_seed_decides_the_model(clinic_table, clinic_graph):
    table = clinic_table[:100]
    reports = []
    first = ngm.NGM.fit(table, clinic_graph, seed=3, on_progress=reports.append)
    assert first.to_bytes() == ngm.NGM.fit(table, clinic_graph, seed=3).to_bytes()
    other = ngm.NGM.fit(table, clinic_graph, seed=4)
    assert not first.predict(table, "smoker").equals(other.predict(table, "smoker"))
    assert reports[-1].fraction == 1
    assert sum(report.held_out_loss is not None for report in reports) > 5


def test_renumbering_a_category_changes_no_answer():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"payer": rng.choice([1, 2, 3, 4, 8, 9], 200)})
    table["cost"] = rng.normal(table["payer"] % 3)
    renumbered = table.replace({"payer": {1: 9, 9: 4, 4: 1}})
    graph = nx.Graph([("payer", "cost")])
    one, other = ngm.NGM.fit(table, graph), ngm.NGM.fit(renumbered, graph)
    assert one.query({"payer": 1})["cost"].mean == other.query({"payer": 9})["cost"].mean


def test_odd_columns_and_loose_names():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"Birth_Weight": rng.normal(size=120), "constant": 1, "empty": np.nan})
    table["copy"] = table["Birth_Weight"]
    table["patient_id"] = np.arange(120)
    table["one value"] = np.where(np.arange(120) == 0, 2.5, np.nan)
    graph = ngm.recover_graph(table)
    assert graph.has_edge("Birth_Weight", "copy")
    graph = nx.relabel_nodes(graph, {"Birth_Weight": "birth weight"})
    graph.add_edges_from([("patient_id", "copy"), ("empty", "copy")])
    model = ngm.NGM.fit(table, graph)
    assert set(model.variables) == set(table) - {"empty"}
    assert model.query({"copy": 1})["Birth_Weight"].mean == pytest.approx(1, abs=0.2)
    assert model.query()["constant"].probabilities[1] == 1
    assert model.sample(10)["constant"].eq(1).all()


def test_other_pandas_types_keep_their_values():
    rng = np.random.default_rng(0)
    age = rng.integers(0, 255, 300)
    table = pd.DataFrame(
        {
            "byte": age.astype("uint8"),
            "band": pd.cut(age, [-1, 100, 255]),
            "dose": rng.choice([0.1, 0.7], 300).astype("float32"),
            "level": rng.normal(size=300).round(1).astype("float32"),
            "price": [Decimal(int(cents)) / 100 for cents in rng.integers(900, size=300)],
            "sparse": pd.arrays.SparseArray(rng.integers(2, size=300) * age / 2, fill_value=0),
            "site": pd.Series(rng.choice(["a", "b"], 300)).astype(
                pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))
            ),
        }
    )
    model = ngm.NGM.fit(table, nx.Graph([("byte", "band")]))
    assert model.variables == list(table)
    assert model.query({"band": table["band"].max(), "dose": 0.1})["byte"].mean > 150
    assert model.predict(table, "band").notna().all(axis=None)
    rows = model.sample(50, {"byte": 260}, seed=0)
    assert (rows["byte"] == 260).all() and set(rows["site"]) == {"a", "b"}
    assert rows["level"].dtype == "float32" and rows["level"].equals(rows["level"].round(1))
    with pytest.raises(ngm.InputError, match="outside the data"):
        model.query({"byte": -2})


def test_one_typing_error_does_not_shift_another_group():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"group": ["a", "b"] * 200, "y": rng.normal([60, 80] * 200, 5)})
    table.loc[0, "y"] = 9_999
    model = ngm.NGM.fit(table, nx.DiGraph([("group", "y")]))
    assert model.query({"group": "b"})["y"].mean == pytest.approx(80, abs=1.5)
    assert model.sample(5_000, seed=0)["y"].max() < 150


def test_a_column_left_out_by_choice_stays_out_but_keeps_its_links(asia_table):
    table = asia_table[["smoke", "bronc", "dysp"]]
    schema = ngm.Schema.infer(table).with_kind("bronc", "left out")
    model = ngm.NGM.fit(table, nx.path_graph(table, nx.DiGraph), schema=schema)
    assert list(model.sample(5)) == ["smoke", "dysp"]
    counted = (table.query("smoke == 'yes'")["dysp"] == "yes").mean()
    answer = model.query({"smoke": "yes"})["dysp"].probabilities["yes"]
    assert answer == pytest.approx(counted, abs=0.02)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"graph": nx.Graph([("agee", "sex")])}, "'agee' .nearest: 'age'"),
        ({"graph": [("age", "sex")]}, "networkx"),
        ({"table": pd.DataFrame({"age": [1, 2]}), "graph": nx.Graph()}, "at least 20"),
        ({"table": "clinic.csv"}, "DataFrame"),
        ({"schema": {"age": "number"}}, "Schema"),
        ({"seed": -1}, "seed"),
        ({"device": "abacus"}, "device"),
    ],
)
def test_fit_names_what_is_wrong(clinic_table, clinic_graph, change, message):
    with pytest.raises(ngm.InputError, match=message):
        ngm.NGM.fit(**{"table": clinic_table, "graph": clinic_graph} | change)


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"weigth": 3_000}, "Nearest: 'weight'"),
        ({"sex": "m"}, "'female', 'male'"),
        ({"weight": 9_000}, "outside the data"),
        ({"weight": "heavy"}, "Use a number from"),
        ({"weight": np.inf}, "Use a number from"),
        ({"sex": ["male"]}, "single value"),
        ({"record_id": 7_000_001}, "left out"),
    ],
)
def test_query_names_what_is_wrong(clinic_exact, evidence, message):
    with pytest.raises(ngm.InputError, match=message):
        clinic_exact.query(evidence)


def test_findings_are_certain_and_their_order_is_irrelevant(clinic):
    one = clinic.query({"sex": "male", "weight": 3_127})
    assert (one["sex"].probabilities["male"], one["weight"].mean) == (1, 3_127)
    assert one["age"].mean == clinic.query({"weight": 3_127, "sex": "male"})["age"].mean


def test_numbers_match_their_closed_form(clinic):
    belief = clinic.query({"sex": "male", "age": 40})["weight"]
    assert belief.mean == pytest.approx(3_800, abs=40)
    assert belief.std == pytest.approx(300, rel=0.1)
    assert belief.quantile(0.9) == pytest.approx(3_800 + 1.2816 * 300, abs=70)
    assert belief.probabilities.sum() == pytest.approx(1)


def test_predict_agrees_with_query_and_ignores_the_target(clinic, clinic_table):
    frame = clinic_table[10:30].drop(columns="age").astype({"smoker": object})
    frame.loc[[11, 14], "smoker"] = None  # never blank in training, so unknown
    frame.loc[[12, 14], "weight"] = np.nan
    predicted = clinic.predict(frame, "pain")
    assert list(predicted) == ["none", "mild", "severe"]
    for index, row in frame.drop(columns=["pain", "record_id"]).iterrows():
        expected = clinic.query(row.to_dict())["pain"].probabilities
        assert predicted.loc[index].to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-5)
    assert list(clinic.predict(frame, "age")) == ["mean", "std"]
    assert clinic.predict(frame[:0], "age").empty


def test_predict_flags_a_row_and_scores_the_others(clinic):
    frame = pd.DataFrame({"sex": ["male", "other", "female"]})
    with pytest.warns(UserWarning, match="'1'.*'other'.*'female', 'male'"):
        predicted = clinic.predict(frame, "weight")
    assert predicted["mean"].isna().tolist() == [False, True, False]
    with pytest.raises(ngm.InputError, match="'Sex' as 'sex'"):
        clinic.predict(frame.rename(columns={"sex": "Sex"}), "weight")


def test_dependency_for_every_pairing(clinic):
    line = clinic.dependency("weight", on="age")
    assert np.polyfit(line.index, line["mean"], 1)[0] == pytest.approx(10, abs=1)
    assert (line["low"] < line["mean"]).all() and (line["mean"] < line["high"]).all()
    by_sex = clinic.dependency("weight", on="sex")["mean"]
    assert by_sex["male"] - by_sex["female"] == pytest.approx(400, abs=50)
    assert clinic.dependency("smoker", on="sex").loc["male", True] == pytest.approx(0.5, abs=0.04)
    severe = clinic.dependency("pain", on="age")["severe"]
    assert severe.iloc[0] < 0.02 < 0.8 < severe.iloc[-1]
    held = clinic.dependency("weight", on="age", evidence={"sex": "male"})
    assert (held["mean"] - line["mean"]).mean() == pytest.approx(200, abs=40)


def test_samples_look_like_the_table(clinic, clinic_table):
    rows = clinic.sample(2_000, seed=1)
    assert rows.dtypes.equals(clinic_table.drop(columns="record_id").dtypes)
    assert rows.equals(clinic.sample(2_000, seed=1))
    assert not rows.equals(clinic.sample(2_000, seed=2))
    assert set(rows["group"]) == {0, "01", ">=35, obese"}
    assert (rows["weight"] % 50 == 0).all() and rows["age"].between(20, 89).all()
    assert rows["hormone"].equals(rows["hormone"].round(2))
    assert rows["age"].corr(rows["weight"]) == pytest.approx(
        clinic_table["age"].corr(clinic_table["weight"]), abs=0.06
    )


def test_conditional_samples_agree_with_the_bars(clinic):
    evidence = {"pain": "severe", "weight": 3_200}
    rows, beliefs = clinic.sample(20_000, evidence, seed=0), clinic.query(evidence)
    assert (rows["pain"] == "severe").all() and (rows["weight"] == 3_200).all()
    assert rows["age"].mean() == pytest.approx(beliefs["age"].mean, abs=1.5)
    women = beliefs["sex"].probabilities["female"]
    assert (rows["sex"] == "female").mean() == pytest.approx(women, abs=0.03)


def test_sampling_with_everything_known(asia_model, asia_table):
    case = asia_table.iloc[0].to_dict()
    assert asia_model.sample(3, case).to_dict("records") == [case] * 3
    with pytest.raises(ngm.InputError, match="whole number of rows"):
        asia_model.sample(0)
