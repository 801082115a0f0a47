"""Exact message passing against the full joint table."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ngm.models.exact import CellTables, Parts, Tables
from ngm.models.families import Families, axis_lengths
from ngm.models.preparation import prepare
from ngm.tables.findings import BLANK, UNKNOWN, Findings


def described(graph, rng):
    table = pd.DataFrame({node: rng.integers(2 + node % 2, size=2_000) for node in range(6)})
    return prepare(table.mask(table.eq(2) & (table.columns == 1)), graph, None, 0)[0]


@given(st.integers(0, 10_000))
def test_posteriors_match_the_joint_table(seed):
    rng = np.random.default_rng(seed)
    description = described(nx.DiGraph(list(nx.gnp_random_graph(6, 0.5, seed=seed).edges)), rng)
    families = Families.of(description.structure, description.codings)
    lengths = axis_lengths(description.codings)
    tables, operands = [], []
    for node, parents in enumerate(families.parents):
        tables.append(rng.dirichlet(np.ones(lengths[node]), [lengths[p] for p in parents]))
        operands += [tables[-1], [*parents, node]]
    joint = np.einsum(*operands, list(range(6)))
    engine = CellTables(
        families, description.codings, Parts([torch.tensor(t).float() for t in tables], [])
    )

    target = seed % 6
    states = rng.integers(np.array(lengths)[:, None], size=(6, 8))
    hidden = (rng.random((6, 8)) < 0.5) | (np.arange(6) == target)[:, None]
    cells = np.where(hidden, UNKNOWN, states)
    cells[1, cells[1] == 2] = BLANK
    answers = engine.conditionals(Findings(cells, states.astype(np.float32)), [target])[0]
    prior = np.einsum(joint, list(range(6)), [target])
    for row, answer in enumerate(answers):
        known = [
            slice(None) if h else slice(s, s + 1)
            for s, h in zip(states[:, row], hidden[:, row], strict=True)
        ]
        truth = np.einsum(joint[tuple(known)], list(range(6)), [target])
        truth /= truth.sum()
        if np.allclose(truth, prior, rtol=0, atol=1e-12):  # untouched: the table's own frequencies
            truth = description.codings[target].frequencies[: len(truth)]
        assert answer[: len(truth)] == pytest.approx(truth, abs=1e-6)


@pytest.mark.parametrize(
    ("graph", "is_thin"),
    [
        (nx.path_graph(6), True),
        (nx.Graph([(0, 1), (1, 2), (0, 2), (2, 3)]), True),
        (nx.cycle_graph(6), False),
        (nx.cycle_graph(6, nx.DiGraph), False),
    ],
)
def test_only_graphs_equivalent_to_a_dag_get_tables(graph, is_thin):
    description = described(graph, np.random.default_rng(0))
    assert (Families.of(description.structure, description.codings) is not None) == is_thin


def test_large_cliques_numbers_between_cells_and_draws_match_the_joint_table():
    rng, lengths = np.random.default_rng(0), [9, 8, 7, 6, 5]
    families = Families(parents=[list(range(n)) for n in range(5)], elimination=[2, 0, 4, 1, 3])
    tables = [rng.dirichlet(np.ones(lengths[n]), lengths[:n]) for n in range(5)]
    engine = Tables(families, list(map(torch.tensor, tables)))
    findings = Findings.unknown(5, 1)
    findings.set(1, (np.array([2]), np.array([2.25])))
    mixed = [t if n == 0 else 0.75 * t[:, 2] + 0.25 * t[:, 3] for n, t in enumerate(tables)]
    joint = np.einsum("a,a,ac,acd,acde->acde", *mixed)
    drawn = engine.draw(findings, np.zeros(200_000, int), rng)
    for axis, answer in enumerate(engine.posteriors(findings, [0, 2, 3, 4])):
        assert answer[0] == pytest.approx(np.einsum(joint, range(4), [axis]) / joint.sum())
    pairs = pd.crosstab(drawn[0], drawn[4], normalize=True).to_numpy()
    assert pairs == pytest.approx(joint.sum((1, 2)) / joint.sum(), abs=0.002)


def test_a_thousand_unlikely_findings_do_not_underflow():
    families = Families(parents=[[], *[[0]] * 1_000], elimination=[*range(1, 1_001), 0])
    children = [torch.tensor([[0.01, 0.99], [0.0101, 0.9899]], dtype=torch.double)] * 1_000
    findings = Findings(np.zeros((1_001, 1), np.int16), np.zeros((1_001, 1), np.float32))
    findings.cells[0] = UNKNOWN
    [answer] = Tables(families, [torch.ones(2), *children]).posteriors(findings, [0])
    assert answer[0, 1] / answer[0, 0] == pytest.approx(1.01**1_000)
