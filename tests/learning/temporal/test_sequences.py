"""Fitting and searching over time."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pgm_engine as pgm
from pgm_engine.cli import main
from pgm_engine.inference.temporal import passes
from tests.inference.temporal.reference import Joint, chain, random_network

ORDER = {"by": "sequence", "time": "step"}
ONE_STEP = {"prior": "none", "restarts": 0, "max_iterations": 1}
unconverged = pytest.mark.filterwarnings("ignore:EM had not converged")


def test_tied_tables_are_counted_within_sequences():
    data = pd.DataFrame({"card": list("xyxyx"), "day": [3, 1, 1, 2, 2], "A": list("abbba")})
    net = pgm.fit([("A[-1]", "A")], data, by="card", time="day", prior="none")
    assert net.cpt("A").to_numpy().tolist() == [[1, 0], [0.5, 0.5]]
    assert net.cpt("A", first=True).to_numpy().tolist() == [[0, 1]]
    assert net.fit_report.log_likelihood == pytest.approx(2 * np.log(0.5))


@unconverged
@pytest.mark.parametrize("seed", range(12))
def test_a_step_of_em_uses_the_posteriors_of_the_full_joint(seed, monkeypatch):
    if seed % 3 == 1:
        monkeypatch.setattr(passes, "_LEAK", 0.1)
    if seed % 2:
        monkeypatch.setattr(passes, "_LONGEST_PIECE", 1)
    random = np.random.default_rng(seed)
    net = random_network(random, with_number=True)
    while not {"A", "A[-1]", "A[-2]", "A[-3]"} & set(net.parents("X")):
        net = random_network(random, with_number=True)
    data = net.sample(4, 40, seed=seed).assign(A=None)
    fitted = pgm.fit(net, data, **ONE_STEP, **ORDER).model
    joints, flat = [Joint(net, rows) for _, rows in data.groupby("sequence")], net.unroll(4)
    for family in fitted.families:
        names = [
            joints[0].name(family.node.name, t)
            for t in range(4)
            if family.since <= t < family.until
        ]
        found = family.node.definition
        counts = sums = 0
        for number, joint in enumerate(joints):
            for name in names:
                members = [one for one in (*flat.parents(name), name) if flat.states(one)]
                weights = joint.posterior(*members).ravel()
                counts += weights
                sums += weights * data["X"][4 * number + int(name[2])] if name[0] == "X" else 0
        if family.node.name == "X":
            assert np.allclose(found.moments.counts, counts)
            assert np.allclose(found.moments.means[:, -1] * counts, sums)
        else:
            assert np.allclose(found.counts.ravel(), counts)


@unconverged
def test_biofam(public_data):
    start = json.loads((public_data / "sequences" / "biofam.expected.json").read_text())
    net = chain(start["initial"], start["transition"], start["emission"], seen=start["symbols"])
    data = pd.read_csv(public_data / "sequences" / "biofam.csv.gz")[["person", "age", "state"]]
    data, order = data.rename(columns={"state": "Sign"}), {"by": "person", "time": "age"}
    models = (
        net,
        pgm.fit(net, data, **ONE_STEP, **order),
        pgm.fit(net, data, prior="none", restarts=0, **order),
    )
    logs = [model.log_likelihood(data, **order).sum() for model in models]
    assert logs[:2] == pytest.approx([-32369.244981, -23722.471472], abs=1e-5)
    assert logs[2] == pytest.approx(-16781.9915, abs=0.01)


def test_hidden_regimes_are_found_from_random_starts():
    truth = pgm.example("umbrella").with_variable(
        "X", parents=["Rain"], normal={"yes": {"mean": 5, "sd": 1}, "no": {"mean": 0, "sd": 2}}
    )
    data = truth.sample(50, 40, seed=0)[["sequence", "step", "X"]]
    net = pgm.fit([("R[-1]", "R"), ("R", "X")], data, hidden={"R": 2}, continuous=True, **ORDER)
    assert np.allclose(np.diag(net.cpt("R")), 0.7, atol=0.05)
    assert np.allclose(np.sort(net.model.steps[1].node.definition.intercepts), [0, 5], atol=0.2)
    assert net.fit_report.hidden == ("R",)
    assert net.fit_report.log_likelihood == pytest.approx(
        net.log_likelihood(data, **ORDER).sum(), abs=0.01
    )


def test_priors_fixed_tables_and_static_variables():
    net = pgm.example("takeover")
    data = net.sample(5, 30, seed=0)
    fitted = pgm.fit(net, data, prior=net, strength=10, fixed="Device", **ORDER)
    assert fitted.cpt("Device").equals(net.cpt("Device"))
    homebodies = (data["Holder"][::5] == "homebody").sum()
    assert fitted.cpt("Holder").iloc[0, 0] == pytest.approx((8 + homebodies) / 40)
    assert pgm.loads(pgm.dumps(fitted)) == fitted
    data.loc[7, "Holder"] = ({"homebody", "traveller"} - {data["Holder"][7]}).pop()
    with pytest.raises(pgm.DataError, match=r"Row 8 .*static variable changes"):
        pgm.fit(net, data, **ORDER)


@pytest.fixture(scope="module")
def echoes():
    copy = {"states": ["a", "b"], "cpt": {"a": [0.9, 0.1], "b": [0.2, 0.8]}}
    variables = {
        "A": {**copy, "parents": [{"A": -1}], "first": [0.5, 0.5]},
        "B": {**copy, "parents": [{"A": -2}], "first": [0.3, 0.7]},
        "C": {**copy, "parents": ["B"]},
    }
    return pgm.from_dict({"variables": variables}).sample(20, 200, seed=0)


def test_learning_finds_lags_and_obeys_constraints(echoes):
    net = pgm.learn(echoes.sample(frac=1, random_state=0), lags=2, **ORDER)
    assert set(net.graph.edges) == {("A[-1]", "A"), ("A[-2]", "B"), ("B", "C")}
    assert pickle.loads(pickle.dumps(net)).fit_report.to_dict() == net.fit_report.to_dict()
    limits = {"forbidden": [("A[-1]", "A")], "required": [("C[-1]", "B")], "order": ["C", "B"]}
    arcs = set(pgm.learn(echoes, **limits, **ORDER).graph.edges)
    assert ("C[-1]", "B") in arcs
    assert not arcs & {("A[-1]", "A"), ("B", "C")}


@unconverged
def test_parts_give_the_same_answer_or_an_error(echoes, tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    net, data = (
        pgm.learn(echoes, lags=2, **ORDER),
        echoes.assign(A=echoes["A"].mask(echoes["step"] == 3)),
    )
    whole = pgm.fit(net, data, max_iterations=2, **ORDER).cpt("B")
    for at, part in enumerate((data[:1010], data[1010:])):
        part.to_csv(tmp_path / f"{at}.csv", index=False)
    stream, cluster = pgm.scan_table(tmp_path), dd.from_pandas(data, npartitions=4)
    for parts in (stream, cluster):
        assert np.allclose(pgm.fit(net, parts, max_iterations=2, **ORDER).cpt("B"), whole)
    assert pgm.learn(dd.from_pandas(echoes, npartitions=4), lags=2, **ORDER) == net
    expected = net.smooth(data, "B", **ORDER)
    assert np.allclose(net.smooth(cluster, "B", **ORDER).compute(), expected)
    assert np.allclose(pd.concat(net.smooth(stream, "B", **ORDER)), expected)
    shuffled = dd.from_pandas(data[:60], npartitions=7).shuffle(on="sequence")
    assert np.allclose(net.smooth(shuffled, "B", **ORDER).compute().sort_index(), expected[:60])
    with pytest.raises(pgm.DataError, match=r"sequence = \d+ lie in several parts"):
        net.smooth(dd.from_pandas(data, npartitions=3), "B", **ORDER)
    data[:1].to_csv(tmp_path / "2.csv", index=False)
    with pytest.raises(pgm.DataError, match="sequence = 0 lie in several parts"):
        pgm.fit(net, pgm.scan_table(tmp_path), **ORDER)


def test_the_commands(echoes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    echoes.sample(frac=1, random_state=0).to_csv("events.csv", index=False)
    for line in ("learn events.csv --lags 2 -o a.yaml", "fit a.yaml events.csv --step 1 -o b.yaml"):
        result = CliRunner().invoke(main, [*line.split(), "--by", "sequence", "--time", "step"])
        assert result.exit_code == 0, result.output
    assert pgm.load("a.yaml") == pgm.load("b.yaml") == pgm.learn(echoes, lags=2, **ORDER)


def test_updating_equals_one_fit_on_all_the_sequences():
    net = pgm.example("takeover")
    data = net.sample(6, 300, seed=0)
    early, late = data[:900], data[900:]
    whole = pgm.fit(net, data, fixed="Device", **ORDER)
    updated = pgm.update(pgm.fit(net, early, fixed="Device", **ORDER), late, **ORDER)
    assert updated.fit_report.unchanged == ("Device",)
    assert np.allclose(updated.log_likelihood(data, **ORDER), whole.log_likelihood(data, **ORDER))
    with pytest.raises(pgm.NetworkError, match="no counts"):
        pgm.update(net, late, **ORDER)


def test_updating_adds_new_labels_as_states():
    net = pgm.fit([("A[-1]", "A")], pd.DataFrame({"A": list("aab")}), prior="none")
    more = pd.DataFrame({"A": list("bcca")})
    updated = pgm.update(net, more)
    assert updated.fit_report.gained == {"A": ("c",)}
    assert updated.model.steps[0].node.counts.tolist() == [[1, 1, 0], [0, 0, 1], [1, 0, 1]]
    assert updated.model.steps[0].first.counts.tolist() == [[1, 1, 0]]
    with pytest.raises(pgm.DataError, match="new label 'c'"):
        pgm.update(net, more, fixed="A")


@pytest.mark.parametrize("prior", ["bdeu", "none"])
def test_one_long_series_of_numbers_can_be_learned(prior):
    noise, series = np.random.default_rng(0).normal(size=500), [100.0]
    for shock in noise:
        series.append(20 + 0.8 * series[-1] + shock)
    net = pgm.learn(pd.DataFrame({"X": series}), lags=1, continuous=True, prior=prior)
    own, first = (family.node.definition for family in net.model.families)
    assert own.slopes.item() == pytest.approx(np.polyfit(series[:-1], series[1:], 1)[0])
    assert first.intercepts.item() == pytest.approx(100, abs=1)
    assert 0.4 < first.variances.item() / np.var(series) <= 1


def test_a_column_cannot_bear_an_earlier_steps_name(echoes):
    with pytest.raises(pgm.DataError, match="Rename it"):
        pgm.learn(echoes.rename(columns={"B": "A[-1]"}), **ORDER)
