"""Posterior error on known networks, beside a Bayesian network fitted with the true DAG."""

import time
from collections.abc import Callable

import networkx as nx
import numpy as np
import pandas as pd
import pyagrum as gum

import ngm
from common import arguments

ROWS = 10_000
QUERIES = 300

Answers = dict[str, pd.Series]
Engine = Callable[[dict[str, str]], Answers]


def draw(network: gum.BayesNet, rows: int, seed: int) -> pd.DataFrame:
    gum.initRandom(seed + 1)
    return gum.generateSample(network, rows, with_labels=True)[0][sorted(network.names())]


def dag_of(network: gum.BayesNet) -> nx.DiGraph:
    return nx.DiGraph([network.variable(node).name() for node in arc] for arc in network.arcs())


def counted(truth: gum.BayesNet, table: pd.DataFrame, prior: float) -> gum.BayesNet:
    """The true DAG with counted tables, `prior` being added to every count."""
    fitted = gum.BayesNet(truth)
    for name in fitted.names():
        family = fitted.cpt(name).names[::-1]
        cells = [pd.Index(fitted.variable(v).labels()).get_indexer(table[v]) for v in family]
        counts = np.full(fitted.cpt(name).toarray().shape, prior)
        np.add.at(counts, tuple(cells), 1)
        fitted.cpt(name).fillWith((counts / counts.sum(-1, keepdims=True)).ravel().tolist())
    return fitted


def exact(network: gum.BayesNet) -> Engine:
    inference = gum.LazyPropagation(network)

    def answer(evidence: dict[str, str]) -> Answers:
        inference.setEvidence(evidence)
        return {
            name: pd.Series(inference.posterior(name).toarray(), network.variable(name).labels())
            for name in network.names() - evidence.keys()
        }

    return answer


def error(engine: Engine, queries: list[dict[str, str]], truths: list[Answers]) -> float:
    """Total-variation distance, averaged over each query's unknown variables, then queries."""
    means = []
    for evidence, truth in zip(queries, truths, strict=True):
        answers = engine(evidence)
        means.append(
            np.mean([p.sub(answers[n], fill_value=0).abs().sum() for n, p in truth.items()])
        )
    return float(np.mean(means)) / 2


def measure(truth: gum.BayesNet, seed: int) -> str:
    table = draw(truth, ROWS, seed)
    started = time.perf_counter()
    model = ngm.NGM.fit(table, dag_of(truth), seed=seed)
    seconds = time.perf_counter() - started

    rng = np.random.default_rng(seed)
    cases = draw(truth, QUERIES, seed + 1_000)
    cases = cases[cases.apply(lambda column: column.isin(table[column.name])).all(axis=1)]
    queries = [
        case.sample(rng.integers(len(case)), random_state=rng).to_dict()
        for _, case in cases.iterrows()
    ]
    truths = list(map(exact(truth), queries))
    floor = min(error(exact(counted(truth, table, p)), queries, truths) for p in (0.1, 0.5, 1.0))

    def of(model: ngm.NGM) -> float:
        def answer(evidence: dict[str, str]) -> Answers:
            return {name: belief.probabilities for name, belief in model.query(evidence).items()}

        return error(answer, queries, truths)

    ours, learned = of(model), of(model.with_learned_messages())
    return (
        f"{len(table.columns)} | {floor:.4f} | {ours:.4f} ({model.messages}) | {ours / floor:.2f} "
        f"| {learned:.4f} | {seconds:.0f}"
    )


if __name__ == "__main__":
    options = arguments(__doc__, ["asia", "sachs", "alarm", "hailfinder"])
    print("| Network | Variables | Bayesian network | NGM | Ratio | Learned messages | Fit, s |")
    for name in options.names:
        network = gum.loadBN(str(options.data / "networks" / f"{name}.bif"))
        print(f"| {name} | {measure(network, options.seed)} |", flush=True)
