"""Structure scores, asked for in batches of families. Natural logarithms; higher is better."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from pgm_engine.learning.discovery.sources import Source

Family = tuple[int, tuple[int, ...]]
"""A child and its parents, which are sorted."""


def family_array(families: Sequence[Family]) -> np.ndarray:
    """Families in the form that `Source.score` takes."""
    width = max((len(parents) for _, parents in families), default=0)
    padded = [(child, *parents, *(-1,) * (width - len(parents))) for child, parents in families]
    return np.array(padded, np.int32).reshape(len(families), width + 1)


class Scorer:
    """Scores with the prior added, for the parents that are allowed.

    `allowed` and `log_odds` are indexed [child, parent]. Differences below `tolerance` are ties.
    """

    def __init__(
        self, source: Source, allowed: np.ndarray, max_parents: int, log_odds: np.ndarray
    ) -> None:
        self.source = source
        self.tolerance = 1e-9 + 1e-12 * source.total_weight * math.log(2 + source.total_weight)
        # Scores are multiples of this, so that their sums are exact, and the way in which the rows
        # were counted cannot choose among networks that tie.
        self._grain = 2.0 ** math.floor(math.log2(self.tolerance / 16))
        self.log_odds = log_odds
        self._allowed = allowed
        self._max_parents = max_parents
        self._has_prior = bool(log_odds.any())

    def batch(self, families: np.ndarray, extras: np.ndarray) -> np.ndarray:
        """As `Source.score`, with the prior."""
        scores = self.source.score(families, extras)
        if self._has_prior:
            odds, parents = self.log_odds[families[:, 0]], families[:, 1:]
            own = np.take_along_axis(odds, parents, axis=1).sum(axis=1, where=parents >= 0)
            scores += odds + own[:, None]
        return np.rint(scores / self._grain) * self._grain

    def own(self, families: Sequence[Family]) -> np.ndarray:
        """The score of each family."""
        return self._own(self.batch, families)

    def of_data(self, families: Sequence[Family]) -> float:
        """Their total score, with neither the prior nor rounding."""
        return math.fsum(self._own(self.source.score, families))

    def _own(self, score: Callable[..., np.ndarray], families: Sequence[Family]) -> np.ndarray:
        array = family_array(families)
        scores = score(array, np.zeros((len(array), len(self._allowed)), bool))
        return scores[np.arange(len(array)), array[:, 0]]

    def neighbours(self, families: Sequence[Family]) -> np.ndarray:
        """One row a family: its score under the child, and under any other variable its score
        once that variable has joined or left the parents.
        """
        smaller = [
            (child, parents[:at] + parents[at + 1 :])
            for child, parents in families
            for at in range(len(parents))
        ]
        array = family_array([*families, *smaller])
        extras = np.zeros((len(array), len(self._allowed)), bool)
        for own, (child, parents) in zip(extras, families, strict=False):
            if len(parents) < self._max_parents:
                own[:] = self._allowed[child]
                for parent in parents:
                    own[parent] = False
        scores, row = self.batch(array, extras), len(families)
        for index, (child, parents) in enumerate(families):
            for parent in parents:
                scores[index, parent] = scores[row, child]
                row += 1
        return scores[: len(families)]
