"""Tabu search for a DAG, by pyAgrum, on the table with its numbers cut into bands."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyagrum as gum

from ngm.tables.bands import Bands
from ngm.tables.encoding import Coding, Findings


def unlinked_network(lengths: Sequence[int]) -> gum.BayesNet:
    """Numbered variables with numbered states. Users' labels never reach pyAgrum's parsers."""
    network = gum.BayesNet()
    for variable, length in enumerate(lengths):
        network.add(gum.RangeVariable(f"v{variable}", "", 0, length - 1))
    return network


def tabu_arcs(codings: Sequence[Coding], findings: Findings, score: str) -> list[tuple[int, int]]:
    """The arcs of the best DAG found under the score "aic" or "bic". No column is constant."""
    bands = Bands(codings)
    # The search breaks ties by position, and the order of the columns must not matter.
    order = sorted(range(len(codings)), key=lambda variable: str(codings[variable].column.name))
    if len(order) < 2:
        return []
    network = unlinked_network([bands.lengths[variable] for variable in order])
    levels = pd.DataFrame(bands.levels(findings)[order].T).add_prefix("v")
    with tempfile.TemporaryDirectory() as private:  # pyAgrum reads rows only from a file
        levels.to_csv(path := Path(private) / "levels.csv", index=False)
        learner = gum.BNLearner(str(path), network)
    (learner.useScoreAIC if score == "aic" else learner.useScoreBIC)()
    learner.useNoPrior()
    learner.useLocalSearchWithTabuList()
    return sorted((order[parent], order[child]) for parent, child in learner.learnDAG().arcs())
