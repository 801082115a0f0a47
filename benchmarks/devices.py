"""Fitting, scoring and drawing on the default device, and whether a CPU gives the same answers.

For the CPU's own figures on a machine with a card, run it again with CUDA_VISIBLE_DEVICES empty.
"""

import io

import numpy as np
import pandas as pd
import torch

import ngm
from common import TABLES, arguments, print_row, scorable, split, timed
from ngm.models.devices import AUTO, usable_device

SCORED = DRAWN = 100_000


def measure(name: str, table: pd.DataFrame, seed: int) -> None:
    train, test = split(table, seed)
    test, graph = scorable(train, test), ngm.recover_graph(train)
    target = TABLES[name].targets.split()[0]
    test = test[test[target].notna()]
    many = test.sample(SCORED, replace=True, random_state=seed)
    many = many.mask(np.random.default_rng(seed).random(many.shape) < 0.1)  # so that rows differ
    for kind in (ngm.NGM, ngm.Understudy):
        model, fitting = timed(kind.fit, train, graph, seed=seed)
        shares = model.predict(test, target)
        true_shares = shares.to_numpy()[range(len(test)), shares.columns.get_indexer(test[target])]
        model.predict(many[:5_000], target), model.sample(5_000)  # first uses are not timed
        answers, scoring = timed(model.predict, many, target)
        drawing = timed(model.sample, DRAWN)[1]
        on_cpu = ngm.load(io.BytesIO(model.to_bytes()), "cpu").predict(many[:5_000], target)
        gap = np.abs(on_cpu.to_numpy() - answers[:5_000].to_numpy()).max()
        rates = f"{SCORED / scoring:,.0f}", f"{DRAWN / drawing:,.0f}"
        loss = f"{-np.log(true_shares).mean():.4f}"
        print_row(name, kind.__name__, f"{fitting:.1f}", loss, *rates, f"{gap:.0e}")


if __name__ == "__main__":
    options = arguments(__doc__, ["lung", "support2", "natality"])
    device = usable_device(AUTO)
    print(torch.cuda.get_device_name() if device.type == "cuda" else "CPU", torch.__version__)
    print_row("Table", "Model", "Fit, s", "Log loss", "Scored/s", "Drawn/s", "Gap to a CPU")
    for name in options.names:
        measure(name, TABLES[name].read(options.data), options.seed)
