"""Long columns and single events have quicker ways in, which must read each cell as any other."""

import numpy as np
import pandas as pd
import pytest

from pgm_engine.data.columns import Columns
from pgm_engine.data.encoding import Encoder, encode
from pgm_engine.data.values import MANY_ROWS
from pgm_engine.model.variable import Variable


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, pd.NaT, np.float32("nan"), "", "?"])
def test_a_long_column_of_objects(gap):
    cells = np.tile(np.array(["no", gap, " YES", np.str_("yes")], object), MANY_ROWS // 4)
    frame = pd.DataFrame({"A": pd.Series(cells, dtype=object)})
    codes = encode(frame, [Variable("A", ("yes", "no"))])
    np.testing.assert_array_equal(codes[0], [1, -1, 0, 0] * (MANY_ROWS // 4))


def test_the_numbers_of_an_event():
    variables = [
        Variable.continuous("plain"),
        Variable.continuous("positive", "log"),
        Variable.continuous("marked").with_missing([-999]),
    ]
    for cell, expected, refused in [
        (2.5, [2.5, 2.5, 2.5], []),
        (0.0, [0, np.nan, 0], [1]),
        (-999.0, [-999, np.nan, np.nan], [1]),
        (np.nan, [np.nan] * 3, []),
        (1e100, [np.nan] * 3, [0, 1, 2]),
        (-np.inf, [np.nan] * 3, [0, 1, 2]),
    ]:
        cells, strays = Encoder(variables).read(Columns({v.name: cell for v in variables}))
        np.testing.assert_array_equal(cells.numbers[:, 0], expected)
        np.testing.assert_array_equal(cells.codes[:, 0] < 0, np.isnan(expected))
        assert [*strays] == refused
