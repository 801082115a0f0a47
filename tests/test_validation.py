"""Validation and the report. The model under test is the quick Bayesian network."""

import hashlib
import html.parser

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import ngm
from browser import ODD_NAME, ODD_STATES
from ngm.report.drawing import plot_svg
from ngm.report.plots import validation_plots


def validate(table, outcome, graph="tabu", **options):
    return ngm.validate(table, outcome, graph, fit=ngm.BayesianNetwork.fit, **options)


def cohort(rows, seed):
    rng = np.random.default_rng(seed)
    x, z, group = rng.normal(size=rows), rng.normal(size=rows), rng.choice(ODD_STATES, rows)
    table = pd.DataFrame({"x": x, "z": z, ODD_NAME: group, "y": 2 * x + rng.normal(size=rows)})
    return table.assign(died=np.where(rng.random(rows) < expit(2 * x + z - 1), "yes", "no"))


@pytest.fixture(scope="module")
def table():
    return cohort(3_000, 0)


@pytest.fixture(scope="module")
def result(table):
    return validate(table, "died", predictors=["x", "z"], test=cohort(4_000, 1))


def test_the_scores_and_curves_follow_from_the_predictions(result):
    own, truth = result.predictions["Linear model"], result.predictions["truth"] == 1
    scores = result.scores.loc["Linear model"]
    assert scores["log_loss"] == pytest.approx(-np.log(own.where(truth, 1 - own)).mean())
    assert scores["brier"] == pytest.approx(((own - truth) ** 2).mean())
    wins = stats.mannwhitneyu(own[truth], own[~truth]).statistic
    assert scores["roc_auc"] == pytest.approx(wins / truth.sum() / (~truth).sum())
    point = result.curve("decision").query("model == 'Linear model'").iloc[20]
    acted, odds = own >= point["x"], point["x"] / (1 - point["x"])
    assert point["y"] == pytest.approx((acted & truth).mean() - (acted & ~truth).mean() * odds)
    groups = result.curve("calibration").query("model == 'Linear model'")
    assert groups["rows"].sum() == 4_000 and (groups["x"] - groups["y"]).abs().max() < 0.06
    assert result.scores.loc["Base rate", "roc_auc"] == 0.5


def test_the_verdict_names_another_model_when_it_is_best(result):
    test = cohort(4_000, 1)
    truth = expit(2 * test["x"] + test["z"] - 1)
    assert (result.predictions["Linear model"] - truth).abs().mean() < 0.02
    assert result.verdict.startswith("The linear model predicts died best, clearly ahead of")
    assert not result.leaks


def test_a_date_is_calibrated_on_axes_of_dates(table):
    dated = table[:300].assign(
        day=pd.Timestamp("2021") + pd.to_timedelta(99 * table["y"] // 1, "D")
    )
    [plot] = validation_plots(validate(dated, "day", predictors=["x"], folds=1))
    assert ">2021-01<" in plot_svg(plot)


def test_a_number_and_only_the_chosen_predictors(table):
    scores = validate(table, "y", predictors=["x"]).scores
    assert scores.loc["Linear model"].tolist() == pytest.approx([1, 0.8, 0.9], abs=0.06)
    assert scores.loc["Base rate", "rmse"] == pytest.approx(5**0.5, abs=0.1)
    assert scores["coverage"].between(0.85, 0.95).all()
    assert validate(table, "y", predictors=["z"]).verdict.startswith("In these rows no model")


def test_no_fold_sees_its_own_patients_or_their_copies():
    people = cohort(150, 2).assign(patient_id=range(150))
    visits = pd.concat(
        [people, people.assign(z=people["z"] + 1), people[:20].assign(patient_id=-1)]
    )
    visits = visits.reset_index(drop=True)
    visits.loc[7, "died"] = None
    seen = []

    def graph(rows, schema):
        seen.append(set(rows.index))
        return nx.DiGraph([("x", "died")])

    result = validate(visits, "died", graph, patient="patient_id", folds=3)
    folds = result.predictions["fold"]
    assert list(folds.index) == [row for row in visits.index if row != 7]
    assert "1 row could not be scored" in result.notes[0]
    assert (folds.groupby(visits["patient_id"]).nunique() == 1).all()
    assert (folds.drop(307).groupby(visits["x"]).nunique() == 1).all()
    assert not any(rows & set(folds.index[folds == fold]) for fold, rows in enumerate(seen))


def test_a_table_pasted_twice_does_not_teach_its_own_answers():
    noise = cohort(300, 4).assign(died=np.random.default_rng(0).random(300) < 0.5)
    result = validate(pd.concat([noise, noise]), "died", folds=2)
    assert "300 duplicate rows" in result.design and result.scores["roc_auc"].max() < 0.6


def test_columns_that_give_the_outcome_away_are_pointed_out(table):
    rng, dead = np.random.default_rng(0), table["died"] == "yes"
    leaky = table.assign(
        days_to_death=np.where(dead, rng.exponential(30, len(table)), np.nan),
        status=np.where(dead, "gone", rng.choice(["home", "ward"], len(table))),
        autopsy=dead & (rng.random(len(table)) < 0.4),
    )
    leaks = {leak.column: leak.message for leak in validate(leaky[:600], "died", folds=1).leaks}
    assert list(leaks) == ["days_to_death", "status", "autopsy"]
    assert "whether it is blank" in leaks["days_to_death"]


def test_a_second_table_is_checked(table):
    second = pd.concat([cohort(200, 3), table[:5]]).rename(columns={"x": "X"})
    second.iloc[0, 2] = "new"
    notes = " ".join(validate(table[:500], "died", test=second).notes)
    assert "in 'z' lie outside" in validate(table[:500], "died", test=second.assign(z=50)).notes[-1]
    assert "5 rows of the second table repeat" in notes and "1 value in" in notes
    with pytest.raises(ngm.InputError, match="lacks 'z'"):
        validate(table, "died", test=second.drop(columns="z"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"predictors": ["died"]}, "other than 'died'"),
        ({"predictors": ["X1"]}, "no column 'X1'"),
        ({"predictors": "x"}, "a list"),
        ({"folds": 0}, "whole number"),
        ({"state": "dead"}, "cannot be 'dead'"),
        ({"patient": ODD_NAME, "folds": 5}, "too few different"),
        ({"patient": "died"}, "cannot be used"),
    ],
)
def test_bad_requests_are_refused_before_any_training(table, options, words):
    with pytest.raises(ngm.InputError, match=words):
        ngm.validate(table, "died", fit=None, **options)


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_the_report_is_whole_and_users_text_stays_text(table, result, tmp_path):
    graphs = {"<u>one</u>": [("x", "died"), (ODD_NAME, "died")], "other": [("x", "y")]}
    models = {name: ngm.BayesianNetwork.fit(table, nx.DiGraph(g)) for name, g in graphs.items()}
    model = models["<u>one</u>"]
    scenarios = {
        "<script>": {ODD_NAME: ODD_STATES[1]},
        "set": ngm.Scenario(do={"x": 1}),
        "far": {"x": 99},
    }
    ngm.write_report(
        tmp_path / "report.html",
        model,
        table,
        title="</title><img>",
        outcome="died",
        scenarios=scenarios,
        comparison=ngm.Comparison(models, table),
        validations=[result],
    )
    page = Page((tmp_path / "report.html").read_text("utf-8"))
    assert not page.tags & {"img", "script", "u", "link"} and not page.attributes & {"src", "href"}
    chance = model.query(do={"x": 1})["died"].probabilities["yes"]
    as_csv = table.to_csv(index=False, lineterminator="\n").encode()
    for words in (
        *(ODD_NAME, *ODD_STATES, "<script>", "<u>one</u>", "Set x to 1", f"{chance:.0%}"),
        *("99 lies outside the data", result.verdict, "differ", "bins = 5", pd.__version__),
        hashlib.sha256(as_csv).hexdigest(),
    ):
        assert words in page.text
    with pytest.raises(ngm.InputError, match="table that it was trained on"):
        ngm.report_html(model, table[:100])
