"""What the beta distribution shares with the Dirichlet, whose case of two outcomes it is."""

from __future__ import annotations

import numpy as np
from scipy import stats

from pgm_engine.errors import DataError
from pgm_engine.model.arguments import tail_share
from pgm_engine.stats.conjugate.belief import Belief, Panel


def credible_bounds(alpha: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """Equal-tailed intervals of the proportions of Dirichlets that lie along the last axis.

    A parameter of 0 pins its proportion to 0. If all are 0, each interval is from 0 to 1.
    """
    tail, others = tail_share(level), sum_of_others(alpha)
    free = (alpha > 0) & (others > 0)
    low, high = (alpha > 0).astype(float), ((alpha > 0) | (others == 0)).astype(float)
    low[free] = stats.beta.ppf(tail, alpha[free], others[free])
    high[free] = stats.beta.isf(tail, alpha[free], others[free])
    return low, high


def sum_of_others(alpha: np.ndarray) -> np.ndarray:
    """Along the last axis. Subtracting from the total would lose what is small beside the rest."""
    others = np.zeros(alpha.shape)
    others[..., 1:] += alpha.cumsum(axis=-1)[..., :-1]
    others[..., :-1] += alpha[..., ::-1].cumsum(axis=-1)[..., -2::-1]
    return others


def dirichlet_mode(belief: Belief, alpha: np.ndarray) -> np.ndarray:
    if alpha.min() >= 1 and alpha.max() > 1:
        return (alpha - 1) / (alpha - 1).sum()
    # A parameter below 1 makes the density infinite wherever its proportion is 0.
    if len(alpha) == 2 and alpha.min() < 1 <= alpha.max():
        return (alpha >= 1).astype(float)
    shape = "flat" if (alpha == 1).all() else "infinite at more than one point"
    raise DataError(f"{belief!r} has no single mode: its density is {shape}. Use mean or median.")


def proportion_panel(name: str, prior: tuple[float, float], counts: tuple[float, float]) -> Panel:
    """From the prior's parameters and the counts, each for one outcome and for all the others."""
    before = stats.beta(*prior) if min(prior) > 0 else None
    if not any(counts):
        return (name, before, None, None)
    likelihood = stats.beta(counts[0] + 1, counts[1] + 1)
    return (name, before, likelihood, stats.beta(prior[0] + counts[0], prior[1] + counts[1]))
