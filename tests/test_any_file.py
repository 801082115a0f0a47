"""Any file gives a result or an `InputError`, and what is written is read back."""

import contextlib
import io
import json

import networkx as nx
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ngm
from ngm.export import WRITERS
from ngm.graphs.structure import edges_of, graph_from
from ngm.models import file as model_file
from ngm.tables.export import writer_for
from truth import asia

FORMATS = [ending for ending in WRITERS if ending != ".html"]
TABLE = pd.DataFrame({"town": ["Zürich", "Bern", None], "kg": [70.5, None, 3], "n": [1, 2, 3]})
# Words that no reader takes for a number, a blank or another spelling of each other.
words = st.text("bcdé ,;\"<>*_[]'=+", max_size=8).map(lambda s: " ".join(f"w{s}z".split()))
damage = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), st.binary(max_size=3)), max_size=3)


def damaged(content, cuts):
    for share, length, new in cuts:
        at = int(share * len(content))
        content = content[:at] + new + content[at + length :]
    return io.BytesIO(content)


def written(table, suffix):
    writer_for(suffix, len(table))([table], file := io.BytesIO())
    return file.getvalue()


@st.composite
def tables(draw):
    rows = draw(st.integers(1, 6))
    numbers = st.integers(-(10**9), 10**9).map(lambda n: n / 100)
    kinds = st.sampled_from([words, numbers, st.booleans(), st.dates().map(str)])
    columns = {"row": list(range(rows))}
    for name in draw(st.lists(words, min_size=1, max_size=4, unique=True)):
        cells = draw(kinds)
        columns[name] = [draw(cells), *(draw(cells | st.none()) for _ in range(rows - 1))]
    return pd.DataFrame(columns)


def cells_of(table):
    return [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]


@given(tables(), st.sampled_from([".csv"] * 6 + [".parquet", ".xlsx"]))
def test_a_written_table_is_read_back(table, suffix):
    assert cells_of(ngm.read_table(io.BytesIO(written(table, suffix)))) == cells_of(table)


@pytest.fixture(scope="module")
def table_files(tmp_path_factory):
    files = {suffix: written(TABLE, suffix) for suffix in (".csv", ".parquet", ".xlsx")}
    for name in ("sav", "dta", "xport"):
        getattr(pyreadstat, f"write_{name}")(TABLE, path := tmp_path_factory.mktemp(name) / name)
        files[name] = path.read_bytes()
    return files


@pytest.mark.parametrize("kind", [".csv", ".parquet", ".xlsx", "sav", "dta", "xport"])
def test_a_damaged_table_gives_a_table_or_an_input_error(table_files, kind):
    @settings(max_examples=100 if kind in (".csv", ".parquet") else 8)
    @given(damage)
    def check(cuts):
        with contextlib.suppress(ngm.InputError):
            table = ngm.read_table(damaged(table_files[kind], cuts))
            assert len(ngm.Schema.infer(table).columns) == table.shape[1] > 0

    check()


@st.composite
def graphs(draw):
    names = draw(st.lists(words, min_size=2, max_size=5, unique=True))
    kinds = st.sampled_from(["directed", "undirected", "bidirected", None])
    pairs = [(a, b) for at, a in enumerate(names) for b in names[at + 1 :]]
    return graph_from(names, [(a, b, kind) for a, b in pairs if (kind := draw(kinds))])


def links_of(graph):
    return {(e[:2] if e[2] == "directed" else frozenset(e[:2]), e[2]) for e in edges_of(graph)}


@given(graphs(), st.sampled_from(FORMATS))
def test_a_written_graph_is_read_back(graph, ending):
    again = ngm.read_graph(io.BytesIO(WRITERS[ending](graph).encode()))
    assert set(again) == set(graph) and links_of(again) == links_of(graph)


@settings(max_examples=200)
@given(st.sampled_from(FORMATS), damage)
def test_a_damaged_graph_gives_a_graph_or_an_input_error(ending, cuts):
    with contextlib.suppress(ngm.InputError):
        content = WRITERS[ending](nx.DiGraph(list(asia.graph.edges)[:3])).encode()
        assert isinstance(ngm.read_graph(damaged(content, cuts)), nx.Graph)


@settings(max_examples=12)
@given(st.lists(words | st.integers(-5, 5), min_size=2, max_size=4, unique=True), words)
def test_a_saved_model_answers_as_before(states, name):
    table = pd.DataFrame({name: pd.Series(states * 12, dtype=object), "x": range(12 * len(states))})
    model = ngm.BayesianNetwork.fit(table, nx.DiGraph([(name, "x")]))
    again = ngm.load(io.BytesIO(model.to_bytes()))
    assert again.to_bytes() == model.to_bytes()
    assert again.predict(table, name).equals(model.predict(table, name))


@given(damage)
def test_a_damaged_model_is_refused_or_unchanged(asia_model, cuts):
    with contextlib.suppress(ngm.InputError):
        assert ngm.load(damaged(asia_model.to_bytes(), cuts)).to_bytes() == asia_model.to_bytes()


def places(content, path=()):
    inner = content.items() if isinstance(content, dict) else enumerate(content[:2])
    for key, value in inner:
        yield (*path, key)
        yield from places(value, (*path, key)) if isinstance(value, dict | list) else ()


@settings(max_examples=150)
@given(st.data(), st.sampled_from([None, -1, 0, 99, 10**12, 0.5, "x", [], {}]))
def test_a_model_with_other_settings_opens_or_is_refused(asia_model, data, value):
    kind, content, tensors = model_file.unpack(asia_model.to_bytes())
    *parents, key = data.draw(st.sampled_from(list(places(content))))
    inner = content
    for parent in parents:
        inner = inner[parent]
    inner[key] = value
    forged = type("Forged", (), {"model_dump": lambda *_, **__: json.loads(json.dumps(content))})
    with contextlib.suppress(ngm.InputError):
        assert kind == ngm.load(io.BytesIO(model_file.pack(kind, forged(), tensors))).KIND
