"""One answer with all that is needed to judge it: its interval, its reasons, and its limits."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np
import pandas as pd

from ngm.analysis.information import expected_information
from ngm.analysis.matching import Matches
from ngm.analysis.outcomes import Outcome
from ngm.analysis.scenarios import Scenario, compare_scenarios
from ngm.analysis.scores import check_rows
from ngm.errors import InputError
from ngm.models.beliefs import among_recorded
from ngm.models.inputs import Evidence
from ngm.models.questions import Inquiry
from ngm.models.uncertainty.intervals import USUAL_LEVEL, Estimates
from ngm.tables.bins import Floats
from ngm.tables.conditions import described
from ngm.tables.values import Name
from ngm.wording import count, joined, percent

if TYPE_CHECKING:
    from ngm.models.base import Model

_MOSTLY_BLANK = 0.5
_MOST_NAMED = 3


@dataclass(frozen=True)
class Answer:
    """The figures are NaN where the table cannot support an answer; `problems` then say why.

    `why` has a row for each finding: the estimate `without` it, the `move` that it makes, and the
    estimate with it `alone`. `next` ranks the unknown variables by expected information.
    """

    outcome: Outcome
    scenario: Scenario
    level: float
    estimate: float
    low: float
    high: float
    bulk: tuple[float, float] | None  # for a number, the range of 80% of such cases
    matches: Matches | None
    others: pd.DataFrame
    why: pd.DataFrame
    next: pd.DataFrame
    problems: list[str]
    notes: list[str]

    @property
    def base_rate(self) -> float:
        return self.outcome.base_rate

    def __repr__(self) -> str:
        span = self.outcome.span(self.low, self.high)
        figure = f"{self.outcome.title}: {self.outcome.words(self.estimate)}"
        figure += f" ({self.level:.0%} interval {span})." if span else "."
        return "\n".join([figure, *self.problems, *self.notes])


def explain(
    model: "Model",
    outcome: Name,
    evidence: Evidence | None = None,
    do: Evidence | None = None,
    *,
    state: object = None,
    table: pd.DataFrame | None = None,
    others: Mapping[Hashable, "Model"] | None = None,
    causal: bool = False,
    level: float = USUAL_LEVEL,
) -> Answer:
    """The chance of the outcome's `state`, or its mean, in one case. A finding on it is ignored.

    `table` adds the matching rows, and `others` the answers of other models. `causal` says that
    the graph's arrows are causes, which `do` implies.
    """
    asked, scenario = (
        Outcome.of(model.coding(outcome), state),
        Scenario(*({} if own is None else own for own in (evidence, do))),
    )
    notes = scenario.unused(outcome)
    scenario, target = scenario.without(outcome), model.inputs.variable(outcome)
    inquiry = Inquiry(model, [model.inputs.question(scenario.evidence, scenario.do)])
    [cells] = inquiry.cells([target])
    estimates = inquiry.estimates_from(target, cells).figure(asked.place)
    figures = np.ravel([estimates.values, *estimates.interval(level)])
    problems, cells = inquiry.problems(target)[0], cells[0]
    findings, matches = {**scenario.evidence, **scenario.do}, None
    if table is not None:
        check_rows(model, table)
        matches = Matches.of(model, table, asked, findings)
        media = [name for name in findings if model.coding(name).reduction is not None]
        notes += [f"Rows match on {joined(media)} if theirs is broadly alike."] * bool(media)
        if not problems and matches.never_together and not {*media} & {*matches.never_together}:
            names = joined(described(name, findings[name]) for name in matches.never_together)
            problems.append(f"No row has {names}, so this answer goes beyond the data.")
    if cells[-1] > _MOSTLY_BLANK > asked.coding.frequencies[-1] or cells[-1] > 0.95:
        problems.append(
            f"{outcome} is not recorded in {percent(cells[-1])} of such cases. "
            "The answer is for those in which it is."
        )
    notes += _causal_notes(model, outcome, scenario) if causal or scenario.do else []
    notes += [*model.caveats(findings), about_the_table(model, asked)]

    bulk, bins = None, asked.coding.bins
    if estimates.unsupported[0] == 1:
        figures[:], others = np.nan, None
        why, worth = _why(model, asked, Scenario(), 0), pd.DataFrame(columns=["bits", "share"])
    else:
        why = _why(model, asked, scenario, figures[0])
        worth = expected_information(model, asked, scenario, shares := among_recorded(cells))
        bulk = (bins.quantile(shares, 0.1), bins.quantile(shares, 0.9)) if bins else None
    elsewhere = _of_others(others or {}, asked, scenario, level)
    estimate, low, high = figures.tolist()
    return Answer(
        asked,
        scenario,
        level,
        estimate,
        low,
        high,
        bulk,
        matches,
        elsewhere,
        why,
        worth,
        problems,
        notes,
    )


def about_the_table(model: "Model", outcome: Outcome) -> str:
    rows, base = count(model.description.rows, "row"), outcome.words(outcome.base_rate)
    whole = f"the mean is {base}" if outcome.is_number else f"{base} have {outcome.title}"
    if (weight := model.description.weight) is not None and weight.kind == "survey":
        rows += f", weighted by {weight.column}"
    return (
        f"These figures describe this table of {rows}, in which {whole}. "
        "They hold for other people only if those are like the table's."
    )


def _why(model: "Model", outcome: Outcome, scenario: Scenario, estimate: float) -> pd.DataFrame:
    names = sorted({**scenario.evidence, **scenario.do}, key=model.inputs.variable)
    alone = [
        Scenario(do={n: scenario.do[n]})
        if n in scenario.do
        else Scenario({n: scenario.evidence[n]})
        for n in names
    ]
    figures: Floats = np.zeros((2, len(names)))
    if names:
        tried = [*map(scenario.without, names), *alone]
        inquiry = Inquiry(model, [model.inputs.question(s.evidence, s.do) for s in tried])
        [cells] = inquiry.cells([model.inputs.variable(outcome.name)])
        values = Estimates.of(outcome.coding, cells, None).values
        figures = values[:, outcome.place].reshape(2, -1)
    columns = {"without": figures[0], "move": estimate - figures[0], "alone": figures[1]}
    why = pd.DataFrame(columns, pd.Index(names, dtype=object))
    return why.sort_values("move", key=abs, ascending=False, kind="stable")


def _of_others(
    others: Mapping[Hashable, "Model"], outcome: Outcome, scenario: Scenario, level: float
) -> pd.DataFrame:
    if not isinstance(others, Mapping):
        raise InputError("Give the other models in a dictionary, such as {'CI graph': model}.")
    columns = ["estimate", "low", "high", "problem"]
    rows = [
        compare_scenarios(model, outcome.name, {0: scenario}, state=outcome.state, level=level)
        for model in others.values()
    ]
    index = pd.Index(others, tupleize_cols=False)
    return pd.DataFrame([row.iloc[0][columns].tolist() for row in rows], index, columns)


def _causal_notes(model: "Model", outcome: Name, scenario: Scenario) -> list[str]:
    """The exposures are what is set by intervention, or else the outcome's observed causes."""
    structure = model.description.structure
    if structure.why_no_dag():
        return []
    dag, names, target = structure.arcs(), model.variables, model.inputs.variable(outcome)
    observed = sorted(map(model.inputs.variable, scenario.evidence))
    causes = nx.ancestors(dag, target)
    done = sorted(map(model.inputs.variable, scenario.do))
    notes = []
    for exposure in done or [variable for variable in observed if variable in causes]:
        effects, name = nx.descendants(dag, exposure), names[exposure]
        if later := [names[variable] for variable in observed if variable in effects]:
            listed = [*later[:_MOST_NAMED], *["others"] * (len(later) > _MOST_NAMED)]
            notes.append(
                f"{joined(listed)} {'is a consequence' if len(later) == 1 else 'are consequences'} "
                f"of {name}. Knowing that can hide, or even reverse, the effect of {name}."
            )
        elif exposure not in causes:
            notes.append(f"No arrows lead from {name} to {outcome}, so setting it changes nothing.")
    return notes if done else notes[-1:]  # a whole row would fill the card
