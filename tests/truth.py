"""Small Bayesian networks whose posteriors are found by listing every joint state."""

import itertools
import math

import networkx as nx
import numpy as np
import pandas as pd


class BinaryNetwork:
    def __init__(self, chances):
        """`chances[name]` is (parents, P(yes) for each setting of them, "no" first)."""
        self.graph = nx.DiGraph((p, n) for n, (parents, _) in chances.items() for p in parents)
        self.joint = pd.DataFrame(
            itertools.product(["no", "yes"], repeat=len(chances)), columns=list(chances)
        )

        def factor(row, name):
            parents, table = chances[name]
            chance = np.array(table)[tuple(int(row[parent] == "yes") for parent in parents)]
            return chance if row[name] == "yes" else 1 - chance

        rows = self.joint.to_dict("records")
        self.weights = np.array([math.prod(factor(row, name) for name in chances) for row in rows])

    def sample(self, rows, seed):
        drawn = self.joint.sample(rows, replace=True, weights=self.weights, random_state=seed)
        return drawn.reset_index(drop=True)

    def chance(self, target, evidence):
        fits = (self.joint[list(evidence)] == pd.Series(evidence)).all(axis=1)
        return self.weights[fits & (self.joint[target] == "yes")].sum() / self.weights[fits].sum()

    def queries(self, count, seed):
        """Evidence on 0 to all but one of the variables, drawn from the network."""
        rng = np.random.default_rng(seed)
        for _, case in self.sample(count, seed).iterrows():
            yield case.sample(rng.integers(len(case)), random_state=rng).to_dict()


asia = BinaryNetwork(
    {
        "asia": ([], 0.01),
        "smoke": ([], 0.5),
        "tub": (["asia"], [0.01, 0.05]),
        "lung": (["smoke"], [0.01, 0.1]),
        "bronc": (["smoke"], [0.3, 0.6]),
        "either": (["tub", "lung"], [[0, 1], [1, 1]]),
        "xray": (["either"], [0.05, 0.98]),
        "dysp": (["either", "bronc"], [[0.1, 0.8], [0.7, 0.9]]),
    }
)
