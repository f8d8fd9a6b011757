"""The product of some tables, summed onto any of their axes by the discrete engine."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from pgm_engine import inference
from pgm_engine.factors.graph import FactorGraph, Potential
from pgm_engine.inference.limits import DEFAULT_MEMORY


class Product:
    """Axes are any numbers that `sizes` knows. `spare` ones may be kept, and need be in no table.

    No entry is negative. The order of elimination is found once, and serves for other values.
    """

    def __init__(
        self,
        sizes: Sequence[int] | Mapping[int, int],
        potentials: Sequence[Potential],
        spare: Iterable[int] = (),
    ) -> None:
        axes = dict.fromkeys([*spare, *(axis for one in potentials for axis in one.scope)])
        self._numbers = {axis: number for number, axis in enumerate(axes)}
        renumbered = (one._replace(scope=self._renumbered(one.scope)) for one in potentials)
        graph = FactorGraph([sizes[axis] for axis in axes], renumbered)
        self._engine = inference.engine.Engine(graph)
        self._nothing = inference.findings.resolve(self._engine)

    @property
    def work(self) -> int:
        """About how many multiplications one sum takes."""
        from pgm_engine.inference.discrete.solver import work_of

        return work_of(self._engine, self._nothing)

    def with_values(self, values: np.ndarray) -> Product:
        """With other entries for the first tables, end to end."""
        other, old = copy.copy(self), self._engine.graph.values
        if not np.array_equal(values, old[: len(values)]):
            other._engine = self._engine.with_values(np.append(values, old[len(values) :]))
        return other

    def shares(self, kept: Iterable[int], memory_limit: int = DEFAULT_MEMORY) -> np.ndarray:
        """The sums for each combination of the kept axes, over their total, which is not 0."""
        engine, targets = self._engine, self._renumbered(kept)
        if not targets:
            return np.ones(())
        joint = inference.exact.posterior(engine, self._nothing.within(memory_limit), targets)
        return joint.reshape([engine.sizes[target] for target in targets])

    def total(self) -> float:
        return math.exp(inference.exact.log_probability(self._engine, self._nothing))

    def _renumbered(self, axes: Iterable[int]) -> tuple[int, ...]:
        return tuple(self._numbers[axis] for axis in axes)
