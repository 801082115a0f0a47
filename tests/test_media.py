"""Embeddings against exact posteriors, and notes and pictures through the real encoders."""

import io
import json
import re
import sys
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect
from scipy.special import softmax
from sklearn.datasets import load_digits

import ngm
from ngm.tables.media import hub, pictures
from ngm.workspace.archive import export_project, import_project
from ngm.workspace.projects import Project

HURT = ["cut", "bruised", "sprained", "burnt", "broken", "swollen"]
LIMBS = ["finger", "ankle", "wrist", "knee", "toe", "elbow"]
CHEST = ["chest pain", "palpitations", "breathlessness", "tight chest", "fainting", "angina"]
WHEN = ["since morning", "at rest", "after lunch", "for an hour", "at work", "last night"]


class World:
    """Two independent causes shift a vector of 40 numbers, so their posteriors are exact."""

    means = np.random.default_rng(0).normal(0, 0.25, (5, 40))

    def rows(self, count, seed):
        rng = np.random.default_rng(seed)
        a, b = rng.integers(3, size=count), rng.integers(2, size=count)
        vectors = self.means[a] + self.means[3 + b] + rng.normal(size=(count, 40))
        table = pd.DataFrame({"a": a, "b": b, "other": rng.integers(2, size=count)})
        return table.assign(scan=list(vectors))

    def posterior(self, table):
        """`[row, a, b]`."""
        centres = (self.means[:3, None] + self.means[3:]).reshape(6, -1)
        distances = ((np.stack(table["scan"])[:, None] - centres) ** 2).sum(2)
        return softmax(-distances / 2, axis=1).reshape(-1, 3, 2)


world = World()


@pytest.fixture(scope="module")
def scans():
    return world.rows(4_000, seed=1)


@pytest.fixture(scope="module")
def model(scans):
    return ngm.NGM.fit(scans, ngm.recover_graph(scans))


def needs_encoder(kind):
    try:
        hub.fetch(hub.DEFAULTS[kind])
    except ngm.InputError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("method", ["ci", "tabu"])
def test_an_embedding_is_one_node_with_its_true_neighbours(scans, method):
    graph = ngm.recover_graph(scans, method, **({"score": "bic"} if method == "tabu" else {}))
    links = graph.to_undirected()["scan"]  # `ci` is generous with faint ones
    assert set(graph) == set(scans) and {
        n for n, link in links.items() if link["weight"] > 0.1
    } == {"a", "b"}


def test_posteriors_given_an_embedding_are_near_the_exact_ones(model):
    new = world.rows(1_000, seed=2)
    exact = world.posterior(new)
    for name, truth in (("a", exact.sum(2)), ("b", exact.sum(1))):
        answers = model.predict(new[["scan"]], name).to_numpy()
        assert np.abs(answers - truth).sum(1).mean() / 2 < 0.06
    again = ngm.load(io.BytesIO(model.to_bytes()))
    for given in (new["scan"][0], json.dumps(new["scan"][0].tolist())):
        assert again.query({"scan": given})["b"].bars == pytest.approx(answers[0], abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "options", "most"),
    [
        (ngm.Understudy, {"structure": "cor"}, 0.07),
        (ngm.BayesianNetwork, {}, 0.16),
        (ngm.PublishedNGM, {"options": ngm.PublishedOptions(epochs=(2, 40))}, 0.2),
    ],
    ids=["understudy", "bayesian", "published"],
)
def test_the_other_models_take_embeddings(scans, kind, options, most):
    own = kind.fit(scans, nx.DiGraph([("a", "scan"), ("b", "scan")]), **options)
    new = world.rows(500, seed=2)
    answers = own.predict(new[["scan", "b"]], "a").to_numpy()
    truth = world.posterior(new)[np.arange(500), :, new["b"]]
    assert np.abs(answers - truth / truth.sum(1, keepdims=True)).sum(1).mean() / 2 < most
    assert list(own.sample(20, seed=0)) == ["a", "b", "other"]


@pytest.mark.parametrize("visits", [1, 3])
def test_an_embedding_of_pure_noise_moves_nothing(visits):
    rng = np.random.default_rng(0)
    ill, vectors = rng.random(600) < 0.3, rng.normal(size=(600, 300))
    again = vectors[:300].repeat(visits, 0) + rng.normal(0, 0.3, (300 * visits, 300))
    table = pd.DataFrame({"ill": ill[:300].repeat(visits), "scan": list(again)})
    own = ngm.NGM.fit(table, nx.Graph([("ill", "scan")]))
    chances = own.predict(pd.DataFrame({"scan": list(vectors[300:])}), "ill")[True]
    assert np.abs(chances - ill[:300].mean()).mean() < 0.05


def test_every_use_of_a_model_allows_for_an_embedding(model, scans, tmp_path):
    row = scans.iloc[0]
    answer = ngm.explain(model, "a", model.evidence_from(row, without="a"), table=scans)
    assert answer.low < answer.estimate < answer.high and "scan" in answer.why.index
    drawn = model.sample(4_000, {"scan": row["scan"]}, seed=0)
    assert list(drawn) == list(model.complete().index) == ["a", "b", "other"]
    assert drawn["b"].mean() == pytest.approx(
        model.query({"scan": row["scan"]})["b"].bars[1], abs=0.03
    )
    assert (ngm.closest_examples(model, scans, "scan", {"a": 2}, 20)["a"] == 2).mean() > 0.7
    assert ngm.closest_examples(model, scans, "scan", {"scan": row["scan"]}).index[0] == 0
    assert "40 numbers" in ngm.report_html(model, scans, outcome="a")
    odd = pd.DataFrame({"scan": [row["scan"], row["scan"][:5]]})
    assert "list of 40 numbers" in ngm.score_rows(model, odd, "a")["problem"][1]
    assert row["scan"].astype("f4").tobytes() not in model.to_bytes()
    for refused in (lambda: model.predict(scans, "scan"), lambda: model.dependency("a", "scan")):
        with pytest.raises(ngm.InputError, match="no values to predict"):
            refused()


def test_columns_joined_as_an_embedding_are_the_same_variable(scans):
    parts = pd.DataFrame(np.stack(scans["scan"])).add_prefix("x")
    wide = scans.drop(columns="scan").join(parts)[:600]
    schema, graph = (
        ngm.Schema.infer(wide).with_embedding("scan", parts),
        nx.DiGraph([("a", "scan")]),
    )
    joined = ngm.BayesianNetwork.fit(wide, graph, schema=schema)
    expected = ngm.BayesianNetwork.fit(scans[:600], graph).predict(scans[:50], "a")
    assert joined.predict(wide[:50], "a").to_numpy() == pytest.approx(expected.to_numpy())
    assert joined.variables == ["a", "b", "other", "scan"] and joined.learned_from(wide)
    with pytest.raises(ngm.InputError, match="lack 'x3'"):
        joined.predict(wide.drop(columns="x3"), "a")
    with pytest.raises(ngm.InputError, match="Row 2 of 'scan'"):
        schema.applied_to(wide.assign(x0=wide["x0"].mask(wide.index == 1)))
    found = ngm.validate(wide, "b", "tabu", folds=1, fit=ngm.BayesianNetwork.fit, schema=schema)
    assert found.scores["roc_auc"]["Linear model"] > 0.75


@pytest.fixture(scope="module")
def triage():
    rng = np.random.default_rng(0)
    heart = rng.random(400) < 0.4
    notes = [
        f"{rng.choice(CHEST)} {rng.choice(WHEN)}, {rng.choice(CHEST)}"
        if own
        else f"{rng.choice(HURT)} {rng.choice(LIMBS)} {rng.choice(WHEN)}"
        for own in heart
    ]
    names = [f"{a}son {b}berg".title() for a, b in rng.choice([*HURT, *LIMBS], (400, 2))]
    urgent = np.where(rng.random(400) < np.where(heart, 0.85, 0.1), "yes", "no")
    return pd.DataFrame(
        {"who": names, "complaint": notes, "ward": rng.choice(WHEN, 400), "urgent": urgent}
    )


def test_free_text_is_told_from_names_and_categories_and_waits_to_be_asked_for(triage, monkeypatch):
    schema = ngm.Schema.infer(triage)
    assert "names" in schema["who"].reason and "Free text" in schema["complaint"].reason
    assert [column.name for column in schema.modelled] == ["ward", "urgent"]
    named = schema.applied_to(triage, needed=["who", "complaint"])
    assert (named["who"].kind, named["complaint"].kind) == ("left out", "text")
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ngm.InputError, match=r"pip install .*\[media\]"):
        ngm.recover_graph(triage, schema=named.with_encoder("complaint", "not/loaded-yet"))


def test_long_notes_are_read_whole_and_stay_out_of_the_model(triage):
    needs_encoder("text")
    own = ngm.BayesianNetwork.fit(triage, nx.DiGraph([("complaint", "urgent")]))
    assert not any(word.encode() in own.to_bytes() for word in (*CHEST, *LIMBS))
    column, start = own.schema["complaint"], "nothing to report. " * 100
    assert column.cleaned(pd.Series([start + "cough", start + "fever"])).nunique() == 2
    reduction = own.coding("complaint").reduction
    other = own.coding("complaint").changed(reduction=reduction.changed(signature=[1, 2, 3, 4]))
    with pytest.raises(ngm.InputError, match="not the one that the model was trained with"):
        other.encode(triage["complaint"][:1])


@pytest.fixture
def without_encoders(tmp_path, monkeypatch):
    needs_encoder("text")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "encoders"))


def test_a_note_in_new_words_moves_the_right_bar(without_encoders, ui, triage, tmp_path):
    triage.to_csv(tmp_path / "triage.csv", index=False)
    ui.upload(tmp_path / "triage.csv")
    ui.press("Use the notes")
    ui.sees("downloaded once from huggingface.co")
    assert not list((tmp_path / "encoders").rglob("*.safetensors"))
    ui.press("Download it and read the notes")
    ui.sees("3 of 4 columns")
    ui.press("Train a model")
    ui.press("Ask what if")
    ui.pick("Add a finding", "complaint")
    known = set(" ".join(triage["complaint"]).replace(",", "").split())
    for note, chance in [
        ("suspected myocardial infarction", r"[6-9]\d%"),
        ("fractured thumb", r"(\d\.\d|[12]\d)%"),
    ]:
        assert not known & set(note.split())
        ui.page.get_by_placeholder("Type a note").fill(note)
        ui.page.keyboard.press("Control+Enter")
        expect(ui.box("urgent").locator(".value").last).to_have_text(re.compile(f"^{chance}$"))
    ui.press("Clear all findings")
    ui.box("urgent").get_by_text("yes").click()
    expect(ui.box("complaint").locator(".examples .row")).to_have_text(
        [re.compile("|".join(CHEST))] * 4
    )


def png(pixels, kind=np.uint8, scale=15):
    Image.fromarray((scale * pixels).astype(kind)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.fixture
def digits(tmp_path):
    """Zeros, ones and twos in an archive, and then 60 more that are in no table."""
    found = load_digits(n_class=3)
    with zipfile.ZipFile(tmp_path / "digits.zip", "w") as archive:
        for at, pixels in enumerate(found.images[:180]):
            archive.writestr(f"scans/{at}.PNG", png(pixels))
    table = pd.DataFrame({"scan": [f"{at}.png" for at in range(180)], "digit": found.target[:180]})
    return table, list(map(png, found.images[-60:])), found.target[-60:]


def test_pictures_are_found_by_name_and_opened_whatever_their_depth(digits, tmp_path):
    names = pd.Series(["3", r"C:\old\4.png", None])
    found = ngm.find_pictures(names, tmp_path / "digits.zip")
    assert [own and own.part for own in found] == ["scans/3.PNG", "scans/4.PNG", None]
    with pytest.raises(ngm.InputError, match=r"no picture for '\.\./secret\.png'"):
        ngm.find_pictures(pd.Series(["../secret.png"]), tmp_path)
    with pytest.raises(ngm.InputError, match="holds names, and not pictures"):
        ngm.Schema.infer(digits[0]).with_kind("scan", "image").applied_to(digits[0])
    deep = pictures.opened(png(np.array([[0, 1, 4]]), np.uint16, 1_000), "x-ray")
    assert np.asarray(deep)[0, :, 0].tolist() == [0, 63, 255]
    with pytest.raises(ngm.InputError, match="'a' is not a picture"):
        pictures.opened(b"text", "a")


def test_pictures_from_an_archive_to_the_bars(ui, digits, tmp_path):
    needs_encoder("image")
    table, unseen, truth = digits
    table.to_csv(tmp_path / "digits.csv", index=False)
    ui.upload(tmp_path / "digits.csv")
    ui.press("Use the pictures")
    ui.upload(tmp_path / "digits.zip")
    ui.press("Read the pictures")
    ui.sees("2 of 2 columns")
    ui.press("Train a model")
    ui.press("Ask what if")
    expect(ui.box("scan").locator("img")).to_have_count(4)
    ui.pick("Add a finding", "scan")
    (tmp_path / "new.png").write_bytes(unseen[0])
    ui.upload(tmp_path / "new.png")
    expect(ui.box("digit").locator(".value").nth(truth[0])).to_have_text(re.compile(r"^>?[89]\d"))

    [project] = Project.all_in(tmp_path / "workspace")
    export_project(project, file := io.BytesIO())
    copy = import_project(project.workspace, io.BytesIO(file.getvalue()))
    own = ngm.load(copy.chosen_job().model_path)
    assert own.learned_from(copy.rows(own.schema)) and not list(project.folder.rglob("*.zip"))
    assert (
        own.predict(pd.DataFrame({"scan": unseen}), "digit").idxmax(axis=1) == truth
    ).mean() > 0.85
    scored = ngm.score_rows(own, pd.DataFrame({"scan": [unseen[0], b"junk"]}), "digit")
    assert scored["estimate"].notna().tolist() == [True, False]
    assert own.query({"scan": Path(tmp_path / "new.png")})["digit"].bars.argmax() == truth[0]
