"""The likeliest values of all unknown variables together."""

from collections.abc import Sequence

import numpy as np

from ngm.models.ranges import Cases
from ngm.models.sampling import Conditionals
from ngm.tables.encoding import BLANK, UNKNOWN, Coding, Findings

_WIDTH = 200


def likeliest(
    conditionals: Conditionals, codings: Sequence[Coding], order: Sequence[int], cases: Cases
) -> tuple[Findings, float]:
    """One complete row and its probability, by a search that keeps the likeliest partial rows.

    A partial row's probability is that of all its completions, so few of them are worth keeping.
    """
    best = np.argsort(-cases.weights, kind="stable")[:_WIDTH]
    findings, scores = cases.findings.take(best), np.log(cases.weights[best])
    for variable in order:
        if findings.cells[variable, 0] != UNKNOWN:
            continue
        chances = conditionals(findings, [variable])[0].clip(1e-300)
        if codings[variable].bins is not None:  # or blank would beat each of a number's many bins
            chances[chances[:, BLANK] <= 0.5, BLANK] = 1e-300
        grown = (scores[:, None] + np.log(chances)).ravel()
        best = np.argsort(-grown, kind="stable")[:_WIDTH]
        best = best[grown[best] > grown[best[0]] - 40]
        rows, indices = np.divmod(best, chances.shape[1])
        findings, scores, cells = (
            findings.take(rows),
            grown[best],
            codings[variable].cells_at(indices),
        )
        findings.set(variable, (cells, cells.clip(0).astype(float)))
    return findings.take(np.arange(1)), float(np.exp(scores[0]))
