"""Complete rows in the form in which kernels count them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from pgm_engine.data.bitsets import state_bitsets
from pgm_engine.learning.discovery.kernels.families import Rows

_MASK_BYTES = 2**24
_MOST_CELLS = 1024
_MOST_BITS_A_ROW = 4


def kernel_rows(codes: np.ndarray, states: Sequence[int], weights: np.ndarray | None) -> Rows:
    """With bitsets, if the weights are multiples of one unit and have few enough binary digits."""
    sizes = np.maximum(states, 1)
    codes = np.require(codes, np.int16 if sizes.max() < 2**15 else np.int32, ["C", "W"])
    unit, multiples, digits, by_bit = 1.0, np.empty(0), np.empty(0, np.int64), codes
    if weights is not None:
        unit, multiples = _in_units(weights)
        if not len(multiples):
            no_bits = np.empty(0, np.uint64), np.full(len(sizes), -1), digits
            return Rows(codes, sizes, np.array(weights, float), 1.0, *no_bits, 0, 0)
        by_bit, digits = _by_digit(codes, multiples)
    bits, first = state_bitsets(by_bit, sizes.tolist())
    words = bits.shape[1]
    most_cells = min(_MOST_CELLS, max(64, _MASK_BYTES // (8 * words)))
    return Rows(
        codes, sizes, multiples.astype(float), unit, bits.ravel(), first, digits, words, most_cells
    )


def _in_units(weights: np.ndarray) -> tuple[float, np.ndarray]:
    """A unit and the weights as its multiples, or none if those would need too many bits."""
    unit = float(weights[weights > 0].min(initial=math.inf if (weights % 1).any() else 1))
    multiples = np.rint(np.minimum(weights, unit * 2**32) / unit).astype(np.int64)
    is_exact = multiples.any() and (abs(multiples * unit - weights) <= 1e-13 * weights).all()
    is_short = np.bitwise_count(multiples).sum() <= _MOST_BITS_A_ROW * (len(weights) + 4096)
    return unit, multiples if is_exact and is_short else multiples[:0]


def _by_digit(codes: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each binary digit, the rows that have it, with gaps up to a whole word; and each word's
    digit.
    """
    parts, digits = [], []
    for digit in range(int(weights.max()).bit_length()):
        rows = np.flatnonzero(weights >> digit & 1)
        parts += [codes.take(rows, axis=1), np.full((len(codes), -len(rows) % 64), -1, codes.dtype)]
        digits += [digit] * math.ceil(len(rows) / 64)
    return np.hstack(parts), np.array(digits + [0] * (-len(digits) % 8))
