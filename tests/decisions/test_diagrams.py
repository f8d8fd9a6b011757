import json
import math

import networkx as nx
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import pgm_engine as pgm
from pgm_engine.cli import main
from pgm_engine.decisions.diagrams import expectation, reports, totals, what_if
from pgm_engine.model.definitions import NoisyMax
from tests.decisions.diagrams import BruteForce, diagram, observed_chain, pigs, random_diagram

seeds, recalls = st.integers(0, 10**6), st.sampled_from(["full", "arcs"])


def random_givens(made, seed):
    """Some decisions taken, and evidence, a likelihood and an intervention that can precede."""
    rng = np.random.default_rng(seed)
    evidence = {name: "s0" for name in made.decisions if rng.random() < 0.25}
    later = [nx.descendants(made.graph, name) for name in made.decisions if name not in evidence]
    chance = [name for name in made.variables if name[0] == "C"]
    given = {"evidence": evidence, "do": {}, "likelihood": {}}
    for name, draw in zip(chance, rng.random(len(chance)), strict=True):
        is_early = not any(name in names for names in later)
        if draw < 0.1:
            given["do"][name] = "s0"
        elif draw < 0.4 and is_early:
            evidence[name] = "s0"
        elif draw < 0.6 and is_early:
            given["likelihood"][name] = {state: rng.random() for state in made.states(name)}
    return given


@pytest.mark.parametrize("recall", ["full", "arcs"])
def test_the_optimum_is_that_of_brute_force(recall):
    for seed in range(1000):
        made = random_diagram(seed, recall)
        strategy = made.solve()
        assert strategy.is_optimal
        assert strategy.expected_utility == pytest.approx(BruteForce(made).best(), abs=1e-10), seed


@settings(max_examples=40)
@given(seeds, recalls, st.booleans())
def test_policies_earn_what_they_state(seed, recall, on_the_engine):
    made = random_diagram(seed, recall)
    givens = random_givens(made, seed)
    reference = BruteForce(made, **givens)
    with pytest.MonkeyPatch.context() as patch:
        if on_the_engine:
            patch.setattr(expectation, "_DIRECT_PRODUCTS", 0)
            patch.setattr(expectation, "_FEW_UTILITIES", seed % 4)
            patch.setattr(totals, "_MOST_WORK", 10 ** (seed % 5))
            patch.setattr(reports, "_LARGEST_JOINT", 4)
        if not reference.weights.any():
            with pytest.raises(pgm.ImpossibleEvidenceError):
                made.solve(**givens)
            return
        strategy = made.solve(**givens)
        weights, profile = reference.following(strategy), strategy.risk_profile()
        tables = [*map(strategy.policy, strategy.decisions)]
    best = pytest.approx(reference.best(), abs=1e-10)
    assert strategy.expected_utility == best
    assert weights @ reference.total == best
    assert sum(strategy.utilities.values()) == best
    for name in strategy.decisions:
        for choice, found in strategy.choice_utilities(name).items():
            forced = givens | {"do": givens["do"] | {name: choice}}
            assert found == pytest.approx(BruteForce(made, **forced).best(), abs=1e-10)
    for total, probability in profile.items():
        assert probability == pytest.approx(weights @ np.isclose(reference.total, total, 0, 1e-9))
    assert profile.sum() == pytest.approx(1)
    for name, found in strategy.marginals().items():
        assert found["s0"] == pytest.approx(weights @ (reference.codes[name] == 0))
    for table in tables:
        for key, row in table.iterrows():
            here = weights * reference.holds(table.index, key)
            assert row["probability"] == pytest.approx(here.sum())
            means = row.filter(like="utility(").astype(float)
            assert means[f"utility({row['choice']})"] == pytest.approx(means.max())
            assert row["tied"] == (np.isclose(means, means.max(), 0, 1e-9).sum() > 1)
            if here.any():
                assert means.max() == pytest.approx(here @ reference.total / here.sum())


def test_the_pigs_and_signalling():
    assert pigs(4, "arcs").solve().expected_utility == pytest.approx(726.8121)
    assert pigs(4, "arcs").solve(recall="full").expected_utility == pytest.approx(729.225)
    signalling = {
        "Coin": (2, [], [0.5, 0.5]),
        "D1": (2, ["Coin"], None),
        "D2": (2, ["D1"], None),
        "U": (0, ["Coin", "D2"], [1, 0, 0, 1]),
    }
    assert diagram(signalling, "arcs").solve().expected_utility == pytest.approx(1)


def test_a_search_that_is_too_large_is_refused_unless_a_local_optimum_will_do():
    with pytest.raises(pgm.LimitError, match="local=True"):
        pigs(30, "arcs").solve()
    with pytest.raises(pgm.LimitError, match="memory_limit"):
        pigs(30, "full").solve(local=True)
    signs = {f"X{at}": (2, ["C"], [[0.3, 0.7], [0.6, 0.4]]) for at in range(40)}
    specs = {"C": (2, [], [0.5, 0.5]), **signs, "D": (2, [*signs], None)}
    with pytest.raises(pgm.LimitError, match="memory_limit"):
        diagram(specs | {"U": (0, ["C", "D"], [1, 0, 0, 1])}, "arcs").solve(local=True)
    assert pigs(4, "arcs").solve(local=True).is_optimal
    local = pigs(9, "arcs").solve(local=True, memory_limit="1 MB")
    assert not local.is_optimal
    assert "local optimum" in repr(local)
    assert local.expected_utility <= pigs(9, "arcs").solve().expected_utility + 1e-9
    for name in local.decisions:
        table = local.policy(name)
        assert table.filter(like="utility(").max(axis=1) @ table["probability"] == pytest.approx(
            local.expected_utility
        )


@pytest.mark.parametrize("weather", [False, True])
def test_a_long_chain_agrees_with_backward_induction(weather):
    made, value = observed_chain(200, weather=weather), np.zeros(3)
    for at in reversed(range(200)):
        future = (made.model.node(f"S{at + 1}").table @ value).reshape(3, -1)
        value = (made.model.node(f"U{at}").definition.values.reshape(3, 2) + future).max(axis=1)
    strategy = made.solve()
    assert strategy.expected_utility == pytest.approx(made.model.node("S0").table[0] @ value)
    assert strategy.policy("D150").index.names == ["S150"]


def test_utilities_that_tie_all_variables_together_are_summed_apart():
    specs = {f"C{at}": (2, [], [0.25, 0.75]) for at in range(28)}
    pairs = [[f"C{one}", f"C{other}"] for one in range(28) for other in range(one)]
    specs |= {f"U{at}": (0, pair, [16, 0, 0, 0]) for at, pair in enumerate(pairs)}
    strategy = diagram(specs | {"D": (2, [], None), "Cost": (0, ["D"], [-3, 2])}).solve()
    assert strategy.expected_utility == pytest.approx(len(pairs) + 2)
    assert strategy.policy("D")["utility(s0)"].item() == pytest.approx(len(pairs) - 3)


def test_the_oil_wildcatter(tmp_path):
    oil = pgm.example("oil_wildcatter")
    strategy = oil.solve()
    assert strategy.expected_utility == pytest.approx(22.5)
    assert strategy.choice_utilities("Test") == pytest.approx({"yes": 22.5, "no": 20})
    drill = strategy.policy("Drill")
    assert drill["choice"].tolist() == ["yes", "yes", "no", "yes"]
    assert drill["utility(yes)"].tolist() == pytest.approx([77.5, 160 / 7, -1660 / 41, 20])
    profile = {-80: 0.2, -10: 0.41, 40: 0.21, 190: 0.18}
    assert strategy.risk_profile().to_dict() == pytest.approx(profile)
    assert strategy.network.query("Payoff")[200] == pytest.approx(0.18)
    assert oil.solve({"Test": "yes", "Result": "closed"}).expected_utility == pytest.approx(77.5)
    assert oil.value_of_information() == pytest.approx(55 - 22.5)
    assert oil.value_of_information("Oil", {"Test": "no"}) == pytest.approx(35)
    assert strategy.ranges("Cost").loc["yes"].tolist() == pytest.approx([-10, -12.5, math.inf])
    strategy.draw(tmp_path / "tree.svg")
    assert "closed (0.24)" in (tmp_path / "tree.svg").read_text(encoding="utf-8")


def test_faulty_questions_name_their_cause():
    oil = pgm.example("oil_wildcatter")
    with pytest.raises(pgm.DataError, match="depends on the decision 'Test'"):
        oil.solve({"Result": "open"})
    with pytest.raises(pgm.DataError, match="'Cost' is a utility"):
        oil.solve({"Cost": -10})
    with pytest.raises(pgm.DataError, match="one choice"):
        oil.solve({"Test": ["yes", "no"]})
    with pytest.raises(pgm.ImpossibleEvidenceError):
        oil.solve({"Test": "no", "Result": "open"})
    with pytest.raises(pgm.DataError, match="already taken"):
        oil.solve({"Test": "no"}).policy("Test")
    with pytest.raises(pgm.DataError, match="'Result' cannot be known before"):
        oil.value_of_information("Result")
    apart = diagram({"A": (2, [], None), "B": (2, [], None), "U": (0, ["A", "B"], [1, 0, 0, 2])})
    with pytest.raises(pgm.NetworkError, match="between 'A', 'B'"):
        apart.solve()
    assert apart.solve(recall="arcs").expected_utility == 2


@settings(max_examples=15)
@given(seeds, recalls)
def test_the_strategy_is_best_just_within_each_range_and_not_beyond(seed, recall):
    made = random_diagram(seed, recall)
    givens = random_givens(made, seed)
    if not BruteForce(made, **givens).weights.any():
        return
    strategy = made.solve(**givens)

    def regret(node, entry, value):
        moved = made.from_model(made.model.with_nodes([what_if._moved(node, entry, value)]))
        reference = BruteForce(moved, **givens)
        weights = reference.weights
        for name in strategy.decisions:
            policy = strategy.network.model.node(name)
            rows = reference.rows(policy.parent_names)
            weights = weights * policy.table[rows, reference.codes[name]]
        return reference.best() - weights @ reference.total / weights.sum()

    for name in ("U0", min(made.variables)):
        node, limits = made.model.node(name), (-math.inf, math.inf) if name == "U0" else (0, 1)
        for entry, (value, *ends) in enumerate(strategy.ranges(name).to_numpy()[:4]):
            for end, limit in zip(ends, limits, strict=True):
                if len(node.variable.states) != 1:
                    assert regret(node, entry, value + 0.999 * np.clip(end - value, -99, 99)) < 1e-9
                    if abs(end - limit if end != limit else 0) > 1e-9:
                        beyond = end + 0.01 * np.clip(limit - end, -1, 1)
                        assert regret(node, entry, beyond) > 1e-13


def test_a_noisy_node_of_many_causes_is_not_expanded():
    specs = {f"C{at}": (2, [], [0.1, 0.9]) for at in range(60)}
    specs |= {"E": (2, [], [0.5, 0.5]), "D": (2, ["C0"], None), "U": (0, ["D", "E"], [1, 0, 0, 19])}
    model = diagram(specs).model
    noisy = NoisyMax((1, 0), (np.array([[0.5, 0.5], [0, 1]]),) * 60, np.array([0.01, 0.99]))
    effect = type(model.nodes[0])(model.variable("E"), model.variables[:60], noisy)
    made = pgm.InfluenceDiagram.from_model(model.with_nodes([effect]))
    absent = 0.99 * 0.95**59 * np.array([0.5, 1])
    wanted = np.maximum(1 - absent, 19 * absent) @ [0.1, 0.9]
    assert made.solve().expected_utility == pytest.approx(wanted)


def test_improbable_evidence_and_huge_penalties_keep_their_digits():
    signs = {f"X{at}": (2, ["C"], [[1e-40, 1], [3e-40, 1]]) for at in range(10)}
    specs = {"C": (2, [], [0.5, 0.5]), "D": (3, [], None)} | signs
    made = diagram(specs | {"U": (0, ["C", "D"], [1, 0, -1e15, 0, 1e-6, -1e15])})
    strategy = made.solve(dict.fromkeys(signs, "s0"))
    assert strategy.expected_utility == pytest.approx(1 / (1 + 3**10), rel=1e-9)
    assert not strategy.policy("D")["tied"].any()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_public_diagrams(public_data):
    folder = public_data / "decisions"
    for name, wanted in json.loads((folder / "expected.json").read_text()).items():
        made = pgm.load(folder / name)
        for recall, key in {"full": "perfect_recall", "arcs": "arcs_as_drawn"}.items():
            if wanted[key] is not None:
                found = made.solve(recall=recall).expected_utility
                assert found == pytest.approx(wanted[key], rel=1e-6), name
    names = ["agrum_credit_diagram.xml", "genie_team.xdsl", "genie_large_diagram.xdsl"]
    for name in names:
        strategy = pgm.load(public_data / "users" / "networks" / name).solve()
        profile = strategy.risk_profile()
        assert profile @ profile.index == pytest.approx(strategy.expected_utility)
        assert isinstance(strategy.network, pgm.BayesianNetwork)


def test_the_command(tmp_path):
    pgm.save(pgm.example("oil_wildcatter"), path := tmp_path / "oil.yaml")
    record = json.loads(CliRunner().invoke(main, ["solve", str(path), "--json"]).stdout)
    assert record["expected_utility"] == pytest.approx(22.5)
    assert record["policies"]["Drill"][2]["given"] == {"Test": "yes", "Result": "diffuse"}
    assert record["policies"]["Test"][0]["given"] == {}
    assert "utility 20," in CliRunner().invoke(main, ["solve", str(path), "-e", "Test=no"]).stdout
