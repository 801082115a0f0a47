"""Whether a table, and each column's values, can be modelled as a schema says."""

import pandas as pd

from ngm.errors import InputError, listing
from ngm.tables.column import MAX_LABELS, MAX_STATES, Column, rare_states
from ngm.tables.dates import are_dates
from ngm.tables.media import reading
from ngm.tables.proposals import as_number, media_kind, unsettled_date
from ngm.tables.sources import check_shape
from ngm.tables.values import Name, State, first_non_number, is_numeric, unsupported


def check_table(table: pd.DataFrame) -> None:
    if not isinstance(table, pd.DataFrame):
        raise InputError("The table must be a pandas DataFrame. Open a file with read_table.")
    if table.empty:
        raise InputError("The table is empty. It needs at least one column and some rows.")
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()]
        raise InputError(f"More than one column is called {listing(repeated)}. Rename them.")
    if odd := [name for name in table.columns.tolist() if not isinstance(name, str | int)]:
        raise InputError(f"Column names must be text or whole numbers. Rename {listing(odd)}.")
    check_shape(*table.shape)


def revived(name: Name, values: pd.Series) -> Column:
    """What a column that was proposed to be left out becomes, if it is needed after all."""
    if is_numeric(values) or are_dates(values) or unsettled_date(values):
        return as_number(name, values)
    if kind := media_kind(values):
        return Column(name=name, kind=kind)
    return Column(name=name, kind="category", pooled=proposed_pool(values))


def proposed_pool(values: pd.Series) -> tuple[State, ...]:
    """Identifiers are not pooled: a model of them should be refused, and not seem to work."""
    can_pool = not unsupported(values) and values.nunique() <= min(MAX_LABELS, len(values) / 1.2)
    return rare_states(values) if can_pool else ()


def checked(column: Column, values: pd.Series) -> Column:
    name = column.name
    column.check_names()
    if values.isna().all():
        raise InputError(f"Column '{name}' is blank in every row. Leave it out.")
    if column.is_media:
        return reading.checked(column, values)
    if (problem := unsupported(values)) is not None:
        raise InputError(f"Column '{name}' {problem}. Convert it to numbers or leave it out.")
    if (values := column.cleaned(values)).isna().all():
        raise InputError(f"Every value of '{name}' would be not recorded. Keep some as values.")
    if column.kind == "number":
        if example := unsettled_date(values):
            raise InputError(
                f"In column '{name}', {example} could have the day or the month first. Set the "
                "order of its dates."
            )
        if cell := first_non_number(values):
            raise InputError(f"Column '{name}' cannot be a number: {cell}. Correct that cell.")
        return column.changed(states=())
    if are_dates(values) and not isinstance(values.dropna().iloc[0], str):
        raise InputError(f"Column '{name}' holds dates. Make it a number, or leave it out.")
    if (count := values.nunique()) > MAX_STATES:
        raise InputError(
            f"Column '{name}' has {count:,} different values; a category can have {MAX_STATES:,}. "
            "Group its values, or leave it out of the model and the graph."
        )
    listed = set(column.states)
    unlisted = tuple(state for state in column.states_of(values) if state not in listed)
    if column.kind == "ordered" and listed and unlisted:
        raise InputError(f"The order of '{name}' lacks {listing(unlisted)}. List every state.")
    return column.changed(states=column.states + unlisted)
