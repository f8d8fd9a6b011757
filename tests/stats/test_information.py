import itertools
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import mutual_info_score, normalized_mutual_info_score

import pgm_engine as pgm
from tests.builders import binary, network, random_network

CASES = pd.DataFrame({"X": list("0001"), "Y": list("0011")})
NETWORK = network({"X": ("01", [], [0.75, 0.25]), "Y": ("01", ["X"], [[2 / 3, 1 / 3], [0, 1]])})
SERIES = CASES.value_counts(normalize=True)


def full_joint(net, evidence=()):
    """By the chain rule, as a mapping from sets of (name, state) pairs."""
    nodes, joint = net.model.nodes, {}
    for codes in itertools.product(*(range(len(node.variable.states)) for node in nodes)):
        case = {node.name: code for node, code in zip(nodes, codes, strict=True)}
        probability = 1.0
        for node in nodes:
            family = (*node.parents, node.variable)
            table = node.table.reshape([len(member.states) for member in family])
            probability *= table[tuple(case[member.name] for member in family)]
        key = frozenset((name, net.states(name)[code]) for name, code in case.items())
        if key >= set(dict(evidence).items()):
            joint[key] = probability
    return {key: value / sum(joint.values()) for key, value in joint.items()}


def bits(joint, names):
    marginal = Counter()
    for key, probability in joint.items():
        marginal[frozenset(pair for pair in key if pair[0] in names)] += probability
    return -sum(p * math.log2(p) for p in marginal.values() if p)


@pytest.mark.parametrize("source", [CASES, NETWORK, SERIES], ids=["data", "network", "series"])
def test_the_worked_example(source):
    found = [
        pgm.entropy(source, ["X", "Y"]),
        pgm.entropy(source, "X"),
        pgm.entropy(source, "Y"),
        pgm.entropy(source, "X", given="Y"),
        pgm.entropy(source, "Y", given="X"),
        pgm.mutual_information(source, "X", "Y"),
        pgm.entropic_distance(source, "X", "Y"),
    ]
    assert found == pytest.approx([1.5, 0.811278, 1, 0.5, 0.688722, 0.311278, 1.188722], abs=1e-6)
    matrix = pgm.mutual_information_matrix(source).loc[["X", "Y"], ["X", "Y"]]
    np.testing.assert_allclose(matrix, [[0.811278, 0.311278], [0.311278, 1]], atol=1e-6)


def test_arrays_mappings_and_answers():
    assert pgm.mutual_information([[0.5, 0.25], [0, 0.25]], 0, 1) == pytest.approx(
        0.311278, abs=1e-6
    )
    assert pgm.entropy({("a", "x"): 0.5, ("b", "x"): 0.5}, 1) == 0
    assert pgm.entropy({"a": 0.5, "b": 0.5, "c": 0}, base=math.e) == pytest.approx(math.log(2))
    assert pgm.entropy(NETWORK.query(["Y", "X"]), "X", given="Y") == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("kind", "order", "expected"),
    [
        ("renyi", 0, math.log2(3)),
        ("renyi", 0.5, 2 * math.log2(1 + 0.5**0.5)),
        ("renyi", 1, 1.5),
        ("renyi", 1 + 1e-13, 1.5),
        ("renyi", 2, -math.log2(0.375)),
        ("renyi", 5000, 5000 / 4999),
        ("renyi", math.inf, 1),
        ("tsallis", 0, 2),
        ("tsallis", 1, 1.5 * math.log(2)),
        ("tsallis", 1 - 1e-13, 1.5 * math.log(2)),
        ("tsallis", 2, 0.625),
    ],
)
def test_other_entropies(kind, order, expected):
    assert pgm.entropy([0.5, 0.25, 0, 0.25], kind=kind, order=order) == pytest.approx(expected)


def test_divergence_aligns_by_label():
    even, skewed = {"a": 0.5, "b": 0.5}, pd.Series({"b": 0.25, "a": 0.75})
    assert pgm.kl_divergence(even, skewed) == pytest.approx(0.207519, abs=1e-6)
    assert pgm.kl_divergence(skewed, even) == pytest.approx(0.188722, abs=1e-6)
    assert pgm.kl_divergence({"a": 0.75, "b": 0.25}, skewed) == 0
    assert pgm.kl_divergence(NETWORK.query(["Y", "X"]), NETWORK.query(["X", "Y"])) == pytest.approx(
        0
    )
    assert pgm.kl_divergence([0.5, 0.5], [1, 0]) == math.inf
    assert pgm.kl_divergence([1, 0], [0.5, 0.5]) == 1


def test_divergence_of_data():
    assert pgm.kl_divergence(CASES, NETWORK) == pytest.approx(0, abs=1e-12)
    assert pgm.kl_divergence(NETWORK, CASES[:2], "X") == math.inf
    assert pgm.kl_divergence(CASES[2:], CASES, "X") == pytest.approx(0.207519, abs=1e-6)
    assert pgm.kl_divergence(CASES[3:], CASES, ["X", "Y"]) == 2


def test_a_constant_shares_exactly_nothing():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"A": rng.choice(list("abcdefg"), 999), "K": "k", "w": rng.random(999)})
    for options in ({}, {"weights": "w"}):
        assert pgm.mutual_information(data, "A", "K", **options) == 0
        assert pgm.mutual_information(data, "K", "A", **options) == 0
        for names in (["A", "K"], ["K", "A"]):
            assert pgm.mutual_information_matrix(data, names, **options).loc["A", "K"] == 0
    assert pgm.mutual_information(data, "K", "K", normalised=True) == 0
    assert pgm.entropic_distance(data, "K", "K", normalised=True) == 0


def test_huge_counts_do_not_overflow():
    counted = CASES.assign(n=4 * 10**18)
    assert pgm.mutual_information(counted, "X", "Y", weights="n") == pytest.approx(
        0.311278, abs=1e-6
    )
    matrix = pgm.mutual_information_matrix(counted, weights="n")
    assert matrix.loc["X", "Y"] == pytest.approx(0.311278, abs=1e-6)


def test_all_pairs_agree_with_scikit_learn_on_the_rows_that_have_both():
    rng = np.random.default_rng(0)
    hidden, sizes = rng.integers(0, 10**6, 6000), [2, 3, 12, 20, 70, 900]
    data = pd.DataFrame({f"C{n}": (hidden + rng.integers(0, 2, 6000)) % n for n in sizes})
    data = data.map("s{}".format).mask(rng.random(data.shape) < 0.1)
    matrix = pgm.mutual_information_matrix(data, data.columns, base=math.e)
    for first, second in itertools.combinations_with_replacement(data, 2):
        both = data.dropna(subset=[first, second])
        expected = pytest.approx(mutual_info_score(both[first], both[second]), abs=1e-12)
        assert matrix.loc[second, first] == expected
        assert pgm.mutual_information(data, first, second, base=math.e) == expected
    full = data.dropna()
    assert pgm.mutual_information(full, "C12", "C20", normalised=True) == pytest.approx(
        normalized_mutual_info_score(full.C12, full.C20)
    )


def test_all_pairs_say_which_columns_were_left_out():
    data = pd.concat([CASES] * 100).assign(Ticket=[f"T{n}" for n in range(400)])
    matrix = pgm.mutual_information_matrix(data)
    assert (list(matrix), list(matrix.attrs["left_out"])) == (["X", "Y"], ["Ticket"])


def test_the_joint_of_many_columns_takes_no_more_room_than_the_rows():
    data = pd.DataFrame(np.random.default_rng(0).choice(["a", "b"], (64, 100))).rename(columns=str)
    assert pgm.entropy(data, data.columns) == pytest.approx(6)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.booleans())
def test_networks_agree_with_their_full_joint(seed, observe):
    net = random_network(seed, 5, zeros=0.3)
    likeliest = dict(max((joint := full_joint(net)), key=joint.get))
    evidence = {"V4": likeliest["V4"]} if observe else {}
    joint = full_joint(net, evidence)
    assert pgm.entropy(net, evidence=evidence) == pytest.approx(
        bits(joint, net.variables), abs=1e-9
    )
    x, y, z = ["V0", "V1"], ["V2"], ["V3"]
    expected = bits(joint, x + z) + bits(joint, y + z) - bits(joint, x + y + z) - bits(joint, z)
    found = pgm.mutual_information(net, x, y, given=z, evidence=evidence)
    assert found == pytest.approx(expected, abs=1e-9)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([{}, {"V3": "s0"}]))
def test_divergence_between_networks_with_other_arcs(seed, evidence):
    p, q = (random_network(seed + step, 5, max_states=2, min_states=2) for step in (0, 1))
    first, second = full_joint(p, evidence), full_joint(q, evidence)
    expected = sum(value * math.log2(value / second[key]) for key, value in first.items())
    assert pgm.kl_divergence(p, q, evidence=evidence) == pytest.approx(expected)
    assert pgm.kl_divergence(p, q, p.variables, evidence=evidence) == pytest.approx(expected)


def test_divergence_between_networks_goes_by_label_and_heeds_zeros():
    flipped = network({"A": ("ft", [], [0.7, 0.3])})
    assert pgm.kl_divergence(binary(A=0.3), flipped) == pytest.approx(0, abs=1e-12)
    assert pgm.kl_divergence(flipped, binary(A=1)) == math.inf
    with pytest.raises(pgm.ImpossibleEvidenceError):
        pgm.kl_divergence(flipped, binary(A=1), evidence={"A": "f"})
    with pytest.raises(pgm.ImpossibleEvidenceError):
        pgm.entropy(binary(A=1), evidence={"A": "f"})


def test_the_entropy_of_a_long_chain_needs_no_joint():
    chain = binary(V0=0.5, **{f"V{n + 1}": ([f"V{n}"], [0.75, 0.25]) for n in range(200)})
    assert pgm.entropy(chain) == pytest.approx(1 + 200 * (2 - 0.75 * math.log2(3)))


def test_a_roots_prior_cancels_only_if_it_is_observed():
    for prior, expected in ((0.5, 100 / 289), (0.9, 500 / 761)):
        net = binary(F=0.1, S=prior, J=(["F", "S"], [0.5, 0.5, 0.01, 0.2]))
        assert net.query("F", {"J": "t", "S": "t"})["t"] == pytest.approx(50 / 59)
        assert net.query("F", {"J": "t"})["t"] == pytest.approx(expected)
    assert pgm.example("divergent").free_parameters == 5


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: pgm.entropy([3, 1]), "sum to 4"),
        (lambda: pgm.entropy([]), "sum to 0"),
        (lambda: pgm.entropy([1.5, -0.5]), "not negative"),
        (lambda: pgm.entropy([math.nan, 1]), "finite"),
        (lambda: pgm.entropy(CASES["X"]), "name the column"),
        (lambda: pgm.entropy(CASES), "name the columns"),
        (lambda: pgm.entropy(CASES, "Z"), "no column 'Z'"),
        (lambda: pgm.entropy(SERIES, "Z"), "Unknown variable 'Z'"),
        (lambda: pgm.entropy(CASES, "X", evidence={"Y": 1}), "needs a network"),
        (lambda: pgm.entropy(NETWORK, "X", given={"Y": 1}), "use evidence="),
        (lambda: pgm.entropy(NETWORK, weights="n"), "DataFrame only"),
        (lambda: pgm.entropy(NETWORK, bass=2), "Unknown option"),
        (lambda: pgm.entropy([1], base=1), "base"),
        (lambda: pgm.entropy([1], order=2), "needs kind"),
        (lambda: pgm.entropy([1], kind="renyi"), "order= must be a number"),
        (lambda: pgm.entropy(CASES, "X", given="Y", kind="renyi", order=2), "needs Shannon"),
        (lambda: pgm.kl_divergence({"a": 1}, {"b": 1}), "same states"),
        (lambda: pgm.kl_divergence([1, 0], [1, 0, 0]), "same states"),
        (lambda: pgm.kl_divergence({"a": 1}, [1]), "has none"),
        (lambda: pgm.kl_divergence(NETWORK, binary(X=0.5)), "Only one of the networks has 'Y'"),
        (
            lambda: pgm.mutual_information_matrix(
                pd.DataFrame({"A": ["a", None], "B": [None, "b"]})
            ),
            "No row",
        ),
    ],
)
def test_bad_input(attempt, words):
    with pytest.raises(pgm.PGMError, match=words):
        attempt()


def test_entropy_is_the_same_one_family_at_a_time(monkeypatch):
    net, evidence = pgm.example("asia"), {"xray": "yes", "smoke": "no"}
    expected = pgm.entropy(net.query(list(net.variables), evidence))
    monkeypatch.setattr("pgm_engine.inference.exact.WORTH_GROUPING", 0)
    assert pgm.entropy(net, evidence=evidence) == pytest.approx(expected)


def test_a_noisy_node_that_two_networks_share_is_not_written_out():
    def made(first):
        causes = {f"c{at}": {"states": ["y", "n"], "cpt": [0.1, 0.9]} for at in range(60)}
        causes["c0"]["cpt"] = first
        noisy = {"effect": "y", "leak": 0.01, "causes": {name: {"y": 0.5} for name in causes}}
        return pgm.from_dict(
            {"variables": causes | {"E": {"states": ["y", "n"], "noisy_or": noisy}}}
        )

    found = pgm.kl_divergence(made([0.5, 0.5]), made([0.25, 0.75]))
    assert found == pytest.approx(0.5 * math.log2(2) + 0.5 * math.log2(2 / 3))


def noisy_max(seed, leak):
    """Three causes that depend on each other, with their states in an order of the seed's."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(["y", "n"]).tolist()
    chain = {"a": [], "b": ["a"], "c": ["b"]}
    causes = {
        name: {"states": order, "parents": above, "cpt": lambda *_: rng.dirichlet([2, 2]).tolist()}
        for name, above in chain.items()
    }
    effects = {name: {"y": rng.dirichlet([1, 1, 1]).tolist()} for name in chain}
    noisy = {
        "levels": ["none", "mild", "bad"],
        "leak": [1 - 2 * leak, leak, leak],
        "causes": effects,
    }
    return pgm.from_dict(
        {"variables": causes | {"E": {"states": ["none", "mild", "bad"], "noisy_max": noisy}}}
    )


@pytest.mark.parametrize("leaks", [(0.1, 0.2), (1e-9, 1e-30), (0, 0.01), (0.01, 0), (0, 0)])
@pytest.mark.parametrize(
    "case",
    [
        {},
        {"evidence": {"E": ["mild", "bad"], "a": "n"}},
        {"do": {"b": "y"}, "likelihood": {"c": {"y": 3, "n": 0.5}, "b": {"y": 0.1, "n": 1}}},
    ],
)
def test_the_series_of_a_noisy_node_equals_the_joint(leaks, case, monkeypatch):
    monkeypatch.setattr("pgm_engine.stats.information.networks._LARGEST_WRITTEN", 0)
    p, q = (noisy_max(seed, leak) for seed, leak in zip((0, 3), leaks, strict=True))
    first, second = (net.query(net.variables, **case).to_pandas().sort_index() for net in (p, q))
    assert pgm.entropy(p, **case) == pytest.approx(stats.entropy(first, base=2), abs=1e-9)
    expected = stats.entropy(first, second[first.index], base=2)
    assert pgm.kl_divergence(p, q, **case) == pytest.approx(expected, abs=1e-9)


def test_the_entropy_of_a_noisy_node_with_many_causes():
    causes = {f"c{at}": {"states": ["y", "n"], "cpt": [0.02, 0.98]} for at in range(80)}
    noisy = {"effect": "y", "leak": 0.001, "causes": {name: {"y": 0.3} for name in causes}}
    net = pgm.from_dict({"variables": causes | {"E": {"states": ["y", "n"], "noisy_or": noisy}}})
    present = np.arange(81)
    given = stats.binom.pmf(present, 80, 0.02) @ stats.bernoulli.entropy(0.999 * 0.7**present)
    expected = 80 * stats.bernoulli.entropy(0.02) + given
    assert pgm.entropy(net, base=math.e) == pytest.approx(expected, abs=1e-9)
