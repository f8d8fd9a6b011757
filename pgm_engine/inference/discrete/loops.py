"""Loops over any number of axes: tiles of ready-made offsets inside, an odometer outside."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pgm_engine.inference.discrete.program import TILE, Axes
from pgm_engine.jit import spans, subroutine, tail

_DIALS = 128


class Tile(NamedTuple):
    """For each combination of some axes, its offset in two tables."""

    first: np.ndarray
    second: np.ndarray


class Odometer(NamedTuple):
    """Some axes of a step, fastest first, and the state at which each stands."""

    axes: np.ndarray
    states: np.ndarray


class Loops(NamedTuple):
    """One thread's room for the loops of a step."""

    odometer: Odometer
    row: Tile  # the result's fastest axes: offsets in the left and the right operand
    summed: Tile  # offsets in the left and the right operand
    column: Tile  # axes that the right operand lacks: offsets in the left and the result


def loops_size(most_states: int) -> int:
    return 2 * _DIALS + 6 * (max(TILE, most_states) + 24)


@subroutine
def open_loops(room: np.ndarray) -> Loops:
    length = (len(room) - 2 * _DIALS) // 6
    row, summed, column = spans(tail(room, 2 * _DIALS), 3, 2 * length)
    return Loops(
        Odometer(*spans(room, 2, _DIALS)),
        Tile(*spans(row, 2, length)),
        Tile(*spans(summed, 2, length)),
        Tile(*spans(column, 2, length)),
    )


@subroutine
def widen(tile: Tile, length: int, size: int, first_stride: int, second_stride: int) -> int:
    """Give a tile one more axis, slower than its others, and return its new length."""
    source, end = 0, length * size
    while source + length < end:
        tile.first[source + length] = tile.first[source] + first_stride
        tile.second[source + length] = tile.second[source] + second_stride
        source += 1
    return end


@subroutine
def turn_to(axes: Axes, odometer: Odometer, dials: int, turn: int) -> tuple[int, int, int]:
    """Set the odometer, and return its offsets in the left operand, the right and the result."""
    left = right = result = 0
    for dial in range(dials):
        axis = odometer.axes[dial]
        state = turn % axes.sizes[axis]
        turn //= axes.sizes[axis]
        odometer.states[dial] = state
        left += state * axes.left_strides[axis]
        right += state * axes.right_strides[axis]
        result += state * axes.strides[axis]
    return left, right, result


@subroutine
def advance(
    axes: Axes, odometer: Odometer, dials: int, at: tuple[int, int, int]
) -> tuple[int, int, int]:
    """Turn the odometer once, and return the offsets that follow `at`."""
    left, right, result = at
    for dial in range(dials):
        axis = odometer.axes[dial]
        state = odometer.states[dial]
        move = 1 if state + 1 < axes.sizes[axis] else -state
        odometer.states[dial] = state + move
        left += move * axes.left_strides[axis]
        right += move * axes.right_strides[axis]
        result += move * axes.strides[axis]
        if move == 1:
            break
    return left, right, result


@subroutine
def load_dials(odometer: Odometer, first_axis: int, end_axis: int) -> int:
    """Put a run of axes on the odometer, at their first states, and return how many they are."""
    for axis in range(first_axis, end_axis):
        odometer.axes[axis - first_axis] = axis
        odometer.states[axis - first_axis] = 0
    return end_axis - first_axis
