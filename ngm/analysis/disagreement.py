"""How far models differ on each pair of variables, and whether the data can tell."""

import itertools
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.special import chdtrc

from ngm.analysis.observed import groups_of
from ngm.models.base import Model
from ngm.models.beliefs import among_recorded
from ngm.models.uncertainty.intervals import Estimates
from ngm.progress import OnProgress, Reporter
from ngm.significance import discoveries, is_worse
from ngm.tables.bins import Floats, Integers
from ngm.tables.encoding import Coding
from ngm.tables.findings import Findings
from ngm.tables.rows import encode
from ngm.tables.values import as_numbers

AGREE, DIFFER, TOO_LITTLE_DATA = "agree", "differ", "too little data"

_FALSE_SHARE = 0.05
_MOST_BANDS = 6  # curves are smooth, so finer bands would add only noise
_NOTICEABLE_GAP, _NOTICEABLE_IN_ONE_GROUP = 0.1, 0.3
_FEWEST_ROWS, _FEWEST_IN_A_GROUP = 20, 5
_LEAST_PROBABILITY = 1e-6


def disagreements(
    models: Sequence[Model], table: pd.DataFrame, on_progress: OnProgress | None = None
) -> pd.DataFrame:
    """Each pair once, widest `gap` first, with its `rows` and its `verdict`.

    The gap is the root mean square distance between two models' overall curves of `target` by
    `on`, in standard deviations of the target. Rows times its square is set against the χ² that
    sampling error alone would put between a true curve and the observed means. Models differ only
    if, besides, one's curve somewhere leaves the other's 90% interval, and the other way round.
    """
    codings, names = models[0].codings, models[0].variables
    cells = encode(models[0].schema.typical_rows(table), codings).cells
    recorded = (cells >= 0).T.astype(np.float32)
    # Each is [on, target].
    gaps, widest, rows, freedom, runners_up = np.zeros((5, len(codings), len(codings)))
    reporter = Reporter(len(codings), on_progress)
    for on, coding in enumerate(codings):
        counts = _members(cells[on], coding.size) @ recorded  # [cell, target]
        groups = groups_of(coding, _MOST_BANDS)
        grouping = _members(groups, groups.max() + 1).toarray()
        curves = [_curves(model, on) for model in models]
        for target in curves[0]:
            weights = grouping * counts[:, target]
            weights = weights[weights.any(1)]
            sizes = weights.sum(1)
            rows[on, target] = sizes.sum()
            if len(sizes) < 2:
                continue
            runners_up[on, target] = sizes.sum() - sizes.max()
            grouped = [weights @ curve[target] / sizes[:, None] for curve in curves]
            twos = itertools.combinations(grouped, 2)
            squares = np.array([_distance(codings[target], *two) for two in twos])
            gaps[on, target] = np.sqrt((squares @ sizes).max() / sizes.sum())
            widest[on, target] = np.sqrt(squares[:, sizes >= _FEWEST_IN_A_GROUP].max(initial=0))
            measures = 1 if codings[target].bins else max(1, codings[target].size - 1)
            freedom[on, target] = (len(sizes) - 1) * measures
        reporter.step()

    plain = np.flatnonzero([coding.reduction is None for coding in codings])
    a, b = plain[np.array(np.triu_indices(len(plain), 1))]
    excess = rows * gaps**2 - freedom
    # A pair is shown the way round in which the difference is the plainer.
    shown = np.where(excess[a, b] >= excess[b, a], [a, b], [b, a])
    gap, count = gaps[*shown], rows[*shown]
    is_thin = np.minimum(runners_up, runners_up.T)[a, b] < _FEWEST_IN_A_GROUP
    is_thin |= count < _FEWEST_ROWS
    differs = discoveries(chdtrc(freedom[*shown].clip(1), count * gap**2), _FALSE_SHARE)
    differs &= _outside_intervals(models, shown, differs & ~is_thin)
    # A rare exposure weighs little in the gap, however far apart the models are on it.
    is_noticeable = np.maximum(widest, widest.T)[a, b] >= _NOTICEABLE_IN_ONE_GROUP
    unsure = is_thin | (~differs & (is_noticeable | (gap >= _NOTICEABLE_GAP)))
    pairs = pd.DataFrame(
        {
            "target": pd.Series([names[at] for at in shown[1]], dtype=object),
            "on": pd.Series([names[at] for at in shown[0]], dtype=object),
            "gap": gap,
            "rows": count.astype(int),
            "verdict": np.select([unsure, differs], [TOO_LITTLE_DATA, DIFFER], AGREE),
        }
    )
    return pairs.sort_values("gap", ascending=False, kind="stable", ignore_index=True)


def _outside_intervals(models: Sequence[Model], shown: Integers, wanted: np.ndarray) -> np.ndarray:
    """For the wanted `[on or target, pair]`: whether two models rule out each other's answers."""
    apart = np.ones(len(wanted), dtype=bool)
    if not all(model.has_intervals for model in models):
        return apart
    codings = models[0].codings
    for on in np.unique(shown[0, wanted]).tolist():
        pairs = np.flatnonzero(wanted & (shown[0] == on))
        targets, groups = shown[1, pairs].tolist(), groups_of(codings[on], _MOST_BANDS)
        middles = [np.median(np.flatnonzero(groups == group)) for group in np.unique(groups)]
        findings = _only(codings, on, np.array(middles, dtype=int))
        answers = [(m.conditionals(findings, targets), m.errors(findings, targets)) for m in models]
        for at, (pair, target) in enumerate(zip(pairs, targets, strict=True)):
            each = [Estimates.of(codings[target], own[at], errors[at]) for own, errors in answers]
            values = np.array([estimates.values for estimates in each])
            low, high = np.array([estimates.interval() for estimates in each]).swapaxes(0, 1)
            outside = (values < low[:, None]) | (values > high[:, None])  # [model, other, ...]
            apart[pair] = (outside & outside.swapaxes(0, 1)).any()
    return apart


def _only(codings: Sequence[Coding], on: int, cells: Integers) -> Findings:
    findings = Findings.unknown(len(codings), len(cells))
    findings.set(on, (cells, cells.astype(float)))
    return findings


def favourites(
    models: Mapping[Hashable, Model], unseen: pd.DataFrame, pairs: pd.DataFrame
) -> list[tuple[Hashable, ...]]:
    """For each pair, the models that predict `target` from `on` best in rows they never saw.

    There are none where the models agree, or where no model is two standard errors behind.
    """
    first = next(iter(models.values()))
    place = {name: at for at, name in enumerate(first.variables)}
    unseen = first.schema.typical_rows(unseen)
    cells = encode(unseen, first.codings).cells
    found: list[tuple[Hashable, ...]] = [()] * len(pairs)
    for name, group in pairs[pairs["verdict"] != AGREE].groupby("on", sort=False):
        on = place[name]
        curves = [_curves(model, on) for model in models.values()]
        for line, target_name in group["target"].items():
            target = place[target_name]
            both = (cells[[on, target]] >= 0).all(0)
            if both.sum() < 2:
                continue
            answers, at = np.array([curve[target] for curve in curves]), cells[on, both]
            losses, variances = _losses(
                first.codings[target], answers, at, unseen[target_name][both]
            )
            best = losses[losses.mean(1).argmin()]
            level = [not is_worse(own, best, v) for own, v in zip(losses, variances, strict=True)]
            if not all(level):
                found[line] = tuple(itertools.compress(models, level))
    return found


def _losses(
    target: Coding, answers: Floats, at: Integers, truth: pd.Series
) -> tuple[Floats, Floats]:
    """Each `[model, row]`'s loss, and the least variance that its gap to the best can have."""
    if (bins := target.bins) is not None:
        values = as_numbers(truth).clip(bins.lows[0], bins.highs[-1])
        errors = ((answers @ bins.means)[:, at] - values) / np.ptp([bins.lows, bins.highs])
        return errors**2, np.zeros(len(answers))
    surprises = -np.log(answers.clip(_LEAST_PROBABILITY))
    losses = surprises[:, at, target.encode(truth)[0]]
    # If a rare state happens to be absent from the rows, their own spread is far too small.
    gaps, shares = surprises - surprises[losses.mean(1).argmin()], answers.mean(0)
    variances = (gaps**2 * shares).sum(2) - (gaps * shares).sum(2) ** 2
    return losses, variances[:, at].mean(1)


def _members(groups: Integers, count: int) -> scipy.sparse.csr_array:
    """`[group, item]` ones. An item with a negative group is in none."""
    items = np.flatnonzero(groups >= 0)
    return scipy.sparse.csr_array(
        (np.ones(len(items)), (groups[items], items)), (count, len(groups))
    )


def _curves(model: Model, on: int) -> dict[int, Floats]:
    """Every other variable's `[cell of on, cell]` shares, when only `on` is known."""
    findings = _only(model.codings, on, np.arange(model.codings[on].size))
    targets = [variable for variable in range(len(model.codings)) if variable != on]
    answers = model.conditionals(findings, targets) if targets else []
    return {t: np.nan_to_num(among_recorded(a)) for t, a in zip(targets, answers, strict=True)}


def _distance(target: Coding, one: Floats, other: Floats) -> Floats:
    """For each group, the squared gap over the variance of a row drawn from either model."""
    between = (one + other) / 2
    if target.bins is None:
        return ((one - other) ** 2 / between.clip(_LEAST_PROBABILITY)).sum(1)
    variance = target.bins.moments(between)[1] ** 2
    return ((one - other) @ target.bins.means) ** 2 / np.where(variance > 0, variance, np.inf)
