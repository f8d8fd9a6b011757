"""One rule says which cells are gaps, and which are the same key, wherever they are read."""

import numpy as np
import pandas as pd
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

import pgm_engine as pgm
from pgm_engine.data.cells import are_gaps
from pgm_engine.data.columns import Columns
from pgm_engine.data.derived import gap_variable, time_variables
from pgm_engine.data.encoding import Encoder, encode
from pgm_engine.data.preparation import prepare
from pgm_engine.data.tallies import tally
from pgm_engine.data.times import read_keys
from pgm_engine.model.labels import Gaps, checked_markers
from pgm_engine.model.variable import Variable

ODD = [
    *("", " ", "\u00a0", "\x1f", "?", " NA", "Na", "n/a", "N/A", "\\N", "no", "FALSE", "inf"),
    *("-999", "-999.0", "-9.99e2", "not\u00a0given", "Not given", "STRASSE", "straße"),
    *("Zürich", "zu\u0308rich", "9223372036854775807", "9223372036854775806"),
]
FILLER = [f"label {n}" for n in range(70)]
MARKER_LISTS = st.lists(st.sampled_from(ODD), max_size=3).map(checked_markers)


@given(MARKER_LISTS)
def test_many_cells_are_gaps_just_as_each_is(markers):
    cells, gaps = [*ODD, None, *FILLER], Gaps(markers)
    found = are_gaps(pa.array(cells, pa.large_string()), gaps)
    assert found.tolist() == [cell in gaps for cell in cells]


@settings(max_examples=20)
@given(MARKER_LISTS)
def test_listed_markers_are_the_same_gaps_everywhere(tmp_path_factory, markers):
    frame = pd.DataFrame({"X": [*ODD, *FILLER], "Y": "y"})
    frame.to_parquet(path := tmp_path_factory.mktemp("gaps") / "t.parquet")
    table = prepare(frame, ["X"], missing=markers, case="keep", bins={"X": "labels"})
    is_gap = table.codes[0] < 0
    assert tally(frame["X"].array, markers).rows == (~is_gap).sum()
    assert ((read_keys(Columns(frame), "X", markers) < 0) == is_gap).all()
    assert (pgm.read_table(path, missing=markers)["X"].isna() == is_gap).all()


def test_a_long_marker_is_not_its_neighbour():
    frame = pd.DataFrame({"X": [2**63 - 1, 2**63 - 2]})
    variable = Variable.binned("X", [0]).with_missing(2**63 - 1)
    for rows in (frame, frame.astype(str), frame.astype("Int64")):
        assert encode(rows, [variable]).tolist() == [[-1, 1]]


def test_the_markers_of_a_derived_variable_are_those_of_its_column():
    hour = time_variables("when", "s")[0].with_missing(0)
    assert encode(pd.DataFrame({"when": [0, 86400 * 20000]}), [hour]).tolist() == [[-1, 0]]
    assert hour.code(0.0) == 0
    absent = gap_variable("X").with_missing("no")
    assert encode(pd.DataFrame({"X": ["no", "a"]}), [absent]).tolist() == [[1, 0]]


def test_keys_follow_the_label_rule_but_keep_their_case():
    cells = [1, "1.0", " 1", "01", "ACME ", "ACME", "acme", "a\u00a0b", "a b", "NA", None]
    codes = read_keys(Columns(pd.DataFrame({"K": cells})), "K")
    assert codes.tolist() == [0, 0, 0, 1, 2, 2, 3, 4, 4, -1, -1]
    declared = Columns(pd.DataFrame({"K": pd.Categorical(["NA", "ZA"])}))
    assert read_keys(declared, "K").tolist() == [0, 1]


def test_history_takes_markers():
    rows = pd.DataFrame({"t": [1, 2, 3, 4, -1], "k": list("aa-aa"), "x": [10, -999, 5, 40, 7]})
    found = pgm.history(rows, time="t", by="k", amount="x", missing=[-999, -1, "-"])
    np.testing.assert_equal(found["k_mean_x"].to_numpy(), [np.nan, 10, np.nan, 10, np.nan])


CELLS = {
    "int64": 2**60 + 1,
    "uint64": 2**63 + 1,
    "Int64": 2**60 + 1,
    "int64[pyarrow]": 2**60 + 1,
    "float64": 0.1,
    "float32": 0.3,
    "Float32": 0.3,
    "double[pyarrow]": 0.1,
    "bool": True,
    "str": "a",
    "category": 2**60 + 1,
}


@given(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=3, unique=True))
def test_one_row_keeps_the_cell_of_each_type(types):
    row = pd.DataFrame({kind: pd.Series([CELLS[kind]], dtype=kind) for kind in types})
    variables = [Variable(kind, ("other", str(CELLS[kind]))) for kind in types]
    assert (Encoder(variables).encode(row).codes == 1).all()


def test_unused_categories_may_be_personal_too():
    cells = pd.Categorical(["a@b.org"] * 30, [f"{name}@b.org" for name in "abcdefghijklmn"])
    assert "X" in prepare(pd.DataFrame({"X": cells, "Y": 1})).left_out


def test_options_name_a_column_by_its_label_of_any_type():
    frame = pd.DataFrame({0: [-1, *range(30)]})
    table = prepare(frame, missing={0: [-1]}, bins={0: [10]})
    assert (table.gap_counts, table.variables[0].bins) == ((1,), (10,))
