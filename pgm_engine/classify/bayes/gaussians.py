"""Naive Bayes features that are normal within each class."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from pgm_engine.data.encoding import Cells
from pgm_engine.data.table import AnyTable, Block
from pgm_engine.jit import kernel, span
from pgm_engine.model.definitions import LinearGaussian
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


class Gaussians:
    """A class that never shows a feature gets the mean and variance of all classes."""

    def __init__(self, places: np.ndarray, moments: Moments) -> None:
        overall, is_seen = moments.pooled(1), moments.weights > 0
        means = np.where(is_seen, moments.means, overall.means)
        variances = np.where(is_seen, moments.variances, overall.variances)
        variances = np.maximum(variances, VARIANCE_FLOOR * overall.variances)
        # A constant feature has one mean in all classes, so with one variance it says nothing.
        variances = np.where(variances > 0, variances, 1)
        self._places, self._means, self._variances = places, means, variances
        self._laws = np.stack([means, (2 * variances) ** -0.5, -0.5 * np.log(variances)], axis=2)

    @staticmethod
    def learned(
        table: AnyTable, places: np.ndarray, earlier: Sequence[np.ndarray]
    ) -> list[np.ndarray]:
        parts = table.blocks.reduce(partial(_measured, places, table.sizes[-1]), operator.add)
        merged = Moments(*np.stack([earlier, *parts] if earlier else parts, 1)).pooled(0)
        return [own[0] for own in merged]

    def definitions(self) -> list[LinearGaussian]:
        no_slopes = np.empty((self._means.shape[1], 0))
        laws = zip(self._means, self._variances, strict=True)
        return [LinearGaussian(means, no_slopes, variances) for means, variances in laws]

    def add_scores(self, cells: Cells, rows: slice, features: slice, scores: np.ndarray) -> None:
        own, places, laws = scores[rows], self._places[features], self._laws[features]
        _add_scores(
            cells.numbers, places, rows.start, laws, np.zeros((own.shape[1] + 1, len(own))), own
        )


def _measured(places: np.ndarray, classes: int, block: Block) -> list[np.ndarray]:
    """The moments of each run of rows."""
    numbers = np.require(cast(np.ndarray, block.numbers), requirements=["C", "W"])

    def measure(rows: slice) -> np.ndarray:
        labels = block.codes[-1, rows].astype(np.int32)
        weights = np.ones(len(labels)) if block.weights is None else block.weights[rows].copy()
        moments = np.zeros((len(places), classes, 3))
        _measure(numbers, places, rows.start, labels, weights, moments)
        return moments.transpose(2, 0, 1)

    return map_blocks(measure, block.codes.shape[1])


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

    `coefficients` has, by feature and class, the mean, 1 / (sd √2) and -ln sd.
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
