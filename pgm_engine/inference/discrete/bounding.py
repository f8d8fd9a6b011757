"""The best states by branch and bound, where summing before maximising would be too wide.

Summing out the hidden variables of a noisy-OR ties all its causes together. But a maximum taken
inside a sum can only be too high, so elimination from the bottom up gives a cheap upper bound
(Park and Darwiche). The search fixes variables from the top down, always under the highest bound.
"""

from __future__ import annotations

import heapq
import math

import numpy as np

from pgm_engine.inference.discrete.kernels import INTERLEAVE
from pgm_engine.inference.discrete.orders.search import packed_order
from pgm_engine.inference.discrete.solver import Solver
from pgm_engine.inference.discrete.structure import EVIDENCE, MAXIMISED

_WORTH_BOUNDING = 10_000_000
_PATIENCE = 2  # times the work of the plain way, whose sums of logarithms are slow
_MOST_WORK = 2e10
_WORK_PER_BOUND = 100_000  # what planning costs, in multiplications


def best_by_bounds(whole: Solver, top: int) -> list[tuple[np.ndarray, float]] | None:
    """The `top` best codes with their log weights, or None if `whole` would find them sooner."""
    engine, roles, work = whole.engine, whole.findings.all_roles, whole.work
    is_summed = (roles & MAXIMISED == 0) & (whole.findings.all_codes < 0)
    if work < _WORTH_BOUNDING or not is_summed.any():
        return None
    solver = Solver(engine, whole.findings.copy(), EVIDENCE, whole.space)
    solver.order = packed_order(np.array(engine.graph.top_down[::-1]))
    solver.options |= INTERLEAVE
    codes = solver.findings.codes
    free = [
        v
        for v in engine.graph.top_down
        if v < engine.count and roles[v] & MAXIMISED and codes[v] < 0
    ]
    bounds_left = min(_PATIENCE * work, _MOST_WORK) // (solver.plan().work + _WORK_PER_BOUND)
    if not solver.fits or bounds_left < 2 * len(free):
        bounds_left = 0
    found: list[tuple[np.ndarray, float]] = []
    # Each is a bound, negated; how many variables are still open; and the states of the others.
    waiting: list[tuple[float, int, tuple[int, ...]]] = [(-math.inf, len(free), ())]
    while waiting and len(found) < top and bounds_left > 0:
        loss, still_open, states = heapq.heappop(waiting)
        codes[free] = states + (-1,) * still_open
        if not still_open:
            found.append((codes.copy(), -loss))
            continue
        for state in range(engine.sizes[variable := free[len(states)]]):
            codes[variable], bounds_left = state, bounds_left - 1
            if (bound := next(solver.plan().cases())) > -math.inf:
                heapq.heappush(waiting, (-bound, still_open - 1, (*states, state)))
    if free and (len(found) == top or not waiting):
        return found
    whole.plan()
    return None
