"""From scores to probabilities, for the kernels that fit log-linear models."""

from __future__ import annotations

import math

import numpy as np

from pgm_engine.jit import inlined


@inlined
def softmax(scores: np.ndarray, size: int) -> float:
    """Turn `size` scores into probabilities, and return the log of the exponentials' sum."""
    peak = scores[0]
    for k in range(1, size):
        peak = max(peak, scores[k])
    total = 0.0
    for k in range(size):
        scores[k] = 1.0 if scores[k] == peak else math.exp(scores[k] - peak)
        total += scores[k]
    for k in range(size):
        scores[k] /= total
    return peak + math.log(total)
