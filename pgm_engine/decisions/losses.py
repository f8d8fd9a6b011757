"""A user's loss table, checked and matched by label to the states of a variable."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pgm_engine.decisions.loss_cells import RowContext, read_cell
from pgm_engine.errors import DataError, UnknownNameError, listing
from pgm_engine.model.labels import is_missing
from pgm_engine.model.variable import Variable, repeated

LossTable: TypeAlias = pd.DataFrame | Mapping[Any, Any]

UNNAMED = "state"
"""The name of a variable that the user's labels do not name."""

_LAYOUT = "It needs one row for each true state and one column for each action."
_TRANSPOSED = f"The loss table is transposed. {_LAYOUT}"
_WORDS_FOR_STATES = {"state", "true", "true state", "true class", "truth", "actual"}
_WORDS_FOR_ACTIONS = {"action", "actions", "decision", "predicted", "prediction"}


@dataclass(frozen=True)
class Losses:
    """`fixed` is states by actions; `varying` holds a loss a row for the cells that have one."""

    variable: Variable
    actions: pd.Index
    fixed: np.ndarray
    varying: dict[tuple[int, int], np.ndarray]

    def expected(self, probabilities: np.ndarray) -> np.ndarray:
        """Actions by rows, from probabilities that are states by rows."""
        expected = self.fixed.T @ probabilities
        for (state, action), losses in self.varying.items():
            expected[action] += probabilities[state] * losses
        return expected

    @property
    def is_mistake(self) -> np.ndarray:
        """States by actions: whether another action would have cost less in that state."""
        return self.fixed > self.fixed.min(axis=1, keepdims=True)

    def action_number(self, action: object) -> int:
        """The position of an action, under the label rule."""
        return labelled_variable("action", self.actions).state_code(action)


def labelled_variable(name: object, labels: Any) -> Variable:
    """A variable whose states are the labels of a pandas axis, or of any sequence."""
    states = tuple(map(str, labels))
    if twice := repeated(states):
        raise DataError(f"The label {listing(twice)} is used twice among {listing(states)}.")
    return Variable(name if isinstance(name, str) and name.strip() else UNNAMED, states)


def match_losses(
    loss: LossTable | None,
    variable: Variable | None,
    rows: RowContext | None = None,
    other_variables: Collection[str] = (),
) -> Losses:
    """Check a loss table against a variable, or take the states from the table if there is none."""
    if loss is None and variable is not None:
        # The best action is then to name the most probable state.
        return Losses(variable, pd.Index(variable.states), 1 - np.eye(len(variable.states)), {})
    table = _indexed_by_state(loss_frame(loss), variable)
    _check_actions(table.columns)
    _check_axis_names(table, variable, other_variables)
    variable = variable or labelled_variable(table.index.name, table.index)
    fixed, varying = np.zeros(table.shape), {}
    cells = table.to_numpy(object)
    for state, row in zip(_state_codes(table, variable), cells, strict=True):
        for action, (label, cell) in enumerate(zip(table.columns, row, strict=True)):
            place = f"The loss of {label!r} when {variable.name} is {variable.states[state]!r}"
            value = read_cell(cell, place, rows)
            if isinstance(value, np.ndarray):
                varying[state, action] = value
            else:
                fixed[state, action] = value
    return Losses(variable, pd.Index(table.columns.tolist(), name="action"), fixed, varying)


def loss_frame(loss: Any, levels: int = 1) -> pd.DataFrame:
    if isinstance(loss, Mapping) and all(
        isinstance(column, Mapping | pd.Series) for column in loss.values()
    ):
        states = list(dict.fromkeys(state for column in loss.values() for state in column.keys()))  # noqa: SIM118
        # Filled cell by cell, because pandas would unpack a cell that holds a loss for each row.
        cells = np.empty((len(states), len(loss)), object)
        for action, column in enumerate(loss.values()):
            for row, state in enumerate(states):
                cells[row, action] = column.get(state, math.nan)
        loss = pd.DataFrame(cells, pd.Index(states, dtype=object), list(loss), dtype=object)
    is_frame = isinstance(loss, pd.DataFrame)
    if not is_frame or loss.index.nlevels > levels or loss.columns.nlevels > 1:
        raise DataError(
            "The loss table must be a labelled DataFrame, or a mapping such as "
            f"{{action: {{state: loss}}}}. {_LAYOUT}"
        )
    if loss.empty:
        raise DataError(f"The loss table is empty. {_LAYOUT}")
    return loss


def _indexed_by_state(table: pd.DataFrame, variable: Variable | None) -> pd.DataFrame:
    """A table straight from a file has its states in the first column, not in the index."""
    if not isinstance(table.index, pd.RangeIndex) or table.index.name is not None:
        return table
    first = table.iloc[:, 0]
    is_named = variable is not None and first.name == variable.name
    if is_named or not pd.api.types.is_numeric_dtype(first) or first.dtype == bool:
        return table.iloc[:, 1:].set_axis(pd.Index(first.astype(object)))
    if str(first.name).casefold() in _WORDS_FOR_STATES | _WORDS_FOR_ACTIONS:
        return table.iloc[:, 1:].set_axis(pd.Index(first))
    heading = UNNAMED if variable is None else variable.name
    raise DataError(
        f"The rows of the loss table have no labels, and its first column, {first.name!r}, could "
        f"hold states or losses. Put the states in a first column named {heading!r}, or in the "
        "index."
    )


def _check_actions(actions: pd.Index) -> None:
    if actions.empty or any(is_missing(action) or not str(action).strip() for action in actions):
        raise DataError(f"The loss table lacks the name of an action. {_LAYOUT}")
    labelled_variable("action", actions)


def _check_axis_names(
    table: pd.DataFrame, variable: Variable | None, other_variables: Collection[str]
) -> None:
    """Where actions are named after states, only the axes' names can show a transposed table."""
    rows, columns = table.index.name, table.columns.name
    target = None if variable is None else variable.name
    if rows is not None and rows == target:
        return
    if (
        str(rows).casefold() in _WORDS_FOR_ACTIONS
        or str(columns).casefold() in _WORDS_FOR_STATES
        or (columns is not None and columns == target)
    ):
        raise DataError(_TRANSPOSED)
    if rows in other_variables and target != UNNAMED and rows not in _WORDS_FOR_STATES:
        raise DataError(f"The loss table is for {rows!r}, but the target is {target!r}.")


def _state_codes(table: pd.DataFrame, variable: Variable) -> list[int]:
    labels = table.index.tolist()
    try:
        codes = [variable.state_code(label) for label in labels]
    except UnknownNameError as error:
        if all(map(variable.matches, table.columns)) and not any(map(variable.matches, labels)):
            raise DataError(_TRANSPOSED) from None
        raise UnknownNameError(f"In the loss table: {error} {_LAYOUT}") from None
    if twice := repeated(variable.states[code] for code in codes):
        raise DataError(f"The loss table has several rows for the state {listing(twice)}.")
    if lacking := [state for code, state in enumerate(variable.states) if code not in codes]:
        raise DataError(f"The loss table has no row for the state {listing(lacking)}. {_LAYOUT}")
    return codes
