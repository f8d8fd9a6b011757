"""A cell means one thing: in any type of column, alone or in a batch, whole or in parts."""

import pickle
import unicodedata
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgm_engine as pgm
from pgm_engine.data.encoding import Encoder, encode
from pgm_engine.data.filling import fill_numbers
from pgm_engine.data.parts import Frames, Part, Stream
from pgm_engine.data.preparation import prepare, prepare_any
from pgm_engine.model.variable import Variable
from tests.builders import binary, network

TEXT_TYPES = [object, "str", "string[python]", "string[pyarrow]", "category"]
TEXT_TYPES += [pd.ArrowDtype(pa.string()), pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))]
FLOAT_TYPES = [float, "float32", "float16", ">f8", ">f4", "Float64", "Float32", "float32[pyarrow]"]
FLOAT_TYPES += [object, pd.SparseDtype(float)]
WHOLE_TYPES = ["Int64", "Int16", "int64[pyarrow]", "category"]

WORDS = st.sampled_from(["low", "high", " high", "Zürich", "Zu\u0308rich", "?", "", None])
TENTHS = st.integers(-40, 40).map(lambda tenths: tenths / 10) | st.sampled_from([None, -999.0])
WHOLES = st.integers(-3, 30) | st.sampled_from([None, -999])


def typed(cells, dtype):
    if dtype in TEXT_TYPES[1:4] + TEXT_TYPES[5:]:
        cells = [None if cell is None else str(cell) for cell in cells]
    return pd.Series(cells, dtype=dtype)


def in_parts(frames):
    return Frames(frames[0][:0], Stream(lambda: iter(frames)))


COLUMNS = st.one_of(
    st.tuples(
        st.lists(cells, min_size=1, max_size=40), st.lists(st.sampled_from(types), min_size=3)
    )
    for cells, types in [
        (WORDS, TEXT_TYPES),
        (TENTHS, FLOAT_TYPES + TEXT_TYPES[1:4]),
        (WHOLES, WHOLE_TYPES[:3] + FLOAT_TYPES + TEXT_TYPES[1:4]),
    ]
)
VARIABLES = [
    Variable("X", ("high", "Zürich", "0.1", "3"), missing=("-999",)),
    Variable.binned("X", [-0.7, 0.1 + 0.2, 0.7, 3]).with_missing(-999),
    Variable.binned("X", np.arange(-20, 20) / 10),
    Variable.continuous("X", "log").with_missing([-999.0]),
]


def meaning(variable, cell):
    try:
        return variable.number(cell) if variable.is_continuous else variable.code(cell)
    except pgm.PGMError:
        return np.nan if variable.is_continuous else -1


@settings(max_examples=100)
@given(COLUMNS, st.sampled_from(VARIABLES))
def test_a_cell_means_the_same_in_any_type_alone_or_in_a_batch(column, variable):
    cells, (dtype, *_) = column
    frame, part = pd.DataFrame({"X": typed(cells, dtype)}), int(variable.is_continuous)
    expected = pytest.approx([meaning(variable, cell) for cell in cells], 1e-6, nan_ok=True)
    assert Encoder([variable]).encode(frame, "missing")[part][0].tolist() == expected
    rows = [frame[row : row + 1] for row in range(min(len(frame), 4))]
    events = [{"X": cell} for cell in frame["X"].array[4:]]
    if dtype == "float32[pyarrow]":  # pandas widens these on the way out
        events = [{"X": cell} for cell in cells[4:]]
    alone = [Encoder([variable]).encode(one, "missing")[part][0, 0] for one in rows + events]
    assert alone == expected


@settings(max_examples=100)
@given(COLUMNS, st.lists(st.integers(0, 40), min_size=2, max_size=2), st.booleans())
def test_a_column_gives_the_same_variable_in_any_types_whole_or_in_parts(column, cuts, continuous):
    cells, dtypes = column
    cells = [*cells, *[next((c for c in cells if c not in (None, -999, "?", "")), 1)] * 50]
    options = {"missing": [-999, "?"], "continuous": continuous}
    whole = prepare(pd.DataFrame({"X": typed(cells, object)}), ["X"], **options)
    pieces = zip(pairwise([0, *sorted(cuts), None]), dtypes, strict=False)
    frames = [pd.DataFrame({"X": typed(cells[a:b], dtype)}) for (a, b), dtype in pieces]
    split = prepare_any(in_parts(frames), ["X"], **options).kept()
    assert split.variables == whole.variables
    assert np.array_equal(split.codes, whole.codes)
    if whole.continuous:
        np.testing.assert_allclose(split.numbers, whole.numbers, 1e-6)


@pytest.mark.parametrize(
    ("column", "states"),
    [
        (pd.Series([True, 1, 1.0, "1", b"a", [2]], dtype=object), ("1", "[2]", "a", "True")),
        (pd.Series([True, None, False], dtype="boolean"), ("False", "True")),
        (pd.Series([Decimal("1.5"), Decimal(2), Decimal("NaN")]), ("1.5", "2")),
        (pd.Series(pd.to_datetime(["2024-01-02", None])), ("2024-01-02",)),
        (pd.Series([0.1, 0.2], dtype="float32").astype("category"), ("0.1", "0.2")),
        (pd.Series([-(2**62) - 1, -(2**62)]), (str(-(2**62) - 1), str(-(2**62)))),
        (
            pd.Series([f"+44207946{n:04}" for n in range(13)]),
            tuple(f"+44207946{n:04}" for n in range(13)),
        ),
        (pd.Series(["1", "na", "2", "."]), ("1", "2")),
        (pd.Series(["K", "Na", "NA"]), ("K", "Na")),
        (pd.Series(["01", "1", "1.0", "1.10", "1.1"]), ("01", "1", "1.1", "1.10")),
        (pd.Series(["a\u00a0b", "a b", "Zu\u0308rich", "Zürich"]), ("a b", "Zürich")),
    ],
)
def test_odd_columns(column, states):
    table = prepare(pd.DataFrame({"X": column}), ["X"])
    assert table.variables[0].states == states
    cells = (column.array[row] for row in range(len(column)))
    assert table.codes[0].tolist() == list(map(table.variables[0].code, cells))


@pytest.mark.parametrize(("marker", "cell"), [(-999, -999.0), (-999.0, "-999"), (np.inf, np.inf)])
def test_markers_stay_with_the_model(marker, cell):
    x = np.random.default_rng(0).normal(10, 1, 400) + 5 * (np.arange(400) % 2)
    data = pd.DataFrame({"x": np.where(np.arange(400) % 5, x, marker), "y": np.arange(400) % 2})
    net = pickle.loads(pickle.dumps(pgm.learn(data, missing=[marker])))
    assert min(net.bins("x")) > 5
    assert net.query("y", {"x": cell})["1"] == pytest.approx(0.5, abs=0.01)
    batch = net.predict_proba(data, "y")
    assert net.predict_proba({"x": cell}, "y").equals(batch[:1])
    assert pgm.update(net, data).fit_report.incomplete_rows == 80
    for kind in (pgm.NaiveBayes, pgm.NetworkClassifier, pgm.MaxEntClassifier):
        marked = kind(missing=[marker]).fit(data, "y")
        clean = kind().fit(data.replace(marker, np.nan), "y")
        assert marked.predict_proba({"x": cell}) == pytest.approx(clean.predict_proba({"x": None}))
        assert marked.predict_proba({"x": 12}) == pytest.approx(clean.predict_proba({"x": 12}))


@pytest.mark.parametrize("label", ["NA", "null"])
@pytest.mark.parametrize("dtype", TEXT_TYPES)
def test_a_declared_marker_is_a_state(label, dtype):
    net = network(
        {"Land": ([label, "EU"], [], [0.5, 0.5]), "Buy": ("tf", ["Land"], [[0.9, 0.1], [0.1, 0.9]])}
    )
    frame = pd.DataFrame({"Land": typed([label, None, "?"], dtype)})
    assert net.predict_proba(frame, "Buy")["t"].tolist() == pytest.approx([0.9, 0.5, 0.5])
    assert [net.query("Buy", {"Land": c})["t"] for c in (label, "?")] == pytest.approx([0.9, 0.5])


def test_only_a_categorical_declares_a_marker():
    frame = pd.DataFrame({"Land": ["NA", "EU"] * 5})
    assert pgm.learn(frame).states("Land") == ("EU",)
    assert pgm.learn(frame.astype("category")).states("Land") == ("EU", "NA")
    assert pgm.learn(frame, missing=[]).states("Land") == ("EU", "NA")
    assert pgm.learn(frame.astype("category"), missing="NA").states("Land") == ("EU",)


def test_a_marker_cannot_be_a_state():
    with pytest.raises(pgm.NetworkError, match="both a state of 'X' and missing"):
        Variable("X", ("9", "10"), missing=(9.0,))
    assert Variable("X", ("9", "10")).with_missing([9, 99]).missing == ("99",)


@pytest.mark.parametrize(
    ("cell", "message"), [("ten", "not a finite"), (np.inf, "not a finite"), (0, "log scale")]
)
def test_a_continuous_variable_names_what_it_cannot_take(cell, message):
    with pytest.raises(pgm.DataError, match=f"Row 2 .*column 'X'.*{message}"):
        encode(pd.DataFrame({"X": [1, cell]}), [Variable.continuous("X", "log")])


def test_an_error_names_the_part():
    parts = [Part(pd.DataFrame({"X": ["a", "b"]}, range(at, at + 2)), "big.csv") for at in (0, 2)]
    parts[1].frame.loc[3, "X"] = "c"
    table = prepare_any(
        Frames(parts[0].frame, Stream(lambda: parts)), None, [Variable("X", ("a", "b"))]
    )
    with pytest.raises(pgm.DataError, match=r"big.csv, row 4 .*'c'"):
        table.counts([[0]])


SHOP = binary(Fraud=0.01, Jewelry=(["Fraud"], [0.5, 0.01]), Gas=(["Fraud"], [0.2, 0.1]))


def test_a_variable_may_be_in_the_index_or_spelt_with_other_code_points():
    frame = pd.DataFrame({"Jewelry": ["t", "f"], "Gas": "t", "id": [7, 8]})
    expected = SHOP.predict_proba(frame, "Fraud").to_numpy()
    for index in ("Jewelry", ["id", "Jewelry"]):
        assert (SHOP.predict_proba(frame.set_index(index), "Fraud").to_numpy() == expected).all()
    decomposed = {unicodedata.normalize("NFD", "Größe"): "t", "Gas": "t"}
    assert encode(decomposed, [Variable("Größe", ("f", "t"))]).tolist() == [[1]]


@pytest.mark.parametrize("name", ["Jewellery", "jewelry", "HasJewelry", "jewelry_flag"])
def test_a_renamed_column_or_key_is_an_error(name):
    event = {name: "t", "Gas": "t"}
    for data in (event, pd.DataFrame([event])):
        with pytest.raises(pgm.DataError, match=f"'Jewelry', but has one named '{name}'"):
            SHOP.predict_proba(data, "Fraud")
    followed = SHOP.predict_proba(event | {"Jewelry": None}, "Fraud")
    assert followed.equals(SHOP.predict_proba({"Gas": "t"}, "Fraud"))


def test_a_column_that_holds_an_absent_variables_states():
    rows = pd.DataFrame({"Fault": ["holder", "third party"] * 9, "Police": ["yes", "no"] * 9})
    rows = rows.assign(Fraud=[1, 0] * 9, Cost=np.arange(18) * 2.5)
    net = pgm.learn(rows)
    for old, new in [("Fault", "Blame"), ("Police", "Reported"), ("Cost", "ClaimCost")]:
        with pytest.raises(pgm.DataError, match=f"'{old}', but has one named '{new}'"):
            net.predict_proba(rows.rename(columns={old: new}), "Fraud")
    net.predict_proba(rows.rename(columns={"Fraud": "Truth"}).assign(Note="x"), "Fraud")
    # An expert's network often has variables that nobody observes.
    asia = pgm.example("asia")
    asia.predict_proba(pd.DataFrame({"xray": ["yes", "no"], "insured": ["no", "yes"]}), "lung")


@pytest.mark.parametrize("dtype", [object, float, "str", "category"])
def test_an_unused_column_may_be_empty(dtype):
    frame = pd.DataFrame({"Gas": ["t", "f"], "z": pd.Series([None, None], dtype=dtype)})
    assert SHOP.predict_proba(frame, "Fraud").equals(SHOP.predict_proba(frame[["Gas"]], "Fraud"))


def test_one_event_is_a_table_of_one_row():
    event = {"Jewelry": "T", "Gas": None, "Fraud": "junk", "id": 7}
    expected = SHOP.predict_proba(pd.DataFrame([event]), "Fraud")
    assert expected["t"][0] == pytest.approx(0.005 / (0.005 + 0.0099))
    for one in (event, pd.Series(event)):
        pd.testing.assert_frame_equal(SHOP.predict_proba(one, "Fraud"), expected)
    with pytest.raises(pgm.DataError, match=r"key 'Gas'.*'maybe'.*unknown="):
        SHOP.predict_proba(event | {"Gas": "maybe"}, "Fraud")
    assert SHOP.predict_proba(event | {"Gas": "maybe"}, "Fraud", unknown="missing").equals(expected)


@pytest.mark.parametrize(("dtype", "state"), [("Int64", 2.5), ("UInt8", -1), ("Int8", 300)])
def test_a_column_widens_for_an_imputed_state(dtype, state):
    net = network({"V": (["1", str(state)], [], [0.1, 0.9])})
    filled = net.impute(pd.DataFrame({"V": pd.Series([1, None], dtype=dtype)}))
    assert filled["V"].tolist() == [1, state]


@pytest.mark.parametrize(
    ("dtype", "result"), [("float32",) * 2, ("Int64", "Float64"), ("str", object)]
)
def test_numbers_fill_a_column_of_any_type(dtype, result):
    column = typed([1, None], dtype)
    filled = fill_numbers(column, np.array([False, True]), np.array([9, 2.5]))
    assert (filled.dtype, filled.tolist()) == (result, [column[0], 2.5])
