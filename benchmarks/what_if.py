"""Ranges, interventions, the likeliest case and rare outcomes, against the truth."""

import functools
import math
import operator
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pyagrum as gum
from scipy.special import expit

import ngm
from common import arguments, print_row
from posteriors import dag_of, draw, error, exact

ROWS, TRUE_ROWS, QUERIES = 10_000, 1_000_000, 100


def confounded(rows: int, causes: int, seed: int, **do: float) -> pd.DataFrame:
    """Correlated numbers raise both the chance of treatment, or its dose, and that of death."""
    rng, columns, last = np.random.default_rng(seed), {}, np.zeros(rows)
    for at in range(causes):
        last = columns[f"z{at}"] = 0.5 * last + rng.normal(size=rows)
    frailty = sum(columns.values()) / causes**0.5
    dose = do.get("dose", 0.5 * frailty + rng.normal(size=rows)) + np.zeros(rows)
    treated = do.get("treated", rng.random(rows) < expit(0.9 * frailty)) * np.ones(rows, int)
    died = rng.random(rows) < expit(-0.7 + frailty - 0.9 * treated + 0.3 * dose)
    return pd.DataFrame(columns | {"dose": dose, "treated": treated, "died": died.astype(int)})


def on_simulation(causes: int, seed: int) -> None:
    table, names = confounded(ROWS, causes, seed), [f"z{at}" for at in range(causes)]
    dag = nx.path_graph(names, nx.DiGraph)
    dag.add_edges_from((name, child) for name in names for child in ("dose", "treated", "died"))
    dag.add_edges_from([("dose", "died"), ("treated", "died")])
    model = ngm.NGM.fit(table, dag, seed=seed)
    ranges = [{}, {"z0": ngm.Between(0.5, None)}, {"z0": ngm.Between(-1, 0.3)}]
    gaps: dict[str, list[float]] = {"ranges": [], "do": [], "observing instead": []}
    for do in ({}, {"treated": 0}, {"treated": 1}, {"dose": -1}, {"dose": 1}):
        world = confounded(TRUE_ROWS, causes, seed + 1, **do)
        for evidence in ranges + [r | {"dose": ngm.Between(0, None)} for r in ranges if not do]:
            inside = [world[name].between(*own.ends(name)) for name, own in evidence.items()]
            truth = world["died"][np.all([world["died"] >= 0, *inside], axis=0)].mean()
            asked = {"do" if do else "ranges": model.beliefs(evidence, do)}
            asked |= {"observing instead": model.beliefs(evidence | do)} if do else {}
            for kind, beliefs in asked.items():
                gaps[kind].append(abs(beliefs["died"].probabilities[1] - truth))
    figures = (f"{kind} {np.mean(own):.3f} ({max(own):.3f})" for kind, own in gaps.items())
    print_row(f"{causes} confounders", model.messages, *figures)


def intervened(network: gum.BayesNet, name: str) -> gum.BayesNet:
    cut = gum.BayesNet(network)
    for parent in network.parents(name):
        cut.eraseArc(parent, cut.idFromName(name))
    cut.cpt(name).fillWith(1).normalize()
    return cut


def highest_probability(network: gum.BayesNet, evidence: dict[str, str]) -> float:
    """That of the likeliest complete case, by maximising out one variable at a time."""
    factors = [gum.Tensor(network.cpt(name)) for name in network.names()]
    factors += [gum.Tensor.deterministicTensor(network.variable(n), s) for n, s in evidence.items()]
    for node in gum.JunctionTreeGenerator().eliminationOrder(network):
        name = network.variable(node).name()
        product = functools.reduce(operator.mul, [f for f in factors if name in f.names])
        factors = [f for f in factors if name not in f.names] + [product.maxOut([name])]
    return math.prod(factor.max() for factor in factors)


def on_alarm(data: Path, seed: int) -> None:
    network, rng = gum.loadBN(str(data / "networks" / "alarm.bif")), np.random.default_rng(seed)
    dag = dag_of(network)
    model = ngm.NGM.fit(draw(network, ROWS, seed), dag, seed=seed)
    errors: dict[str, list[float]] = {"plain": [], "sets": [], "do": [], "likeliest case": []}

    def gap(truth: dict, evidence: dict, do: dict | None = None) -> float:
        beliefs = model.beliefs(evidence, do)
        return error(lambda _: {n: beliefs[n].probabilities for n in truth}, [{}], [truth])

    for _, case in draw(network, QUERIES, seed + 1_000).iterrows():
        evidence = case.sample(rng.integers(1, 12), random_state=rng).to_dict()
        errors["plain"].append(gap(exact(network)(evidence), evidence))
        labels = {name: network.variable(name).labels() for name in evidence}
        sets = {name: {state, rng.choice(labels[name])} for name, state in evidence.items()}
        flags = {name: [float(s in sets[name]) for s in labels[name]] for name in sets}
        errors["sets"].append(
            gap(exact(network)(flags), {n: ngm.OneOf(s) for n, s in sets.items()})
        )
        name, state = evidence.popitem()
        truth = exact(intervened(network, name))(evidence | {name: state})
        errors["do"].append(gap(truth, evidence, {name: state}))
        ours = network.completeInstantiation()
        ours.fromdict(model.complete(evidence).to_dict())
        ratio = network.jointProbability(ours) / highest_probability(network, evidence)
        errors["likeliest case"].append(ratio > 1 - 1e-6)
    print_row("Alarm", model.messages, *(f"{k} {np.mean(own):.4f}" for k, own in errors.items()))


def rare(rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Half a percent die. Four of the twelve columns matter."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 6)), columns=[f"x{at}" for at in range(6)])
    table["x1"] += 0.5 * table["x0"]
    for at in range(6):
        table[f"c{at}"] = np.where(rng.random(rows) < expit(table[f"x{at}"] / 2 - 1), "yes", "no")
    flags = table[["c2", "c3"]] == "yes"
    risk = expit(-6.5 + 0.8 * table["x0"] + 0.4 * table["x1"] + flags @ [1.0, 0.7]).to_numpy()
    return table.assign(died=np.where(rng.random(rows) < risk, "yes", "no")), risk


def on_rare_outcome(seed: int) -> None:
    table, (unseen, risk) = rare(ROWS, seed)[0], rare(10 * ROWS, seed + 1_000)
    dag = nx.DiGraph([("x0", "x1"), *((f"x{at}", f"c{at}") for at in range(6))])
    dag.add_edges_from((cause, "died") for cause in ("x0", "x1", "c2", "c3"))
    cells = [f"{(table['died'] == 'yes').sum()} deaths"]
    for name, graph in (("true DAG", dag), ("recovered", ngm.recover_graph(table))):
        ours = ngm.NGM.fit(table, graph, seed=seed).predict(unseen, "died")["yes"].to_numpy()
        top = ours >= np.quantile(ours, 0.9)
        cells.append(
            f"{name}: all {ours.mean():.2%} for {risk.mean():.2%}, "
            f"top tenth {ours[top].mean():.2%} for {risk[top].mean():.2%}"
        )
    print_row(*cells)


if __name__ == "__main__":
    options = arguments(__doc__, ["simulation", "alarm", "rare"], 3)
    for seed in range(options.seed, options.seed + options.runs):
        if "simulation" in options.names:
            for causes in (1, 2, 5):
                on_simulation(causes, seed)
        if "alarm" in options.names:
            on_alarm(options.data, seed)
        if "rare" in options.names:
            on_rare_outcome(seed)
