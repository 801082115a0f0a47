"""Seconds for the default `fit` on a whole table, beside TabularARGN and an EBM for each column."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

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
    from peers import Peers  # only now, since the fit is slower once their libraries are loaded

    print("| Table | NGM, s | TabularARGN, s | An EBM for each column, s |")
    for name, (table, test) in splits.items():
        own = ours[name]
        with tempfile.TemporaryDirectory() as folder:
            table.to_parquet(Path(folder, "training.parquet"))
            peer = [os.environ["ARGN_PYTHON"], Path(__file__).with_name("argn.py"), folder, "10"]
            subprocess.run(peer, check=True, capture_output=True)
            argn = json.loads(Path(folder, "seconds.json").read_text())["fit"]
        started = time.perf_counter()
        for target in np.random.default_rng(options.seed).choice(
            table.columns, TIMED_COLUMNS, False
        ):
            Peers(table, test[:10], target).ebm()
        ebms = (time.perf_counter() - started) * table.shape[1] / TIMED_COLUMNS
        print_row(name, *(f"{seconds:,.0f}" for seconds in (own, argn, ebms)))
