"""Missing codes, renamed and pooled states, dates and row weights, from the file to the answer."""

import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ngm
from ngm.tables.column import POOL

ROWS = 2_000
rng = np.random.default_rng(0)
counted = ngm.BayesianNetwork.fit


def with_codes(values, *codes):
    values = np.array(values, dtype=float)
    values[: 20 * len(codes)] = np.repeat(codes, 20)
    return values


@pytest.mark.parametrize(
    ("name", "values", "codes"),
    [
        ("birthweight", rng.normal(3_300, 550, ROWS).round(), [9_999]),
        ("bmi", rng.normal(27, 5, ROWS).round(1), [99.9]),
        ("weeks", rng.integers(24, 43, ROWS), [98, 99]),
        ("income", rng.lognormal(10, 0.5, ROWS).round(), [-9, -1]),
        ("base excess", rng.normal(0, 4, ROWS).round(), [-999]),
        ("cigarettes", rng.integers(0, 41, ROWS) * (rng.random(ROWS) < 0.3), [77, 99]),
        ("stay", rng.integers(0, 30, 300), [-1]),
        ("drinks", rng.integers(0, 30, 300), [-9, -2, -1]),
        ("Cholesterol", rng.normal(220, 40, ROWS).round(), [0]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_codes_that_stand_apart_are_proposed(name, values, codes):
    column = ngm.Schema.infer(pd.DataFrame({name: with_codes(values, *codes)}))[name]
    assert (column.kind, column.missing) == ("number", tuple(codes))


@given(st.integers(0, 10_000), st.sampled_from([40, 300, 5_000]))
def test_real_values_that_look_like_codes_are_kept(seed, rows):
    own = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": own.normal(70, 12, rows).round().clip(18, 99),
            "saturation": (99 - own.exponential(3, rows)).round(),
            "pulse": own.normal(75, 8, rows).round(),
            "change": own.normal(8, 4, rows).round(),
            "dose": own.integers(50, 100, rows) * (own.random(rows) < 0.5),
            "weight gain": own.integers(0, 30, rows),
        }
    )
    assert not any(column.missing for column in ngm.Schema.infer(table).columns)


def test_a_code_is_no_weight_in_answers_predictions_or_samples():
    smoker = rng.random(ROWS) < 0.4
    grams = with_codes(rng.normal(3_400 - 300 * smoker, 400).round(), 9_999).astype(int)
    table = pd.DataFrame({"smoker": smoker, "grams": grams})
    model = counted(table, nx.DiGraph([("smoker", "grams")]))
    belief = model.query()["grams"]
    assert belief.mean == pytest.approx(grams[20:].mean(), abs=2)
    assert belief.not_recorded == pytest.approx(0.01, abs=1e-3)
    blank = model.predict(pd.DataFrame({"grams": [9_999, None]}), "smoker")
    assert blank.iloc[0].equals(blank.iloc[1].rename(0))
    assert model.sample(2_000, seed=0)["grams"].max() < 6_000
    with pytest.raises(ngm.InputError, match="code for not recorded"):
        model.query({"grams": 9_999})
    kept = ngm.Schema.infer(table).with_missing("grams", [])
    assert counted(table, model.graph, schema=kept).query()["grams"].not_recorded == 0


def test_renamed_and_merged_states_hold_through_every_use(tmp_path):
    payer = rng.choice([1, 2, 3, 4, 8, 9], ROWS)
    table = pd.DataFrame({"payer": payer, "ill": rng.random(ROWS) < np.where(payer < 3, 0.6, 0.2)})
    names = {1: "public", 2: "public", 3: "private", 4: "self", 8: "other"}
    schema = ngm.Schema.infer(table).with_states("payer", names).with_missing("payer", [9])
    schema.with_states("payer", {"self": "other"}).save(tmp_path / "schema.json")
    graph = nx.DiGraph([("payer", "ill")])
    counted(table, graph, schema=ngm.Schema.load(tmp_path / "schema.json")).save(tmp_path / "a.ngm")
    model, rate = ngm.load(tmp_path / "a.ngm"), table["ill"][payer < 3].mean()
    assert list(model.query()["payer"].values) == ["public", "private", "other"]
    for finding in ("public", 2):
        answer = ngm.explain(model, "ill", {"payer": finding}, table=table)
        assert answer.estimate == pytest.approx(rate, abs=0.01)
        assert (answer.matches.rows, answer.matches.rate) == ((payer < 3).sum(), rate)
    assert ngm.score_rows(model, table, "ill")["estimate"].nunique() == 4
    assert set(model.sample(500, seed=0)["payer"].dropna()) == {"public", "private", "other"}
    assert "1 → public" in ngm.report_html(model, table)
    assert schema.with_states("payer", {}).applied_to(table)["payer"].states == (1, 2, 3, 4, 8)
    with pytest.raises(ngm.InputError, match="how the table writes another value"):
        ngm.Schema.infer(table).with_states("payer", {1: 2, 2: 1})


def test_renumbering_codes_changes_no_answer():
    payer = rng.choice([1, 2, 3, 4, 8, 9], 300)
    table = pd.DataFrame({"payer": payer, "ill": rng.random(300) < payer / 10})
    renumbered = table.replace({"payer": {1: 9, 9: 1, 2: 4, 4: 2}})
    graph = nx.DiGraph([("payer", "ill")])
    first, second = (counted(own, graph).predict(own, "ill") for own in (table, renumbered))
    assert first.to_numpy() == pytest.approx(second.to_numpy())


def test_800_levels_are_pooled_visibly():
    towns = np.concatenate([np.arange(800), rng.zipf(1.2, 20_000) % 800])
    table = pd.DataFrame({"town": [f"town {n}" for n in towns], "ill": towns % 2 == 0})
    schema, rows = ngm.Schema.infer(table), table["town"].value_counts()
    assert len(schema["town"].states) <= 201 and schema["town"].states[-1] == POOL
    assert f"{len(schema['town'].pooled)} rare values pooled" in schema.notes[0]
    model = counted(table, nx.DiGraph([("town", "ill")]))
    share = rows[list(schema["town"].pooled)].sum() / len(table)
    assert model.query()["town"].probabilities[POOL] == pytest.approx(share, abs=1e-3)
    scored = ngm.score_rows(model, pd.DataFrame({"town": [rows.index[-1], "Atlantis"]}), "ill")
    assert scored["estimate"].notna().tolist() == [True, False]


def test_odd_columns_are_named_and_people_stay_out_of_the_model():
    people = rng.integers(40, size=300)
    table = pd.DataFrame(
        {
            "CASEID": people,
            "Last name": [f"Nameson{n}" for n in people],
            "address": [f"{n} Secret Street" for n in people],
            "NHS number": 4_000_000_000 + 7_919 * people,
            "reach": [f"07700 9000{n:02}" for n in people],
            "DOB": [f"{1940 + n}-01-02" for n in people],
            "age": (age := rng.integers(20, 90, 300)),
            "age again": age,
            "has phone": rng.choice(["yes", "no"], 300),
            "site": "north",
            "nothing": np.nan,
        }
    )
    schema = ngm.Schema.infer(table)
    assert [c.name for c in schema.modelled] == ["age", "age again", "has phone", "site"]
    for words in ("'age again': An exact copy of 'age'", "'site': The same", "'nothing' is left"):
        assert words in " ".join(schema.notes)
    model = ngm.NGM.fit(
        table, nx.compose(ngm.recover_graph(table), nx.Graph([("Last name", "age")]))
    )
    assert b"Nameson" not in model.to_bytes() and b"Secret" not in model.to_bytes()
    assert list(model.sample(5)) == model.variables


@pytest.mark.parametrize("kind", ["str", "datetime64[s]"])
def test_a_placeholder_is_no_date(kind):
    days = pd.Series([*(f"2021-03-{n:02}" for n in range(1, 29)), "9999-12-31", "1900-01-01"])
    table = pd.DataFrame({"left": days.astype(kind)})
    assert (
        ngm.Schema.infer(table).cleaned(table)["left"].isna().tolist() == [False] * 28 + [True] * 2
    )


def test_an_order_of_dates_that_no_cell_settles_is_asked_about():
    days = [f"{1 + n % 12:02}/{1 + n % 3:02}/2021" for n in range(58)] + ["03/04/2021", ""]
    text = "seen,n\n" + "".join(f"{day},{n % 2}\n" for n, day in enumerate(days))
    table = ngm.read_table(io.BytesIO(text.encode()))
    schema, graph = ngm.Schema.infer(table), nx.DiGraph([("n", "seen")])
    assert "does the day or the month come first?" in schema["seen"].reason
    with pytest.raises(ngm.InputError, match="day or the month first"):
        counted(table, graph)
    for order, meant in [("day, month, year", "2021-04-03"), ("month, day, year", "2021-03-04")]:
        assert schema.with_date_order("seen", order).cleaned(table)["seen"][58] == meant
    model = counted(table, graph, schema=schema.with_date_order("seen", "day, month, year"))
    assert model.sample(200, seed=0)["seen"].dropna().between("2021-01-01", "2021-04-03").all()
    assert ngm.score_rows(model, table, "n")["estimate"].notna().all()
    answer = ngm.explain(model, "seen", {"n": 0})
    assert answer.outcome.words(answer.estimate).startswith("2021-0")
    both = ngm.read_table(io.BytesIO(b"a,b\n03/04/2021,25/12/2021\n"))
    assert both["a"][0] == "2021-04-03"


def test_counted_rows_give_the_model_of_the_rows_written_out(asia_table):
    counts = asia_table.value_counts().rename("n").reset_index()
    schema, graph = (
        ngm.Schema.infer(counts).with_weight("n", "count"),
        nx.DiGraph([("smoke", "lung")]),
    )
    model = counted(counts, graph, schema=schema)
    expected = counted(asia_table, graph).query({"lung": "yes"})["smoke"]
    assert model.query({"lung": "yes"})["smoke"].bars == pytest.approx(expected.bars)
    assert model.query({"lung": "yes"})["smoke"].bounds()[0] == pytest.approx(
        expected.bounds()[0], abs=0.01
    )
    assert set(ngm.recover_graph(counts, schema=schema).edges) == set(
        ngm.recover_graph(asia_table).edges
    )
    with pytest.raises(ngm.InputError, match=r"row 1 holds '1\.5'"):
        counted(counts.assign(n=1.5), graph, schema=schema)


@pytest.fixture(scope="module")
def case_control():
    """All who are ill, and one in twenty of the others. Smokers' risk is 9%, the others' 3%."""
    own = np.random.default_rng(1)
    smoker = own.random(40_000) < 0.3
    ill = own.random(40_000) < np.where(smoker, 0.09, 0.03)
    table = pd.DataFrame({"smoker": smoker, "ill": ill, "w": np.where(ill, 1, 20.0)})
    table["age"] = own.normal(50 + 10 * ill, 8).round()
    table = table[ill | (own.random(40_000) < 0.05)]
    return table, ngm.Schema.infer(table).with_weight("w")


@pytest.mark.parametrize("kind", ["exact", "learned", "bayesian"])
def test_survey_weights_give_the_populations_rates(case_control, kind):
    table, schema = case_control
    graph = ngm.recover_graph(table, "tabu" if kind == "bayesian" else "ci", schema=schema)
    model = (counted if kind == "bayesian" else ngm.NGM.fit)(table, graph, schema=schema)
    model = model.with_learned_messages() if kind == "learned" else model
    for smoker, risk in [(True, 0.09), (False, 0.03)]:
        answer = ngm.explain(model, "ill", {"smoker": smoker}, table=table)
        assert [answer.estimate, answer.matches.rate] == pytest.approx([risk] * 2, rel=0.15)
        assert answer.low < risk < answer.high < 1.6 * risk
    assert model.query()["age"].mean == pytest.approx(50.48, abs=0.5)
    assert model.sample(20_000, seed=0)["ill"].mean() == pytest.approx(0.048, abs=0.007)


def test_validation_under_weights_scores_the_population(case_control):
    table, schema = case_control
    found = ngm.validate(table, "ill", "tabu", fit=counted, schema=schema)
    assert found.predictions.drop(columns="fold").mean().between(0.04, 0.058).all()


def test_a_link_that_a_balanced_design_hides_is_recovered():
    table = pd.DataFrame({"a": np.tile([0, 0, 1, 1], 200), "b": np.tile([0, 1], 400)})
    table["w"] = np.where(table["a"] == table["b"], 4.0, 1.0)
    assert ngm.recover_graph(table, schema=ngm.Schema.infer(table).with_weight("w")).has_edge(
        "a", "b"
    )
