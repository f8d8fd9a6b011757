"""Slices for kernels."""

from __future__ import annotations

import numpy as np


def span(array: np.ndarray, start: int, size: int) -> np.ndarray:
    """`array[start : start + size]`, which compiles to a bare pointer.

    A pointer can be indexed and passed to `span` again, nothing else. It costs one register where
    an array costs seven and a reference count, and loops over it vectorise. As plain Python it is a
    slice, so bounds are checked.

    The array must be contiguous, and an argument of the function: numba frees a local array after
    its last mention, whatever still points into it. A test holds all kernels to that.
    """
    if start < 0 or start + size > len(array):
        raise IndexError(f"span {start}+{size} leaves an array of {len(array)}")
    return array[start : start + size]


def tail(array: np.ndarray, start: int) -> np.ndarray:
    """`array[start:]`, as a `span`."""
    return span(array, start, len(array) - start)


def spans(array: np.ndarray, count: int, size: int) -> tuple[np.ndarray, ...]:
    """So many consecutive spans of one size, to fill a record with. `count` must be a constant."""
    return tuple(span(array, row * size, size) for row in range(count))
