"""Projects outlive kills, full disks, damage, other tabs, and the journey to another computer."""

import contextlib
import errno
import io
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import browser
import ngm
from ngm.graphs.recovery.rules import Recovery
from ngm.models import checkpoints
from ngm.storage import is_held
from ngm.workspace import folder as folders
from ngm.workspace import intake, starting
from ngm.workspace.archive import export_project, import_project
from ngm.workspace.folder import prepare_workspace
from ngm.workspace.intake import add_model, open_file, with_newer_table
from ngm.workspace.jobs import Search
from ngm.workspace.projects import Project, is_current
from ngm.workspace.records import Case, SearchOrder, Status
from ngm.workspace.upkeep import tend
from truth import asia
from waiting import wait_until

STORED = Path(__file__).parent / "stored"
# What the pages do, as fast as it can be done.
SAVING = """
import itertools, os, pathlib, sys
from ngm.workspace.projects import Project
from ngm.workspace.records import Case

project = Project(pathlib.Path(sys.argv[1]))
table = project.table()
for turn in itertools.count():
    project.cases.add_scenario(name := f"{os.getpid()} {turn}", Case.of({"smoke": "yes"}, {}))
    print(name, flush=True)
    project.rename(name)
    other = Project.create(project.workspace, name, table)
    other.delete() if turn % 20 else None
"""


def kill_worker(task):
    is_alive = is_held(task.folder / "worker.lock") and not (task.folder / "launched").exists()
    with contextlib.suppress(ProcessLookupError, FileNotFoundError, ValueError):
        if is_alive:
            os.kill(int((task.folder / "worker.pid").read_text()), signal.SIGKILL)
    return is_alive


def test_twenty_kills_lose_nothing(tmp_path, workspace, project, asia_table, asia_model):
    chance, saved = random.Random(0), set()
    large = Project.create(workspace, "large", asia_table)
    intake.add_graph(large, asia_table, asia.graph, "uploaded")
    jobs, saving = (
        [starting.train(large, asia_table)],
        [sys.executable, "-c", SAVING, project.folder],
    )

    def running():
        """The status of a job that has work left."""
        if (status := jobs[-1].status()).state == "failed":
            jobs[-1].resume()
        elif status.state == "done":
            jobs[-1].cancel()  # its check
            jobs.append(starting.train(large, asia_table))
        return status

    for turn in range(20):
        if turn in (6, 13):  # most kills would otherwise find the worker still starting
            wait_until(lambda turn=turn: running().fraction > turn / 40)
        victims = [browser.start_server(workspace, tmp_path, browser.free_port())]
        if turn % 4 == 0:
            victims.append(pages := subprocess.Popen(saving, stdout=subprocess.PIPE, text=True))
            saved.add(pages.stdout.readline().strip())
        time.sleep(chance.uniform(0.1, 1))
        for process in victims:
            process.kill()
            saved.update((process.communicate()[0] or "").split("\n")[:-1])
        wait_until(lambda: running() and kill_worker(jobs[-1]))
        for own in Project.all_in(workspace):
            assert len(own.table()) == own.record().rows and not own.tasks(damaged=True)
        assert saved <= set(project.cases.notebook().scenarios)

    wait_until(lambda: running() and len(jobs) > 1)
    jobs[-1].delete()
    models = ngm.load(jobs[0].model_path), asia_model
    answered, expected = (model.predict(asia_table, "lung").to_numpy() for model in models)
    assert answered == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (ngm.NGM, {}),
        (
            ngm.PublishedNGM,
            {"options": ngm.PublishedOptions(epochs=(10, 100), penalty_weight="updated")},
        ),
    ],
    ids=["ngm", "published"],
)
def test_a_resumed_fit_skips_its_steps_and_ends_the_same(
    tmp_path, monkeypatch, table, kind, options
):
    table, graph, steps = table[["smoke", "lung"]], nx.DiGraph([("smoke", "lung")]), []

    def interrupt(progress):
        monkeypatch.setattr(checkpoints.Checkpoint, "is_due", lambda *_, **__: progress.step == 110)
        if progress.step == 120:
            raise KeyboardInterrupt

    expected = kind.fit(table, graph, **options).to_bytes()
    with checkpoints.checkpoints(tmp_path / "saved"):
        with pytest.raises(KeyboardInterrupt):
            kind.fit(table, graph, on_progress=interrupt, **options)
        resumed = kind.fit(table, graph, on_progress=lambda p: steps.append(p.step), **options)
    assert resumed.to_bytes() == expected and 111 in steps and 100 not in steps


def test_work_is_resumed_unasked_but_not_for_ever(workspace, project):
    search = starting.search(project, Recovery(resamples=10_000))
    for _ in range(4):
        wait_until(lambda: tend(workspace) or kill_worker(search))
        wait_until(lambda: not is_held(search.folder / "worker.lock"))
    assert "keeps stopping" in search.status().message


def test_work_waits_for_a_core_in_order(project, monkeypatch):
    monkeypatch.setenv("NGM_CORES", "1")
    first = starting.search(project, Recovery(resamples=10_000))
    wait_until(lambda: list((project.workspace / "queue").glob("*.started")))
    second, third = (starting.search(project, Recovery(resamples=n)) for n in (10_000, 0))
    wait_until(lambda: all("Waiting" in task.status().message for task in (second, third)))
    first.delete()
    wait_until(lambda: second.status().state == "training")
    assert "Waiting" in third.status().message
    second.cancel()
    wait_until(lambda: third.status().state == "done")


def test_deleting_ends_the_work_and_leaves_nothing(workspace, project, monkeypatch):
    search = starting.search(project, Recovery(resamples=10_000))
    wait_until(lambda: search.status().fraction > 0)
    project.delete()
    wait_until(lambda: not any(map(is_held, (workspace / "queue").glob("*.ticket"))))
    with pytest.raises(ngm.InputError, match="deleted"):
        project.cases.add_scenario("from another tab", Case())
    (draft := workspace / "projects" / ".writing-1").mkdir()
    (draft / "table.parquet").write_text("left by a kill")
    monkeypatch.setattr(folders, "_SECONDS_UNTIL_ABANDONED", -1)
    tend(workspace)
    assert not list((workspace / "projects").iterdir())


def test_only_the_owner_can_read_a_workspace(tmp_path, table):
    (folder := tmp_path / "open").mkdir(0o755)
    project = Project.create(prepare_workspace(folder), "asia", table)
    search = starting.search(project, Recovery())
    wait_until(lambda: not search.status().is_running)
    assert not [path for path in (folder, *folder.rglob("*")) if path.stat().st_mode & 0o077]


def test_tabs_that_change_a_project_at_once_keep_each_others_changes(project, table):
    def change(name):
        project.change_schema(table, lambda schema: schema.with_states(name, {"yes": "Y"}))
        project.cases.add_scenario(name, Case())

    with ThreadPoolExecutor(8) as tabs:
        list(tabs.map(change, table.columns))
    assert all("Y" in column.states for column in project.record().columns.columns)
    assert set(project.cases.notebook().scenarios) == set(table.columns)


def test_a_full_disk_gives_a_message_and_changes_nothing(workspace, project, table, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def files():
        return {p: p.read_bytes() for p in workspace.rglob("*.*") if p.suffix != ".lock"}

    before = files()
    monkeypatch.setattr(os, "fsync", full)
    for change in (
        lambda: Project.create(workspace, "another", table),
        lambda: project.change_schema(table, lambda schema: schema.with_kind("xray", "left out")),
        lambda: project.cases.add_scenario("a", Case()),
        lambda: starting.search(project, Recovery()),
    ):
        with pytest.raises(ngm.InputError, match="No space left on device"):
            change()
    assert files() == before


def test_a_damaged_file_harms_nothing_else(workspace, asia_table, asia_model):
    project = Project.create(workspace, "asia", asia_table)
    first, second = (add_model(project, asia_model, asia_table) for _ in range(2))
    for path in (second.order_path, project.folder / "case.json"):
        path.write_text("{")
    assert project.chosen_job() == first and project.tasks(damaged=True) == [second]
    assert project.cases.open_case() == Case()
    content = bytearray((path := project.folder / "table.parquet").read_bytes())
    content[100] ^= 1
    path.write_bytes(content)
    with pytest.raises(ngm.InputError, match="Restore it from a backup"):
        project.table()
    assert ngm.load(first.model_path).variables == asia_model.variables


def exported(project):
    export_project(project, file := io.BytesIO())
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize("stored", ["workspace-1-graphs", "workspace-1-answers"])
def test_an_exported_project_arrives_whole(tmp_path, workspace, stored):
    [old] = Project.all_in(prepare_workspace(shutil.copytree(STORED / stored, tmp_path / "old")))
    old.choose(old.jobs()[-1])
    new = open_file(workspace, "any name", exported(old))

    def files(project):
        paths = (p for p in project.folder.rglob("*.*") if p.suffix != ".lock")
        return {path.relative_to(project.folder): path.read_bytes() for path in paths}

    assert files(new) == files(old) and new.chosen_job().folder.name == old.chosen_job().folder.name


@pytest.mark.parametrize(
    "name", ["../outside.json", "/tmp/outside.json", "models/../../x/order.json", "models/1/run.py"]
)
def test_an_import_writes_nowhere_else(tmp_path, workspace, project, name):
    with zipfile.ZipFile(file := exported(project), "a") as archive:
        archive.writestr(name, "{}")
    before = set(tmp_path.rglob("*"))
    with pytest.raises(ngm.InputError, match="damaged"):
        import_project(workspace, file)
    assert set(tmp_path.rglob("*")) == before


def test_an_import_starts_no_work_and_follows_no_path(workspace, project):
    order = SearchOrder(columns=project.record().columns, recovery=Recovery())
    Search.store(project.folder, order, Status(state="training"), {})
    with zipfile.ZipFile(file := exported(project), "a") as archive:
        archive.writestr("comparisons/1/order.json", json.dumps({"models": ["../../other"]}))
    new = import_project(workspace, file)
    assert [task.status().state for task in new.tasks()] == ["cancelled"]
    assert len(new.tasks(damaged=True)) == 1


def test_a_model_joins_only_its_own_table_and_goes_out_of_date(project, asia_table, asia_model):
    with pytest.raises(ngm.InputError, match="other rows"):
        add_model(project, asia_model, project.table())
    assert asia_model.learned_from(asia_table[::-1])
    assert not asia_model.learned_from(asia_table.assign(lung=asia_table["lung"].to_numpy()[::-1]))
    own = Project.create(project.workspace, "all", asia_table)
    job = add_model(own, asia_model, asia_table)
    assert is_current(job.order(), own.record())
    own.change_schema(asia_table, lambda schema: schema.with_missing("xray", ["yes"]))
    assert not is_current(job.order(), own.record())


def test_saved_findings_follow_renamed_states(project, table):
    for old, new in [("yes", "Smokes"), ("Smokes", "Smoker")]:
        project.change_schema(table, lambda s, a=old, b=new: s.with_states("smoke", {a: b}))
    record = project.record()
    assert record.reworded(record.columns["smoke"], "Smokes") == "Smoker"
    assert record.reworded(record.columns["smoke"], ngm.Not("yes")) == ngm.Not("Smoker")
    assert record.reworded(ngm.Schema.infer(table)["smoke"], "Smoker") == "yes"


def test_a_newer_table_keeps_the_choices_and_leaves_the_models(project, table, asia_table):
    project.change_schema(
        table, lambda s: s.with_states("lung", {"yes": "cancer"}).with_kind("asia", "left out")
    )
    intake.add_graph(project, table, nx.DiGraph([("smoke", "lung")]), "uploaded")
    project.cases.add_scenario("Smoker", Case.of({"smoke": "yes"}, {}))
    newer = with_newer_table(
        project, "2026", asia_table.drop(columns="tub").assign(ward=pd.Series(["a", "b"] * 2_500))
    )
    record = newer.record()
    assert "cancer" in record.columns["lung"].states and record.columns["asia"].kind == "left out"
    assert record.graph.structure == project.record().graph.structure and record.rows == 5_000
    assert record.warnings == ["'ward' is new.", "'tub' is no longer in the table."]
    assert list(newer.cases.notebook().scenarios) == ["Smoker"]
