"""Tabu search for a DAG, by pyAgrum, on the table with its numbers cut into bands."""

import itertools
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum as gum

from ngm.graphs.features import FeatureBlocks
from ngm.graphs.recovery.rules import Recovery
from ngm.tables.bands import Bands


def unlinked_network(lengths: Sequence[int]) -> gum.BayesNet:
    """Numbered variables with numbered states. Users' labels never reach pyAgrum's parsers."""
    network = gum.BayesNet()
    for variable, length in enumerate(lengths):
        network.add(gum.RangeVariable(f"v{variable}", "", 0, length - 1))
    return network


def tabu_arcs(
    blocks: FeatureBlocks, recovery: Recovery, on_move: Callable[[], None]
) -> list[tuple[int, int]]:
    """The arcs of the best DAG found that obeys the rules. `on_move` may raise to stop."""
    bands, index = Bands(blocks.codings), blocks.index
    levels = pd.DataFrame(bands.levels(blocks.cells).T).add_prefix("v")
    with tempfile.TemporaryDirectory() as private:  # pyAgrum reads rows only from a file
        levels.to_csv(path := Path(private) / "levels.csv", index=False)
        learner = gum.BNLearner(str(path), unlinked_network(bands.lengths))
    (learner.useScoreBIC if recovery.score == "bic" else learner.useScoreAIC)()
    learner.useNoPrior()
    learner.useLocalSearchWithTabuList()

    tiers = [[index[name] for name in tier if name in index] for tier in recovery.tiers]
    barred = recovery.barred(index)
    for earlier, later in itertools.combinations(tiers, 2):
        barred[np.ix_(later, earlier)] = True
    for parent, child in np.argwhere(barred).tolist():
        learner.addForbiddenArc(parent, child)
    for a, b in recovery.required:
        if a in index and b in index:
            learner.addMandatoryArc(index[a], index[b])

    interruptions: list[BaseException] = []

    def moved(*_: float) -> None:
        try:
            if not interruptions:
                on_move()
        except BaseException as error:  # it cannot pass through the C++ that called us
            interruptions.append(error)
            learner.setMaxIter(1)

    listener = gum.PythonApproximationListener(learner)
    listener.setWhenProgress(moved)
    arcs = learner.learnDAG().arcs()
    if interruptions:
        raise interruptions[0]
    return sorted(arcs)
