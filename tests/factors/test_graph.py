"""Factor graphs that are no Bayesian networks, against brute force in logarithms."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

import pgm_engine as pgm
from pgm_engine.factors.graph import FactorGraph, Potential
from pgm_engine.inference import exact, rows, sampling
from pgm_engine.inference.discrete import bounding, stepping
from pgm_engine.inference.discrete.solver import Solver
from pgm_engine.inference.discrete.structure import MARGINALS, WANTED, Structure
from pgm_engine.inference.discrete.workspace import borrowed
from pgm_engine.inference.engine import Engine
from pgm_engine.inference.findings import resolve

seeds = st.integers(0, 10**6)


class Case:
    """More factors than variables, of which some are distributions and some share values."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.sizes = sizes = rng.integers(1, 4, rng.integers(1, 7)).tolist()
        decades, potentials, tied = [1, 1, 40, 300][seed % 4], [], {}
        for _ in range(rng.integers(0, 12)):
            scope = tuple(rng.permutation(len(sizes))[: rng.integers(0, 4)].tolist())
            shape = tuple(sizes[variable] for variable in scope)
            values = np.array(10 ** rng.uniform(-decades, decades, shape))
            values *= rng.random(shape) > 0.1 * (seed % 3)
            tie = shape if rng.random() < 0.5 else None
            values = values if tie is None else tied.setdefault(tie, values)
            potentials.append(Potential(scope, values, tie=tie))
        for child in range(1, len(sizes), 2):
            values = rng.dirichlet(np.ones(sizes[child]), sizes[child - 1])
            potentials.append(Potential((child - 1, child), values, True))
        self.graph = FactorGraph(sizes, potentials)
        self.engine = Engine(self.graph)
        self.limit = 200 if seed % 7 == 0 else 2**30
        self.worlds = np.array([*itertools.product(*map(range, sizes))])
        with np.errstate(divide="ignore"):
            self.logs = np.zeros(len(self.worlds))
            for potential in potentials:
                self.logs += np.log(potential.values.ravel()[self.cells(potential.scope)])
        self.findings, self.given = resolve(self.engine, None), self.logs.copy()
        for variable, size in enumerate(sizes):
            if rng.random() < 0.2:
                self.findings.observe(variable, code := int(rng.integers(size)))
                self.given[self.worlds[:, variable] != code] = -np.inf
            if rng.random() < 0.2:
                self.findings.weigh(variable, weights := 10 ** rng.uniform(-decades, decades, size))
                self.given += np.log(weights)[self.worlds[:, variable]]
        self.total = logsumexp(self.given)
        self.targets = rng.permutation(len(sizes))[:2].tolist()

    def cells(self, scope):
        cells = np.zeros(len(self.worlds), int)
        for variable in scope:
            cells = cells * self.sizes[variable] + self.worlds[:, variable]
        return cells

    def posterior(self, scope, logs=None):
        logs = self.given if logs is None else logs
        return np.bincount(self.cells(scope), np.exp(logs - logsumexp(logs)))


@settings(max_examples=200)
@given(seeds)
def test_totals_and_posteriors(seed):
    case = Case(seed)
    engine, findings, limited = case.engine, case.findings, case.findings.within(case.limit)
    assert exact.log_probability(engine, limited) == pytest.approx(case.total, abs=1e-9)
    if case.total == -math.inf:
        with pytest.raises(pgm.ImpossibleEvidenceError):
            exact.posterior(engine, findings, case.targets)
        return
    close = {"rtol": 1e-9, "atol": 1e-90}
    found = exact.posterior(engine, limited, case.targets)
    np.testing.assert_allclose(found, case.posterior(case.targets), **close)
    expected = np.concatenate([case.posterior([v]) for v in range(engine.count)])
    np.testing.assert_allclose(exact.marginals(engine, findings), expected, **close)
    families = np.zeros_like(case.graph.values)
    for factor, scope in enumerate(case.graph.scopes):
        case.graph.part(families, factor)[:] += case.posterior(scope)
    np.testing.assert_allclose(exact.family_posteriors(engine, findings), families, **close)
    if seed % 4 < 2:
        shares = exact.log_gradient(engine, findings) * case.graph.values
        for factor, potential in enumerate(case.graph.potentials):
            found, expected = case.graph.part(shares, factor), case.graph.part(families, factor)
            if found.any() or not potential.is_distribution:
                np.testing.assert_allclose(found, expected, **close)


@settings(max_examples=100)
@given(seeds)
def test_rescaled_tables(seed):
    case = Case(seed)
    engine, question = case.engine, case.findings.with_role(None, WANTED)
    engine.structure[Structure._fields.index("headroom")] = 5000  # no plain run is trusted
    out = np.empty(sum(case.sizes))
    with pytest.MonkeyPatch.context() as patch, borrowed(engine.needs) as space:
        patch.setattr(stepping, "_WORTH_RESCALING", 0)
        log_weight = Solver(engine, question, MARGINALS, space).prepare().answer(out)
    log_weight += engine.log_scale + question.log_scale
    assert log_weight == pytest.approx(case.total, abs=1e-9)
    if case.total > -math.inf:
        expected = np.concatenate([case.posterior([v]) for v in range(engine.count)])
        np.testing.assert_allclose(out, expected, rtol=1e-9, atol=1e-90)


@settings(max_examples=100)
@given(seeds, st.sampled_from([1, 4]))
def test_best_states_by_bounds(seed, top):
    case = Case(seed)
    targets = case.rng.permutation(len(case.sizes))[:3].tolist()
    cells = case.cells(targets)
    table = np.array([logsumexp(case.given[cells == cell]) for cell in range(cells.max() + 1)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bounding, "_WORTH_BOUNDING", 0)
        patch.setattr(bounding, "_PATIENCE", 10**12)
        patch.setattr(bounding, "_WIDENING", 2)
        best = exact.top_states(case.engine, case.findings, targets, top)
    expected = np.sort(table[table > -np.inf])[::-1][:top]
    assert [weight for _, weight in best] == pytest.approx(expected, abs=1e-9)
    shape = [case.sizes[target] for target in targets]
    found = [np.ravel_multi_index(codes[targets], shape) for codes, _ in best]
    assert table[found] == pytest.approx(expected, abs=1e-9)


@settings(max_examples=80)
@given(seeds)
def test_best_states_and_draws(seed):
    case = Case(seed)
    engine, findings = case.engine, case.findings
    codes, log_weight = exact.best_states(engine, findings)
    assert log_weight == pytest.approx(case.given.max(), abs=1e-9)
    if case.total == -math.inf:
        return
    assert case.given[np.ravel_multi_index(codes, case.sizes)] == pytest.approx(log_weight)
    for targets in (range(engine.count), case.targets):
        cells = case.cells(targets)
        table = np.array([logsumexp(case.given[cells == cell]) for cell in range(cells.max() + 1)])
        top = exact.top_states(engine, findings, targets, 6)
        expected = np.sort(table[table > -np.inf])[::-1][:6]
        assert [weight for _, weight in top] == pytest.approx(expected, abs=1e-9)
        shape = [case.sizes[target] for target in targets]
        found = [np.ravel_multi_index(codes[[*targets]], shape) for codes, _ in top]
        assert table[found] == pytest.approx(expected, abs=1e-9)
        assert len(set(found)) == len(found)
    draws = sampling.sample_codes(engine, findings, 2000, seed)
    counts = np.bincount(np.ravel_multi_index(draws, case.sizes), minlength=len(case.worlds))
    expected = 2000 * case.posterior(range(engine.count))
    assert (np.abs(counts - expected) <= 5 * np.sqrt(expected) + 3 * (expected > 0)).all()


@settings(max_examples=30)
@given(seeds, st.sampled_from([3, 70]))
def test_rows(seed, count):
    case = Case(seed)
    codes = np.array([case.rng.integers(-1, size, count) for size in case.sizes])
    codes[0] = -1
    logs = rows.log_likelihoods(case.engine, codes)
    posteriors, possible = rows.posteriors(case.engine, codes, 0)
    for row, cells in enumerate(codes.T[:8]):
        agreeing = np.where(((case.worlds == cells) | (cells < 0)).all(axis=1), case.logs, -np.inf)
        assert logs[row] == pytest.approx(logsumexp(agreeing), abs=1e-9)
        assert possible[row] == (agreeing.max() > -np.inf)
        if possible[row]:
            np.testing.assert_allclose(posteriors[row], case.posterior([0], agreeing), atol=1e-10)


def test_a_total_beyond_the_largest_float():
    link = np.array([[3.0, 2.0], [2.0, 3.0]])
    graph = FactorGraph([2] * 3000, [Potential((v, v + 1), link, tie="link") for v in range(2999)])
    engine = Engine(graph)
    assert len(graph.values) == 4
    total = exact.log_probability(engine, resolve(engine, None))
    assert total == pytest.approx(math.log(2) + 2999 * math.log(5), rel=1e-12)
    assert exact.posterior(engine, resolve(engine, {"7": "0"}), [8]) == pytest.approx([0.6, 0.4])


def test_weights_given_as_logarithms():
    pair = [Potential((0,), np.ones(2)), Potential((0,), np.ones(2))]
    engine = Engine(FactorGraph([2], pair))
    engine = engine.with_last_logs(np.array([-5000.0, 0, 0, -5001]))
    findings = resolve(engine, None)
    assert exact.posterior(engine, findings, [0])[1] == pytest.approx(1 / (1 + math.e))
    assert exact.log_probability(engine, findings) == pytest.approx(-5001 + math.log(1 + math.e))


def test_distributions_cannot_form_a_cycle():
    copy = np.eye(2)
    with pytest.raises(pgm.NetworkError, match="cycle"):
        Engine(FactorGraph([2, 2], [Potential((0, 1), copy, True), Potential((1, 0), copy, True)]))
