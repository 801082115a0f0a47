"""The answer card, scenarios, and scoring another table."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ngm
from truth import asia


@pytest.fixture(scope="module")
def counted():
    return ngm.BayesianNetwork.fit(asia.sample(400_000, 1), asia.graph)


def test_why_and_what_next_match_enumeration(counted):
    evidence = {"smoke": "yes", "dysp": "yes"}
    answer, truth = ngm.explain(counted, "lung", evidence), asia.chance("lung", evidence)
    assert answer.estimate == pytest.approx(truth, abs=0.005)
    assert answer.base_rate == pytest.approx(0.055, abs=0.002)
    for name, other in (("smoke", "dysp"), ("dysp", "smoke")):
        expected = [truth - asia.chance("lung", {other: "yes"}), asia.chance("lung", {name: "yes"})]
        assert answer.why.loc[name, ["move", "alone"]].tolist() == pytest.approx(
            expected, abs=0.005
        )

    def entropy(known):
        return stats.entropy([chance := asia.chance("lung", known), 1 - chance], base=2)

    for name in ("xray", "bronc", "either", "asia"):
        yes = asia.chance(name, evidence)
        after = yes * entropy(evidence | {name: "yes"}) + (1 - yes) * entropy(
            evidence | {name: "no"}
        )
        assert answer.next.loc[name, "bits"] == pytest.approx(entropy(evidence) - after, abs=0.01)
    assert list(answer.next.index[:2]) == ["either", "xray"]


def test_what_next_for_a_number_is_the_share_of_its_variance(clinic, clinic_table):
    shares = ngm.explain(clinic, "weight", {"sex": "female"}).next["share"]
    women = clinic_table[clinic_table["sex"] == "female"]
    assert shares["age"] == pytest.approx(women["age"].corr(women["weight"]) ** 2, abs=0.1)
    assert shares["group"] < 1e-6


def test_matching_rows_are_counted_in_the_table(clinic_exact, clinic_table):
    evidence = {"age": 50, "weight": ngm.Between(3_000, None), "group": ngm.Not(0), "hormone": None}
    matches = ngm.explain(clinic_exact, "pain", evidence, state="mild", table=clinic_table).matches
    assert matches.widened == {"age": ngm.Between(45, 55)}
    rows = clinic_table.query(
        "45 <= age <= 55 and weight >= 3000 and group != 0 and hormone.isna()"
    )
    assert (matches.rows, matches.rate) == (len(rows), (rows["pain"] == "mild").mean())


def test_the_card_names_its_limits(asia_model, asia_table, counted):
    given = {"table": asia_table, "others": {"Other graph": counted}}
    impossible = ngm.explain(
        asia_model, "xray", {"either": "yes", "lung": "no", "tub": "no"}, **given
    )
    assert np.isnan(impossible.estimate) and impossible.why.empty and impossible.others.empty
    assert "never seen together" in impossible.problems[0] and impossible.matches.rows == 0

    rare = ngm.explain(asia_model, "xray", {"asia": "yes", "tub": "yes", "lung": "yes"}, **given)
    assert rare.matches.rows == 0 and "goes beyond the data" in rare.problems[0]
    assert rare.others.loc["Other graph", "estimate"] == pytest.approx(0.98, abs=0.01)
    assert "this table of 5,000 rows" in rare.notes[-1]

    later = ngm.explain(asia_model, "dysp", {"bronc": "yes", "dysp": "no"}, {"smoke": "yes"})
    assert "dysp itself is not used" in later.notes[0]
    assert "bronc is a consequence of smoke" in later.notes[1]
    plain = ngm.explain(asia_model, "dysp", {"bronc": "yes", "smoke": "yes"})
    assert not any("consequence" in note for note in plain.notes)


def test_a_number_between_grid_points_is_answered_and_one_outside_is_named(clinic_exact):
    assert 0 < ngm.explain(clinic_exact, "sex", {"weight": 3_127}, state="male").estimate < 0.5
    with pytest.raises(ngm.InputError, match="9000 lies outside the data"):
        ngm.explain(clinic_exact, "sex", {"weight": 9_000})


def test_a_row_of_the_table_as_evidence(clinic_exact, clinic_table):
    men = clinic_table[clinic_table["sex"] == "male"]
    evidence = clinic_exact.evidence_from(men.iloc[0], without="pain")
    assert evidence["hormone"] == ngm.OneOf(None) and not {"pain", "record_id"} & set(evidence)
    expected = clinic_exact.predict(men[:1], "pain").iloc[0].tolist()
    assert clinic_exact.query(evidence)["pain"].probabilities.tolist() == pytest.approx(expected)


def test_differences_and_ratios_have_the_textbook_intervals():
    table = pd.DataFrame({"exposed": [False] * 600 + [True] * 400, "coin": [0, 1] * 500})
    table["ill"] = [True] * 60 + [False] * 540 + [True] * 100 + [False] * 300
    model = ngm.BayesianNetwork.fit(table, nx.DiGraph([("exposed", "ill")]), smoothing=0.01)
    scenarios = {
        "no": {"exposed": False},
        "yes": {"exposed": True},
        "same": {"exposed": False, "coin": 1},
        "odd": {"exposed": "maybe"},
    }
    result = ngm.compare_scenarios(model, "ill", scenarios)
    sides = np.array([0, -1.645, 1.645])
    difference = 0.15 + sides * np.sqrt(0.1 * 0.9 / 600 + 0.25 * 0.75 / 400)
    ratio = 2.5 * np.exp(sides * np.sqrt(1 / 60 - 1 / 600 + 1 / 100 - 1 / 400))
    assert result.filter(like="difference").loc["yes"].tolist() == pytest.approx(
        difference, abs=0.008
    )
    assert result.filter(like="ratio").loc["yes"].tolist() == pytest.approx(ratio, rel=0.06)
    assert result.filter(like="ratio").loc["same"].tolist() == pytest.approx([1, 1, 1])
    assert result.loc["odd"].drop("problem").isna().all()
    assert "cannot be 'maybe'" in result.loc["odd", "problem"]


def test_scoring_flags_each_row_and_scores_the_rest(clinic):
    rows = pd.DataFrame(
        {
            "SEX": ["Male ", "unknown", "female", "female"],
            "weight": [3_127, 3_500, 9_000, 3_500],
            "hormone": [None, 5, 5, None],
            "ward": list("abcd"),
        },
        index=list("wxyz"),
    )
    scored = ngm.score_rows(clinic, rows, "pain", state="severe")
    belief = clinic.query({"sex": "male", "weight": 3_127, "hormone": None})["pain"]
    expected = [belief.probabilities["severe"], *belief.interval().loc["severe"], ""]
    assert scored.loc["w"].tolist() == pytest.approx(expected, abs=1e-4)
    assert scored["estimate"].isna().tolist() == [False, True, False, True]
    assert "cannot be 'unknown'. Use one of 'female', 'male'" in scored.loc["x", "problem"]
    assert "9000 lies outside the data" in scored.loc["y", "problem"]
    assert "never seen together" in scored.loc["z", "problem"]
    assert "'age'" in scored.attrs["notes"][0] and "'ward'" in scored.attrs["notes"][1]
    with pytest.raises(ngm.InputError, match="none of the model's columns"):
        ngm.score_rows(clinic, rows[["ward"]], "pain")
