"""Which pairs several graphs join."""

from collections.abc import Hashable, Mapping

import pandas as pd

from ngm.graphs.structure import Structure

LINKED, MORALISED = "linked", "moralised"


def overlay(structures: Mapping[Hashable, Structure], among: int) -> pd.DataFrame:
    """A row for each pair that some graph joins, and a column for each graph.

    The graphs share their first `among` nodes. A cell is "linked"; "moralised" if the two are in
    each other's blanket only through a common effect or a hidden node; or else empty.
    """
    names = next(iter(structures.values())).names[:among]
    place = {name: at for at, name in enumerate(names)}
    columns = {}
    for title, structure in structures.items():
        linked = {frozenset(edge[:2]) for edge in structure.edges}
        blankets = structure.blankets(among)
        pairs = [(place[name], place[other]) for name in names for other in blankets[name]]
        columns[title] = {
            (a, b): LINKED if {a, b} in linked else MORALISED for a, b in pairs if a < b
        }
    joined = sorted(set().union(*columns.values()))
    ends = [pd.Index([names[pair[end]] for pair in joined], dtype=object) for end in (0, 1)]
    cells = {title: [kinds.get(pair, "") for pair in joined] for title, kinds in columns.items()}
    return pd.DataFrame(cells, pd.MultiIndex.from_arrays(ends, names=["a", "b"]), dtype=object)
