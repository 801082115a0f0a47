"""Projects on disk, and real worker processes."""

import json
import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

import ngm
from ngm.analysis.splits import hold_out
from ngm.graphs.recovery.rules import Recovery
from ngm.workspace import intake, starting
from ngm.workspace.folder import prepare_workspace
from ngm.workspace.graphs import SavedGraph
from ngm.workspace.projects import Project, is_current
from ngm.workspace.records import Case, ComparisonOrder, Recipe
from ngm.workspace.samples import SAMPLES
from waiting import wait_until


def test_a_job_outlives_the_process_that_started_it_and_matches_the_library(project, table):
    start = (
        "import sys, pathlib; from ngm.workspace.projects import Project;"
        "from ngm.workspace.starting import train; project = Project(pathlib.Path(sys.argv[1]));"
        "train(project, project.table(), seed=2)"
    )
    subprocess.run([sys.executable, "-c", start, project.folder], check=True)
    [job] = project.running_jobs()
    wait_until(lambda: not job.status().is_running)
    status = job.status()
    assert status.state == "done" and status.losses[-1][1] < status.losses[0][1]
    assert project.chosen_job() == job

    expected = ngm.NGM.fit(table, ngm.recover_graph(table), seed=2).predict(table, "dysp")
    answered = ngm.load(job.model_path).predict(table, "dysp")
    assert answered.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-3)

    assert is_current(job.order(), project.record())
    project.change_schema(table, lambda _: project.record().columns.with_kind("xray", "left out"))
    assert not is_current(job.order(), project.record())
    assert "xray" not in project.record().graph.structure.names


def test_models_are_scored_on_rows_that_their_twins_never_saw(project, table):
    job = starting.train(project, table, recipe=Recipe(kind="bayesian"))
    wait_until(lambda: job.check() and not job.check().is_running)
    assert job.graph().structure.graph().is_directed()
    assert set(job.graph().structure.graph().edges) == set(ngm.load(job.model_path).graph.edges)
    assert is_current(job.order(), project.record())

    seen, unseen = hold_out(table, project.record().columns)
    twin = ngm.BayesianNetwork.fit(seen, ngm.recover_graph(seen, "tabu"))
    expected = ngm.compare({"twin": twin}, unseen)["log_loss"]["twin"]
    assert np.mean(job.score().losses) == pytest.approx(expected)

    first, saved = job.score(), job.model_path.read_bytes()
    job.score_path.unlink()
    job.start_check()
    wait_until(lambda: not job.check().is_running)
    assert job.score().losses == pytest.approx(first.losses)
    assert job.model_path.read_bytes() == saved


def test_a_failed_check_leaves_the_model_usable(workspace, table):
    project = Project.create(workspace, "tiny", table[:22])
    job = starting.train(project, table[:22], recipe=Recipe(kind="bayesian"))
    wait_until(lambda: job.check() and not job.check().is_running)
    assert "too few rows" in job.check().message and job.score() is None
    assert job.status().state == "done" and project.chosen_job() == job


def test_a_bayesian_network_is_refused_an_uploaded_cycle_at_once(project, table):
    intake.add_graph(
        project, table, nx.cycle_graph(["smoke", "lung", "xray"], nx.DiGraph), "uploaded"
    )
    with pytest.raises(ngm.InputError, match="form a cycle"):
        starting.train(project, table, recipe=Recipe(kind="bayesian"))
    assert not project.jobs()


def test_cancelling_stops_the_worker(project, table):
    job = starting.train(project, table)
    wait_until(lambda: job.status().losses)
    job.cancel()
    assert job.status().state == "cancelled"
    with job.lock().acquire(timeout=30):
        assert not job.model_path.exists()


def test_a_refused_change_leaves_the_project_as_it_was(project, table):
    before = project.record()
    with pytest.raises(ngm.InputError, match="nearest: 'smoke'"):
        intake.add_graph(project, table, nx.Graph([("smok", "lung")]), "uploaded")
    with pytest.raises(ngm.InputError, match="cannot be a number"):
        project.change_schema(table, lambda _: before.columns.with_kind("smoke", "number"))
    assert project.record() == before


def test_loosely_spelled_nodes_are_matched_and_shown(project, table):
    intake.add_graph(project, table, nx.DiGraph([("Smoke", "X-ray")]), "uploaded")
    graph = project.record().graph
    assert list(graph.structure.graph().edges) == [("smoke", "xray")]
    assert "'X-ray' was matched to the column 'xray'." in graph.notes


def test_graphs_are_kept_by_name_and_edits_are_undone_in_turn(project, table):
    for _ in range(2):
        intake.add_graph(project, table, nx.DiGraph([("smoke", "lung")]), "uploaded", "Expert")
    assert [graph.name for graph in project.record().graphs] == ["Expert 2", "Expert"]
    with pytest.raises(ngm.InputError, match="Another graph"):
        project.graphs.rename("Expert 2", "Expert")
    project.graphs.use("Expert")

    def arrows():
        return set(project.record().graph.graph().edges)

    history = []
    for edit in [
        ("lung", "xray", "directed"),
        ("lung", "smoke", "directed"),
        ("xray", "lung", None),
    ]:
        history.append(arrows())
        project.graphs.edit("Expert", table, edit)
    assert arrows() == {("lung", "smoke")}
    project.change_schema(table, lambda _: project.record().columns.with_kind("dysp", "left out"))
    for before in reversed(history):
        project.graphs.undo("Expert", table)
        assert arrows() == before
    project.graphs.remove("Expert")
    assert [graph.name for graph in project.record().graphs] == ["Expert 2"]


def test_rules_and_edits_survive_column_changes_and_bind_a_bayesian_network(project, table):
    columns = project.record().columns
    project.graphs.add(SavedGraph.recovered(table, columns, Recovery(required=[("asia", "dysp")])))
    for edit in [("smoke", "bronc", None), ("xray", "asia", "undirected")]:
        project.graphs.edit(project.record().graph.name, table, edit)
    before = project.record().graph.structure
    project.change_schema(table, lambda _: columns.with_kind("asia", "left out"))
    assert "asia" not in project.record().graph.structure.names
    project.change_schema(table, lambda _: columns)
    assert project.record().graph.structure == before

    job = starting.train(project, table, recipe=Recipe(kind="bayesian"))
    wait_until(lambda: not job.status().is_running)
    links = ngm.load(job.model_path).graph.to_undirected()
    assert set(links["asia"]) >= {"dysp", "xray"} and not links.has_edge("smoke", "bronc")


def test_a_search_matches_the_library_and_its_threshold_can_move(project, table):
    cancelled = starting.search(project, Recovery(method="tabu", resamples=10_000))
    search = starting.search(
        project, Recovery(method="uglad", resamples=3, tiers=[["smoke"], ["bronc"]])
    )
    wait_until(lambda: cancelled.status().fraction > 0)
    cancelled.cancel()
    with cancelled.lock().acquire(timeout=30):
        wait_until(lambda: not search.status().is_running)
    [saved] = project.record().graphs
    assert all("stability" in edge for *_, edge in saved.graph().edges(data=True))

    project.graphs.edit(saved.name, table, ("either", "xray", None))
    project.graphs.set_threshold(saved.name, table, 0.03)
    expected = ngm.recover_graph(table, "uglad", threshold=0.03, tiers=[["smoke"], ["bronc"]])
    moved = project.record().graph.graph()
    assert set(moved.edges) == expected.edges - {("either", "xray"), ("xray", "either")}
    assert not any("stability" in edge for *_, edge in moved.edges(data=True))
    project.graphs.undo(saved.name, table)
    project.graphs.set_threshold(saved.name, table, None)
    assert project.record().graph.structure == saved.structure


def test_chosen_models_are_compared_on_rows_that_their_twins_never_saw(workspace, asia_table):
    project = Project.create(workspace, "asia", asia_table)
    jobs = []
    for edges in ([("smoke", "bronc")], [("smoke", "lung")]):
        intake.add_graph(project, asia_table, nx.DiGraph(edges), "uploaded")
        jobs.append(starting.train(project, asia_table, recipe=Recipe(kind="bayesian")))
    task = starting.compare(project, ComparisonOrder(models=[job.folder.name for job in jobs]))
    wait_until(lambda: not task.status().is_running)
    assert [list(names) for names in task.pairs()["favoured"][:3]] == [
        *([job.folder.name] for job in jobs),
        [],
    ]
    assert ngm.load(jobs[0].twin_path).description.rows == 4_000


def test_findings_are_kept_and_deleting_removes_everything(workspace, project):
    project.cases.set_open_case(case := Case.of({"smoke": "yes", 3: 1.5}, {"flag": True}))
    assert Project.last_opened(workspace).cases.open_case() == case
    project.delete()
    assert not list((workspace / "projects").iterdir())


def test_a_newer_workspace_is_refused(workspace):
    (workspace / "workspace.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ngm.InputError, match="Upgrade"):
        prepare_workspace(workspace)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.stem)
def test_samples_open_whole_with_their_graphs(workspace, sample):
    record = sample.open_in(workspace).record()
    assert not record.columns.left_out and not record.notes
    assert set(record.graph.structure.names) == set(record.columns.names)
