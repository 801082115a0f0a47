"""From columns of text to numbers, truth values and labels, saying how each was read."""

import re
from typing import Literal

import numpy as np
import pandas as pd

from ngm.errors import InputError, listing
from ngm.tables.column import Column
from ngm.tables.dates import DateOrder, readings
from ngm.tables.values import as_numbers, states_in

DecimalMark = Literal[".", ","]

_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "?", "<na>"}
# Among labels these can be states ("-" for a negative test); among numbers they cannot.
_BLANKS_AMONG_NUMBERS = r"[?*.\-–—]+|#.+[!?]|n\.a\.?|nd|missing|unknown|-?inf|\\n"
_SHORT_WORDS = {"no", "y", "n", "m", "f"}
_PREFIX = r"^(?:[<>]=?|[≤≥])?\s*[$€£]?\s*"
_SUFFIX = r"\s*[%$€£]$"
_UNIT = re.compile(r"-?[\d.,]+(?: +|(?=(?:[kmµ]?g|[cm]m|m[lL]|mmHg|lbs?)$))([^\d\s]{1,7})")
# With decimals only: "(1)" and "2-" are more often labels than negative numbers.
_LEDGER_NEGATIVE = r"^\((\d+[.,][\d.,]+)\)$|^(\d+[.,][\d.,]+)-$"
_CODE_NAME = re.compile(r"icd|code|diag|\bdx", re.IGNORECASE)
_PLAIN_DIGITS = {0x2212: "-"} | {0xFEE0 + ord(own): own for own in "0123456789.,+-"}  # full-width
_MANY_ROWS, _FEW_LABELS = 500_000, 120
_MOST_BANDS, _MOST_LABELS = 12, 20


def _number_pattern(mark: DecimalMark) -> str:
    point, group = (r"\.", r"[, ']") if mark == "." else (",", r"[. ']")
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)"
    return rf"[+-]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?"


def _without_unit(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Strip the first cell's unit from all. Cells in any other unit then fail to be numbers."""
    unit = _UNIT.fullmatch(cells.iloc[0]) if len(cells) else None
    return cells.str.removesuffix(unit[1]).str.rstrip() if unit else cells


class TextColumn:
    """One column of text. All the work is done on its distinct spellings."""

    def __init__(self, name: str, cells: "pd.Series[str]", known: Column | None = None) -> None:
        """`known` is what a model takes the column for."""
        self._known = known
        self.order: DateOrder | None = None  # once its values are read, if they are dates in digits
        self._is_number = known is not None and known.kind == "number"
        self.name = name
        self.notes: list[str] = []
        codes, distinct = pd.factorize(cells)
        self._codes = codes.astype(np.min_scalar_type(len(distinct)))
        spellings = pd.Series(distinct, dtype="str")
        self._spellings = spellings
        self._lower = spellings.str.lower()
        self._blank = self._lower.isin(_BLANKS)
        self._not_number = self._blank | self._lower.str.fullmatch(_BLANKS_AMONG_NUMBERS)
        self._written = spellings[~self._not_number]
        if not self._written.str.isascii().all():
            self._written = self._written.str.translate(_PLAIN_DIGITS)
        self._digits = self._written.str.replace(f"{_PREFIX}|{_SUFFIX}", "", regex=True)
        signed = self._digits.str.replace(_LEDGER_NEGATIVE, r"-\1\2", regex=True)
        self._digits = _without_unit(signed)
        self.marks = [] if known and known.holds_text else self._possible_marks()
        self.dates = readings(spellings[~self._not_number])

    @property
    def shown_order(self) -> DateOrder | None:
        """The order of dates in digits. "25 Dec 2021" says nothing about how those are written."""
        is_settled = len(self.dates) == 1 and not self._written.str.contains("[A-Za-z]{3}").any()
        return next(iter(self.dates)) if is_settled else None

    def _possible_marks(self) -> list[DecimalMark]:
        """The decimal marks under which every cell is a number: none for a column of labels."""
        digits = self._digits
        are_codes = digits.str.fullmatch(r"0\d+").any() or digits.str.fullmatch(r"\d{16,}").any()
        are_bands = (
            len(digits) <= _MOST_BANDS
            and self._written.str.match("[<>≤≥]").any()
            and not self._is_number
        )
        if digits.empty or are_codes or are_bands:
            return []
        marks: tuple[DecimalMark, ...] = (".", ",")
        return [mark for mark in marks if digits.str.fullmatch(_number_pattern(mark)).all()]

    def values(
        self, usual_mark: DecimalMark | None, usual_order: DateOrder | None = None
    ) -> pd.Series:
        """The typed column. The file's habits settle cells such as `1,234` and `03/04/2021`."""
        order = next(iter(self.dates)) if len(self.dates) == 1 else usual_order
        if self._known and (usual := self._known.date_order) and order in self.dates:
            if order not in (usual, "year, month, day") and self.shown_order:
                raise InputError(
                    f"The dates in '{self.name}' run {order}, and those that the model learned "
                    f"from {usual}. To be sure of them, write them like 2021-12-25."
                )
            order = usual if usual in self.dates else order
        if order is not None and order in self.dates:
            self.order = order if len(self.dates) > 1 or self.shown_order else None
            cause = ", like the file's other dates" * (len(self.dates) > 1)
            self.notes.append(f"'{self.name}': dates were read as {order}{cause}.")
            distinct = self.dates[order].reindex(self._spellings.index)
        else:
            distinct = self._numbers(usual_mark) if self.marks else None
        if distinct is None:
            distinct = self._among_strays(self._labels(), usual_mark)
        if markers := [text for text in self._spellings[distinct.isna()] if text]:
            self.notes.append(f"'{self.name}': {listing(markers)} read as not recorded.")
        if self._are_few_words(distinct):
            distinct = distinct.astype(pd.CategoricalDtype(states_in(distinct)))
        return distinct.take(self._codes).reset_index(drop=True)

    def _are_few_words(self, distinct: pd.Series) -> bool:
        """In a large table, those take a byte a row as a `Categorical`, and ten as text."""
        is_large = len(self._codes) >= _MANY_ROWS and len(distinct) <= _FEW_LABELS
        has_words = is_large and distinct.dtype == "str" and not self.dates
        return bool(has_words and np.isfinite(as_numbers(distinct.dropna())).mean() < 0.5)

    def _numbers(self, usual_mark: DecimalMark | None) -> pd.Series | None:
        mark = self._choose_mark(usual_mark)
        plain = self._digits.str.replace("[, ']" if mark == "." else "[. ']", "", regex=True)
        numbers = plain.str.replace(",", ".").astype(float)
        if _CODE_NAME.search(self.name) and numbers.duplicated().any():
            return None  # the diagnosis codes 250.1 and 250.10 differ
        is_doubtful = self._written.str.contains(",") & (len(self.marks) > 1)
        for example in self._written[(self._written != plain) | is_doubtful].index[:1]:
            self.notes.append(
                f"'{self.name}': cells such as '{self._written[example]}' were read as numbers "
                f"({numbers[example]:.12g})."
            )
        numbers = numbers.reindex(self._spellings.index)
        whole = numbers.notna().all() and plain.str.fullmatch(r"[+-]?\d+").all()
        return numbers.astype("int64") if whole else numbers

    def _choose_mark(self, usual_mark: DecimalMark | None) -> DecimalMark:
        if len(self.marks) == 1:
            return self.marks[0]
        with_comma = self._digits[self._digits.str.contains(",")]
        with_point = self._digits[self._digits.str.contains(".", regex=False)]
        # 3.250 beside 980 is likelier a birthweight than three and a quarter.
        is_mixed = len(with_point) and self._digits.str.fullmatch(r"\d{3}").any()
        if usual_mark is None and (len(with_comma) or is_mixed):
            cell, mark = (with_comma, "comma") if len(with_comma) else (with_point, "point")
            raise InputError(
                f"In column '{self.name}', '{cell.iloc[0]}' could have a decimal {mark} or "
                "a thousands separator. Save the file with commas between cells, decimal points, "
                "and no thousands separators."
            )
        return usual_mark or "."

    def _among_strays(self, labels: pd.Series, usual_mark: DecimalMark | None) -> pd.Series:
        """One cell such as "pending" must not keep `4,5` and `<0.1` from being numbers."""
        is_known_text = self._known is not None and self._known.holds_text
        if is_known_text or not (self._is_number or len(self._digits) > _MOST_LABELS):
            return labels
        fits = [self._digits.str.fullmatch(_number_pattern(mark)) for mark in (".", ",")]
        is_number = fits[0] | fits[1]
        if not is_number.any() or not (self._is_number or is_number.mean() > 0.8):
            return labels
        written = self._written[is_number]
        part = TextColumn(self.name, written, Column(name=self.name, kind="number"))
        if not part.marks:
            return labels
        numbers = part.values(usual_mark).set_axis(written.index)
        self.notes += part.notes
        dressed = numbers[pd.to_numeric(written, errors="coerce") != numbers].map("{:.15g}".format)
        return labels.mask(self._not_number).mask(labels.index.isin(dressed.index), dressed)

    def _labels(self) -> pd.Series:
        recorded = self._lower[~self._blank]
        if recorded.empty:
            return pd.Series(np.nan, index=self._spellings.index)
        if recorded.isin(["true", "false"]).all():
            truth = self._lower == "true"
            return truth.astype("boolean").mask(self._blank) if self._blank.any() else truth
        # Case tells short labels apart (genotypes AA, Aa, aa), so only words are merged.
        is_word = (self._lower.str.len() > 2) | self._lower.isin(_SHORT_WORDS)
        word = self._lower.where(is_word, self._spellings)
        commonest_first = np.argsort(-np.bincount(self._codes), kind="stable")
        labels = self._spellings.iloc[commonest_first].groupby(word).transform("first")
        labels = labels.sort_index().mask(self._blank)
        merged = (labels != self._spellings) & ~self._blank
        for label, spellings in list(self._spellings[merged].groupby(labels))[:5]:
            self.notes.append(f"'{self.name}': {listing(spellings)} merged into '{label}'.")
        return labels


def usual_decimal_mark(columns: list[TextColumn], delimiter: str) -> DecimalMark | None:
    """The decimal mark of the file as a whole, where its unambiguous columns agree on one."""
    settled = {column.marks[0] for column in columns if len(column.marks) == 1}
    if len(settled) == 1:
        return settled.pop()
    return "." if delimiter == "," else None


def usual_date_order(columns: list[TextColumn]) -> DateOrder | None:
    """Whether the day or the month comes first, where the columns that show it agree."""
    settled = {own.shown_order for own in columns} - {None, "year, month, day"}
    return settled.pop() if len(settled) == 1 else None
