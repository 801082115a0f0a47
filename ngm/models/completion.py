"""The likeliest values of all unknown variables together."""

from collections.abc import Sequence

import numpy as np

from ngm.models.questions import Question
from ngm.models.ranges import Restriction
from ngm.models.sampling import Conditionals
from ngm.tables.bins import Floats
from ngm.tables.encoding import Coding
from ngm.tables.findings import BLANK, UNKNOWN, Findings

_WIDTH = 200
_LEAST = 1e-300
_HOPELESS = 40  # nats behind the best


def likeliest(
    conditionals: Conditionals, codings: Sequence[Coding], order: Sequence[int], question: Question
) -> tuple[Findings, float]:
    """One complete row, and the log probability of its values beyond the question's `findings`.

    The search keeps the likeliest partial rows. The probability of one is that of all its
    completions, so few are worth keeping.
    """
    findings = question.findings
    scores: Floats = np.zeros(1)
    unknown = [v for v in order if findings.cells[v, 0] == UNKNOWN and v not in question.steps]
    steps = question.steps | {v: Restriction.anything(codings[v]) for v in unknown}
    for variable, step in steps.items():
        chances = np.tile(step.shares, (len(scores), 1))
        if not step.is_set:
            chances *= conditionals(findings, [variable])[0].clip(_LEAST)
        if step.is_open and codings[variable].bins is not None:
            chances[chances[:, BLANK] <= 0.5, BLANK] = 0  # or it would beat each of many bins
        with np.errstate(divide="ignore"):
            grown = (scores[:, None] + np.log(chances)).ravel()
        best = np.argsort(-grown, kind="stable")[:_WIDTH]
        best = best[grown[best] > grown[best[0]] - _HOPELESS]
        rows, cells = np.divmod(best, chances.shape[1])
        findings, scores = findings.take(rows), grown[best]
        findings.set(variable, (step.narrowed.cells_at(cells), step.positions[cells]))
    return findings.take(np.arange(1)), float(scores[0])
