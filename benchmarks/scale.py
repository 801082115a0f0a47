"""Time and memory at a registry's scale, and as simulated rows or variables grow tenfold."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import ngm

PARENTS = 3
REGISTRY_ROWS = 4_000_000


def simulated(rows: int, variables: int, seed: int = 0) -> tuple[pd.DataFrame, nx.Graph]:
    """Each column depends on three of the 20 before it. It is a number, or has 2 to 20 states."""
    shape, noise = np.random.default_rng(0), np.random.default_rng(seed + 1)
    hidden, columns, graph = [], {}, nx.Graph()
    for at in range(variables):
        parents = shape.choice(range(max(0, at - 20), at), min(at, PARENTS), replace=False)
        own = noise.standard_normal(rows, np.float32)
        for parent in parents:
            own += shape.normal(0, 0.45) * hidden[parent]
        hidden.append(own := own / own.std())
        graph.add_edges_from((f"v{parent}", f"v{at}") for parent in parents)
        if at % 5 == 0:
            values = pd.Series((100 + 20 * own).round()).astype("Int16")
        else:
            states = (2, 6, 12, 20)[at % 5 - 1]
            cells = np.digitize(own, np.linspace(-2, 2, states + 1)[1:-1])
            values = pd.Series(
                pd.Categorical.from_codes(cells, [chr(65 + s) for s in range(states)])
            )
        columns[f"v{at}"] = values.mask(noise.random(rows) < 0.05) if at % 3 == 0 else values
    return pd.DataFrame(columns), graph


def write(path: Path, rows: int) -> None:
    with path.open("wb") as file:
        for part in range(rows // 250_000):
            table = pa.Table.from_pandas(simulated(250_000, 60, part)[0], preserve_index=False)
            options = pyarrow.csv.WriteOptions(include_header=not part, quoting_style="none")
            pyarrow.csv.write_csv(table, file, options)


def registry(path: Path) -> None:
    def done(step: str) -> None:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1_024 / 1e9
        print(
            f"{step}: {time.perf_counter() - started:.0f} s so far, at most {peak:.2f} GB",
            flush=True,
        )

    started = time.perf_counter()
    table = ngm.read_table(path)
    done(f"Read {len(table):,} × {table.shape[1]} from {path.stat().st_size / 1e6:.0f} MB")
    graph = ngm.recover_graph(table)
    done(f"Recovered {graph.number_of_edges()} links")
    model = ngm.NGM.fit(table, graph)
    done(f"Fitted {sum(max(1, len(c.states)) for c in model.codings)} one-hot inputs")


def growth(sizes: list[tuple[int, int]]) -> None:
    ngm.NGM  # noqa: B018 - loads PyTorch, which is not timed
    for rows, variables in sizes:
        (table, graph), started = simulated(rows, variables), time.perf_counter()
        ngm.NGM.fit(table, graph)
        print(f"{rows:,} × {variables:,}: {time.perf_counter() - started:.0f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["registry", "rows", "variables"])
    parser.add_argument("--file", type=Path, help="a registry that was written earlier")
    options = parser.parse_args()
    if options.part == "rows":
        growth([(rows, 30) for rows in (2_000, 20_000, 200_000)])
    elif options.part == "variables":
        growth([(2_000, variables) for variables in (10, 100, 1_000)])
    elif options.file:
        registry(options.file)
    else:
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, "registry.csv"), REGISTRY_ROWS)
            # In a process of its own, so that the peak is not that of writing.
            subprocess.run([sys.executable, __file__, "registry", "--file", path], check=True)
