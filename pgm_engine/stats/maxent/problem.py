"""The dual of a maximum-entropy problem, which is all that a solver sees."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pgm_engine.errors import check_choice
from pgm_engine.jit import kernel, span
from pgm_engine.model.arguments import real_number, whole_number
from pgm_engine.stats.blocks import map_blocks
from pgm_engine.stats.softmax import softmax

SOLVERS = ("lbfgs", "cg", "gis", "iis")
_DENSE_FROM = 0.6
_BLOCK_ROWS = 1 << 15
_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class Settings:
    solver: str
    prior_variance: float | None
    tolerance: float
    max_iterations: int

    def __post_init__(self) -> None:
        check_choice("solver", self.solver, SOLVERS)
        real_number("tolerance", self.tolerance, above=0)
        whole_number("max_iterations", self.max_iterations, 1)
        if self.prior_variance is not None:
            real_number("prior_variance", self.prior_variance, above=0)

    @property
    def precision(self) -> float:
        return 0.0 if self.prior_variance is None else 1 / self.prior_variance


class Point(NamedTuple):
    """The model at some weights: its `mass` on each row and column, and the features' `means`."""

    weights: np.ndarray
    value: float
    gradient: np.ndarray
    mass: np.ndarray
    means: np.ndarray


@dataclass(frozen=True, eq=False)
class Problem:
    """Find the weights under which `design.T @ mass`, the features' means, equal `targets`.

    `design` is (rows, features), with entries from 0 to 1, and `design @ weights` gives scores.
    There is one column of weights, and the mass is the softmax of the scores over the rows.
    `precision` (of the Gaussian prior) and `scale` (of which the tolerance is a share) have one
    row a feature.
    """

    design: Any
    targets: np.ndarray
    precision: np.ndarray
    scale: np.ndarray

    def at(self, weights: np.ndarray) -> Point:
        log_partition, mass, means = self._model(weights)
        pull = self.precision * weights
        value = log_partition + float(np.vdot(weights, pull / 2 - self.targets))
        return Point(weights, value, means - self.targets + pull, mass, means)

    def start(self) -> Point:
        return self.at(np.zeros(self.targets.shape))

    def error(self, point: Point) -> float:
        """The distance from the optimum, which a solver brings below the tolerance."""
        return float(np.abs(point.gradient / self.scale).max(initial=0))

    def violations(self, point: Point) -> np.ndarray:
        """How far each feature's mean is from its target."""
        return np.abs(point.means - self.targets).max(axis=1)

    def curvature(self, point: Point) -> np.ndarray:
        """The Hessian in one column of weights, without the prior's."""
        return _gram(self.design, self.row_curvature(point)) - point.means @ point.means.T

    def row_curvature(self, point: Point) -> np.ndarray:
        return point.mass[:, 0]

    def _model(self, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        scores = self.design @ weights
        heights = np.exp(scores - scores.max())
        mass = heights / heights.sum()
        return float(scores.max() + math.log(heights.sum())), mass, self._transposed @ mass

    @cached_property
    def _transposed(self) -> Any:
        return self.design.T


@dataclass(frozen=True, eq=False)
class ConditionalProblem(Problem):
    """Each row's share is spread over a column a class. A single column is the second of two."""

    row_shares: np.ndarray

    def curvature(self, point: Point) -> np.ndarray:
        """The average over the columns."""
        return _gram(self.design, self.row_curvature(point))

    def row_curvature(self, point: Point) -> np.ndarray:
        spreads = point.mass * (1 - point.mass / self.row_shares[:, None])
        return np.maximum(spreads @ np.ones(spreads.shape[1]), 0) / spreads.shape[1]

    def _model(self, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        mass = np.empty((len(self.row_shares), weights.shape[1]))

        def work(rows: slice) -> tuple[float, np.ndarray]:
            design, transposed = self._blocks[rows.start]
            mass[rows], room = design @ weights, np.empty(max(mass.shape[1], 2))
            return _spread(mass[rows], self.row_shares[rows], room), transposed @ mass[rows]

        logs, means = zip(*map_blocks(work, len(mass), _BLOCK_ROWS), strict=True)
        return sum(logs), mass, np.sum(means, axis=0)

    @cached_property
    def _blocks(self) -> dict[int, tuple[Any, Any]]:
        starts = range(0, len(self.row_shares), _BLOCK_ROWS)
        blocks = {start: self.design[start : start + _BLOCK_ROWS] for start in starts}
        return {start: (block, block.T) for start, block in blocks.items()}


@kernel
def _spread(scores: np.ndarray, row_shares: np.ndarray, room: np.ndarray) -> float:
    """Turn scores into masses, and return the mean log partition. `room` has a place a class."""
    shares, total = span(room, 0, len(room)), 0.0
    first = len(room) - scores.shape[1]
    for row in range(len(scores)):
        shares[0] = 0.0
        for k in range(scores.shape[1]):
            shares[first + k] = scores[row, k]
        total += row_shares[row] * softmax(shares, len(room))
        for k in range(scores.shape[1]):
            scores[row, k] = row_shares[row] * shares[first + k]
    return total


def compact(design: Any) -> Any:
    """A sparse matrix in the form that multiplies fastest."""
    is_dense = design.nnz > _DENSE_FROM * design.shape[0] * design.shape[1]
    return design.toarray() if is_dense else design.tocsr()


def _gram(design: Any, weights: np.ndarray) -> np.ndarray:
    """`design.T @ diag(weights) @ design`."""
    rows, width = design.shape
    if sparse.issparse(design) and design.nnz < 0.05 * rows * width:
        return (design.T @ (sparse.diags_array(weights) @ design)).toarray()
    gram, step = np.zeros((width, width)), _BLOCK_CELLS // max(width, 1)
    for start in range(0, rows, step):
        block = design[start : start + step]
        block = block.toarray() if sparse.issparse(block) else block
        block = block * np.sqrt(weights[start : start + step, None])
        gram += block.T @ block
    return gram
