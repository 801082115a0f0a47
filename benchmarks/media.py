"""Notes, pictures and embeddings: prediction beside a logistic model, and the cost of training."""

import argparse
import io
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import ngm
from ngm.tables.media.vectors import length_of, unpacked

# The nurse's own level, and what is known only after triage.
LATER = ["KTAS_RN", "Diagnosis in ED", "Disposition", "Error_group", "mistriage"]
LATER += ["Length of stay_min", "KTAS duration_min"]
SPLITS = 5


def logistic(inputs: list[np.ndarray], truth: np.ndarray, seen: int) -> np.ndarray:
    """The unseen rows' probabilities. The peer may choose its scale and penalty on those rows."""
    tried = [
        LogisticRegression(C=c, max_iter=2_000).fit(x[:seen], truth[:seen]).predict_proba(x[seen:])
        for x in inputs
        for c in (0.1, 0.3, 1, 3, 10, 100)
    ]
    return min(tried, key=lambda own: log_loss(truth[seen:], own, labels=np.unique(truth)))


def contest(table: pd.DataFrame, schema: ngm.Schema, media: str, outcome: str, seed: int) -> dict:
    table = table.sample(frac=1, random_state=seed).reset_index(drop=True)
    seen, truth = int(0.7 * len(table)), table[outcome].to_numpy()
    plain = [np.zeros((len(table), 1))]
    for column in (c for c in schema.modelled if c.name not in (media, outcome)):
        values = table[column.name]
        if column.kind == "number":
            scaled = (values - values[:seen].mean()) / values[:seen].std()
            plain += [scaled.fillna(0), values.isna()]
        else:
            plain.append(pd.get_dummies(values, dummy_na=True))
    others = np.column_stack(plain).astype(float)
    vectors = unpacked(table[media], length_of(table[media][0]))[2]
    vectors = (vectors - vectors[:seen].mean(0)) / np.sqrt(vectors[:seen].var(0).sum())
    answers = {
        "Logistic": logistic([np.hstack([others, k * vectors]) for k in (1, 3)], truth, seen)
    }
    schemas = {"NGM": schema}
    if others.shape[1] > 1:
        answers["Logistic without"] = logistic([others], truth, seen)
        schemas["NGM without"] = schema.with_kind(media, "left out")
    for name, own in schemas.items():
        model = ngm.NGM.fit(table[:seen], ngm.recover_graph(table[:seen], schema=own), schema=own)
        unseen = table[seen:][model.variables]
        for column in (c for c in model.schema.modelled if c.kind == "category"):
            unseen[column.name] = unseen[column.name].where(unseen[column.name].isin(column.states))
        answers[name] = model.predict(unseen, outcome).to_numpy()
    states = np.unique(truth)
    losses = {name: log_loss(truth[seen:], own, labels=states) for name, own in answers.items()}
    right = {
        f"{n} right": (states[answers[n].argmax(1)] == truth[seen:]).mean()
        for n in ("NGM", "Logistic")
    }
    return losses | {"Ratio": losses["NGM"] / losses["Logistic"]} | right


def compared(
    table: pd.DataFrame, schema: ngm.Schema, media: str, outcome: str, splits: int
) -> None:
    started, schema = time.perf_counter(), schema.applied_to(table)
    table = schema.cleaned(table)
    print(f"{schema[media].encoder}: {len(table):,} rows in {time.perf_counter() - started:.0f} s")
    rows = pd.DataFrame([contest(table, schema, media, outcome, seed) for seed in range(splits)])
    print(pd.concat([rows, rows.mean().to_frame("mean").T]).round(3).to_string(), flush=True)


def notes(data: Path, encoder: str | None) -> None:
    table = ngm.read_table(data / "tables" / "ktas_triage_freetext.csv").drop(columns=LATER)
    schema = ngm.Schema.infer(table).with_kind("Chief_complain", "text")
    schema = schema.with_encoder("Chief_complain", encoder) if encoder else schema
    compared(table, schema, "Chief_complain", "KTAS_expert", SPLITS)


def digits() -> None:
    found, files = load_digits(), []
    for pixels in found.images:
        Image.fromarray((15 * pixels).astype(np.uint8)).save(file := io.BytesIO(), "PNG")
        files.append(file.getvalue())
    table = pd.DataFrame({"scan": files, "digit": found.target})
    compared(table, ngm.Schema.infer(table).with_kind("scan", "image"), "scan", "digit", 3)


def cost(data: Path, columns: int) -> None:
    """The first columns of 50,000 births, with and without a simulated embedding of them."""
    table = ngm.read_table(data / "tables" / "natality2014_100k.csv.gz").iloc[:50_000, :columns]
    rng = np.random.default_rng(0)
    ranks = table.apply(lambda own: own.rank(pct=True)).fillna(0.5).to_numpy() - 0.5
    vectors = 0.2 * ranks @ rng.normal(size=(columns, 768)) + rng.normal(size=(len(table), 768))
    seconds = []
    for own in (table, table.assign(note=list(vectors.astype(np.float32)))):
        graph, started = ngm.recover_graph(own), time.perf_counter()
        ngm.NGM.fit(own, graph)
        seconds.append(time.perf_counter() - started)
    without, with_it = seconds
    print(
        f"{columns} columns: {without:.0f} s, and {with_it:.0f} s with it ({with_it / without:.2f})"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["notes", "digits", "cost"])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--encoder")
    parser.add_argument("--columns", type=int, default=12)
    options = parser.parse_args()
    if options.part == "notes":
        notes(options.data, options.encoder)
    elif options.part == "digits":
        digits()
    else:
        cost(options.data, options.columns)
