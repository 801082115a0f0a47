"""Scores, curves and the verdict, from each model's forecasts of the same rows."""

from collections.abc import Mapping

import numpy as np
from sklearn import metrics

from ngm.analysis.observed import wilson
from ngm.analysis.validation.baselines import Forecast, losses
from ngm.analysis.validation.result import BASE_RATE, BAYESIAN, BOOSTED, LINEAR, TREAT_ALL, Columns
from ngm.significance import is_worse
from ngm.tables.bins import Floats, Integers

_MOST_POINTS = 200
_THRESHOLDS = 60
_FEWEST_GROUPS = _FEWEST_CASES = 10
_IN_A_SENTENCE = {
    LINEAR: "the linear model",
    BOOSTED: "the boosted trees",
    BAYESIAN: "the Bayesian network",
}


def figures(name: str, forecast: Forecast, truth: Floats, place: int) -> dict[str, float | None]:
    """ROC and precision-recall areas are those of one state against the rest."""
    values, ends = forecast
    loss = losses(values, truth).mean()
    if ends is not None:
        covered = np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1]))
        return {"rmse": np.sqrt(loss), "mae": np.abs(values - truth).mean(), "coverage": covered}
    squares = ((values - np.eye(values.shape[1])[truth.astype(int)]) ** 2).sum(1)
    has, chances = truth == place, _ranked(name, values[:, place])
    varies = 0 < has.sum() < len(has)
    return {
        "log_loss": loss,
        "brier": squares.mean() / (2 if values.shape[1] == 2 else 1),
        "roc_auc": metrics.roc_auc_score(has, chances) if varies else None,
        "average_precision": metrics.average_precision_score(has, chances) if varies else None,
        "predicted": values[:, place].mean(),
        "observed": has.mean(),
    }


def curves(
    forecasts: Mapping[str, Forecast], truth: Floats, place: int
) -> dict[str, dict[str, Columns]]:
    models = {name: values for name, (values, _) in forecasts.items() if name != BASE_RATE}
    if forecasts[BASE_RATE].ends is not None:
        return {"calibration": {name: _calibration(v, truth) for name, v in models.items()}}
    has, chances = truth == place, {name: values[:, place] for name, values in models.items()}
    found = {"calibration": {name: _calibration(p, has) for name, p in chances.items()}}
    if not 0 < has.sum() < len(has):
        return found
    found |= {"roc": {}, "precision-recall": {}, "decision": {}}
    # Thresholds where the estimates lie, so that a rare outcome's curve fills its plot.
    top = max(2 * float(has.mean()), *(float(np.quantile(p, 0.995)) for p in chances.values()))
    thresholds = np.linspace(0, min(top, 0.99), _THRESHOLDS)
    for name, own in chances.items():
        found["roc"][name] = _thinned(*metrics.roc_curve(has, own)[:2])
        precision, recall, _ = metrics.precision_recall_curve(has, own)
        found["precision-recall"][name] = _thinned(recall[-2::-1], precision[-2::-1])
        found["decision"][name] = _net_benefit(own, has, thresholds)
    found["decision"][TREAT_ALL] = _net_benefit(np.ones(len(has)), has, thresholds)
    return found


def verdict(
    ours: str, by_model: Mapping[str, Floats], groups: Integers, outcome: str, states: Floats | None
) -> str:
    """From each row's loss and, for a category, its state. A patient's rows count once."""
    cases = len(groups) - (0 if states is None else np.bincount(states.astype(int)).max())
    if cases < _FEWEST_CASES:
        return f"The scored rows have too few cases of {outcome} to say which model is best."
    places = np.unique(groups, return_inverse=True)[1]
    if places.max() + 1 < _FEWEST_GROUPS:  # such as a few hospitals, too few to show a spread
        places = np.arange(len(groups))
    totals = {name: np.bincount(places, own).astype(float) for name, own in by_model.items()}
    base = totals.pop(BASE_RATE)
    best, *rest = sorted(totals, key=lambda name: totals[name].sum())
    if not is_worse(base, totals[best]):
        worse = f", and the {ours} does worse" * is_worse(totals[ours], base)
        return (
            f"In these rows no model predicts {outcome} clearly better than the base rate{worse}."
        )

    def named(name: str) -> str:
        return _IN_A_SENTENCE.get(name, f"the {name}")

    other = rest[0] if best == ours else ours
    lead = f", but the lead over {named(other)} could be chance"
    if is_worse(totals[other], totals[best]):
        lead = f", clearly ahead of {named(other)}"
    if is_worse(totals[ours], base):
        lead += ", which does worse than the base rate"
    predicts = "predict" if best == BOOSTED else "predicts"
    return f"T{named(best)[1:]} {predicts} {outcome} best{lead}."


def _ranked(name: str, chances: Floats) -> Floats:
    """The base rate ranks nobody. Its differences between folds are no predictions."""
    return np.zeros(len(chances)) if name == BASE_RATE else chances


def _calibration(estimates: Floats, truth: np.ndarray) -> Columns:
    """Up to ten groups by estimate, each with its observed mean and that one's 95% interval."""
    cuts = np.quantile(estimates, np.linspace(0, 1, np.clip(len(truth) // 40, 3, 10) + 1)[1:-1])
    groups = np.unique(np.searchsorted(cuts, estimates), return_inverse=True)[1]
    rows = np.bincount(groups)
    x, y = (np.bincount(groups, values) / rows for values in (estimates, truth))
    if truth.dtype == bool:
        low, high = (wilson(y, rows)[end] for end in ("low", "high"))
    else:
        reach = 1.96 * np.sqrt(np.bincount(groups, (truth - y[groups]) ** 2)) / rows
        low, high = y - reach, y + reach
    columns = {"x": x, "y": y, "low": low, "high": high, "rows": rows}
    return {name: values.tolist() for name, values in columns.items()}


def _net_benefit(chances: Floats, has: np.ndarray, thresholds: Floats) -> Columns:
    """Cases found by acting at each threshold, less false alarms at its odds, for each row."""
    acted = chances >= thresholds[:, None]
    found, false = (acted & has).mean(1), (acted & ~has).mean(1)
    return _thinned(thresholds, found - false * thresholds / (1 - thresholds))


def _thinned(x: Floats, y: Floats) -> Columns:
    """Points at even distances along the curve."""
    along = np.append(0, np.cumsum(np.hypot(np.diff(x), np.diff(y))))
    kept = np.arange(len(x))
    if len(x) > _MOST_POINTS:
        kept = np.unique(along.searchsorted(np.linspace(0, along[-1], _MOST_POINTS)))
    return {"x": x[kept].tolist(), "y": y[kept].tolist()}
