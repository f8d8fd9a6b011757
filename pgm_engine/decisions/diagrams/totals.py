"""The expectation of a sum of many utilities, in one pass of the engine.

The engine multiplies, and utilities add. So each utility gets a hidden variable that weighs 1 in
its first state, the utility's gain in the second, and its loss in the third. A chain of further
ones lets at most one of these leave its first state. The three states of the last link then weigh a
probability, that times the expected gains, and that times the expected losses.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgm_engine.decisions.choosing import TIE_TOLERANCE
from pgm_engine.decisions.diagrams.problem import Problem, Scope, Tables
from pgm_engine.factors.graph import Potential
from pgm_engine.inference.products import Product

_MOST_WORK = 10**7
"""Beyond this, utilities that tie too much together are taken in two halves."""

_NOTHING = np.array([1.0, 0.0, 0.0])
_EITHER = np.zeros((3, 3, 3))
_EITHER[0], _EITHER[:, 0] = np.eye(3), np.eye(3)
TINY = float(np.finfo(float).tiny)


class Expected(NamedTuple):
    """`noise` is how far rounding could have moved the expected utility, `mean`."""

    probability: np.ndarray
    mean: np.ndarray
    noise: np.ndarray


class Totals:
    """Planned for the shapes of `tables`. The utilities should come in the order of time."""

    def __init__(
        self,
        problem: Problem,
        weights: Sequence[int],
        utilities: Sequence[int],
        tables: Tables,
        spare: Scope = (),
    ) -> None:
        self._weights, self._utilities = [n for n in weights if problem.scope(n)], utilities
        start, count = len(problem.sizes), len(utilities)
        hidden, links = range(start, start + count), range(start + count, start + 2 * count + 1)
        potentials = problem.potentials(self._weights, tables)
        for node, own in zip(utilities, hidden, strict=True):
            scope = *problem.parents[node], own
            potentials.append(Potential(scope, np.ones(3 * tables[node].size)))
        potentials.append(Potential((links[0],), _NOTHING))
        for scope in zip(links, hidden, links[1:], strict=False):
            potentials.append(Potential(scope, _EITHER))
        sizes = problem.sizes + [3] * (2 * count + 1)
        self._product, self._last = Product(sizes, potentials, spare), links[-1]
        self._halves = []
        if count > 1 and self._product.work > _MOST_WORK:
            halves = utilities[: count // 2], utilities[count // 2 :]
            self._halves = [Totals(problem, weights, half, tables, spare) for half in halves]

    def expect(self, tables: Tables, kept: Scope, limit: int) -> Expected:
        """For each combination of the kept variables' states. The mean is 0 where there is none."""
        if self._halves:
            one, other = (half.expect(tables, kept, limit) for half in self._halves)
            return Expected(one.probability, one.mean + other.mean, one.noise + other.noise)
        amounts = np.concatenate([[], *(tables[node] for node in self._utilities)], axis=None)
        unit = np.abs(amounts).max(initial=TINY)
        signed = np.column_stack([np.ones(len(amounts)), amounts / unit, -amounts / unit]).clip(0)
        values = np.concatenate([*(tables[node] for node in self._weights), signed], axis=None)
        mass, gains, losses = self._product.with_values(values).shares((self._last, *kept), limit)
        gains, losses = (part / np.maximum(mass, TINY) * unit for part in (gains, losses))
        return Expected(mass / mass.sum(), gains - losses, TIE_TOLERANCE * (gains + losses))
