"""Findings that leave several values open, against counts, enumeration and closed forms."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import ngm
from ngm import Between, Not, OneOf
from ngm.workspace.projects import Project
from ngm.workspace.records import Case


@pytest.mark.parametrize(
    ("evidence", "rows"),
    [
        ({"age": Between(60, 70)}, "60 <= age <= 70"),
        ({"age": Between(None, 33), "sex": "male"}, "age <= 33 and sex == 'male'"),
        ({"weight": Between(4_000, np.inf)}, "weight >= 4000"),
        (
            {"pain": Not("none"), "weight": Between(3_025, 3_800)},
            "pain != 'none' and 3025 <= weight <= 3800",
        ),
        ({"pain": Between("mild", None)}, "pain != 'none'"),
        ({"hormone": Not(None)}, "hormone == hormone"),
        (
            {"hormone": OneOf(None), "pain": OneOf(["none", "mild"])},
            "sex == 'male' and pain != 'severe'",
        ),
    ],
)
def test_answers_match_the_rows_that_meet_the_findings(clinic, clinic_table, evidence, rows):
    beliefs, matching = clinic.query(evidence), clinic_table.query(rows)
    error = 3 / np.sqrt(len(matching))  # in standard deviations
    for name in ("age", "weight"):
        assert beliefs[name].mean == pytest.approx(
            matching[name].mean(), abs=error * clinic_table[name].std()
        )
    male = (matching["sex"] == "male").mean()
    assert beliefs["sex"].probabilities["male"] == pytest.approx(male, abs=error / 2)
    reordered = clinic.query(dict(reversed(evidence.items())))
    assert all(
        reordered[name].probabilities.equals(beliefs[name].probabilities) for name in beliefs
    )

    drawn = clinic.sample(600, evidence, seed=0)
    assert len(drawn.query(rows)) >= (590 if "hormone" in evidence else 600)
    assert drawn["age"].mean() == pytest.approx(beliefs["age"].mean, abs=3)
    assert (drawn["weight"] % 50 == 0).all()


def test_a_range_stays_inside_its_ends_and_keeps_the_columns_bars(clinic_exact):
    hormone = clinic_exact.query({"hormone": Between(4.03, 4.11)})["hormone"]
    assert 4.03 <= hormone.quantile(0) <= hormone.mean <= hormone.quantile(1) <= 4.11 + 1e-9
    assert hormone.values == clinic_exact.query()["hormone"].values
    assert (
        clinic_exact.sample(300, {"hormone": Between(4.03, 4.11)}, 0)["hormone"]
        .between(4.03, 4.11)
        .all()
    )


@pytest.mark.parametrize(("signs", "error"), [(4, 1e-6), (10, 0.002), (14, 0.002)])
def test_sets_equal_the_closed_form_of_naive_bayes(signs, error):
    rng = np.random.default_rng(0)
    ill = rng.random(3_000) < 0.3
    table = pd.DataFrame({n: rng.binomial(3, 0.45 + 0.1 * ill) for n in range(signs)}).assign(
        ill=ill
    )
    model = ngm.BayesianNetwork.fit(
        table, nx.DiGraph(("ill", n) for n in range(signs)), smoothing=1
    )
    joint = []
    for state, rows in table.groupby("ill"):
        chances = [((rows[n] != n % 4).sum() + 3) / (len(rows) + 4) for n in range(signs)]
        joint.append(((ill == state).sum() + 1) * np.prod(chances))
    answer = model.query({n: Not(n % 4) for n in range(signs)})["ill"].probabilities[True]
    assert answer == pytest.approx(joint[1] / sum(joint), abs=error)


def test_a_curve_with_a_range_is_the_query_at_each_point(clinic_exact):
    evidence = {"weight": Between(3_500, 4_000)}
    curve = clinic_exact.dependency("age", "sex", evidence)
    for sex in curve.index:
        expected = clinic_exact.query(evidence | {"sex": sex})["age"].mean
        assert curve["mean"][sex] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"age": Between(70, 60)}, "lower end first"),
        ({"age": Between(200, 300)}, "No row of the data has 'age' 200 to 300"),
        ({"age": Between(60.2, 60.8)}, "No row"),
        ({"age": Between("old", None)}, "Give a number"),
        ({"age": Not(50)}, "a range"),
        ({"sex": Between("female", "male")}, "no order"),
        ({"sex": Not("female", "male")}, "No row"),
        ({"sex": OneOf(None)}, "No row of the data has 'sex' not recorded"),
        ({"pain": OneOf("mild", "awful")}, "cannot be 'awful'"),
    ],
)
def test_problems_are_named(clinic_exact, evidence, message):
    with pytest.raises(ngm.InputError, match=message):
        clinic_exact.query(evidence)


def test_a_project_keeps_every_kind_of_finding(tmp_path, asia_table):
    project = Project.create(tmp_path, "asia", asia_table)
    kinds = [Between(1, None), Between("a", 2.5), OneOf("a", 1, None), Not(True), "plain"]
    project.cases.set_open_case(case := Case.of(dict(zip(itertools.count(), kinds)), {}))
    assert project.cases.open_case() == case


def test_a_finding_stays_certain_beside_a_range(clinic):
    for low in range(25, 70, 5):
        beliefs = clinic.query({"sex": "male", "age": Between(low, low + 17)})
        assert beliefs["sex"].probabilities["male"] == 1
