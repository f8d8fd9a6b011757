"""What all learning functions share, from Python and from the command line."""

import inspect
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import pgm_engine as pgm
from pgm_engine.cli import main
from pgm_engine.learning.options import ConvergenceWarning, LearningOptions, SearchOptions
from tests.builders import binary
from tests.learning.gaussians import linear_rows

NET = binary(A=0.4, B=(["A"], [0.9, 0.2]), C=(["B"], [0.8, 0.1]))
DATA = NET.sample(300, seed=0)


@pytest.mark.parametrize("name", ["fit", "update", "score", "search", "learn", "sample_structures"])
def test_help_shows_every_option(name):
    function = getattr(pgm, name)
    kind = LearningOptions if name in ("fit", "update", "score") else SearchOptions
    assert set(kind.__annotations__) < set(inspect.signature(function).parameters)
    assert all(option in function.__doc__ for option in kind.__annotations__)


def test_every_form_of_graph_is_taken():
    found = pgm.search(DATA, order=list("ABC"))
    for graph in (NET, found, NET.graph, list(NET.graph.edges)):
        assert pgm.score(graph, DATA) == pytest.approx(found.score)
        assert pgm.fit(graph, DATA) == pgm.fit(NET, DATA)
        assert set(pgm.search(DATA, start=graph, required=graph).graph.edges) == set(
            NET.graph.edges
        )


def test_results_are_plain_values_and_survive_pickling():
    report = pgm.learn(DATA.assign(Id=[f"claim-{n}" for n in range(300)])).fit_report
    values = json.loads(json.dumps(report.to_dict()))
    assert (list(values["left_out"]), len(values["search"]["arcs"])) == (["Id"], 2)
    again = pickle.loads(pickle.dumps(pgm.BayesianNetwork.from_model(NET.model, report))).fit_report
    assert (again.to_dict(), str(again.search)) == (values, str(report.search))
    sample = json.loads(json.dumps(pgm.sample_structures(DATA, order=list("ABC")).to_dict()))
    assert (sample["edge_probabilities"]["A"]["B"], sample["consensus"][0]) == (1, ["A", "B"])


@pytest.mark.parametrize(
    "function", [pgm.learn, pgm.search, lambda *a, **k: pgm.score(NET, *a, **k)]
)
def test_the_advice_on_iterations_can_be_followed(function):
    gappy = DATA.mask(np.random.default_rng(0).random(DATA.shape) < 0.3)
    with pytest.warns(ConvergenceWarning, match="Raise max_iterations") as caught:
        function(gappy, max_iterations=2)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "C"}, "binning="),
        ({"ess": 5, "prior": "uniform"}, "ess= belongs"),
        ({"effort": 2, "method": "hill_climb"}, "effort= scales"),
        ({"strength": 2}, "A network as prior="),
        ({"fixed": "B"}, "network given as prior="),
        ({"weights": np.full(300, 1 / 300)}, "weights are counts"),
    ],
)
def test_an_option_acts_or_is_an_error(options, message):
    with pytest.raises(pgm.PGMError, match=message):
        pgm.learn(DATA, **options)


def test_ess_acts_through_the_prior_alone():
    assert pgm.learn(DATA, ess=50).counts("A").sum(axis=None) == pytest.approx(350)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pgm.save(NET, "net.yaml")
    DATA.to_csv("rows.csv", index=False)

    def run(line):
        result = CliRunner().invoke(main, line.split())
        return pgm.loads(result.stdout) if result.exit_code == 0 else result.output

    return run


def test_experts_on_the_command_line(command):
    expected = pgm.fit(NET, DATA, prior=NET, strength={"A": 5, "B": 70, "C": 5}, fixed="C")
    options = "--strength 5 --strength B=70 --fixed C"
    assert command(f"fit net.yaml rows.csv {options}") == expected
    assert command(f"learn rows.csv --order A,B,C --prior net.yaml {options}") == expected
    assert "needs a network" in command("learn rows.csv --strength 5")
    assert "a network's file" in command("learn rows.csv --prior bde")
    assert "without --ess" in command("fit net.yaml rows.csv --update --ess 2")
    assert "--binning mdl" in command("learn rows.csv --target C")


def test_numbers_and_experiments_on_the_command_line(command):
    _, data = linear_rows({"X": (9, {}, 1), "Y": (0, {"X": 1}, 1)}, 100)
    data.assign(Set=["", "Y"] * 50).to_csv("numbers.csv", index=False)
    Path("arcs.txt").write_text("X -> Y")
    learned = command("learn numbers.csv --continuous --log-scale X --intervened Set --penalty 2")
    assert {one.name: one.scale for one in learned.model.variables} == {"X": "log", "Y": "linear"}
    fitted = command("fit arcs.txt numbers.csv --continuous Y")
    assert [one.scale for one in fitted.model.variables] == [None, "linear"]
    Path("arcs.txt").write_text("dag { X [exposure] X -> Y }")
    assert command("fit arcs.txt numbers.csv --continuous Y") == fitted


def test_numbers_name_variables_in_options_as_in_graphs():
    data = pgm.example("asia").sample(50)[["smoke", "lung"]].set_axis([0, 1], axis=1)
    net = pgm.fit([(9, 0), (9, 1)], data, hidden={9: 2}, restarts=1, tolerance=1e-3)
    assert pgm.fit(net, data, fixed=[0], tolerance=1e-3).fit_report.unchanged == ("0",)


def test_many_graphs_stand_for_their_consensus():
    data = pgm.example("asia").sample(300)
    found = pgm.bootstrap(data, 3, method="hill_climb")
    assert set(pgm.fit(found, data).graph.edges) == set(found.consensus.edges) != set()
