"""Scenarios, interventions, scoring, validation and the report, in a real browser."""

import pandas as pd
from playwright.sync_api import expect

from browser import ODD_NAME, ODD_STATES


def click_bar(ui, name, at):
    ui.box(name).locator("[data-bar]").nth(at).click()
    ui.settle()


def save(ui, name):
    ui.press("Save scenario")
    ui.page.get_by_label("Name this scenario").fill(name)
    ui.press("Save")


def test_from_an_upload_to_a_printed_report(ui, survey, tmp_path):
    page, table = ui.page, pd.read_csv(survey)
    ui.upload(survey)
    ui.press("Train a model")
    ui.press("Ask what if")
    ui.sees("Chance of cough = yes")
    click_bar(ui, "smoker", 0)
    others = table[table["smoker"] == "no"]
    ui.sees(f"{len(others)} matching rows")
    save(ui, ODD_STATES[1])
    click_bar(ui, "smoker", 1)
    save(ui, "=Smoker")
    save(ui, "=Smoker")
    ui.sees("Another scenario is called")
    page.reload()
    ui.choose("Scenarios")
    expect(page.locator(".ngm-scenarios")).to_contain_text(ODD_STATES[1])
    scenarios = pd.read_csv(ui.download("Download"))
    assert scenarios["scenario"].tolist() == [ODD_STATES[1], "'=Smoker"]
    assert scenarios["difference_low"][1] < 0.6 < scenarios["difference_high"][1]

    ui.choose("Score a file")
    table[:3].assign(smoker=["YES", "sometimes", "no"]).to_csv(tmp_path / "new.csv", index=False)
    ui.upload(tmp_path / "new.csv")
    ui.sees("2 of 3 rows scored")
    scored = pd.read_csv(ui.download("Download the scored rows"))
    assert scored["patient_id"].tolist() == [0, 1, 2] and "'no', 'yes'" in scored["Problem"][1]
    assert scored["Chance of cough = yes"][0] > 0.6 > 0.3 > scored["Chance of cough = yes"][2]

    ui.go("Validate")
    page.get_by_text("A fifth of the rows").click()
    ui.pick("Patient column", "patient_id")
    ui.press("Validate")
    ui.sees("cough best")
    ui.sees("Is it worth acting on?")
    assert 115 <= len(pd.read_csv(ui.download("Download predictions"))) <= 125

    ui.go("Report")
    saved = tmp_path / "report.html"
    saved.write_bytes(ui.download("Download the report").read_bytes())
    report, requests = page.context.browser.new_page(), []
    report.on("request", lambda request: requests.append(request.url))
    report.goto(saved.as_uri())
    for words in (ODD_NAME, "=Smoker", "Risk ratio", "cough best", "Data hash"):
        expect(report.locator("body")).to_contain_text(words)
    report.evaluate("window.print = () => { document.title = 'printed' }; 0")
    report.get_by_role("button", name="Print").click()
    assert report.title() == "printed" and requests == [saved.as_uri()]

    ui.go("What if")
    ui.press("Load a row")
    ui.press("Use this row")
    expect(page.locator(".box.finding")).to_have_count(4)
    ui.press("Print this answer")
    answer = page.frame_locator("iframe").locator("body")
    expect(answer).to_contain_text(f"age: {table['age'][0]}")
    expect(answer).not_to_contain_text("=Smoker")


def test_interventions_and_impossible_findings(ui):
    page = ui.page
    page.get_by_role("button", name="Open").last.click()
    ui.sees("5,000 rows read")
    ui.go("Train")
    ui.pick("Kind of model", "Bayesian network")
    ui.press("Train a model")
    ui.press("Ask what if")
    for name, at in (("TB or cancer", 1), ("Lung cancer", 0), ("Tuberculosis", 0)):
        click_bar(ui, name, at)
    ui.sees("never seen together")
    ui.sees("No answer")
    expect(ui.box("Smoker").locator(".value")).to_have_text(["–", "–"])
    ui.press("Clear all findings")

    ui.press("List")
    page.get_by_role("checkbox", name="Most changed first").focus()
    for key in ("Tab", "ArrowRight", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".box.finding .row:focus .value")).to_have_text("100%")
    expect(page.locator(".box.finding .value")).to_have_text(["0%", "100%"])
    expect(page.locator("[data-bar][tabindex='0']")).to_have_count(1)
    page.keyboard.press("Enter")
    expect(page.locator(".box.finding")).to_have_count(0)

    smokers = ui.box("Smoker").locator(".value").all_inner_texts()
    expect(page.get_by_role("combobox", name="Set by intervention")).to_have_count(0)
    page.get_by_text("The graph's arrows are causes").click()
    ui.pick("Set by intervention", "Lung cancer")
    click_bar(ui, "Lung cancer", 1)
    page.reload()
    expect(page.locator(".box.done")).to_have_count(1)
    expect(ui.box("Smoker").locator(".value")).to_have_text(smokers)
    click_bar(ui, "TB or cancer", 1)
    ui.sees("TB or cancer is a consequence of Lung cancer")
    ui.choose("Likeliest case")
    ui.sees("Exactly this case has a chance of")
