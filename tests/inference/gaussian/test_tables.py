import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgm_engine as pgm
from pgm_engine.data.encoding import Encoder
from pgm_engine.inference.gaussian import blocks
from pgm_engine.inference.gaussian import rows as gaussian_rows
from tests.inference.gaussian.reference import Reference, random_evidence, random_spec

either_path = pytest.mark.parametrize("most", [1024, 1], ids=["completed", "by blocks"])


def table(seed, discrete):
    spec = random_spec(seed, discrete)
    cases = [random_evidence(spec, seed + row, 0.5) for row in range(4)]
    return spec, cases, pd.DataFrame(cases, index=[9, 2, 2, 5], columns=[*spec["variables"]])


@either_path
@settings(max_examples=20)
@given(st.integers(0, 10**6), st.integers(0, 3))
def test_rows_match_enumeration(monkeypatch, most, seed, discrete):
    monkeypatch.setattr(gaussian_rows, "_MOST_COMPLETIONS", most)
    monkeypatch.setattr(blocks, "_MOST_SHARED_CASES", 4 if seed % 2 else 2048)
    spec, cases, frame = table(seed, discrete)
    net = pgm.from_dict(spec)
    logs, filled = net.log_likelihood(frame), net.impute(frame)
    summaries = net.predict_proba(frame, "X1")
    assert list(summaries) == ["mean", "sd", "low", "high"]
    assert list(summaries.index) == [9, 2, 2, 5]
    for row, case in enumerate(cases):
        expected = Reference(spec, case)
        assert logs.iloc[row] == pytest.approx(expected.log_probability, abs=1e-8)
        best = expected.states[expected.weights.argmax()]
        means = {name: expected.moments(name)[0] for name in expected.continuous}
        assert filled.iloc[row].to_dict() == pytest.approx(best | means, abs=1e-8)

        others = {name: value for name, value in case.items() if name != "X1"}
        mean, variance = Reference(spec, others).moments("X1")
        wanted = [mean, variance**0.5, *net.query("X1", others).interval()]
        assert summaries.iloc[row].tolist() == pytest.approx(wanted, abs=1e-8)
        if discrete:
            others = {name: value for name, value in case.items() if name != "D0"}
            found = net.predict_proba(frame, "D0").iloc[row].tolist()
            assert found == pytest.approx(Reference(spec, others).posterior("D0"), abs=1e-9)


@either_path
@pytest.mark.parametrize("seed", range(4))
def test_expected_moments_match_enumeration(monkeypatch, most, seed):
    monkeypatch.setattr(gaussian_rows, "_MOST_COMPLETIONS", most)
    spec, cases, frame = table(seed, 2)
    model, weights = pgm.from_dict(spec).model, np.array([1.0, 2, 0.5, 3])
    cells = Encoder(model.variables).encode(frame)
    counts, moments, _ = gaussian_rows.expected_moments(model, *cells, weights, 2**30)
    assert counts.sum() == pytest.approx(2 * weights.sum())
    references = [Reference(spec, case) for case in cases]
    for number, found in moments.items():
        node = model.nodes[number]
        family = [int(name[1]) for name in (*node.parent_names, node.name) if name[0] == "X"]
        switches = [parent for parent in node.parents if parent.states]
        squares = np.zeros_like(found.scatter)
        for weight, expected in zip(weights, references, strict=True):
            for states, share, mean, covariance in zip(
                expected.states, expected.weights, expected.means, expected.covariances, strict=True
            ):
                row = 0
                for switch in switches:
                    row = row * len(switch.states) + switch.codes[states[switch.name]]
                squares[row] += (
                    weight * share * (covariance + np.outer(mean, mean))[np.ix_(family, family)]
                )
        raw = found.scatter + np.einsum("r,ri,rj->rij", found.counts, found.means, found.means)
        assert raw == pytest.approx(squares, abs=1e-7)


def test_an_impossible_row_is_named_or_marked():
    net = pgm.from_dict(
        {
            "variables": {
                "S": {"states": ["a", "b"], "cpt": [0.5, 0.5]},
                "X": {
                    "parents": ["S"],
                    "normal": {"a": {"mean": 0, "sd": 0}, "b": {"mean": 1, "sd": 0}},
                },
            }
        }
    )
    frame = pd.DataFrame({"X": [1, 0.5, None]}, index=["one", "half", "gap"])
    with pytest.raises(pgm.ImpossibleEvidenceError, match="half"):
        net.predict_proba(frame, "S")
    marked = net.predict_proba(frame, "S", impossible="mark")["a"]
    assert marked.tolist() == pytest.approx([0, np.nan, 0.5], nan_ok=True)
    assert net.log_likelihood(frame).tolist() == pytest.approx([np.log(0.5), -np.inf, 0])


def test_an_intervention_holds_for_every_row():
    spec, frame = random_spec(2), pd.DataFrame({"X3": [0.5, -1.0]})
    net, do = pgm.from_dict(spec), {"X1": 2.0, "D1": "a"}
    expected = [Reference(spec, {"X3": value}, do) for value in frame["X3"]]
    assert net.log_likelihood(frame, do=do).tolist() == pytest.approx(
        [e.log_probability for e in expected]
    )
    assert net.predict_proba({"X3": 0.5}, "D0", do=do).to_numpy().ravel() == pytest.approx(
        expected[0].posterior("D0")
    )
    with pytest.raises(pgm.DataError, match="do="):
        net.log_likelihood(frame, do={"X3": 0.5})
