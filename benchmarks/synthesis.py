"""Synthetic rows beside TabularARGN and adversarial random forests: likeness, speed and privacy.

`$ARGN_PYTHON` names a Python that has mostlyai-engine, whose pins clash with this project's.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from arfpy import arf

import ngm
from common import TABLES, arguments, print_row, split, timed
from ngm.analysis.fidelity.likeness import detection_auc
from ngm.analysis.fidelity.privacy import Distances
from ngm.tables.rows import fit_codings

MOST_TRAINING_ROWS, MOST_HELD_OUT, DRAWN = 25_000, 10_000, 50_000
SURVEY_SPLITS = 10
MOST_FOR_FORESTS = 5_000  # and one adversarial round: arfpy takes minutes for each

Result = tuple[pd.DataFrame, float, float]  # the rows, seconds to fit, and rows a second


def ours(table: pd.DataFrame, seed: int) -> Result:
    model, fitting = timed(lambda: ngm.NGM.fit(table, ngm.recover_graph(table), seed=seed))
    drawn, drawing = timed(lambda: model.sample(DRAWN, seed=seed))
    return drawn, fitting, DRAWN / drawing


def argn(table: pd.DataFrame, seed: int) -> Result:
    with tempfile.TemporaryDirectory() as name:
        folder, script = Path(name), Path(__file__).with_name("argn.py")
        table.to_parquet(folder / "training.parquet", index=False)
        python = os.environ.get("ARGN_PYTHON", sys.executable)
        subprocess.run([python, "-P", script, folder, str(DRAWN)], check=True, capture_output=True)
        seconds = json.loads((folder / "seconds.json").read_text())
        return pd.read_parquet(folder / "drawn.parquet"), seconds["fit"], DRAWN / seconds["sample"]


def forests(table: pd.DataFrame, seed: int) -> Result:
    """It takes no blanks, so a number's blanks become a flag, and a category's a state."""
    np.in1d = np.isin  # arfpy still uses this name, which NumPy has dropped
    np.random.seed(seed)
    coded, states, wanted = {}, {}, min(len(table) // 2, MOST_HELD_OUT)
    table = table[:MOST_FOR_FORESTS]
    for column in ngm.Schema.infer(table).modelled:
        values = table[column.name]
        if column.kind == "number":
            coded[column.name] = values.fillna(values.median()).astype(float)
            if values.hasnans:
                coded[f"{column.name} blank"] = values.isna().astype(int).astype("category")
        else:
            codes, states[column.name] = pd.factorize(values)
            coded[column.name] = pd.Series(codes, table.index).astype("category")

    def fit() -> arf.arf:
        # It looks columns up both by name and by position, so the two must be the same.
        numbered = pd.DataFrame(dict(enumerate(coded.values()))).reset_index(drop=True)
        forest = arf.arf(numbered, max_iters=1, verbose=False)
        forest.forde()
        return forest

    forest, fitting = timed(fit)
    drawn, drawing = timed(forest.forge, wanted)
    drawn = drawn.set_axis(list(coded), axis=1)
    for name in table:
        if name in states:
            drawn[name] = pd.Series(states[name]).reindex(drawn[name].astype(int)).to_numpy()
        elif f"{name} blank" in drawn:
            drawn[name] = drawn[name].mask(drawn[f"{name} blank"].astype(int) == 1)
    return drawn[list(table)], fitting, len(drawn) / drawing


def on_real_values(drawn: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Each number moved to the column's nearest real value, or its decimals would give it away."""
    drawn = drawn.astype(object).where(drawn.notna(), np.nan)
    for column in ngm.Schema.infer(table).modelled:
        if pd.api.types.is_numeric_dtype(table[column.name]):
            real, values = np.unique(table[column.name].dropna()), drawn[column.name].astype(float)
            nearest = real[np.searchsorted((real[1:] + real[:-1]) / 2, values.fillna(0))]
            drawn[column.name] = values.mask(values.notna(), nearest)
    return drawn


def figures(drawn: pd.DataFrame, table: pd.DataFrame, held: pd.DataFrame) -> tuple[float, float]:
    codings = fit_codings(table, ngm.Schema.infer(table))
    share = Distances(table, codings).nearer_to_training(drawn, held, np.random.default_rng(0))
    return detection_auc(held, drawn, codings), share


def on_the_survey(data: Path, seed: int) -> None:
    table, shares = TABLES["lung"].read(data), []
    for own in range(seed, seed + SURVEY_SPLITS):
        seen = table.sample(frac=0.5, random_state=own)
        shares.append(figures(ours(seen, own)[0], seen, table.drop(seen.index))[1])
    print_row("lung", "NGM", "", "", "", f"{np.mean(shares):.3f} ± {np.std(shares):.3f}")


if __name__ == "__main__":
    options = arguments(__doc__, ["support2", "adult", "natality", "lung"])
    ngm.NGM  # noqa: B018 - loads PyTorch, which is not timed
    print("| Table | Synthesiser | Fit, s | Rows/s | Detection AUC | Nearer to training |")
    for name in options.names:
        if name == "lung":
            on_the_survey(options.data, options.seed)
            continue
        table, held = split(TABLES[name].read(options.data), options.seed)
        table, held = table[:MOST_TRAINING_ROWS], held[:MOST_HELD_OUT]
        for title, method in {"NGM": ours, "TabularARGN": argn, "ARF": forests}.items():
            drawn, fitting, rate = method(table, options.seed)
            auc, share = figures(
                drawn if method is ours else on_real_values(drawn, table), table, held
            )
            print_row(name, title, f"{fitting:.0f}", f"{rate:,.0f}", f"{auc:.3f}", f"{share:.3f}")
