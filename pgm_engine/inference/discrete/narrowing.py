"""Which states of each variable are still possible.

A variable's first or last state goes when some factor is zero wherever the variable has it. What
remains is a range, so a table is still a view. An absent effect thus fixes every hidden variable of
its noisy-OR, and a table of arithmetic on binned numbers shrinks to the band that is in use.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pgm_engine.inference.discrete.program import Memory, Program
from pgm_engine.inference.discrete.selection import NEEDED, is_free
from pgm_engine.inference.discrete.structure import Request, Structure
from pgm_engine.jit import subroutine


class Narrowing(NamedTuple):
    queue: np.ndarray  # a ring of the factors to look at
    is_queued: np.ndarray  # by factor
    states: np.ndarray  # by variable: where a scan stands, counted from its lowest state


@subroutine
def open_ranges(net: Structure, request: Request, program: Program) -> None:
    for variable in range(net.variable_count):
        free = is_free(request, variable)
        program.lows[variable] = 0 if free else request.codes[variable]
        program.widths[variable] = net.sizes[variable] if free else 1


@subroutine
def fix_conditioned(net: Structure, request: Request, program: Program) -> None:
    """This follows the narrowing, so that all cases have tables of the same shapes."""
    for variable in range(net.variable_count):
        if request.codes[variable] >= 0:
            program.lows[variable], program.widths[variable] = request.codes[variable], 1


@subroutine
def narrow(
    net: Structure,
    program: Program,
    memory: Memory,
    levels: np.ndarray,
    marks: Narrowing,
    least_zeros: int,
) -> None:
    """Shrink the ranges by the needed factors with such zeros, until none can shrink further."""
    front, back, ring = 0, 0, net.factor_count + 1
    for turn in range(net.factor_count):
        factor = net.factor_order[net.factor_count - 1 - turn]
        marks.is_queued[factor] = True  # for good, if the factor is not to be looked at
        if levels[factor] >= NEEDED and net.zeros[factor] >= least_zeros:
            marks.queue[back] = factor
            back += 1
    while front != back:
        factor = marks.queue[front]
        front = front + 1 if front + 1 < ring else 0
        for slot in range(net.scope_starts[factor], net.scope_starts[factor + 1]):
            variable = net.scopes[slot]
            if program.widths[variable] > 1 and _trim(
                net, program, memory, marks, factor, variable
            ):
                for link in range(net.link_starts[variable], net.link_starts[variable + 1]):
                    if not marks.is_queued[net.links[link]]:
                        marks.is_queued[net.links[link]], marks.queue[back] = True, net.links[link]
                        back = back + 1 if back + 1 < ring else 0
        marks.is_queued[factor] = False


@subroutine
def _trim(
    net: Structure, program: Program, memory: Memory, marks: Narrowing, factor: int, variable: int
) -> bool:
    """One state always stays. If it is impossible too, the arithmetic will find a total of 0."""
    low, width = program.lows[variable], program.widths[variable]
    high, from_below = low + width - 1, True
    program.widths[variable] = 1
    while low < high:
        program.lows[variable] = low if from_below else high
        if _is_all_zero(net, program, memory, marks.states, factor):
            low, high = low + from_below, high - (not from_below)
        elif from_below:
            from_below = False
        else:
            break
    program.lows[variable], program.widths[variable] = low, high - low + 1
    return high - low + 1 < width


@subroutine
def _is_all_zero(
    net: Structure, program: Program, memory: Memory, states: np.ndarray, factor: int
) -> bool:
    first, last = net.scope_starts[factor], net.scope_starts[factor + 1] - 1
    at, zero = net.value_starts[factor], -np.inf if memory.in_logs else 0.0
    inner = first  # the fastest axis that has several states
    for slot in range(first, last + 1):
        at += program.lows[net.scopes[slot]] * net.strides[slot]
        states[net.scopes[slot]] = 0
        inner = slot if program.widths[net.scopes[slot]] > 1 else inner
    width, stride = program.widths[net.scopes[inner]], net.strides[inner]
    while True:
        for state in range(width):
            if memory.values[at + state * stride] != zero:
                return False
        slot = inner - 1
        while slot >= first and states[net.scopes[slot]] + 1 == program.widths[net.scopes[slot]]:
            at -= states[net.scopes[slot]] * net.strides[slot]
            states[net.scopes[slot]] = 0
            slot -= 1
        if slot < first:
            return True
        states[net.scopes[slot]] += 1
        at += net.strides[slot]
