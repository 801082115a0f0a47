"""What a release stored must open, whole, in every later one. Never regenerate these files."""

import json
import shutil
from pathlib import Path
from statistics import mean

import pytest

import ngm
from ngm.analysis.splits import hold_out
from ngm.workspace.archive import import_project
from ngm.workspace.folder import prepare_workspace
from ngm.workspace.projects import Project, is_current

STORED = Path(__file__).parent / "stored"


def test_a_version_1_workspace_and_its_models(tmp_path):
    workspace = prepare_workspace(shutil.copytree(STORED / "workspace-1", tmp_path / "workspace"))
    [project] = Project.all_in(workspace)
    assert project.table().shape == (2_000, 4)
    assert project.record().columns["pain"].states == ("none", "mild", "severe")
    assert [is_current(job.order(), project.record()) for job in project.jobs()] == [True, False]

    answers = json.loads((STORED / "answers-1.json").read_text())
    for job in project.jobs():
        assert job.status().state == "done"
        model = ngm.load(job.model_path)
        beliefs = model.query(dict(project.cases.open_case().findings))
        answer = [beliefs["sex"].probabilities["male"], beliefs["age"].mean]
        assert answer == pytest.approx(answers.pop(model.messages), rel=1e-4)
    assert not answers


def test_a_version_1_workspace_with_the_other_kinds_of_model(tmp_path):
    folder = shutil.copytree(STORED / "workspace-1-kinds", tmp_path / "workspace")
    [project] = Project.all_in(prepare_workspace(folder))
    answers = json.loads((STORED / "answers-1-kinds.json").read_text())
    for job in project.jobs():
        model = ngm.load(job.model_path)
        assert job.order().recipe.kind == model.KIND and job.check().state == "done"
        assert job.graph().structure.graph().is_directed() == (model.KIND == "bayesian")
        beliefs, losses = model.query({"pain": "severe"}), job.score().losses
        answer = [beliefs["sex"].probabilities["male"], beliefs["age"].mean, mean(losses)]
        assert answer == pytest.approx(answers.pop(str(job.order().number)), rel=5e-3)
    assert not answers


def test_a_version_1_workspace_with_named_graphs_a_comparison_and_ranges(tmp_path):
    folder = shutil.copytree(STORED / "workspace-1-graphs", tmp_path / "workspace")
    [project] = Project.all_in(prepare_workspace(folder))
    drawn, tabu, uglad = (saved.graph() for saved in project.record().graphs)
    assert list(drawn.edges) == [("sex", "dose")]
    assert (tabu["pain"]["dose"]["stability"], tabu["pain"]["dose"]["oriented"]) == (0.6, False)
    assert uglad["sex"]["age"]["partial_correlation"] == pytest.approx(-0.372, abs=1e-3)
    assert uglad.has_edge("dose", "pain") and not uglad.has_edge("age", "pain")
    project.graphs.undo("uGLAD graph", project.table())
    assert project.record().graphs[2].graph().has_edge("age", "pain")

    [comparison] = project.comparisons()
    assert list(comparison.pairs()["favoured"][0]) == [comparison.jobs()[0].folder.name]
    seen, _ = hold_out(project.table(), project.record().columns)
    assert {ngm.load(job.twin_path).description.rows for job in comparison.jobs()} == {len(seen)}
    assert dict(project.cases.open_case().findings) == {
        "age": ngm.Between(60, None),
        "pain": ngm.Not("none"),
        "sex": ngm.OneOf("male", "female"),
    }


def test_a_version_1_workspace_with_intervals_scenarios_rules_and_checks(tmp_path):
    folder = shutil.copytree(STORED / "workspace-1-answers", tmp_path / "workspace")
    [project] = Project.all_in(prepare_workspace(folder))
    answers, notebook = (
        json.loads((STORED / "answers-1-answers.json").read_text()),
        project.cases.notebook(),
    )
    for job in project.jobs():
        model = ngm.load(job.model_path)
        interval = model.beliefs({"sex": "male"}, {"years": 10})["died"].interval().loc[True]
        drawn = model.sample(20_000, seed=0, rules=[])
        found = [*interval, drawn["start"].corr(drawn["age"])]
        assert found == pytest.approx(answers.pop(model.KIND), abs=0.02)
        assert model.description.structure in notebook.causal
        rules = {str(rule): used for rule, used in project.cases.rules(model.rules).items()}
        assert rules["If sex is male, years is not 0 (where recorded)"]
        assert not rules["age = start + years"]
    assert not answers and notebook.outcome == ("died", True)
    assert notebook.scenarios["Older"].findings == [("age", ngm.Between(60, None))]
    assert project.cases.open_case().done == [("years", 5)]
    [validation], [check] = project.validations(), project.syntheses()
    assert [leak.column for leak in validation.result().leaks] == ["date"]
    assert check.fidelity().rows == {"synthetic": 2_000, "training": 192, "holdout": 48}


def test_a_version_1_project_file_with_edited_columns_weights_and_an_embedding(workspace):
    with (STORED / "columns-1.ngmproject").open("rb") as file:
        project = import_project(workspace, file)
    answers, table = json.loads((STORED / "answers-1-columns.json").read_text()), project.table()
    assert project.record().columns.weight.kind == "survey"
    for job in project.jobs():
        model = ngm.load(job.model_path)
        assert is_current(job.order(), project.record()) and model.learned_from(table)
        assert model.schema["payer"].states == ("public", 3)
        found = model.predict(table[:3], "ill")[True].tolist()
        assert found == pytest.approx(answers.pop(model.KIND), abs=2e-3)
    assert not answers
