"""How often 90% intervals hold the truth: on known networks, Gaussian tables and real ones."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pyagrum as gum

import ngm
from common import TABLES, arguments, print_row
from posteriors import dag_of, draw, exact

QUERIES = 60
GAUSSIAN_VARIABLES = 12

Truths = list[tuple[dict, dict[str, pd.Series]]]
Problem = tuple[pd.DataFrame, nx.DiGraph | None, Truths]


def from_network(data: Path, name: str, rows: int, seed: int) -> Problem:
    """Half of the questions have up to three findings, and half any number."""
    network, rng = gum.loadBN(str(data / "networks" / f"{name}.bif")), np.random.default_rng(seed)
    table, cases = draw(network, rows, seed), draw(network, QUERIES, seed + 1_000)
    truths = []
    for at, case in cases.iterrows():
        seen = case[[case[n] in set(table[n]) for n in case.index]]
        evidence = seen.sample(rng.integers(len(seen) if at % 2 else 4), random_state=rng).to_dict()
        truths.append((evidence, exact(network)(evidence)))
    return table, dag_of(network), truths


def from_gaussian(rows: int, seed: int) -> Problem:
    rng, size = np.random.default_rng(seed), GAUSSIAN_VARIABLES
    weights = np.zeros((size, size))
    for child in range(1, size):
        parents = rng.choice(child, min(child, rng.integers(1, 3)), replace=False)
        weights[parents, child] = rng.uniform(0.4, 0.9, len(parents)) * rng.choice([-1, 1])
    mixing = np.linalg.inv(np.eye(size) - weights)
    covariance, names = mixing.T @ mixing, [f"x{at}" for at in range(size)]
    table = pd.DataFrame(rng.normal(size=(rows, size)) @ mixing, columns=names)
    truths = []
    for at, case in enumerate(rng.normal(size=(QUERIES, size)) @ mixing):
        case = case.clip(table.min().to_numpy(), table.max().to_numpy())
        known = rng.choice(size, rng.integers(size if at % 2 else 4), replace=False)
        means = covariance[:, known] @ np.linalg.solve(
            covariance[np.ix_(known, known)], case[known]
        )
        truth = {names[v]: pd.Series({"mean": means[v]}) for v in range(size) if v not in known}
        truths.append(({names[v]: case[v] for v in known}, truth))
    return table, nx.DiGraph((names[a], names[b]) for a, b in np.argwhere(weights)), truths


def from_births(data: Path, rows: int, seed: int) -> Problem:
    """The truth is the rate or the mean among the matching rows of the whole table."""
    everyone = TABLES["natality"].read(data).sample(frac=1, random_state=seed)
    table, rng = everyone[:rows], np.random.default_rng(seed)
    columns = ngm.Schema.infer(table).modelled
    categories = [column.name for column in columns if column.kind != "number"]
    truths = []
    for _, case in table[categories].sample(QUERIES, random_state=rng).iterrows():
        evidence = case.dropna().sample(rng.integers(1, 4), random_state=rng).to_dict()
        matching = everyone[(everyone[list(evidence)] == pd.Series(evidence)).all(axis=1)]
        truth = {
            c.name: pd.Series({"mean": matching[c.name].mean()})
            if c.kind == "number"
            else matching[c.name].value_counts(normalize=True)
            for c in columns
            if c.name not in evidence and matching[c.name].count() >= 1_000
        }
        truths.append((evidence, truth))
    return table, None, truths


def problem(data: Path, name: str, rows: int, seed: int) -> Problem:
    if name == "gaussian":
        return from_gaussian(rows, seed)
    if name == "natality":
        return from_births(data, rows, seed)
    return from_network(data, name, rows, seed)


def models(
    table: pd.DataFrame, dag: nx.DiGraph | None, seed: int, stem: Path | None
) -> Iterator[tuple[str, ngm.NGM]]:
    fits: dict[str, Callable] = {"recovered": lambda: ngm.NGM.fit(table, ngm.recover_graph(table))}
    if dag is not None:
        kinds = {"true DAG": ngm.NGM, "understudy": ngm.Understudy, "BN": ngm.BayesianNetwork}
        fits |= {k: functools.partial(m.fit, table, dag, seed=seed) for k, m in kinds.items()}
    for kind, fit in fits.items():
        path = stem and stem.with_name(f"{stem.name}-{kind}.ngm")
        model = ngm.load(path) if path and path.exists() else fit()
        if path and not path.exists():
            model.save(path)
        yield kind, model
        if kind == "true DAG":
            yield "learned", model.with_learned_messages()


def coverage(model: ngm.NGM, truths: Truths) -> tuple[float, float]:
    """The share of intervals that hold the truth, and their mean width."""
    held, widths = [], []
    for evidence, truth in truths:
        beliefs = model.beliefs(evidence)
        for name, values in truth.items():
            low, high = beliefs[name].bounds()
            labels = ["mean"] if beliefs[name].is_number else list(beliefs[name].values)
            true = values.reindex(labels, fill_value=0).to_numpy()
            held.append(np.mean((low <= true) & (true <= high)))
            widths.append(
                np.mean(high - low) / (beliefs[name].std if beliefs[name].is_number else 1)
            )
    return float(np.mean(held)), float(np.mean(widths))


if __name__ == "__main__":
    options = arguments(
        __doc__, ["asia", "sachs", "alarm", "hailfinder", "gaussian", "natality"], 3
    )
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    for name in options.names:
        for rows in (300, 3_000 if name == "natality" else 10_000):
            found: dict[str, list] = {}
            for seed in range(options.seed, options.seed + options.runs):
                table, dag, truths = problem(options.data, name, rows, seed)
                stem = options.keep and options.keep / f"{name}-{rows}-{seed}"
                for kind, model in models(table, dag, seed, stem):
                    found.setdefault(kind, []).append(coverage(model, truths))
            means = {kind: np.mean(figures, axis=0) for kind, figures in found.items()}
            print_row(name, rows, *(f"{k} {c:.0%} ({w:.3f})" for k, (c, w) in means.items()))
