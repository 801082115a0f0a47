"""SPSS, Stata and SAS files, with their value labels and their codes for missing values."""

import re
from collections import Counter

import pandas as pd

from ngm.errors import listing
from ngm.tables.cells import TextColumn
from ngm.tables.codes import missing_codes
from ngm.tables.dates import are_dates, as_dates
from ngm.tables.native import apart, read_labelled
from ngm.tables.sources import plain_text
from ngm.tables.values import as_numbers, label

_SAS = bytes(12) + bytes.fromhex("c2ea8160b31411cfbd92080009c7318c181f1011")
_FORMATS = {
    rb"\$FL[23]": ("SPSS", "read_sav"),
    rb"(?s).{0,260}SPSS PORT FILE": ("SPSS", "read_por"),
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01": ("Stata", "read_dta"),
    rb"HEADER RECORD\*{7}LIB": ("SAS", "read_xport"),
    re.escape(_SAS): ("SAS", "read_sas7bdat"),
}
_MEANS_MISSING = re.compile(
    r"(missing|unknown|refus\w+|don.?t know|do not know|d/?k|n/?a|no (answer|response|data)"
    r"|not (known|stated|recorded|reported|measured|applicable|asked|available|done|ascertained))"
    r"( (value|data|to answer|or not stated))?(\s*[/(,].*)?",
    re.IGNORECASE,
)


def labelled_format(raw: bytes) -> tuple[str, str] | None:
    """The package that wrote the file, and the name of its reader."""
    return next((own for start, own in _FORMATS.items() if re.match(start, raw)), None)


def read_package_file(raw: bytes, catalog: bytes | None) -> pd.DataFrame:
    """`attrs` has the `notes`, and the `descriptions` of the columns."""
    package, reader = labelled_format(raw) or ("", "")
    columns, about = apart(read_labelled, package, raw, reader, catalog)
    table, notes = {}, list[str]()
    for name in list(columns):
        values, labels = pd.Series(columns.pop(name)), about["labels"].get(name, {})
        values = _without_codes(name, values, about, notes)
        if labels and values.notna().any():
            values = _labelled(name, values, labels, about["measures"].get(name), notes)
        table[name] = _typed(name, values, notes)
    result = pd.DataFrame(table)
    described = {n: text for n, text in about["descriptions"].items() if text and text != n}
    result.attrs = {"notes": notes, "descriptions": described}
    return result


def _without_codes(name: str, values: pd.Series, about: dict, notes: list[str]) -> pd.Series:
    """SPSS declares values and ranges as missing; Stata and SAS have the letters .a to .z."""
    is_code = values.isin(about["letters"].get(name, []))
    for ends in about["ranges"].get(name, []):
        is_range = ends["lo"] != ends["hi"] and values.dtype.kind in "iuf"
        is_code |= values.between(ends["lo"], ends["hi"]) if is_range else values == ends["lo"]
    if is_code.any():
        notes.append(_blanked(name, values[is_code], about["labels"].get(name, {})))
    return values.mask(is_code).infer_objects()


def _labelled(
    name: str, values: pd.Series, labels: dict, measure: str | None, notes: list[str]
) -> pd.Series:
    """Labels where most values have one. Otherwise it is a number, and some labels mark codes."""
    labels = {code: " ".join(plain_text(text).split()) for code, text in labels.items()}
    present = sorted((values[values != ""]).dropna().unique().tolist())
    real = [c for c in present if labels.get(c) and not _MEANS_MISSING.fullmatch(labels[c])]
    if values.dtype.kind in "iuf" and 2 * len(real) < len(present) - 1 + (not real):
        apart_ = missing_codes(as_numbers(values))
        codes = [c for c in present if labels.get(c) and (c not in real or c in apart_)]
        if codes:
            notes.append(_blanked(name, values[values.isin(codes)], labels))
        if kept := [f"{label(c)} ({labels[c]})" for c in real if c not in codes]:
            notes.append(f"'{name}' stays a number, with the labelled values {listing(kept)}.")
        return values.mask(values.isin(codes))
    written = {code: labels.get(code) or label(code) for code in present}
    uses = Counter(written.values())
    states = {c: text if uses[text] == 1 else f"{text} ({label(c)})" for c, text in written.items()}
    kind = pd.CategoricalDtype(list(states.values()), ordered=measure == "ordinal")
    return values.map(states).astype(kind)


def _typed(name: str, values: pd.Series, notes: list[str]) -> pd.Series:
    """The types that the same cells would have in a CSV file."""
    if isinstance(values.dtype, pd.CategoricalDtype) or values.dtype.kind in "iuM":
        return values
    if values.dtype.kind == "f":
        numbers = pd.Series(as_numbers(values))
        if (numbers == numbers.astype("float32")).sum() == numbers.count():  # Stata's floats
            numbers = pd.Series(as_numbers(numbers.astype("float32"))).where(
                numbers % 1 > 0, numbers
            )
        is_whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
        return numbers.astype("int64") if is_whole else numbers
    if values.dtype == object and are_dates(values):
        return as_dates(values).set_axis(values.index)
    codes, distinct = pd.factorize(values)
    text = pd.Series([*(plain_text(str(cell)).strip() for cell in distinct), ""], dtype="str")
    column = TextColumn(name, text.take(codes))
    typed = column.values(".")
    notes += column.notes
    return typed


def _blanked(name: str, codes: pd.Series, labels: dict) -> str:
    shown = [f"{label(c)} ({labels[c]})" if c in labels else label(c) for c in codes.unique()]
    return f"'{name}': {listing(shown)} read as not recorded, in {len(codes):,} row(s)."
