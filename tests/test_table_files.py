import contextlib
import csv
import decimal
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ngm
from ngm.tables import delimited
from ngm.tables.export import csv_bytes

CLEAN = "town,weight,visits\nZürich,70.5,3\nGenève,81.25,\nBern,64,12\n"
EXPECTED = pd.DataFrame(
    {"town": ["Zürich", "Genève", "Bern"], "weight": [70.5, 81.25, 64], "visits": [3, None, 12]}
)


def read(content):
    return ngm.read_table(io.BytesIO(content if isinstance(content, bytes) else content.encode()))


def column(*cells, name="x"):
    return read(f"{name},other\n" + "".join(f'"{cell}",1\n' for cell in cells))[name]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        gzip.compress(CLEAN.encode(), mtime=0),
        "Clinic export\n\n" + CLEAN,
        "Clinic export,,\n,,\n" + CLEAN + ",,\n\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",\n").replace("visits,", "visits"),
        CLEAN.replace("weight", " weight "),
        CLEAN.replace("81.25,", "81.25,NA"),
        EXPECTED.to_parquet(),
    ],
    ids=range(17),
)
def test_files_as_people_save_them(content):
    pd.testing.assert_frame_equal(read(content), EXPECTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        (CLEAN + "Basel,70\n", "Line 5 has 2"),
        ("Title\n\n" + CLEAN + "\nBasel,70,1,2\n", "Line 8 has 4"),
        (CLEAN + "Total,215.75,15\n", "Line 5 starts with 'Total'"),
        (CLEAN + "Source: our clinic,,\n", "Line 5 starts with 'Source"),
        (CLEAN + CLEAN, "Line 5 .* second header"),
        ('a,b\n1,x\n2,"y\n3,z\n', "quote opens on line 3"),
        ("a;b\n1,234;x\n5,678;y\n", "'1,234' could have a decimal comma"),
        (CLEAN.replace("visits\n", "visits\n,kg,\n"), "'kg' under 'weight'"),
        ("1.5,2.5\n3.5,4.5\n", "numbers, not names"),
        (b"PK\x03\x04rest", "Excel"),
        (b"PAR1rest", "Parquet file is damaged"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "compressed file is damaged"),
    ],
    ids=range(14),
)
def test_problems_are_named(content, message):
    with pytest.raises(ngm.InputError, match=message):
        read(content)


def test_a_file_past_the_limit_is_refused_even_when_compressed(monkeypatch):
    monkeypatch.setattr(delimited, "MAX_BYTES", 1_000)
    with pytest.raises(ngm.InputError, match="more than"):
        read(gzip.compress(b"a,b\n" * 1_000))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "?", "*", ".", "NA", "n/a", "??", "#DIV/0!"], [1] + [np.nan] * 7),
        (["1,234", "12,000.5", "7"], [1234, 12000.5, 7]),
        (["\u22121.5", "2"], [-1.5, 2]),
        (["70 kg", "81.5kg", "64"], [70, 81.5, 64]),
        (["70 kg", "150 lb"], ["70 kg", "150 lb"]),
        (["(1.5)", "2.5-", "3"], [-1.5, -2.5, 3]),
        (["(1)", "2-"], ["(1)", "2-"]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["<0.1", *map(str, range(20))], [0.1, *range(20)]),
        (["<18", "18", ">18"], ["<18", "18", ">18"]),
        (["007", "250.1", "250.10"], ["007", "250.1", "250.10"]),
        (["None", "Mild", "Severe"], ["None", "Mild", "Severe"]),
        (["Yes", "yes ", "YES", "Yes"], ["Yes"] * 4),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["+", "-"], ["+", "-"]),
        (["TRUE", "false"], [True, False]),
    ],
)
def test_cells(cells, values):
    assert column(*cells).equals(pd.Series(values))


def test_diagnosis_codes_keep_their_zeros():
    assert column("250.1", "250.10", name="ICD9").nunique() == 2


def test_what_was_not_taken_literally_is_noted():
    table = read("Title\na,a,\nYes,1,x\nyes,?,y\n,,\nYes,2,z\n")
    assert list(table) == ["a", "a (2)", "Column 3"]
    notes = " ".join(table.attrs["notes"])
    for part in ("Line 1", "1 empty row", "repeats the name 'a'", "'yes' merged into 'Yes'", "'?'"):
        assert part in notes


def test_parquet_keeps_a_named_index_and_reads_decimals_as_numbers():
    table = pd.DataFrame({"site": ["a", "b"], "dose": [decimal.Decimal("1.5"), None]})
    result = read(table.set_index("site").to_parquet())
    assert result["site"].tolist() == ["a", "b"]
    assert ngm.Schema.infer(result)["dose"].states == (1.5,)


def test_downloads_keep_formulas_as_text():
    labels = ['=HYPERLINK("x")', "@SUM(A1)", "+cmd|x", "-", "-5", None]
    table = pd.DataFrame({"=name": labels, "n": [-1, 2, 3, 4, 5, None]})
    rows = list(csv.reader(io.StringIO(csv_bytes(table).decode("utf-8-sig"))))
    assert [row[0] for row in rows] == [
        "'=name",
        *(f"'{text}" for text in labels[:3]),
        "-",
        "-5",
        "",
    ]
    assert rows[1][1] == "-1"


@given(st.binary(max_size=60) | st.text(',;\t"\n .-1a0é', max_size=60))
def test_any_content_gives_a_table_or_an_input_error(content):
    with contextlib.suppress(ngm.InputError):
        table = read(content)
        assert len(ngm.Schema.infer(table).columns) == table.shape[1] > 0
