"""Synthetic rows straight to a file, in memory that does not grow with their number."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from ngm.models.base import Model
from ngm.models.inputs import Evidence
from ngm.models.synthesis import Synthesis
from ngm.progress import OnProgress, Progress
from ngm.storage import replacing
from ngm.tables.encoding import Coding
from ngm.tables.export import writer_for
from ngm.tables.rules.kinds import Rule
from ngm.tables.values import label


def write_sample(
    path: str | os.PathLike[str],
    model: Model,
    rows: int,
    evidence: Evidence | None = None,
    seed: int | None = None,
    *,
    do: Evidence | None = None,
    rules: Sequence[Rule] | None = None,
    on_progress: OnProgress | None = None,
) -> None:
    """The rows of `model.sample`, in the format that the path ends in: .csv, .parquet or .xlsx."""
    path, synthesis = Path(path).expanduser(), Synthesis(model, rows, evidence, do, rules)
    synthesis.warn()

    def batches() -> Iterator[pd.DataFrame]:
        for batch in synthesis.batches(seed):
            yield batch
            if on_progress is not None:
                on_progress(Progress(step=batch.index[-1] + 1, steps=rows))

    with replacing(path) as file:
        write_rows(file, path.suffix, model, rows, batches())


def write_rows(
    file: BinaryIO, suffix: str, model: Model, rows: int, batches: Iterator[pd.DataFrame]
) -> None:
    write = writer_for(suffix, rows)
    if suffix.lower() == ".parquet":
        batches = (_of_one_type(batch, model.codings) for batch in batches)
    write(batches, file)


def _of_one_type(batch: pd.DataFrame, codings: Sequence[Coding]) -> pd.DataFrame:
    """Parquet needs one type for a column, whichever of its values a batch happens to hold."""
    batch = batch.copy()
    for coding in (coding for coding in codings if coding.reduction is None):
        values, kinds = batch[coding.column.name], set(map(type, coding.states))
        if len(kinds) > 1 and not coding.holds_numbers:
            batch[coding.column.name] = values.astype(object).map(label, "ignore").astype("str")
        elif values.dtype == object:
            batch[coding.column.name] = values.astype(pd.array(list(coding.states)).dtype)
    return batch
