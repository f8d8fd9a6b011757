"""XML for the readers: parsed in C, with entities held in check."""

from __future__ import annotations

import contextlib
import functools
import re
from xml.etree.ElementTree import Element, ParseError, fromstring
from xml.parsers import expat

import numpy as np

from pgm_engine.formats.source import Place, Source

MAX_DECLARATIONS = 100
MAX_DECLARED_LENGTH = 200

# pyAgrum writes comments that XML forbids: with `--` inside, or with a single hyphen at each end.
_COMMENT = re.compile(
    r"<!(?:--(?:[^-]++|-(?!->))*+(?:-->)?|-[^<>]*+>|(\[CDATA\[)(?:[^\]]++|\](?!\]>))*+)"
)
_DECLARATION = re.compile(r"\s*+<\?xml\s[^>]*+>", re.IGNORECASE)


class _RootReached(Exception):
    pass


class Document(Source):
    """A source whose places are elements. Tags are in lower case, without their namespace."""

    def __init__(self, source: Source) -> None:
        vars(self).update(vars(source))
        self.text = _COMMENT.sub(lambda m: m[0] if m[1] else "\n" * m[0].count("\n"), source.text)
        # The text is decoded by now, and early JavaBayes wrote an invalid `<?XML VERSION=...?>`.
        if declaration := _DECLARATION.match(self.text):
            self.text = "\n" * declaration[0].count("\n") + self.text[declaration.end() :]
        try:
            self._check_declarations()
            self.root = fromstring(self.text)
        except (ParseError, expat.ExpatError) as error:
            line = error.position[0] if isinstance(error, ParseError) else error.lineno
            problem = f"The XML is malformed or cut short ({expat.ErrorString(error.code)})."
            raise self.error(line, problem) from None
        plain = functools.cache(lambda tag: tag.rpartition("}")[2].lower())
        for element in self.root.iter():
            element.tag = plain(element.tag)

    def only(self, parent: Element, tag: str, owner: str = "") -> Element:
        """The one child that must have this tag."""
        found = parent.findall(tag)
        if len(found) != 1:
            whose = repr(owner) if owner else f"<{parent.tag}>"
            raise self.error(parent, f"{whose} needs one <{tag}>, but has {len(found)}.")
        return found[0]

    def numbers_in(self, parent: Element, tag: str, owner: str) -> np.ndarray:
        element = self.only(parent, tag, owner)
        return self.numbers(element, (element.text or "").replace(",", " "), owner)

    def line(self, place: Place) -> int:
        """Only errors need lines, so they are found by parsing again."""
        if isinstance(place, int):
            return max(place, 1)
        lines: list[int] = []
        parser = expat.ParserCreate()
        parser.StartElementHandler = lambda *_: lines.append(parser.CurrentLineNumber)
        parser.Parse(self.text, True)
        return lines[list(self.root.iter()).index(place)]

    def _check_declarations(self) -> None:
        """Allow a few short, plain entities and attribute defaults, so expansion stays linear."""
        parser = expat.ParserCreate()
        seen = 0

        def check(name: str, value: str | None) -> None:
            nonlocal seen
            seen += 1
            if value is None:
                problem = f"The entity {name!r} is external; such entities are never fetched."
            elif "&" in value or len(value) > MAX_DECLARED_LENGTH or seen > MAX_DECLARATIONS:
                problem = (
                    f"The declaration of {name!r} passes the limit: {MAX_DECLARATIONS} entities or "
                    f"attributes, of {MAX_DECLARED_LENGTH} characters, none using an entity."
                )
            else:
                return
            raise self.error(parser.CurrentLineNumber, problem)

        def stop(*_: object) -> None:
            raise _RootReached

        parser.EntityDeclHandler = lambda name, _, value, *rest: check(name, value)
        parser.AttlistDeclHandler = lambda _, name, kind, value, needed: check(name, value or "")
        parser.StartElementHandler = stop
        with contextlib.suppress(_RootReached):
            parser.Parse(self.text, True)


def text_of(element: Element | None) -> str:
    return "" if element is None else (element.text or "").strip()
