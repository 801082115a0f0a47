"""The errors of a neural model's answers: the noise in its rows, and that in its training."""

from collections.abc import Sequence

import numpy as np

from ngm.graphs.separation import Separation
from ngm.models.uncertainty.leverage import Leverage
from ngm.models.uncertainty.noise import DRAWS, of_trend, unit_normals
from ngm.tables.bins import Floats
from ngm.tables.encoding import Coding
from ngm.tables.findings import UNKNOWN, Findings


def network_errors(
    members: Sequence[Floats],
    findings: Findings,
    targets: Sequence[int],
    codings: Sequence[Coding],
    leverage: Leverage,
    separation: Separation,
    doubt: float,
) -> list[Floats]:
    """`[draw, row, cell]` errors from each target's `[member, row, cell]` answers.

    The members' spread counts `doubt` times, and more where they are too few to show it well.
    """
    fields = np.zeros((len(targets), DRAWS, len(findings)))
    patterns, groups = np.unique(findings.cells != UNKNOWN, axis=1, return_inverse=True)
    for group, known in enumerate(patterns.T):
        rows, given = np.flatnonzero(groups == group), np.flatnonzero(known)
        # A finding that the graph separates from a target adds nothing to its error.
        sets, places = np.unique(separation.bearing(given)[targets], axis=0, return_inverse=True)
        cells = findings.cells[:, rows]
        fields[..., rows] = np.array([leverage.field(cells, given[s]) for s in sets])[places]
    errors = []
    for target, answers, field in zip(targets, members, fields, strict=True):
        mean, count = answers.mean(0), len(answers)
        mixing = unit_normals((DRAWS, count), 1, target) * doubt * count / max(1, count - 1) ** 1.5
        training = np.tensordot(mixing, answers - mean, 1)
        errors.append(of_trend(target, mean, field, codings[target]) + training)
    return errors
