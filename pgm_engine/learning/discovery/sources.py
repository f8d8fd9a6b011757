"""All that a search knows of the data: the scores of batches of families."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pgm_engine.data.counting import distinct_rows
from pgm_engine.data.table import AnyTable, Table
from pgm_engine.jit import map_threads, thread_count
from pgm_engine.learning.discovery.continuous_scores import Regressions
from pgm_engine.learning.discovery.kernel_rows import kernel_rows
from pgm_engine.learning.discovery.kernels import families as core
from pgm_engine.learning.discovery.kernels import moves
from pgm_engine.learning.discovery.kernels.regressions import Normals
from pgm_engine.learning.discovery.score_rules import ScoreRule
from pgm_engine.learning.records import Records

_TABULATED_COUNTS = 2**20
# Rows times families below which threads cost more than they save.
_THREADED_SIZE = 2**24
_CELLS_A_PASS = 2**22
# Looking for repeated rows pays if there must be many, or once the search has cost as much.
_MERGING_WORK_A_CELL = 6
_MERGED_SHARE = 0.75


class Source:
    """Rows without gaps. An extra parent that is sure to lower the score by more than `margin`
    may be scored as minus infinity. A continuous variable has the size 1.

    `work` follows from the tables' shapes alone, so a search spends its budget alike on any source.
    """

    def __init__(self, records: Records, rule: ScoreRule, margin: float = math.inf) -> None:
        table = records.table
        self.sizes = np.maximum(table.sizes, 1).astype(np.int64)
        self.is_continuous = np.array(table.sizes) == 0
        self.length, self.total_weight = table.row_count, table.total_weight
        self._formula = rule.formula(self.total_weight)._replace(margin=margin)
        self.parameter_cost = self._formula.parameter_cost
        self._counted_work = 0.0
        # Each child is scored on the rows in which it was not set. Many children share those.
        kinds = [
            (tuple(child not in targets for targets in records.targets), is_continuous)
            for child, is_continuous in enumerate(self.is_continuous.tolist())
        ]
        numbers = {kind: number for number, kind in enumerate(dict.fromkeys(kinds))}
        self._scorer_of = np.array([numbers[kind] for kind in kinds])
        self._scorers = [
            self._scorer(table if all(rows) else records.where(rows), is_continuous, rule)
            for rows, is_continuous in numbers
        ]

    def _scorer(self, table: AnyTable, is_continuous: bool, rule: ScoreRule) -> Any:
        if is_continuous:
            return Regressions(table, rule, self.parameter_cost)
        if isinstance(table, Table) and table.row_count:
            return _RowCounter(table, self._formula)
        return _PartCounter(table, self._formula)

    @property
    def work(self) -> float:
        regressions = (one for one in self._scorers if isinstance(one, Regressions))
        return self._counted_work + sum(one.work for one in regressions)

    def score(self, families: np.ndarray, extras: np.ndarray) -> np.ndarray:
        """One row a family: its score under the child, and with each extra parent under that.

        `families[i]` is the child, its parents, then -1s. Cells not asked for are minus infinity.
        """
        families, extras = np.ascontiguousarray(families, np.int32), np.array(extras, order="C")
        bounds = (self.total_weight, self.parameter_cost, self._formula.margin)
        self._counted_work += moves.admit(families, extras, self.sizes, self.length, bounds)
        out = np.full(extras.shape, -np.inf)
        for number, scorer in enumerate(self._scorers):
            if isinstance(scorer, _RowCounter) and self._counted_work > scorer.merge_after:
                scorer.merge_repeats()
            if len(self._scorers) == 1 and len(families):
                scorer.fill(families, extras, out)
            elif (rows := self._scorer_of[families[:, 0]] == number).any():
                scorer.fill(families[rows], extras[rows], own := out[rows])
                out[rows] = own
        return out

    def ungrouped_normals(self) -> tuple[Normals, np.ndarray]:
        """Where all variables are continuous: their matrices, and which is each child's."""
        *arrays, weights = zip(*(one.ungrouped for one in self._scorers), strict=True)
        return Normals._make([*map(np.concatenate, arrays), weights[0]]), self._scorer_of


def score_counts(counts: np.ndarray, by: core.Formula) -> float:
    """The score of a family from its table of counts."""
    table_rows, states = counts.shape
    opens_row = (np.arange(counts.size) % states == 0).view(np.uint8)
    fit = core.fit_cells(
        counts.flatten(), opens_row, counts.size, 1, by, (float(table_rows), states)
    )
    return fit - by.parameter_cost * table_rows * (states - 1)


class _RowCounter:
    """Rows in memory, which the kernel splits once for a family and all its extra parents."""

    def __init__(self, table: Table, formula: core.Formula) -> None:
        self._rows, self._formula = kernel_rows(table.codes, table.sizes, table.weights), formula
        self._scratch = core.Scratch.of(self._rows)
        must_repeat = 2 * math.prod(max(size, 1) for size in table.sizes) < table.row_count
        self.merge_after: float = 0 if must_repeat else _MERGING_WORK_A_CELL * table.codes.size
        if self._rows.unit == 1 and len(self._rows.bits):
            counts = np.arange(min(table.total_weight + 1, _TABULATED_COUNTS))
            self._formula = formula._replace(entropies=counts * np.log(np.maximum(counts, 1)))

    def merge_repeats(self) -> None:
        old, self.merge_after = self._rows, math.inf
        sizes = old.sizes.tolist()
        codes, weights = distinct_rows(old.codes, sizes, old.weights if len(old.weights) else None)
        if len(weights) < _MERGED_SHARE * old.codes.shape[1]:
            merged = kernel_rows(codes, sizes, weights)
            # Sorting takes over from the bitsets where the cells could be as many as the rows.
            most_cells = min(merged.most_cells, len(weights) // 4)
            self._rows = merged._replace(unit=merged.unit * old.unit, most_cells=most_cells)
            self._scratch = core.Scratch.of(self._rows)

    def fill(self, families: np.ndarray, extras: np.ndarray, out: np.ndarray) -> None:
        def score_part(part: slice, scratch: core.Scratch | None = None) -> None:
            asked, scratch = (families[part], extras[part]), scratch or core.Scratch.of(self._rows)
            core.score_families(self._rows, self._formula, *asked, scratch, out[part])

        if len(families) < 2 or extras.size * self._rows.codes.shape[1] < _THREADED_SIZE:
            score_part(slice(None), self._scratch)
        else:
            step = -(-len(families) // (4 * thread_count()))
            parts = (slice(start, start + step) for start in range(0, len(families), step))
            list(map_threads(score_part, parts))


class _PartCounter:
    """Rows in parts. A batch of families goes out at once, and their counts come back."""

    def __init__(self, table: AnyTable, formula: core.Formula) -> None:
        self._table, self._formula = table, formula

    def fill(self, families: np.ndarray, extras: np.ndarray, out: np.ndarray) -> None:
        extras[np.arange(len(families)), families[:, 0]] = True
        rows, columns = np.nonzero(extras)
        asked = [
            _members(family, extra)
            for family, extra in zip(families[rows].tolist(), columns.tolist(), strict=True)
        ]
        cells = [math.prod(self._table.sizes[member] for member in one) for one in asked]
        passes = np.cumsum(cells) // _CELLS_A_PASS
        for number in np.unique(passes):
            chosen = np.flatnonzero(passes == number)
            tables = self._table.counts([asked[at] for at in chosen])
            out[rows[chosen], columns[chosen]] = [score_counts(t, self._formula) for t in tables]


def _members(family: Sequence[int], extra: int) -> list[int]:
    child, *parents = (member for member in family if member >= 0)
    return [*parents, child] if extra == child else [*parents, extra, child]
