"""Moments that share a pass, against numpy on each group's own rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgm_engine.data.table import Block
from pgm_engine.learning.moments import Grouping, block_moments, pooled
from pgm_engine.model.variable import Variable

VARIABLES = [*map(Variable.continuous, "abcd"), Variable("G", tuple("xyz"))]
GROUPINGS = st.builds(
    Grouping,
    st.sampled_from([[], [4]]),
    st.lists(st.integers(0, 3), min_size=1, max_size=3, unique=True),
)


@given(st.lists(GROUPINGS, max_size=6), st.sampled_from([60, 70_000]), st.booleans())
def test_each_grouping_has_the_moments_of_its_own_rows(groupings, rows, is_weighted):
    random = np.random.default_rng(rows)
    numbers = 1e6 + random.normal(size=(4, rows))
    numbers[:2][random.random((2, rows)) < 0.1] = np.nan
    codes = np.vstack([-1 * np.isnan(numbers), random.integers(-1, 3, rows)]).astype(np.int8)
    weights = random.integers(0, 4, rows) / 2 if is_weighted else np.ones(rows)
    block = Block(codes, weights if is_weighted else None, numbers)
    for (discrete, members), found in zip(
        groupings, block_moments(VARIABLES, groupings, block), strict=True
    ):
        is_whole = (codes[[*discrete, *members]] >= 0).all(axis=0)
        cases = [(is_whole, [part[0] for part in pooled(found)])]
        if discrete:
            cases += [(is_whole & (codes[4] == g), [part[g] for part in found]) for g in range(3)]
        for chosen, (count, means, scatter) in cases:
            data, own = numbers[members][:, chosen] - 1e6, weights[chosen]
            assert count == own.sum()
            assert means - 1e6 == pytest.approx(data @ own / count, abs=1e-8)
            expected = np.atleast_2d(np.cov(data, aweights=own, bias=True))
            assert scatter / count == pytest.approx(expected, abs=1e-8)
