"""The paths that only large tables take: matrix steps, threads, order search and conditioning."""

import itertools
import math
import tracemalloc
import warnings

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgm_engine as pgm
from pgm_engine.inference import rows
from pgm_engine.inference.discrete import solver, stepping, workspace
from pgm_engine.inference.discrete.structure import JOINT, WANTED
from pgm_engine.inference.engine import engine_of
from pgm_engine.inference.findings import resolve
from tests.builders import binary, grid, network, random_network, standard_network, standard_paths


def full_joint(net, evidence):
    """By numpy's einsum, with one axis a variable."""
    numbers = {name: number for number, name in enumerate(net.variables)}
    operands = []
    for name in net.variables:
        family = [*net.parents(name), name]
        shape = [len(net.states(member)) for member in family]
        operands += [net.cpt(name).to_numpy().reshape(shape), [numbers[m] for m in family]]
    for name, state in evidence.items():
        operands += [np.equal(net.states(name), state), [numbers[name]]]
    joint = np.einsum(*operands, list(numbers.values()))
    return joint / joint.sum()


def observed_leaves(net, seed):
    case = net.sample(1, seed=seed).iloc[0]
    return {name: case[name] for name in net.variables if not net.graph.out_degree(name)}


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([None, 40_000]))
def test_many_stated_networks(seed, limit):
    net = random_network(seed, 7, max_states=9, max_parents=4, zeros=0.4 * (seed % 3), min_states=3)
    evidence = observed_leaves(net, seed) if seed % 2 else {}
    joint = full_joint(net, evidence)
    marginals = net.marginals(evidence, memory_limit=limit)
    for axis, name in enumerate(net.variables):
        expected = joint.sum(tuple(set(range(7)) - {axis}))
        np.testing.assert_allclose(marginals[name].to_numpy(), expected, rtol=1e-10)
    three = net.query(net.variables[2::-1], evidence, memory_limit=limit).to_numpy()
    np.testing.assert_allclose(three, joint.sum((3, 4, 5, 6)).T, rtol=1e-10)
    best = net.most_probable(evidence, memory_limit=limit)
    cell = tuple(net.states(name).index({**best, **evidence}[name]) for name in net.variables)
    assert [best.probability, joint[cell]] == pytest.approx([joint.max()] * 2, rel=1e-10)


def test_a_variable_with_thousands_of_states():
    rng, states = np.random.default_rng(0), [f"s{i}" for i in range(3000)]
    net = network(
        {
            "A": ("abcdefghij", [], rng.dirichlet(np.ones(10))),
            "Zip": (states, ["A"], rng.dirichlet(np.ones(3000), 10)),
            "B": ("xyz", ["Zip", "A"], rng.dirichlet(np.ones(3), 30_000)),
        }
    )
    joint = full_joint(net, {"B": "y"})
    np.testing.assert_allclose(net.marginals({"B": "y"})["Zip"].to_numpy(), joint.sum((0, 2)))
    np.testing.assert_allclose(net.query("A", {"B": "y"}).to_numpy(), joint.sum((1, 2)))
    assert net.most_probable({"B": "y"}).probability == pytest.approx(joint.max())
    assert net.sample(2000, seed=0)["Zip"].cat.codes.max() > 2900


@pytest.mark.parametrize("limit", [None, "40 kB"])
def test_conditioning_changes_no_answer(limit):
    net, evidence = grid(11), {"G10_10": "t", "G3_9": "f"}
    reference = net.query("G5_5", evidence)["t"]
    assert net.plan(None, evidence).memory > 200_000
    assert net.marginals(evidence, memory_limit=limit)["G5_5"]["t"] == pytest.approx(reference)
    sampled = net.sample(20_000, evidence, seed=0, memory_limit=limit)["G5_5"] == "t"
    assert [sampled[:10_000].mean(), sampled.mean()] == pytest.approx([reference] * 2, abs=0.02)
    best = net.most_probable(evidence, top=3)
    assert net.most_probable(evidence, memory_limit=limit and "80 kB") == best[0]
    assert net.most_probable(evidence, top=3, memory_limit=limit and "80 kB") == best


def test_the_memory_limit_is_kept():
    net, limit = standard_network("barley"), 2**20
    evidence = observed_leaves(net, 0)
    target = net.variables[0]
    assert net.plan(target, evidence).memory > 2 * limit
    findings = resolve(engine_of(net.model), evidence).with_role([0], WANTED)
    with workspace.borrowed(engine_of(net.model).needs) as space:
        assert (
            solver.Solver(engine_of(net.model), findings.within(limit), JOINT, space)
            .prepare()
            .memory
            <= limit
        )
    reference = dict(net.query(target, evidence))
    assert net.query(target, evidence, memory_limit="1 MiB") == pytest.approx(reference, rel=1e-12)


def test_marginals_of_a_network_that_is_too_wide_for_one_pass():
    rng, causes = np.random.default_rng(0), [f"C{i}" for i in range(120)]
    effects = {f"E{i}": (rng.choice(causes, 4, False).tolist(), rng.random(16)) for i in range(400)}
    net, evidence = binary(**dict.fromkeys(causes, 0.3), **effects), {"E0": "t", "E7": "f"}
    marginals = net.marginals(evidence, do={"E9": "t"})
    for name in net.variables:
        assert marginals[name] == pytest.approx(dict(net.query(name, evidence, do={"E9": "t"})))


def test_splitting_steps_among_threads_changes_no_bit(monkeypatch):
    net = standard_network("water")
    monkeypatch.setattr(solver, "WORTH_SPLITTING", 10**15)
    whole = net.marginals().to_pandas()
    monkeypatch.setattr(solver, "WORTH_SPLITTING", 1000)
    monkeypatch.setattr(stepping, "WORTH_SPLITTING", 1000)
    monkeypatch.setattr(stepping, "_WORK_BETWEEN_INTERRUPTS", 30_000)
    assert net.marginals().to_pandas().equals(whole)


@pytest.mark.parametrize("name", ["link", "munin1"])
def test_all_marginals_of_the_hardest_networks(name):
    net = standard_network(name)
    tracemalloc.start()
    marginals = net.marginals()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5e9
    for variable in net.variables[::9]:
        expected = net.query(variable).to_numpy()
        np.testing.assert_allclose(marginals[variable].to_numpy(), expected, atol=1e-12)


def test_costly_rows_agree_with_single_queries():
    net, rng = standard_network("barley"), np.random.default_rng(0)
    frame = net.sample(12, seed=0).astype(object)
    frame = frame.mask(rng.random(frame.shape) < np.linspace(0.3, 0.85, 12)[:, None])
    posteriors, logs = net.predict_proba(frame, "protein"), net.log_likelihood(frame)
    filled = net.impute(frame)
    for row, record in enumerate(frame.to_dict("records")):
        assert logs[row] == pytest.approx(net.log_probability(record))
        assert net.log_probability(filled.iloc[row]) - logs[row] == pytest.approx(
            net.most_probable(record).log_probability
        )
        expected = net.query("protein", {**record, "protein": None}).to_numpy()
        np.testing.assert_allclose(posteriors.iloc[row], expected)
    codes = np.array(
        [resolve(engine_of(net.model), record).codes for record in frame.to_dict("records")]
    ).T
    assert rows.expected_counts(engine_of(net.model), codes)[0].sum() == pytest.approx(frame.size)


def smallest_tables_first(net, target, evidence):
    """pgmpy's own orders break ties by the hash seed, and an unlucky one takes many minutes."""
    relevant = {target, *evidence}
    relevant = relevant.union(*(nx.ancestors(net.graph, name) for name in relevant))
    graph = nx.moral_graph(net.graph.subgraph(relevant))
    graph.remove_nodes_from(evidence)
    sizes = {name: len(net.states(name)) for name in graph}
    while left := set(graph) - {target}:
        name = min(left, key=lambda name: (math.prod(map(sizes.get, graph[name])), name))
        graph.add_edges_from(itertools.combinations(list(graph[name]), 2))
        graph.remove_node(name)
        yield name


@pytest.mark.parametrize("name", standard_paths())
def test_standard_networks_against_pgmpy(name):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from pgmpy.inference import VariableElimination

    net, rng = standard_network(name), np.random.default_rng(1)
    oracle = VariableElimination(pgm.to_pgmpy(net))
    # pgmpy is slow on the large networks, and can only manage them when much is observed.
    shares = [0.1, 0.3, 0.5] if net.free_parameters < 5000 else [0.6]
    for share, case in zip(shares, net.sample(3, seed=1).to_dict("records"), strict=False):
        target, *others = rng.permutation(net.variables).tolist()
        evidence = {name: case[name] for name in others[: int(share * len(others))]}
        order = list(smallest_tables_first(net, target, evidence))
        answer = oracle.query([target], evidence, elimination_order=order, show_progress=False)
        expected = dict(zip(answer.state_names[target], answer.values, strict=True))
        assert dict(net.query(target, evidence)) == pytest.approx(expected, abs=1e-9)
        assert dict(net.marginals(evidence)[target]) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", ["alarm", "hepar2", "andes"])
def test_importance_sampling_reports_honest_errors(name):
    net = standard_network(name)
    evidence = observed_leaves(net, 3)
    truth = net.marginals(evidence)
    estimates = net.marginals(evidence, method="sampling", samples=20_000)
    misses = [
        abs(estimate[state] - truth[name][state]) / estimate.standard_error[state]
        for name, estimate in estimates.items()
        for state in estimate
        if 0.01 < truth[name][state] < 0.99
    ]
    assert max(misses) < 5
    assert 0.4 < np.mean(misses) < 1.3
    assert estimates[net.variables[0]].effective_sample_size > 1000
