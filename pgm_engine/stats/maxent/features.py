"""Users' functions as features."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from pgm_engine.errors import DataError, PGMError, unknown_name
from pgm_engine.model.arguments import as_list

LARGEST_VALUE = 1e100


class Row(dict[str, Any]):
    """What a feature function is given: `row["Age"]` and `row.Age` both work."""

    def __missing__(self, name: str) -> Any:
        raise unknown_name("column", name, self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]


def function_name(function: Callable[..., Any], position: int) -> str:
    name = getattr(function, "__name__", "<lambda>")
    return f"feature {position}" if name == "<lambda>" else name


def function_values(name: str, function: Callable[[Any], Any], rows: Iterable[Any]) -> np.ndarray:
    """The function's value for each row, with NaN where it gives None."""
    values = []
    for row in rows:
        try:
            value = function(row)
            if isinstance(value, str):
                raise TypeError(f"it gave the text {value!r}, not a number or a truth value")
            values.append(np.nan if value is None else float(value))
        except Exception as error:
            cause = str(error) if isinstance(error, PGMError) else repr(error)
            raise DataError(f"The feature {name!r} failed on {row!r:.200}: {cause}") from error
        if abs(values[-1]) >= LARGEST_VALUE:
            raise DataError(
                f"The feature {name!r} gives {value!r} on {row!r:.200}. "
                f"It must be finite, and below {LARGEST_VALUE:g} in size."
            )
    return np.array(values)


def condition_name(cells: Iterable[tuple[str, Any]]) -> str:
    """Each cell has a state, or a collection of which any will do."""
    parts = []
    for name, value in cells:
        if not (states := as_list(value)):
            raise DataError(f"A condition on {name!r} needs a state, not {value!r}.")
        parts.append(f"{name}={'|'.join(map(str, states))}")
    return " & ".join(parts)
