"""A file's text for the readers: strings and comments set aside, numbers in bulk, error lines."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from pgm_engine.errors import DataError, FileFormatError
from pgm_engine.files import FilePath, decode, read_bytes

MAX_FILE_BYTES = 256 << 20
"""The largest content of a network file, after unpacking."""

Place = Any
"""Where something stands in a file: an offset into its text, or an XML element."""

ESCAPED_STRING = r'"(?:[^"\\]++|\\[\s\S])*+"?'
C_COMMENTS = r"/(?<!:/)/.*|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"

_XML_ENCODING = re.compile(
    rb"""<\?xml[^>]*?\sencoding\s*=\s*["']([\w.-]+)["'].*?>""", re.IGNORECASE
)
_ESCAPE = re.compile(r"\\(\n[ \t]*|.)")
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r", '"': '"', "\\": "\\", "'": "'"}


class Source:
    """After `set_aside`, the text has no comments, and each string is a number between quotes.

    Brackets and semicolons can then be found with plain searches. Lines keep their numbers.
    """

    def __init__(self, content: bytes, path: str, encoding: str | None = None) -> None:
        self.path = path
        self.strings: dict[str, str] = {}
        declared = _XML_ENCODING.match(content)
        try:
            text = decode(content, path, encoding or (declared[1].decode() if declared else None))
        except DataError as error:
            raise FileFormatError(f"{path}: {error}") from None
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.text = text

    @classmethod
    def of_file(cls, path: FilePath, encoding: str | None = None) -> Source:
        return cls(read_bytes(path, MAX_FILE_BYTES), os.fspath(path), encoding)

    def set_aside(self, pattern: re.Pattern[str], unescape: Callable[[str], str]) -> None:
        """`pattern` matches strings and comments, and takes an unclosed one to its end."""
        marks: dict[str, str] = {}

        def stand_in(match: re.Match[str]) -> str:
            found = match[0]
            newlines = "\n" * found.count("\n")
            if found[0] != '"':
                if found.startswith("/*") and not found.endswith("*/", 2):
                    raise self.error(match.start(), "This comment is never closed.")
                return newlines or " "
            if not found.endswith('"', 1):
                raise self.error(match.start(), "This quotation mark is never closed.")
            if found not in marks:
                marks[found] = f'"{len(marks)}"'
                self.strings[marks[found]] = unescape(found[1:-1])
            return f" {marks[found]} {newlines}"

        self.text = pattern.sub(stand_in, self.text)

    def words(self, text: str) -> list[str]:
        """The words and strings of a list, separated by spaces or commas."""
        words = text.replace(",", " ").split()
        return list(map(self.strings.get, words, words)) if '"' in text else words

    def phrase(self, text: str) -> str:
        """A name or value as typed, without its quotes."""
        if '"' not in text:
            return text.strip()
        return " ".join(self.strings.get(word, word) for word in text.split())

    def numbers(self, place: Place, text: str, owner: str = "") -> np.ndarray:
        """The numbers in `text`, which starts at `place` and belongs to the variable `owner`."""
        words = text.split()
        try:
            if "_" not in text:
                return np.fromiter(map(float, words), np.float64, len(words))
        except ValueError:
            pass
        wrong = next(word for word in re.finditer(r"\S+", text) if not is_number(word[0]))
        expected = f"a number for {owner!r}" if owner else "a number"
        problem = f"Expected {expected}, but found {self.excerpt(wrong[0])}."
        raise self.error(place, problem, text.count("\n", 0, wrong.start()))

    def excerpt(self, text: str) -> str:
        """The start of some text, for a message."""
        line = text.lstrip()[:200].partition("\n")[0]
        return repr(self.phrase(line)[:40]) if line else "nothing"

    def unexpected(self, offset: int, expected: str) -> FileFormatError:
        rest = self.text[offset:].lstrip()
        if not rest:
            return self.error(len(self.text.rstrip()), f"Expected {expected}, but the file ends.")
        problem = f"Expected {expected}, but found {self.excerpt(rest)}."
        return self.error(len(self.text) - len(rest), problem)

    def line(self, place: Place) -> int:
        return self.text.count("\n", 0, place) + 1

    def error(self, place: Place, problem: str, lines_down: int = 0) -> FileFormatError:
        return FileFormatError(f"{self.path}, line {self.line(place) + lines_down}: {problem}")


def is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return "_" not in word


def unescaped(text: str) -> str:
    """Undo C's escapes. A backslash at the end of a line joins it to the next."""
    return _ESCAPE.sub(lambda m: "" if m[1][0] == "\n" else _CONTROLS.get(m[1], m[0]), text)


def point(text: str) -> tuple[float, float] | None:
    """A position such as `(10, 20)`, or the centre of a box `left top right bottom`."""
    words = text.strip("() \t\n").replace(",", " ").split()
    try:
        values = [float(word) for word in words]
    except ValueError:
        return None
    if len(values) not in (2, 4) or not all(abs(value) < 1e9 for value in values):
        return None
    return (values[0] + values[-2]) / 2, (values[1] + values[-1]) / 2
