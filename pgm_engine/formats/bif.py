"""The Bayesian Interchange Format, version 0.15, as bnlearn, JavaBayes and others write it."""

from __future__ import annotations

import re
from itertools import product

from pgm_engine.formats import properties
from pgm_engine.formats.assembly import Assembly
from pgm_engine.formats.bif_tables import Body, add_tables
from pgm_engine.formats.source import C_COMMENTS, Source
from pgm_engine.formats.spelling import Dialect, Spelling, numbers_of, row_texts, spell
from pgm_engine.model.model import Model, Variables

_HEAD = re.compile(r"[\s;]*+(network|variable|probability)\b([^{};]*+)\{")
_PROPERTIES = r"((?:\s*+property\b[^;{}]*+;)*+)\s*+"
_TYPE = r"type\s++discrete\s*+\[\s*+([0-9]{1,9})\s*+\]\s*+\{([^{}]*+)\}\s*+;?"
_VARIABLE = re.compile(rf"{_PROPERTIES}(?:{_TYPE}{_PROPERTIES}(\}})?)?")
_NETWORK = re.compile(rf"{_PROPERTIES}(\}})?")
_PROPERTY = re.compile(r"property\b([^;]*+);")

# Words that the strictest readers take bare: no keyword, and nothing that starts like a decimal.
_WORD = (
    r"(?!(?:network|variable|probability|property|type|discrete|table|default)\Z)"
    r"(?:[A-Za-z_][\w.-]*|[0-9]++(?![eE])[A-Za-z_]\w*)"
)
_DIALECT = Dialect("BIF", re.compile(_WORD, re.ASCII), re.compile(rf"{_WORD}|[0-9]+", re.ASCII))


def read(source: Source) -> Model:
    if '"' in source.text or "/" in source.text:
        source.set_aside(f'"[^"]*+"?|{C_COMMENTS}', str)
    assembly = Assembly(source)
    name, notes, bodies = _scan(assembly)
    tables = []
    for head, end in bodies:
        child, *parents = _family_names(assembly, head)
        tables.append(Body(assembly.family(head.start(1), child, parents), head.end(), end))
    add_tables(assembly, tables)
    return assembly.model(*properties.network_labels(name, notes))


def write(given: Variables) -> str:
    model, network, spellings = spell(given, _DIALECT)
    lines = [f"network {network.name} {{", *_properties(network), "}"]
    for spelling in spellings:
        lines += [
            f"variable {spelling.name} {{",
            f"  type discrete [ {len(spelling.states)} ] {{ {', '.join(spelling.states)} }};",
            *_properties(spelling),
            "}",
        ]
    for node, spelling, numbers in zip(model.nodes, spellings, model.parents, strict=True):
        parents = [spellings[number] for number in numbers]
        listed = " | " + ", ".join(parent.name for parent in parents) if parents else ""
        labels = map(", ".join, product(*(parent.states for parent in parents)))
        template = "  ({}) {};" if parents else "  table {1};"
        rows = map(template.format, labels, row_texts(numbers_of(node), ", "))
        lines += [f"probability ( {spelling.name}{listed} ) {{", *rows, "}"]
    return "\n".join(lines) + "\n"


def _properties(spelling: Spelling) -> list[str]:
    return [f'  property {key} = "{text}";' for key, text in properties.of(spelling).items()]


def _scan(assembly: Assembly) -> tuple[str, dict[str, str], list[tuple[re.Match[str], int]]]:
    """Declare the variables. Return the network's name and notes, and where the tables lie."""
    source, text = assembly.source, assembly.source.text
    name, notes, bodies = None, {}, []
    offset = 0
    while head := _HEAD.match(text, offset):
        if head[1] == "probability":
            end = text.find("}", head.end())
            if end < 0:
                raise source.unexpected(len(text), "'}'")
            bodies.append((head, end))
            offset = end + 1
        elif head[1] == "variable":
            offset = _variable(assembly, head)
        elif name is None:
            body = _NETWORK.match(text, head.end())
            assert body is not None
            if not body[2]:
                raise source.unexpected(body.end(), "a property with its ';', or '}'")
            name, notes, offset = source.phrase(head[2]), _notes(source, body[1]), body.end()
        else:
            raise source.error(head.start(1), "A second network begins; a file can hold only one.")
    if text[offset:].replace(";", "").strip() or not assembly.written:
        raise source.unexpected(offset, "a block 'variable NAME {' or 'probability (...) {'")
    return name or "", notes, bodies


def _variable(assembly: Assembly, head: re.Match[str]) -> int:
    """Declare the variable of a block, and return where the block ends."""
    source = assembly.source
    name = source.phrase(head[2])
    body = _VARIABLE.match(source.text, head.end())
    assert body is not None
    before, size, listed, after, closed = body.groups()
    if size is None:
        if source.text[body.end() :].split(None, 2)[1:2] in (["continuous"], ["continuous;"]):
            raise assembly.unsupported(head.start(1), name, "continuous")
        raise source.unexpected(body.end(), f"'type discrete [N] {{ states }};' for {name!r}")
    if not closed:
        raise source.unexpected(body.end(), "a property with its ';', or '}'")
    states = source.words(listed)
    if len(states) > int(size) and "," in listed:
        # bnlearn and pgmpy leave labels with spaces unquoted.
        states = [source.phrase(state) for state in listed.split(",")]
    if len(states) != int(size):
        problem = f"{name!r} declares {size} states, but lists {len(states)}."
        raise source.error(body.start(2), problem)
    notes = _notes(source, before + after) if before or after else {}
    properties.declare(assembly, head.start(1), name, states, notes)
    return body.end()


def _notes(source: Source, text: str) -> dict[str, str]:
    return properties.parsed([source.phrase(found) for found in _PROPERTY.findall(text)])


def _family_names(assembly: Assembly, head: re.Match[str]) -> list[str]:
    """The child and then its parents, from `( child | parent, parent )` or `( child parent )`."""
    source, text = assembly.source, head[2].strip()
    inner = text[1:-1].replace("|", ",")
    names = source.words(inner)
    if not (names and text[0] == "(" and text[-1] == ")"):
        raise source.unexpected(head.start(2), "'( variable | parents )'")
    if not all(map(assembly.written.__contains__, names)):
        with_spaces = [source.phrase(name) for name in inner.split(",")]
        if with_spaces[0] in assembly.written:
            return with_spaces
    return names
