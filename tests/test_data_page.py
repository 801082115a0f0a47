"""Files as hospitals have them, and users' text on every page, in a real browser."""

import networkx as nx
import numpy as np
import pandas as pd
from playwright.sync_api import expect

import ngm
from browser import ODD_NAME, ODD_STATES
from ngm.workspace import intake
from ngm.workspace.intake import add_model
from ngm.workspace.projects import Project
from ngm.workspace.records import Case

# What Markdown or HTML in the odd labels would turn into.
RENDERED = (
    "img[src*=':9/'], .katex, strong:text-is('b'), i:text-is('c'), em:text-is('b'), :text('😄')"
)


def type_in_grid(ui, across, cells):
    """Down the first grid from its top, this share of the way across."""
    box = ui.page.get_by_test_id("stDataFrame").first.bounding_box()
    ui.page.mouse.click(box["x"] + across * box["width"], box["y"] + 35 * 1.5)
    for words in cells:
        ui.page.wait_for_timeout(300)
        ui.page.keyboard.press("Enter")
        ui.page.locator(".gdg-input").fill(words)
        ui.page.wait_for_timeout(100)
        ui.page.keyboard.press("Enter")
    ui.settle()


def test_reviewing_the_columns_of_a_workbook(ui, tmp_path):
    rng = np.random.default_rng(0)
    births = {
        "payer": np.tile([1, 2, 3], 100),
        "grams": [9_999] * 5 + list(rng.normal(3_300, 500, 295).round()),
        "seen": [f"{1 + n % 12:02}/{1 + n % 11:02}/2021" for n in range(1, 301)],
        "lab": ["high", *rng.normal(5, 1, 299).round(2)],
        "w": rng.uniform(1, 3, 300),
    }
    with pd.ExcelWriter(tmp_path / "ward.xlsx") as book:
        pd.DataFrame({"About": ["this", "file"]}).to_excel(book, sheet_name="Notes", index=False)
        pd.DataFrame(births).to_excel(book, sheet_name="Births", index=False)
    ui.upload(tmp_path / "ward.xlsx")
    ui.pick("Which sheet holds the table?", "Births")
    ui.press("Read it")
    ui.sees("Some values of 'grams' count as not recorded")
    ui.page.get_by_role("button", name="day first").click()
    ui.sees("4 of 5 columns")
    ui.pick("Adjust a column", "lab")
    ui.press("Count them as not recorded, and use the column")
    ui.sees("5 of 5 columns")
    ui.pick("Adjust a column", "payer")
    type_in_grid(ui, 0.5, ["public", "public"])
    ui.press("Save")
    ui.press("Row weights")
    ui.pick("The column with each row's weight", "w")
    ui.press("Use these weights")
    ui.sees("The rows are weighted by 'w'")

    [project] = Project.all_in(tmp_path / "workspace")
    schema = project.record().columns
    assert schema["payer"].states == ("public", 3) and schema["lab"].missing == ("high",)
    assert schema["seen"].date_order == "day, month, year"


def test_odd_labels_show_as_typed_on_every_page(ui, tmp_path):
    rng, other = np.random.default_rng(0), f"{ODD_NAME} 2"
    cause = rng.choice(ODD_STATES, 400)
    effect = np.where(rng.random(400) < 0.6, cause, rng.choice(ODD_STATES, 400))
    table = pd.DataFrame({ODD_NAME: cause, other: effect})
    project = Project.create(tmp_path / "workspace", ODD_NAME, table)
    intake.add_graph(project, table, graph := nx.DiGraph([(ODD_NAME, other)]), "uploaded", ODD_NAME)
    model = ngm.BayesianNetwork.fit(table, graph)
    add_model(project, model, table)
    project.cases.set_open_case(case := Case.of({ODD_NAME: ODD_STATES[1]}, {}))
    project.cases.add_scenario(ODD_NAME, case)
    # The model is then out of date, and the finding names a state that the columns have lost.
    project.change_schema(table, lambda own: own.with_states(ODD_NAME, {ODD_STATES[1]: "**b**"}))
    ui.page.reload()

    for page in [
        "Data",
        "Graph",
        "Train",
        "What if",
        "Compare",
        "Validate",
        "Synthesize",
        "Report",
    ]:
        ui.go(page)
        expect(ui.page.locator(".ngm-heading")).to_contain_text(ODD_NAME)
        if page != "Graph":
            ui.sees("out of date")
        if page == "What if":
            expect(ui.box(other).locator(".label")).to_have_text(sorted(ODD_STATES))
        if page == "Report":
            expect(ui.page.frame_locator("iframe").get_by_text("Out of date")).to_be_visible()
        assert not any(frame.locator(RENDERED).count() for frame in ui.page.frames), page
        expect(ui.page.get_by_role("alert")).to_have_count(0)

    model.save(tmp_path / "alone.ngm")
    ui.go("Data")
    ui.press("Other tables")
    ui.sees(f"{ODD_NAME} · 400 rows")
    ui.upload(tmp_path / "alone.ngm")
    ui.press("Ask what if")
    ui.box(ODD_NAME).locator(".label").first.click()
    ui.sees("Clear all findings")
    ui.go("Synthesize")
    ui.press("Draw rows")
    ui.sees("1,000 synthetic rows")
    ui.go("Validate")
    ui.sees("This needs the table")


def test_an_upload_is_not_kept_in_memory_once_read(ui, tmp_path):
    def uploads_held():
        metrics = ui.page.evaluate("fetch('/_stcore/metrics').then((answer) => answer.text())")
        assert "cache_memory_bytes" in metrics
        lines = (line for line in metrics.splitlines() if "UploadedFileManager" in line)
        return sum(int(line.split()[-1]) for line in lines)

    pd.DataFrame({"a": range(50), "b": ["x", "y"] * 25}).to_csv(tmp_path / "t.csv", index=False)
    ui.upload(tmp_path / "t.csv")
    ui.sees("50 rows read")
    assert uploads_held() == 0
