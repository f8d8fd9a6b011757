"""A joint distribution as a table of its possible cells, and Shannon's measures of it, in nats.

Listing cells keeps the joint of many columns of data no larger than the data.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pgm_engine.data.counting import row_groups
from pgm_engine.data.table import Table
from pgm_engine.errors import check_choice
from pgm_engine.model.variable import Variable
from pgm_engine.stats.information.pointwise import cell_information


class Joint(Table):
    """The rows are distinct, and their weights are probabilities above zero."""

    weights: Any

    @classmethod
    def from_dense(cls, variables: tuple[Variable, ...], values: np.ndarray) -> Joint:
        """`values` is flat, with the last variable changing fastest."""
        cells = np.flatnonzero(values)
        probabilities = values[cells] / values.sum()
        codes = np.empty((len(variables), len(cells)), np.int32)
        for axis in reversed(range(len(variables))):
            cells, codes[axis] = np.divmod(cells, len(variables[axis].states))
        return cls(variables, codes, probabilities)

    @classmethod
    def from_rows(cls, table: Table) -> Joint:
        """The relative frequencies of rows without gaps."""
        codes, totals = table.distinct_rows()
        return cls(table.variables, codes, totals / totals.sum())

    def marginal(self, names: Sequence[str]) -> Joint:
        """The joint of these variables, in this order."""
        for name in names:
            check_choice("variable", name, self.names)
        return Joint.from_rows(self.select(names))

    def entropy(self, names: Sequence[str], given: Sequence[str] = ()) -> float:
        """H(names | given)."""
        logs = np.log(self._mass([*names, *given]) / self._mass(given))
        return max(0.0, -float(self.weights @ logs))

    def information(
        self, first: Sequence[str], second: Sequence[str], given: Sequence[str]
    ) -> float:
        """I(first; second | given)."""
        cell, *totals = (
            self._mass([*own, *given]) for own in ([*first, *second], first, second, ())
        )
        return max(0.0, float((self.weights / cell) @ cell_information(cell, *totals)))

    def _mass(self, names: Sequence[str]) -> np.ndarray:
        """For each cell, the probability of its states of these variables."""
        part = self.select(dict.fromkeys(names))
        groups = row_groups(part.codes, part.sizes)
        return np.bincount(groups, self.weights)[groups]
