"""Bounded support, by reflection: what a kernel would spill over a bound is folded back."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pgm_engine.errors import DataError, LimitError

MAX_MIRRORED_VALUES = 2**27


def parse_bounds(bounds: Any, dimensions: int) -> np.ndarray:
    """The lowest and the highest value of each dimension, as two rows."""
    try:
        pairs = np.array((None, None) if bounds is None else bounds, dtype=float)
        lows, highs = np.broadcast_to(pairs, (dimensions, 2)).T
    except (TypeError, ValueError):
        pairs = np.empty(0)
    if pairs.shape[-1:] != (2,):
        raise DataError(
            "bounds must be (low, high), with None for an open end, or one such pair for each "
            f"of the {dimensions} columns, not {bounds!r}."
        )
    limits = np.array([np.fmax(lows, -np.inf), np.fmin(highs, np.inf)])
    if (limits[0] >= limits[1]).any():
        raise DataError(f"Each lower bound must be below its upper bound: {bounds!r}.")
    return limits


def mirrored(
    points: np.ndarray, weights: np.ndarray, limits: np.ndarray, reaches: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The points with their images in the bounds, still sorted along the first axis."""
    for axis in reversed(range(points.shape[1])):
        low, high = limits[:, axis]
        if math.isinf(low) and math.isinf(high):
            continue
        # Between two bounds the images repeat, as between two mirrors.
        rounds = math.ceil(math.hypot(1, reaches[axis] / (high - low)))
        if points.size * (2 * rounds + 1) > MAX_MIRRORED_VALUES:
            raise LimitError(
                "Reflecting the data in their bounds would take more than "
                f"{MAX_MIRRORED_VALUES:,} values. Use fewer bounds or a narrower bandwidth."
            )
        below = _images(points, weights, axis, low, low - high, rounds)
        above = _images(points, weights, axis, high, high - low, rounds)
        copies = [*reversed(below), (points, weights), *above]
        points, weights = (np.concatenate(parts) for parts in zip(*copies, strict=True))
    order = np.argsort(points[:, 0], kind="stable")
    return points[order], weights[order]


def _images(
    points: np.ndarray, weights: np.ndarray, axis: int, bound: float, stride: float, rounds: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    images: list[tuple[np.ndarray, np.ndarray]] = []
    while math.isfinite(bound) and len(images) < rounds:
        points, weights = points[::-1].copy(), weights[::-1]
        points[:, axis] = bound + (bound - points[:, axis])
        images.append((points, weights))
        bound += stride
    return images


def fold(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Reflect values into the bounds."""
    if math.isinf(low) or math.isinf(high):
        values = np.where(values < low, low + (low - values), values)
        return np.where(values > high, high - (values - high), values)
    width = high - low
    return np.clip(high - np.abs((values - low) % (2 * width) - width), low, high)
