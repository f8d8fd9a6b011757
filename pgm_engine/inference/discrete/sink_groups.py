"""All marginals in several passes, where one would cost more.

An unobserved variable without children ties its parents together only in its own marginal. Many
such sinks can make a network far too wide for one pass, although each is cheap with its ancestors.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from pgm_engine.factors.graph import NONE
from pgm_engine.graph.dag import closure
from pgm_engine.inference.discrete.solver import BRIEF_SEARCH, Solver
from pgm_engine.inference.discrete.structure import CUT, WANTED
from pgm_engine.model.labels import MISSING

WORTH_GROUPING = 10_000_000
_TOO_MUCH_FOR_ONE_PASS = 10**9


def marginals_by_group(whole: Solver, out: np.ndarray) -> float:
    """Fill `out` as `whole.answer` would. `whole` has its order."""
    work, sinks = whole.work, _sinks(whole)
    may_pay = len(sinks) > 1 and 4 * _work(whole, []) < work
    groups = list(_groups(whole, sinks, work)) if may_pay else []
    if len(groups) < 2:
        return whole.plan().fit_in_memory().answer(out)
    out[:], log_weight = 0, -math.inf
    for group in groups:
        found = np.zeros_like(out)
        log_weight = _solver(whole, group).prepare().answer(found)
        if log_weight == -math.inf:
            break
        # A pass leaves zeros for the variables outside it, and passes agree where they overlap.
        np.maximum(out, found, out=out)
    return log_weight


def _sinks(whole: Solver) -> list[int]:
    """The wanted variables that no other wanted or observed one brings in as an ancestor."""
    findings, graph = whole.findings, whole.engine.graph
    is_observed, roles = findings.all_codes != MISSING, findings.all_roles
    parents = [() if role & CUT else graph.parents(v) for v, role in enumerate(roles.tolist())]
    kept = np.flatnonzero(is_observed | (roles & WANTED != 0)).tolist()
    ancestors = closure((parent for variable in kept for parent in parents[variable]), parents)
    asked = [variable for variable in kept if not is_observed[variable]]
    return [v for v in asked if v not in ancestors and graph.distributions[v] != NONE]


def _groups(whole: Solver, sinks: list[int], work: int) -> Iterator[list[int]]:
    if len(sinks) > 1 and work > WORTH_GROUPING:
        halves = sinks[: len(sinks) // 2], sinks[len(sinks) // 2 :]
        works = [_work(whole, half) for half in halves]
        if sum(works) < work or work > _TOO_MUCH_FOR_ONE_PASS:
            for half, half_work in zip(halves, works, strict=True):
                yield from _groups(whole, half, half_work)
            return
    yield sinks


def _work(whole: Solver, sinks: list[int]) -> int:
    solver = _solver(whole, sinks).plan()
    return solver.improve_order(None if solver.is_quick else BRIEF_SEARCH).work


def _solver(whole: Solver, sinks: list[int]) -> Solver:
    findings = whole.findings.copy()
    findings.roles[:] &= ~WANTED
    findings.roles[sinks] |= WANTED
    return Solver(whole.engine, findings, whole.goal, whole.space)
