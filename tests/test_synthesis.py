"""Synthetic rows: their agreement with the bars, their rules, their files, and their check."""

import io
import tracemalloc

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import stats

import ngm
from truth import asia

LABELS = ['=HYPERLINK("x")', "{=1+1}", "<img src=x>"]
pytestmark = pytest.mark.filterwarnings("ignore:Lack of overlap")


@pytest.fixture(scope="module")
def ward():
    rng, rows = np.random.default_rng(0), 10_000
    height = rng.normal(170, 9, rows).round()
    weight = (rng.normal(26, 4, rows) * height**2 / 1e4).round(1)
    systolic = rng.normal(130, 18, rows).round()
    admitted = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, rows), "D")
    died = np.isin(np.arange(rows), np.argsort(systolic + rng.normal(0, 25, rows))[:50])
    label = rng.choice(LABELS, rows).astype(object)
    label[0] = "One patient's own"
    return pd.DataFrame(
        {
            "patient_id": np.arange(rows) + 9_000_000,
            "height": height.astype(int),
            "weight": weight,
            "bmi": (1e4 * weight / height**2).round(1),
            "systolic": systolic,
            "diastolic": np.minimum(
                systolic - 1, (0.4 * systolic + rng.normal(40, 14, rows)).round()
            ),
            "admitted": admitted.strftime("%Y-%m-%d"),
            "died": died,
            "death_date": (admitted + pd.to_timedelta(rng.integers(1, 60, rows), "D")).where(died),
            "label": label,
        }
    )


@pytest.fixture(scope="module")
def model(ward):
    model = ngm.load(io.BytesIO(ngm.NGM.fit(ward, ngm.recover_graph(ward)).to_bytes()))
    assert model.messages == "learned"
    return model


def assert_obeys(rows):
    assert (rows["diastolic"] < rows["systolic"]).all()
    assert rows["death_date"].notna().equals(rows["died"])
    assert not (rows["death_date"] <= pd.to_datetime(rows["admitted"])).any()
    assert ((rows["bmi"] - 1e4 * rows["weight"] / rows["height"] ** 2).abs() < 0.1).all()


def assert_agrees(rows, beliefs, gap):
    for name, belief in beliefs.items():
        values = rows[name].dropna()
        assert 1 - len(values) / len(rows) == pytest.approx(belief.not_recorded, abs=gap)
        if not belief.is_number:
            shares = values.value_counts(normalize=True).reindex(list(belief.values), fill_value=0)
            assert shares.tolist() == pytest.approx(belief.bars, abs=gap)
        elif pd.api.types.is_numeric_dtype(values) and len(values) > 1_000:
            assert values.mean() == pytest.approx(belief.mean, abs=10 * gap * belief.std + 1e-9)


def test_rules_that_hold_in_every_row_are_proposed(model):
    assert {
        "bmi = 10000 × weight / height²",
        "diastolic < systolic",
        "admitted < death_date",
        "If died is False, death_date is not recorded",
    } <= set(map(str, model.rules))
    assert not any("label" in rule.columns for rule in model.rules)


def test_rows_look_like_the_source_and_keep_a_rare_rate(model, ward):
    rows = model.sample(100_000, seed=0)
    assert rows.dtypes.equals(ward.drop(columns="patient_id").dtypes)
    assert rows["weight"].round(1).equals(rows["weight"]) and set(rows["label"]) == set(LABELS)
    assert rows["admitted"].str.fullmatch(r"202[012]-\d\d-\d\d").all()
    assert_obeys(rows)
    assert_agrees(rows, model.query(), 0.004)
    low, high = stats.binomtest(50, 10_000).proportion_ci()
    assert low < rows["died"].mean() < high
    assert rows["systolic"][rows["died"]].mean() < 115


@pytest.mark.parametrize(
    "evidence",
    [
        {"died": True},
        {"systolic": ngm.Between(150, None), "label": ngm.Not(LABELS[0])},
        {"admitted": ngm.Between("2021-01-01", "2021-06-30"), "height": 180},
    ],
)
def test_rows_under_evidence_agree_with_the_bars(model, evidence):
    rows = model.sample(100_000, evidence, seed=0)
    assert_obeys(rows)
    beliefs = model.query(evidence)
    del beliefs["death_date"]  # the rule knows better than the bar
    assert_agrees(rows, beliefs, 0.012)


def test_evidence_on_a_computed_column_moves_its_inputs(model):
    exact, ranged = (model.sample(500, {"bmi": own}, 0) for own in (31, ngm.Between(18, 20)))
    assert (exact["bmi"] == 31).all() and ranged["bmi"].between(18, 20).all()
    assert_obeys(pd.concat([exact, ranged], ignore_index=True))


@pytest.mark.parametrize("items", [3, 5])
def test_a_score_keeps_its_effects(items):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 4, (2_000, items)))
    table = table.assign(total=table.sum(axis=1), ill=table.sum(axis=1) >= 2 * items)
    graph = nx.DiGraph([*((item, "total") for item in range(items)), ("total", "ill")])
    rows = ngm.BayesianNetwork.fit(table, graph, bins=20).sample(5_000, {"ill": True}, 0)
    assert (rows[list(range(items))].sum(axis=1) == rows["total"]).all()
    assert (rows["total"] >= 2 * items).mean() > 0.99


@pytest.mark.parametrize("deaths", [3, 10, 40])
def test_the_dead_keep_their_rate_and_their_secrets(deaths, tmp_path):
    rng, died = np.random.default_rng(0), np.arange(2_000) < deaths
    admitted = pd.Series(pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, 2_000), "D"))
    dates = (admitted + pd.Timedelta(days=9)).dt.strftime("%Y-%m-%d 10:00:00+01").where(died)
    causes = pd.Series(["Kuru", *["a", "b"] * 999, "a"], dtype="category")
    own = pd.Series([f"cause {at}" if at > 3 else "common" for at in range(2_000)]).where(died)
    table = pd.DataFrame(
        {"admitted": admitted, "died": died, "date": dates, "z": causes, "own": own}
    )
    model = ngm.BayesianNetwork.fit(table, nx.DiGraph([("died", "own")]))
    ngm.write_sample(tmp_path / "rows.parquet", model, 50_000, {"z": ngm.Not("b")}, 0)
    rows = pd.read_parquet(tmp_path / "rows.parquet")
    assert rows["died"].mean() == pytest.approx(deaths / 2_000, rel=0.25)
    assert rows["date"].notna().equals(rows["died"] & (deaths >= 5))
    assert not any(
        word in (tmp_path / "rows.parquet").read_bytes() for word in (b"Kuru", b"cause ")
    )
    assert (rows["own"][rows["died"]] == "common").mean() == pytest.approx(
        min(1, 4 / deaths), abs=0.12
    )
    assert model.sample(20, {"date": ngm.Not(None)}, 0)["died"].all() or deaths < 5


def test_the_users_rules_replace_the_proposed_ones(model):
    rules = [ngm.Ordering("weight", "systolic"), ngm.Implication("label", LABELS[1], "died", False)]
    rows = model.sample(20_000, seed=0, rules=rules)
    assert (rows["weight"] < rows["systolic"]).all()
    assert not rows["died"][rows["label"] == LABELS[1]].any()
    assert (rows["diastolic"] >= rows["systolic"]).any()
    for rule, words in [
        (ngm.Ordering("height", "bmi"), "Almost no row obeys the rule 'height < bmi'"),
        (ngm.Ordering("label", "bmi"), "holds labels"),
        (ngm.Ordering("Height", "bmi"), "Nearest: 'height'"),
        (ngm.Implication("died", "maybe", "bmi", None), "cannot be 'maybe'"),
    ]:
        with pytest.raises(ngm.InputError, match=words):
            model.sample(100, rules=[rule])


@pytest.mark.parametrize(
    ("evidence", "do"),
    [
        ({}, {}),
        ({"asia": "yes", "tub": "yes", "smoke": "no", "dysp": ngm.Not("yes")}, {}),
        ({"xray": "yes"}, {"either": "no"}),
    ],
)
def test_exact_rows_agree_with_the_bars(asia_model, evidence, do):
    rows = asia_model.sample(100_000, evidence, seed=0, do=do)
    assert_agrees(rows, asia_model.query(evidence, do), 0.006)


def test_the_sampler_keeps_the_graphs_independences():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.normal(size=(1_000, 6)) + 2 * rng.normal(size=(1_000, 1)), columns=list("abcdef")
    )
    graph = nx.DiGraph([*((cause, "e") for cause in "abcd"), ("a", "b")])
    model = ngm.NGM.fit(table, graph)
    assert model.messages == "learned"
    free, held = (model.sample(20_000, own, 0).corr() for own in ({}, {"e": 0}))
    assert free.loc["a", "b"] == pytest.approx(0.8, abs=0.1)  # 0.72 to 0.75 over seeds
    assert free.loc[["c", "d", "f"], "a"].abs().max() < 0.03 and abs(held.loc["a", "f"]) < 0.03
    assert model.sample(20_000, do={"b": 3}, seed=0)["a"].mean() == pytest.approx(
        table["a"].mean(), abs=0.1
    )


def test_each_format_holds_the_same_rows_and_runs_no_formula(model, tmp_path):
    rows = model.sample(3_000, seed=1)
    for suffix in ("csv", "parquet", "xlsx"):
        ngm.write_sample(tmp_path / f"rows.{suffix}", model, 3_000, seed=1)
    assert pd.read_parquet(tmp_path / "rows.parquet").astype(rows.dtypes).equals(rows)
    written = pd.read_csv(tmp_path / "rows.csv", parse_dates=["death_date"])
    assert_obeys(written)
    assert set(written["label"]) == {"'" + LABELS[0], *LABELS[1:]}
    sheet = openpyxl.load_workbook(tmp_path / "rows.xlsx").active
    assert {cell.data_type for cell in sheet["I"]} == {"s"}
    assert pd.read_excel(tmp_path / "rows.xlsx").astype(rows.dtypes).equals(rows)
    for name, count, words in (
        ("a.xls", 5, "End the file's name"),
        ("a.xlsx", 2**20, "Excel holds"),
    ):
        with pytest.raises(ngm.InputError, match=words):
            ngm.write_sample(tmp_path / name, model, count)
    assert len(list(tmp_path.iterdir())) == 3


def test_mixed_labels_go_to_parquet_in_flat_memory(clinic_exact, tmp_path):
    peaks = []
    for rows in (85_000, 245_000):
        tracemalloc.start()
        ngm.write_sample(tmp_path / "rows.parquet", clinic_exact, rows)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    written = pd.read_parquet(tmp_path / "rows.parquet")
    assert len(written) == 245_000 and set(written["group"]) == {"0", "01", ">=35, obese"}
    assert peaks[1] < 1.3 * peaks[0]


def test_the_check_tells_fresh_rows_from_copies_and_from_shuffled_columns(clinic_table):
    training, holdout, fresh = (clinic_table[at : at + 1_000] for at in (0, 1_000, 2_000))
    shuffled = fresh.apply(lambda own: own.sample(frac=1, random_state=len(own.name)).to_numpy())
    good, copied, broken = (
        ngm.check_synthetic(rows, training, holdout, outcome="pain")
        for rows in (fresh, training, shuffled)
    )
    assert good.detection_auc == pytest.approx(0.5, abs=0.05) and broken.detection_auc > 0.75
    assert good.nearer_to_training == pytest.approx(0.5, abs=0.05) and good.synthetic.copies < 0.05
    assert copied.nearer_to_training > 0.95 and copied.synthetic.copies == 1
    assert broken.association_gap > 3 * good.association_gap
    losses = [own.usefulness.scores["Synthetic rows"]["log_loss"] for own in (good, broken)]
    assert losses[0] == pytest.approx(good.usefulness.scores["Real rows"]["log_loss"], abs=0.05)
    assert losses[1] == pytest.approx(good.usefulness.scores["Base rate"]["log_loss"], abs=0.05)

    page = ngm.fidelity_html(copied, "<b>title</b>")
    assert "lie closer to the training rows" in page and "&lt;b&gt;title" in page
    assert "Significance tests" in page and "anonym" not in page
    assert "No sign of copying" not in page and "easy to tell" in ngm.fidelity_html(broken)
    assert "hard to tell from real ones. No sign of copying" in ngm.fidelity_html(good)


def test_associations_are_cramers_v():
    table = asia.sample(20_000, 0)[["smoke", "bronc", "dysp"]]
    found = ngm.check_synthetic(table[:50], table, table[:50]).associations["real"]
    expected = stats.contingency.association(pd.crosstab(table["bronc"], table["dysp"]))
    assert found[1][2] == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["25/12/2021", "3/4/2021"], ["2021-12-25", "2021-04-03"]),
        (["12/25/2021 8:05", "3/4/2021 14:30"], ["2021-12-25 08:05", "2021-03-04 14:30"]),
        (["03-Apr-2021", "25-Dec-2021"], ["2021-04-03", "2021-12-25"]),
        (
            ["Dec 25, 2021 3:10 PM", "April 3, 2021 9:00 AM"],
            ["2021-12-25 15:10", "2021-04-03 09:00"],
        ),
        (["25DEC2021", "03APR2021"], ["2021-12-25", "2021-04-03"]),
        (["20211225", "20210403"], ["2021-12-25", "2021-04-03"]),
        (["20211225", "20219999"], [20211225, 20219999]),
        (["03/04/2021", "05/06/2021"], ["03/04/2021", "05/06/2021"]),
    ],
)
def test_dates_are_read_only_where_their_order_is_clear(written, read):
    table = ngm.read_table(
        io.BytesIO("\n".join(["a,seen", *(f'1,"{d}"' for d in written), "2,"]).encode())
    )
    assert table["seen"].dropna().tolist() == read and len(table) == 3
