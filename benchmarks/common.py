"""What the benchmarks share: their arguments, and the public tables with their splits."""

import argparse
import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import ngm

COLOURS = ["#8C9199", "#000000", "#E69F00", "#009E73", "#CC79A7", "#0072B2"]


@dataclass(frozen=True)
class Table:
    file: str
    dropped: str
    targets: str

    def read(self, data: Path) -> pd.DataFrame:
        table = ngm.read_table(data / "tables" / self.file).drop(columns=self.dropped.split())
        return table.drop_duplicates() if self is TABLES["lung"] else table


TABLES = {
    "lung": Table("lung_cancer_survey.csv", "", "LUNG_CANCER SMOKING ANXIETY"),
    "heart": Table("heart_disease_uci.csv", "id", "exertional_angina sex age thalassemia"),
    "support2": Table(
        "support2.csv.gz",
        "sno slos d.time surv2m surv6m prg2m prg6m dnrday sfdm2 death charges totcst totmcst "
        "dzclass adlsc",
        "hospdead diabetes dementia age crea aps",
    ),
    "natality": Table(
        "natality2014_100k.csv.gz", "apgar10", "ab_nicu urf_diab wic dbwt combgest dwgt_r"
    ),
    "adult": Table("adult.csv.gz", "", "income"),
}


def split(table: pd.DataFrame, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Shuffle, then train on 80% of the rows (70% under 2,000 rows) and test on the rest."""
    shuffled = table.sample(frac=1, random_state=seed)
    cut = int(len(table) * (0.8 if len(table) >= 2_000 else 0.7))
    return shuffled.iloc[:cut], shuffled.iloc[cut:]


def scorable(train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    """The test rows whose categories all occur in training; ngm's models flag the others."""
    for column in ngm.Schema.infer(train).modelled:
        if column.kind != "number":
            test = test[test[column.name].isna() | test[column.name].isin(column.states)]
    return test


def arguments(
    description: str | None, names: list[str], runs: int | None = None, data: bool = True
) -> argparse.Namespace:
    """With `runs`, the benchmark repeats itself over seeds and can be resumed."""
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("--data", type=Path, required=True, help="holds tables/ and networks/")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("names", nargs="*", default=names, help=f"default: {' '.join(names)}")
    if runs:
        parser.add_argument("--runs", type=int, default=runs, help="seeds, from --seed up")
        parser.add_argument("--keep", type=Path, help="store results here, and reuse those found")
        parser.add_argument("--plots", type=Path, default=Path(), help="where pictures go")
    return parser.parse_args()


def repeat(
    options: argparse.Namespace, name: str, measure: Callable[[int], dict], most: int | None = None
) -> pd.DataFrame:
    """A row of `measure(seed)` for each seed."""
    rows = []
    for seed in range(options.seed, options.seed + options.runs)[:most]:
        kept = options.keep and options.keep / f"{name}-{seed}.json"
        if kept and kept.exists():
            rows.append(json.loads(kept.read_text()))
            continue
        started = time.perf_counter()
        rows.append(measure(seed) | {"seconds": time.perf_counter() - started})
        print(name, seed, f"{rows[-1]['seconds']:.0f} s", file=sys.stderr, flush=True)
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(json.dumps(rows[-1]))
    return pd.DataFrame(rows)


def timed(work: Callable, *inputs: object, **options: object) -> tuple[object, float]:
    started = time.perf_counter()
    return work(*inputs, **options), time.perf_counter() - started


def spread(values: pd.Series, decimals: int = 3) -> str:
    """Mean ± standard deviation."""
    mean = f"{values.mean():.{decimals}f}"
    return f"{mean} ± {values.std():.{decimals}f}" if len(values) > 1 else mean


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
