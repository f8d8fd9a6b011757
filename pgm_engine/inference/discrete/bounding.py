"""The best states by upper bounds, where summing before maximising would be too wide.

Summing out the hidden variables of a noisy-OR ties all its causes together. But a maximum taken
inside a sum can only be too high, so elimination from the bottom up gives a cheap upper bound
(Park and Darwiche). Ever wider beams then go down through its tables, until one has left out
nothing that could beat what it found.
"""

from __future__ import annotations

import math

import numpy as np

from pgm_engine.inference.discrete.beam import Answers, Beam
from pgm_engine.inference.discrete.kernels import INTERLEAVE, SINGLY
from pgm_engine.inference.discrete.solver import BRIEF_SEARCH, Solver
from pgm_engine.inference.discrete.structure import MAXIMISED, TRACE
from pgm_engine.inference.limits import DEFAULT_MEMORY

_WORTH_BOUNDING = 10_000_000
_PATIENCE = 0.02  # units of a beam's work, for each of the plain way's quick multiplications
_LOGS_SLOWDOWN = 10
_WIDENING = 16
_ROUNDING = 1e-10  # of a log weight: a bound that is only this much higher is a tie


def best_by_bounds(whole: Solver, top: int) -> Answers | None:
    """The `top` best answers, or None if bounds do not find them sooner than `whole` would."""
    engine, findings = whole.engine, whole.findings
    is_summed = (findings.all_roles & MAXIMISED == 0) & (findings.all_codes < 0)
    if whole.work < _WORTH_BOUNDING or not is_summed.any():
        return None
    # A few seconds, or more for one who has raised the limit.
    work = max(findings.memory_limit, DEFAULT_MEMORY) / 8
    if whole.improve_order(BRIEF_SEARCH).fits:
        work = min(work, whole.work * _PATIENCE * (_LOGS_SLOWDOWN if whole.in_logs else 1))
    solver = Solver(engine, findings, TRACE, whole.space)
    solver.options |= INTERLEAVE | SINGLY
    solver.order, solver.in_logs = np.array(engine.graph.top_down[::-1]), True
    found = _widen(solver, top, work) if solver.plan().fits and solver.work < work else None
    if found is None:
        whole.plan()
    return found


def _widen(solver: Solver, top: int, work_left: float) -> Answers | None:
    log_bound, width, floor = next(solver.cases()), top, -math.inf
    if log_bound == -math.inf:
        return []
    while True:
        beam = Beam(solver, log_bound, width, floor)
        if (found := beam.best(top, work_left, solver.findings.memory_limit)) is None:
            return None
        last = found[-1][1] if len(found) == top else -math.inf
        if beam.doubt <= last + _ROUNDING:
            return found
        width, floor = width * _WIDENING, max(floor, last - _ROUNDING)
        work_left -= beam.work
