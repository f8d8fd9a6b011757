"""One cell of a loss table: a number, a formula in a column of the data, or a value a row."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pgm_engine.data.cells import cell_numbers
from pgm_engine.data.columns import Columns
from pgm_engine.errors import DataError, LimitError
from pgm_engine.model.labels import UNSIGNED_PATTERN as _NUMBER
from pgm_engine.model.labels import parse_number
from pgm_engine.model.variable import Variable

MAX_FORMULA_LENGTH = 300

_LOSS = Variable.continuous("loss")
_FORMULA = re.compile(
    rf"(?:(?P<before>[+-]?{_NUMBER}) ?(?=[+-]))?(?P<sign>[+-])? ?(?:(?P<rate>{_NUMBER}) ?\* ?)?"
    rf"(?P<column>.+?)(?: ?\* ?(?P<scale>{_NUMBER}))?(?: ?(?P<after>[+-] ?{_NUMBER}))?"
)


@dataclass(frozen=True)
class RowContext:
    """The rows being decided, and the table whose columns their losses may name."""

    index: pd.Index
    data: pd.DataFrame | None

    def __post_init__(self) -> None:
        if self.data is not None and not isinstance(self.data, pd.DataFrame):
            raise DataError(f"data= must be a DataFrame, not a {type(self.data).__name__}.")

    def column(self, name: str, place: str) -> pd.Series:
        """The column of the data that `place`, the start of a sentence, names."""
        if self.data is None:
            raise DataError(
                f"{place} is {name!r}. If that names a column, pass its table as data=."
            )
        if name not in (columns := Columns(self.data)):
            raise DataError(f"{place} cannot be read. {columns.absence(name)}")
        cells = pd.Series(columns[name], columns.index, copy=False)
        return self.aligned(cells, f"The column {name!r}")

    def aligned(self, values: Any, subject: str) -> pd.Series:
        """One value a row. A Series is matched by its index, anything else by position."""
        if not isinstance(values, list) and np.ndim(values) != 1:
            raise DataError(f"{subject} must have one value for each row.")
        if not isinstance(values, pd.Series):
            if len(values) != len(self.index):
                raise DataError(
                    f"{subject} has {len(values):,} values for {len(self.index):,} rows."
                )
            return pd.Series(values, self.index)
        if values.index.equals(self.index):
            return values
        if not values.index.is_unique or not self.index.isin(values.index).all():
            raise DataError(f"{subject} does not have the index of the rows being decided.")
        return values.reindex(self.index)


def row_text(index: pd.Index, row: int) -> str:
    """Such as "row 3 (index 2)"."""
    return Columns(pd.DataFrame(index=index)).row_place(row).replace("Row", "row", 1)


def read_cell(cell: Any, place: str, rows: RowContext | None) -> float | np.ndarray:
    """A finite loss, or one for each row. `place` starts the sentence of any error."""
    if pd.api.types.is_scalar(cell) and _LOSS.is_gap(cell):
        raise DataError(f"{place} is missing. Write 0 where there is no loss.")
    number = parse_number(cell) if isinstance(cell, str) else cell
    if isinstance(number, Real | Decimal):
        if not math.isfinite(number):
            raise DataError(f"{place} is {cell}; it must be finite.")
        return float(number)
    if rows is None:
        shown = repr(cell) if isinstance(cell, str) else f"a {type(cell).__name__}"
        raise DataError(
            f"{place} is {shown}, but must be a number here. Losses can vary by row only when "
            "a table of rows is decided."
        )
    if isinstance(cell, str):
        return _formula_values(cell, place, rows)
    return _finite(rows.aligned(cell, place), place)


def _formula_values(text: str, place: str, rows: RowContext) -> np.ndarray:
    """Such as `Amount`, or `5 + 0.1 * Amount`. Nothing is evaluated as code."""
    if rows.data is None or text in Columns(rows.data):
        return _finite(rows.column(text, place), f"{place}, the column {text!r},")
    if len(text) > MAX_FORMULA_LENGTH:
        raise LimitError(f"{place} is longer than {MAX_FORMULA_LENGTH} characters.")
    parts = _FORMULA.fullmatch(" ".join(text.split()))
    assert parts is not None, "any text can be the name of a column"
    place = f"{place}, {text!r}, is not a plain number, and as a formula like '5 + 0.1 * Amount' it"
    values = _finite(rows.column(parts["column"], place), f"The column {parts['column']!r}")
    rate = float(parts["rate"] or 1) * float(parts["scale"] or 1)
    constant = float(parts["before"] or 0) + float((parts["after"] or "0").replace(" ", ""))
    if not math.isfinite(rate + constant):
        raise DataError(f"{place} is not finite.")
    return constant + (-rate if parts["sign"] == "-" else rate) * values


def _finite(values: pd.Series, subject: str) -> np.ndarray:
    columns = Columns(values.to_frame(_LOSS.name))
    floats = cell_numbers(columns[_LOSS.name], _LOSS)
    if not np.isfinite(floats).all():
        row = int(np.argmin(np.isfinite(floats)))
        found = "no value" if np.isnan(floats[row]) else f"the value {str(values.iloc[row])!r}"
        place = row_text(values.index, row)
        raise DataError(f"{subject} has {found} in {place}; a loss must be a finite number.")
    return floats
