"""Tests of independence against scipy, published figures, enumeration and their stated level."""

import json
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import pgm_engine as pgm
from pgm_engine.cli import main
from pgm_engine.learning.independence.contingency import MEAN, add_strata
from pgm_engine.learning.independence.tests import check_graph
from tests.builders import standard_network


def labels(random, rows, states, skew=1.0):
    chances = skew ** np.arange(states)
    return random.choice([f"s{n}" for n in range(states)], rows, p=chances / chances.sum())


def test_marks(public_data):
    marks = pd.read_csv(public_data / "continuous" / "marks.csv")
    found = pgm.independence_test(marks, "MECH", "ANL", given=["ALG"])
    assert (found.correlation, found.p_value) == pytest.approx((0.035246326, 0.746565149), abs=1e-9)


def test_g_squared_is_the_textbooks_however_the_rows_come(tmp_path):
    random = np.random.default_rng(0)
    data = pd.DataFrame({name: labels(random, 3000, 3) for name in "xyz"})
    tables = [pd.crosstab(part.x, part.y) for _, part in data.groupby("z")]
    statistic = sum(stats.chi2_contingency(t, lambda_="log-likelihood")[0] for t in tables)
    gapped = pd.concat([data, data[:99].assign(y=None), data[:99].assign(z=None)])
    gapped.to_csv(tmp_path / "rows.csv", index=False)
    counted = data.value_counts().reset_index()
    for rows, weights in (
        (data, None),
        (gapped, None),
        (counted, "count"),
        (pgm.scan_table(tmp_path / "rows.csv"), None),
    ):
        found = pgm.independence_test(rows, "x", "y", "z", weights=weights)
        assert (found.statistic, found.degrees_of_freedom) == (pytest.approx(statistic), 12)
        assert found.p_value == pytest.approx(stats.chi2.sf(statistic, 12))
    assert json.loads(json.dumps(found.to_dict()))["claim"]["given"] == ["z"]


def test_the_mean_of_g_squared_is_that_over_all_permutations():
    x, y = [0, 0, 0, 1, 1, 2], [0, 0, 1, 1, 1, 2]
    tables = [stats.contingency.crosstab(x, other).count for other in set(permutations(y))]
    mean = np.mean([stats.chi2_contingency(t, lambda_="log-likelihood")[0] for t in tables])
    add_strata(
        tables[0].ravel().astype(float), np.array([1, 0, 0], np.uint8), 3, sums := np.zeros(4)
    )
    assert sums[MEAN] == pytest.approx(mean)


def test_a_label_and_a_number_agree_with_the_analysis_of_variance():
    random = np.random.default_rng(1)
    data = pd.DataFrame({"x": labels(random, 300, 4), "y": random.normal(1e6, size=300)})
    expected = stats.f_oneway(*(part - 1e6 for _, part in data.groupby("x").y)).pvalue
    for pair in "xy", "yx":
        assert pgm.independence_test(data, *pair).p_value == pytest.approx(expected, rel=1e-3)


def step(values):
    return np.where(values > 0, "high", "low")


# The given column, and how to draw a column that depends on it alone.
NULLS = {
    "few rows a stratum": (lambda r: labels(r, 200, 27), lambda r, z, _: labels(r, 200, 3)),
    "rare states": (lambda r: labels(r, 1000, 9), lambda r, z, _: labels(r, 1000, 3, 0.15)),
    "many states": (lambda r: labels(r, 1000, 2), lambda r, z, _: labels(r, 1000, 12)),
    "numbers": (lambda r: r.normal(size=40), lambda r, z, _: z + r.normal(size=40)),
    "numbers by labels": (
        lambda r: labels(r, 90, 12),
        lambda r, z, _: (z < "s4") * 5 + r.normal(size=90),
    ),
    "labels by numbers": (
        lambda r: r.normal(size=900),
        lambda r, z, _: step(2 * z + r.normal(size=900)),
    ),
    "skewed amounts": (
        lambda r: labels(r, 600, 2),
        lambda r, z, n: r.lognormal(size=600) if n % 2 else labels(r, 600, 3),
    ),
}


@pytest.mark.parametrize("case", NULLS)
def test_the_level_holds(case):
    random, (given, column) = np.random.default_rng(2), NULLS[case]
    z = given(random)
    data = pd.DataFrame({"z": z} | {f"x{n}": column(random, z, n) for n in range(40)})
    check = check_graph([("z", name) for name in data.columns[1:]], data)
    assert len(check.tests) == 780
    assert 0.02 < np.mean([test.p_value < 0.05 for test in check.tests]) < 0.08
    assert not check.rejected


def test_a_very_sparse_table_keeps_its_power():
    x = labels(np.random.default_rng(3), 200, 50)
    assert pgm.independence_test(pd.DataFrame({"x": x, "y": x}), "x", "y").p_value < 1e-20


def test_what_the_given_columns_settle_cannot_be_tested():
    random = np.random.default_rng(4)
    data = pd.DataFrame({"a": random.normal(size=99), "b": random.normal(size=99)})
    data = data.assign(twice=2 * data.a, sign=step(data.a), copy=step(data.a))
    for x, y, given in ("twice", "b", "a"), ("sign", "b", "copy"), ("twice", "sign", "a"):
        found = pgm.independence_test(data, x, y, given)
        assert (found.degrees_of_freedom, found.p_value) == (0, 1)
        assert "cannot test" in repr(found)
    data["row"] = [f"r{number}" for number in data.index]
    assert pgm.independence_test(data, "row", "sign").degrees_of_freedom == 0
    assert pgm.independence_test(data, "a", "twice").p_value < 1e-100


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (("a", "a"), "twice"),
        (("a", "b", "a"), "twice"),
        (("a", "c"), "'c'"),
        ((["a", "b"], "b"), "one column"),
    ],
)
def test_bad_questions(names, message):
    with pytest.raises((pgm.DataError, pgm.UnknownNameError), match=message):
        pgm.independence_test(pd.DataFrame({"a": [*"xyxy"], "b": [*"xxyy"]}), *names)


def test_a_missing_arc_is_found_from_python_and_the_command_line(tmp_path):
    network = standard_network("asia")
    data = network.sample(5000, seed=0)
    assert not check_graph(network, data).rejected
    graph = network.graph.copy()
    graph.remove_edge("smoke", "bronc")
    check = check_graph(graph, data)
    assert {check.rejected[0].claim.variable, *check.rejected[0].claim.others} == {"smoke", "bronc"}
    assert len(check.tests) + len(check.untested) == len([*combinations(graph, 2)]) - 7
    assert check.adjusted[0] == pytest.approx(check.tests[0].p_value * len(check.tests))
    pgm.save(pgm.fit(graph, data), path := str(tmp_path / "cut.yaml"))
    data.to_csv(table := str(tmp_path / "rows.csv"), index=False, sep=";")
    output = CliRunner().invoke(main, ["check", path, "--data", table]).output
    assert f"reject {len(check.rejected)} of" in output
    assert "smoke ⊥ bronc" in output
    assert "needs --data" in CliRunner().invoke(main, ["check", path, "--alpha", "0.1"]).output


def test_a_value_in_given_and_a_table_without_rows_are_refused():
    data = pgm.example("asia").sample(50)
    with pytest.raises(pgm.DataError, match="select those rows"):
        pgm.independence_test(data, "smoke", "dysp", {"lung": "yes"})
    with pytest.raises(pgm.DataError, match="no rows"):
        pgm.independence_test(data[:0], "smoke", "dysp")


def test_counted_rows_test_as_the_rows_that_they_stand_for():
    data = pgm.example("asia").sample(3000)
    counted = data.value_counts().rename("n").reset_index()
    claim = ("smoke", "dysp", ["lung", "bronc"])
    found = pgm.independence_test(counted, *claim, weights="n")
    assert found.statistic == pytest.approx(pgm.independence_test(data, *claim).statistic)
