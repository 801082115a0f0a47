"""The dashboard as a user meets it, in a real browser."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import ngm
from browser import ODD_NAME, ODD_STATES
from ngm.workspace.projects import Project


def test_from_upload_to_bars_plots_and_samples(ui, survey, tmp_path):
    page = ui.page
    ui.upload(survey)
    ui.sees("600 rows read, and all are used. 5 of 6 columns are used; left out: 'patient_id'")

    ui.go("Graph")
    ui.press("Find links in the data")
    expect(page.locator(".box")).to_have_count(5)
    page.get_by_role("button", name="Download").click()
    assert ngm.read_graph(ui.download("dagitty")).has_edge("smoker", "cough")
    page.keyboard.press("Escape")

    ui.press("Train a model")
    ui.sees("Training carries on")
    page.reload()
    ui.press("Ask what if")
    model = ngm.load(Project.last_opened(tmp_path / "workspace").chosen_job().model_path)

    def cough_reads(evidence):
        share = model.query(evidence)["cough"].probabilities["yes"]
        expect(ui.box("cough").locator(".value").nth(1)).to_have_text(f"{share:.0%}")
        return share

    base_rate = cough_reads({})
    ui.press("Zoom out")
    camera = page.locator(".boxes").get_attribute("style")
    ui.box("smoker").get_by_role("button").nth(1).click()
    assert cough_reads({"smoker": "yes"}) > base_rate + 0.2
    expect(ui.box("cough").locator(".before").nth(1)).to_have_text(f"{base_rate:.0%}")

    ui.pick("Add a finding", "age")
    for age, shown in (("700", "outside the data"), ("75", "Given: 75")):
        page.get_by_role("spinbutton", name="age").fill(age)
        page.keyboard.press("Enter")
        ui.sees(shown)
    mean = model.query({"smoker": "yes", "age": 75})["pressure"].mean
    assert mean == pytest.approx(90 + 0.7 * 75, abs=3)
    expect(ui.box("pressure")).to_contain_text(f"Mean {mean:.1f}")
    assert page.locator(".boxes").get_attribute("style") == camera

    page.reload()
    cough_reads({"smoker": "yes", "age": 75})
    ui.box("smoker").get_by_role("button").nth(1).click()
    assert cough_reads({"age": 75}) < base_rate + 0.1

    for _ in range(2):  # quick clicks all count: two findings are set, then both removed
        before = page.locator(".box.finding").count()
        page.locator(".boxes").evaluate(
            """(boxes) => ["smoker", "cough"].forEach((name) =>
                boxes.querySelector(`[data-name=${name}] button`).click())"""
        )
        expect(page.locator(".box.finding")).to_have_count(4 - before)

    ui.pick("Kind of finding for age", "between")
    for end, age in (("age from", "40"), ("age up to", "50")):
        page.get_by_role("spinbutton", name=end).fill(age)
        page.keyboard.press("Enter")
        ui.settle()
    page.reload()
    ui.sees("Given: 40 to 50")
    mean = model.query({"age": ngm.Between(40, 50)})["pressure"].mean
    expect(ui.box("pressure")).to_contain_text(f"Mean {mean:.1f}")

    ui.pick("Add a finding", ODD_NAME)
    page.get_by_placeholder("Choose a value").click()
    expect(page.get_by_role("option")).to_have_text(sorted(ODD_STATES))
    page.keyboard.press("Escape")
    expect(ui.box(ODD_NAME).locator(".label")).to_have_text(sorted(ODD_STATES))

    ui.press(f"Remove {ODD_NAME}")
    expect(page.get_by_placeholder("Choose a value")).to_have_count(0)

    ui.go("Compare")
    ui.pick("Show", "pressure")
    ui.pick("As it changes with", "age")
    expect(page.locator(".ytitle")).to_have_text(["pressure"] * 2)
    expect(page.locator(".xtitle")).to_have_text(["age"] * 2)
    curve = pd.read_csv(ui.download("Download the numbers")).query("effect == 'overall'")
    assert np.polyfit(curve["age"], curve["mean"], 1)[0] == pytest.approx(0.7, abs=0.1)
    ui.pick("As it changes with", ODD_NAME)
    expect(page.locator(".xtitle")).to_have_text([ODD_NAME] * 2)
    expect(page.locator(".xtick")).to_have_text(sorted(ODD_STATES) * 2)

    ui.go("Synthesize")
    page.get_by_text("Only cases with my findings").click()
    ui.settle()
    ui.press("Draw rows")
    rows = pd.read_csv(ui.download("Download CSV"))
    assert list(rows) == ["age", "smoker", ODD_NAME, "pressure", "cough"]
    assert len(rows) == 1_000 and set(rows["age"]) == set(range(40, 51))
    assert "'=1+1" in set(rows[ODD_NAME])


def test_other_kinds_of_model_are_trained_ranked_and_asked(ui, survey, tmp_path):
    page = ui.page
    ui.upload(survey)
    ui.go("Train")
    ui.pick("Kind of model", "Bayesian network")
    ui.press("Train a model")
    ui.sees("found its own")
    ui.pick("Kind of model", "Understudy (plain)")
    ui.press("Train a model")
    page.get_by_text("Advanced choices").click()
    page.get_by_text("Train the NGM as published").click()
    for widths in ("wide", "24, 24"):
        page.get_by_role("textbox", name="Hidden layers").fill(widths)
        page.keyboard.press("Enter")
        expect(page.get_by_text("as whole numbers")).to_have_count(int(widths == "wide"))
    ui.press("Train a model")
    page.get_by_text("Show its loss curves and paths").click()
    ui.sees("Hidden layers: 24, 24")
    expect(page.locator(".ytick", has_text=ODD_NAME)).to_have_count(1)

    expect(page.locator(".ngm-table td:nth-child(4)")).to_have_count(3)
    jobs = Project.last_opened(tmp_path / "workspace").jobs()
    for job in jobs:
        row = page.locator(".ngm-table tr", has_text=f"{job.order().number}: ")
        expect(row).to_contain_text(f"{np.mean(job.score().losses):.3f}")
    expect(page.locator(".ngm-table tr", has_text="Bayesian").locator("td").last).to_have_text("0")

    ui.go("What if")
    ui.sees("do not act on them")
    ui.go("Train")
    page.get_by_role("button", name="Use this model").last.click()
    ui.sees("model 1: Bayesian network")
    ui.box("smoker").get_by_role("button").nth(1).click()
    share = ngm.load(jobs[-1].model_path).query({"smoker": "yes"})["cough"].probabilities["yes"]
    expect(ui.box("cough").locator(".value").nth(1)).to_have_text(f"{share:.0%}")
    ui.go("Synthesize")
    ui.press("Draw rows")
    ui.sees("1,000 synthetic rows")

    ui.go("Compare")
    ui.pick("Models", "2: Understudy (plain) (Found in the data)")
    page.keyboard.press("Escape")
    ui.sees("Of 10 pairs, the models agree on")


def test_bad_input_and_pages_that_are_not_ready(ui, survey, tmp_path):
    for title in ("Graph", "Train", "What if", "Compare", "Validate", "Synthesize", "Report"):
        ui.go(title)
        ui.sees("This page needs a table.")
    ui.press("Choose a table")
    (tmp_path / "ragged.csv").write_text("a,b\n1,2\n3,4\n**5**\n")
    ui.upload(tmp_path / "ragged.csv")
    ui.sees("Line 4 has 1 cell(s) where the other rows have 2: '**5**'")
    ui.upload(survey)
    ui.sees("600 rows read")

    ui.go("What if")
    ui.sees("This page needs a trained model.")
    ui.go("Graph")
    (tmp_path / "graph.csv").write_text("from,to\nsmoker,cuogh\n")
    ui.upload(tmp_path / "graph.csv")
    ui.sees("'cuogh' (nearest: 'cough'")
    (tmp_path / "graph.csv").write_text("from,to\nSmoker,cough\n")
    ui.upload(tmp_path / "graph.csv")
    ui.sees("'Smoker' was matched to the column 'smoker'")
    ui.sees(f"No links: 'age', '{ODD_NAME}', 'pressure'")

    ui.press("Train a model")
    ui.press("Cancel")
    ui.sees("Cancelled.")
    ui.press("Delete")
    ui.press("Delete this model")
    ui.sees("No model yet.")


def test_each_tab_keeps_its_project_and_deleting_asks_every_time(ui, survey, tmp_path):
    ui.upload(survey)
    ui.go("Graph")
    address = ui.page.url
    ui.go("Data")
    ui.press("Other tables")
    ui.press("Open")
    ui.sees("5,265 rows read")
    ui.page.goto(address)
    ui.sees("survey.csv")

    ui.go("Data")
    ui.press("Other tables")
    ui.press("Delete")
    ui.sees("ngm's copy of Adult health")
    ui.press("Delete for good")
    expect(ui.page.get_by_text("Delete for good")).to_have_count(0)
    [kept] = Project.all_in(tmp_path / "workspace")
    assert kept.record().name == "survey.csv"


def test_correcting_a_column(ui, survey):
    ui.upload(survey)
    ui.sees("5 of 6 columns are used")
    grid = ui.page.get_by_test_id("data-grid-canvas")
    corner = grid.bounding_box()
    ui.page.mouse.click(corner["x"] + 30, corner["y"] + 35 * 2.5)  # the name "age"
    for key in ("ArrowRight", "Enter"):
        ui.page.wait_for_timeout(400)
        ui.page.keyboard.press(key)
    ui.page.get_by_role("option", name="left out").click()
    ui.sees("left out: 'patient_id', 'age'")
    ui.page.reload()
    ui.sees("4 of 6 columns are used")


def test_exploring_a_samples_graph(ui):
    page = ui.page
    page.get_by_role("button", name="Open").last.click()
    ui.sees("5,000 rows read")
    ui.go("Graph")
    expect(page.locator(".box:visible")).to_have_count(8)

    painted = """(canvas) => canvas.getContext("2d")
        .getImageData(0, 0, canvas.width, canvas.height).data.filter(Boolean).length"""
    all_edges = page.locator(".canvas canvas").evaluate(painted)
    before = ui.box("Smoker").bounding_box()
    page.mouse.move(before["x"] + 20, before["y"] + 10)
    page.mouse.down()
    page.mouse.move(before["x"] + 20, before["y"] + 90, steps=8)
    page.mouse.up()
    assert ui.box("Smoker").bounding_box()["y"] > before["y"] + 50

    page.get_by_label("Links shown").fill("3")
    expect(page.locator(".strength output")).to_have_text("3 of 8")
    ui.settle()
    assert 0 < page.locator(".canvas canvas").evaluate(painted) < all_edges
    page.get_by_label("Find a variable").fill("tuberc")
    page.keyboard.press("Enter")
    expect(ui.box("Tuberculosis")).to_have_class(re.compile("selected"))
    page.get_by_label("Only its neighbours").check()
    blanket = {"Tuberculosis", "Visit to Asia", "Lung cancer", "TB or cancer"}
    assert set(page.locator(".box:visible").all_inner_texts()) == blanket
