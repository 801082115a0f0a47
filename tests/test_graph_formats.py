"""Graph files from other tools, and ours on the way back."""

import io

import networkx as nx
import numpy as np
import pandas as pd
import pyagrum as gum
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ngm
from ngm.export import WRITERS
from ngm.graphs.structure import edges_of, graph_from
from ngm.workspace import intake
from ngm.workspace.folder import prepare_workspace
from ngm.workspace.projects import Project


def read(text, encoding="utf-8"):
    return ngm.read_graph(io.BytesIO(text.encode(encoding)))


def edge_set(graph):
    return {(a, b, k) if k == "directed" else (*sorted((a, b)), k) for a, b, k in edges_of(graph)}


COLLIDER = {
    "dot": '// drawn by hand\ndigraph G { rankdir=LR; node [shape=box]\n{a; "b"} -> c:n\nd\n'
    "a -> d [style=invis] }",
    "dot-back": "strict digraph { subgraph cluster_0 { edge [dir=back]; c -> a } b -> c; d }",
    "dagitty": 'dag { bb="0,0,1,1"\nd [exposure,pos="1,-2"]\na -> c <- b [pos="0,1"] }',
    "dagitty-group": "dag{ {a b}->c; d }",
    "tetrad": "Graph Nodes:\na;b;c;d\n\nGraph Edges:\n1. a --> c dd\n2. c <-- b\n\n"
    "Graph Attributes:\nBIC: -12.5\n",
    "model string": '[1] "[a][b][c|a:b][d]"\n',
    "gml": 'Creator "igraph"\nVersion 1\ngraph [ directed 1 node [ id 0 name "a" ] '
    'node [ id 1 name "b" ] node [ id 2 name "c" ] node [ id 3 name "d" ] '
    "edge [ source 0 target 2 ] edge [ source 1 target 2 ] ]",
    "bif": 'network "a node x {" { }\nvariable d { type discrete [2] { Asy/Patch, <5% }; }\n'
    "/* probability ( d | a ) */ probability ( c | a, b ) { table 0.5; }",
    "net": '% exported\nnet { }\nnode d { label = "potential (d | a)"; }\npotential (c | a b) { }',
}


@pytest.mark.parametrize("name", COLLIDER)
def test_files_as_people_write_them(name):
    for graph in (read(COLLIDER[name]), read(COLLIDER[name].replace("\n", "\r\n"), "utf-16")):
        assert set(graph) == set("abcd")
        assert edge_set(graph) == {("a", "c", "directed"), ("b", "c", "directed")}


@pytest.mark.parametrize("ending", ["bif", "bifxml", "xdsl", "net", "dot", "graphml", "gml"])
def test_files_that_other_libraries_write(ending, tmp_path):
    network = gum.fastBN("smoke->lung->xray<-tub;smoke->bronc[3];alone")
    dag = nx.DiGraph([network.variable(node).name() for node in arc] for arc in network.arcs())
    dag.add_node("alone")
    path = tmp_path / f"graph.{ending}"
    if ending == "dot":
        path.write_text(network.toDot())
    elif ending in ("graphml", "gml"):
        getattr(nx, f"write_{ending}")(dag, path)
    else:
        gum.saveBN(network, str(path))
    graph = ngm.read_graph(path)
    assert set(graph) == set(dag) and set(graph.edges) == set(dag.edges)


NAMES = ["âge", "birth weight", 'say "x"', "a->b", "=1+1", "c:\\", "node", "<b>&", "a,b;c", "{[x]}"]
pairs = st.frozensets(st.sampled_from(NAMES), min_size=2, max_size=2)
kinds = st.sampled_from(["directed", "undirected", "bidirected"])


@pytest.mark.parametrize("ending", sorted(WRITERS.keys() - {".html"}))
@given(st.dictionaries(pairs, kinds, max_size=6), st.sets(st.sampled_from(NAMES), max_size=2))
def test_what_is_written_reads_back(ending, edges, latent):
    graph = graph_from(NAMES, [(*sorted(pair), kind) for pair, kind in edges.items()])
    graph.add_nodes_from(latent, latent=True)
    back = read(WRITERS[ending](graph))
    assert edge_set(back) == edge_set(graph)
    assert dict(back.nodes(data=True)) == dict(graph.nodes(data=True))


def test_write_graph_goes_by_the_ending_and_defuses_formulas(tmp_path):
    graph = nx.DiGraph([("=1+1", "b")])
    ngm.write_graph(graph, tmp_path / "graph.CSV")
    assert pd.read_csv(tmp_path / "graph.CSV")["from"].tolist() == ["'=1+1"]
    with pytest.raises(ngm.InputError, match="dagitty"):
        ngm.write_graph(graph, tmp_path / "graph.png")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\ndigraph {\n a -> b\n", "DOT file cannot be read near line"),
        ("dag { a -> b", "ends before"),
        ("dag { blood-pressure -> b }", "'-' where a name"),
        ("pag { a @-> b }", "from 'a' to 'b' has the kind '@->'"),
        ("Graph Nodes:\na;b\n\nGraph Edges:\n1. a o-> b\n", "has the kind 'o->'"),
        ("[a][b|a", r"stray '\[b\|a'"),
        ("network x { }\nvariable a { type", "ends inside a block"),
        ('<?xml version="1.0"?><graphml><graph>', "XML file is damaged"),
        ('<?xml version="1.0"?><svg/>', "holds 'svg'"),
        ("graph [ edge [ source 1 target 2 ] ]", "GML file cannot be read"),
    ],
)
def test_a_broken_file_is_explained(text, message):
    with pytest.raises(ngm.InputError, match=message):
        read(text)


def test_an_arrow_with_a_hidden_cause_beside_it_keeps_both():
    graph = read("dag { z -> x -> y x <-> y }")
    assert graph.nodes["Cause of x and y"]["latent"]
    assert not nx.is_d_separator(graph, "z", "y", {"x"})


def test_a_latent_cause_keeps_its_effects_dependent_and_labels_match_columns(tmp_path):
    rng = np.random.default_rng(0)
    cause = rng.random(1_000) < 0.5
    table = pd.DataFrame({name: cause ^ (rng.random(1_000) < 0.1) for name in ("fever", "Rash")})
    project = Project.create(prepare_workspace(tmp_path), "clinic", table)
    text = 'digraph { U [latent=true]; n1 [label="rash"]; U -> {fever n1} }'
    intake.add_graph(project, table, read(text), "uploaded")
    for fit in (ngm.NGM.fit, ngm.BayesianNetwork.fit):
        model = fit(table, project.record().graph.structure.graph())
        assert model.variables == ["fever", "Rash"]
        answer = model.query({"fever": True})["Rash"].probabilities[True]
        assert answer == pytest.approx(table["Rash"][table["fever"]].mean(), abs=0.04)


@pytest.mark.parametrize("ending", [".csv", ".graphml"])
def test_a_recovered_graph_is_written_with_its_stability_and_reads_back(asia_table, ending):
    dag = ngm.recover_graph(asia_table, "tabu", score="bic", resamples=2)
    written = WRITERS[ending](dag)
    assert "stability" in written and "oriented" in written
    back = read(written)
    assert set(back.edges) == set(dag.edges) and set(back) == set(dag)


def test_a_column_outside_the_graph_stays_in_bars_samples_and_exports(asia_table):
    table = asia_table[["smoke", "lung", "bronc"]]
    model = ngm.BayesianNetwork.fit(table, read("from,to\nsmoke,lung\n"))
    share = model.query({"smoke": "yes"})["bronc"].probabilities["yes"]
    assert share == pytest.approx((table["bronc"] == "yes").mean(), abs=0.001)
    assert list(model.sample(5)) == list(table)
    assert set(read(WRITERS[".csv"](model.graph))) == set(table)


@pytest.mark.parametrize("edges", [1, 2, 5])
def test_a_measured_edge_list_is_never_taken_for_a_matrix(edges):
    for nodes in range(edges + 1, 12):
        graph = nx.empty_graph([f"n{at}" for at in range(nodes)], nx.DiGraph)
        arcs = [(f"n{at}", f"n{at + 1}") for at in range(edges)]
        graph.add_edges_from(arcs, weight=0.5, sign=1, stability=1.0, oriented=True)
        back = read(WRITERS[".csv"](graph))
        assert set(back) == set(graph) and set(back.edges) == set(arcs)
