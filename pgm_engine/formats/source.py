"""A file's text for the readers: strings and comments set aside, numbers in bulk, error lines."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from pgm_engine.errors import DataError, FileFormatError, LimitError, PGMError
from pgm_engine.files import FilePath, decode, read_bytes
from pgm_engine.model.tables import frozen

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
        self._numbers: dict[str, np.ndarray] = {}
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

    def set_aside(self, pattern: str, unescape: Callable[[str], str]) -> None:
        """`pattern` matches strings and comments, and takes an unclosed one to its end."""
        pieces = re.split(f"({pattern})", self.text)
        last = "".join(pieces[1::2][-1:])
        for opening, closing, what in (('"', '"', "quotation mark"), ("/*", "*/", "comment")):
            if last.startswith(opening) and not last.endswith(closing, len(opening)):
                raise self.error(self.text.rindex(last), f"This {what} is never closed.")

        @functools.cache
        def mark(string: str) -> str:
            number = f'"{len(self.strings)}"'
            self.strings[number] = unescape(string[1:-1])
            return f" {number} "

        pieces[1::2] = [
            (mark(found) if found[0] == '"' else " ") + "\n" * found.count("\n")
            for found in pieces[1::2]
        ]
        self.text = "".join(pieces)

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
        # Large networks repeat whole tables, and converting one costs far more than finding it.
        if text in self._numbers:
            return self._numbers[text]
        if "_" not in text:
            with contextlib.suppress(ValueError):
                return self._numbers.setdefault(text, frozen(_floats(text.split())))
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

    @contextlib.contextmanager
    def located(self, place: Place) -> Iterator[None]:
        """Give a line to the errors of code that knows nothing of files."""
        try:
            yield
        except FileFormatError:
            raise
        except PGMError as error:
            kind = LimitError if isinstance(error, LimitError) else FileFormatError
            raise kind(str(self.error(place, str(error)))) from None


def _floats(words: list[str]) -> np.ndarray:
    """In a sparse table, each of the few distinct words is converted once."""
    distinct = set(words)
    is_sparse = 4 * len(distinct) < len(words)
    convert: Any = {word: float(word) for word in distinct}.get if is_sparse else float
    return np.fromiter(map(convert, words), float, len(words))


def matrix_of(rows: Sequence[str], width: int) -> np.ndarray | None:
    """Rows of `width` numbers each, in one call; None if one is not that."""
    lines = ";".join(rows).replace(",", " ").replace("\n", " ").split(";")
    if not lines[0].strip():  # numpy would warn
        return None
    try:
        values = np.loadtxt(lines, comments=None, ndmin=2)
    except ValueError:
        return None
    return values if values.shape == (len(rows), width) else None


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
