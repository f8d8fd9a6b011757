"""Running the steps of a costly program from Python, large ones on all cores."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from pgm_engine.inference.discrete.kernels import run_steps
from pgm_engine.inference.discrete.program import (
    BUFFER,
    FORWARD_END,
    LEAF_END,
    TABLE_END,
    WEIGHTS_START,
    WORK,
)
from pgm_engine.inference.discrete.workspace import Workspace, borrowed
from pgm_engine.inference.engine import Engine, never_zero
from pgm_engine.inference.findings import Findings
from pgm_engine.jit import map_threads, thread_count

WORTH_SPLITTING = 1_000_000
_WORK_BETWEEN_INTERRUPTS = 100_000_000
_WORTH_RESCALING = 1500  # multiplications a step; with fewer, logarithms are quicker


def write_weights(engine: Engine, findings: Findings, space: Workspace, in_logs: bool) -> None:
    """Put the likelihoods where their leaves point."""
    for variable, logs in findings.weights.items():
        start = WEIGHTS_START + engine.state_starts[variable]
        weights = logs if in_logs else never_zero(np.exp(logs), logs > -math.inf)
        space.arena[start : start + len(logs)] = weights


def run_all(engine: Engine, space: Workspace, in_logs: bool) -> None:
    first, end = space.program.tally[[LEAF_END, TABLE_END]].tolist()
    costs = space.program.costs[first:end]
    ends_stretch = np.diff(np.cumsum(costs) // _WORK_BETWEEN_INTERRUPTS, prepend=0) > 0
    space.arena[BUFFER] = 0.0 if in_logs else 1.0
    for step in (first + np.flatnonzero((costs >= WORTH_SPLITTING) | ends_stretch)).tolist():
        _run_part(engine, space, in_logs, (first, step), 1, 0)
        _run_step(engine, space, in_logs, step)
        first = step + 1
    _run_part(engine, space, in_logs, (first, end), 1, 0)


def run_rescaled(engine: Engine, findings: Findings, space: Workspace) -> float | None:
    """Run again, dividing each table by its largest entry; return the log of the total's divisor.

    Returns None if a product may underflow even so, or if logarithms would be as quick.
    """
    program = space.program
    first, end = program.tally[[LEAF_END, TABLE_END]].tolist()
    if program.tally[WORK] < _WORTH_RESCALING * (end - first):
        return None
    weights = [never_zero(np.exp(logs), logs > -math.inf) for logs in findings.weights.values()]
    leasts, log_scale = [min(map(_least, [engine.values, *weights]))] * first, 0.0
    for step in range(first, end):
        if leasts[program.lefts[step]] * leasts[program.rights[step]] < 1e-290:
            return None
        _run_step(engine, space, False, step)
        table = space.arena[program.offsets[step] :][: program.entries[step]]
        top = table.max() or 1.0
        table *= 1 / top
        leasts.append(_least(table))
        if step < program.tally[FORWARD_END]:
            log_scale += math.log(top)
    return log_scale


def _least(entries: np.ndarray) -> float:
    """The smallest that is not 0."""
    return entries.min() or entries[entries > 0].min(initial=1.0)


def _run_step(engine: Engine, space: Workspace, in_logs: bool, step: int) -> None:
    run, cost = (
        partial(_run_part, engine, space, in_logs, (step, step + 1)),
        space.program.costs[step],
    )
    if cost < WORTH_SPLITTING:
        run(1, 0)
    else:
        parts = (1 + int(cost) // _WORK_BETWEEN_INTERRUPTS) * thread_count()
        list(map_threads(partial(run, parts), range(parts)))


def _run_part(
    engine: Engine, space: Workspace, in_logs: bool, steps: tuple[int, int], parts: int, part: int
) -> None:
    tables = engine.log_values if in_logs else engine.values, space.scratch, space.arena
    with borrowed(engine.needs) as own:
        run_steps(*tables, in_logs, steps, (part, parts), own.room, own.arena)
