"""From derivatives by lone entries to derivatives along rows that keep summing to 1."""

from __future__ import annotations

import numpy as np

from pgm_engine.jit import kernel, subroutine

ROUNDING = 1e-12
"""Two terms that differ by less than this share of their size cancel to exactly 0."""


@kernel
def vary_in_proportion(
    values: np.ndarray, table_starts: np.ndarray, sizes: np.ndarray, gradient: np.ndarray
) -> None:
    """In place: the rest of each entry's row gives way in proportion, or evenly if it is all 0."""
    for table in range(len(sizes)):
        for start in range(table_starts[table], table_starts[table + 1], sizes[table]):
            _vary_row(values, gradient, start, start + sizes[table])


@subroutine
def _vary_row(values: np.ndarray, gradient: np.ndarray, start: int, end: int) -> None:
    # The largest entry is kept out of the sums, since taking it from them might leave only noise.
    largest = start
    for entry in range(start, end):
        if values[entry] > values[largest]:
            largest = entry
    mass = weighted = plain = 0.0
    for entry in range(start, end):
        if entry != largest:
            mass += values[entry]
            weighted += values[entry] * gradient[entry]
            plain += gradient[entry]
    for entry in range(start, end):
        if entry != largest:
            others = weighted - values[entry] * gradient[entry]
            others += values[largest] * gradient[largest]
            mean = others / (mass - values[entry] + values[largest])
            gradient[entry] = _difference(gradient[entry], mean)
    if end - start == 1:
        gradient[largest] = 0.0
    else:
        mean = weighted / mass if mass > 0 else plain / (end - start - 1)
        gradient[largest] = _difference(gradient[largest], mean)


@subroutine
def _difference(first: float, second: float) -> float:
    return first - second if abs(first - second) > ROUNDING * abs(first) else 0.0
