"""Seconds to read, recover, fit, query and sample."""

import statistics
from pathlib import Path

import numpy as np
import pyagrum as gum

import ngm
from common import TABLES, arguments, print_row, timed
from posteriors import counted, dag_of, draw


def library(name: str, data: Path) -> None:
    table, reading = timed(TABLES[name].read, data)
    graph, recovering = timed(ngm.recover_graph, table)
    dag, searching = timed(ngm.recover_graph, table, "tabu", score="bic")
    unrolling = timed(ngm.recover_graph, table, "uglad")[1]
    checking = timed(ngm.missing_edges, table, dag)[1]
    times = reading, recovering, unrolling, searching, checking
    print_row(name, table.shape, *(f"{seconds:.2f}" for seconds in times))
    for kind in (ngm.NGM, ngm.Understudy, ngm.BayesianNetwork, ngm.PublishedNGM):
        model, fitting = timed(kind.fit, table, dag if kind is ngm.BayesianNetwork else graph)
        cases = table[model.variables].drop_duplicates(model.variables[:3])[
            :20
        ]  # no answer is reused
        findings = (case.dropna()[:3].to_dict() for _, case in cases.iterrows())
        querying = statistics.median(timed(model.query, own)[1] for own in findings)
        predicting = timed(model.predict, table, TABLES[name].targets.split()[0])[1]
        sampling = timed(model.sample, 5_000)[1]
        rates = f"{len(table) / predicting:,.0f}", f"{5_000 / sampling:,.0f}"
        print_row(name, kind.__name__, f"{fitting:.1f}", f"{1_000 * querying:.0f}", *rates)


def beside_pyagrum(data: Path) -> None:
    """Scoring half-known rows of Alarm, and drawing rows, from the same counted tables."""
    truth = gum.loadBN(str(data / "networks" / "alarm.bif"))
    table = draw(truth, 10_000, 0)
    model, peer = (
        ngm.BayesianNetwork.fit(table, dag_of(truth), smoothing=1),
        counted(truth, table, 1),
    )
    frame = table.drop(columns="HYPOVOLEMIA")
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.5)
    cases = [row.dropna().to_dict() for _, row in frame.iterrows()]

    def row_by_row() -> None:
        inference = gum.LazyPropagation(peer)
        inference.setTargets({"HYPOVOLEMIA"})
        for case in cases:
            inference.setEvidence(case)
            inference.posterior("HYPOVOLEMIA")

    for name, scoring, drawing in (
        ("BayesianNetwork", lambda: model.predict(frame, "HYPOVOLEMIA"), model.sample),
        ("pyAgrum", row_by_row, lambda rows: gum.generateSample(peer, rows)),
    ):
        rates = len(frame) / timed(scoring)[1], 100_000 / timed(drawing, 100_000)[1]
        print_row("alarm", name, "", "", *(f"{rate:,.0f}" for rate in rates))


if __name__ == "__main__":
    options = arguments(__doc__, ["lung", "support2", "natality", "alarm"])
    ngm.NGM  # noqa: B018 - loads PyTorch, which is not timed
    print("| Table | Size | Read, s | ci, s | uglad, s | tabu, s | Missing edges, s |, and then")
    print("| Table | Model | Fit, s | Query, ms | Scored/s | Drawn/s |")
    for name in options.names:
        if name == "alarm":
            beside_pyagrum(options.data)
        else:
            library(name, options.data)
