import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ngm
from ngm.graphs.missing import _claims
from ngm.graphs.structure import Structure
from truth import asia


def test_the_true_graph_misses_nothing(asia_table, clinic_table, clinic_graph):
    assert ngm.missing_edges(asia_table, asia.graph).empty
    assert ngm.missing_edges(clinic_table, clinic_graph).empty


@pytest.mark.parametrize("edge", [("smoke", "bronc"), ("either", "xray"), ("bronc", "dysp")])
def test_a_removed_edge_comes_first_and_adding_it_makes_no_cycle(asia_table, edge):
    graph = nx.DiGraph(asia.graph.edges - {edge})
    first = ngm.missing_edges(asia_table, graph).iloc[0]
    assert {first["source"], first["target"]} == set(edge)
    graph.add_edge(first["source"], first["target"])
    assert nx.is_directed_acyclic_graph(graph)


def test_a_latent_cause_accounts_for_its_effects():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.normal(size=(4_000, 1)) + rng.normal(size=(4_000, 2)), None, ["a", "b"]
    )
    assert ngm.missing_edges(table, nx.DiGraph())["strength"].tolist() == pytest.approx([0.5], 0.1)
    graph = nx.DiGraph([("frailty", "a"), ("frailty", "b")])
    graph.nodes["frailty"]["latent"] = True
    assert ngm.missing_edges(table, graph).empty


def test_one_row_with_two_rare_values_is_no_dependence():
    table = pd.DataFrame({"a": np.arange(2_000) < 2, "b": np.arange(2_000) < 1})
    assert ngm.missing_edges(table, nx.Graph()).empty


@given(st.integers(0, 10_000))
def test_every_independence_that_is_tested_is_a_d_separation(seed):
    order = np.random.default_rng(seed).permutation(8).tolist()  # nodes 6 and 7 are hidden
    dag = nx.empty_graph(8, nx.DiGraph)
    dag.add_edges_from((order[a], order[b]) for a, b in nx.gnp_random_graph(8, 0.3, seed).edges)
    for target, (blanket, shielded) in enumerate(_claims(Structure.of(dag), 6)):
        assert nx.is_d_separator(dag, {target}, set(shielded), set(blanket))
    tested = {
        frozenset((target, other))
        for target, (_, shielded) in enumerate(_claims(Structure.of(dag), 8))
        for other in shielded
    }
    apart = set(map(frozenset, itertools.combinations(dag, 2))) - set(map(frozenset, dag.edges))
    assert tested == apart


def test_a_mediator_with_blanks_is_not_blamed_on_the_graph():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(3_000, 3)).cumsum(1))
    table.loc[::3, 1] = np.nan
    assert ngm.missing_edges(table, nx.path_graph(3, nx.DiGraph)).empty
