"""Rules as a prior, on data from a chain beside a variable that stands alone."""

import networkx as nx
import pytest

import pgm_engine as pgm
from tests.builders import network

COPY = [[0.85, 0.15], [0.15, 0.85]]
CHAIN = network(
    {
        "A": ("xy", [], [0.5, 0.5]),
        "B": ("xy", ["A"], COPY),
        "C": ("xy", ["B"], COPY),
        "Alone": ("xy", [], [0.4, 0.6]),
    }
)
ROWS = CHAIN.sample(5000)
RULES = pgm.association_rules(ROWS, min_confidence=0, max_length=2)


def test_only_direct_links_are_favoured_and_in_both_directions():
    prior = pgm.rule_prior(RULES, strength=3)
    assert prior.log_odds == dict.fromkeys(map(tuple, ["AB", "BA", "BC", "CB"]), 3)
    assert nx.is_directed_acyclic_graph(prior.prototype)
    assert set(map(frozenset, prior.prototype.edges)) == {frozenset("AB"), frozenset("BC")}


def test_the_prior_is_reported_apart_from_the_score():
    few = CHAIN.sample(12, seed=5)
    found = pgm.search(few, edge_prior=pgm.rule_prior(RULES, strength=50))
    assert {frozenset("AB"), frozenset("BC")} <= set(map(frozenset, found.graph.edges))
    assert found.log_prior == 100
    assert found.score == pytest.approx(pgm.score(found.graph, few))


def test_a_result_cites_the_rules_behind_an_arc():
    arcs = pgm.search(ROWS, edge_prior=pgm.rule_prior(RULES)).arcs
    assert len(arcs) == 2
    for arc in arcs.itertuples():
        assert f"{arc.parent}=" in arc.rules[0] and f"{arc.child}=" in arc.rules[0]


@pytest.mark.parametrize("method", ["order", "hill_climb", "exact"])
def test_rules_never_override_a_constraint(method):
    options = {"edge_prior": pgm.rule_prior(RULES, 1000), "forbidden": [("A", "B"), ("B", "A")]}
    graph = pgm.search(ROWS, method=method, **options).graph
    assert not graph.to_undirected().has_edge("A", "B")


@pytest.mark.parametrize(
    "arguments", [(ROWS,), (RULES.assign(antecedent=1),), (RULES, -1), (RULES, float("inf"))]
)
def test_bad_input(arguments):
    with pytest.raises(pgm.DataError):
        pgm.rule_prior(*arguments)
