"""What the benchmarks share: their arguments, and the public tables with their splits."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import ngm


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
}


def split(table: pd.DataFrame, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Shuffle, then train on 80% of the rows (70% under 2,000 rows) and test on the rest."""
    shuffled = table.sample(frac=1, random_state=seed)
    cut = int(len(table) * (0.8 if len(table) >= 2_000 else 0.7))
    return shuffled.iloc[:cut], shuffled.iloc[cut:]


def arguments(description: str | None, names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="holds tables/ and networks/")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("names", nargs="*", default=names, help=f"default: {' '.join(names)}")
    return parser.parse_args()
