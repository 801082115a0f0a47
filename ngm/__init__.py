"""Neural Graphical Models: one model of a whole table, for what-if queries and synthetic rows."""

import importlib
from typing import TYPE_CHECKING

from ngm.errors import InputError

if TYPE_CHECKING:
    from ngm.graphs.files import read_graph
    from ngm.graphs.recovery import recover_graph
    from ngm.models.loading import load
    from ngm.models.neural import NGM
    from ngm.progress import Progress
    from ngm.tables.files import read_table
    from ngm.tables.schema import Schema

__all__ = [
    "NGM",
    "InputError",
    "Progress",
    "Schema",
    "load",
    "read_graph",
    "read_table",
    "recover_graph",
]

# Imported on first use: PyTorch takes seconds to load, and the dashboard's first page needs none.
_MODULES = {
    "NGM": "ngm.models.neural",
    "Progress": "ngm.progress",
    "Schema": "ngm.tables.schema",
    "load": "ngm.models.loading",
    "read_graph": "ngm.graphs.files",
    "read_table": "ngm.tables.files",
    "recover_graph": "ngm.graphs.recovery",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'ngm' has no attribute '{name}'")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
