"""Conditional linear Gaussians: a regression on the continuous parents for each combination of the
discrete ones. A variable on a log scale takes part, as child or parent, through its logarithm.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pgm_engine.errors import NetworkError
from pgm_engine.model.definitions.base import Definition, Parents, row_count
from pgm_engine.model.tables import frozen, row_error
from pgm_engine.model.variable import Variable


class Moments(NamedTuple):
    """The data behind each regression, so that it can be updated.

    `means` and `scatter` (sums of products about the means) cover the continuous parents and then
    the variable itself.
    """

    counts: np.ndarray
    means: np.ndarray
    scatter: np.ndarray


@dataclass(frozen=True, eq=False)
class LinearGaussian(Definition):
    """Each array has a row for each combination of the discrete parents, the last changing fastest.
    `slopes` has a column for each continuous parent.
    """

    intercepts: np.ndarray
    slopes: np.ndarray
    variances: np.ndarray
    moments: Moments | None = None

    kind = "continuous"
    is_continuous = True

    @property
    def is_fitted(self) -> bool:
        return self.moments is not None

    def check_kinds(self, variable: Variable, parents: Parents) -> None:
        super().check_kinds(variable, ())

    def checked(self, variable: Variable, parents: Parents) -> LinearGaussian:
        discrete = [parent for parent in parents if not parent.is_continuous]
        rows, width = row_count(parents), len(parents) - len(discrete)

        def finite(name: str, values: Any, *shape: int) -> np.ndarray:
            array = np.array(values, np.float64, order="C")
            if array.size != rows * math.prod(shape):
                raise NetworkError(f"{variable.name!r} has the wrong number of {name}s.")
            array = array.reshape(rows, *shape)
            if not (is_finite := np.isfinite(array)).all():
                row = int(np.argwhere(~is_finite)[0, 0])
                raise row_error(variable, discrete, row, f"needs a finite {name}")
            return frozen(array)

        variances = finite("variance", self.variances)
        if variances.min() < 0:
            raise row_error(variable, discrete, int(variances.argmin()), "has a negative variance")
        moments = self.moments and Moments(
            finite("count", self.moments.counts),
            finite("mean", self.moments.means, width + 1),
            finite("scatter", self.moments.scatter, width + 1, width + 1),
        )
        return LinearGaussian(
            finite("mean", self.intercepts), finite("slope", self.slopes, width), variances, moments
        )

    def free_parameters(self, variable: Variable, parents: Parents) -> int:
        return self.slopes.size + 2 * len(self.variances)
