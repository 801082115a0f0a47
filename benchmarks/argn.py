"""TabularARGN's side of `synthesis.py`, which runs it in its own environment."""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from mostlyai.engine import TabularARGN

if __name__ == "__main__":
    folder, rows = Path(sys.argv[1]), int(sys.argv[2])
    # Its protection blanks out rare values, which a classifier sees at once.
    model = TabularARGN(value_protection=False, random_state=0, workspace_dir=folder / "argn")
    started = time.perf_counter()
    model.fit(pd.read_parquet(folder / "training.parquet"))
    fitted = time.perf_counter()
    drawn = model.sample(rows)
    seconds = {"fit": fitted - started, "sample": time.perf_counter() - fitted}
    drawn.to_parquet(folder / "drawn.parquet")
    (folder / "seconds.json").write_text(json.dumps(seconds))
