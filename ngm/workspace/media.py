"""A project's notes and pictures as vectors. They are encoded once, and kept with thumbnails."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ngm.errors import InputError
from ngm.progress import Progress
from ngm.storage import write_atomically, writing
from ngm.tables.column import Column
from ngm.tables.files import read_table
from ngm.tables.media import hub, pictures
from ngm.tables.schema import Schema
from ngm.workspace.folder import modified_ns
from ngm.workspace.records import as_parquet

PLACE = "media"
_ROWS_AT_ONCE = {"text": 512, "image": 64}


@dataclass(frozen=True)
class MediaStore:
    project: Path

    def path(self, column: Column) -> Path:
        key = json.dumps([column.name, column.kind, column.encoder]).encode()
        return self.project / PLACE / f"{hashlib.sha256(key).hexdigest()[:32]}.parquet"

    def lacking(self, schema: Schema) -> list[Column]:
        return [column for column in _encoded(schema) if not self.path(column).exists()]

    def stamp(self, schema: Schema) -> list[int]:
        """It changes when these columns' vectors do."""
        return [modified_ns(self.path(column)) for column in _encoded(schema)]

    def read(self, column: Column) -> pd.DataFrame:
        """Each row's `vector` and, for pictures, `thumbnail`."""
        try:
            return read_table(self.path(column))
        except InputError as error:
            raise InputError(
                f"'{column.name}' has yet to be encoded, or its vectors are damaged. Choose it "
                "under Adjust a column on the Data page."
            ) from error

    def swapped_into(self, table: pd.DataFrame, schema: Schema) -> pd.DataFrame:
        """The table as models need it, with vectors in place of its notes and pictures' names."""
        table = table.copy(deep=False)
        for column in _encoded(schema):
            table[column.name] = self.read(column)["vector"].astype(object).set_axis(table.index)
        return table

    def encode(
        self,
        column: Column,
        values: pd.Series,
        on_progress: Callable[[Progress], None],
        parts: Path | None = None,
    ) -> None:
        """Work so far is kept in files that begin like `parts`, and is not done again."""
        size, found = _ROWS_AT_ONCE[column.kind], []
        for start in range(0, len(values), size):
            saved = parts and parts.with_name(f"{parts.name}-{start}")
            if saved and saved.exists():
                found.append(read_table(saved))
                continue
            own = values.iloc[start : start + size]
            part = pd.DataFrame({"vector": column.cleaned(own)})
            if column.kind == "image":
                part["thumbnail"] = own.map(pictures.thumbnail, "ignore").astype(object)
            found.append(part)
            if saved:
                write_atomically(saved, part.to_parquet(index=False))
            on_progress(Progress(step=start + len(own), steps=len(values)))
        with writing(self.project):
            (self.project / PLACE).mkdir(mode=0o700, exist_ok=True)
        whole = pd.concat([part.astype(object).where(part.notna(), None) for part in found])
        write_atomically(self.path(column), as_parquet(whole))


def _encoded(schema: Schema) -> list[Column]:
    return [column for column in schema.modelled if column.kind in hub.DEFAULTS]
