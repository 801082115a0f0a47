import contextlib
import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ngm
from ngm.graphs.recovery import measure_edges
from ngm.graphs.structure import Structure, edges_of


def read(text):
    return ngm.read_graph(io.BytesIO(text.encode()))


def undirected(graph):
    return set(map(frozenset, graph.edges))


@pytest.mark.parametrize(
    "text",
    [
        "from,to\na,b\nb,c d\n",
        "a,b\nb,c d\n",
        "Target;Source;Weight\nb;a;0,5\nc d;b;1\n",
        '"","from","to"\n"1","a","b"\n"2","b","c d"\n',
        ",a,b,c d\na,0,1,0\nb,0,0,1\nc d,0,0,0\n",
        ",a,b,c d\nc d,,,\na,,1,\nb,,,1\n",
        ",a,b,c.d\na,0,1,0\nb,0,0,1\nc d,0,0,0\n",
        "a,b,c d\n0,1,0\n0,0,1\n0,0,0\n",
        "a,b,c d\na,FALSE,TRUE,FALSE\nb,FALSE,FALSE,TRUE\nc d,FALSE,FALSE,FALSE\n",
    ],
)
def test_edge_lists_and_matrices(text):
    graph = read(text)
    assert graph.is_directed()
    assert set(graph.edges) == {("a", "b"), ("b", "c d")}


@pytest.mark.parametrize(
    "text", [",a,b\na,1,0.4\nb,0.4,1\n", "from,to\na,b\nb,a\n", "node1,node2\na,b\n"]
)
def test_undirected_files(text):
    graph = read(text)
    assert not graph.is_directed() and undirected(graph) == {frozenset("ab")}


def test_mixed_edges_and_a_lone_node():
    graph = read("from,to,kind\na,b,directed\nb,c,undirected\nc,d,<->\ne,,\n")
    assert edges_of(graph) == [
        ("a", "b", "directed"),
        ("b", "c", "undirected"),
        ("c", "d", "bidirected"),
    ]
    assert graph["d"]["c"]["kind"] == "bidirected" and "e" in graph
    assert edges_of(Structure.of(graph).graph()) == edges_of(graph)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age,sex,bmi\n1,m,3\n", "neither an edge list"),
        ("from,to\n", "no edges"),
        ("from,to,kind\na,b,maybe\n", "'maybe'"),
        (",a,b\na,0,1\nx,0,0\n", "'b', 'x'"),
    ],
)
def test_problems_are_named(text, message):
    with pytest.raises(ngm.InputError, match=message):
        read(text)


@given(st.text(',;"\n01ab', max_size=40))
def test_any_text_gives_a_graph_or_an_input_error(text):
    with contextlib.suppress(ngm.InputError):
        assert len(read(text)) > 0


@given(st.integers(0, 10_000))
def test_blankets_of_a_dag_are_its_moral_graph(seed):
    dag = nx.DiGraph(list(nx.gnp_random_graph(8, 0.3, seed=seed).edges))
    blankets, moral = Structure.of(dag).blankets(), nx.moral_graph(dag)
    assert {node: set(near) for node, near in blankets.items()} == {n: set(moral[n]) for n in moral}


def test_parents_of_one_chain_component_are_married():
    graph = nx.DiGraph([("p", "a"), ("q", "b"), ("a", "b"), ("b", "a")])
    assert set(Structure.of(graph).blankets()["p"]) == {"a", "q"}


@pytest.fixture(scope="module")
def chain():
    rng = np.random.default_rng(0)
    columns = [rng.normal(size=2_000)]
    for link in range(19):
        columns.append((-1) ** link * 0.6 * columns[-1] + 0.8 * rng.normal(size=2_000))
    return pd.DataFrame(np.array(columns).T)


def test_recovery_finds_a_chain_with_its_signs(chain):
    graph = ngm.recover_graph(chain)
    strongest = sorted(graph.edges, key=lambda edge: -graph.edges[edge]["weight"])[:19]
    assert set(map(frozenset, strongest)) == undirected(nx.path_graph(20))
    assert [graph[n][n + 1]["sign"] for n in range(19)] == [(-1) ** n for n in range(19)]
    assert measure_edges(chain, nx.path_graph(20))[5][6] == graph[5][6]
    assert graph.number_of_edges() < 19 + 0.25 * (190 - 19)


def test_units_and_column_order_change_no_edge(chain):
    changed = (chain * np.logspace(-3, 3, 20)).sample(frac=1, axis=1, random_state=0)
    assert undirected(ngm.recover_graph(changed)) == undirected(ngm.recover_graph(chain))


def test_recovery_finds_bends_blanks_and_pure_interactions():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.integers(2, size=1_000) for name in ("a", "b", "group")})
    table["xor"] = table["a"] ^ table["b"] ^ (rng.random(1_000) < 0.1)
    table["x"] = rng.normal(size=1_000)
    table["bend"] = table["x"] ** 2 + rng.normal(size=1_000)
    table["test"] = np.where(table["group"], np.nan, rng.normal(size=1_000))
    graph = ngm.recover_graph(table)
    assert all(graph.has_edge(*e.split()) for e in ("a xor", "b xor", "x bend", "group test"))
    assert graph["x"]["bend"]["sign"] == 0


def test_near_copies_do_not_hide_each_others_links():
    rng = np.random.default_rng(0)
    cause = rng.normal(size=300)
    table = pd.DataFrame({f"reading {n}": cause + rng.normal(0, 0.02, 300) for n in range(6)})
    for n in range(5):
        table[f"effect {n}"] = cause + rng.normal(size=300)
    graph = ngm.recover_graph(table)
    for n in range(5):
        assert any(name.startswith("reading") for name in graph[f"effect {n}"])


def test_recovery_on_tables_with_nothing_to_find():
    assert list(ngm.recover_graph(pd.DataFrame({"a": [1] * 30})).nodes) == ["a"]
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(25, 60)))
    assert max(degree for _, degree in ngm.recover_graph(wide).degree) <= 20
    with pytest.raises(ngm.InputError, match="method"):
        ngm.recover_graph(wide, method="magic")


def test_an_arrow_is_measured_without_holding_its_effects_fixed():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=5_000)})
    table["b"] = 0.3 * table["a"] + np.sqrt(1 - 0.3**2) * rng.normal(size=5_000)
    table["c"] = table["a"] + table["b"] + rng.normal(0, 0.3, 5_000)
    edges = [("a", "b"), ("a", "c"), ("b", "c")]
    arrow = measure_edges(table, nx.DiGraph(edges))["a"]["b"]
    assert arrow["sign"] == 1 and arrow["weight"] == pytest.approx(0.3, abs=0.04)
    assert measure_edges(table, nx.Graph(edges))["a"]["b"]["sign"] == -1


def test_tabu_finds_a_collider_whatever_the_order_and_units_of_the_columns():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"dose": rng.normal(size=3_000), "a/b, c": rng.choice(["x/y", "z"], 3_000)}
    )
    table["effect"] = table["dose"] + (table["a/b, c"] == "z") + rng.normal(0, 0.5, 3_000)
    table["noise"], table["constant"] = rng.random(3_000), 1
    dag = ngm.recover_graph(table, "tabu", score="bic")
    assert set(dag.edges) == {("dose", "effect"), ("a/b, c", "effect")}
    assert list(dag) == list(table) and dag["dose"]["effect"]["sign"] == 1
    other = table.assign(dose=1_000 * table["dose"]).iloc[:, ::-1]
    assert set(ngm.recover_graph(other, "tabu").edges) == set(
        ngm.recover_graph(table, "tabu").edges
    )
    with pytest.raises(ngm.InputError, match="'aic' or 'bic'"):
        ngm.recover_graph(table, "tabu", score="k2")
