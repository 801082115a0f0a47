"""The subcommands, against the library."""

import io
import json
import re
import subprocess
import sys
import warnings

import pandas as pd
import pytest

import browser
import ngm
from ngm import cli
from ngm.workspace.projects import Project, is_current


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, clinic_table, clinic_graph, clinic_exact):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)
    clinic_table.to_csv("clinic.csv", index=False)
    ngm.write_graph(clinic_graph, "graph.dot")
    clinic_exact.save("clinic.ngm")

    def run(*words, status=0):
        monkeypatch.setattr(sys, "argv", ["ngm", *" ".join(words).split(" ")])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        printed = capsys.readouterr()
        assert (stop.value.code or 0) == status, printed.err
        if status:
            assert printed.out == ""
            return printed.err
        return json.loads(printed.out) if "--json" in sys.argv else printed.out

    return run


def test_query_reads_every_kind_of_finding(run, clinic_exact):
    words = "Sex=FEMALE age=60.. pain=mild pain=severe group!=0 hormone=6.5"
    evidence = {
        "sex": "female",
        "age": ngm.Between(60, None),
        "pain": ngm.OneOf("mild", "severe"),
        "group": ngm.Not(0),
        "hormone": 6.5,
    }
    expected = clinic_exact.query(evidence, do={"smoker": True})["weight"]
    [found] = run("query clinic.ngm", words, "--do smoker=true --json")["beliefs"].values()
    assert [found["mean"], found["low"]] == pytest.approx([expected.mean, expected.bounds()[0][0]])
    text = run("query clinic.ngm hormone= --target sex")
    assert re.search(r" male +99\.\d%", text) and "weight" not in text


def test_predict_and_sample_match_the_library(run, clinic_exact, clinic_table):
    expected = ngm.score_rows(clinic_exact, clinic_table, "smoker")["estimate"].tolist()
    printed = pd.read_csv(io.StringIO(run("predict clinic.ngm clinic.csv smoker")))
    assert printed["Chance of smoker = True"].tolist() == pytest.approx(expected)
    assert printed["record_id"].equals(clinic_table["record_id"])
    run("sample clinic.ngm sex=male -n 50 --seed 3 -o rows.parquet")
    drawn = clinic_exact.sample(50, {"sex": "male"}, seed=3)
    assert pd.read_parquet("rows.parquet")["age"].equals(drawn["age"])
    assert [
        r["age"] for r in run("sample clinic.ngm sex=male -n 50 --seed 3 --json")["rows"]
    ] == drawn["age"].tolist()


def test_from_a_table_to_the_dashboard_and_back(run, tmp_path):
    run("columns clinic.csv --leave-out group -o schema.json")
    table, schema = ngm.read_table("clinic.csv"), ngm.Schema.load("schema.json")
    edges = run("recover clinic.csv --schema schema.json --method tabu -o found.csv --json")[
        "edges"
    ]
    graph = ngm.recover_graph(table, "tabu", schema=schema)
    assert {(e["from"], e["to"]) for e in edges} == set(graph.edges)
    made = run(
        "fit clinic.csv --schema schema.json --graph found.csv --model bayesian -o a.ngm --json"
    )
    assert made["left_out"] == ["record_id", "group"]
    expected = ngm.BayesianNetwork.fit(table, graph, schema=schema).predict(table, "pain")
    assert ngm.load("a.ngm").predict(table, "pain").to_numpy() == pytest.approx(expected.to_numpy())

    run("import clinic.csv --model a.ngm --workspace one")
    run("export clinic.csv -o p.ngmproject --workspace one")
    run("import p.ngmproject --workspace two")
    [project] = Project.all_in(tmp_path / "two")
    assert is_current(project.chosen_job().order(), project.record())
    assert project.chosen_job().model_path.read_bytes() == (tmp_path / "a.ngm").read_bytes()


def test_validate(run):
    found = run(
        "validate clinic.csv smoker --graph graph.dot --model bayesian",
        "--predictor sex -o p.csv --json",
    )
    assert found["figures"]["Linear model"]["roc_auc"] == pytest.approx(0.66, abs=0.05)
    assert len(pd.read_csv("p.csv")) == pytest.approx(600, abs=10)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("query clinic.ngm smokr=yes", 1, "Nearest: 'smoker'"),
        ("query clinic.ngm sex=other", 1, "Use one of 'female', 'male'"),
        ("query clinic.ngm sex", 1, "Write it like"),
        ("query clinic.csv", 1, "not an ngm model"),
        ("fit absent.csv -o a.ngm", 1, "Cannot open"),
        ("fit clinic.csv -o nowhere/a.ngm", 1, "folder that exists"),
        ("fit clinic.csv -o a.ngm --schema graph.dot", 1, "schema's file is not valid"),
        ("predict clinic.ngm clinic.csv sex -o clinic.csv", 1, "also an input"),
        ("fit clinic.csv", 2, "Missing option '--out'"),
        ("sample clinic.ngm -n many", 2, "--rows"),
        ("--host 0.0.0.0 --workspace w", 1, "--login"),
    ],
)
def test_an_error_is_one_line(run, words, status, message):
    error = run(words, status=status)
    assert error.startswith("ngm: ") and message in error and error.count("\n") == 1


def test_two_processes_train_the_model_of_one(tmp_path, asia_table):
    table = asia_table[["smoke", "lung", "bronc", "dysp"]][:1_000]
    table.to_csv(tmp_path / "asia.csv", index=False)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    local = ["--master-addr", "127.0.0.1", "--master-port", str(browser.free_port())]
    fit = ["-m", "ngm", "fit", "asia.csv", "-o", "two.ngm", "--json"]
    done = subprocess.run([*torchrun, *local, *fit], cwd=tmp_path, capture_output=True, text=True)
    assert json.loads(done.stdout)["rows"] == 1_000, done.stderr
    # By the networks themselves: counted tables would hide any difference.
    models = ngm.load(tmp_path / "two.ngm"), ngm.NGM.fit(table, ngm.recover_graph(table))
    two, one = (m.with_learned_messages().predict(table[["dysp"]], "smoke") for m in models)
    assert two.to_numpy() == pytest.approx(one.to_numpy(), abs=0.005)


def test_help_loads_nothing_heavy():
    code = "import sys, ngm.cli; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
