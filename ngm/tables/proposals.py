"""What a column seems to be, judging by its values and a little by its name."""

import re

import numpy as np
import pandas as pd

from ngm.tables.codes import doubtful_code, is_cap, missing_codes, placeholder_dates
from ngm.tables.column import MAX_LABELS, Column, Kind, rare_states
from ngm.tables.dates import are_dates, readings
from ngm.tables.media.hub import DEFAULTS
from ngm.tables.media.pictures import ENDINGS, is_picture
from ngm.tables.media.vectors import holds_vectors
from ngm.tables.values import (
    Name,
    are_whole,
    as_numbers,
    first_non_number,
    is_numeric,
    label,
    states_in,
    unsupported,
)

_MOST_CODES = 10  # whole numbers with up to this many values are taken for codes
_ROWS_TO_TELL_APART = 1_000
_IDENTIFIER = re.compile(r"\b(id|mrn|ssn|seqn|sno|uuid|phone|telephone)\b|\b(no|number|nr)$")
_PERSONAL = re.compile(r"\b((first|last|sur|full)?name|address|e ?mail|phone|telephone)\b")
# These need no second look at how often values repeat: a patient may have many rows.
_SURELY_PERSONAL = re.compile(
    r"\b((first|last|sur|fore|full|given|family|middle|maiden|patient|pt|contact|kin) ?name"
    r"|name (first|last)|e ?mail|(home|street|postal|patient|contact) address|ssn|mrn)\b"
    r"|^(name|address( line)? ?\d?|street|mobile|tel|initials)$|(phone|mobile)( \d| no| number)?$"
    r"|\b(post ?code|postal code|zip( ?code)?)$"
)
_BIRTHDAY = re.compile(r"\b(dob|date of birth|birth ?da(te|y)|brthdtc)\b")
_CONTACT = r"[^@\s]+@[^@\s]+\.\w+|\+?\(?\d{2,5}\)?[ -]\d{3,4}[ -]?\d{3,4}|(Mrs?|Ms|Miss)\.? \w.*"
_NUMBERING = (
    r"u?(case|pat|pt|patient|subj|subject|record|study|person|participant|encounter|resp)"
    r" ?(id|no|nr|num|number)|patient|subject|participant|record|person"
    r"|(nhs|hospital|chart|file|account|insurance|medical record|registration) ?(no|nr|number)"
)
_OF_A_THING = re.compile(r"\b(event|drug|medication|test|site|ward|unit|arm|form|group) name\b")
_DATE = r"\d{1,4}[-/.](\d{1,2}|[A-Za-z]{3})[-/.]\d{2,4}([ T].*)?"
_TWO_NUMBERS = r"\d{2,3} ?/ ?\d{2,3}"
_LONG_TEXT, _SENTENCE = 100, 6  # in letters, and in words
_OVER_NOTES = re.compile(r"complain|note|comment|reason|diagnos|text|descr|symptom|summary|problem")
_OVER_NAMES = re.compile(r"\b(who|by|doctor|nurse|physician|surgeon|consultant|client|patient)$")
_PERSON = "It looks like names or contact details."
_RECORD_NUMBER = "Its name suggests a record number."
_FREE_TEXT = "Free text. It is used only if you say so."
_UNSPACED = "[\u0e00-\u0e7f\u3040-\u9fff]{5}"  # Thai, Japanese and Chinese
_PARTICLES = {"van", "von", "de", "der", "den", "da", "di", "del", "la", "le", "bin", "al"}
_OF_NOTES = {"and", "of", "in", "with", "no", "left", "right", "pain", "acute", "injury", "disease"}
_BORN = "A date of birth can identify a patient. An age is safer."


def proposals(table: pd.DataFrame) -> list[Column]:
    columns, seen = [], dict[bytes, list[Name]]()
    for name in table.columns.tolist():
        column = _propose(name, values := table[name])
        if column.kind != "left out" and not column.reason and not column.is_media:
            start = pd.util.hash_pandas_object(values.iloc[:_ROWS_TO_TELL_APART], index=False)
            alike = seen.setdefault(start.to_numpy().tobytes(), [])
            if originals := [other for other in alike if table[other].equals(values)]:
                column = column.changed(reason=f"An exact copy of '{originals[0]}'.")
            else:
                alike.append(name)
        columns.append(column.changed(date_order=table.attrs.get("date_orders", {}).get(name)))
    return columns


def names_people(column: Column, values: pd.Series) -> bool:
    """Whether modelling it would put labels in the model's file that point to single patients."""
    return column.reason in (_PERSON, _RECORD_NUMBER) and not is_numeric(values)


def media_kind(values: pd.Series) -> Kind | None:
    """Whether its cells read like the names of pictures' files, or like notes."""
    if not isinstance(values.dropna().head(1).squeeze(), str):
        return None
    cells = values.dropna().drop_duplicates().head(_ROWS_TO_TELL_APART).astype("str")
    if cells.str.lower().str.endswith(ENDINGS).mean() > 0.9:
        return "image"
    # Words with digits in them are codes, and a word and a number is a label such as "ward 7".
    words = cells.str.split().map(lambda own: sum(not re.search(r"\d", word) for word in own))
    is_unspaced = cells.str.contains(_UNSPACED).mean() > 0.5
    return (
        "text"
        if ((words > 1).mean() > 0.4 or is_unspaced)
        and not _are_names(cells, _words(str(values.name)))
        else None
    )


def _are_names(cells: "pd.Series[str]", heading: str) -> bool:
    """Nearly all are two to four capitalised words. Notes vary more, even in capitals."""
    if _OVER_NOTES.search(heading):
        return False
    cells = cells.str.title() if _OVER_NAMES.search(heading) else cells
    words = cells.head(_ROWS_TO_TELL_APART).str.replace(",", " ").str.split()
    fits = words.map(lambda own: 2 <= len(own) <= 4 and all(map(_is_name, own)))
    return bool(fits.mean() > 0.93)


def _is_name(word: str) -> bool:
    is_capital = word[0].isupper() and not re.search(r"\d", word) and word.lower() not in _OF_NOTES
    return is_capital or word in _PARTICLES


def as_number(name: Name, values: pd.Series) -> Column:
    """The column as a number, with the values that seem to mean "not recorded"."""
    if are_dates(values):
        return Column(name=name, kind="number", missing=placeholder_dates(values))
    numbers = as_numbers(values)
    codes, reason = missing_codes(numbers, _words(name)) if is_numeric(values) else [], ""
    if codes and is_cap(codes[-1], numbers):
        reason = f"{label(codes.pop())} is kept, as a cap. If it means not recorded, say so."
    elif not codes and (odd := doubtful_code(numbers)) is not None:
        reason = f"{label(odd)} stands a little apart. If it means not recorded, say so."
    missing = tuple(int(code) if code.is_integer() else code for code in codes)
    return Column(name=name, kind="number", missing=missing, reason=reason)


def unsettled_date(values: pd.Series) -> str | None:
    """One of these dates, if they could have the day or the month first."""
    if values.dtype.kind != "O" or not isinstance(values.dropna().head(1).squeeze(), str):
        return None
    found = readings(spellings := values.dropna().drop_duplicates().astype("str"))
    if len(found) < 2:
        return None
    first, second = found.values()
    return spellings.iloc[int((first != second).argmax())]


def _propose(name: Name, values: pd.Series) -> Column:
    recorded = values.dropna()
    if recorded.empty:
        return Column(name=name, kind="left out", reason="Blank in every row.")
    if holds_vectors(recorded):
        return Column(name=name, kind="embedding")
    if is_picture(first := recorded.iloc[0]) and not isinstance(first, bytes):
        return Column(name=name, kind="image", encoder=DEFAULTS["image"])
    if (problem := unsupported(recorded)) is not None:
        return Column(name=name, kind="left out", reason=f"It {problem}.")
    distinct = recorded.nunique()
    are_labels = distinct <= min(_MOST_CODES, len(recorded) / 2)
    if _BIRTHDAY.search(_words(name)) and (are_dates(recorded) or unsettled_date(recorded)):
        return Column(name=name, kind="left out", reason=_BORN)
    if are_dates(recorded) and not (are_labels and isinstance(recorded.iloc[0], str)):
        return as_number(name, recorded)
    if not are_labels and (example := unsettled_date(recorded)):
        reason = f"In dates such as {example}, does the day or the month come first? Set the order."
        return Column(name=name, kind="left out", reason=reason)
    if why := _reason_to_leave_out(name, values, distinct):
        return Column(name=name, kind="left out", reason=why)
    if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered:
        return Column(name=name, kind="ordered", states=states_in(values))
    if is_numeric(values) and distinct > 2 and (distinct > _MOST_CODES or not are_whole(recorded)):
        return as_number(name, recorded)
    reason = "The same value in every row that has one." if distinct == 1 else ""
    column = Column(name=name, kind="category", reason=reason, pooled=rare_states(values))
    return column.changed(states=column.states_of(column.cleaned(values)))


def _could_identify(recorded: pd.Series, distinct: int) -> bool:
    """Not so for a yes or no, such as whether the patient has a phone."""
    if is_numeric(recorded):
        return bool(distinct > _MOST_CODES and recorded.min() >= 1_000)
    return distinct > _MOST_CODES or 2 * distinct > len(recorded) or _has_contacts(recorded)


def _has_contacts(recorded: pd.Series) -> bool:
    return bool(recorded.drop_duplicates().astype("str").str.contains(r"@|\d{3}\D?\d{4}").any())


def _words(name: Name) -> str:
    return re.sub(r"[\W_]+", " ", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name))).lower().strip()


def _reason_to_leave_out(name: Name, values: pd.Series, distinct: int) -> str | None:
    recorded = values.dropna()
    words = _words(name)
    rows_per_value = len(recorded) / distinct
    if distinct > _MOST_CODES and rows_per_value < 20 and re.search(r"\bid$", words):
        return _RECORD_NUMBER
    is_numbering = re.fullmatch(_NUMBERING, words)
    if is_numbering and distinct > (2 if words.endswith("id") else _MOST_CODES):
        return _RECORD_NUMBER
    if _SURELY_PERSONAL.search(words) and _could_identify(recorded, distinct):
        return _PERSON
    if is_numeric(values):
        if rows_per_value > 1.02 or distinct <= _MOST_CODES or not are_whole(recorded):
            return None
        is_run = distinct >= 30 and float(recorded.max()) - float(recorded.min()) < 1.5 * distinct
        is_long_code = recorded.min() >= 1e6 and recorded.max() < 10 * float(recorded.min())
        if is_run or _IDENTIFIER.search(words) or (is_long_code and distinct >= 30):
            return "A different whole number in each row, like a record number."
        return None
    is_personal = _PERSONAL.search(words) and not _OF_A_THING.search(words)
    if rows_per_value < 3 and distinct > 2 and is_personal:
        return _PERSON
    declared = isinstance(values.dtype, pd.CategoricalDtype) and distinct <= MAX_LABELS
    spellings = recorded.drop_duplicates().astype("str")
    if distinct > 2 and spellings.head(_ROWS_TO_TELL_APART).str.fullmatch(_CONTACT).mean() > 0.8:
        return _PERSON
    if not declared and rows_per_value < 2 and spellings.str.len().mean() > _LONG_TEXT:
        return _FREE_TEXT
    if distinct > _MOST_CODES and media_kind(recorded) == "image":
        return "File names of pictures. They are used only if you say where the files are."
    if distinct <= _MOST_CODES or (declared and rows_per_value >= 3):
        return None
    if spellings.str.fullmatch(_TWO_NUMBERS).all():
        return f"Two numbers in each cell, such as {spellings.iloc[0]}. Give each its own column."
    if (
        np.isfinite(as_numbers(spellings)).mean() > 0.6
        and (distinct > 20 or rows_per_value < 3)
        and (cell := first_non_number(values))
    ):
        return f"Mostly numbers, but {cell}. Correct that cell, or count it as not recorded."
    if spellings.str.fullmatch(_DATE).mean() > 0.9:
        return "It holds dates whose day, month or century is unclear. Write them like 2021-12-25."
    if (
        distinct > 20
        and rows_per_value < (3 if distinct <= 50 else 12)
        and _are_names(spellings, words)
    ):
        return _PERSON
    if distinct > 20 and rows_per_value < 10 and spellings.str.count(" ").mean() >= _SENTENCE - 1:
        return _FREE_TEXT
    mostly_unique = rows_per_value < 3 or (recorded.value_counts() == 1).mean() > 0.5
    if (mostly_unique and distinct > 20) or distinct > MAX_LABELS:
        is_text = media_kind(recorded) == "text"
        return _FREE_TEXT if is_text else f"{distinct:,} different labels, like identifiers."
    return None
