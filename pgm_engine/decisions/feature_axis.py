"""One continuous feature with a density for each class: integration, and where actions change."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from pgm_engine.decisions.choosing import least_loss
from pgm_engine.decisions.losses import Losses
from pgm_engine.errors import DataError, listing
from pgm_engine.model.arguments import as_list, real_number
from pgm_engine.model.labels import MISSING

CELLS = 2048
MAX_CELL_MASS = 1 / 1024
MAX_CELLS = 100_000
MAX_HALVINGS = 60

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(3)


class FeatureAxis:
    """`prior` and the densities are in the order of the states of `losses`."""

    def __init__(
        self, losses: Losses, prior: np.ndarray, densities: Mapping[Any, Any], between: Any
    ) -> None:
        self.losses = losses
        self.prior = prior
        self._densities = _in_state_order(densities, losses)
        ends = [real_number("Each end of between=", end) for end in as_list(between)]
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise DataError(f"between= takes two finite numbers, the lower first, not {between!r}.")
        self.grid = self._grid(*ends)

    def log_densities(self, points: np.ndarray) -> np.ndarray:
        """States by points."""
        states = self.losses.variable.states
        pairs = zip(self._densities, states, strict=True)
        return np.array([_log_density(density, state, points) for density, state in pairs])

    def masses(self, edges: np.ndarray) -> np.ndarray:
        """The integral of each density over each cell, by Gauss and Legendre's rule."""
        radii = np.diff(edges) / 2
        points = (edges[:-1] + radii)[:, None] + radii[:, None] * _NODES
        densities = np.exp(self.log_densities(points.ravel()))
        return densities.reshape(-1, *points.shape) @ _WEIGHTS * radii

    def best_actions(self, points: np.ndarray) -> np.ndarray:
        """`MISSING` where no class has any density."""
        with np.errstate(divide="ignore"):
            logs = self.log_densities(points) + np.log(self.prior)[:, None]
        highest = logs.max(axis=0)
        is_empty = np.isneginf(highest)
        chosen = least_loss(self.losses.expected(np.exp(logs - np.where(is_empty, 0, highest))))
        chosen[is_empty] = MISSING
        return chosen

    def cells_of_one_action(self) -> np.ndarray:
        """The grid's edges, and between them every point at which the best action changes."""
        # A density may be infinite or zero just at an end of the range, so the search stops short.
        inset = np.diff(self.grid)[[0, -1]] * 1e-9
        points = np.r_[self.grid[0] + inset[0], self.grid[1:-1], self.grid[-1] - inset[1]]
        low, high = points[:-1], points[1:]
        changes = []
        for _ in range(MAX_HALVINGS):
            differ = self.best_actions(low) != self.best_actions(high)
            low, high = low[differ], high[differ]
            middle = (low + high) / 2
            is_found = high - low <= 1e-13 * np.abs(middle) + inset.min() * 1e-3
            changes.append(middle[is_found])
            low, middle, high = low[~is_found], middle[~is_found], high[~is_found]
            if not len(middle):
                break
            low, high = np.r_[low, middle], np.r_[middle, high]
        return np.unique(np.concatenate([self.grid, *changes]))

    def _grid(self, low: float, high: float) -> np.ndarray:
        """Even cells, halved wherever a class is concentrated."""
        edges = np.linspace(low, high, CELLS + 1)
        for _ in range(MAX_HALVINGS):
            masses = self.masses(edges)
            is_heavy = masses.max(axis=0) > MAX_CELL_MASS
            if not is_heavy.any() or len(edges) > MAX_CELLS:
                break
            edges = np.union1d(edges, ((edges[:-1] + edges[1:]) / 2)[is_heavy])
        for state, total in zip(self.losses.variable.states, masses.sum(axis=1), strict=True):
            if total > 1.01:
                raise DataError(f"The density of {state!r} integrates to {total:.4g}, more than 1.")
        return edges


def _in_state_order(densities: Mapping[Any, Any], losses: Losses) -> list[Any]:
    variable = losses.variable
    keys = densities if isinstance(densities, Mapping) else {}
    by_code = {variable.state_code(state): densities[state] for state in keys}
    if not len(keys) == len(by_code) == len(variable.states):
        raise DataError(f"densities= must map each of {listing(variable.states)} to one density.")
    return [by_code[code] for code in range(len(by_code))]


def _log_density(density: Any, state: str, points: np.ndarray) -> np.ndarray:
    function = getattr(density, "pdf", density)
    if not callable(getattr(density, "logpdf", function)):
        raise DataError(f"The density of {state!r} must be a function, or have a pdf() method.")
    with np.errstate(divide="ignore", invalid="ignore"):
        is_log = hasattr(density, "logpdf")
        logs = np.asarray(density.logpdf(points) if is_log else np.log(function(points)), float)
    if logs.shape != points.shape or not (logs < np.inf).all():
        raise DataError(
            f"The density of {state!r} must give a finite number, not negative, for each point of "
            "an array."
        )
    return logs
