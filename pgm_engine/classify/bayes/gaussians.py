"""Naive Bayes features that are normal within each class."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pgm_engine.data.encoding import Cells
from pgm_engine.data.table import AnyTable, Block
from pgm_engine.jit import kernel, span
from pgm_engine.model.definitions import LinearGaussian
from pgm_engine.model.variable import Variable
from pgm_engine.stats.blocks import map_blocks

VARIANCE_FLOOR = 1e-9
"""As a share of the same feature's variance over all classes."""


class Moments(NamedTuple):
    """Total weight, mean and sum of squared deviations; the last axes are (features, classes)."""

    weights: np.ndarray
    means: np.ndarray
    squares: np.ndarray

    def pooled(self, axis: int) -> Moments:
        weights = self.weights.sum(axis, keepdims=True)
        # Measured from one of the means, so that equal means pool without rounding.
        origin = np.take_along_axis(self.means, self.weights.argmax(axis, keepdims=True), axis)
        offsets = (self.weights * (self.means - origin)).sum(axis, keepdims=True)
        means = origin + offsets / np.where(weights > 0, weights, 1)
        squares = self.squares + self.weights * (self.means - means) ** 2
        return Moments(weights, means, squares.sum(axis, keepdims=True))

    @property
    def variances(self) -> np.ndarray:
        return self.squares / np.where(self.weights > 0, self.weights, 1)


@dataclass(frozen=True)
class Gaussians:
    """The features in the rows `places` of the numbers."""

    places: tuple[int, ...]
    moments: Moments

    @classmethod
    def empty(cls, places: tuple[int, ...], classes: int) -> Gaussians:
        return cls(places, Moments(*np.zeros((3, len(places), classes))))

    def updated(self, table: AnyTable) -> Gaussians:
        measured = table.blocks.reduce(self._measured, operator.add)
        merged = Moments(*np.stack([np.array(self.moments), *measured], 1)).pooled(0)
        return replace(self, moments=Moments(*(part[0] for part in merged)))

    def _measured(self, block: Block) -> list[np.ndarray]:
        assert block.numbers is not None
        numbers, count = np.require(block.numbers, requirements=["C", "W"]), block.codes.shape[1]

        def measure(rows: slice) -> np.ndarray:
            labels = block.codes[-1, rows].astype(np.int32)
            weights = np.ones(len(labels)) if block.weights is None else block.weights[rows].copy()
            moments = np.zeros((*self.moments.means.shape, 3))
            _measure(numbers, self._rows, rows.start, labels, weights, moments)
            return moments.transpose(2, 0, 1)

        return map_blocks(measure, count)

    def arrays(self) -> Moments:
        return self.moments

    def restored(self, arrays: Any, variables: Sequence[Variable], classes: int) -> Gaussians:
        return replace(self, moments=Moments(*np.reshape(arrays, (3, len(variables), classes))))

    def definitions(self) -> list[LinearGaussian]:
        no_slopes = np.empty((self.moments.means.shape[1], 0))
        return [
            LinearGaussian(means, no_slopes, own) for means, own in zip(*self.laws, strict=True)
        ]

    def only(self, number: int) -> Gaussians:
        one = slice(number, number + 1)
        return Gaussians(self.places[one], Moments(*(part[one] for part in self.moments)))

    @cached_property
    def laws(self) -> tuple[np.ndarray, np.ndarray]:
        """Means and variances. A class that never shows a feature gets those of all classes."""
        overall, is_seen = self.moments.pooled(1), self.moments.weights > 0
        variances = np.where(is_seen, self.moments.variances, overall.variances)
        means = np.where(is_seen, self.moments.means, overall.means)
        variances = np.maximum(variances, VARIANCE_FLOOR * overall.variances)
        # A constant feature has one mean in all classes, so with one variance it says nothing.
        return means, np.where(variances > 0, variances, 1)

    @cached_property
    def _coefficients(self) -> np.ndarray:
        """By feature and class: the mean, 1 / (sd √2) and -ln sd."""
        means, variances = self.laws
        return np.stack([means, (2 * variances) ** -0.5, -0.5 * np.log(variances)], axis=2)

    @cached_property
    def _rows(self) -> np.ndarray:
        return np.array(self.places, np.int64)

    def add_scores(self, cells: Cells, rows: slice, scores: np.ndarray) -> None:
        own = scores[rows]
        room = np.zeros((own.shape[1] + 1, len(own)))
        _add_scores(cells.numbers, self._rows, rows.start, self._coefficients, room, own)


@kernel
def _measure(
    numbers: np.ndarray,
    places: np.ndarray,
    start: int,
    labels: np.ndarray,
    weights: np.ndarray,
    moments: np.ndarray,
) -> None:
    """Welford's update of `moments[feature, class]`, for the rows from `start` on."""
    for row in range(len(labels)):
        k, weight = labels[row], weights[row]
        for feature in range(len(places)):
            step = numbers[places[feature], start + row] - moments[feature, k, 1]
            if weight > 0 and not np.isnan(step):
                before = moments[feature, k, 0]
                move = step * (weight / (before + weight))
                moments[feature, k, 0] = before + weight
                moments[feature, k, 1] += move
                moments[feature, k, 2] += before * move * step


@kernel
def _add_scores(
    numbers: np.ndarray,
    places: np.ndarray,
    start: int,
    coefficients: np.ndarray,
    sums: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Add each feature's log densities less their largest, which would swamp other features'.

    `sums` holds zeros: a row for each class, and one more.
    """
    count, classes = scores.shape
    peaks = span(sums[classes], 0, count)
    for feature in range(len(places)):
        cells = span(numbers[places[feature]], start, count)
        for row in range(count):
            peaks[row] = -np.inf
        for k in range(classes):
            law = coefficients[feature, k]
            mean, scale, height = law[0], law[1], law[2]
            for row in range(count):
                peaks[row] = max(peaks[row], height - ((cells[row] - mean) * scale) ** 2)
        for k in range(classes):
            law, total = coefficients[feature, k], span(sums[k], 0, count)
            mean, scale, height = law[0], law[1], law[2]
            for row in range(count):
                term = height - ((cells[row] - mean) * scale) ** 2 - peaks[row]
                total[row] += 0.0 if np.isnan(cells[row]) else term
    for row in range(count):
        for k in range(classes):
            scores[row, k] += sums[k, row]
