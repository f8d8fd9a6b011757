"""The best assignments, from the tables of one maximising run: in logarithms, and `SINGLY`.

Going back through the steps, each maximising one chooses a state of its variable. A choice
other than the best loses the ratio of its term to the step's result. A beam holds the partial
assignments that have lost least.

If all sums came before the maxima, those losses are exact, and a beam of k finds the k best.
If not, a step's result may depend on variables that are summed later. Each partial assignment then
carries a weight for every combination of those *open* variables, whose sum is an upper bound.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from pgm_engine.inference.discrete.program import ROOT_COUNT, Memory, entries_of
from pgm_engine.inference.discrete.solver import Solver

Answers = list[tuple[np.ndarray, float]]
"""Codes with their log weights, best first."""

_WORK_A_STEP, _WORK_A_ROW = 2000, 16  # beside the weights, each of which counts 1
_BYTES_A_WEIGHT = 80  # in all the arrays of a step


class Beam:
    """One pass over the case that a solver has just run, whose result was `log_weight`.

    It holds at most `width` assignments, all above `floor`. `doubt` is the highest bound among
    those that it had no room for.
    """

    def __init__(self, solver: Solver, log_weight: float, width: int, floor: float) -> None:
        self.solver, self.program, self.width, self.floor = solver, solver.program, width, floor
        self.doubt, self.work = -math.inf, 0
        sizes = solver.engine.graph.sizes
        # By row and variable, counted from the lowest of its range. A summed one stays at 0.
        self._states = np.zeros((1, len(sizes)), np.min_scalar_type(max(sizes)))
        self._open: list[int] = []  # the first changes fastest
        self._logs = np.full((1, 1), log_weight)  # by row and combination of the open variables

    def best(
        self, top: int, most_work: float = math.inf, memory: float = math.inf
    ) -> Answers | None:
        """None if that takes more work, or more bytes."""
        for steps in self._walks():
            readers = Counter(variable for step in steps for variable in self._variables(step)[0])
            for step in steps:
                own, removed = self._variables(step)
                size = self._logs.size * int(self.program.widths[removed])
                self.work += _WORK_A_STEP + _WORK_A_ROW * len(self._logs) + size
                if self.work > most_work or _BYTES_A_WEIGHT * size + self._states.nbytes > memory:
                    return None
                self._extend(step, own, removed)
                if not len(self._logs):
                    return []
                readers.subtract(own)
                for variable in [variable for variable in self._open if not readers[variable]]:
                    self._close(variable)
            # What follows is independent of this part, so the order of the rows is final.
            kept = np.argsort(-self._logs[:, 0], kind="stable")[:top]
            self._states, self._logs = self._states[kept], self._logs[kept]
        count = self.solver.engine.count
        codes = self.program.lows[:count] + self._states[:, :count]
        return list(zip(codes, self._logs[:, 0].tolist(), strict=True))

    def _walks(self) -> Iterator[list[int]]:
        """For each root, the steps that remove a variable on the way down to a maximum.

        Small branches come first, so that variables stay open briefly.
        """
        program, (first, end) = self.program, self.solver.step_range
        operands = np.column_stack([program.lefts[:end], program.rights[:end]]).tolist()
        removes = (program.axes.summed_starts[:end] < program.axes.starts[1 : end + 1]).tolist()
        maxima = [0] * end  # at or below each table
        for step in range(first, end):
            own = removes[step] and program.maximises[step]
            maxima[step] = own + sum(maxima[operand] for operand in operands[step])
        for root in program.roots[: program.tally[ROOT_COUNT]].tolist():
            steps, waiting = [], [root]
            while waiting:
                if maxima[step := waiting.pop()]:
                    steps.append(step)
                    waiting += sorted(operands[step], key=maxima.__getitem__, reverse=True)
            if steps:
                yield [step for step in steps if removes[step]]

    def _variables(self, step: int) -> tuple[list[int], int]:
        """Those that a step keeps, and the one that it removes."""
        axes = self.program.axes
        *own, removed = axes.variables[axes.starts[step] : axes.starts[step + 1]].tolist()
        return own, removed

    def _extend(self, step: int, own: list[int], removed: int) -> None:
        """Open the variable that a step summed, or branch on the one that it maximised."""
        rows, combinations = self._logs.shape
        shares = self._log_shares(step, own, removed).reshape(rows, -1, combinations)
        logs = self._logs[:, None] + shares
        if not self.program.maximises[step]:
            self._open, self._logs = [*self._open, removed], logs.reshape(rows, -1)
            return
        logs = logs.reshape(-1, combinations)
        bounds = np.logaddexp.reduce(logs, axis=1)
        ranking = np.argsort(-bounds, kind="stable")[: np.count_nonzero(bounds > self.floor)]
        if len(ranking) > self.width:
            self.doubt = max(self.doubt, bounds[ranking[self.width]])
        kept = ranking[: self.width]
        parents, choices = np.divmod(kept, shares.shape[1])
        self._states, self._logs = self._states[parents], logs[kept]
        self._states[:, removed] = choices

    def _log_shares(self, step: int, own: list[int], removed: int) -> np.ndarray:
        """Each term over its result: by row, and combination of the open and removed variables."""
        program, axes = self.program, self.program.axes
        at = slice(axes.starts[step], axes.starts[step + 1])
        strides = np.array([axes.left_strides[at], axes.right_strides[at], axes.strides[at]])
        by_variable = dict(zip([*own, removed], strides.T[:, :, None, None], strict=True))
        offsets = np.zeros((3, 1, 1), np.int64)
        for variable in [*self._open, removed]:
            moves = np.arange(program.widths[variable])[:, None] * by_variable.get(variable, 0)
            offsets = (offsets + moves).reshape(3, 1, -1)
        offsets = offsets + (strides[:, :-1] @ self._states[:, own].T)[:, :, None]
        memory = Memory(self.solver.values, self.solver.space.arena, True)
        tables = program.lefts[step], program.rights[step], step
        left, right, result = (
            entries_of(program, memory, table)[places]
            for table, places in zip(tables, offsets, strict=True)
        )
        # Where the result is impossible, so is each term; but -inf less -inf is no number.
        return left + right - np.maximum(result, -1e300)

    def _close(self, variable: int) -> None:
        widths, rows = self.program.widths, len(self._logs)
        faster = widths[self._open[: self._open.index(variable)]].prod()
        logs = self._logs.reshape(-1, widths[variable], faster)
        self._logs = np.logaddexp.reduce(logs, axis=1).reshape(rows, -1)
        self._open.remove(variable)
