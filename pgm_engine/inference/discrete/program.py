"""The format of a program, and the scratch memory in which it is written.

A program is a list of tables. Table 0 is the constant 1. The *leaves* follow: views of the factors
that matter, and then likelihoods. Each later table is a *step*: the product of two earlier tables,
with some variables summed or maximised out. Here is P(A | C = 1) in A -> B -> C, where B has three
states and the others two. The values hold P(A) from 0, P(B | A) from 2 and P(C | B) from 8.

    table  meaning                        entries  offset  axes (stride)  summed  left, right
    0      1                              1
    1      P(A)                           2        0       A (1)
    2      P(B | A)                       6        2       B (1), A (3)
    3      P(C = 1 | B)                   3        9       B (2)
    4      sum over B of table 3 * 2      2        arena   A (1)          B       3, 2
    5      table 4 * table 1              2        arena   A (1)                  4, 1

The observation only moved the start of table 3, from 8 to 9, and dropped an axis. Each axis of a
step also has its stride in both operands: in table 4, A has 0 and 3, and B has 2 and 1. So entry
`a` of table 4 is the sum over `b` of `values[9 + 2 * b] * values[2 + 3 * a + b]`.

The tally has FACTOR_END = LEAF_END = 4, TABLE_END = 6, ANSWER = 5 and WORK = 6 + 2. A table with no
axis left would be a *root*. The total weight is the product of the roots and of the answer's sum.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pgm_engine.jit import spans, subroutine, tail

# Positions in `Program.tally`.
FACTOR_END = 0  # tables 1 to here are views of factors; likelihoods follow
LEAF_END = 1
FORWARD_END = 2  # steps from here on belong to the backward pass
TABLE_END = 3
ROOT_COUNT = 4
WORK = 5  # multiplications in all steps
MEMORY = 6  # entries of the arena in use
ANSWER = 7  # the table that holds the joint

UNIT = 0
"""The table that holds the constant 1."""
UNBOUNDED = 2**61
"""The work of a program that is too large to write down."""

MAX_ENTRIES = 2**50
"""Of a step's product, before its sums. Planning stops after the first step that has more."""
_MAX_AXES = 50  # since an axis has at least two states
TILE = 1024
BUFFER = 32768
WEIGHTS_START = BUFFER + 8
"""The arena holds a buffer, the constant 1, one likelihood a state, and then the tables."""


class Axes(NamedTuple):
    """The axes of all tables. A table's own come first, fastest first, then those summed out."""

    starts: np.ndarray  # by table
    summed_starts: np.ndarray  # by table
    variables: np.ndarray
    sizes: np.ndarray
    strides: np.ndarray
    left_strides: np.ndarray  # in the step's operands; 0 where one lacks the axis
    right_strides: np.ndarray


class Program(NamedTuple):
    """Tables, in the order in which they are computed."""

    axes: Axes
    tally: np.ndarray
    lows: np.ndarray  # by variable: the first state that its axes cover
    widths: np.ndarray  # by variable: how many they cover; with only one it has no axis
    entries: np.ndarray
    offsets: np.ndarray  # into the values for a view of a factor, into the arena for any other
    lefts: np.ndarray  # the smaller operand
    rights: np.ndarray
    sources: np.ndarray  # by leaf: its factor, or the variable of its likelihood
    maximises: np.ndarray
    costs: np.ndarray  # a step's multiplications
    last_readers: np.ndarray  # the last step of which a table is an operand
    roots: np.ndarray
    answers: np.ndarray  # the table with the posterior of each variable, or of each leaf


# Scratch memory holds the length of a row and of an axis row, then a program's rows, then two
# sets of spare rows, and last the rows of the axes.
_HEADER, _SPARE_ROWS = 8, 7
_PROGRAM_ROWS, _AXIS_ROWS = len(Program._fields) - 1, len(Axes._fields) - 2
_ROWS = 2 + _PROGRAM_ROWS + 2 * _SPARE_ROWS


class Memory(NamedTuple):
    """Where the entries of tables are, and whether they are logarithms."""

    values: np.ndarray
    arena: np.ndarray
    in_logs: bool


def table_room(variables: int, factors: int) -> int:
    """The most tables in a program, which is also the length of a row of scratch memory."""
    forward = 2 * (factors + variables) + variables + 2  # leaves, a step for each and each bucket
    return 2 * forward + factors + variables + 8  # with a derivative of each, and the answers


def axis_room(variables: int, factors: int) -> int:
    """Little of this is ever touched."""
    return table_room(variables, factors) * min(variables, _MAX_AXES) + 2 * _MAX_AXES


def new_scratch(tables: int, axes: int) -> np.ndarray:
    # An odd number of cache lines keeps the rows out of each other's cache sets.
    tables, axes = (-(-length // 16) * 16 + 8 for length in (tables, axes))
    scratch = np.empty(_HEADER + _ROWS * tables + _AXIS_ROWS * axes, np.int64)
    scratch[:2] = tables, axes
    return scratch


@subroutine
def open_program(scratch: np.ndarray) -> Program:
    room = scratch[0]
    starts, summed_starts = spans(tail(scratch, _HEADER), 2, room)
    by_axis = spans(tail(scratch, _HEADER + _ROWS * room), _AXIS_ROWS, scratch[1])
    rows = spans(tail(scratch, _HEADER + 2 * room), _PROGRAM_ROWS, room)
    return Program(Axes(starts, summed_starts, *by_axis), *rows)


@subroutine
def open_spare(scratch: np.ndarray) -> tuple[np.ndarray, ...]:
    """Two sets of rows for the notes of one stage of planning, which the next overwrites."""
    room = scratch[0]
    return spans(tail(scratch, _HEADER + (2 + _PROGRAM_ROWS) * room), 2, _SPARE_ROWS * room)


@subroutine
def tables_start(visible_states: int) -> int:
    """Where in the arena the computed tables begin, on a cache line."""
    return (WEIGHTS_START + visible_states + 7) & -8


@subroutine
def quick_budget(leaves: int) -> int:
    """The multiplications below which a search for a better order would not pay."""
    return 100_000 + min(800 * leaves, 4_000_000)


@subroutine
def entries_of(program: Program, memory: Memory, table: int) -> np.ndarray:
    if UNIT < table < program.tally[FACTOR_END]:
        return tail(memory.values, program.offsets[table])
    return tail(memory.arena, program.offsets[table])
