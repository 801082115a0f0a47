"""Layout and wording, without a browser."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from components import cards, text
from ngm.tables import dates
from ngm.viewer import layout


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    ("count", "density"), [(1, 0), (2, 1), (5, 0), (12, 0.3), (14, 0.7), (100, 0.03)]
)
def test_boxes_never_overlap(count, density, directed):
    sizes = np.random.default_rng(0).integers([120, 30], [240, 200], (count, 2)).astype(float)
    edges = list(nx.gnp_random_graph(count, density, seed=0).edges)
    centres = layout.place(sizes, edges, directed, gap=20)
    touching = (np.abs(centres[:, None] - centres) < (sizes[:, None] + sizes) / 2).all(2)
    assert np.array_equal(touching, np.eye(count, dtype=bool))


@pytest.mark.parametrize(
    ("share", "shown"),
    [(0.12, "12%"), (0.034, "3.4%"), (3e-5, "<0.1%"), (0.996, "99.6%"), (0.99999, ">99.9%")],
)
def test_percentages(share, shown):
    assert text.percent(share) == shown


def test_cards_show_the_models_numbers_beside_the_baseline(clinic_exact):
    before, after = clinic_exact.query(), clinic_exact.query({"sex": "male"})
    smoker = cards.card(after["smoker"], before["smoker"], finding=None, compared=True)
    assert [bar["label"] for bar in smoker["bars"]] == ["False", "True"]
    assert smoker["bars"][1]["text"] == f"{after['smoker'].probabilities[True]:.0%}"
    assert smoker["bars"][1]["wasText"] == f"{before['smoker'].probabilities[True]:.0%}"
    weight = cards.card(after["weight"], before["weight"], finding=None, compared=True)
    assert weight["summary"] == f"Mean {after['weight'].mean:,.0f}"
    for value in before["weight"].values:
        clinic_exact.check_evidence({"weight": value})


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("2020-11-20", "2021-03-10", ["2020-12", "2021-01", "2021-02", "2021-03"]),
        ("1987-05-01", "2024-02-01", ["1990", "2000", "2010", "2020"]),
        (
            "2021-07-01 23:10",
            "2021-07-05 02:00",
            ["2021-07-02", "2021-07-03", "2021-07-04", "2021-07-05"],
        ),
    ],
)
def test_an_axis_of_dates_has_round_dates_in_their_places(first, last, expected):
    ticks = dates.ticks(*dates.as_years(pd.Series([first, last])), 6)
    assert list(ticks.values()) == expected
    assert list(ticks) == pytest.approx(
        dates.as_years(pd.Series(pd.to_datetime(expected))), abs=1e-9
    )


@pytest.mark.parametrize(
    ("typed", "unit", "expected"),
    [
        ("2020", dates.SECONDS_A_DAY, ("2020-01-01", "2020-12-31")),
        ("2020-02", 60, ("2020-02-01 00:00", "2020-02-29 23:59")),
        ("3 Feb 2022", dates.SECONDS_A_DAY, ("2022-02-03",) * 2),
        ("25/12/2021", dates.SECONDS_A_DAY, ("2021-12-25",) * 2),
        *((same, 1, (same, same)) for same in ("03/02/2022", "2022-02-03", "2022-13", "soon", "")),
    ],
)
def test_a_typed_date_is_read_where_it_is_clear(typed, unit, expected):
    assert dates.span_of(typed, unit) == expected


def test_a_label_is_escaped_only_where_markdown_would_read_it():
    assert text.unmarked("chest_pain (%)") == "chest_pain (%)"
    assert text.unmarked("_a_ b__c [d](e)") == r"\_a\_ b\_\_c \[d\](e)"
