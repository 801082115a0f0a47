from urllib.parse import urlparse

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import settings
from threadpoolctl import threadpool_limits

import browser
import ngm
from ngm.workspace import marks
from ngm.workspace.folder import prepare_workspace
from ngm.workspace.projects import Project
from ngm.workspace.queue import cores
from truth import asia

# The files run side by side, each on one thread.
torch.set_num_threads(1)
threadpool_limits(1)
settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers():
    return cores() + 1  # browser tests spend much of their time waiting


@pytest.fixture(scope="session")
def asia_table():
    return asia.sample(5_000, seed=0)


@pytest.fixture(scope="session")
def asia_model(asia_table):
    return ngm.NGM.fit(asia_table, asia.graph)


@pytest.fixture(scope="session")
def clinic_table():
    """Every kind of column, with a test that only women have and awkward labels."""
    rng = np.random.default_rng(1)
    rows = 3_000
    male = rng.random(rows) < 0.5
    age = rng.integers(20, 90, rows)
    weight = 50 * np.round((3_000 + 400 * male + 10 * age + rng.normal(0, 300, rows)) / 50)
    pain = np.digitize(age + rng.normal(0, 15, rows), [45, 70])
    return pd.DataFrame(
        {
            "record_id": np.arange(rows) + 7_000_000,
            "sex": np.where(male, "male", "female"),
            "age": age,
            "weight": weight.astype(int),
            "hormone": np.where(male, np.nan, rng.normal(age / 10, 1).round(2)),
            "pain": pd.Categorical.from_codes(pain, ["none", "mild", "severe"], ordered=True),
            "smoker": rng.random(rows) < 0.2 + 0.3 * male,
            "group": rng.choice(np.array([0, "01", ">=35, obese"], dtype=object), rows),
        }
    )


@pytest.fixture(scope="session")
def clinic_graph():
    edges = ["sex weight", "age weight", "sex hormone", "age hormone", "age pain", "sex smoker"]
    return nx.DiGraph(edge.split() for edge in edges)


@pytest.fixture(scope="session")
def clinic_exact(clinic_table, clinic_graph):
    model = ngm.NGM.fit(clinic_table, clinic_graph)
    assert model.messages == "exact"
    return model


@pytest.fixture(params=["exact", "learned"])
def clinic(request, clinic_exact):
    """The clinic's model, answering by each kind of message in turn."""
    return clinic_exact if request.param == "exact" else clinic_exact.with_learned_messages()


@pytest.fixture(autouse=True)
def no_work_left_running(request):
    """A worker outlives its test, and would take a core from the next ones."""
    folder = request.getfixturevalue("tmp_path") if "tmp_path" in request.fixturenames else None
    yield
    for order in folder.rglob(marks.ORDER) if folder else ():
        order.unlink(missing_ok=True)


@pytest.fixture
def workspace(tmp_path):
    return prepare_workspace(tmp_path / "workspace")


@pytest.fixture
def ui(tmp_path):
    if browser.find_chromium() is None:
        pytest.skip("no Chromium or Chrome found: install one, or set NGM_CHROMIUM to its path")
    (tmp_path / "app.py").write_text("raise SystemExit('a user file shadowed the dashboard')")
    with (
        browser.server(tmp_path / "workspace", tmp_path) as port,
        browser.dashboard(port) as opened,
    ):
        yield opened
        places = [urlparse(url) for url in opened.requests]
        hosts = {place.netloc for place in places if place.scheme not in ("blob", "data")}
        assert hosts == {f"127.0.0.1:{port}"}
        assert opened.script_errors == []
        assert "File " not in (log := (tmp_path / "server.log").read_text()), log


@pytest.fixture
def survey(tmp_path):
    rng = np.random.default_rng(0)
    age = rng.integers(30, 80, 600)
    smoker = rng.random(600) < 0.4
    table = pd.DataFrame(
        {
            "patient_id": np.arange(600),
            "age": age,
            "smoker": np.where(smoker, "yes", "no"),
            browser.ODD_NAME: rng.choice(browser.ODD_STATES, 600),
            "pressure": (90 + 0.7 * age + rng.normal(0, 8, 600)).round(),
            "cough": np.where(rng.random(600) < 0.15 + 0.6 * smoker, "yes", "no"),
        }
    )
    table.to_csv(tmp_path / "survey.csv", index=False)
    return tmp_path / "survey.csv"


@pytest.fixture
def table(asia_table):
    return asia_table[:400]


@pytest.fixture
def project(workspace, table):
    return Project.create(workspace, "asia", table)
