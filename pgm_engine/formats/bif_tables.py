"""The bodies of BIF's `probability` blocks: labelled rows, `table` and `default`.

A body that just labels every row, as all large files do, takes no loop over rows in Python. Large
networks repeat most of their rows, so each distinct row is converted once, together with all the
others of its width. Any other body goes statement by statement, and so does a faulty one.
"""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, repeat
from typing import NamedTuple

import numpy as np

from pgm_engine.formats.assembly import Assembly, Family
from pgm_engine.formats.labelled_rows import Row, add_rows, repeated_row
from pgm_engine.formats.source import Source, matrix_of

_KEYWORD = re.compile(r"(table|default|property)(?![A-Za-z_])")


class Body(NamedTuple):
    """A family, and the offsets between which its statements lie."""

    family: Family
    start: int
    end: int


def add_tables(assembly: Assembly, bodies: Sequence[Body]) -> None:
    source = assembly.source
    order_of = functools.cache(functools.partial(_plain_order, source))
    distinct: dict[int, dict[str, int]] = defaultdict(lambda: defaultdict(count().__next__))
    plain = {}
    for family, start, end in bodies:
        *statements, rest = source.text[start:end].split(";")
        if rest.strip():
            raise source.unexpected(end, f"';' after {source.excerpt(rest)}")
        if family.parents and len(statements) == family.shape[0]:
            labels, _, texts = zip(*map(str.rpartition, statements, repeat(")")), strict=True)
            states = [assembly.written[parent].states for parent in family.parent_identifiers]
            if (order := order_of(labels, *states)) is not None:
                plain[start] = order, [*map(distinct[family.shape[1]].__getitem__, texts)]
    matrices = {width: matrix_of([*texts], width) for width, texts in distinct.items()}
    for body in bodies:
        if body.start in plain and (matrix := matrices[body.family.shape[1]]) is not None:
            order, numbers = plain[body.start]
            table = matrix.take(numbers, axis=0).take(order, axis=0)
            assembly.add(body.family, table, functools.partial(_place, source, body, order))
        else:
            _add_statements(assembly, body)


def _plain_order(
    source: Source, labels: tuple[str, ...], *of_parents: tuple[str, ...]
) -> np.ndarray | None:
    """For each row the statement that gives it, if the labels name every row and nothing else."""
    # With ")" after each row's labels, a miscounted row shifts a bracket out of its column.
    words = source.words(" ) ".join(labels).replace("(", " ( ") + " )")
    stride, rows = len(of_parents) + 2, np.zeros(len(labels), np.intp)
    if (words[::stride], words[stride - 1 :: stride]) != (["("] * len(rows), [")"] * len(rows)):
        return None
    try:
        for column, states in enumerate(of_parents, 1):
            codes = map(dict(zip(states, count())).__getitem__, words[column::stride])
            rows = rows * len(states) + np.fromiter(codes, np.intp)
    except KeyError:
        return None
    order = np.full(len(rows), -1)
    order[rows] = np.arange(len(rows))
    return None if order.min() < 0 else order


def _add_statements(assembly: Assembly, body: Body) -> None:
    source, family = assembly.source, body.family
    statements = [*_statements(source, body)]
    if all(label != "table" for _, label, _ in statements):
        rows = (Row(at, _states(source, family, label), text) for at, label, text in statements)
        add_rows(assembly, family, rows)
    elif len(statements) > 1:
        raise repeated_row(source, family, statements[1][0])
    else:
        ((place, _, text),) = statements
        values = source.numbers(place, text.replace(",", " "), family.identifier)
        assembly.add(family, assembly.shaped(family, values, child_first=True), lambda _: place)


def _statements(source: Source, body: Body) -> Iterator[tuple[int, str, str]]:
    """Each one's place, its keyword or else "(" and its states, and its numbers."""
    offset = body.start
    for spaced in source.text[body.start : body.end].split(";")[:-1]:
        statement, offset = spaced.lstrip(), offset + len(spaced) + 1
        place = offset - len(statement) - 1
        label, _, text = statement.rpartition(")")
        if keyword := _KEYWORD.match(statement):
            label, text = keyword[1], statement[keyword.end() :]
        elif not label.startswith("("):
            raise source.unexpected(place, "'(', 'table' or 'default'")
        if label != "property":
            yield place, label, text


def _states(source: Source, family: Family, label: str) -> list[str] | None:
    if label == "default":
        return None
    words = source.words(label[1:])
    has_spaces = len(words) > len(family.parents)
    return [*map(source.phrase, label[1:].split(","))] if has_spaces else words


def _place(source: Source, body: Body, order: np.ndarray, row: int) -> int:
    return [*_statements(source, body)][order[row]][0]
