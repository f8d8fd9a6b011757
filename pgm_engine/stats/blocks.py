"""Work on runs of rows, which fit in a processor's cache, on all cores."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from pgm_engine.jit import map_threads

Result = TypeVar("Result")


def map_blocks(work: Callable[[slice], Result], count: int, size: int = 8192) -> list[Result]:
    """Each block's result, in order. A single block is done in place."""
    if count <= size:
        return [work(slice(0, count))]
    blocks = (slice(start, min(start + size, count)) for start in range(0, count, size))
    return list(map_threads(work, blocks))
