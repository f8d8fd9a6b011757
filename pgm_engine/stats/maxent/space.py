"""A finite space of outcomes, and constraints on it as columns of numbers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from pgm_engine.data.items import rule_cells
from pgm_engine.data.preparation import prepare
from pgm_engine.errors import DataError, LimitError, check_choice, listing
from pgm_engine.model.arguments import as_list, real_number
from pgm_engine.model.variable import Variable
from pgm_engine.stats.maxent.features import (
    Row,
    condition_name,
    function_name,
    function_values,
)
from pgm_engine.stats.maxent.gradient import MOST_WHITENED

MAX_OUTCOMES = 1 << 22
MAX_CELLS = 200_000_000


class Constraints(NamedTuple):
    """`values` is (outcomes, constraints), and each column's mean must be its target."""

    names: list[str]
    values: sparse.csc_array
    targets: np.ndarray


class Space:
    """A list of outcomes, a mapping from variable to states, or the columns of a DataFrame."""

    def __init__(self, given: Any) -> None:
        self._has_columns = isinstance(given, pd.DataFrame | Mapping)
        self._observed: np.ndarray | None = None
        if isinstance(given, pd.DataFrame):
            table = prepare(given, [str(name).strip() for name in given.columns])
            if any(table.gap_counts):
                name = table.names[int(np.argmax(table.gap_counts))]
                raise DataError(f"The column {name!r} has gaps. Fill them or drop their rows.")
            self._states = {variable.name: list(variable.states) for variable in table.variables}
            self.variables = table.variables
        else:
            named = given.items() if self._has_columns else [("outcome", given)]
            self._states = {name: _listed(name, states) for name, states in named}
            self.variables = tuple(Variable(n, tuple(map(str, s))) for n, s in self._states.items())
        self._shape = tuple(len(variable.states) for variable in self.variables)
        self.size = math.prod(self._shape)
        if not self.variables:
            raise DataError("The space has no variables.")
        if self.size > MAX_OUTCOMES:
            raise LimitError(
                f"The space has {self.size:,} outcomes, and the limit is {MAX_OUTCOMES:,}. "
                "To predict one column from many, use MaxEntClassifier."
            )
        if isinstance(given, pd.DataFrame):
            self._observed = table.counts([range(len(self._shape))])[0].ravel() / table.row_count

    def constraints(self, given: Any) -> Constraints:
        names, columns, targets = [], [], []
        for name, values, target in self._all_columns(given):
            names.append(name)
            if len(names) > MOST_WHITENED or len(names) * self.size > MAX_CELLS:
                raise LimitError(
                    f"There are too many constraints for {self.size:,} outcomes. The limits are "
                    f"{MOST_WHITENED:,} constraints and {MAX_CELLS:,} constraints times outcomes."
                )
            if np.isnan(values).any():
                raise DataError(f"The feature {name!r} gives None or NaN for some outcome.")
            rows = np.flatnonzero(values)
            columns.append(sparse.csc_array((values[rows], rows, [0, len(rows)]), (self.size, 1)))
            targets.append(self._target(name, values, target))
        empty = sparse.csc_array((self.size, 0))
        return Constraints(names, sparse.hstack([empty, *columns], "csc"), np.array(targets, float))

    def _all_columns(self, given: Any) -> Iterator[tuple[str, np.ndarray, Any]]:
        for position, (label, entry) in enumerate(_entries(given)):
            if isinstance(entry, pd.DataFrame):
                supports = zip(
                    rule_cells(entry, ["support"], names=self._states),
                    entry["support"],
                    strict=True,
                )
                for cells, support in {tuple(sorted(c)): s for c, s in supports}.items():
                    target = support if self._observed is None else None
                    held = [(name, state or True) for name, state in cells]
                    yield condition_name(held), self._indicator(held), target
            elif _is_names(entry) and self._observed is not None:
                yield from self._margin(as_list(entry))
            else:
                is_pair = isinstance(entry, tuple | list) and len(entry) == 2
                feature, target = entry if is_pair else (entry, None)
                name, values = self._feature(feature, position)
                yield label or name, values, target

    def _feature(self, feature: Any, position: int) -> tuple[str, np.ndarray]:
        if callable(feature):
            name = function_name(feature, position)
            return name, function_values(name, feature, self._outcomes())
        if isinstance(feature, Mapping):
            return condition_name(feature.items()), self._indicator(feature.items())
        if self._has_columns:
            raise DataError(
                "A constraint is a pair (feature, expected value), whose feature is a function or "
                f"a mapping such as {{'Sex': 'male'}}, not {feature!r:.80}."
            )
        return "|".join(map(str, as_list(feature))), self._indicator([("outcome", feature)])

    def _margin(self, names: list[str]) -> Iterator[tuple[str, np.ndarray, None]]:
        for states in product(*(self._variable(name).states for name in names)):
            cells = list(zip(names, states, strict=True))
            yield condition_name(cells), self._indicator(cells), None

    def _indicator(self, cells: Iterable[tuple[str, Any]]) -> np.ndarray:
        holds = np.ones(self.size)
        for name, value in cells:
            variable = self._variable(name)
            barred = np.ones(len(variable.states), bool)
            barred[[variable.state_code(state) for state in as_list(value)]] = False
            before = math.prod(self._shape[: self.variables.index(variable)])
            holds.reshape(before, len(barred), -1)[:, barred] = 0
        return holds

    def _variable(self, name: str) -> Variable:
        check_choice("variable", name, self._states)
        return self.variables[list(self._states).index(name)]

    def _outcomes(self) -> Iterable[Any]:
        if not self._has_columns:
            return self._states["outcome"]
        combinations = product(*self._states.values())
        return (Row(zip(self._states, states, strict=True)) for states in combinations)

    def _target(self, name: str, values: np.ndarray, target: Any) -> float:
        if target is None and self._observed is not None:
            seen = values[self._observed > 0]
            # Rounding must not move a certainty off its bound.
            return float(np.clip(self._observed @ values, seen.min(), seen.max()))
        return real_number(f"The expected value of {name!r}, as in (feature, 0.3),", target)


def _listed(name: str, states: Any) -> list[Any]:
    if isinstance(states, str) or not isinstance(states, Iterable):
        raise DataError(f"The states of {name!r} must be a list, not {states!r}.")
    if isinstance(states, range) and len(states) > MAX_OUTCOMES:
        raise LimitError(f"{name!r} has more states than the limit of {MAX_OUTCOMES:,} outcomes.")
    return as_list(states)


def _entries(given: Any) -> list[tuple[str | None, Any]]:
    """Each constraint with its name, from a list, `{name: constraint}` or `{feature: value}`."""
    if isinstance(given, Mapping):
        return [
            (None, (key, entry)) if isinstance(entry, Real) else (str(key), entry)
            for key, entry in given.items()
        ]
    if isinstance(given, pd.DataFrame):
        return [(None, given)]
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise DataError(f"The constraints must be a list, not {listing([given])}.")
    return [(None, entry) for entry in given]


def _is_names(entry: Any) -> bool:
    names = entry if isinstance(entry, list | tuple | set | frozenset) else [entry]
    return all(isinstance(name, str) for name in names)
