"""What a user can say about a file."""

from __future__ import annotations

import contextlib
import csv
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypedDict

from pgm_engine.errors import DataError, FileFormatError, PGMError, check_choice
from pgm_engine.files import FilePath
from pgm_engine.model.arguments import whole_number


class ReadOptions(TypedDict, total=False):
    """Needed only where a file is ambiguous, and then an error names the one to use.

    missing: the cells that mean a gap, in place of the default list; or those of each column.
    separator: the character between cells.
    decimal: the decimal mark, "." or ",".
    header_line: the line that names the columns, counted from 1.
    sheet: the name of a workbook's sheet.
    encoding: of the text, such as "cp1250".
    """

    missing: Iterable[object] | Mapping[str, Any] | None
    separator: str | None
    decimal: str | None
    header_line: int | None
    sheet: str | None
    encoding: str | None


def check_options(options: ReadOptions) -> None:
    for option in options:
        check_choice("option", option, ReadOptions.__annotations__)
    if options.get("decimal") is not None:
        check_choice("decimal mark", options["decimal"], (".", ","))
    if options.get("header_line") is not None:
        whole_number("header_line", options["header_line"], 1)
    if (separator := options.get("separator")) is not None:
        check_separator(separator)


def check_separator(separator: object) -> None:
    is_character = isinstance(separator, str) and len(separator) == 1 and separator.isascii()
    if not is_character or separator in ('"', "\r", "\n"):
        raise DataError(f"The separator must be one character, not {separator!r}.")


@contextlib.contextmanager
def named_faults(path: FilePath) -> Iterator[None]:
    """Give the file's name to what the libraries raise about its content."""
    import pyarrow as pa

    try:
        yield
    except PGMError:
        raise
    except (pa.ArrowException, OSError, EOFError, zlib.error, UnicodeError, csv.Error) as error:
        raise FileFormatError(f"{path}: the file cannot be read as a table ({error}).") from None
