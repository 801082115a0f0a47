"""What a release stored must open, whole, in every later one. Never regenerate these files."""

import json
import shutil
from pathlib import Path
from statistics import mean

import pytest

import ngm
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
        beliefs = model.query(project.findings())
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
