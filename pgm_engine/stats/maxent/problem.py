"""The dual of a maximum-entropy problem, which is all that a solver sees."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pgm_engine.errors import check_choice
from pgm_engine.model.arguments import real_number, whole_number
from pgm_engine.stats.blocks import map_blocks
from pgm_engine.stats.descent import log_sum_and_shares

SOLVERS = ("lbfgs", "cg", "gis", "iis")
_DENSE_FROM = 0.25
_MOST_JOINT_CLASSES, _MOST_JOINT_WEIGHTS = 4, 400
_BLOCK_ROWS = 1 << 14
_GRAM_ROWS = 2048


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
        log_partition, mass = log_sum_and_shares(self.design @ weights, 0)
        return float(log_partition[0]), mass, self._transposed @ mass

    @cached_property
    def _transposed(self) -> Any:
        return self.design.T


@dataclass(frozen=True, eq=False)
class ConditionalProblem(Problem):
    """Each row's share is spread over a column a class. A single column is the second of two."""

    row_shares: np.ndarray

    def curvature(self, point: Point) -> np.ndarray:
        """In all weights, feature by feature, if they are few; or else the columns' average."""
        width, classes = point.weights.shape
        if not 1 < classes <= _MOST_JOINT_CLASSES or classes * width > _MOST_JOINT_WEIGHTS:
            return _gram(self.design, self.row_curvature(point))
        hessian, units = np.zeros((classes * width,) * 2), np.eye(classes)
        for first, second in combinations(range(classes), 2):
            both = point.mass[:, first] * point.mass[:, second] / self.row_shares
            contrast = units[first] - units[second]
            # Moving all classes alike changes nothing. Curving that direction keeps it still.
            pattern = np.outer(contrast, contrast) + 1 / classes**2
            hessian += np.kron(_gram(self.design, both), pattern)
        return hessian

    def row_curvature(self, point: Point) -> np.ndarray:
        spreads = point.mass * (1 - point.mass / self.row_shares[:, None])
        return np.maximum(spreads, 0).mean(axis=1)

    def _model(self, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        columns = weights.shape[1]
        mass = np.empty((columns, len(self.row_shares))).T

        def work(rows: slice) -> tuple[float, np.ndarray]:
            (design, transposed), row_shares = self._blocks[rows.start], self.row_shares[rows]
            scores = np.zeros((max(columns, 2), len(row_shares)))
            scores[-columns:] = (design @ weights).T
            log_partitions, shares = log_sum_and_shares(scores, 0)
            mass[rows] = (shares[-columns:] * row_shares).T
            return float(row_shares @ log_partitions), transposed @ mass[rows]

        logs, means = zip(*map_blocks(work, len(mass), _BLOCK_ROWS), strict=True)
        return sum(logs), mass, np.sum(means, axis=0)

    @cached_property
    def _blocks(self) -> dict[int, tuple[Any, Any]]:
        starts = range(0, len(self.row_shares), _BLOCK_ROWS)
        blocks = {start: self.design[start : start + _BLOCK_ROWS] for start in starts}
        return {start: (block, block.T) for start, block in blocks.items()}


def compact(design: Any) -> Any:
    """A sparse matrix in the form that multiplies fastest."""
    is_dense = design.nnz > _DENSE_FROM * design.shape[0] * design.shape[1]
    return design.toarray() if is_dense else design.tocsr()


def _gram(design: Any, weights: np.ndarray) -> np.ndarray:
    """`design.T @ diag(weights) @ design`."""
    rows, width = design.shape
    if sparse.issparse(design) and design.nnz < 0.05 * rows * width:
        return (design.T @ (sparse.diags_array(weights) @ design)).toarray()
    gram = np.zeros((width, width))
    for start in range(0, rows, _GRAM_ROWS):
        block = design[start : start + _GRAM_ROWS]
        block = block.toarray() if sparse.issparse(block) else block
        block = block * np.sqrt(weights[start : start + _GRAM_ROWS, None])
        gram += block.T @ block
    return gram
