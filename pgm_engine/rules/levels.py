"""Frequent itemsets of a table in parts, one length at a time.

A depth-first search would make a pass for every itemset. Here each length makes one, in which all
its candidates are counted.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from pgm_engine.data.table import Block, SplitTable
from pgm_engine.jit import kernel
from pgm_engine.jit.bits import popcount
from pgm_engine.rules.baskets import repeated_rows
from pgm_engine.rules.lattice import Lattice, too_many

_CANDIDATES_A_PASS = 2**20
_ROWS_AT_ONCE = 2**16


def mine(
    table: SplitTable,
    codes: np.ndarray,
    given: int | None,
    min_count: int,
    max_length: int,
    max_results: int,
) -> Lattice:
    """`codes` are the items, rarest first. The result's labels are the codes of frequent ones."""

    def count(itemsets: np.ndarray) -> np.ndarray:
        return table.sum_blocks(partial(_count_block, table.sizes, itemsets, given))

    counts = count(codes[:, None])
    codes, counts = codes[counts[0] >= min_count], counts[:, counts[0] >= min_count]
    members = np.arange(len(codes))[::-1, None]
    found, starts = [np.vstack([np.full(len(codes), -1), members.T, counts[:, ::-1]])], [0]
    while len(members):
        starts.append(starts[-1] + len(members))
        if starts[-1] > max_results:
            raise too_many("frequent itemsets", max_results, "Raise min_support")
        level = [np.empty((4, 0), np.int64)]
        for rows, items in _candidates(*found[-1][:2]) if len(found) < max_length else ():
            counts = count(codes[np.column_stack([members[rows], items])])
            level.append(np.vstack([starts[-2] + rows, items, counts])[:, counts[0] >= min_count])
            if starts[-1] + sum(part.shape[1] for part in level) > max_results:
                break
        found.append(np.hstack(level))
        members = np.column_stack([members[found[-1][0] - starts[-2]], found[-1][1]])
    parents, items, counts, totals = np.hstack(found)
    return Lattice(codes, parents, items, counts, totals, starts)


def _candidates(parents: np.ndarray, items: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of itemsets of a level, each with the last item of one of its earlier siblings."""
    firsts = np.searchsorted(parents, parents)
    siblings = np.arange(len(parents)) - firsts
    batches = np.cumsum(siblings) // _CANDIDATES_A_PASS
    for batch in np.unique(batches[siblings > 0]):
        own = np.flatnonzero(batches == batch)
        rows = np.repeat(own, siblings[own])
        ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
        yield rows, items[firsts[rows] + ranks]


def _count_block(
    sizes: Sequence[int], itemsets: np.ndarray, given: int | None, block: Block
) -> np.ndarray:
    """Two rows: each itemset's count among the baskets that hold `given`, and among all."""
    codes, counts = repeated_rows(block), np.zeros((2, len(itemsets)), np.int64)
    needed, numbered = np.unique(itemsets, return_inverse=True)
    numbered = numbered.reshape(itemsets.shape)
    columns = np.repeat(np.arange(len(sizes)), sizes)
    states = np.arange(len(columns)) - np.searchsorted(columns, columns)
    for start in range(0, codes.shape[1], _ROWS_AT_ONCE):
        strip = codes[:, start : start + _ROWS_AT_ONCE]
        bits = np.zeros((len(needed) + 1, 8 * -(-strip.shape[1] // 64)), np.uint8)
        for row, item in zip(bits, [*needed.tolist(), given], strict=True):
            if item is None:
                holds = np.ones(strip.shape[1], bool)
            else:
                holds = strip[columns[item]] == int(states[item])
            packed = np.packbits(holds)
            row[: len(packed)] = packed
        _add_counts(bits.view(np.uint64), numbered, counts)
    return counts


@kernel
def _add_counts(bits: np.ndarray, itemsets: np.ndarray, counts: np.ndarray) -> None:
    """The last row of `bits` marks baskets."""
    marks, shared = bits[-1], np.empty(bits.shape[1], np.uint64)
    for number in range(len(itemsets)):
        shared[:] = ~np.uint64(0)
        for item in itemsets[number]:
            holders = bits[item]
            for word in range(len(shared)):
                shared[word] &= holders[word]
        marked = total = 0
        for word in range(len(shared)):
            marked += popcount(shared[word] & marks[word])
            total += popcount(shared[word])
        counts[0, number] += marked
        counts[1, number] += total
