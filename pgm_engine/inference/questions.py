"""Questions about discrete variables, from labels to labelled answers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import empty  # numpy's module `__getattr__` slows every `np.` look-up

from pgm_engine import inference
from pgm_engine.errors import DataError, check_choice
from pgm_engine.inference import exact
from pgm_engine.inference.blame import impossible
from pgm_engine.inference.discrete.structure import JOINT, WANTED
from pgm_engine.inference.dispatch import settle
from pgm_engine.inference.engine import Engine
from pgm_engine.inference.findings import Findings
from pgm_engine.inference.findings import resolve as resolve
from pgm_engine.model.arguments import checked_seed, whole_number
from pgm_engine.model.case import Names
from pgm_engine.results.answers import Assignment, Estimate, Marginals
from pgm_engine.results.distribution import Distribution

if TYPE_CHECKING:
    import pandas as pd

    from pgm_engine.inference.plan import Plan
    from pgm_engine.inference.sampling.importance import Estimates

MAX_TOP = 10_000
_IMPOSSIBLE = -math.inf


def query(
    engine: Engine,
    findings: Findings,
    target: Names,
    method: str = "elimination",
    samples: int | None = None,
    seed: int | None = 0,
) -> Distribution:
    """This takes the findings over, and may change their roles."""
    is_plain = method == "elimination" and samples is None
    if is_plain and type(target) is str and target in engine.targets:
        # The commonest question is over in microseconds, so even a copy of the findings would show.
        role, size, scope = engine.targets[target]
        findings.request[role] |= WANTED
        out = empty(size)
        if settle(engine, findings, JOINT, out) == _IMPOSSIBLE:
            raise impossible(engine, findings)
        return Distribution(scope, out)
    model = engine.model
    targets = model.select(target)
    variables = tuple(model.variables[number] for number in targets)
    if is_plain:
        return Distribution(variables, exact.posterior(engine, findings, targets))

    check_method(method, samples, ("elimination", "enumeration", "sampling"))
    exact.check_joint_fits(engine, targets, findings.memory_limit)
    if method == "sampling":
        (values,), (errors,), effective = _estimate(engine, findings, [targets], samples, seed)
        return Estimate(variables, values, errors, effective)
    enumerated = inference.enumeration.posterior(model, findings, targets)
    if enumerated is None:
        raise impossible(engine, findings)
    return Distribution(variables, enumerated)


def marginals(
    engine: Engine,
    findings: Findings,
    method: str = "elimination",
    samples: int | None = None,
    seed: int | None = 0,
) -> Marginals:
    if method == "elimination" and samples is None:
        values = exact.marginals(engine, findings)
        return Marginals(engine.model, engine.state_starts, values)
    check_method(method, samples, ("elimination", "sampling"))
    groups = [[variable] for variable in range(engine.count)]
    estimates, errors, effective = _estimate(engine, findings, groups, samples, seed)
    sampling = np.concatenate(errors), effective
    return Marginals(engine.model, engine.state_starts, np.concatenate(estimates), sampling)


def log_probability(engine: Engine, findings: Findings) -> float:
    return exact.log_probability(engine, findings) - exact.log_total(engine, findings.memory_limit)


def most_probable(
    engine: Engine,
    findings: Findings,
    variables: Names | None = None,
    top: int | None = None,
) -> Assignment | list[Assignment]:
    model = engine.model
    targets = None if variables is None else model.select(variables)
    if top is None:
        found = [exact.best_states(engine, findings, targets)]
    else:
        top = whole_number("top", top, 1, MAX_TOP)
        found = exact.top_states(engine, findings, targets, top)
    if not found or found[0][1] == _IMPOSSIBLE:
        raise impossible(engine, findings)
    log_total = exact.log_probability(engine, findings)
    if targets is None:
        targets = np.flatnonzero(findings.codes < 0).tolist()
    answers = []
    for codes, log_weight in found:
        best, names, all_variables = codes.tolist(), model.names, model.variables
        states = {names[v]: all_variables[v].states[best[v]] for v in targets}
        answers.append(Assignment(states, min(log_weight - log_total, 0.0)))
    return answers[0] if top is None else answers


def sample(engine: Engine, findings: Findings, n: int, seed: int | None) -> pd.DataFrame:
    import pandas as pd

    codes = inference.sampling.sample_codes(
        engine, findings, whole_number("n", n), checked_seed(seed)
    )
    columns = {
        name: pd.Categorical.from_codes(column, dtype=dtype, validate=False)
        for name, column, dtype in zip(engine.model.names, codes, engine.dtypes, strict=True)
    }
    return pd.DataFrame(columns, copy=False)


def plan(engine: Engine, findings: Findings, target: Names | None, order: Names | None) -> Plan:
    targets, first = (None if n is None else engine.model.select(n) for n in (target, order))
    return inference.plan.plan(engine, findings, targets, first)


def _estimate(
    engine: Engine, findings: Findings, groups: list[list[int]], samples: int | None, seed: Any
) -> Estimates:
    from pgm_engine.inference.sampling.importance import DEFAULT_SAMPLES, estimate

    count = DEFAULT_SAMPLES if samples is None else whole_number("samples", samples, 1)
    return estimate(engine, findings, groups, count, checked_seed(seed))


def check_method(method: str, samples: int | None, methods: tuple[str, ...]) -> None:
    check_choice("method", method, methods)
    if samples is not None and method != "sampling":
        raise DataError(f'samples applies to method="sampling" only, and {method} is exact.')
