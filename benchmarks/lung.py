"""Table 4 of the NGM paper: five-fold predictions on the lung survey, with copies in one fold."""

import functools
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

import ngm
from common import TABLES, arguments, print_row, repeat, spread
from peers import Peers

TARGETS = ["LUNG_CANCER", "SMOKING"]
PAPERS = ngm.PublishedOptions(
    hidden=(30,), activation="tanh", mixed_types="one-hot", penalty_weight="updated"
)
MODELS = {
    "bayesian": ngm.BayesianNetwork.fit,
    "published": ngm.PublishedNGM.fit,
    "published-h30": functools.partial(ngm.PublishedNGM.fit, options=PAPERS),
    "ngm": ngm.NGM.fit,
}
METHODS = ["logistic", "bayesian-tabu"]
METHODS += [f"{kind}-{graph}" for kind in list(MODELS)[1:] for graph in ("uglad", "ci")]


def measure(table: pd.DataFrame, method: str, seed: int) -> dict[str, float]:
    """Each score's mean over the folds. The graph is recovered inside each fold."""
    copies = table.groupby(list(table)).ngroup()
    folds, scores = StratifiedGroupKFold(5, shuffle=True, random_state=seed), []
    for seen, unseen in folds.split(table, table[TARGETS[0]], copies):
        train, test = table.iloc[seen], table.iloc[unseen]
        if method == "logistic":
            answers = [Peers(train, test, target).linear() for target in TARGETS]
        else:
            kind, _, recovery = method.rpartition("-")
            model = MODELS[kind](train, ngm.recover_graph(train, recovery), seed=seed)
            answers = [model.predict(test, target) for target in TARGETS]
        fold = {}
        for target, answer in zip(TARGETS, answers, strict=True):
            truth, risk = test[target] == max(answer), answer[max(answer)]
            fold[f"{target} AUC"] = roc_auc_score(truth, risk)
            fold[f"{target} accuracy"] = np.mean(truth == (risk > 0.5))
            fold[f"{target} log loss"] = log_loss(truth, risk)
        scores.append(fold)
    return pd.DataFrame(scores).mean().to_dict()


if __name__ == "__main__":
    options = arguments(__doc__, METHODS, runs=5)
    warnings.simplefilter("ignore")
    survey = ngm.read_table(options.data / "tables" / TABLES["lung"].file)
    columns = [f"{target} {s}" for target in TARGETS for s in ("AUC", "accuracy", "log loss")]
    print_row("Method", *columns)
    for method in options.names:
        runs = repeat(options, f"lung-{method}", functools.partial(measure, survey, method))
        print_row(method, *(spread(runs[column]) for column in columns))
