"""On a cluster of two worker processes, results equal those in memory."""

import os
import signal
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from dask.distributed import Client, LocalCluster

import pgm_engine as pgm
from pgm_engine.classify.bayes import classifier as naive_bayes
from pgm_engine.cli import main
from pgm_engine.data.preparation import prepare_any
from tests.builders import standard_network

NET = standard_network("child")
pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as client:
        yield client


def both(frame):
    """Sorted, so that partitions lack states; and one of them is empty."""
    frame = frame.sort_values("Disease", kind="stable", ignore_index=True)
    ends = [(0, 700), (700, 700), (700, 2500), (2500, None)]
    return frame, dd.from_map(lambda end: frame.iloc[slice(*end)], ends, meta=frame[:0])


@pytest.fixture(scope="module")
def complete(client):
    frame = NET.sample(4000, seed=0).astype(str).iloc[:, 4:14]
    noise = np.random.default_rng(0).normal(size=len(frame))
    return both(frame.assign(Weight=noise + (frame["Disease"] == "TGA")))


@pytest.fixture(scope="module")
def gappy(client):
    frame = NET.sample(4000, seed=0).astype(str)
    return both(frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1))


def assert_same_counts(first, second):
    assert first.variables == second.variables
    for name in first.variables:
        pd.testing.assert_frame_equal(first.counts(name), second.counts(name), rtol=1e-6)


def test_fitting_with_em(gappy):
    assert_same_counts(*(pgm.fit(NET.graph, data) for data in gappy))
    ours, theirs = (pgm.score(NET, data) for data in gappy)
    assert ours == pytest.approx(theirs, rel=1e-9)


@pytest.mark.parametrize("method", ["hill_climb", "order"])
def test_learning(complete, method):
    local, spread = (pgm.learn(data, method=method, max_parents=2) for data in complete)
    assert spread == local
    assert spread.fit_report.search.score == pytest.approx(local.fit_report.search.score, rel=1e-12)


def test_a_search_with_gaps_says_when_it_takes_a_sample(gappy, monkeypatch):
    local, spread = (pgm.search(data, method="hill_climb") for data in gappy)
    assert list(spread.graph.edges) == list(local.graph.edges)
    monkeypatch.setattr("pgm_engine.learning.discovery.missing.GATHERED_CELLS", 40_000)
    with pytest.warns(UserWarning, match="random .* of its 4,000 rows"):
        pgm.search(gappy[1], method="hill_climb")


def test_scoring_and_deciding(gappy):
    local, spread = (NET.predict_proba(data, "Sick") for data in gappy)
    pd.testing.assert_frame_equal(spread.compute(), local)
    pd.testing.assert_series_equal(
        NET.log_likelihood(gappy[1]).compute(), NET.log_likelihood(gappy[0])
    )
    loss = {"treat": {"yes": 0, "no": 1}, "wait": {"yes": 3, "no": 0}}
    decided = pgm.decide(spread, loss).compute()
    pd.testing.assert_frame_equal(decided, pgm.decide(local, loss).to_frame())
    with pytest.raises(pgm.DataError, match="in memory"):
        pgm.decide(spread, loss, capacity={"treat": 5})


def test_an_error_names_the_partition(gappy):
    frame = gappy[0].copy()
    frame.loc[2502, "Sick"] = "maybe"
    with pytest.raises(
        pgm.DataError, match=r"Partition 3, row 2,503 \(index 2502\), column 'Sick'"
    ):
        pgm.fit(NET, both(frame)[1])


def test_information(gappy):
    local, spread = gappy
    assert pgm.mutual_information(spread, "Sick", "Age", given="Disease") == pytest.approx(
        pgm.mutual_information(local, "Sick", "Age", given="Disease")
    )
    pd.testing.assert_frame_equal(*map(pgm.mutual_information_matrix, gappy))
    assert pgm.kl_divergence(spread, local, ["Sick", "Age"]) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    "options", [{"min_support": 0.15, "drop_redundant": True}, {"consequent": "Disease=TAPVD"}]
)
def test_rules(complete, options):
    local, spread = (pgm.association_rules(data, **options) for data in complete)
    assert len(local) > 20
    pd.testing.assert_frame_equal(spread, local)


@pytest.mark.parametrize("sampled_rows", [100, 10_000])
def test_naive_bayes(complete, sampled_rows, monkeypatch):
    monkeypatch.setattr(naive_bayes, "SAMPLED_ROWS", sampled_rows)
    local, spread = (pgm.NaiveBayes({"Weight": "gaussian"}).fit(X, "Disease") for X in complete)
    predicted = spread.predict_proba(complete[1]).compute()
    np.testing.assert_allclose(predicted, local.predict_proba(complete[0]), rtol=1e-9)


def test_commands_take_a_scheduler(client, gappy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pgm.save(NET, "net.yaml")
    Path("rows").mkdir()
    gappy[0][:1000].to_parquet("rows/1.parquet")
    gappy[0][1000:].to_csv("rows/2.csv", index=False)
    for name, options in (("a", []), ("b", ["--scheduler", client.scheduler.address])):
        for command in (f"fit -o {name}.yaml", f"predict --target Sick -o {name}.csv"):
            result = CliRunner().invoke(main, [*command.split(), "net.yaml", "rows", *options])
            assert result.exit_code == 0, result.output
    assert_same_counts(pgm.load("a.yaml"), pgm.load("b.yaml"))
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()


def test_a_worker_may_be_killed_between_passes(client, gappy, monkeypatch):
    from pgm_engine.learning.parameters.estimation import Estimation

    expected, steps, step = pgm.fit(NET, gappy[0]), [], Estimation._step
    victim = next(iter(client.run(os.getpid).values()))

    def interrupted(self, tables):
        steps.append(tables)
        if len(steps) == 3:
            os.kill(victim, signal.SIGKILL)
        return step(self, tables)

    monkeypatch.setattr(Estimation, "_step", interrupted)
    assert_same_counts(pgm.fit(NET, gappy[1]), expected)
    assert len(steps) > 3
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()


def test_encoded_partitions_stay_on_the_workers(client, complete):
    table = prepare_any(complete[1]).kept()
    assert table.row_count == 4000
    held = {key for keys in client.has_what().values() for key in keys}
    assert {part.key for part in table.blocks.delayed} <= held
