"""Giving each table of a program its place in the arena, reusing places that have come free."""

from __future__ import annotations

import numpy as np

from pgm_engine.inference.discrete.program import (
    LEAF_END,
    MAX_ENTRIES,
    MEMORY,
    TABLE_END,
    Program,
)
from pgm_engine.jit import subroutine

_WORTH_REUSING = 512
_CACHE_LINE = 8


@subroutine
def place_tables(
    program: Program, hole_starts: np.ndarray, hole_ends: np.ndarray, start: int, reuse: bool
) -> None:
    """Set the offsets from `start` on, and the memory needed. A hole is a range that came free."""
    first, end = program.tally[LEAF_END], program.tally[TABLE_END]
    last_readers = program.last_readers
    for step in range(first, end):
        last_readers[step] = end
        last_readers[program.lefts[step]] = last_readers[program.rights[step]] = step
    top, holes = start, 0
    for step in range(first, end):
        size = _padded(program.entries[step])
        if size < _WORTH_REUSING:
            program.offsets[step] = top
            top += size
        else:
            hole = _best_hole(hole_starts, hole_ends, holes, size, top)
            offset = hole_starts[hole] if hole < holes else top
            program.offsets[step] = offset
            top = min(max(top, offset + size), 4 * MAX_ENTRIES)
            if hole < holes:
                hole_starts[hole] += size
                if hole_starts[hole] >= hole_ends[hole]:
                    holes -= 1
                    hole_starts[hole], hole_ends[hole] = hole_starts[holes], hole_ends[holes]
        for operand in (program.lefts[step], program.rights[step]):
            freed = _padded(program.entries[operand])
            if freed >= _WORTH_REUSING and reuse and operand >= first:  # noqa: SIM102
                if last_readers[operand] == step:
                    offset = program.offsets[operand]
                    holes = _add_hole(hole_starts, hole_ends, holes, offset, offset + freed)
    program.tally[MEMORY] = top


@subroutine
def _padded(entries: int) -> int:
    return (entries + _CACHE_LINE - 1) & -_CACHE_LINE


@subroutine
def _best_hole(starts: np.ndarray, ends: np.ndarray, holes: int, size: int, top: int) -> int:
    """The tightest hole that fits, else one at the top that can grow, else `holes`."""
    best, best_room = holes, 8 * MAX_ENTRIES
    for hole in range(holes):
        room = 4 * MAX_ENTRIES if ends[hole] == top else ends[hole] - starts[hole]
        if size <= room < best_room:
            best, best_room = hole, room
    return best


@subroutine
def _add_hole(starts: np.ndarray, ends: np.ndarray, holes: int, start: int, end: int) -> int:
    """Merge a freed range with its neighbours, and return the new number of holes."""
    for hole in range(holes - 1, -1, -1):
        if ends[hole] == start or starts[hole] == end:
            start, end = min(start, starts[hole]), max(end, ends[hole])
            holes -= 1
            starts[hole], ends[hole] = starts[holes], ends[holes]
    starts[holes], ends[holes] = start, end
    return holes + 1
