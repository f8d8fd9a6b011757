"""Microsoft's DSC, as GeNIe and bnlearn write it."""

from __future__ import annotations

import re
from itertools import product

from pgm_engine.formats.assembly import Assembly, Family
from pgm_engine.formats.labelled_rows import Row, add_rows
from pgm_engine.formats.notes import described
from pgm_engine.formats.source import C_COMMENTS, ESCAPED_STRING, Source, point, unescaped
from pgm_engine.model.model import Model

_BODY = r"\{((?:[^{}]++|\{[^{}]*+\})*+)\}"
_TITLE = re.compile(rf'\s*+(?:belief\s++)?network\s++("[0-9]+"|\w++)\s*+(?:{_BODY})?')
_BLOCK = re.compile(rf"[\s;]*+(node|probability|properties)\b([^{{}};]*+){_BODY}")
_ATTRIBUTE = re.compile(r"(?<![^;])\s*+(\w++)\s*+(?:[:=]|is\b)([^;]*+)")
_TYPE = re.compile(r"\s*+discrete\s*+\[\s*+([0-9]{1,6})\s*+\]\s*+=?\s*+(?:\{([^{}]*+)\})?\s*+")


def read(source: Source) -> Model:
    source.set_aside(f"{ESCAPED_STRING}|{C_COMMENTS}", unescaped)
    assembly, title = Assembly(source), _TITLE.match(source.text)
    offset, tables = title.end() if title else 0, []
    while block := _BLOCK.match(source.text, offset):
        offset = block.end()
        if block[1] == "node":
            _declare(assembly, block)
        elif block[1] == "probability":
            tables.append(block)
    if source.text[offset:].replace(";", "").strip():
        raise source.unexpected(offset, "a complete block 'node NAME {' or 'probability (...) {'")
    for block in tables:
        child, *parents = source.words(re.sub("[()|]", " ", block[2])) or [""]
        family = assembly.family(block.start(1), child, parents)
        add_rows(assembly, family, _rows(assembly, family, block))
    return assembly.model(source.phrase(title[1]) if title else "")


def _declare(assembly: Assembly, block: re.Match[str]) -> None:
    source, place = assembly.source, block.start(1)
    name, fields = source.phrase(block[2]), dict(_ATTRIBUTE.findall(block[3]))
    kind = _TYPE.fullmatch(fields.get("type", ""))
    if kind is None:
        raise source.error(place, f"Expected 'type : discrete [N] = {{ states }};' for {name!r}.")
    states = source.words(kind[2]) if kind[2] else [*map(str, range(int(kind[1])))]
    if len(states) != int(kind[1]):
        raise source.error(place, f"{name!r} declares {kind[1]} states, but lists {len(states)}.")
    description = described(name, source.phrase(fields.get("name", "")), "", {})
    position = point(fields.get("position", ""))
    assembly.declare(place, name, states, {}, description=description, position=position)


def _rows(assembly: Assembly, family: Family, block: re.Match[str]) -> list[Row]:
    """A row is labelled by its parents' positions, or `default`."""
    rows = []
    for statement in re.finditer(r"[^;\s][^;]*+", block[3]):
        place = block.start(3) + statement.start()
        label, _, text = map(str.strip, statement[0].replace("=", ":").rpartition(":"))
        if label == "function":
            raise assembly.unsupported(place, family.identifier, f"function {text}")
        states = assembly.source.words(label.strip("()"))
        for at, (word, parent) in enumerate(zip(states, family.parents, strict=False)):
            if re.fullmatch("[0-9]{1,9}", word) and int(word) < len(parent.states):
                states[at] = parent.states[int(word)]
        rows.append(Row(place, None if label == "default" else states, text))
    # GeNIe labels every row with zeros, and lists them in order.
    if len(rows) == family.shape[0] and all(row.states == rows[0].states for row in rows):
        in_order = product(*(parent.states for parent in family.parents))
        return [row._replace(states=states) for row, states in zip(rows, in_order, strict=True)]
    return rows
