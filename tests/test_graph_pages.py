"""The Graph and Compare pages, and the exported picture, in a real browser."""

import shutil

import networkx as nx
import pandas as pd
from playwright.sync_api import expect

import ngm
from browser import ODD_NAME
from ngm.workspace.projects import Project


def middle_of_link(ui, a, b):
    boxes = [ui.box(name).bounding_box() for name in (a, b)]
    return [
        sum(box[at] + box[size] / 2 for box in boxes) / 2
        for at, size in [("x", "width"), ("y", "height")]
    ]


def test_an_experts_graph_is_mended_and_others_are_found_beside_it(ui, survey, tmp_path):
    page = ui.page
    ui.upload(survey)
    ui.go("Graph")
    (tmp_path / "expert.csv").write_text("from,to\ncough,smoker\n")
    ui.upload(tmp_path / "expert.csv")
    project = Project.last_opened(tmp_path / "workspace")

    def arrows():
        return set(project.record().graph.graph().edges)

    ui.sees("The data show 1 link that the graph rules out")
    ui.settle()
    ui.press("Download")
    assert len(ngm.read_graph(ui.download("Spreadsheet (CSV)"))) == 5  # with the unlinked columns
    page.keyboard.press("Escape")
    ui.press("Add")
    ui.sees("no clear dependence")
    [added] = arrows() - {("cough", "smoker")}
    assert set(added) == {"age", "pressure"}
    ui.press("Undo")
    ui.sees("1 link, from your file.")
    page.mouse.click(*middle_of_link(ui, "cough", "smoker"))
    ui.press("Reverse")
    ui.sees("You set smoker → cough")
    assert arrows() == {("smoker", "cough")}

    ui.press("New graph")
    page.get_by_text("Arrows, strictly").click()
    page.get_by_text("Check how steady").click()
    page.get_by_text("What you already know").click()
    ui.settle()
    for step, name in (("Step 1", "age"), ("Step 2", "(all other columns)")):
        ui.pick(step, name)
        page.keyboard.press("Escape")
    ui.pick("From", ODD_NAME)
    ui.pick("To", "pressure")
    ui.press("Require")
    ui.sees(f"Required: {ODD_NAME} → pressure")
    ui.press("Find links in the data")
    ui.sees("the data cannot tell the direction")
    assert {("age", "pressure"), (ODD_NAME, "pressure")} < arrows()
    page.mouse.move(*middle_of_link(ui, "cough", "smoker"), steps=3)
    expect(page.locator(".about")).to_contain_text("in 100% of resamples")

    page.get_by_role("button", name="Download").click()
    exported = shutil.copy(ui.download("Interactive page (HTML)"), tmp_path / "graph.html")
    page.keyboard.press("Escape")
    ui.pick("Graph in use", "expert")
    ui.sees("1 link, from your file, with 1 edit.")

    hostile = nx.DiGraph([("</script><img src=http://127.0.0.1:9/c.png>", "$scene")])
    ngm.write_graph(hostile, tmp_path / "hostile.html")
    for path, graph in (
        (exported, project.record().other_graphs[0].graph()),
        (tmp_path / "hostile.html", hostile),
    ):
        page.set_content(path.read_text("utf-8"))
        expect(page.locator(".box")).to_have_text(list(graph))
        page.get_by_label("Find a variable").fill(list(graph)[1])
        expect(page.locator(".box.selected")).to_have_text(list(graph)[1])


def test_one_button_compares_a_bn_graph_with_a_ci_graph(ui, survey, tmp_path):
    page = ui.page
    ui.upload(survey)
    ui.go("Compare")
    ui.press("Compare a BN and a CI graph")
    page.reload()
    ui.sees("Of 10 pairs, the models agree on")
    expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
    ui.settle()

    project = Project.last_opened(tmp_path / "workspace")
    models = {job.graph().name: ngm.load(job.model_path) for job in project.jobs()}
    assert models["BN graph"].graph.is_directed() and not models["CI graph"].graph.is_directed()
    assert project.chosen_job().graph().name == "CI graph"
    comparison = ngm.Comparison(models, project.table())
    ranking = pd.read_csv(ui.download("Download the ranking"))
    pd.testing.assert_series_equal(ranking["gap"], comparison.pairs["gap"], atol=1e-4)
    assert "favoured" in ranking

    corner = page.get_by_test_id("data-grid-canvas").bounding_box()
    second_row = corner["x"] + 30, corner["y"] + 85
    page.mouse.move(*second_row, steps=5)  # the grid misses a click that comes from nowhere
    ui.settle()
    page.mouse.click(*second_row)
    expect(page.locator(".xtitle").first).to_have_text(ranking["on"][1])
    ui.pick("Show", "cough")
    ui.pick("As it changes with", "smoker")
    expect(page.locator(".legendtext").first).to_have_text("Observed")
    ui.sees("the overall effects agree.")
    numbers = pd.read_csv(ui.download("Download the numbers")).set_index(["effect", "model"])
    for name, model in models.items():
        expected = model.dependency("cough", "smoker")["yes"].round(6).tolist()
        assert numbers.sort_index().loc[("overall", name), "yes"].round(6).tolist() == expected

    page.get_by_text("Graphs", exact=True).click()
    ui.sees(f"shared ({(comparison.edges != '').all(axis=1).sum()})")
    expect(page.locator(".box")).to_have_count(5)
