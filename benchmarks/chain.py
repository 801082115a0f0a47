"""Appendix B of the NGM paper: a Gaussian chain's slopes, and its graph from a model's samples."""

import functools
import itertools

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

import ngm
from common import COLOURS, arguments, print_row, repeat, spread

NODES, ROWS = 10, 2_000
SAMPLES = (1_000, 4_000)
LEAST_EIGENVALUE = 0.1  # the paper does not say how it chose the diagonal
PAPERS = {
    "hidden": (30,),
    "activation": "tanh",
    "mixed_types": "one-hot",
    "penalty_weight": "updated",
}


def published(**options):
    return functools.partial(ngm.PublishedNGM.fit, options=ngm.PublishedOptions(**options))


MODELS = {
    "ngm": ngm.NGM.fit,
    "ngm-learned": lambda *data, seed: ngm.NGM.fit(*data, seed=seed).with_learned_messages(),
    "published": published(),
    "published-h30": published(**PAPERS),
    "published-h30-gradient": published(**PAPERS, inference="gradient"),
    "published-h30-gradient-binned": published(**PAPERS, inference="gradient", bins=10),
}
PLOTTED = 4


def measure(name: str, seed: int) -> dict:
    rng = np.random.default_rng(seed)
    links = np.diag(rng.uniform(0.5, 1, NODES - 1) * rng.choice([-1, 1], NODES - 1), 1)
    precision = links + links.T
    precision += (LEAST_EIGENVALUE - np.linalg.eigvalsh(precision)[0]) * np.eye(NODES)
    covariance = np.linalg.inv(precision)
    table = pd.DataFrame(rng.multivariate_normal(np.zeros(NODES), covariance, ROWS))
    chain = nx.path_graph(NODES)
    model = MODELS[name](table, chain, seed=seed)

    results, exact, direct, overall = {}, [], [], []
    for target, on in chain.to_directed().edges:
        at_zero = {other: 0 for other in chain[target] if other != on}
        held, free = (model.dependency(target, on, known)["mean"] for known in (at_zero, {}))
        exact.append(-precision[target, on] / precision[target, target])
        direct.append(np.polyfit(held.index, held, 1)[0])
        overall.append(
            np.polyfit(free.index, free, 1)[0] - covariance[target, on] / covariance[on, on]
        )
        if target == PLOTTED:
            results[f"curve {on}"] = [held.index.tolist(), held.tolist(), exact[-1]]
    results["Direct slope, error"] = np.abs(np.subtract(direct, exact)).mean()
    results["Direct slope over exact"] = np.dot(direct, exact) / np.dot(exact, exact)
    results["Overall slope, error"] = np.abs(overall).mean()

    pairs = list(itertools.combinations(chain, 2))
    for rows in SAMPLES:
        found = ngm.recover_graph(model.sample(rows, seed=seed), "uglad", threshold=0)
        weights = [found.get_edge_data(*pair, {"weight": 0})["weight"] for pair in pairs]
        truth = [chain.has_edge(*pair) for pair in pairs]
        results[f"AUPR {rows:,}"] = average_precision_score(truth, weights)
        results[f"AUC {rows:,}"] = roc_auc_score(truth, weights)
    return results


def plot(results: dict[str, pd.DataFrame], path) -> None:
    figure, panels = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained", sharey=True)
    for panel, on in zip(panels, (PLOTTED - 1, PLOTTED + 1), strict=True):
        for (name, runs), colour in zip(results.items(), COLOURS[::-1], strict=False):
            x, y, slope = runs[f"curve {on}"][0]
            panel.plot(x, y, color=colour, label=name)
        panel.plot(x, slope * np.array(x), "r--", label="exact")
        panel.set(xlabel=f"Node {on}, with the other neighbour at 0")
    panels[0].set(ylabel=f"Mean of node {PLOTTED}")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right", frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    options = arguments(__doc__, list(MODELS), runs=10, data=False)
    results = {
        name: repeat(options, f"chain-{name}", functools.partial(measure, name))
        for name in options.names
    }
    columns = [c for c in results[options.names[0]] if not c.startswith(("curve", "seconds"))]
    print_row("Model", *columns)
    for name, runs in results.items():
        print_row(name, *(spread(runs[column]) for column in columns))
    plot(results, options.plots / "chain.png")
