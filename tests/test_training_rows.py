"""A model learns from the same codes that it is later asked with."""

import numpy as np
import pandas as pd

import ngm
from ngm.tables.rows import coded_for_training, encode


def test_batches_are_coded_like_new_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "ward": rng.choice(["a", "b", "c"], 200),
            "weight": rng.normal(70, 10, 200),
            "died": rng.random(200) < 0.3,
            "age": rng.integers(20, 90, 200),
        }
    ).mask(rng.random((200, 4)) < [0.1, 0.1, 0, 0])
    codings, coded = coded_for_training(table, ngm.Schema.infer(table))
    batch = rng.integers(200, size=(3, 40))
    taken, asked = coded.take(batch), encode(table, codings).take(batch)
    np.testing.assert_array_equal(taken.cells, asked.cells, strict=True)
    np.testing.assert_array_equal(taken.positions, asked.positions, strict=True)
    assert coded.positions.shape == (2, 200)
