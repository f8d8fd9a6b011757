"""L-BFGS and conjugate gradient from scipy, in coordinates that make the problem round.

Raw features are correlated and unevenly rare, which costs either method hundreds of iterations.
Each round therefore starts by whitening with the curvature at the current weights.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import linalg, sparse

from pgm_engine.stats.descent import descend, one_blas_thread
from pgm_engine.stats.maxent.problem import Point, Problem, Settings

MOST_WHITENED = 2000
_ROUND = 6
_DIAGONAL_ROUND = 500
_FLAT = 1e-13
_RIDGE = 1e-10
_STALLS = 4


def minimise(problem: Problem, settings: Settings, floor: float = -np.inf) -> tuple[Point, int]:
    """The last point and the iterations used. It gives up once the value is below `floor`."""
    point, iterations, stalls = problem.start(), 0, 0
    while problem.error(point) > settings.tolerance and point.value >= floor:
        if iterations >= settings.max_iterations or stalls == _STALLS:
            break
        run = _Round(problem, point, settings.tolerance, floor, is_fine=stalls % 2 == 1)
        reached = run.minimise(settings.solver, settings.max_iterations - iterations)
        iterations += run.iterations
        has_descended = reached.value < point.value - 1e-14 * max(abs(point.value), 1)
        if not has_descended and problem.error(reached) > problem.error(point) / 2:
            stalls += 1
        if has_descended or problem.error(reached) < problem.error(point):
            point = reached
    return point, iterations


def whitening(problem: Problem, point: Point) -> Any:
    """A matrix whose columns are the directions in which the model changes, at unit curvature."""
    prior = problem.precision[:, 0]
    if len(prior) > MOST_WHITENED:
        bound = (problem.design**2).T @ problem.row_curvature(point) + prior
        return sparse.diags_array(_inverse_root(bound))
    hessian = problem.curvature(point)
    hessian += np.diag(np.repeat(prior, len(hessian) // max(len(prior), 1)))
    units = _inverse_root(np.diag(hessian))
    if prior.any():
        # A prior curves every direction, so a factor will do, which is ten times as quick.
        factor = linalg.cholesky(units[:, None] * hessian * units + _RIDGE * np.eye(len(units)))
        return units[:, None] * linalg.lapack.dtrtri(factor)[0]
    values, vectors = np.linalg.eigh(units[:, None] * hessian * units)
    curved = values > _FLAT * values[-1]
    return units[:, None] * vectors[:, curved] / np.sqrt(values[curved])


def _inverse_root(values: np.ndarray) -> np.ndarray:
    return np.where(values > 1e-200, 1 / np.sqrt(np.maximum(values, 1e-200)), 0)


class _Round:
    """One call of scipy from `origin`.

    Near the optimum, rounding hides the fall of the value long before the gradient is small. A
    round that `is_fine` takes that fall from the gradients instead, by the trapezoid rule.
    """

    def __init__(
        self, problem: Problem, origin: Point, tolerance: float, floor: float, is_fine: bool
    ) -> None:
        self.problem, self.tolerance, self.floor, self.is_fine = problem, tolerance, floor, is_fine
        self.origin = self.accepted = self.latest = origin
        self.iterations = 0
        with one_blas_thread():
            self.axes = whitening(problem, origin)
        # scipy's first trial step has length 1, so Newton's step is given that length.
        self.unit = float(np.linalg.norm(self._along_axes(origin.gradient)))

    def minimise(self, solver: str, most_iterations: int) -> Point:
        if not 1e-150 < self.unit < 1e150:
            return self.origin
        # The more features, the more iterations a whitening costs.
        length = (
            _DIAGONAL_ROUND if sparse.issparse(self.axes) else _ROUND + self.axes.shape[0] // 20
        )
        options = {"maxiter": min(length, most_iterations), "gtol": 0}
        method = "CG"
        if solver == "lbfgs":
            method, options = "L-BFGS-B", options | {"ftol": 0, "maxcor": 20}
        size = len(self._along_axes(self.origin.gradient))
        with np.errstate(all="ignore"):
            descend(self._evaluate, size, method, self._accept, **options)
        if self.latest.value < self.floor:
            return self.latest
        return self.accepted

    def _evaluate(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        origin = self.origin
        move = self.unit * (self.axes @ position.reshape(self.axes.shape[1], -1))
        move = move.reshape(origin.weights.shape)
        self.latest = point = self.problem.at(origin.weights + move) if move.any() else origin
        change = point.value - origin.value
        if self.is_fine:
            change = float(np.vdot(move, origin.gradient + point.gradient)) / 2
        return change / self.unit**2, self._along_axes(point.gradient) / self.unit

    def _along_axes(self, gradient: np.ndarray) -> np.ndarray:
        """The axes may be for all weights together, or for each column of them."""
        return (self.axes.T @ gradient.reshape(self.axes.shape[0], -1)).ravel()

    def _accept(self, position: np.ndarray) -> None:
        """scipy calls this after each iteration, having last evaluated the point it moves to."""
        self.accepted = self.latest
        self.iterations += 1
        if self.problem.error(self.latest) <= self.tolerance or self.latest.value < self.floor:
            raise StopIteration
