import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ngm
from ngm.tables.bins import Bins, without_strays

ROWS = 200
rng = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "values", "kind", "reason"),
    [
        ("payer", rng.choice([1, 2, 3, 4, 8, 9], ROWS), "category", ""),
        ("age", rng.integers(18, 90, ROWS), "number", ""),
        ("city_pm25", rng.random(ROWS), "number", ""),
        ("lipid", rng.integers(100, 300, ROWS), "number", ""),
        ("income", rng.choice(200_000, ROWS, replace=False), "number", ""),
        ("dose", rng.choice([0.5, 1.0, 2.5], ROWS), "number", ""),
        ("pain", pd.Categorical(["b", "a"] * 100, ["b", "a"], ordered=True), "ordered", ""),
        ("site", "north", "category", "same value"),
        ("row", np.arange(ROWS), "left out", "record number"),
        ("PatientID", np.arange(ROWS) // 4 * 37, "left out", "record number"),
        ("who", [f"person {n}" for n in range(ROWS)], "left out", "identifiers"),
        ("nothing", np.nan, "left out", "Blank"),
        ("seen", pd.date_range("2020", periods=ROWS), "number", ""),
        ("lab", [*map(str, range(ROWS - 1)), "high"], "left out", "row 200 holds 'high'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_proposed_kinds(name, values, kind, reason):
    column = ngm.Schema.infer(pd.DataFrame({name: values}, range(ROWS)))[name]
    assert column.kind == kind
    assert reason in column.reason


def test_editing_returns_a_checked_copy():
    table = pd.DataFrame({"stage": ["10", "2", "6+"], "score": [1, 2, 3]})
    schema = ngm.Schema.infer(table)
    assert schema["stage"].states == ("2", "6+", "10")
    edited = schema.with_kind("stage", "ordered", ["2", "10", "6+"]).with_kind("score", "number")
    assert [column.kind for column in edited.applied_to(table).columns] == ["ordered", "number"]
    assert schema["stage"].kind == "category"
    with pytest.raises(ngm.InputError, match=r"row 3 holds '6\+'"):
        schema.with_kind("stage", "number").applied_to(table)
    with pytest.raises(ngm.InputError, match=r"lacks '6\+'"):
        schema.with_kind("stage", "ordered", ["2", "10"]).applied_to(table)
    with pytest.raises(ngm.InputError, match="Nearest: 'stage'"):
        schema.with_kind("stag", "number")


@given(st.integers(0, 10_000), st.integers(1, 3_000), st.sampled_from([-1, 0, 2, 12]))
def test_bins_keep_a_columns_moments_range_and_grid(seed, rows, decimals):
    rng = np.random.default_rng(seed)
    numbers = (rng.lognormal(3, 1, rows) * (rng.random(rows) > seed % 3 / 3) - seed % 5).round(
        decimals
    )
    bins = Bins.fit(numbers)
    numbers = without_strays(numbers)
    shares = np.array(bins.counts) / rows
    assert bins.moments(shares) == pytest.approx((numbers.mean(), numbers.std()), abs=1e-8)
    assert bins.covers(numbers).all()
    assert bins.covers(np.array(bins.histogram_values)).all()
    assert bins.histogram(shares).sum() == pytest.approx(1)
    drawn = bins.draw(rng.choice(len(shares), 20_000, p=shares), rng)
    assert numbers.min() - 1e-9 <= drawn.min() and drawn.max() <= numbers.max() + 1e-9
    assert drawn.mean() == pytest.approx(numbers.mean(), abs=0.15 * numbers.std() + 1e-9)
    if decimals < 12:
        assert drawn == pytest.approx(drawn.round(decimals))
