"""Tables 1 and 2 of the NGM paper, on birth certificates in place of its infant-death file."""

import functools
import warnings

import networkx as nx
import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

import ngm
from common import TABLES, arguments, print_row, repeat, scorable, split, spread
from peers import Peers

NUMBERS = {"combgest": 3, "dbwt": 1}  # with the decimals to print
EVENTS = {"ilive": "n", "ab_nicu": "y"}
GRAPHS = {
    "full": nx.complete_graph,
    "tabu": functools.partial(ngm.recover_graph, method="tabu", score="aic"),
    "uglad": functools.partial(ngm.recover_graph, method="uglad"),
    "ci": ngm.recover_graph,
}
METHODS = ["logistic", "bayesian-tabu", "ebm"]
METHODS += [f"{model}-{graph}" for model in ("published", "ngm") for graph in GRAPHS]


def predictions(method: str, train: pd.DataFrame, test: pd.DataFrame, seed: int) -> dict:
    targets = [*NUMBERS, *EVENTS]
    if method == "ebm":
        return {target: Peers(train, test, target).ebm() for target in targets}
    if method == "logistic":
        weeks = {"combgest": Peers(train, test, "combgest").multinomial_mean()}
        return weeks | {target: Peers(train, test, target).linear() for target in targets[1:]}
    kind, graph = method.split("-")
    name = {"bayesian": "BayesianNetwork", "published": "PublishedNGM", "ngm": "NGM"}[kind]
    model = getattr(ngm, name).fit(train, GRAPHS[graph](train), seed=seed)
    return {target: model.predict(test, target) for target in targets}


def measure(table: pd.DataFrame, method: str, seed: int) -> dict[str, float]:
    train, test = split(table, seed)
    test = scorable(train, test)
    answers, scores = predictions(method, train, test, seed), {}
    for target in NUMBERS:
        errors = (test[target] - answers[target]["mean"]).dropna()
        scores[f"{target} MAE"] = errors.abs().mean()
        scores[f"{target} RMSE"] = np.sqrt((errors**2).mean())
    for target, event in EVENTS.items():
        recorded = test[target].notna()
        truth, risk = test[target][recorded] == event, answers[target][event][recorded]
        scores[f"{target} AUC"] = roc_auc_score(truth, risk)
        scores[f"{target} AUPR"] = average_precision_score(truth, risk)
        scores[f"{target} log loss"] = log_loss(truth, risk)
    return {name: float(value) for name, value in scores.items()}


if __name__ == "__main__":
    options = arguments(__doc__, METHODS, runs=3)
    warnings.simplefilter("ignore")
    births = TABLES["natality"].read(options.data)
    results = {
        method: repeat(options, f"natality-{method}", functools.partial(measure, births, method))
        for method in options.names
    }
    for targets in (NUMBERS, EVENTS):
        columns = [c for c in results[options.names[0]] if c.split()[0] in targets]
        print_row("Method", *columns)
        for method, runs in results.items():
            decimals = [4 if "loss" in c else NUMBERS.get(c.split()[0], 3) for c in columns]
            print_row(method, *map(spread, (runs[c] for c in columns), decimals))
