import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

import pgm_engine as pgm

DISEASE = pd.DataFrame({"treat": [0, 1], "wait": [50, 0]}, index=["ill", "well"])
BY_AMOUNT = {
    "allow": {"fraud": "Amount", "legal": 0},
    "review": {"fraud": 5, "legal": 5},
    "block": {"fraud": 0, "legal": "20 + 0.1 * Amount"},
}


def risks(*values, index=None):
    return pd.DataFrame({"fraud": values, "legal": 1 - np.array(values)}, index=index)


@pytest.mark.parametrize(
    "posterior",
    [{"ill": 0.05, "well": 0.95}, pd.Series({"WELL": 0.95, "ill": 0.05})],
    ids=["mapping", "reordered series"],
)
@pytest.mark.parametrize(
    "loss", [DISEASE, DISEASE.iloc[::-1, ::-1], DISEASE.to_dict(), DISEASE.reset_index()]
)
def test_a_rare_disease_is_treated(posterior, loss):
    decision = pgm.decide(posterior, loss)
    assert decision.action == "treat"
    assert decision.expected_loss.to_dict() == pytest.approx({"treat": 0.95, "wait": 2.5})


def test_a_tie_goes_to_the_earlier_action():
    at_threshold = {"ill": 1 / 51, "well": 50 / 51}
    assert pgm.decide(at_threshold, DISEASE).action == "treat"
    assert pgm.decide(at_threshold, DISEASE.iloc[:, ::-1]).action == "wait"


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (DISEASE.T, "transposed"),
        (DISEASE.set_axis(["ill", "well"], axis=1).rename_axis("predicted"), "transposed"),
        (DISEASE.set_axis(["ill", "well"], axis=1).rename_axis(columns="Health"), "transposed"),
        (DISEASE.rename({"ill": "iil"}), "no state 'iil'"),
        (DISEASE.iloc[:1], "no row for the state 'well'"),
        (DISEASE.rename({"well": "ILL"}), "several rows"),
        (DISEASE.set_axis(["treat", "treat"], axis=1), "used twice"),
        (DISEASE.reset_index(drop=True), "no labels"),
        (DISEASE.to_numpy(), "labelled DataFrame"),
        (DISEASE.replace(50, np.nan), "'wait' when Health is 'ill' is missing"),
        (DISEASE.replace(50, np.inf), "must be finite"),
        (BY_AMOUNT | {"x": 1}, "labelled DataFrame"),
        ({"treat": {"ill": "Amount", "well": 0}}, "must be a number here"),
        (pd.DataFrame(), "empty"),
    ],
)
def test_a_faulty_loss_table_is_an_error(loss, message):
    with pytest.raises(pgm.PGMError, match=message):
        pgm.decide(pd.Series({"ill": 0.05, "well": 0.95}).rename_axis("Health"), loss)


@pytest.mark.parametrize(
    ("posterior", "message"),
    [
        ({"ill": 0.5, "well": 0.7}, "sum to 1"),
        ({"ill": -0.2, "well": 1.2}, "not negative"),
        ({"ill": "high", "well": "low"}, "only probabilities"),
        (pd.DataFrame({"ill": [0.5, np.nan], "well": [0.5, np.nan]}), "row 2.*impossible='mark'"),
        (np.array([0.05, 0.95]), "no labels"),
        ({}, "no states"),
    ],
)
def test_a_faulty_posterior_is_an_error(posterior, message):
    with pytest.raises(pgm.DataError, match=message):
        pgm.decide(posterior, DISEASE)


def test_an_array_from_a_classifier_takes_its_labels_from_states():
    loss = pd.DataFrame([[5, 0], [0, 1]], index=[1, 0], columns=[0, 1])
    decided = pgm.decide(np.array([[0.9, 0.1], [0.8, 0.2]]), loss, states=np.array([0, 1]))
    assert decided.action.tolist() == [0, 1]


def test_losses_vary_by_row_and_the_index_is_kept():
    data = pd.DataFrame({"Amount": [10, 1000, 1000]}, index=[9, 2, 2])
    decided = pgm.decide(risks(0.1, 0.1, 0.99, index=data.index), BY_AMOUNT, data=data)
    assert decided.action.tolist() == ["allow", "review", "block"]
    assert decided.to_frame().index.tolist() == [9, 2, 2]
    wanted = [[1, 5, 18.9], [100, 5, 108], [990, 5, 1.2]]
    np.testing.assert_allclose(decided.expected_loss, wanted)


@pytest.mark.parametrize(
    ("cell", "wanted"),
    [
        ("net - 2", [7, 8]),
        ("-Amount", [-10, -20]),
        ("Amount*0.5-1e0", [4, 9]),
        ("3 - 2*Amount", [-17, -37]),
        (" 2.5 ", [2.5, 2.5]),
        ([1, 2], [1, 2]),
        (pd.Series({1: 4, 0: 3, 7: 9}), [3, 4]),
    ],
)
def test_forms_of_a_cell(cell, wanted):
    data = pd.DataFrame({"Amount": [10, 20], "net - 2": [7, 8], "net": [0, 0]})
    decided = pgm.decide(risks(1, 1), {"act": {"fraud": cell, "legal": 0}}, data=data)
    assert decided.expected_loss["act"].tolist() == wanted


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("Amont", "Did you mean 'Amount'"),
        ("Amount ** 2", "no column"),
        ("Gappy", "no value in row 2"),
        ("Name", "the value 'a' in row 1"),
        ("1e999 * Amount", "not finite"),
        ([1, 2, 3], "3 values for 2 rows"),
        (pd.Series([1, 2], index=[5, 6]), "index"),
    ],
)
def test_a_faulty_cell_is_an_error(cell, message):
    data = pd.DataFrame({"Amount": [10, 20], "Gappy": [1, None], "Name": ["a", "b"]})
    with pytest.raises(pgm.DataError, match=message):
        pgm.decide(risks(1, 1), {"act": {"fraud": cell, "legal": 0}}, data=data)


def test_reviews_go_where_they_save_most_on_each_day():
    data = pd.DataFrame({"Amount": [100, 900, 500, 200, 200], "Day": list("aaabb")})
    posteriors = risks(0.1, 0.1, np.nan, 0.1, 0.1)
    decided = pgm.decide(
        posteriors, BY_AMOUNT, data=data, capacity={"review": 1}, per="Day", impossible="mark"
    )
    assert decided.action.cat.codes.tolist() == [0, 1, -1, 1, 0]


@given(st.integers(0, 10**6), st.integers(1, 25), st.integers(2, 5), st.booleans())
def test_capacities_give_the_least_total_loss(seed, rows, actions, with_ties):
    rng = np.random.default_rng(seed)
    costs = rng.integers(0, 4, (rows, actions)) if with_ties else rng.normal(size=(rows, actions))
    limits = rng.integers(0, rows // 2 + 2, actions)
    limits[rng.integers(actions)] += max(rows - limits.sum(), rng.choice([0, rows]))
    loss = {action: {"only": costs[:, action]} for action in range(actions)}
    decided = pgm.decide(
        pd.DataFrame({"only": np.ones(rows)}), loss, capacity=dict(enumerate(limits))
    )
    chosen = decided.action.to_numpy(int)
    places = costs[:, np.repeat(np.arange(actions), limits)]
    assert (np.bincount(chosen, minlength=actions) <= limits).all()
    least = places[linear_sum_assignment(places)].sum()
    assert costs[np.arange(rows), chosen].sum() == pytest.approx(least)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"capacity": {"allow": 1, "review": 0, "block": 0}}, "allow 1 actions for the 2 rows"),
        ({"capacity": {"reveiw": 1}}, "Did you mean 'review'"),
        ({"capacity": {"review": -1}}, "capacity of .review. must be a"),
        ({"capacity": {"review": 0.5}}, "capacity of .review. must be a"),
        ({"capacity": {"review": 1}, "per": [1, None]}, r"row 2 \(index 1\) no group"),
        ({"per": "Amount"}, "no capacity"),
    ],
)
def test_a_faulty_capacity_is_an_error(options, message):
    with pytest.raises(pgm.PGMError, match=message):
        pgm.decide(risks(0.5, 0.5), BY_AMOUNT, data=pd.DataFrame({"Amount": [1, 2]}), **options)


def test_no_rows_give_no_decisions():
    assert pgm.decide(pd.DataFrame(columns=["ill", "well"]), DISEASE).to_frame().shape == (0, 3)


def test_realised_loss_beside_constant_policies():
    data = pd.DataFrame({"Amount": [10, 100, 1000, 7], "Is": ["fraud", "legal", "FRAUD", None]})
    report = pgm.realised_loss(["allow", "block", "review", "allow"], "Is", BY_AMOUNT, data=data)
    assert report["total"].to_dict() == {
        "decided": 45,
        "always allow": 1010,
        "always review": 15,
        "always block": 30,
    }
    assert report.loc["decided"].tolist() == [45, 15, 3]
    with pytest.raises(pgm.UnknownNameError, match="true states do not match"):
        pgm.realised_loss(["treat"], ["sick"], DISEASE)
    with pytest.raises(pgm.DataError, match="no action"):
        pgm.realised_loss([None], ["ill"], DISEASE)


def test_a_joint_posterior_is_decided_on_the_variables_that_the_table_names():
    joint = pgm.example("fraud").query(["Gas", "Sex", "Fraud"], {"Jewelry": "yes"})
    cells = {("yes", "male"): 900, ("YES", "female"): 100, ("no", "male"): 0, (False, "female"): 0}
    loss = pd.DataFrame({"allow": pd.Series(cells), "block": 0.1}).rename_axis(["Fraud", "Sex"])
    pair = joint.marginal(["Fraud", "Sex"])
    wanted = pytest.approx([900 * pair["yes", "male"] + 100 * pair["yes", "female"], 0.1])
    for posterior, table in [(joint, loss), (joint, loss.reset_index()), (pair, loss.to_dict())]:
        assert pgm.decide(posterior, table).expected_loss.tolist() == wanted
    with pytest.raises(pgm.DataError, match="a state for each of 'Gas', 'Sex', 'Fraud'"):
        pgm.decide(joint, loss.to_dict())
    with pytest.raises(pgm.DataError, match="no row for the state 'no, female'"):
        pgm.decide(joint, loss[:3])


def test_true_states_and_amounts_are_read_as_any_cells_are():
    loss = {"allow": {"yes": "Amount", "no": 0}, "block": {"yes": 0, "no": 1}}
    data = pd.DataFrame({"Amount": [" 5", "7.5", "1"], "Truth": ["YES ", True, "NA"]})
    report = pgm.realised_loss(["allow"] * 3, "Truth", loss, data=data)
    assert report.loc["decided", ["total", "rows"]].tolist() == [12.5, 2]
