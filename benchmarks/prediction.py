"""One NGM against LightGBM and a linear model fitted per target, each given all other columns."""

import time
import warnings

import numpy as np
import pandas as pd

import ngm
from common import TABLES, arguments, scorable, split
from peers import Peers


def score(truth: pd.Series, predicted: pd.DataFrame) -> float:
    """RMSE for a number and log loss for a category, over the rows that record the target."""
    if "mean" in predicted:
        return float(np.sqrt(((truth - predicted["mean"]) ** 2).mean()))
    rows = truth.notna().to_numpy()
    shares = predicted.to_numpy()[rows, predicted.columns.get_indexer(truth[rows])]
    return float(-np.log(shares).mean())


if __name__ == "__main__":
    options = arguments(__doc__, ["lung", "heart", "support2", "natality"])
    warnings.simplefilter("ignore")
    print("| Table | Target | Linear | LightGBM | NGM | Ratio to the better |")
    for name in options.names:
        train, test = split(TABLES[name].read(options.data), options.seed)
        test = scorable(train, test)
        started = time.perf_counter()
        model = ngm.NGM.fit(train, ngm.recover_graph(train), seed=options.seed)
        seconds = time.perf_counter() - started
        ratios = []
        for target in TABLES[name].targets.split():
            peers = Peers(train, test, target)
            answers = peers.linear(), peers.boosted(), model.predict(test, target)
            scores = [score(test[target], answer) for answer in answers]
            ratios.append(scores[2] / min(scores[:2]))
            cells = " | ".join(f"{value:.4g}" for value in scores)
            print(f"| {name} | {target} | {cells} | {ratios[-1]:.3f} |", flush=True)
        mean = np.exp(np.log(ratios).mean())
        print(f"| {name} | geometric mean; fit in {seconds:.0f} s | | | | {mean:.3f} |", flush=True)
