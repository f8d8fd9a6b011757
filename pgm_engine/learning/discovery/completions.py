"""Rows with a value drawn for every gap, by Gibbs sampling under a network fitted to them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from pgm_engine.data.table import Block, Table
from pgm_engine.learning.moments import RESOLUTION, modelled_values
from pgm_engine.learning.parameters.estimation import Estimation
from pgm_engine.learning.parameters.expectation import Expectation
from pgm_engine.learning.parameters.layout import Layout, outline
from pgm_engine.learning.records import Records
from pgm_engine.model.definitions import LinearGaussian

_COMPLETED_ROWS = 60_000
_MOST_COMPLETIONS = 64
# Spread over each row of a table, so that no completion is impossible.
_SMOOTHING = 0.1


class _Family(NamedTuple):
    """`numbers` is a flat table of log probabilities, or else the regressions."""

    child: int
    discrete: Sequence[int]
    continuous: Sequence[int]
    numbers: np.ndarray | LinearGaussian


class Completions:
    """Copies of the rows, sharing their weight, with a value in every gap."""

    def __init__(self, records: Records, random: np.random.Generator) -> None:
        table, self._random = records.table, random
        assert isinstance(table, Table)
        copies = _copies(table)
        weights = (1 if table.weights is None else table.weights) / copies
        codes = np.repeat(table.codes, copies, axis=1)
        numbers = None if table.numbers is None else np.repeat(table.numbers, copies, axis=1)
        block = Block(codes, np.repeat(weights, copies), numbers)
        self._table, self._records = table.holding(block), records
        self._values = modelled_values(table.variables, block)
        self._gaps = [np.flatnonzero(column < 0) for column in codes]
        self._experiments = np.zeros(codes.shape[1], codes.dtype)
        if records.label is not None:
            self._experiments = np.repeat(records.labelled.codes[records.label], copies)  # type: ignore[attr-defined]
        self._is_set = np.array([np.isin(range(len(codes)), own) for own in records.targets]).T
        # The first values follow each variable's own distribution in the other rows.
        codes[codes < 0] = 0
        for values in self._values.values():
            np.nan_to_num(values, copy=False)
        self._redraw(outline(table.variables, [()] * len(codes)), records)

    @property
    def records(self) -> Records:
        """The rows as they now stand, until the next sweep."""
        label, table = self._records.label, self._table
        if label is None:
            return Records(table)
        codes = np.insert(table.codes, label, self._experiments, axis=0)
        block = Block(codes, table.weights, table.numbers)
        return replace(self._records, labelled=self._records.labelled.holding(block))

    def sweep(self, layout: Layout) -> None:
        """Estimate a network's numbers, then redraw each gap given the rest of its row."""
        self._redraw(layout, self.records)

    def _redraw(self, layout: Layout, seen: Records) -> None:
        holding: list[list[_Family]] = [[] for _ in layout.families]
        for family in _fitted(layout, seen):
            for member in layout.families[family.child]:
                holding[member].append(family)
        for variable, gaps in enumerate(self._gaps):
            step = max(1, 2**20 // (self._table.sizes[variable] or 1))
            redraw = self._redraw_value if variable in self._values else self._redraw_state
            for start in range(0, len(gaps), step):
                redraw(variable, gaps[start : start + step], holding[variable])

    def _redraw_state(self, variable: int, rows: np.ndarray, families: list[_Family]) -> None:
        totals = np.zeros((self._table.sizes[variable], len(rows)))
        for family in families:
            cells = self._cells(family, rows, variable)
            if isinstance(family.numbers, LinearGaussian):
                variances = family.numbers.variances[cells]
                squares = self._residuals(family, rows, cells) ** 2
                logs = -(squares / variances + np.log(variances)) / 2
            else:
                logs = family.numbers.take(cells)
            totals += logs * self._applies(family, rows)
        *bounds, total = accumulate(np.exp(totals - totals.max(axis=0)))
        drawn = self._random.random(len(rows)) * total
        self._table.codes[variable, rows] = sum(bound <= drawn for bound in bounds)

    def _redraw_value(self, variable: int, rows: np.ndarray, families: list[_Family]) -> None:
        """Each family's residual is linear in the value, so together they make it normal."""
        precisions, pulls = np.zeros((2, len(rows)))
        for family in families:
            normal, cells = family.numbers, self._cells(family, rows)
            assert isinstance(normal, LinearGaussian)
            place = family.continuous.index(variable)
            rates = 1 if variable == family.child else -normal.slopes[cells, place]
            weights = rates * self._applies(family, rows) / normal.variances[cells]
            precisions += weights * rates
            pulls -= weights * self._residuals(family, rows, cells)
        steps = pulls / precisions + self._random.normal(size=len(rows)) / np.sqrt(precisions)
        table, values = self._table, self._values[variable]
        values[rows] += steps
        if table.variables[variable].scale == "log" and table.numbers is not None:
            table.numbers[table.continuous.index(variable), rows] = np.exp(values[rows])

    def _applies(self, family: _Family, rows: np.ndarray) -> np.ndarray | bool:
        is_set = self._is_set[family.child]
        return ~is_set[self._experiments[rows]] if is_set.any() else True

    def _cells(self, family: _Family, rows: np.ndarray, varied: int = -1) -> np.ndarray:
        """Each row's combination of states; with `varied`, for each of that variable's states."""
        codes, sizes, cells = self._table.codes, self._table.sizes, np.zeros(len(rows), np.int64)
        for member in family.discrete:
            cells = cells * sizes[member] + (0 if member == varied else codes[member].take(rows))
        if varied < 0:
            return cells
        stride = math.prod(sizes[at] for at in family.discrete[family.discrete.index(varied) + 1 :])
        return cells + np.arange(sizes[varied])[:, None] * stride

    def _residuals(self, family: _Family, rows: np.ndarray, cells: np.ndarray) -> np.ndarray:
        normal = family.numbers
        assert isinstance(normal, LinearGaussian)
        residuals = self._values[family.child][rows] - normal.intercepts[cells]
        for parent, slopes in zip(family.continuous, normal.slopes.T, strict=False):
            residuals -= slopes[cells] * self._values[parent][rows]
        return residuals


def _fitted(layout: Layout, records: Records) -> Iterator[_Family]:
    expect = Expectation(layout, records, memory_limit=0)  # No row needs inference.
    prior = replace(layout.no_statistics(), counts=_SMOOTHING * layout.uniform)
    numbers = Estimation(expect, prior).maximised(expect.tally.counted, layout.given)
    for child, logs in enumerate(layout.by_node(np.log(numbers.rows))):
        if normal := numbers.normals.get(child):
            floor = max(RESOLUTION * expect.uncorrelated(child).scatter[0, -1, -1], 1e-100)
            normal = replace(normal, variances=np.maximum(normal.variances, floor))
            yield _Family(child, *layout.groupings[child], normal)
        else:
            yield _Family(child, layout.families[child], (), logs.ravel())


def _copies(table: Table) -> np.ndarray:
    """How many completions each row gets."""
    each = min(_MOST_COMPLETIONS, max(2, int(_COMPLETED_ROWS / table.total_weight)))
    # A heavy row stands for many, which would not all have the same values in their gaps.
    weights = (1.0 if table.weights is None else table.weights) * (table.codes < 0).any(axis=0)
    most_rows = 2 * table.row_count + 16 * _COMPLETED_ROWS
    rate = min(each, most_rows / max(1.0, weights.sum()))
    return np.maximum(1, np.ceil(rate * weights)).astype(np.int64)
