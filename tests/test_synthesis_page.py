"""The Synthesize page, in a real browser."""

import pandas as pd
from playwright.sync_api import expect

from browser import ODD_NAME, ODD_STATES


def test_rules_files_and_the_check(ui, survey):
    page = ui.page
    ui.upload(survey)
    ui.sees("600 rows read")
    ui.go("Train")
    ui.pick("Kind of model", "Bayesian network")
    ui.press("Train a model")
    ui.press("Ask what if")
    ui.go("Synthesize")
    ui.choose("Rules")
    ui.choose("If one, then another")
    ui.pick("If", "smoker")
    ui.pick("Then", "cough")
    ui.press("Add")
    ui.sees("listed under Rules (1)")

    ui.pick("Format", "Excel")
    ui.press("Draw rows")
    rows = pd.read_excel(ui.download("Download Excel"), engine="openpyxl")
    assert len(rows) == 1_000 and set(rows[ODD_NAME]) == set(ODD_STATES)
    assert set(rows["cough"][rows["smoker"] == "no"]) == {"no"}

    ui.pick("Format", "Parquet")
    page.get_by_role("spinbutton", name="Rows").fill("200000")
    page.keyboard.press("Enter")
    ui.settle()
    ui.press("Draw rows")
    page.reload()
    assert len(pd.read_parquet(ui.download("Download Parquet"))) == 200_000

    ui.choose("How real are they?")
    ui.press("Check the rows")
    report = page.frame_locator("iframe").locator("body")
    for words in ("Detection AUC", "Exact copies", "Can one learn cough = yes", ODD_NAME):
        expect(report).to_contain_text(words)
    assert "<i>c</i>" not in ui.download("Download the report").read_text("utf-8")
