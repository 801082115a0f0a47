import contextlib
import io

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ngm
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
