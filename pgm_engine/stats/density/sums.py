"""A fitted estimate's sums over its points, by the method that suits its kernel and dimension."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from pgm_engine.stats.blocks import map_blocks
from pgm_engine.stats.density import compact, normal, product
from pgm_engine.stats.density.kernels import Shape
from pgm_engine.stats.density.tree import build_tree

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
_LINE_BLOCK = 2048
_CLOUD_BLOCK = 64


class LineSums:
    """One dimension. Points and places have one column, and the points are sorted."""

    def __init__(
        self, points: np.ndarray, weights: np.ndarray, widths: np.ndarray, shape: Shape
    ) -> None:
        method = normal if shape.density is None else compact
        line = np.ascontiguousarray(points[:, 0])
        self.tree = build_tree(line, weights, float(widths[0]), method.TERMS, method.LEAF_SIZE)
        self.shape = shape

    def log_sums(self, places: np.ndarray) -> np.ndarray:
        line = places[:, 0]
        if self.shape.density is not None:
            work = partial(compact.sum_pieces, self.tree, self.shape.density)
            return _logarithm(_in_order(work, line))
        return _in_order(partial(normal.log_sums, self.tree), line) - _LOG_ROOT_TWO_PI

    def weight_between(self, corner: np.ndarray, places: np.ndarray) -> np.ndarray:
        if self.shape.cumulative is None:
            work = partial(normal.cumulative_sums, self.tree)
        else:
            work = partial(compact.sum_pieces, self.tree, self.shape.cumulative)
        sums = _in_order(work, np.append(corner, places))
        return sums[1:] - sums[0]


class CloudSums:
    """Several dimensions. The points are sorted along the first."""

    def __init__(
        self, points: np.ndarray, weights: np.ndarray, widths: np.ndarray, shape: Shape
    ) -> None:
        self.cloud = product.Cloud(np.ascontiguousarray(points.T), weights, widths.copy())
        self.shape = shape

    def log_sums(self, places: np.ndarray) -> np.ndarray:
        if self.shape.density is not None:
            work = partial(product.compact_sums, self.cloud, self.shape.density)
            return _logarithm(_in_blocks(work, places, _CLOUD_BLOCK))
        logs = _in_blocks(partial(product.normal_log_sums, self.cloud), places, _CLOUD_BLOCK)
        return logs - places.shape[1] * _LOG_ROOT_TWO_PI

    def weight_between(self, corner: np.ndarray, places: np.ndarray) -> np.ndarray:
        pieces = self.shape.cumulative or product.NO_PIECES
        work = partial(product.box_sums, self.cloud, pieces, corner)
        return _in_blocks(work, places, _CLOUD_BLOCK)


def _logarithm(sums: np.ndarray) -> np.ndarray:
    return np.log(sums, out=np.full(len(sums), -np.inf), where=sums > 0)


def _in_order(work: Callable[[np.ndarray, np.ndarray], None], line: np.ndarray) -> np.ndarray:
    """Visit places from left to right, so that neighbours share work and cached memory."""
    if len(line) < 2 or (line[1:] >= line[:-1]).all():
        return _in_blocks(work, line, _LINE_BLOCK)
    order = np.argsort(line)
    results = np.empty(len(line))
    results[order] = _in_blocks(work, line[order], _LINE_BLOCK)
    return results


def _in_blocks(
    work: Callable[[np.ndarray, np.ndarray], None], places: np.ndarray, size: int
) -> np.ndarray:
    places, results = np.array(places, order="C"), np.empty(len(places))
    map_blocks(lambda block: work(places[block], results[block]), len(places), size)
    return results
