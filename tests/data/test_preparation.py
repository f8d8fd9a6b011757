from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgm_engine as pgm
from pgm_engine.data import tallies
from pgm_engine.data.parts import Frames, Stream
from pgm_engine.data.preparation import prepare, prepare_any
from pgm_engine.model.variable import Variable


def variable(cells, **options):
    return prepare(pd.DataFrame({"X": cells}), **options).variables[0]


def test_truth_words_are_one_state_and_other_case_differences_are_ambiguous():
    assert variable(["Yes", "yes", "yes", "NO"]).states == ("NO", "yes")
    with pytest.raises(pgm.DataError, match=r"'AA', 'Aa'.*case="):
        variable(["Aa", "AA", "AA"])
    assert variable(["Aa", "AA", "AA"], case="keep").states == ("AA", "Aa")
    assert variable(["Aa", "AA", "AA"], case="fold").states == ("AA",)


def test_ways_of_binning():
    values = np.arange(100) ** 2 / 2
    assert np.bincount(np.digitize(values, variable(values, bins=4).bins)).tolist() == [25] * 4
    assert variable(values, bins=2, binning="width").bins == (99**2 / 4,)
    assert variable(values, bins={"X": [10, 100]}).states == ("<10", "10 to <100", "100+")
    frame = pd.DataFrame({"X": values, "Y": np.arange(100) >= 30})
    (edge,) = prepare(frame, binning="mdl", target="Y").variables[0].bins
    assert values[29] < edge <= values[30]


def test_columns_that_are_no_variables_are_named_with_the_reason():
    rows = np.arange(200)
    frame = pd.DataFrame(
        {
            "ClaimId": rows * 7,
            "Note": [f"the claim number {n} came in" for n in rows],
            "Day": pd.date_range("2024-01-01", periods=200).strftime("%d/%m/%Y"),
            "Blank": None,
            "Kind": rows % 2,
        }
    )
    reasons = pgm.learn(frame).fit_report.left_out
    wanted = {"ClaimId": "identifier", "Note": "free text", "Day": "dates", "Blank": "no values"}
    assert {name: word for name, word in wanted.items() if word in reasons[name]} == wanted


@pytest.mark.parametrize("weights", [[1, -1], [1, np.nan], [1], ["a", "b"]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(pgm.DataError, match="weight"):
        variable(["a", "b"], weights=weights)


@given(
    st.integers(0, 10**6),
    st.lists(st.integers(0, 600), max_size=5),
    st.sampled_from(["quantile", "width", "mdl"]),
    st.sampled_from([32, 2**16]),
)
def test_nothing_depends_on_how_rows_are_split(seed, cuts, binning, most_values):
    random = np.random.default_rng(seed)
    amount = random.normal(size=600) * 10.0 ** random.integers(-3, 4) + random.choice([0, 1e6])
    frame = pd.DataFrame(
        {
            "Amount": np.where(random.random(600) < 0.3, np.nan, amount),
            "Typed": amount.round(1).astype(str),
            "Class": np.where(amount > np.median(amount), "high", random.choice(["a", "B"], 600)),
            "Row": np.arange(600),
            "Name": [f"n{n}" for n in range(600)],
        }
    ).sort_values("Class")
    ends = [0, *sorted(cuts), 600]
    parts = Stream(lambda: (frame.iloc[a:b] for a, b in pairwise(ends)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tallies, "MOST_VALUES", most_values)
        patch.setattr("pgm_engine.data.variables.MOST_WORDS", 100)
        options = {"binning": binning, "target": "Class" if binning == "mdl" else None}
        whole = prepare(frame, **options)
        split = prepare_any(Frames(frame[:0], parts), **options)
    assert split.variables == whole.variables
    assert whole.names == ("Amount", "Typed", "Class")
    assert np.array_equal(split.counts([[0, 1, 2]])[0], whole.counts([[0, 1, 2]])[0])


def test_a_summarised_column_still_gets_even_bins():
    values = np.random.default_rng(0).lognormal(size=200_000)
    shares = np.bincount(np.digitize(values, variable(values).bins)) / len(values)
    assert shares == pytest.approx([0.2] * 5, abs=1e-3)


def test_a_long_column_is_tallied_alike_in_pieces(monkeypatch):
    values = np.random.default_rng(0).normal(size=200_000).round(6)
    values[::50] = np.nan
    expected = tallies.tally(values, weights=np.ones(len(values)))
    monkeypatch.setattr(tallies, "_SORTED_AT_ONCE", 50_000)
    np.testing.assert_equal(tuple(tallies.tally(values)), tuple(expected))


@pytest.mark.parametrize("common", [100, -1, 49.5])
def test_one_common_value_leaves_the_other_bins_to_the_rest(common):
    x = np.append(np.arange(100), [common] * 900)
    net = pgm.fit([("x", "y")], pd.DataFrame({"x": x, "y": x < 50}))
    assert len(net.bins("x")) == 4
    found = [net.query("y", {"x": value})[True] for value in (5, 95)]
    assert found == pytest.approx([1, 0], abs=0.01)


@pytest.mark.parametrize("dtype", ["str", "category"])
@pytest.mark.parametrize(
    "states",
    [
        ("low", "medium", "high"),
        ("Very_Low", "Low", "High"),
        ("Mon", "Wed", "Sun"),
        ("never", "sometimes", "always"),
        ("<2", "2-5", "6-9", "10-20", ">20"),
        ("high", "low", "other"),
    ],
)
def test_labels_take_their_usual_order(states, dtype):
    assert variable(pd.Series(states[::-1], dtype=dtype)).states == states


def test_an_ordered_categorical_keeps_its_order():
    assert variable(pd.Categorical(["low", "high"], ordered=True)).states == ("high", "low")


@pytest.mark.parametrize("total", [1, 100])
def test_weights_are_counts(total):
    rows = pd.DataFrame({"X": np.arange(2000) % 2})
    with pytest.raises(pgm.DataError, match="weights are counts"):
        prepare(rows, weights=np.full(2000, total / 2000)).require_counts()
    for weights in (np.full(2000, 0.5), 0.99 ** np.arange(2000)):
        prepare(rows, weights=weights).require_counts()


def test_known_variables_may_gain_labels():
    known = [Variable("A", ("b", "a")), Variable.binned("B", [1])]
    table = prepare(pd.DataFrame({"A": ["A", "z", "?", "c"], "B": 5}), None, known, grow=True)
    assert table.variables == (Variable("A", ("b", "a", "c", "z")), known[1])
    assert table.codes[0].tolist() == [1, 3, -1, 2]


def test_continuous_columns_stay_numbers():
    frame = pd.DataFrame({"Kind": [0, 1] * 10, "Cost": np.arange(20) * 3, "Rate": [".5", "?"] * 10})
    table = prepare(frame, continuous=True)
    assert (table.continuous, table.gap_counts) == ((1, 2), (0, 0, 10))
    np.testing.assert_equal(table.select(["Rate", "Kind"]).numbers, [[0.5, np.nan] * 10])
    assert prepare(frame, continuous=["Kind"]).continuous == (0,)
    with pytest.raises(pgm.DataError, match="'Cost' is continuous"):
        table.counts([[0, 1]])


@given(
    st.lists(
        st.sampled_from(["low", "high", "NA", "1", "1.0", "yes", "Yes", "", "2024-01-01"]),
        min_size=1,
    ),
    st.booleans(),
    st.sampled_from([1, 30]),
    st.sampled_from(["X", "id", "name"]),
)
def test_a_categorical_that_is_not_counted_gives_what_counting_would(cells, ordered, times, name):
    frame = pd.DataFrame({name: pd.Categorical(cells * times, ordered=ordered), "Y": 1})
    counted = prepare_any(Frames(frame[:0], Stream(lambda: [frame])))
    assert prepare(frame).variables == counted.variables


@pytest.mark.parametrize("name", ["X", "id", "due date", "phone"])
@pytest.mark.parametrize("lowest", [0, 45_000, 1e9])
def test_fractions_that_are_not_counted_give_what_counting_would(name, lowest):
    frame = pd.DataFrame({name: lowest + np.arange(200) / 4, "Y": 1})
    counted = prepare_any(Frames(frame[:0], Stream(lambda: [frame])), continuous=True)
    assert prepare(frame, continuous=True).variables == counted.variables


@pytest.mark.parametrize(
    ("heading", "labels", "is_personal"),
    [
        ("V7", "Anna Kowalska|Tom Reed|Kwame Osei|Lukas Brandt|Noor Khan|Ivo Petrov", True),
        ("V7", "REED, TOM|OSEI, KWAME|BRANDT, LUKAS|KHAN, NOOR|PETROV, IVO", True),
        ("Nachname", "Kowalska|Reed|Osei|Brandt|Khan", True),
        ("nombre del cliente", "Xiomara Paz|Yago Sanz", True),
        ("V7", "San Jose|New York|Saint Paul|Santa Maria|George Town|Los Angeles", False),
        ("Nombre", "1|2|3|4|5", False),
    ],
)
def test_a_few_names_are_known_by_their_heading_or_their_given_names(heading, labels, is_personal):
    for dtype in ("str", "category"):
        frame = pd.DataFrame({heading: pd.Series(labels.split("|") * 20, dtype=dtype), "Y": 1})
        assert (heading in prepare(frame).left_out) == is_personal
