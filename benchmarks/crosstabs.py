"""Bars under one or two findings, against the rates among the table's matching rows."""

import itertools

import numpy as np
import pandas as pd

import ngm
from common import TABLES, arguments

FEWEST_ROWS = 200
MOST_QUERIES = 300


def gaps(model: ngm.NGM, table: pd.DataFrame, findings: int, seed: int) -> pd.DataFrame:
    """For each query and categorical target, in points: the worst bar's gap, and the same gap
    between the rate and a resample of the matching rows."""
    rng = np.random.default_rng(seed)
    names = [column.name for column in model.schema.modelled if column.kind != "number"]
    groups = [
        dict(zip(given, states, strict=True))
        for given in itertools.combinations(names, findings)
        for states, rows in table.value_counts(list(given)).items()
        if rows >= FEWEST_ROWS
    ]
    found = []
    for at in rng.permutation(len(groups))[:MOST_QUERIES]:
        evidence = groups[at]
        beliefs = model.query(evidence)
        matching = table[(table[list(evidence)] == pd.Series(evidence)).all(axis=1)]
        for name in names:
            if name not in evidence and (rows := matching[name].count()) >= FEWEST_ROWS:
                rates = matching[name].value_counts(normalize=True)
                gap = beliefs[name].probabilities.sub(rates, fill_value=0).abs().max()
                found.append((gap, (rng.multinomial(rows, rates) / rows - rates).abs().max()))
    return 100 * pd.DataFrame(found, columns=["model", "noise"])


if __name__ == "__main__":
    options = arguments(__doc__, ["support2", "natality"])
    print("| Table | Findings | Mean gap | 99th percentile | Noise: mean | 99th percentile |")
    for name in options.names:
        table = TABLES[name].read(options.data)
        model = ngm.NGM.fit(table, ngm.recover_graph(table), seed=options.seed)
        for findings in (1, 2):
            points = gaps(model, table, findings, options.seed)
            cells = " | ".join(
                f"{c.mean():.1f} | {c.quantile(0.99):.1f}" for _, c in points.items()
            )
            print(f"| {name} | {findings} | {cells} |", flush=True)
