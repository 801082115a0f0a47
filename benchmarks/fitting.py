"""Seconds for the default `fit` on a whole table, beside TabularARGN and an EBM for each column.

`$ARGN_PYTHON` is as for `synthesis.py`.
"""

import time

import numpy as np

import ngm
from common import TABLES, arguments, print_row, split

TIMED_COLUMNS = 4


def own_seconds(table, seed: int) -> float:
    graph, started = ngm.recover_graph(table), time.perf_counter()
    ngm.NGM.fit(table, graph, seed=seed)
    return time.perf_counter() - started


if __name__ == "__main__":
    options = arguments(__doc__, ["support2", "natality"])
    ngm.NGM  # noqa: B018 - loads PyTorch, which is not timed
    splits = {name: split(TABLES[name].read(options.data), options.seed) for name in options.names}
    ours = {name: own_seconds(table, options.seed) for name, (table, _) in splits.items()}
    # Only now, since the fit is slower once the peers' libraries are loaded.
    from peers import Peers
    from synthesis import argn

    print("| Table | NGM, s | TabularARGN, s | An EBM for each column, s |")
    for name, (table, test) in splits.items():
        peer = argn(table, options.seed)[1]
        started = time.perf_counter()
        for target in np.random.default_rng(options.seed).choice(
            table.columns, TIMED_COLUMNS, False
        ):
            Peers(table, test[:10], target).ebm()
        ebms = (time.perf_counter() - started) * table.shape[1] / TIMED_COLUMNS
        print_row(name, *(f"{seconds:,.0f}" for seconds in (ours[name], peer, ebms)))
