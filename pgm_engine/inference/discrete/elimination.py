"""Writing the program: variable elimination forwards, and its derivative backwards.

`marks.uses` counts, for each variable, the reasons to keep it. A step sums out every variable of
its operands that has none left.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pgm_engine.factors.graph import NONE
from pgm_engine.inference.discrete.program import (
    ANSWER,
    BUFFER,
    FACTOR_END,
    FORWARD_END,
    LEAF_END,
    MAX_ENTRIES,
    ROOT_COUNT,
    TABLE_END,
    UNBOUNDED,
    UNIT,
    WEIGHTS_START,
    WORK,
    Axes,
    Program,
)
from pgm_engine.inference.discrete.selection import NEEDED
from pgm_engine.inference.discrete.structure import (
    JOINT,
    MARGINALS,
    MAXIMISED,
    WANTED,
    WEIGHTED,
    Request,
    Structure,
)
from pgm_engine.jit import subroutine, wide

_WINDOW = 6  # how many of a bucket's tables are considered for the next product


class Buckets(NamedTuple):
    stages: np.ndarray  # by variable: when it goes
    uses: np.ndarray  # by variable: the reasons to keep it
    left_strides: np.ndarray  # by variable, in the operands of the step being written
    right_strides: np.ndarray
    heads: np.ndarray  # by variable: the first table in its bucket
    links: np.ndarray  # by table: the next in its bucket
    window: np.ndarray  # the tables from which the next pair is chosen


class Backward(NamedTuple):
    hosts: np.ndarray  # by variable: the table from which its marginal is read
    wanted: np.ndarray  # by table: whether its derivative is needed
    derivatives: np.ndarray  # by table


@subroutine
def add_leaves(net: Structure, request: Request, levels: np.ndarray, program: Program) -> None:
    """Start the program with views of the needed factors and likelihoods. Nothing is copied."""
    axes = program.axes
    program.entries[UNIT], program.offsets[UNIT] = 1, BUFFER
    axes.starts[UNIT] = axes.summed_starts[UNIT] = axes.starts[UNIT + 1] = 0
    program.tally[TABLE_END] = UNIT + 1
    for factor in range(net.factor_count):
        if levels[factor] >= NEEDED:
            leaf = _add_leaf(program, factor, net.value_starts[factor])
            for slot in range(net.scope_starts[factor + 1] - 1, net.scope_starts[factor] - 1, -1):
                _add_axis(program, leaf, net.scopes[slot], net.strides[slot])
    program.tally[FACTOR_END] = program.tally[TABLE_END]
    for variable in range(net.visible_count):
        if request.roles[variable] & WEIGHTED:
            leaf = _add_leaf(program, variable, WEIGHTS_START + net.state_starts[variable])
            _add_axis(program, leaf, variable, wide(1))
    program.tally[LEAF_END] = program.tally[TABLE_END]


@subroutine
def _add_leaf(program: Program, source: int, offset: int) -> int:
    leaf, axes = program.tally[TABLE_END], program.axes
    program.entries[leaf], program.offsets[leaf], program.sources[leaf] = 1, offset, source
    axes.summed_starts[leaf] = axes.starts[leaf + 1] = axes.starts[leaf]
    program.tally[TABLE_END] = leaf + 1
    return leaf


@subroutine
def _add_axis(program: Program, leaf: int, variable: int, stride: int) -> None:
    axes, axis, width = program.axes, program.axes.starts[leaf + 1], program.widths[variable]
    program.offsets[leaf] += program.lows[variable] * stride
    if width > 1:
        axes.variables[axis], axes.sizes[axis], axes.strides[axis] = variable, width, stride
        program.entries[leaf] *= width
        axes.summed_starts[leaf] = axes.starts[leaf + 1] = axis + 1


@subroutine
def set_stages(
    request: Request, goal: int, order: np.ndarray, interleaves: bool, stages: np.ndarray
) -> None:
    """When each variable goes: summed ones in order, then maximised ones; kept ones never."""
    for position in range(len(order)):
        role = 0 if interleaves else request.roles[order[position]]
        delay = 2 if goal == JOINT and role & WANTED else 1 if role & MAXIMISED else 0
        stages[order[position]] = position + delay * len(order)


@subroutine
def add_forward_pass(
    program: Program, marks: Buckets, request: Request, order: np.ndarray, singly: bool
) -> bool:
    """Eliminate bucket by bucket, after `set_stages`; false if the work is `UNBOUNDED`.

    With `singly`, each variable waits for its own bucket, so that no step removes two.
    """
    count, stages = len(order), marks.stages
    program.tally[TABLE_END] = program.tally[LEAF_END]
    program.tally[WORK] = program.tally[ROOT_COUNT] = 0
    for variable in range(count):
        marks.uses[variable] = int(singly) + int(stages[variable] >= count)
        marks.left_strides[variable] = marks.right_strides[variable] = 0
        marks.heads[variable] = NONE
    last_bucket = count
    marks.heads[last_bucket] = NONE
    for leaf in range(UNIT + 1, program.tally[LEAF_END]):
        _count_uses(program.axes, marks, leaf, 1)
        _file_table(program, marks, count, leaf)
    for maximising in range(2):
        for position in range(count):
            variable = order[position]
            if marks.heads[variable] == NONE or (stages[variable] >= count) != maximising:
                continue
            first_step = program.tally[TABLE_END]
            marks.uses[variable] -= singly
            message = _empty_bucket(program, marks, variable)
            if program.tally[WORK] >= UNBOUNDED:
                return False
            for step in range(first_step, message + 1):
                program.maximises[step] = request.roles[variable] & MAXIMISED != 0
            _file_table(program, marks, count, message)
        if not maximising:
            for variable in range(count):
                marks.uses[variable] -= count <= stages[variable] < 2 * count
    has_joint = marks.heads[last_bucket] != NONE
    program.tally[ANSWER] = _empty_bucket(program, marks, last_bucket) if has_joint else UNIT
    program.tally[FORWARD_END] = program.tally[TABLE_END]
    return program.tally[WORK] < UNBOUNDED


@subroutine
def _count_uses(axes: Axes, marks: Buckets, table: int, change: int) -> None:
    for axis in range(axes.starts[table], axes.summed_starts[table]):
        marks.uses[axes.variables[axis]] += change


@subroutine
def _file_table(program: Program, marks: Buckets, count: int, table: int) -> None:
    """Put a table in the bucket of the first of its variables to go."""
    axes = program.axes
    if program.entries[table] == 1:
        program.roots[program.tally[ROOT_COUNT]] = table
        program.tally[ROOT_COUNT] += 1
        return
    bucket, earliest = count, 2 * count
    for axis in range(axes.starts[table], axes.summed_starts[table]):
        variable = axes.variables[axis]
        if marks.stages[variable] < earliest:
            bucket, earliest = variable, marks.stages[variable]
    marks.links[table] = marks.heads[bucket]
    marks.heads[bucket] = table


@subroutine
def _empty_bucket(program: Program, marks: Buckets, bucket: int) -> int:
    """Multiply a bucket's tables in pairs, small ones first, and return the last product."""
    window = marks.window
    waiting, held = marks.heads[bucket], 0
    marks.heads[bucket] = NONE
    while True:
        while waiting != NONE and held < _WINDOW:
            window[held] = waiting
            waiting = marks.links[waiting]
            held += 1
        if held > 2:
            _move_cheap_pair_last(program, marks, window, held)
        first, second = window[held - 1], window[held - 2] if held > 1 else UNIT
        _count_uses(program.axes, marks, first, -1)
        _count_uses(program.axes, marks, second, -1)
        product = _add_step(program, marks, first, second)
        _count_uses(program.axes, marks, product, 1)
        if held <= 2 or program.tally[WORK] >= UNBOUNDED:
            return product
        held -= 1
        window[held - 1] = product


@subroutine
def _move_cheap_pair_last(program: Program, marks: Buckets, window: np.ndarray, held: int) -> None:
    """The pair is the smallest table and the one with which its product is smallest."""
    axes, last = program.axes, held - 1
    for slot in range(last):
        if program.entries[window[slot]] < program.entries[window[last]]:
            window[slot], window[last] = window[last], window[slot]
    smallest = window[last]
    _set_strides(axes, marks.left_strides, smallest, 1)
    best_slot, best_size = 0, np.inf
    for slot in range(last - 1, -1, -1):
        size = float(program.entries[smallest])
        for axis in range(axes.starts[window[slot]], axes.summed_starts[window[slot]]):
            size *= 1 if marks.left_strides[axes.variables[axis]] else axes.sizes[axis]
        if size < best_size:
            best_slot, best_size = slot, size
            if size == program.entries[smallest]:
                break
    _set_strides(axes, marks.left_strides, smallest, 0)
    window[best_slot], window[last - 1] = window[last - 1], window[best_slot]


@subroutine
def _set_strides(axes: Axes, by_variable: np.ndarray, table: int, factor: int) -> None:
    for axis in range(axes.starts[table], axes.summed_starts[table]):
        by_variable[axes.variables[axis]] = factor * axes.strides[axis]


@subroutine
def _add_step(program: Program, marks: Buckets, first: int, second: int) -> int:
    """Append the product of two tables, summed over the variables that have no use left.

    The axes that only the larger operand has run fastest, then those of the smaller, then the
    shared ones. That makes the step a batch of matrix products with contiguous rows.
    """
    axes, step = program.axes, program.tally[TABLE_END]
    swap = program.entries[first] > program.entries[second]
    left, right = (second, first) if swap else (first, second)
    _set_strides(axes, marks.left_strides, left, 1)
    _set_strides(axes, marks.right_strides, right, 1)
    right_axes = axes.summed_starts[right] - axes.starts[right]
    union = right_axes + axes.summed_starts[left] - axes.starts[left]

    # Groups: 0 right only, 1 left only, 2 shared, 3 summed. Slots: right's axes, then left's.
    new_axis, entries, work = axes.starts[step], 1.0, 1.0
    for group in range(4):
        if group == 3:
            axes.summed_starts[step] = new_axis
            entries = work
        for slot in range(right_axes if group == 1 else 0, union if group & 1 else right_axes):
            from_right = slot < right_axes
            axis = (
                axes.starts[right] + slot if from_right else axes.starts[left] + slot - right_axes
            )
            variable = axes.variables[axis]
            shared = marks.left_strides[variable] != 0 and marks.right_strides[variable] != 0
            belongs = 3 if marks.uses[variable] == 0 else 2 if shared else 0 if from_right else 1
            if belongs == group and (from_right or not shared):
                axes.variables[new_axis], axes.sizes[new_axis] = variable, axes.sizes[axis]
                axes.strides[new_axis] = 0 if group == 3 else int(min(work, MAX_ENTRIES))
                axes.left_strides[new_axis] = marks.left_strides[variable]
                axes.right_strides[new_axis] = marks.right_strides[variable]
                work *= axes.sizes[axis]
                new_axis += 1
    axes.starts[step + 1] = new_axis

    _set_strides(axes, marks.left_strides, left, 0)
    _set_strides(axes, marks.right_strides, right, 0)
    program.lefts[step], program.rights[step] = left, right
    program.entries[step] = int(min(entries, MAX_ENTRIES))
    program.maximises[step], program.costs[step] = False, int(min(work, UNBOUNDED))
    program.tally[TABLE_END] = step + 1
    total = program.tally[WORK] + work
    program.tally[WORK] = UNBOUNDED if work > MAX_ENTRIES else int(min(total, UNBOUNDED))
    return step


@subroutine
def add_backward_pass(
    net: Structure, goal: int, program: Program, marks: Buckets, back: Backward
) -> None:
    """Differentiate the total weight with respect to tables, from the roots down.

    A table times its derivative is proportional to the posterior of its variables. Nothing is
    divided, so zeros need no care.
    """
    axes, forward_end = program.axes, program.tally[FORWARD_END]
    _choose_hosts(net, goal, program, back)
    for step in range(program.tally[LEAF_END], forward_end):
        back.wanted[step] |= back.wanted[program.lefts[step]] | back.wanted[program.rights[step]]

    for table in range(forward_end - 1, UNIT, -1):
        if not back.wanted[table]:
            continue
        derivative = back.derivatives[table]
        if table >= program.tally[LEAF_END]:
            operand, other = program.lefts[table], program.rights[table]
            for _ in range(2):
                if back.wanted[operand]:
                    step = _add_projection(program, marks, derivative, other, operand)
                    back.derivatives[operand] = step
                operand, other = other, operand
        elif goal != MARGINALS:
            program.answers[table] = _add_projection(program, marks, derivative, table, table)
        for axis in range(axes.starts[table], axes.summed_starts[table]):
            variable = axes.variables[axis]
            if back.hosts[variable] == table:
                marks.uses[variable] = 1
                program.answers[variable] = _add_step(program, marks, derivative, table)
                marks.uses[variable] = 0


@subroutine
def _choose_hosts(net: Structure, goal: int, program: Program, back: Backward) -> None:
    """A marginal is read from the smallest table that has the variable, a family from its leaf."""
    axes = program.axes
    for variable in range(net.variable_count):
        back.hosts[variable] = program.answers[variable] = NONE
    for table in range(program.tally[FORWARD_END]):
        back.derivatives[table], program.answers[table] = UNIT, NONE
        is_family = goal != MARGINALS and table < program.tally[FACTOR_END]
        back.wanted[table] = is_family and program.entries[table] > 1
        for axis in range(axes.starts[table], axes.summed_starts[table]):
            variable = axes.variables[axis]
            host = back.hosts[variable]
            is_smallest = host == NONE or program.entries[table] <= program.entries[host]
            if goal == MARGINALS and variable < net.visible_count and is_smallest:
                back.hosts[variable] = table
    for variable in range(net.visible_count):
        if back.hosts[variable] != NONE:
            back.wanted[back.hosts[variable]] = True


@subroutine
def _add_projection(program: Program, marks: Buckets, first: int, second: int, onto: int) -> int:
    """Append the product of two tables, summed over the variables that a third lacks."""
    _count_uses(program.axes, marks, onto, 1)
    step = _add_step(program, marks, first, second)
    _count_uses(program.axes, marks, onto, -1)
    return step
