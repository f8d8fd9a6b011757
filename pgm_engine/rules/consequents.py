"""The items that a user means by `consequent=`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from pgm_engine.errors import DataError, UnknownNameError, listing, unknown_name
from pgm_engine.model.arguments import as_list
from pgm_engine.model.labels import MISSING, loose_key
from pgm_engine.rules.baskets import Baskets, first_codes


def codes_of(baskets: Baskets, wanted: Any) -> list[int]:
    """Of an item, or for a table a column or `{column: value}`; or of a list of those."""
    if isinstance(wanted, Mapping):
        wanted = [f"{name}={value}" for name, given in wanted.items() for value in as_list(given)]
    if isinstance(wanted, list | set | frozenset):
        return sorted({code for one in wanted for code in codes_of(baskets, one)})
    return (
        _state_codes(baskets, str(wanted)) if baskets.variables else [_item_code(baskets, wanted)]
    )


def _item_code(baskets: Baskets, item: object) -> int:
    present = np.unique(baskets.codes[baskets.codes != MISSING]).tolist()
    labels = dict(zip(present, baskets.labels[present].tolist(), strict=True))
    key = loose_key(str(item))
    matches = [code for code, label in labels.items() if label == item] or [
        code for code, label in labels.items() if loose_key(str(label)) == key
    ]
    if len(matches) > 1:
        raise UnknownNameError(f"{item!r} matches {listing(baskets.labels[matches].tolist())}.")
    if not matches:
        raise unknown_name("item", item, sorted(map(str, labels.values())))
    return matches[0]


def _state_codes(baskets: Baskets, text: str) -> list[int]:
    pairs = zip(baskets.variables, first_codes(baskets.variables).tolist(), strict=True)
    columns = {variable.name: (variable, first) for variable, first in pairs}
    if text in columns:
        variable, first = columns[text]
        return list(range(first, first + len(variable.states)))
    names = [text[:at] for at, sign in enumerate(text) if sign == "="]
    for name in reversed(names):
        if column := columns.get(name) or columns.get(name.strip()):
            (variable, first), state = column, text[len(name) + 1 :]
            if baskets.labels[first] == variable.name and not variable.matches(state):
                raise DataError(f"Only true cells are items. For {text!r}, pass absent_items=True.")
            return [first + variable.state_code(state)]
    name = names[0] if names else text
    if name in baskets.left_out:
        raise DataError(f"The column {name!r} was left out: {baskets.left_out[name]}.")
    raise unknown_name("column", name, columns)
