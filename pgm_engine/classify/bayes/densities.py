"""Naive Bayes features with a kernel density for each class."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import zip_longest
from typing import Any

import numpy as np

from pgm_engine.data.encoding import Cells
from pgm_engine.stats.density.estimator import KernelDensity

_GLANCE = 2000
_FEWEST_TO_JUDGE = 50


class Densities:
    """Each feature has three rows: the values observed, their classes and their weights."""

    def __init__(
        self, places: np.ndarray, observed: Sequence[np.ndarray], classes: int, form: KernelDensity
    ) -> None:
        pairs = zip(places, observed, strict=True)
        self._features = [(place, _class_densities(own, classes, form)) for place, own in pairs]

    @staticmethod
    def learned(table: Any, places: np.ndarray, earlier: Sequence[np.ndarray]) -> list[np.ndarray]:
        weights = np.ones(table.row_count) if table.weights is None else table.weights
        batches = (np.array([table.numbers[place], table.codes[-1], weights]) for place in places)
        pairs = zip_longest(earlier, batches, fillvalue=np.empty((3, 0)))
        return [np.hstack([before, batch[:, ~np.isnan(batch[0])]]) for before, batch in pairs]

    def add_scores(self, cells: Cells, rows: slice, features: slice, scores: np.ndarray) -> None:
        for place, densities in self._features[features]:
            if densities:
                values = cells.numbers[place, rows]
                seen = ~np.isnan(values)
                logs = np.array([density.logpdf(values[seen]) for density in densities])
                peaks = logs.max(axis=0)
                scores[rows][seen] += (logs - np.where(peaks > -np.inf, peaks, 0)).T


def _class_densities(
    observed: np.ndarray, classes: int, form: KernelDensity
) -> list[KernelDensity]:
    """None for a constant feature.

    A class with no values borrows all classes' density; one with equal values, its width.
    """
    values, labels, weights = observed

    def fitted(chosen: Any, bandwidth: Any) -> KernelDensity:
        own = weights[chosen] if _varies(weights[chosen]) else None
        return KernelDensity(form.kernel, bandwidth).fit(values[chosen], None, own)

    if not _varies(values):
        return []
    densities, pooled = [], cache(lambda: fitted(slice(None), form.bandwidth))
    for chosen in (labels == label for label in range(classes)):
        if _varies(values[chosen]):
            densities.append(fitted(chosen, form.bandwidth))
        else:
            densities.append(fitted(chosen, pooled().bandwidth_) if chosen.any() else pooled())
    return densities


def _varies(values: np.ndarray) -> bool:
    return len(values) > 0 and values.min() < values.max()


def is_far_from_normal(values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether, in some class, the Kolmogorov distance from the best normal is plainly not noise."""
    from scipy.special import ndtr

    # An odd stride does not keep meeting one class when two alternate.
    glance = slice(None, None, len(values) // _GLANCE | 1)
    values = values[glance]
    labels = np.where(np.isnan(values), -1, labels[glance].astype(int))
    for label in np.flatnonzero(np.bincount(labels + 1)[1:] >= _FEWEST_TO_JUDGE):
        ranked = np.sort(values[labels == label]).astype(float)
        if (deviation := ranked.std()) > 0:
            levels = (np.arange(len(ranked)) + 0.5) / len(ranked)
            distance = np.abs(ndtr((ranked - ranked.mean()) / deviation) - levels).max()
            if distance > 0.04 + 1.2 / np.sqrt(len(ranked)):
                return True
    return False
