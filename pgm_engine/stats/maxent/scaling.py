"""Generalised and improved iterative scaling.

Each iteration moves every weight by the step `d` that solves, for its feature `f`,

    sum over rows of mass * f * exp(d * size) + precision * (weight + d) = target.

Improved scaling takes as `size` the row's own sum of features. Generalised scaling takes the
largest such sum for all rows, which without a prior gives d = ln(target / mean) / size.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from pgm_engine.stats.maxent.problem import Point, Problem

_MOST_SIZES = 32
_NEWTON_STEPS = 30


def generalised(problem: Problem) -> Iterator[Point]:
    sizes = np.array([_row_sizes(problem).max()])
    point = problem.start()
    while True:
        point = problem.at(point.weights + _step(problem, point, point.means[None], sizes))
        yield point


def improved(problem: Problem) -> Iterator[Point]:
    sizes, by_size = _grouped_by_size(problem)
    point = problem.start()
    while True:
        means = (by_size @ point.mass).reshape(len(sizes), *problem.targets.shape)
        point = problem.at(point.weights + _step(problem, point, means, sizes))
        yield point


def _row_sizes(problem: Problem) -> np.ndarray:
    return problem.design @ np.ones(problem.design.shape[1])


def _grouped_by_size(problem: Problem) -> tuple[np.ndarray, sparse.csr_array]:
    """The rows' distinct sizes, and a matrix that sums features within each size."""
    row_sizes = _row_sizes(problem)
    sizes = np.unique(row_sizes)
    if len(sizes) > _MOST_SIZES:
        # Rounding a size up only shortens the step, so the likelihood still rises.
        sizes = np.linspace(sizes[0], sizes[-1], _MOST_SIZES)
    cells = sparse.coo_array(problem.design)
    rows, width = cells.shape
    places = np.searchsorted(sizes, row_sizes)[cells.row] * width + cells.col
    return sizes, sparse.csr_array((cells.data, (places, cells.row)), (len(sizes) * width, rows))


def _step(problem: Problem, point: Point, means: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Newton's method, in short moves: the equation is convex, and a full one can overflow."""
    reach, sizes = 2 / sizes[-1], sizes[:, None, None]
    means = np.maximum(means, 0)
    step = np.zeros(point.weights.shape)
    for _ in range(_NEWTON_STEPS):
        growth = means * np.expm1(sizes * step)
        excess = point.gradient + growth.sum(axis=0) + problem.precision * step
        slope = ((means + growth) * sizes).sum(axis=0) + problem.precision
        move = np.clip(excess / np.maximum(slope, 1e-300), -reach, reach)
        step -= move
        if np.abs(move).max() < 1e-4 * reach:
            break
    return step
