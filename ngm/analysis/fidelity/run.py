"""`check_synthetic`: every figure beside the same one for real rows."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from ngm.analysis.fidelity.likeness import associations, column_fit, detection_auc
from ngm.analysis.fidelity.privacy import Distances
from ngm.analysis.fidelity.result import Fidelity, Usefulness
from ngm.analysis.outcomes import Outcome
from ngm.analysis.validation import baselines, metrics
from ngm.analysis.validation.design import Rows
from ngm.analysis.validation.result import BASE_RATE
from ngm.errors import InputError, listing
from ngm.progress import OnProgress, Reporter
from ngm.tables.encoding import FEWEST_ROWS, Coding
from ngm.tables.rows import fit_codings
from ngm.tables.schema import Schema, schema_for
from ngm.tables.values import Name
from ngm.tables.weights import uneven_weights

_MOST_ROWS = 20_000
_MOST_COLUMNS = 300
_STEPS = 5


def check_synthetic(
    synthetic: pd.DataFrame,
    training: pd.DataFrame,
    holdout: pd.DataFrame,
    *,
    outcome: Name | None = None,
    state: object = None,
    schema: Schema | None = None,
    on_progress: OnProgress | None = None,
) -> Fidelity:
    """Compare rows with those that their model learned from, and with real ones that it never saw.

    With an `outcome`, trees learn it from the synthetic rows, and others from the real ones.
    """
    tables = {"synthetic": synthetic, "training": training, "holdout": holdout}
    for name, table in tables.items():
        if not isinstance(table, pd.DataFrame) or len(table) < FEWEST_ROWS:
            raise InputError(f"The {name} rows must be a DataFrame of at least {FEWEST_ROWS} rows.")
    schema = schema_for(training, schema)
    for column in (column for column in schema.columns if column.is_media):  # never drawn
        schema = schema.with_kind(column.name, "left out")
    schema = schema.applied_to(training)
    learned = schema.modelled_rows(training)
    tables = {name: schema.typical_rows(own) for name, own in tables.items() if name != "synthetic"}
    tables = {"synthetic": schema.cleaned(synthetic)} | tables
    codings = fit_codings(learned, schema)
    if len(codings) > _MOST_COLUMNS:
        raise InputError(f"At most {_MOST_COLUMNS} columns can be checked. Leave some out.")
    by_name = {coding.column.name: coding for coding in codings}
    for name, table in tables.items():
        if absent := [column for column in by_name if column not in table]:
            raise InputError(
                f"The {name} rows lack {listing(absent)}. Add them, or leave them out."
            )
    if outcome is not None and outcome not in by_name:
        raise InputError(f"'{outcome}' is not among the columns. Choose one of {listing(by_name)}.")
    asked = None if outcome is None else Outcome.of(by_name[outcome], state)

    rng, reporter = np.random.default_rng(0), Reporter(_STEPS, on_progress)
    drawn, real, held = (table.iloc[rng.permutation(len(table))] for table in tables.values())
    columns = [
        column_fit(c, *(t[name] for t in (real, drawn, held))) for name, c in by_name.items()
    ]
    own, copied, other = (
        associations(table[:_MOST_ROWS], codings) for table in (real, drawn, held)
    )
    pairs = max(1, len(codings) * (len(codings) - 1))
    reporter.step()
    auc = detection_auc(held[:_MOST_ROWS], drawn, codings)
    reporter.step()
    usefulness = _usefulness(asked, codings, real, drawn, held, reporter.pulse) if asked else None
    reporter.step()
    if uneven_weights(learned, schema.weight) is not None:  # any row could have been copied
        real, held = (
            schema.cleaned(own).sample(frac=1, random_state=0) for own in (training, holdout)
        )
    distances = Distances(real, codings)
    near, far = distances.closeness(drawn), distances.closeness(held)
    reporter.step()
    share = distances.nearer_to_training(drawn[:_MOST_ROWS], held[:_MOST_ROWS], rng)
    reporter.step()
    return Fidelity(
        rows={name: len(table) for name, table in tables.items()},
        columns=columns,
        associations={"real": own.round(4).tolist(), "synthetic": copied.round(4).tolist()},
        association_gap=np.abs(own - copied).sum() / pairs,
        holdout_association_gap=np.abs(own - other).sum() / pairs,
        detection_auc=auc,
        usefulness=usefulness,
        synthetic=near,
        holdout=far,
        nearer_to_training=share,
    )


def _usefulness(
    outcome: Outcome,
    codings: Sequence[Coding],
    real: pd.DataFrame,
    synthetic: pd.DataFrame,
    holdout: pd.DataFrame,
    pulse: Callable[[], None],
) -> Usefulness | None:
    def known(table: pd.DataFrame, most: int) -> Rows:
        rows = Rows.of(table[:most], outcome.coding, np.arange(len(table[:most])))
        return rows.take(rows.known)

    size = min(len(real), len(synthetic), _MOST_ROWS)
    predictors = [coding for coding in codings if coding is not outcome.coding]
    tested, sources = known(holdout, _MOST_ROWS), [known(real, size), known(synthetic, size)]
    if not predictors or not all(len(rows.truth) for rows in (tested, *sources)):
        return None
    states = len(outcome.coding.states)
    of_real, of_drawn = (
        baselines.Problem(predictors, own.table, own.truth, own.groups, states, tested.table, pulse)
        for own in sources
    )
    forecasts = {
        "Real rows": baselines.boosted(of_real),
        "Synthetic rows": baselines.boosted(of_drawn),
        BASE_RATE: baselines.base_rate(of_real),
    }
    scores = {
        n: metrics.figures(n, own, tested.truth, outcome.place) for n, own in forecasts.items()
    }
    title = str(outcome.name) if outcome.is_number else outcome.title
    return Usefulness(outcome=title, rows=size, scores=scores)
