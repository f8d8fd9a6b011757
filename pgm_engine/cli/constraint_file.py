"""The constraints of a search, from a YAML file."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

from pgm_engine.cli import typed
from pgm_engine.errors import unknown_name
from pgm_engine.formats.source import Source
from pgm_engine.formats.yaml_format.composing import as_mapping, compose
from pgm_engine.formats.yaml_format.tree import (
    Fault,
    List,
    Scalar,
    Value,
    as_label,
    as_list,
    check_keys,
    in_file,
    located,
    unexpected,
)


def read_constraints(path: str, names: Collection[str]) -> dict[str, Any]:
    """The options of `search` that a file sets, for a table with these columns."""
    reader = _Reader(names)
    readers = {
        "order": reader.order,
        "tiers": reader.tiers,
        "required": reader.arcs,
        "forbidden": reader.arcs,
        "max_parents": reader.limit,
        "start": reader.arcs,
    }
    with in_file(path):
        document = compose(Source.of_file(path).text)
        top = as_mapping(document, "constraints, under keys such as 'order' or 'forbidden'")
        check_keys(top, "a file of constraints", readers)
        return {key: readers[key](value) for key, value in top.values.items() if _is_set(value)}


def _is_set(value: Value) -> bool:
    return not (isinstance(value, Scalar) and value.plain and value.text in ("", "~", "null"))


class _Reader:
    def __init__(self, names: Collection[str]) -> None:
        self._names = dict.fromkeys(names)

    def order(self, value: Value) -> list[str]:
        return [self._name(item) for item in as_list(value, "a list of names, such as [A, B]")]

    def tiers(self, value: Value) -> list[list[str]]:
        tiers = as_list(value, "a list of tiers, such as [[A, B], [C]]")
        return [
            self.order(tier) if isinstance(tier, List) else [self._name(tier)] for tier in tiers
        ]

    def arcs(self, value: Value) -> list[tuple[str, str]]:
        items = as_list(value, "a list of arcs") if not isinstance(value, Scalar) else [value]
        return [self._arc(item) for item in items]

    def limit(self, value: Value) -> int:
        if not (isinstance(value, Scalar) and re.fullmatch("[0-9]{1,9}", value.text)):
            raise unexpected(value, "a whole number")
        return int(value.text)

    def _arc(self, value: Value) -> tuple[str, str]:
        if isinstance(value, List) and len(value.items) == 2:
            return self._name(value.items[0]), self._name(value.items[1])
        if not isinstance(value, Scalar):
            raise unexpected(value, "an arc, as PARENT -> CHILD or [PARENT, CHILD]")
        with located(value):
            parent, child = typed.arc(value.text, self._names)
        return self._known(parent, value), self._known(child, value)

    def _name(self, value: Value) -> str:
        return self._known(as_label(value, "the name of a column"), value)

    def _known(self, name: str, place: Value) -> str:
        if name not in self._names:
            raise Fault(place, str(unknown_name("column", name, self._names)))
        return name
