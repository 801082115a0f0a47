"""Speed of queries and of scoring on known networks, beside pyAgrum and pgmpy."""

import itertools
import logging
import statistics
import time
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyagrum as gum

import ngm
from common import arguments, print_row
from posteriors import ROWS, counted, dag_of, draw

QUERIES, PGMPY_QUERIES = 100, 6
SCORED, PEER_SCORED = 100_000, 5_000


def milliseconds(answer: Callable[[dict], object], queries: Sequence[dict]) -> float:
    """The mean, over the queries, of each one's median of three tries."""
    answer(queries[0])

    def once(evidence: dict) -> float:
        started = time.perf_counter()
        answer(evidence)
        return time.perf_counter() - started

    return 1_000 * statistics.mean(statistics.median(once(q) for _ in range(3)) for q in queries)


def by_pgmpy(peer: gum.BayesNet) -> Callable[[dict], object]:
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork

    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    network = DiscreteBayesianNetwork(dag_of(peer).edges)
    network.add_nodes_from(peer.names())
    for name in peer.names():
        *parents, _ = peer.cpt(name).names[::-1]
        table = peer.cpt(name).toarray()
        states = {own: list(peer.variable(own).labels()) for own in (name, *parents)}
        values = table.reshape(-1, table.shape[-1]).T
        network.add_cpds(TabularCPD(name, len(values), values, parents, table.shape[:-1], states))
    inference = VariableElimination(network)
    return lambda evidence: [
        inference.query([name], evidence, show_progress=False)
        for name in peer.names() - evidence.keys()
    ]


def queries(model: ngm.NGM, peer: gum.BayesNet, rows: pd.DataFrame, seed: int) -> list[float]:
    """Every unknown variable's probabilities, for 1 to 10 findings."""
    rng, names, inference = np.random.default_rng(seed), peer.names(), gum.LazyPropagation(peer)
    asked = [rows.iloc[at].sample(1 + at % 10, random_state=rng).to_dict() for at in range(QUERIES)]

    def by_ngm(evidence: dict) -> object:
        beliefs = model.beliefs(evidence)
        return [beliefs[name].bars for name in names - evidence.keys()]

    def by_pyagrum(evidence: dict) -> object:
        inference.setEvidence(evidence)
        return [inference.posterior(name).toarray() for name in names - evidence.keys()]

    times = [milliseconds(answer, asked) for answer in (by_ngm, by_pyagrum)]
    return [*times, milliseconds(by_pgmpy(peer), asked[: 2 * PGMPY_QUERIES : 2])]


def scoring(model: ngm.NGM, peer: gum.BayesNet, rows: pd.DataFrame, seed: int) -> list[float]:
    """Rows a second, each with its own share of blanks, for the variable with most neighbours."""
    rng, dag = np.random.default_rng(seed), dag_of(peer)
    target = max(sorted(dag), key=dag.degree)
    frame = rows.drop(columns=target)
    frame = frame.mask(rng.random(frame.shape) < rng.random((len(frame), 1)))
    started = time.perf_counter()
    model.predict(frame, target)
    own = len(frame) / (time.perf_counter() - started)

    records = itertools.islice(frame.to_numpy(), PEER_SCORED)
    cases = [{n: v for n, v in zip(frame, row, strict=True) if v == v} for row in records]
    inference, started = gum.LazyPropagation(peer), time.perf_counter()
    inference.setTargets({target})
    for case in cases:
        inference.setEvidence(case)
        inference.posterior(target)
    return [own, len(cases) / (time.perf_counter() - started)]


if __name__ == "__main__":
    options = arguments(__doc__, ["alarm", "hailfinder", "andes"])
    print(
        "| Network | Variables | Query, ms: NGM | pyAgrum | pgmpy | Rows scored/s: NGM | pyAgrum |"
    )
    for name in options.names:
        truth = gum.loadBN(str(options.data / "networks" / f"{name}.bif"))
        table, dag = draw(truth, ROWS, options.seed), dag_of(truth)
        model = ngm.NGM.fit(table, dag, seed=options.seed)
        peer, rows = counted(truth, table, 1), table.sample(SCORED, replace=True, random_state=0)
        times = (f"{own:,.2f}" for own in queries(model, peer, table, options.seed))
        rates = (f"{own:,.0f}" for own in scoring(model, peer, rows, options.seed))
        print_row(name, len(truth.names()), *times, *rates)
