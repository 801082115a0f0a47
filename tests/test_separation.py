"""Batched separation and what is built on it, against networkx's own d-separation."""

import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ngm.graphs.separation import Separation
from ngm.graphs.structure import Structure

NODES = 8
edge_sets = st.sets(st.sampled_from(list(itertools.combinations(range(NODES), 2))), max_size=14)


def graph_of(edges, kind):
    graph = nx.empty_graph(NODES, kind)
    graph.add_edges_from(edges)
    return graph


@pytest.mark.parametrize("kind", [nx.DiGraph, nx.Graph])
@given(edge_sets, st.integers(0, 999))
def test_findings_move_exactly_the_variables_they_are_connected_to(kind, edges, seed):
    graph, rng, rows = graph_of(edges, kind), np.random.default_rng(seed), 11
    changed = np.arange(NODES)[:, None] == rng.integers(NODES, size=rows)
    known = changed | (rng.random((NODES, rows)) < 0.35)
    moved = Separation(Structure.of(graph)).moved_by(changed, known, np.zeros_like(known))
    for row, target in np.argwhere(~known.T).tolist():
        source = int(changed[:, row].argmax())
        others = set(np.flatnonzero(known[:, row]).tolist()) - {source}
        if kind is nx.DiGraph:
            connected = not nx.is_d_separator(graph, source, target, others)
        else:
            connected = nx.has_path(graph.subgraph(set(graph) - others), source, target)
        assert moved[target, row] == connected


def test_a_blank_blocks_no_path():
    separation = Separation(Structure.of(nx.path_graph(3)))
    changed, known, blank = np.array(
        [[[1, 1], [0, 0], [0, 0]], [[1, 1], [1, 1], [0, 0]], [[0, 0], [0, 1], [0, 0]]], bool
    )
    assert separation.moved_by(changed, known, blank)[2].tolist() == [False, True]


@given(edge_sets, st.permutations(range(NODES)))
def test_removing_hidden_nodes_claims_no_new_independence(edges, names):
    dag = graph_of([(names[a], names[b]) for a, b in edges], nx.DiGraph)
    shown = 5
    parents = Structure.of(dag).parents(among=shown)
    reduced = nx.from_dict_of_lists(dict(enumerate(parents)), nx.DiGraph).reverse()
    order = list(nx.topological_sort(reduced))
    for at, node in enumerate(order):
        if others := set(order[:at]) - set(parents[node]):
            assert nx.is_d_separator(dag, node, others, set(parents[node]))
