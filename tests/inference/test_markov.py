"""Markov networks, against a textbook's figures and those of the UAI competition of 2014."""

import itertools
import json
import math
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pgm_engine as pgm
from pgm_engine.cli.commands.query import command
from pgm_engine.factors.graph import FactorGraph, Potential
from pgm_engine.inference import exact, tabular
from pgm_engine.inference.discrete.solver import work_of
from pgm_engine.inference.discrete.stepping import run_rescaled
from pgm_engine.inference.engine import Engine
from pgm_engine.inference.findings import resolve

# Koller and Friedman's four students, of Probabilistic Graphical Models, figures 4.1 and 4.2.
PAIRS = {
    "AB": [[30, 5], [1, 10]],
    "BC": [[100, 1], [1, 100]],
    "CD": [[1, 100], [100, 1]],
    "DA": [[100, 1], [1, 100]],
}
STUDENTS = pgm.from_dict(
    {
        "variables": {name: {"states": ["0", "1"]} for name in "ABCD"},
        "factors": [
            {"over": [*pair], "weights": dict(zip("01", rows, strict=True))}
            for pair, rows in PAIRS.items()
        ],
    }
)
TOTAL = 7_201_840


@pytest.mark.parametrize("method", ["elimination", "enumeration", "sampling"])
def test_posteriors(method):
    found = STUDENTS.query(["A", "B"], method=method)
    tolerance = 0.02 if method == "sampling" else 1e-12
    assert found["0", "1"] == pytest.approx(5_001_500 / TOTAL, abs=tolerance)


def test_totals_best_states_and_draws():
    assert STUDENTS.log_partition() == pytest.approx(math.log(TOTAL))
    evidence = {"A": 0, "B": 1}
    assert STUDENTS.log_partition(evidence) == pytest.approx(math.log(5_001_500))
    assert STUDENTS.log_probability(evidence) == pytest.approx(math.log(5_001_500 / TOTAL))
    best = STUDENTS.most_probable(top=2)
    assert ["".join(one.values()) for one in best] == ["0110", "1001"]
    assert [one.probability * TOTAL for one in best] == pytest.approx([5e6, 1e6])
    assert len(STUDENTS.most_probable(top=100)) == 16
    frame = STUDENTS.sample(5000, seed=0)
    assert (frame["B"] == "1").mean() == pytest.approx(STUDENTS.marginals()["B"]["1"], abs=0.02)
    assert "weights(A, B)" in repr(STUDENTS.plan("A"))


def test_many_runners_up_of_a_large_factor_take_little_memory():
    rng = np.random.default_rng(0)
    first, second = rng.random((2, 2**16))
    factors = [Potential((*range(16),), first), Potential((*range(16, 32),), second)]
    engine = Engine(FactorGraph([2] * 32, factors))
    tracemalloc.start()
    found = exact.top_states(engine, resolve(engine), None, 1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    products = np.outer(np.sort(first)[-1000:], np.sort(second)[-1000:]).ravel()
    assert [weight for _, weight in found] == pytest.approx(np.log(np.sort(products)[:-1001:-1]))
    assert peak < 2**28


def test_structure_and_copies():
    assert {*map(frozenset, STUDENTS.graph.edges)} == {*map(frozenset, PAIRS)}
    assert STUDENTS.separated("A", "C", ["B", "D"])
    assert not STUDENTS.separated("A", "C", "B")
    assert STUDENTS.markov_blanket("A") == STUDENTS.minimal_separator("A", "C") == {"B", "D"}
    assert STUDENTS.factors[0]["0", "1"] == 5
    assert pickle.loads(pickle.dumps(STUDENTS)) == STUDENTS


def test_refusals():
    with pytest.raises(pgm.NetworkError, match="as evidence"):
        STUDENTS.query("A", do={"B": 0})
    factors = [{"over": ["A"], "weights": weights} for weights in ([1, 0], [0, 1])]
    void = pgm.from_dict({"variables": {"A": {"states": ["a", "b"]}}, "factors": factors})
    assert void.log_partition() == -math.inf
    for question in (void.marginals, void.most_probable, void.log_probability):
        with pytest.raises(pgm.ImpossibleEvidenceError, match="every combination of states"):
            question()


def test_the_command(tmp_path):
    pgm.save(STUDENTS, path := tmp_path / "students.yaml")

    def output(*arguments):
        return CliRunner().invoke(command, [str(path), *arguments]).output

    total = json.loads(output("--log-partition", "--json"))["log_partition"]
    assert total == pytest.approx(math.log(TOTAL))
    assert json.loads(output("--mpe", "--top", "2", "--json"))[1]["states"]["A"] == "1"
    assert "Elimination order: C, " in output("A", "--plan", "--order", "C", "--tables")
    assert "--top needs --mpe" in output("--top", "2")


def test_a_shuffled_grid_gets_an_order_near_its_width():
    cells = np.random.default_rng(0).permutation(14 * 14).reshape(14, 14).tolist()
    links = [
        pair for line in (*cells, *zip(*cells, strict=True)) for pair in itertools.pairwise(line)
    ]
    engine = Engine(FactorGraph([2] * 196, [Potential(pair, np.full(4, 3.0)) for pair in links]))
    findings = resolve(engine, None)
    assert work_of(engine, findings) < 150 * 2**16
    expected = 196 * math.log(2) + len(links) * math.log(3)
    assert exact.log_probability(engine, findings) == pytest.approx(expected)


@pytest.mark.parametrize(
    "name",
    [
        *(f"formats/uai2014/{name}" for name in ("Promedus_24", "Promedus_30", "Pedigree_11")),
        *(
            f"markov/{name}"
            for name in ("ObjectDetection_74", "Promedus_14", "linkage_16", "Grids_15")
        ),
    ],
)
def test_published_competition_answers(name, public_data):
    def numbers(suffix):
        words = (public_data / f"{name}.uai{suffix}").read_text().split()
        return [word for word in words if not word.isalpha()]

    net, pairs = pgm.load(public_data / f"{name}.uai"), [*map(int, numbers(".evid")[1:])]
    observed = zip((net.variables[v] for v in pairs[::2]), pairs[1::2], strict=True)
    evidence = {variable: net.states(variable)[code] for variable, code in observed}
    assert net.log_partition(evidence) / math.log(10) == pytest.approx(
        float(numbers(".PR")[-1]), abs=1e-3
    )
    published = iter(numbers(".MAR")[1:])
    for found in net.marginals(evidence).values():
        expected = [float(word) for word in itertools.islice(published, int(next(published)))]
        np.testing.assert_allclose(found.to_numpy(), expected, atol=2e-6)


@pytest.mark.parametrize("count", [1, 20, 200])
def test_rows_against_the_full_joint(count):
    joint = np.einsum("ab,bc,cd,da->abcd", *PAIRS.values()) / TOTAL
    codes = np.random.default_rng(count).integers(-1, 2, (count, 4))
    frame = pd.DataFrame(codes, columns=[*"ABCD"]).where(codes >= 0)
    model, options = STUDENTS.model, tabular.RowOptions()
    logs = tabular.log_likelihood_column(model, frame, options).to_numpy()
    posteriors = tabular.posterior_table(model, frame, "A", options).to_numpy()
    filled = tabular.imputed_table(model, frame, options).to_numpy(int)
    for row, log, posterior, best in zip(codes, logs, posteriors, filled, strict=True):
        seen = tuple(slice(None) if code < 0 else slice(code, code + 1) for code in row)
        assert math.exp(log) == pytest.approx(joint[seen].sum())
        weights = joint[:, *seen[1:]].sum(axis=(1, 2, 3))
        np.testing.assert_allclose(posterior, weights / weights.sum())
        assert joint[*best] == joint[seen].max()
    with pytest.raises(pgm.NetworkError, match="as evidence"):
        tabular.posterior_table(model, frame, "A", tabular.RowOptions(do={"B": 0}))


@pytest.mark.parametrize("spread", [1, 100])
def test_a_long_strip_against_its_transfer_matrix(spread, monkeypatch):
    """The total is far out of range. Mild weights are rescaled, and wild ones take logarithms."""
    height, length, rng = 12, 85, np.random.default_rng(0)
    cells = np.arange(height * length).reshape(length, height)
    links = [pair for line in (*cells, *cells.T) for pair in itertools.pairwise(line.tolist())]
    logs = dict(zip(links, spread * rng.uniform(-2, 2, (len(links), 2, 2)), strict=True))
    forward = np.zeros((2,) * height)  # over the last cell met in each line
    for cell in cells.ravel().tolist():
        lines = np.moveaxis(forward, cell % height, -1)
        if cell >= height:
            lines = np.logaddexp.reduce(lines[..., None] + logs[cell - height, cell], axis=-2)
        forward = np.moveaxis(lines, -1, cell % height)
        if cell % height:
            forward = forward + logs[cell - 1, cell].reshape(
                2, 2, *[1] * (height - 1 - cell % height)
            )
    last = np.logaddexp.reduce(forward.reshape(-1, 2))
    engine = Engine(FactorGraph([2] * cells.size, [Potential(k, np.exp(logs[k])) for k in links]))
    total, scales = np.logaddexp(*last), []

    def noted(*arguments):
        scales.append(run_rescaled(*arguments))
        return scales[-1]

    monkeypatch.setattr("pgm_engine.inference.discrete.solver.run_rescaled", noted)
    assert exact.log_probability(engine, resolve(engine)) == pytest.approx(total, rel=1e-12)
    np.testing.assert_allclose(exact.marginals(engine, resolve(engine))[-2:], np.exp(last - total))
    assert [scale is not None for scale in scales] == [spread == 1] * 2
