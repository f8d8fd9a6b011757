"""The compiled entry points of exact inference.

Their arguments are the arrays of an `Engine` (structure, values, order) and of a `Workspace`
(scratch, arena, room).
"""

from __future__ import annotations

import numpy as np

from pgm_engine.inference.discrete.contraction import Share, run_step
from pgm_engine.inference.discrete.elimination import (
    Backward,
    Buckets,
    add_backward_pass,
    add_forward_pass,
    add_leaves,
    set_stages,
)
from pgm_engine.inference.discrete.loops import open_loops
from pgm_engine.inference.discrete.narrowing import Narrowing, fix_conditioned, narrow, open_ranges
from pgm_engine.inference.discrete.placement import place_tables
from pgm_engine.inference.discrete.program import (
    BUFFER,
    FORWARD_END,
    LEAF_END,
    MEMORY,
    TABLE_END,
    WORK,
    Memory,
    open_program,
    open_spare,
    quick_budget,
    tables_start,
)
from pgm_engine.inference.discrete.readout import (
    add_families,
    read_joint,
    read_log_weight,
    read_marginals,
    trace_step,
)
from pgm_engine.inference.discrete.selection import Selection, select_factors
from pgm_engine.inference.discrete.structure import (
    DERIVATIVES,
    FAMILIES,
    JOINT,
    LOGIC,
    MARGINALS,
    SOME_ZEROS,
    TRACE,
    Request,
    open_structure,
)
from pgm_engine.jit import kernel, span, spans, tail, wide
from pgm_engine.model.labels import MISSING

# A job is a goal, and above its bits what to do for it.
GOAL = 7
SELECT = 8  # write the leaves
ARRANGE = 16  # write the steps for the leaves that are there
RUN = 32
READ = 64
IN_LOGS = 128
NARROW = 256
INTERLEAVE = 512  # maximise in the given order, even inside sums, which gives an upper bound
SINGLY = 1024  # remove one variable a step
RESCALED = 2048  # the caller has kept the tables in range
PLAN = SELECT | ARRANGE
AT_ONCE = PLAN | RUN | READ

# How a job ended.
SETTLED = 0
COSTLY = 1  # the program needs more time or memory than a single call gets, and has not run
OUT_OF_RANGE = 2  # numbers may have underflowed or overflowed, so it must run in logarithms


@kernel
def solve(
    structure: np.ndarray,
    values: np.ndarray,
    order: np.ndarray,
    scratch: np.ndarray,
    arena: np.ndarray,
    room: np.ndarray,
    packed_request: np.ndarray,
    job: int,
    out: np.ndarray,
) -> tuple[int, float]:
    """Plan, run and read a program, or do some of that.

    Returns the status and, if the program was read and is settled, its log weight.
    """
    net, program, goal = open_structure(structure), open_program(scratch), job & GOAL
    request, tally = Request(*spans(packed_request, 2, net.variable_count)), program.tally
    memory = Memory(tail(values, 0), tail(arena, 0), job & IN_LOGS != 0)
    (notes, more_notes), row = open_spare(scratch), scratch[0]
    if job & SELECT:
        selection = Selection(*spans(notes, 4, row))
        select_factors(net, request, goal, selection)
        open_ranges(net, request, program)
        if job & NARROW:
            # An entry that happens to be zero has a derivative all the same.
            zeros = wide(LOGIC if goal == DERIVATIVES else SOME_ZEROS)
            marks = Narrowing(*spans(more_notes, 3, row))
            narrow(net, program, memory, selection.levels, marks, zeros)
        fix_conditioned(net, request, program)
        add_leaves(net, request, selection.levels, program)
    if job & ARRANGE:
        buckets = Buckets(*spans(notes, 7, row))
        set_stages(request, goal, order, job & INTERLEAVE != 0, buckets.stages)
        if not add_forward_pass(program, buckets, request, order, job & SINGLY != 0):
            return COSTLY, 0.0
        if goal >= MARGINALS:
            add_backward_pass(net, goal, program, buckets, Backward(*spans(more_notes, 3, row)))
        start = tables_start(net.state_starts[net.visible_count])
        # A derivative is read after the last step, and a trace reads every table.
        place_tables(program, notes, more_notes, start, goal != TRACE and goal < FAMILIES)
        if job & RUN and (
            tally[MEMORY] > len(arena) or tally[WORK] > quick_budget(tally[LEAF_END])
        ):
            return COSTLY, 0.0
    arena[BUFFER] = 0.0 if memory.in_logs else 1.0
    if job & RUN:
        loops = open_loops(room)
        for step in range(tally[LEAF_END], tally[TABLE_END]):
            run_step(program, memory, loops, step, Share(0, 1, memory.arena))
    if not job & READ:
        return SETTLED, 0.0
    is_trusted, log_weight = read_log_weight(program, memory, 0 if job & RESCALED else net.headroom)
    if log_weight > -np.inf:
        if goal == JOINT:
            read_joint(net, request, program, memory, notes, tail(out, 0))
        elif goal == MARGINALS:
            read_marginals(net, program, memory, tail(out, 0))
    return SETTLED if is_trusted else OUT_OF_RANGE, log_weight


@kernel
def run_steps(
    values: np.ndarray,
    scratch: np.ndarray,
    arena: np.ndarray,
    in_logs: bool,
    steps: tuple[int, int],
    part: tuple[int, int],
    room: np.ndarray,
    buffer: np.ndarray,
) -> None:
    """Run one of several parts of a range of steps, in the calling thread's room and buffer."""
    program, loops = open_program(scratch), open_loops(room)
    memory = Memory(tail(values, 0), tail(arena, 0), in_logs)
    for step in range(steps[0], steps[1]):
        run_step(program, memory, loops, step, Share(part[0], part[1], span(buffer, 0, BUFFER)))


@kernel
def read_families(
    values: np.ndarray,
    scratch: np.ndarray,
    arena: np.ndarray,
    room: np.ndarray,
    job: int,
    weight: float,
    out: np.ndarray,
) -> None:
    """See `add_families`."""
    memory = Memory(tail(values, 0), tail(arena, 0), job & IN_LOGS != 0)
    odometer, derive = open_loops(room).odometer, job & GOAL == DERIVATIVES
    add_families(open_program(scratch), memory, odometer, derive, weight, tail(out, 0))


@kernel
def trace(
    values: np.ndarray,
    scratch: np.ndarray,
    arena: np.ndarray,
    room: np.ndarray,
    in_logs: bool,
    codes: np.ndarray,
    luck: np.ndarray,
) -> None:
    """Fill each row of `codes` from the last step to the first.

    With one uniform number a row and variable in `luck`, that draws the summed variables from
    their posterior. With no rows in `luck`, it finds the best states of the maximised ones. Any
    other variable is `MISSING`, unless it has only one possible state.
    """
    program, odometer = open_program(scratch), open_loops(room).odometer
    memory, axes = Memory(tail(values, 0), tail(arena, 0), in_logs), program.axes
    for row in range(len(codes)):
        own = tail(codes[row], 0)
        for variable in range(codes.shape[1]):
            own[variable] = program.lows[variable] if program.widths[variable] == 1 else MISSING
        for step in range(program.tally[FORWARD_END] - 1, program.tally[LEAF_END] - 1, -1):
            removes = axes.summed_starts[step] < axes.starts[step + 1]
            if removes and (len(luck) or program.maximises[step]):
                draw = luck[row, axes.variables[axes.summed_starts[step]]] if len(luck) else 0.0
                trace_step(program, memory, odometer, step, own, draw)
