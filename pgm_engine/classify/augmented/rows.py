"""The passes over the training rows that fitting tables of effects needs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgm_engine.data.table import Table
from pgm_engine.jit import kernel, span
from pgm_engine.stats.blocks import map_blocks
from pgm_engine.stats.softmax import softmax

_BLOCK_ROWS = 1 << 15


class Layout(NamedTuple):
    """Tables laid end to end, each from its place in `starts`, which ends with their total size.

    `cells[table, row]` is the cell of a table in which a row of data falls.
    """

    cells: np.ndarray
    starts: np.ndarray


class Rows:
    """The different rows of a table whose last variable is the class, with their weights.

    `derivatives` has, for each row, the curvature of the log loss, and then its downward slope in
    the score of each class but the first.
    """

    def __init__(self, table: Table) -> None:
        codes, self._weights = table.distinct_rows()
        self._states = (codes[:-1].astype(np.int32) + 1).astype(np.uint16)  # a gap comes first
        self._widths = [size + 1 for size in table.sizes]
        self._labels = codes[-1].astype(np.int32)
        self.derivatives = np.zeros((table.sizes[-1], len(self._labels)))

    def layout(self, groups: Sequence[Sequence[int]]) -> Layout:
        """Of one table for each group of features."""
        cells = np.zeros((len(groups), len(self._labels)), np.uint16)
        for own, group in zip(cells, groups, strict=True):
            for member in group:
                own *= self._widths[member]
                own += self._states[member]
        sizes = (math.prod(self._widths[member] for member in group) for group in groups)
        return Layout(cells, np.cumsum([0, *sizes], dtype=np.uint64))

    def observe(self, layout: Layout, scores: np.ndarray) -> float:
        """The log loss, if each cell adds its `scores` to all classes but the first.

        This brings `derivatives` up to date.
        """
        tables, labelled = np.ascontiguousarray(scores.T), (self._labels, self._weights)

        def work(block: slice) -> float:
            ends, room = (block.start, block.stop), np.empty(len(self.derivatives))
            return _observe(layout, tables, labelled, ends, room, self.derivatives)

        return sum(map_blocks(work, len(self._labels), _BLOCK_ROWS))

    def sums(self, layout: Layout, kinds: slice = slice(None)) -> np.ndarray:
        """For each cell, the sum over its rows of each of these kinds of derivative."""
        values = self.derivatives[kinds]

        def work(block: slice) -> np.ndarray:
            sums = np.zeros((len(values), layout.starts[-1]))
            _add_up(layout, values, (block.start, block.stop), sums)
            return sums

        return np.sum(map_blocks(work, len(self._labels), _BLOCK_ROWS), axis=0).T


@kernel
def _observe(
    layout: Layout,
    tables: np.ndarray,
    labelled: tuple[np.ndarray, np.ndarray],
    ends: tuple[int, int],
    room: np.ndarray,
    derivatives: np.ndarray,
) -> float:
    (cells, starts), (labels, weights), classes = layout, labelled, len(derivatives)
    shares, loss = span(room, 0, classes), 0.0
    for row in range(np.uint64(ends[0]), np.uint64(ends[1])):
        shares[0] = 0.0
        for k in range(1, classes):
            score = 0.0
            for table in range(len(cells)):
                score += tables[k - 1, starts[table] + cells[table, row]]
            shares[k] = score
        label, weight = labels[row], weights[row]
        own = shares[label]
        loss += weight * (softmax(shares, classes) - own)
        squares = shares[0] ** 2
        for k in range(1, classes):
            squares += shares[k] ** 2
            derivatives[k, row] = weight * ((k == label) - shares[k])
        derivatives[0, row] = weight * (1 - squares) / (classes - 1)
    return loss


@kernel
def _add_up(layout: Layout, values: np.ndarray, ends: tuple[int, int], sums: np.ndarray) -> None:
    # With the tables innermost, an addition seldom waits for the one before it.
    cells, starts = layout
    for kind in range(len(values)):
        for row in range(np.uint64(ends[0]), np.uint64(ends[1])):
            value = values[kind, row]
            for table in range(len(cells)):
                sums[kind, starts[table] + cells[table, row]] += value
