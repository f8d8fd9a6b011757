"""The counting core: the score of a family, and of that family with each of many extra parents.

A score is `sum(term(cell)) - sum(term(row)) - penalty`, over the cells and rows of the family's
table of counts. Empty cells and rows add nothing, so only occupied ones are visited. The rows of
the data are split by the family once, into bitsets or into sorted runs, and every extra parent
reuses the split.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pgm_engine.jit import kernel, span, subroutine, tail
from pgm_engine.jit.bits import intersect, overlap, popcount

LIKELIHOOD, BDEU, K2 = range(3)

# A bitset pass costs this many times less than a pass over sorted rows.
_MOST_PASSES = 512


class Rows(NamedTuple):
    """Complete data. Each row weighs `unit`, times its entry in `weights` unless that is empty.

    A row has a bit for each binary one in its weight, and the bits of word w count 2^`digits[w]`
    times. Without weights, `digits` is empty. With `most_cells` 0, there are no bitsets.
    """

    codes: np.ndarray
    sizes: np.ndarray
    weights: np.ndarray
    unit: float
    bits: np.ndarray
    first_bitset: np.ndarray
    digits: np.ndarray
    words: int
    most_cells: int


class Formula(NamedTuple):
    """`entropies[n]` is `n ln n`. An extra parent that must lose over `margin` is not counted."""

    kind: int
    parameter_cost: float
    ess: float
    margin: float
    entropies: np.ndarray


class _Split(NamedTuple):
    """The occupied cells of one family. Cells of one row of its table are adjacent.

    `opens_row[c]` says that cell `c` is the first of its row. A cell is either the bitset `c` of
    `masks`, or `order[ends[c - 1] : ends[c]]`. `tallies` is zero between uses.
    """

    counts: np.ndarray
    opens_row: np.ndarray
    masks: np.ndarray
    order: np.ndarray
    ends: np.ndarray
    tallies: np.ndarray


@subroutine
def _term(count: float, kind: int, prior: float, entropies: np.ndarray, tabulated: int) -> float:
    if kind != LIKELIHOOD:
        return math.lgamma(prior + count) - math.lgamma(prior) if count > 0 else 0.0
    if count < tabulated:
        return entropies[int(count)]
    return count * math.log(count) if count > 0 else 0.0


@subroutine
def _cell_prior(formula: Formula, table_entries: float) -> float:
    return formula.ess / table_entries if formula.kind == BDEU else 1.0


@kernel
def fit_cells(
    counts: np.ndarray,
    opens_row: np.ndarray,
    cells: int,
    width: int,
    formula: Formula,
    shape: tuple[float, int],
) -> float:
    """The sum of terms, where `counts` has `width` counts a cell: one an extra state."""
    table_rows, states = shape
    prior = _cell_prior(formula, table_rows * states)
    kind, tabulated, entropies = formula.kind, len(formula.entropies), tail(formula.entropies, 0)
    total = 0.0
    for extra_state in range(width):
        row = 0.0
        for cell in range(cells):
            count = counts[cell * width + extra_state]
            total += _term(count, kind, prior, entropies, tabulated)
            row += count
            if cell + 1 == cells or opens_row[cell + 1]:
                total -= _term(row, kind, prior * states, entropies, tabulated)
                row = 0.0
    return total


@subroutine
def _weighed_overlap(left: np.ndarray, right: np.ndarray, digits: np.ndarray, words: int) -> int:
    count = 0
    for word in range(words):
        count += popcount(left[word] & right[word]) << digits[word]
    return count


@subroutine
def split_bits(rows: Rows, family: np.ndarray, split: _Split, spare: np.ndarray) -> int:
    """Split by bitsets and return the number of cells, or 0 if there would be too many."""
    digits, words, cells = tail(rows.digits, 0), rows.words, 1
    # The two buffers swap at each member, and the last member must land in `split.masks`.
    source, target = tail(spare, 0), tail(split.masks, 0)
    if len(family) % 2 == 0:
        source, target = target, source
    for word in range(words):
        source[word] = np.uint64(0xFFFFFFFFFFFFFFFF)
    for member in family:
        first, made = rows.first_bitset[member], 0
        if first < 0 or cells * rows.sizes[member] > rows.most_cells:
            return 0
        for cell in range(cells):
            opens = True
            for state in range(first, first + rows.sizes[member]):
                mask, bits = span(source, cell * words, words), tail(rows.bits, state * words)
                count = intersect(mask, bits, span(target, made * words, words), words)
                if count and len(rows.digits):
                    count = _weighed_overlap(mask, bits, digits, words)
                if count:
                    split.counts[made], split.opens_row[made] = count * rows.unit, opens
                    split.ends[made] = count
                    made += 1
                    opens = False
        source, target, cells = target, source, made
    return cells


@subroutine
def count_bits(rows: Rows, extra: int, split: _Split, cells: int) -> None:
    digits, words, width, unit = tail(rows.digits, 0), rows.words, rows.sizes[extra], rows.unit
    bits, counts = tail(rows.bits, rows.first_bitset[extra] * words), tail(split.counts, 0)
    masks, sizes, is_weighed = tail(split.masks, 0), tail(split.ends, 0), len(rows.digits) > 0
    for cell in range(cells):
        mask, left = span(masks, cell * words, words), sizes[cell]
        for state in range(width - 1):
            own, length = span(bits, state * words, words), words if left else 0
            if is_weighed:
                count = _weighed_overlap(mask, own, digits, length)
            else:
                count = overlap(mask, own, length)
            counts[cell * width + state] = count * unit
            left -= count
        counts[cell * width + width - 1] = left * unit


@subroutine
def _sort_rows(rows: Rows, family: np.ndarray, order: np.ndarray, spare: np.ndarray) -> None:
    """A radix sort, with the first member of the family changing slowest."""
    length = rows.codes.shape[1]
    source, target = tail(spare, 0), tail(order, 0)
    if len(family) % 2 == 0:
        source, target = target, source
    for row in range(length):
        source[row] = row
    for place in range(len(family) - 1, -1, -1):
        column = rows.codes[family[place]]
        starts = np.zeros(rows.sizes[family[place]] + 1, np.int64)
        for row in range(length):
            starts[column[row] + 1] += 1
        for state in range(1, len(starts)):
            starts[state] += starts[state - 1]
        for at in range(length):
            state = column[source[at]]
            target[starts[state]] = source[at]
            starts[state] += 1
        source, target = target, source


@subroutine
def _split_sorted(rows: Rows, family: np.ndarray, split: _Split, spare: np.ndarray) -> int:
    """Split by sorting, which suits any weights and any number of cells. Returns that number."""
    _sort_rows(rows, family, split.order, spare)
    codes, order, cells = rows.codes, split.order, 0
    for at in range(len(order)):
        same = 0
        while at and same < len(family):
            if codes[family[same], order[at]] != codes[family[same], order[at - 1]]:
                break
            same += 1
        if same < len(family):
            split.opens_row[cells] = at == 0 or same < len(family) - 1
            cells += 1
        split.ends[cells - 1] = at + 1
    return cells


@subroutine
def _fit_sorted(
    rows: Rows, extra: int, split: _Split, cells: int, formula: Formula, shape: tuple
) -> float:
    """As `fit_cells`, counting as it goes. With `extra` negative, for the family itself."""
    table_rows, states = shape
    prior = _cell_prior(formula, table_rows * states)
    kind, tabulated, entropies = formula.kind, len(formula.entropies), tail(formula.entropies, 0)
    column, keep = tail(rows.codes[max(extra, 0)], 0), -1 if extra >= 0 else 0
    width = rows.sizes[extra] if extra >= 0 else 1
    order, ends, weights = tail(split.order, 0), tail(split.ends, 0), tail(rows.weights, 0)
    in_cell, in_row = span(split.tallies, 0, width), span(split.tallies, width, width)
    total, start, row_start, weighted = 0.0, 0, 0, len(rows.weights) > 0
    for cell in range(cells):
        end = ends[cell]
        for at in range(start, end):
            in_cell[column[order[at]] & keep] += weights[order[at]] if weighted else 1.0
        # Visit the states or the rows, whichever are fewer.
        for at in range(min(width, end - start)):
            state = at if width <= end - start else column[order[start + at]] & keep
            total += _term(in_cell[state] * rows.unit, kind, prior, entropies, tabulated)
            in_row[state] += in_cell[state]
            in_cell[state] = 0.0
        start = end
        if cell + 1 == cells or split.opens_row[cell + 1]:
            for at in range(min(width, end - row_start)):
                state = at if width <= end - row_start else column[order[row_start + at]] & keep
                count = in_row[state] * rows.unit
                total -= _term(count, kind, prior * states, entropies, tabulated)
                in_row[state] = 0.0
            row_start = end
    return total


class Scratch(NamedTuple):
    """The memory in which one thread scores families."""

    by_bits: _Split
    spare_bits: np.ndarray
    by_sort: _Split
    spare_order: np.ndarray
    members: np.ndarray

    @classmethod
    def of(cls, rows: Rows) -> Scratch:
        by_bits = _new_split(rows.most_cells, rows.words, 0, 0)
        by_sort = _new_split(0, 0, rows.codes.shape[1], int(rows.sizes.max()))
        spares = np.empty_like(by_bits.masks), np.empty_like(by_sort.order)
        return cls(by_bits, spares[0], by_sort, spares[1], np.empty_like(rows.sizes))


def _new_split(cells: int, words: int, length: int, states: int) -> _Split:
    return _Split(
        np.empty(2 * _MOST_PASSES + cells),
        np.empty(cells + length, np.uint8),
        np.empty(cells * words, np.uint64),
        np.empty(length, np.int64),
        np.empty(cells + length, np.int64),
        np.zeros(2 * states),
    )


@kernel
def score_families(
    rows: Rows,
    formula: Formula,
    families: np.ndarray,
    extras: np.ndarray,
    scratch: Scratch,
    out: np.ndarray,
) -> None:
    """Fill `out[i, x]` for each `extras[i, x]`, and `out[i, child]` with the family's own score.

    `families[i]` is the child, its parents, then -1s.
    """
    by_bits, spare_bits, by_sort, spare_order, members = scratch
    for index in range(len(families)):
        child, size, table_rows = families[index, 0], 1, 1.0
        while size < families.shape[1] and families[index, size] >= 0:
            members[size - 1] = families[index, size]
            table_rows *= rows.sizes[families[index, size]]
            size += 1
        members[size - 1] = child
        family, states = members[:size], rows.sizes[child]
        bit_cells = split_bits(rows, family, by_bits, spare_bits) if rows.most_cells else 0
        sorted_cells = 0
        # -1 stands for no extra parent, and comes first because it bounds the others.
        for extra in range(-1, len(rows.sizes)):
            if extra >= 0 and not extras[index, extra]:
                continue
            width = rows.sizes[extra] if extra >= 0 else 1
            shape = (table_rows * width, states)
            penalty = formula.parameter_cost * shape[0] * (states - 1)
            if extra >= 0 and -penalty < out[index, child] - formula.margin:
                continue
            has_bits = extra < 0 or rows.first_bitset[extra] >= 0
            if bit_cells and has_bits and bit_cells * (width - 1) <= _MOST_PASSES:
                if extra >= 0:
                    count_bits(rows, extra, by_bits, bit_cells)
                counts, opens_row = tail(by_bits.counts, 0), tail(by_bits.opens_row, 0)
                fit = fit_cells(counts, opens_row, bit_cells, width, formula, shape)
            else:
                if not sorted_cells:
                    sorted_cells = _split_sorted(rows, family, by_sort, spare_order)
                fit = _fit_sorted(rows, extra, by_sort, sorted_cells, formula, shape)
            out[index, extra if extra >= 0 else child] = fit - penalty
