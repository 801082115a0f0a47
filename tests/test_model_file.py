import io
import json

import pytest
import safetensors

import ngm
from ngm.models import file


def test_a_saved_model_gives_the_same_labels_and_numbers(clinic, tmp_path):
    clinic.save(tmp_path / "clinic.ngm")
    loaded = ngm.load(tmp_path / "clinic.ngm")
    evidence = {"group": "01", "weight": 3_127, "smoker": True}
    for name, belief in clinic.query(evidence).items():
        assert loaded.query(evidence)[name].probabilities.equals(belief.probabilities)
    assert list(loaded.query()["group"].probabilities.index) == [0, "01", ">=35, obese"]
    assert loaded.sample(200, seed=0).equals(clinic.sample(200, seed=0))
    assert loaded.schema == clinic.schema
    assert set(loaded.graph.edges) == set(clinic.graph.edges)


def test_the_file_is_safetensors_and_json_without_patients(clinic_exact, clinic_table, tmp_path):
    clinic_exact.save(tmp_path / "clinic.ngm")
    with safetensors.safe_open(tmp_path / "clinic.ngm", "pt") as opened:
        header = opened.metadata()["ngm"]
    assert json.loads(header)["format"] == 1
    assert not any(str(number) in header for number in clinic_table["record_id"][:200])
    for coding in json.loads(header)["settings"]["description"]["codings"]:
        if bins := coding["bins"]:
            counts = clinic_table[coding["column"]["name"]].value_counts()
            assert min(bins["counts"]) >= 5
            assert all(counts[value] >= 5 for value in bins["favourites"])


@pytest.mark.parametrize(
    "damage",
    [
        lambda raw: b"",
        lambda raw: b"age,sex\n1,2\n",
        lambda raw: raw[: len(raw) // 2],
        lambda raw: raw[:-40] + bytes(40),
        lambda raw: raw.replace(b"female", b"fenale"),
    ],
)
def test_a_damaged_file_is_named_as_such(clinic_exact, damage):
    with pytest.raises(ngm.InputError, match="damaged"):
        ngm.load(io.BytesIO(damage(clinic_exact.to_bytes())))


def test_a_newer_format_asks_for_an_upgrade(clinic_exact, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(file, "FORMAT_VERSION", file.FORMAT_VERSION + 1)
        raw = clinic_exact.to_bytes()
    with pytest.raises(ngm.InputError, match="Upgrade"):
        ngm.load(io.BytesIO(raw))


def test_missing_files_and_folders_are_named(clinic_exact, tmp_path):
    with pytest.raises(ngm.InputError, match="Cannot open"):
        ngm.load(tmp_path / "absent.ngm")
    with pytest.raises(ngm.InputError, match="Cannot write"):
        clinic_exact.save(tmp_path / "absent" / "model.ngm")
