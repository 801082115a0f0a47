"""How much finding out each unknown variable is expected to tell about an outcome."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import entr, ndtr

from ngm.analysis.outcomes import Outcome
from ngm.analysis.scenarios import Scenario
from ngm.models.questions import Inquiry
from ngm.tables.bins import Floats

if TYPE_CHECKING:
    from ngm.models.base import Model

_MOST_STATES = 40
_POINTS = 7
_CASES = 128


def expected_information(
    model: "Model", outcome: Outcome, scenario: Scenario, shares: Floats
) -> pd.DataFrame:
    """The mutual information in `bits`, and the `share` of the outcome's uncertainty that it is.

    It is the same either way round, so the outcome's few values are tried, and not those of every
    other variable. `shares` are the outcome's cells in this scenario, without blank.
    """
    coding = outcome.coding
    values: list[object]
    if coding.bins is None:
        likeliest = np.argsort(-shares, kind="stable")[:_MOST_STATES]
        values, weights = [coding.states[cell] for cell in likeliest], shares[likeliest]
    else:
        scores, weights = np.polynomial.hermite_e.hermegauss(_POINTS)
        values = [coding.bins.quantile(shares, share) for share in ndtr(scores)]
    weights = weights / weights.sum()
    questions = [
        model.inputs.question({**scenario.evidence, outcome.name: value}, scenario.do)
        for value in values
    ]
    unknown = [v for v in range(len(model.codings)) if not questions[0].knows(v)]
    nats = []
    for cells in Inquiry(model, questions, _CASES).cells(unknown):
        joint = weights[:, None] * cells[:, :-1]  # a blank is nothing that one can find out
        recorded = joint.sum()
        joint = joint / max(recorded, 1e-300)
        nats.append(recorded * (sum(entr(joint.sum(a)).sum() for a in (0, 1)) - entr(joint).sum()))
    gains = np.clip(nats, 0, None)
    # For a number, it is the share of variance that a normal variable would lose.
    share = -np.expm1(-2 * gains) if outcome.is_number else gains / max(entr(weights).sum(), 1e-300)
    names = pd.Index([model.codings[variable].column.name for variable in unknown], dtype=object)
    result = pd.DataFrame({"bits": gains / np.log(2), "share": share.clip(max=1)}, names)
    return result.sort_values("bits", ascending=False, kind="stable")
