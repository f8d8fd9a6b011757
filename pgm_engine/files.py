"""Reading and replacing users' files."""

from __future__ import annotations

import contextlib
import gzip
import os
import re
import secrets
import shutil
import zlib
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from pgm_engine.errors import DataError, FileFormatError, LimitError

FilePath = str | os.PathLike[str]
_PIECE = 2**20
_WORD = re.compile(rb"[@-~\x80-\xff]{2,}")
_NAME_IT = "name its encoding with encoding= (--encoding)."
_CLEAR_LEAD = 1.25


class _Reading(NamedTuple):
    weight: float
    encoding: str
    text: str


def format_suffix(path: FilePath) -> str:
    """The extension that names the format, in lower case: ".bif" for "ALARM.BIF.gz"."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: FilePath) -> bool:
    return Path(path).suffix.lower() == ".gz"


def read_bytes(path: FilePath, limit: int) -> bytes:
    """The content of a file, unpacked if its name ends in ".gz", and at most `limit` bytes."""
    try:
        with gzip.open(path) if is_gzipped(path) else open(path, "rb") as stream:
            # In pieces, since one read would first reserve room for the whole limit.
            pieces = iter(lambda: stream.read(_PIECE), b"")
            content = b"".join(islice(pieces, limit // _PIECE + 1))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FileFormatError(f"{path}: not a complete gzip file ({error}).") from None
    if len(content) > limit:
        raise LimitError(f"{path}: the content is larger than the limit of {limit >> 20} MiB.")
    return content


def text_encoding(content: bytes, path: FilePath, encoding: str | None = None) -> str:
    """The encoding that the user named, or else chardet's verdict on the content."""
    if encoding is not None:
        try:
            "a".encode(encoding)
        except (LookupError, TypeError, ValueError):
            raise DataError(f"Unknown encoding {encoding!r}. Try a name like 'cp1250'.") from None
        return encoding
    if content.isascii() and b"\0" not in content:
        return "utf-8"

    # chardet knows prose. Repeated labels, figures and a lone £ mislead it, so it gets the words.
    words = (w for w in dict.fromkeys(_WORD.findall(content)) if not w.isascii())
    readings = _readings(content if b"\0" in content else b" ".join(words) or b"ascii")
    if not readings:
        raise FileFormatError(f"{path}: this is not text. If it is, {_NAME_IT}")
    best = readings[0]
    if not best.encoding.startswith("utf"):
        # One damaged byte must not change the reading of every other letter.
        text = content.decode(errors="replace")
        if len(text) - len(text.encode("ascii", "ignore")) > 2 * text.count("\ufffd"):
            return "utf-8"
    rival = next((reading for reading in readings if reading.text != best.text), None)
    if rival and rival.weight * _CLEAR_LEAD > best.weight:
        pairs = zip_longest(best.text.split(), rival.text.split())
        one, other = next((pair for pair in pairs if pair[0] != pair[1]), (best.text, rival.text))
        raise FileFormatError(
            f"{path}: the text could be {best.encoding}, with {one!r}, or {rival.encoding}, with "
            f"{other!r}. Save it as UTF-8, or {_NAME_IT}"
        )
    return best.encoding


def _readings(prose: bytes) -> list[_Reading]:
    """chardet's candidates, the likeliest first, allowing for how often files are saved in each."""
    import chardet

    found = []
    for guess in chardet.detect_all(prose, True, max_bytes=len(prose), prefer_superset=True):
        if name := (guess["encoding"] or "").lower():
            commonness = 6 if name == "windows-1252" else 2 if name.startswith("windows") else 1
            weight = guess["confidence"] * commonness
            found.append(_Reading(weight, name, prose.decode(name, "replace")))
    return sorted(found, reverse=True)


def decode(content: bytes, path: FilePath, encoding: str | None = None) -> str:
    """A file's bytes as text, without a byte-order mark."""
    encoding = text_encoding(content, path, encoding)
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, "replace")
        raise undecodable(path, len(f"{before}.".splitlines()), encoding) from None


def undecodable(path: FilePath, line: int, encoding: str) -> FileFormatError:
    return FileFormatError(
        f"{path}, line {line:,}: a byte here is not {encoding}, which the file was read as. "
        f"Retype this line or, if the whole file is in another encoding, {_NAME_IT}"
    )


def require_folder(path: FilePath) -> None:
    if not (folder := Path(path).resolve().parent).is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {folder}.")


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a temporary path, with the same extensions, that becomes `path` once it is complete."""
    final = Path(path)
    if final.exists() and not final.is_file():
        # A pipe or device cannot be replaced, and a folder should fail under its own name.
        yield final
        return
    final = final.resolve()
    require_folder(path)
    draft = final.with_name(f".{secrets.token_hex(4)}.{final.name}")
    try:
        draft.touch(exist_ok=False)
        if final.exists():
            shutil.copymode(final, draft)
        yield draft
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: FilePath, text: str) -> None:
    """Replace a file with UTF-8 text, packed if its name ends in ".gz"."""
    content = text.encode()
    with replacing(path) as draft:
        draft.write_bytes(gzip.compress(content, 6, mtime=0) if is_gzipped(path) else content)
