import os
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgm_engine as pgm
from pgm_engine.data.parts import Cluster, Frames
from pgm_engine.learning.discovery import methods, problem
from pgm_engine.rules.prior import EdgePrior
from tests.builders import standard_network
from tests.learning.discovery.reference import (
    all_dags,
    categorical,
    graph_of,
    obeys,
    random_frame,
    scored_dags,
)

METHODS = list(methods.METHODS)
NAMES = list("ABCD")
ARCS = st.permutations(NAMES).map(lambda names: tuple(names[:2]))
CONSTRAINTS = st.fixed_dictionaries(
    {},
    optional={
        "order": st.lists(st.sampled_from(NAMES), unique=True),
        "tiers": st.permutations(NAMES).map(lambda names: [names[:2], names[2:3]]),
        "required": st.lists(ARCS, max_size=2),
        "forbidden": st.lists(ARCS, max_size=3),
        "max_parents": st.integers(0, 3),
    },
)
PAIR = pd.DataFrame([*["tt"] * 9, "tf", *["ft"] * 3, *["ff"] * 7], columns=["AB"]).AB.str.extract(
    "(?P<A>.)(?P<B>.)"
)


def neighbours(arcs):
    for arc in ((a, b) for a in NAMES for b in NAMES if a != b):
        yield arcs ^ {arc}
        if arc in arcs:
            yield arcs ^ {arc, arc[::-1]}


@settings(max_examples=50)
@given(
    seed=st.integers(0, 10_000),
    score=st.sampled_from(["bic", "aic", "bdeu", "k2"]),
    constraints=CONSTRAINTS,
    odds=st.dictionaries(ARCS, st.sampled_from([-70.0, -3.0, 2.0, 90.0]), max_size=3),
)
def test_searches_agree_with_brute_force(seed, score, constraints, odds):
    frame = random_frame(seed, rows=120)
    scores = scored_dags(frame, score, odds, **constraints)
    options = {"score": score, "edge_prior": EdgePrior(odds), **constraints}
    if not scores:
        with pytest.raises(pgm.ConstraintError):
            pgm.search(frame, **options)
        return
    for method, tabu in [("order", 0), ("exact", 0), ("hill_climb", 0), ("hill_climb", 5)]:
        found = pgm.search(frame, method=method, tabu=tabu, **options)
        arcs = frozenset(found.graph.edges)
        assert found.score + found.log_prior == pytest.approx(scores[arcs], abs=1e-7)
        rivals = neighbours(arcs) if method == "hill_climb" else scores
        assert max(scores.get(rival, -np.inf) for rival in rivals) <= scores[arcs] + 1e-7
        assert found.is_optimal == (method != "hill_climb")


@pytest.mark.parametrize("seed", range(6))
def test_the_search_over_orderings_reaches_the_proven_optimum(seed, monkeypatch):
    frame = random_frame(seed, 11, 600)
    constraints = [{}, {"order": list("KCA"), "required": [("B", "J")], "max_parents": 2}][seed % 2]
    proven = pgm.search(frame, method="exact", **constraints)
    monkeypatch.setattr(methods, "_FEW_VARIABLES", 0)
    found = pgm.search(frame, seed=seed, **constraints)
    assert (proven.is_optimal, found.is_optimal) == (True, False)
    assert found.score == pytest.approx(proven.score, abs=1e-6)
    assert obeys(found.graph.edges, **constraints)


def test_tabu_and_orderings_escape_where_climbing_sticks():
    frames = [random_frame(seed, 16, 800) for seed in range(3)]
    climbed, tabu, ordered = (
        np.array([pgm.search(frame, **options).score for frame in frames])
        for options in ({"method": "hill_climb"}, {"method": "hill_climb", "tabu": 20}, {})
    )
    for better in (tabu, ordered):
        assert (better >= climbed - 1e-6).all()
        assert better.sum() > climbed.sum() + 1


def test_a_total_order_finds_parents_that_only_matter_together():
    codes = np.random.default_rng(0).integers(2, size=(30, 400))
    codes[29] = codes[3] ^ codes[7]
    frame = categorical(codes, [2] * 30)
    found = pgm.search(frame, order=list(frame), max_parents=2)
    assert found.is_optimal
    assert set(found.graph.predecessors(frame.columns[29])) == {"D", "H"}


def test_a_total_order_too_large_to_prove_is_searched(monkeypatch):
    frame = random_frame(2, 12, 500)
    proven = pgm.search(frame, order=list(frame))
    monkeypatch.setattr(methods, "_ORDERED_WORK", 1e5)
    found = pgm.search(frame, order=list(frame))
    assert (proven.is_optimal, found.is_optimal) == (True, False)
    assert found.score == pytest.approx(proven.score)


def test_the_reference_counts_dags_rightly():
    dags = all_dags(tuple("ABC"))
    assert (len(dags), sum(obeys(dag, order="CBA") for dag in dags)) == (25, 8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("A", "B")], "forbidden": [("A", "B")]}, "A -> B is both"),
        ({"required": [("A", "B")], "order": list("CBA")}, "A -> B runs against"),
        ({"required": [("A", "D"), ("D", "B")], "order": list("BA")}, "contradict"),
        ({"required": [("A", "B"), ("B", "A")]}, "cycle"),
        ({"required": [("A", "A")]}, "cycle: A -> A"),
        ({"required": [("A", "C"), ("B", "C")], "max_parents": 1}, "'C' has 2 required"),
        ({"order": list("AB"), "tiers": [["B"], ["A"]]}, "contradict"),
        ({"order": list("ABA")}, "'A' more than once"),
        ({"order": "AB"}, "must be a list"),
        ({"tiers": {"A": 2, "B": 1}}, "must be a list, causes first"),
        ({"order": {"A", "B"}}, "a set has no order"),
        ({"tiers": [["a"]]}, "In tiers: .*Did you mean 'A'"),
        ({"forbidden": ("A", "B")}, "pairs, but holds 'A'"),
        ({"max_parents": -1}, "max_parents"),
        ({"start": nx.DiGraph(["AB"]), "forbidden": [("A", "B")]}, "starting graph has the arc"),
        ({"start": nx.DiGraph(["AD", "DB"]), "order": list("BA")}, "starting graph runs against"),
        ({"start": nx.DiGraph(["AB", "CB"]), "max_parents": 1}, "in the starting graph"),
        ({"start": nx.DiGraph(["AB", "BA"])}, "cycle"),
        ({"start": nx.Graph(["AB"])}, "directed"),
        ({"edge_prior": EdgePrior({("A", "Z"): 1})}, "'Z'"),
        ({"edge_prior": EdgePrior({("A", "B"): np.inf})}, "required="),
        ({"max_parent": 2}, "Did you mean 'max_parents'"),
        ({"method": "hillclimb"}, "Did you mean 'hill_climb'"),
        ({"time_limit": -1}, "time_limit"),
        ({"seed": 1.5}, "seed"),
    ],
)
def test_contradictions_and_mistakes_are_errors(options, message):
    with pytest.raises(pgm.PGMError, match=message):
        pgm.search(random_frame(0), **options)


@pytest.mark.parametrize("method", METHODS)
def test_reversal_cannot_reach_a_forbidden_arc(method):
    for arc in [("A", "B"), ("B", "A")]:
        options = {"start": nx.DiGraph([arc]), "forbidden": [arc[::-1]], "score": "k2", "tabu": 3}
        assert list(pgm.search(PAIR, method=method, **options).graph.edges) == [arc]


@pytest.mark.parametrize("method", METHODS)
def test_a_tie_makes_the_earlier_column_the_parent(method):
    for parent, child in ("AB", "BA"):
        found = pgm.search(PAIR[[parent, child]], method=method)
        assert list(found.graph.edges) == [(parent, child)]
        assert found.score == pytest.approx(-27.716015, abs=1e-6)


def test_hash_seed_and_thread_count_change_nothing():
    code = (
        "import pgm_engine as pgm; from tests.learning.discovery.reference import random_frame\n"
        "print(pgm.search(random_frame(4, 20, 50_000), tiers=[{'A', 'B'}, {'C'}], effort=0.3))"
    )
    root = str(Path(__file__).parents[3])
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", code],
            cwd=root,
            env={**os.environ, "PYTHONHASHSEED": number, "NUMBA_NUM_THREADS": number},
        )
        for number in "13"
    }
    assert len(outputs) == 1
    assert b"->" in outputs.pop()


@pytest.mark.parametrize("method", METHODS)
def test_the_time_limit_returns_the_best_so_far(method, monkeypatch):
    frame, constraints = random_frame(1, 15, 300), {"required": [("A", "B")], "max_parents": 2}
    scores = []
    for limit in (0, 6, 30):
        ticks = iter(range(10**6))
        monkeypatch.setattr(problem, "monotonic", ticks.__next__)
        found = pgm.search(frame, method=method, time_limit=limit, **constraints)
        assert obeys(found.graph.edges, **constraints)
        assert not found.is_optimal
        assert found.timed_out or (method, limit) == ("hill_climb", 30)
        scores.append(found.score)
    assert scores[0] < scores[1] < scores[2]


def test_exact_search_refuses_what_it_cannot_finish():
    with pytest.raises(pgm.LimitError, match="at most 26 variables"):
        pgm.search(random_frame(0, 27), method="exact")
    with pytest.raises(pgm.LimitError, match="max_parents"):
        pgm.search(random_frame(0, 26, 2000), method="exact", score="bdeu")


def test_each_arc_has_its_reasons():
    random = np.random.default_rng(1)
    a, b, d, f, g = random.integers(2, size=(5, 500))
    frame = categorical([a, b, a | b, d, d ^ (random.random(500) < 0.1), f, g], [2] * 7)
    prior = EdgePrior({("D", "E"): 2.0}, evidence={frozenset("DE"): ("D=s1 -> E=s1",)})
    found = pgm.search(frame, required=[("G", "F")], edge_prior=prior)
    arcs = found.arcs.set_index(["parent", "child"])
    assert arcs.direction.to_dict() == {
        ("A", "C"): "data",
        ("B", "C"): "data",
        ("D", "E"): "open",
        ("G", "F"): "constraints",
    }
    assert list(arcs.index[arcs.required]) == [("G", "F")]
    assert (arcs.prior["D", "E"], arcs.rules["D", "E"]) == (2, ("D=s1 -> E=s1",))
    assert found.score == pytest.approx(pgm.score(found.graph, frame))
    for arc, gain in arcs.gain.items():
        without = graph_of(frame, set(found.graph.edges) - {arc})
        assert gain == pytest.approx(found.score - pgm.score(without, frame))
    assert "prior +2.0; D=s1 -> E=s1" in str(found)


@pytest.mark.parametrize("method", METHODS)
def test_a_prototype_never_overrides_a_constraint(method):
    prior = EdgePrior({("A", "B"): 99.0, ("B", "A"): 99.0}, nx.DiGraph(["AB", "BC", "DC"]))
    constraints = {"order": list("CB"), "forbidden": [("A", "B")], "max_parents": 1}
    found = pgm.search(random_frame(0), method=method, edge_prior=prior, **constraints)
    assert obeys(found.graph.edges, **constraints)
    assert found.graph.has_edge("B", "A")


@pytest.mark.parametrize("method", METHODS)
def test_lone_and_constant_columns_stay_unlinked(method):
    assert list(pgm.search(PAIR[["A"]], method=method).graph) == ["A"]
    found = pgm.search(PAIR.assign(C="same"), method=method, score="bdeu")
    assert list(nx.isolates(found.graph)) == ["C"]


def test_learn_goes_from_a_raw_table_to_a_network():
    random = np.random.default_rng(0)
    amount = random.normal(size=1000)
    frame = pd.DataFrame(
        {"id": [f"claim-{n}" for n in range(1000)], "amount": amount, "large": amount > 0}
    )
    network = pgm.learn(frame, bins={"amount": [0]})
    assert network.variables == ("amount", "large")
    assert network.query("large", {"amount": 1.5})["True"] > 0.99
    assert list(pgm.search(frame).left_out) == ["id"]
    with pytest.raises(pgm.ConstraintError, match="'id', which is left out"):
        pgm.search(frame, required=[("id", "large")])


def test_ties_fall_alike_in_memory_and_in_parts():
    dask = pytest.importorskip("dask")
    frame = standard_network("child").sample(4000, seed=5).astype(str).iloc[:, 4:14]
    frame["Weight"] = np.random.default_rng(0).normal(size=4000) + (frame["Disease"] == "TGA")
    parts = Frames(frame[:0], Cluster([dask.delayed(frame[:700]), dask.delayed(frame[700:])]))
    with dask.config.set(scheduler="sync"):
        whole, split = (pgm.search(data, max_parents=2).graph.edges for data in (frame, parts))
    assert set(whole) == set(split)
