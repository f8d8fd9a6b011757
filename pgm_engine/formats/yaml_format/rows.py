"""Numbers, and rows of them."""

from __future__ import annotations

import decimal
import functools
import re
from collections.abc import Iterable
from decimal import Decimal

from pgm_engine.errors import listing, suggestion
from pgm_engine.formats.yaml_format.tree import (
    Fault,
    List,
    Mapping,
    Scalar,
    Value,
    as_label,
    as_list,
    located,
    unexpected,
)
from pgm_engine.model.labels import NUMBER
from pgm_engine.model.variable import Variable

REST = "rest"

_FRACTION = re.compile(r"([^ %/]+)(?: *(%)| */ *(.+))?")

# Decimal arithmetic makes `[0.7, rest]` the same row as `[0.7, 0.3]`, to the last bit.
_EXACT = decimal.Context(prec=80, rounding=decimal.ROUND_HALF_EVEN, traps=[])
_NOTHING_LEFT = Decimal("1e-70")


def read_number(value: Value, what: str = "a number such as 0.25, 1e-5, 25% or 1/4") -> float:
    if isinstance(value, Scalar) and NUMBER.fullmatch(value.text):
        return float(value.text)
    return float(_exact_number(value, what))


def read_numbers(written: Value, what: str) -> tuple[float, ...]:
    return tuple(read_number(item, "a number") for item in as_list(written, what))


def is_probability(value: Value) -> bool:
    """Whether a value is spelled as a row's cells are."""
    return isinstance(value, Scalar) and (value.text == REST or bool(_fraction(value.text)))


def read_probabilities(values: list[Value]) -> list[float]:
    """Numbers, of which one may be `rest`."""
    rests = [isinstance(value, Scalar) and value.text == REST for value in values]
    if not any(rests):
        return [read_number(value) for value in values]
    place = rests.index(True)
    if sum(rests) > 1:
        raise Fault(values[rests.index(True, place + 1)], "A row can have only one 'rest'.")
    others = values[:place] + values[place + 1 :]
    row = [read_number(value) for value in others]
    row.insert(place, _rest(_exact_number(value, "a number") for value in others))
    return row


def _rest(others: Iterable[Decimal]) -> float:
    """What is left of 1. If the others pass 1 it is 0, and the row's sum shows by how much."""
    left = functools.reduce(_EXACT.subtract, others, Decimal(1))
    return float(left) if left.is_finite() and left > _NOTHING_LEFT else 0.0


def _exact_number(value: Value, what: str) -> Decimal:
    if not isinstance(value, Scalar):
        raise unexpected(value, what)
    if (parts := _fraction(value.text)) is None:
        raise unexpected(value, what, _number_advice(value.text))
    dividend, divisor = map(_EXACT.create_decimal, parts)
    if not divisor:
        raise Fault(value, f"{value.text} divides by zero.")
    return _EXACT.divide(dividend, divisor)


def _fraction(text: str) -> tuple[str, str] | None:
    """The dividend and divisor of a number such as 0.25, 25% or 1/4."""
    if match := _FRACTION.fullmatch(text):
        parts = match[1], "100" if match[2] else match[3] or "1"
        return parts if all(map(NUMBER.fullmatch, parts)) else None
    return None


def _number_advice(text: str) -> str:
    if text == REST:
        return " 'rest' has a meaning only in a row of probabilities."
    if re.fullmatch(r"[0-9]+,[0-9]+ ?%?", text):
        return " Write decimals with a point."
    if re.search(r"[0-9%][ ;]+[0-9.r]", text):
        return " Separate numbers with commas."
    return suggestion(text, [REST])


def state_code(value: Value, variable: Variable) -> int:
    """The state that a label means."""
    label = as_label(value, f"a state of {variable.name!r}")
    if label in variable.codes:
        return variable.codes[label]
    with located(value):
        return variable.state_code(label)


def by_state(mapping: Mapping, variable: Variable, skip: str | None = None) -> dict[int, Value]:
    """A mapping's values by the code of the state that each key means."""
    found: dict[int, Value] = {}
    for text, key in mapping.keys.items():
        if text == skip:
            continue
        code = state_code(key, variable)
        if code in found:
            raise Fault(key, f"{variable.name}={variable.states[code]} is given a second time.")
        found[code] = mapping.values[text]
    return found


def row_cells(row: Value, variable: Variable) -> list[Value]:
    """The cells of a row, in the order of the states."""
    states = variable.states
    if isinstance(row, Mapping):
        cells = by_state(row, variable)
        if len(cells) < len(states):
            missing = (state for code, state in enumerate(states) if code not in cells)
            raise Fault(row, f"This row of {variable.name!r} lacks the state {listing(missing)}.")
        return [cells[code] for code in range(len(states))]
    if not isinstance(row, List):
        raise unexpected(row, f"a row in brackets, with a number for each of {listing(states)}")
    if len(row.items) != len(states):
        raise _wrong_length(row, variable)
    return row.items


def _wrong_length(row: List, variable: Variable) -> Fault:
    advice = ""
    if any(not isinstance(item, Scalar) for item in row.items):
        advice = " Rows are not listed, but stand under their parents' states, as in 'yes: [1, 0]'."
    elif len(row.items) > len(variable.states):
        advice = " If these are decimal commas, write points."
    elif len(row.items) == 1:
        advice = " Separate numbers with commas."
    return Fault(
        row,
        f"A row of {variable.name!r} needs a number for each of its {len(variable.states)} states "
        f"({listing(variable.states)}), but this one has {len(row.items)}.{advice}",
    )
