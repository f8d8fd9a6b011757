"""Exact answers to single questions."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from pgm_engine.errors import LimitError
from pgm_engine.inference.blame import impossible
from pgm_engine.inference.discrete.beam import Beam
from pgm_engine.inference.discrete.bounding import best_by_bounds
from pgm_engine.inference.discrete.kernels import SINGLY
from pgm_engine.inference.discrete.sink_groups import WORTH_GROUPING
from pgm_engine.inference.discrete.solver import Solver, work_of
from pgm_engine.inference.discrete.structure import (
    DERIVATIVES,
    EVIDENCE,
    FAMILIES,
    JOINT,
    MARGINALS,
    MAXIMISED,
    TRACE,
    WANTED,
)
from pgm_engine.inference.discrete.workspace import borrowed
from pgm_engine.inference.dispatch import settle
from pgm_engine.inference.engine import NO_OUTPUT, Engine
from pgm_engine.inference.findings import Findings, resolve
from pgm_engine.model.display import bytes_text
from pgm_engine.model.markov import MarkovModel


def posterior(engine: Engine, findings: Findings, targets: Sequence[int]) -> np.ndarray:
    """The joint posterior of distinct variables, flat, with the last changing fastest."""
    question = findings.with_role(targets, WANTED)
    if len(targets) == 1:
        out = np.empty(engine.graph.sizes[targets[0]])
    else:
        check_joint_fits(engine, targets, findings.memory_limit)
        out = np.empty(joint_size(engine, targets))
    if settle(engine, question, JOINT, out) == -math.inf:
        raise impossible(engine, findings)
    if len(targets) == 1:
        return out
    # Single states are left out, since an array has at most 64 axes.
    axes = [target for target in targets if engine.graph.sizes[target] > 1]
    ascending = sorted(axes)
    joint = out.reshape([engine.graph.sizes[target] for target in ascending])
    return joint.transpose([ascending.index(target) for target in axes]).ravel()


def joint_size(engine: Engine, variables: Sequence[int]) -> int:
    return math.prod(engine.graph.sizes[variable] for variable in variables)


def check_joint_fits(engine: Engine, targets: Sequence[int], memory_limit: int) -> None:
    entries = joint_size(engine, targets)
    if 8 * entries > max(memory_limit, 2**20):
        raise LimitError(
            f"The joint distribution of these {len(targets)} variables has about "
            f"2^{math.log2(entries):.0f} entries, and the limit is {bytes_text(memory_limit)}. Ask "
            "for fewer variables, for marginals() or most_probable(), or raise memory_limit."
        )


def marginals(
    engine: Engine,
    findings: Findings,
    wanted: Sequence[int] | None = None,
) -> np.ndarray:
    """The posterior of each variable, at `engine.state_starts`. One not `wanted` may have zeros."""
    out = np.empty(engine.state_starts[-1])
    question = findings.copy() if wanted is None else findings.with_role(wanted, WANTED)
    if wanted is None:
        question.request |= engine.all_wanted  # a quarter of the time that a slice of it takes
    if settle(engine, question, MARGINALS, out) == -math.inf:
        raise impossible(engine, findings)
    return out


def log_probability(engine: Engine, findings: Findings) -> float:
    """The log of the total weight of all that agrees with the findings; -inf if nothing does."""
    log_weight = settle(engine, findings, EVIDENCE, NO_OUTPUT)
    return log_weight + findings.log_scale + engine.log_scale


def log_total(engine: Engine, memory_limit: int) -> float:
    """What makes a `log_probability` a true one: 0, but in a Markov network that of no findings."""
    if not isinstance(engine.model, MarkovModel):
        return 0.0
    nothing = resolve(engine, memory_limit=memory_limit)
    if (total := log_probability(engine, nothing)) == -math.inf:
        raise impossible(engine, nothing)
    return total


def family_posteriors(engine: Engine, findings: Findings) -> np.ndarray:
    """The joint posterior of each factor's variables, laid out as the values. Tied ones add up."""
    question, out = findings.with_role(None, WANTED), np.zeros_like(engine.values)
    # One family needs only its own ancestors, which may be far narrower than the network.
    if work_of(engine, question) > max(WORTH_GROUPING, 4 * work_of(engine, findings)):
        for factor, scope in enumerate(engine.graph.scopes):
            engine.graph.part(out, factor)[:] += posterior(engine, findings, scope)
    elif settle(engine, question, FAMILIES, out) == -math.inf:
        raise impossible(engine, findings)
    return out


def log_gradient(engine: Engine, findings: Findings) -> np.ndarray:
    """The derivative of `log_probability` by each of the values, taken on its own.

    A distribution with no finding at or below it gets 0. Its rows sum to 1 whatever they hold.
    """
    out = np.zeros_like(engine.values)
    if settle(engine, findings, DERIVATIVES, out) == -math.inf:
        raise impossible(engine, findings)
    return out / engine.divisors


def best_states(
    engine: Engine,
    findings: Findings,
    targets: Sequence[int] | None = None,
) -> tuple[np.ndarray, float]:
    """The jointly most probable states of the targets (or all variables), the others summed out.

    Returns a code for every variable, of which the targets' are meant, and the log weight of
    those states together with the evidence, which is -inf if that is impossible.
    """
    (question, in_logs), codes = maximising(engine, findings, targets), np.zeros(engine.count)
    log_weight = settle(engine, question, TRACE, codes, in_logs)
    return np.maximum(codes, 0).astype(np.int64), log_weight + findings.log_scale + engine.log_scale


def top_states(
    engine: Engine,
    findings: Findings,
    targets: Sequence[int] | None,
    top: int,
) -> list[tuple[np.ndarray, float]]:
    """At most `top` possible answers in the form of `best_states`, best first."""
    if findings.clash is not None:
        return []
    with borrowed(engine.needs) as space:
        solver = Solver(engine, maximising(engine, findings, targets)[0], TRACE, space)
        solver.in_logs = True  # a runner-up may underflow where the best does not
        solver.options |= SINGLY
        if (found := best_by_bounds(solver.plan(), top)) is None:
            found = []
            for log_weight in solver.improve_order().fit_in_memory().cases():
                if log_weight > (found[-1][1] if len(found) == top else -math.inf):
                    found += Beam(solver, log_weight, top, -math.inf).best(top) or []
                    found = sorted(found, key=lambda answer: -answer[1])[:top]
    scale = findings.log_scale + engine.log_scale
    return [(codes, log_weight + scale) for codes, log_weight in found]


def maximising(
    engine: Engine, findings: Findings, targets: Sequence[int] | None
) -> tuple[Findings, bool]:
    """The question for the targets' best states, and whether to run it in logarithms."""
    if targets is not None and len(targets) < engine.count:
        return findings.with_role(targets, MAXIMISED), False
    question = findings.with_role(None, MAXIMISED)
    if engine.count < len(engine.graph.sizes):
        # A sum over a variable that the others determine has one term, and so is a maximum.
        question.all_roles[engine.graph.determined] |= MAXIMISED
    # Without sums, logarithms cost no more than products, and cannot underflow.
    return question, True
