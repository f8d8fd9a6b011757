"""The compiled loop behind all-pairs mutual information in data."""

from __future__ import annotations

import numpy as np

from pgm_engine.data.bitsets import state_bitsets
from pgm_engine.data.columns import read_only
from pgm_engine.data.table import Table
from pgm_engine.jit import kernel, map_threads, span, subroutine, tail
from pgm_engine.jit.bits import overlap
from pgm_engine.stats.information.pointwise import cell_information

_CELLS_BY_BITS = 160
"""Up to here, an AND of bitsets for each cell beats one pass over the rows."""
_MOST_CELLS = 1 << 20
_WORK_FOR_THREADS = 1 << 26
"""Rows times variables squared, below which starting threads costs more than it saves."""


def counted_information(table: Table) -> np.ndarray:
    """Two upper triangles: each pair's information in nats, and the weight of its complete rows.

    Both are 0 for a pair with too many cells.
    """
    sizes, count = np.array(table.sizes, np.int64), len(table.sizes)
    if table.weights is None:
        bits, first_bits = state_bitsets(table.codes, table.sizes)
    else:
        bits, first_bits = np.zeros((0, 0), np.uint64), np.full(count, -1)
    codes = read_only(table.codes)
    weights = read_only(np.empty(0) if table.weights is None else table.weights)
    upper, largest = np.zeros((count, count, 2)), int(sizes.max())

    def fill(first: int) -> None:
        scratch = np.empty(min(table.sizes[first] * largest, _MOST_CELLS) + largest)
        _fill_row(first, codes, weights, sizes, bits, first_bits, scratch, upper[first])

    is_large = table.row_count * count**2 >= _WORK_FOR_THREADS
    list((map_threads if is_large else map)(fill, range(count)))
    return upper.transpose(2, 0, 1)


@kernel
def _fill_row(
    first: int,
    codes: np.ndarray,
    weights: np.ndarray,
    sizes: np.ndarray,
    bits: np.ndarray,
    first_bits: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    for second in range(first, len(sizes)):
        height, width = sizes[first], sizes[second]
        if height * width > _MOST_CELLS:
            continue
        top, left = first_bits[first], first_bits[second]
        if top >= 0 and left >= 0 and height * width <= _CELLS_BY_BITS:
            for cell in range(height * width):
                scratch[cell] = _in_both(bits[top + cell // width], bits[left + cell % width])
        else:
            for cell in range(height * width):
                scratch[cell] = 0.0
            _tally(codes[first], codes[second], weights, width, scratch)
        out[second, 0], out[second, 1] = _information(scratch, height, width)


@subroutine
def _in_both(first: np.ndarray, second: np.ndarray) -> int:
    return overlap(tail(first, 0), tail(second, 0), len(first))


@subroutine
def _tally(
    first: np.ndarray, second: np.ndarray, weights: np.ndarray, width: int, counts: np.ndarray
) -> None:
    cells, is_weighted = span(counts, 0, len(counts)), len(weights) > 0
    for row in range(len(first)):
        if first[row] >= 0 and second[row] >= 0:
            cell = np.int64(first[row]) * width + np.int64(second[row])
            cells[cell] += weights[row] if is_weighted else 1.0


@subroutine
def _information(counts: np.ndarray, height: int, width: int) -> tuple[float, float]:
    """With the counts' total. The columns' totals are kept in the space after the counts."""
    columns, total = span(counts, height * width, width), 0.0
    for column in range(width):
        columns[column] = 0.0
        for row in range(height):
            columns[column] += counts[row * width + column]
        total += columns[column]
    shared = 0.0
    for row in range(height):
        cells, row_total = span(counts, row * width, width), 0.0
        for column in range(width):
            row_total += cells[column]
        for column in range(width):
            if cells[column] > 0:
                shared += cell_information(cells[column], row_total, columns[column], total)
    return (shared / total if shared > 0 else 0.0), total
