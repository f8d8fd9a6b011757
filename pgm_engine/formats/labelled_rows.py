"""Tables whose rows are labelled by their parents' states, in any order and with a default."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from pgm_engine.errors import FileFormatError, listing
from pgm_engine.formats.assembly import Assembly, Family
from pgm_engine.formats.source import Place, Source
from pgm_engine.model.tables import describe_row


class Row(NamedTuple):
    """The parents' `states` are as the file spells them, or None for the default."""

    place: Place
    states: Sequence[str] | None
    numbers: str


def add_rows(assembly: Assembly, family: Family, rows: Iterable[Row]) -> None:
    source, name, (height, width) = assembly.source, family.identifier, family.shape
    given: dict[int | None, tuple[Place, np.ndarray]] = {}
    for place, states, text in rows:
        row = None if states is None else _number(assembly, family, place, states)
        if row in given:
            raise repeated_row(source, family, place)
        given[row] = place, (values := source.numbers(place, text.replace(",", " "), name))
        if len(values) != width:
            problem = f"A row of {name!r} needs {width} numbers, but this one has {len(values)}."
            raise source.error(place, problem)
    if None not in given and len(given) < height:
        missing = next(row for row in count() if row not in given)
        lacking = describe_row(family.variable, family.parents, missing)
        raise source.error(family.place, f"The table lacks {lacking}.")
    table = np.tile(given[None][1], (height, 1)) if None in given else np.empty(family.shape)
    for row in given.keys() - {None}:
        table[row] = given[row][1]
    assembly.add(family, table, lambda row: given[row if row in given else None][0])


def repeated_row(source: Source, family: Family, place: Place) -> FileFormatError:
    return source.error(place, f"This repeats a row that {family.identifier!r} already has.")


def _number(assembly: Assembly, family: Family, place: Place, states: Sequence[str]) -> int:
    parents = family.parent_identifiers
    if len(states) != len(parents):
        problem = f"A row of {family.identifier!r} needs a state for each of its parents"
        raise assembly.source.error(place, f"{problem} [{listing(parents)}].")
    row = 0
    for parent, variable, state in zip(parents, family.parents, states, strict=True):
        row = row * len(variable.states) + assembly.codes(place, parent, [state])[0]
    return row
