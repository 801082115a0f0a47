"""The understudy poster's experiments: error by table size, with a wrong graph, and on Alarm."""

import functools
import itertools

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pyagrum as gum

import ngm
from common import COLOURS, arguments, print_row, repeat, spread
from posteriors import dag_of, draw, exact

MODELS = {
    "Bayesian network, add-one": functools.partial(ngm.BayesianNetwork.fit, smoothing=1),
    "Bayesian network, default": ngm.BayesianNetwork.fit,
    "Understudy, plain": functools.partial(ngm.Understudy.fit, structure=None),
    "Understudy, REG": functools.partial(ngm.Understudy.fit, structure="reg"),
    "Understudy, COR": functools.partial(ngm.Understudy.fit, structure="cor"),
    "NGM": ngm.NGM.fit,
}
SEEDS_BY_ROWS = {50: 10, 100: 10, 300: 10, 1_000: 10, 3_000: 5, 10_000: 3}
EXPERIMENTS = [f"asia-{rows}" for rows in SEEDS_BY_ROWS]
EXPERIMENTS += ["asia-100-removed", "asia-100-added", "alarm-300"]
SAMPLED_QUERIES = 1_000


class Queries:
    """Rows of findings, NaN where unknown, and the exact posterior of each unknown."""

    def __init__(self, truth: gum.BayesNet, findings: pd.DataFrame) -> None:
        self._findings = findings[findings.isna().any(axis=1)].reset_index(drop=True)
        engine = exact(truth)
        answers = [engine(row.dropna().to_dict()) for _, row in self._findings.iterrows()]
        self._truths = {
            name: pd.DataFrame({at: a[name] for at, a in enumerate(answers) if name in a}).T
            for name in findings
        }

    def error(self, model) -> float:
        """Absolute error, averaged over states, then over a query's targets, then over queries."""
        errors = [
            truth.sub(model.predict(self._findings.loc[truth.index], name), fill_value=0)
            for name, truth in self._truths.items()
        ]
        return float(pd.concat([e.abs().mean(axis=1) for e in errors], axis=1).mean(axis=1).mean())


def asia_case(truth: gum.BayesNet, rows: int, seed: int) -> tuple[pd.DataFrame, nx.DiGraph]:
    """Asia without `either`. Tables are drawn until one has every state, so all can be asked."""
    dag = dag_of(truth)
    dag.add_edges_from(itertools.product(dag.pred["either"], dag.succ["either"]))
    dag.remove_node("either")
    tables = (draw(truth, rows, 1_000 * seed + n).drop(columns="either") for n in itertools.count())
    return next(table for table in tables if table.nunique().min() == 2), dag


def spoil(dag: nx.DiGraph, how: str, rng: np.random.Generator) -> None:
    if how == "removed":
        dag.remove_edge(*rng.choice(sorted(dag.edges)).tolist())
    else:
        spare = [(a, b) for a, b in sorted(nx.non_edges(dag)) if not nx.has_path(dag, b, a)]
        dag.add_edge(*rng.choice(spare).tolist())


def measure(data, experiment: str, seed: int) -> dict[str, float]:
    network, rows, *spoilt = experiment.split("-")
    truth, rng = gum.loadBN(str(data / "networks" / f"{network}.bif")), np.random.default_rng(seed)
    queries = {}
    if network == "asia":
        table, dag = asia_case(truth, int(rows), seed)
        every = itertools.product(["yes", "no", None], repeat=table.shape[1])
        queries["total"] = Queries(truth, pd.DataFrame(every, columns=table.columns))
    else:
        table, dag = draw(truth, int(rows), seed), dag_of(truth)
    cases = draw(truth, SAMPLED_QUERIES, 1_000_000 + seed)[table.columns]
    seen = cases.apply(lambda column: column.isin(table[column.name]))
    queries["sample"] = Queries(truth, cases.where(seen & (rng.random(cases.shape) < 0.5)))
    if spoilt:
        spoil(dag, *spoilt, rng)

    results = {}
    for name, fit in MODELS.items():
        model = fit(table, dag, seed=seed)
        results |= {f"{name}: {kind}": asked.error(model) for kind, asked in queries.items()}
    return results


def plot(results: dict[str, pd.DataFrame], path) -> None:
    figure, panels = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    sizes = list(SEEDS_BY_ROWS)
    for panel, kind in zip(panels, ("total", "sample"), strict=True):
        for name, colour in zip(MODELS, COLOURS, strict=False):
            runs = [results[f"asia-{rows}"][f"{name}: {kind}"] for rows in sizes]
            means, errors = [r.mean() for r in runs], [r.sem() for r in runs]
            panel.errorbar(sizes, means, errors, label=name, color=colour, marker="o", markersize=4)
        panel.set(xscale="log", xlabel="Training rows", ylabel=f"{kind.title()} MAE", ylim=0)
        panel.set_xticks(sizes, [f"{rows:,}" for rows in sizes])
    panels[1].legend(frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    options = arguments(__doc__, EXPERIMENTS, runs=10)
    results = {}
    for experiment in options.names:
        seeds = SEEDS_BY_ROWS.get(int(experiment.split("-")[1]))
        run = functools.partial(measure, options.data, experiment)
        results[experiment] = repeat(options, experiment, run, seeds)
    for kind, decimals in (("total", 3), ("sample", 4)):
        print_row(kind, *MODELS)
        for experiment, runs in results.items():
            if f"NGM: {kind}" in runs:
                print_row(experiment, *(spread(runs[f"{m}: {kind}"], decimals) for m in MODELS))
    if all(f"asia-{rows}" in results for rows in SEEDS_BY_ROWS):
        plot(results, options.plots / "understudy.png")
