"""The understudy learns posteriors, and REG and COR teach it the graph."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import ngm
from ngm.models.preparation import prepare
from ngm.models.statements import StatementDrawer
from truth import BinaryNetwork, asia

fork = BinaryNetwork(
    {
        "a": ([], 0.5),
        "b": (["a"], [0.2, 0.8]),
        "c": (["b"], [0.3, 0.7]),
        "d": (["b"], [0.8, 0.3]),
        "e": (["d"], [0.2, 0.7]),
        "f": (["e"], [0.6, 0.1]),
    }
)


@pytest.fixture(scope="module")
def understudies():
    table = fork.sample(150, seed=0)
    graphs = {None: fork.graph, "cor": fork.graph, "reg": fork.graph.to_undirected()}
    return {how: ngm.Understudy.fit(table, graph, structure=how) for how, graph in graphs.items()}


def test_structure_brings_answers_closer_to_the_truth(understudies):
    counted = ngm.BayesianNetwork.fit(fork.sample(150, seed=0), fork.graph, smoothing=1)
    models = understudies | {"counted": counted}
    errors = {how: [] for how in models}
    for query, (how, model) in itertools.product(fork.queries(60, seed=1), models.items()):
        errors[how] += [
            abs(belief.probabilities["yes"] - fork.chance(name, query))
            for name, belief in model.query(query).items()
            if name not in query
        ]
    plain, cor, reg, floor = map(np.mean, errors.values())
    assert max(reg, cor) < min(0.92 * plain, 1.2 * floor)


def test_structure_cuts_the_violation(understudies):
    violation = ngm.compare(understudies, fork.sample(300, seed=2))["violation"].to_dict()
    plain = max(violation.values())
    assert violation["reg"] < plain / 10 and violation["cor"] < plain / 2


def test_reg_relaxes_a_graph_that_the_data_contradict(understudies):
    assert understudies["reg"].penalty_weight == 100
    wrong = nx.create_empty_copy(fork.graph)
    assert ngm.Understudy.fit(fork.sample(280, seed=0), wrong).penalty_weight < 100


def test_every_drawn_statement_holds_in_the_true_network(asia_table):
    description, coded = prepare(asia_table[:1_000], asia.graph, None, 0)
    rng, codings = np.random.default_rng(0), description.codings
    rows = coded.take(np.arange(60))
    hidden = rng.random(rows.cells.shape) < 0.6
    drawer = StatementDrawer(description.structure, codings, rng)
    cells, _, twin_hidden, separated = drawer.twins(rows.cells, rows.positions, hidden)

    def chance(target, cells, hidden):
        shown = zip(codings, cells, hidden, strict=True)
        evidence = {c.column.name: c.states[cell] for c, cell, gone in shown if not gone}
        with np.errstate(invalid="ignore"):
            return asia.chance(codings[target].column.name, evidence)

    pairs = pd.DataFrame(
        (chance(x, rows.cells[:, r], hidden[:, r]), chance(x, cells[:, r], twin_hidden[:, r]))
        for x, r in np.argwhere(separated)
    ).dropna()  # a changed `either` can make the findings impossible
    assert len(pairs) > 40
    assert pairs[0].to_numpy() == pytest.approx(pairs[1].to_numpy())
    assert ((cells != rows.cells).sum(0) == 1).all()


def test_an_unknown_structure_is_refused(asia_table):
    with pytest.raises(ngm.InputError, match="'reg', 'cor' or None"):
        ngm.Understudy.fit(asia_table, asia.graph, structure="REG")
