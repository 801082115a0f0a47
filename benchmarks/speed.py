"""Seconds to read, recover, fit, query and sample; and from a click to the repainted bars."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum as gum

import ngm
from common import TABLES, arguments, print_row
from ngm.workspace.folder import prepare_workspace
from ngm.workspace.projects import Project
from posteriors import counted, dag_of, draw

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import browser

CLICKS = 30
# Milliseconds from a click on a bar to the end of the first frame that shows the new answer.
TIME_A_CLICK = """(bar) => new Promise((done) => {
  const started = performance.now();
  const watcher = new MutationObserver(() => {
    watcher.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - started)));
  });
  watcher.observe(bar.closest(".boxes"), { childList: true, subtree: true });
  bar.click();
})"""


def timed(work: Callable, *inputs: object, **options: object) -> tuple[object, float]:
    started = time.perf_counter()
    return work(*inputs, **options), time.perf_counter() - started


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
        evidence = table[model.variables].iloc[0].dropna()[:3].to_dict()
        querying = statistics.median(timed(model.query, evidence)[1] for _ in range(20))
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


def sixty_variables(seed: int) -> pd.DataFrame:
    """Thirty numbers and thirty categories, each depending on three earlier columns."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(60, 3_000))
    for at in range(3, 60):
        values[at] += rng.normal(0, 0.4, 3) @ values[rng.choice(at, 3, replace=False)]
    return pd.DataFrame(
        {f"v{at}": np.digitize(v, [-1, 1]) if at % 2 else v.round(2) for at, v in enumerate(values)}
    )


def clicks(seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        workspace, table = prepare_workspace(Path(folder)), sixty_variables(seed)
        job = Project.create(workspace, "sixty", table).train(table)
        while job.status().is_running or job.check().is_running:
            time.sleep(1)
        with browser.server(workspace, folder) as port, browser.dashboard(port) as ui:
            ui.go("What if")
            for view in ("Graph", "List"):
                ui.press(view)
                times = []
                for click in range(CLICKS):  # sets five findings, then removes them, and so on
                    bar = ui.box(f"v{1 + 2 * (click % 5)}").locator("[data-bar]").first
                    times.append(bar.evaluate(TIME_A_CLICK))
                    ui.settle()
                middle, slow = np.quantile(times, [0.5, 0.9])
                print(f"{view} view: median {middle:.0f} ms, 90th percentile {slow:.0f} ms")


if __name__ == "__main__":
    options = arguments(__doc__, ["lung", "support2", "natality", "alarm", "clicks"])
    ngm.NGM  # noqa: B018 - loads PyTorch, which is not timed
    print("| Table | Size | Read, s | ci, s | uglad, s | tabu, s | Missing edges, s |, and then")
    print("| Table | Model | Fit, s | Query, ms | Scored/s | Drawn/s |")
    for name in options.names:
        if name == "clicks":
            clicks(options.seed)
        elif name == "alarm":
            beside_pyagrum(options.data)
        else:
            library(name, options.data)
