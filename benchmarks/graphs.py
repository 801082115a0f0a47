"""Graph recovery against known graphs: Gaussian ones beside a graphical lasso, Alarm and Sachs."""

import functools
import time
import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pyagrum as gum
from sklearn.covariance import GraphicalLassoCV
from sklearn.metrics import average_precision_score, f1_score

import ngm
from common import arguments, print_row, repeat, spread
from posteriors import dag_of, draw

# The graph, the range of its entries' sizes, and the precision matrix's least eigenvalue.
FAMILIES = {
    "random": (lambda size, seed: nx.gnp_random_graph(size, 3 / size, seed), (0.5, 1), 0.3),
    "faint": (lambda size, seed: nx.gnp_random_graph(size, 4 / size, seed), (0, 1), 1),
    "hubs": (lambda size, seed: nx.barabasi_albert_graph(size, 1, seed), (0.5, 1), 0.3),
}
SHAPES = [(25, 500), (25, 2_000), (100, 500), (100, 2_000), (200, 2_000)]


def upper(matrix: np.ndarray) -> np.ndarray:
    return np.abs(matrix[np.triu_indices(len(matrix), 1)])


def weights(graph: nx.Graph, table: pd.DataFrame) -> np.ndarray:
    return upper(nx.to_numpy_array(graph.to_undirected(), list(table)))


def links(graph: nx.Graph, table: pd.DataFrame) -> np.ndarray:
    return upper(nx.to_numpy_array(graph.to_undirected(), list(table), weight=None)) > 0


def beside_the_lasso(table: pd.DataFrame, truth: np.ndarray) -> dict[str, float]:
    """AUPR ranks all pairs; "kept" ranks those of the graph as it is returned."""
    started = time.perf_counter()
    precision = GraphicalLassoCV().fit((table - table.mean()) / table.std()).precision_
    results = {"lasso s": time.perf_counter() - started}
    scales = np.sqrt(precision.diagonal())
    results["lasso AUPR"] = average_precision_score(
        truth, upper(precision / scales / scales[:, None])
    )
    results["lasso F1"] = f1_score(truth, upper(precision) > 0)
    for method in ("ci", "uglad"):
        started = time.perf_counter()
        graph = ngm.recover_graph(table, method)
        results[f"{method} s"] = time.perf_counter() - started
        every_pair = ngm.recover_graph(table, method, threshold=0)
        results[f"{method} AUPR"] = average_precision_score(truth, weights(every_pair, table))
        results[f"{method} kept"] = average_precision_score(truth, weights(graph, table))
        results[f"{method} F1"] = f1_score(truth, links(graph, table))
    return results


def gaussian(family: str, size: int, rows: int, seed: int) -> dict[str, float]:
    rng = np.random.default_rng([seed, size, rows])
    make, sizes, least = FAMILIES[family]
    entries = rng.uniform(*sizes, (size, size)) * rng.choice([-1, 1], (size, size))
    precision = np.triu(nx.to_numpy_array(make(size, 100 + seed)) * entries)
    precision += precision.T
    precision += (least - np.linalg.eigvalsh(precision)[0]) * np.eye(size)
    values = rng.multivariate_normal(np.zeros(size), np.linalg.inv(precision), rows)
    units = 10 ** rng.uniform(-3, 3, size)
    return beside_the_lasso(pd.DataFrame(values * units), upper(precision) > 0)


def alarm(network: gum.BayesNet, seed: int) -> dict[str, float]:
    table = draw(network, 10_000, seed)
    truth = links(dag_of(network), table)
    return {
        score: f1_score(truth, links(ngm.recover_graph(table, "tabu", score=score), table))
        for score in ("bic", "aic")
    }


if __name__ == "__main__":
    options = arguments(__doc__, [*FAMILIES, "alarm", "sachs"], runs=3)
    warnings.simplefilter("ignore")
    ngm.recover_graph(pd.DataFrame(np.random.default_rng(0).random((30, 2))), "uglad")  # imports
    columns = ["lasso AUPR", "ci AUPR", "uglad AUPR", "ci kept", "uglad F1"]
    times = ["lasso s", "ci s", "uglad s"]
    print_row("Graph", "Variables", "Rows", *columns, *times)
    for family in filter(FAMILIES.__contains__, options.names):
        for size, rows in SHAPES:
            measure = functools.partial(gaussian, family, size, rows)
            means = repeat(options, f"graphs-{family}-{size}-{rows}", measure).mean()
            cells = [f"{means[c]:.3f}" for c in columns] + [f"{means[c]:.2f}" for c in times]
            print_row(family, size, f"{rows:,}", *cells)
    if "alarm" in options.names:
        network = gum.loadBN(str(options.data / "networks" / "alarm.bif"))
        runs = repeat(options, "graphs-alarm", functools.partial(alarm, network))
        print_row(
            "Alarm, edge F1", *(f"{score}: {spread(runs[score])}" for score in ("bic", "aic"))
        )
    if "sachs" in options.names:
        table = ngm.read_table(options.data / "tables" / "sachs_continuous.tsv")
        consensus = ngm.read_graph(options.data / "networks" / "sachs_consensus.tetrad.txt")
        truth = links(consensus, table)
        print_row("Sachs", {k: round(v, 3) for k, v in beside_the_lasso(table, truth).items()})
        dag = ngm.recover_graph(table, "tabu", score="bic")
        print_row("Sachs, tabu", f"F1 {f1_score(truth, links(dag, table)):.3f}", len(dag.edges))
