"""Named cases side by side, with the differences and ratios between them."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ngm.analysis.outcomes import Outcome
from ngm.errors import InputError
from ngm.models.questions import Inquiry
from ngm.models.uncertainty.intervals import USUAL_LEVEL, Estimates
from ngm.tables.bins import Floats
from ngm.tables.values import Name

if TYPE_CHECKING:
    from ngm.models.base import Model


@dataclass(frozen=True)
class Scenario:
    """What is observed of a case, and what is set by intervention."""

    evidence: Mapping[Name, object] = field(default_factory=dict)
    do: Mapping[Name, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for part in ("evidence", "do"):
            if not isinstance(given := getattr(self, part), Mapping | None):
                raise InputError(
                    f"{part} must be a dictionary, such as {{'smoker': 'yes'}}. "
                    "model.evidence_from(row) makes one of a table's row."
                )
            object.__setattr__(self, part, dict(given or {}))

    def unused(self, outcome: Name) -> list[str]:
        is_given = outcome in self.evidence or outcome in self.do
        return [f"The value given for {outcome} itself is not used here."] * is_given

    def without(self, name: Name) -> "Scenario":
        parts = self.evidence, self.do
        return Scenario(*({n: value for n, value in p.items() if n != name} for p in parts))


def named_scenarios(scenarios: object) -> dict[Hashable, Scenario]:
    """A plain dictionary of findings is a scenario too."""
    if not isinstance(scenarios, Mapping) or not scenarios:
        raise InputError("Give named scenarios, such as {'Smoker': {'smoker': 'yes'}}.")
    return {name: s if isinstance(s, Scenario) else Scenario(s) for name, s in scenarios.items()}


def compare_scenarios(
    model: "Model",
    outcome: Name,
    scenarios: Mapping[Hashable, Scenario | Mapping[Name, object]],
    *,
    state: object = None,
    level: float = USUAL_LEVEL,
) -> pd.DataFrame:
    """Each scenario's `estimate`, and its `difference` and `ratio` to the first, with intervals.

    A scenario that cannot be answered has NaN, and says why under `problem`.
    """
    asked, named = Outcome.of(model.coding(outcome), state), named_scenarios(scenarios)
    questions, problems = [], []
    for scenario in (scenario.without(outcome) for scenario in named.values()):
        try:
            questions.append(model.inputs.question(scenario.evidence, scenario.do))
            problems.append("")
        except InputError as error:
            questions.append(model.inputs.question(None))
            problems.append(str(error))
    inquiry, target = Inquiry(model, questions), model.inputs.variable(outcome)
    estimates = inquiry.estimates(target).figure(asked.place)
    refused = np.array(list(map(bool, problems))) | (estimates.unsupported == 1)
    values = np.where(refused, np.nan, estimates.values[:, 0])
    low, high = (np.where(refused, np.nan, end[:, 0]) for end in estimates.interval(level))
    columns = {"estimate": values, "low": low, "high": high}
    with np.errstate(all="ignore"):
        columns |= _contrast("difference", values, low, high, estimates)
        if not asked.is_number:
            logs = _contrast("ratio", np.log(values), np.log(low), np.log(high), estimates)
            columns |= {name: np.exp(column) for name, column in logs.items()}
    result = pd.DataFrame(columns, pd.Index(named, tupleize_cols=False))
    result["problem"] = [
        " ".join([problem] if problem else [*doubts, *scenario.unused(outcome)])
        for problem, doubts, scenario in zip(
            problems, inquiry.problems(target), named.values(), strict=True
        )
    ]
    return result


def _contrast(
    name: str, values: Floats, low: Floats, high: Floats, estimates: Estimates
) -> dict[str, Floats]:
    """Each value less the first, with an interval joined from those of the two.

    That keeps the skew of a rare outcome's interval. Errors that both answers share cancel.
    """
    errors = estimates.errors[..., 0]
    sizes = np.sqrt((errors**2).sum(0))
    shared = np.nan_to_num(errors.T @ errors[:, 0] / sizes / sizes[0]).clip(-1, 1)
    is_guess = (estimates.unsupported > 0) | (estimates.unsupported[0] > 0)
    shared[is_guess] = -1  # the unsupported cases may go opposite ways
    gaps, down, up = values - values[0], values - low, high - values
    is_same = (np.abs(gaps) < 1e-6 * np.abs(values[0])) & (shared > 1 - 1e-6)
    is_same[0] = True

    def reach(own: Floats, other: Floats) -> Floats:
        joint = np.sqrt((own**2 + other**2 - 2 * shared * own * other).clip(0))
        return np.where(is_same, 0 * sizes, np.where(np.isinf(own + other), np.inf, joint))

    return {
        name: gaps,
        f"{name}_low": gaps - reach(down, up[0]),
        f"{name}_high": gaps + reach(up, down[0]),
    }
