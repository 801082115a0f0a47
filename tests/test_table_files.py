import contextlib
import csv
import datetime
import decimal
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import ngm
from ngm.tables import sources
from ngm.tables.export import csv_bytes

CLEAN = "town,weight,visits\nZürich,70.5,3\nGenève,81.25,\nBern,64,12\n"
EXPECTED = pd.DataFrame(
    {"town": ["Zürich", "Genève", "Bern"], "weight": [70.5, 81.25, 64], "visits": [3, None, 12]}
)


ROWS = [["Zürich", 70.5, 3], ["Genève", 81.25], ["Bern", "64", 12]]


def read(content, **options):
    return ngm.read_table(
        io.BytesIO(content if isinstance(content, bytes) else content.encode()), **options
    )


def workbook(**sheets):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "d/m/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return file.getvalue()


def zipped(name, content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return file.getvalue()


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
        "sep=;\n" + CLEAN.replace(",", ";"),
        workbook(Visits=[["Clinic export"], [], list(EXPECTED), *ROWS], Empty=[]),
    ],
    ids=range(19),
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
        (zipped("table.csv", CLEAN), "ZIP archive"),
        (workbook(A=[list(EXPECTED), *ROWS, ["Total", 215.75, 15]]), "Line 5 starts with 'Total'"),
        (b"$FL2" + bytes(200), "SPSS file is damaged"),
        (",".join(f"c{n}" for n in range(5_001)) + "\n" + "1," * 5_000 + "1", "limit is 5,000"),
        (gzip.compress(b"1\n" * 2**20, mtime=0) * 4_000, "20,000,000 rows"),
        (gzip.compress(bytes(2**22), mtime=0) * 4_000, "no lines"),
        ("g;sex\n3.250;M\n980;F\n", "'3.250' could have a decimal point"),
        (CLEAN + "Exported on Monday,,\n", "Line 5 starts with 'Exported"),
        ("a,b\n" + "x,2\n" * 9 + ",18\n", "Line 11 holds the total of 'b'"),
    ],
    ids=range(23),
)
def test_problems_are_named(content, message):
    with pytest.raises(ngm.InputError, match=message):
        read(content)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda raw: zipped("xl/workbook.xml", raw)])
def test_a_file_past_the_limit_is_refused_even_when_compressed(monkeypatch, pack):
    monkeypatch.setattr(sources, "MAX_BYTES", 1_000)
    with pytest.raises(ngm.InputError, match="more than"):
        read(pack(b"a,b\n" * 1_000))


def test_a_workbook_asks_for_its_sheet_and_keeps_dates_codes_and_headings():
    visits = [
        ["", "", "Visit 1", "", "Visit 2"],
        ["born", "code", "BP", "HR", "BP", "HR", "site"],
        [datetime.date(1950, 3, 4), "007", 120, 60, 0.1 + 0.2, 61, True],
        [datetime.date(1961, 5, 6), "250.10", 130, 70, 131, 71, False],
    ]
    content = workbook(Notes=[["About"], ["this file"]], Visits=visits)
    with pytest.raises(ngm.InputError, match="sheets: 'Notes', 'Visits'"):
        read(content)
    with pytest.raises(ngm.InputError, match="no sheet 'x'"):
        read(content, sheet="x")
    table = read(content, sheet="Visits")
    assert list(table)[2:6] == ["Visit 1 BP", "Visit 1 HR", "Visit 2 BP", "Visit 2 HR"]
    assert table.iloc[0].tolist() == ["1950-03-04", "007", 120, 60, 0.3, 61, True]
    assert "not 'Notes'" in table.attrs["notes"][0]


def test_spss_labels_become_states_and_its_codes_blanks(tmp_path):
    grams = [3_000.0 + 50 * n for n in range(9)]
    stored = pd.DataFrame(
        {
            "pain": [3.0, 1, 2, 9, 1, 1, 2, 3, 3, 1],
            "grams": [*grams, 9_999],
            "income": [*grams, -8],
            "change": [-5.0, -4, -3, -2, -1, 0, 1, 2, 3, 5],
            "cigarettes": [0.0, 0, 1, 2, 5, 10, 12, 20, 30, 40],
        }
    )
    pyreadstat.write_sav(
        stored,
        tmp_path / "a.sav",
        column_labels={"grams": "Birthweight"},
        variable_value_labels={
            "pain": {1: "None", 2: "Mild", 3: "Severe", 9: "Refused"},
            "grams": {9_999: "Not weighed"},
            "cigarettes": {0: "None missing"},
            "change": {-5: "Much worse", 5: "Much better"},
        },
        missing_ranges={"pain": [9], "income": [{"lo": -9, "hi": -1}]},
        variable_measure={"pain": "ordinal"},
    )
    table = ngm.read_table(tmp_path / "a.sav")
    pain = ngm.Schema.infer(table)["pain"]
    assert (pain.kind, pain.states) == ("ordered", ("None", "Mild", "Severe"))
    assert table["pain"][0] == "Severe" and pd.isna(table["pain"][3])
    assert table["grams"].equals(pd.Series([*grams, None])) and table["grams"].equals(
        table["income"]
    )
    assert (table[["change", "cigarettes"]] == stored[["change", "cigarettes"]]).all(axis=None)
    assert table.attrs["descriptions"] == {"grams": "Birthweight"}


def test_stata_and_sas_files(tmp_path):
    stored = pd.DataFrame(
        {"sex": [1, 2, "a"], "dose": [0.1, "b", 2.5], "town": ["Zürich", "", "Bern"]}
    )
    pyreadstat.write_dta(
        stored,
        tmp_path / "a.dta",
        variable_value_labels={"sex": {1: "female", 2: "male"}},
        missing_user_values={"sex": ["a"], "dose": ["b"]},
    )
    rows = ngm.read_table(tmp_path / "a.dta").astype(object).fillna("").to_numpy().tolist()
    assert rows == [["female", 0.1, "Zürich"], ["male", "", ""], ["", 2.5, "Bern"]]
    pyreadstat.write_xport(EXPECTED, tmp_path / "a.xpt")
    pd.testing.assert_frame_equal(ngm.read_table(tmp_path / "a.xpt"), EXPECTED)
    pd.DataFrame({"dose": np.float32([0.1, 2.3])}).to_stata(tmp_path / "b.dta", write_index=False)
    assert ngm.read_table(tmp_path / "b.dta")["dose"].tolist() == [0.1, 2.3]


def test_rows_to_score_are_read_like_the_models_table():
    first = "illness;crp;seen\n007;1,5;25/12/2021\n250.1;2,5;26/12/2021\n250.10;7;27/12/2021\n"
    schema = ngm.Schema.infer(read(first))
    text = "Illness;crp;seen\n250.10;4,5;03/11/2021\n250.1;pending;\n250.1;<0,5;\n"
    rows = schema.cleaned(read(text, schema=schema))
    assert rows.iloc[0].tolist() == ["250.10", "4.5", "2021-11-03"]
    assert rows["crp"][1:].tolist() == ["pending", "0.5"]
    assert read(text, schema=schema, as_written=True)["crp"][2] == "<0,5"
    with pytest.raises(ngm.InputError, match="run month, day, year"):
        read("seen,n\n03/11/2021,1\n04/13/2021,2\n", schema=schema)


def test_a_key_typed_beside_the_table_is_not_its_header():
    rows = [["age", "sex"], *[[60 + n, "M"] for n in range(20)]]
    rows[8] += ["", "key", "M", "male", "F"]
    assert read(workbook(A=rows))["age"].tolist() == list(range(60, 80))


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


@given(st.binary(max_size=60) | st.text(',;\t"\n .-/1a0é', max_size=60))
def test_any_content_gives_a_table_or_an_input_error(content):
    with contextlib.suppress(ngm.InputError):
        table = read(content)
        assert len(ngm.Schema.infer(table).columns) == table.shape[1] > 0
