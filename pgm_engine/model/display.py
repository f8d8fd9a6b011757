"""How numbers, small tables and results become text, HTML and JSON."""

from __future__ import annotations

import dataclasses
import html
import json
import math
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

# Text, or a table as its header and its rows.
Part = str | tuple[Sequence[str], Sequence[Sequence[str]]]


class Result:
    """The base of results. A subclass gives `_parts`, and as a dataclass says `repr=False`."""

    __slots__ = ()

    def _parts(self) -> Iterable[Part]:
        """What is shown, from top to bottom. Empty text is left out."""
        return [f"{name}: {value}" for name, value in self.to_dict().items()]

    def to_dict(self) -> dict[str, Any]:
        """Plain values that JSON can hold."""
        return _public_fields(self)

    def to_text(self) -> str:
        """What printing shows, with every row of a table that printing cuts short."""
        return repr(self)

    def __repr__(self) -> str:
        return "\n".join(p if isinstance(p, str) else text_table(*p) for p in self._parts() if p)

    def _repr_html_(self) -> str:
        opening = '<div class="tex2jax_ignore mathjax_ignore" style="white-space:pre-wrap">'
        return "".join(
            f"{opening}{html.escape(part)}</div>" if isinstance(part, str) else html_table(*part)
            for part in self._parts()
            if part
        )


def plain(value: Any) -> Any:
    """`value` in JSON's types. These have no NaN or infinity: they become None, "inf" and "-inf".

    A DataFrame is a list of records, which hold its index if that has names.
    """
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Result):
        return value.to_dict()
    if dataclasses.is_dataclass(value):
        return _public_fields(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return plain(value._asdict())
    if isinstance(value, Set):
        return sorted(map(plain, value), key=str)
    if isinstance(value, Sequence):
        return [plain(item) for item in value]
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        return plain(value.reset_index(drop=not any(value.index.names)).to_dict("records"))
    if isinstance(value, pd.Series):
        return plain(value.to_dict())
    if pd.api.types.is_scalar(value):
        return None if pd.isna(value) else str(value)
    raise TypeError(f"A {type(value).__name__} has no plain form.")


def json_text(value: Any) -> str:
    """One line of strict JSON."""
    return json.dumps(plain(value), ensure_ascii=False, allow_nan=False)


def _public_fields(record: Any) -> dict[str, Any]:
    names = [field.name for field in dataclasses.fields(record)]
    return {name: plain(getattr(record, name)) for name in names if not name.startswith("_")}


def probability_text(probability: float, digits: int = 4) -> str:
    """A probability to `digits` significant digits, never rounded to a false 0 or 1."""
    if probability in (0, 1):
        return f"{probability:.0f}"
    if 1 - 10.0**-digits < probability < 1:
        digits = min(17, 2 - math.floor(math.log10(1 - probability)))
    return f"{probability:.{digits}g}"


def bytes_text(size: float) -> str:
    """Such as "8 TiB"."""
    for unit in ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1024
    return f"{size:.3g} EiB"


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Left-aligned columns."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def html_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table for notebooks, in which every cell stays text."""

    def line(tag: str, cells: Sequence[str]) -> str:
        opening = f'<{tag} style="text-align:left">'
        return f"<tr>{''.join(f'{opening}{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(line("td", row) for row in rows)
    # The classes keep MathJax from reading a label such as "$5 to $9" as a formula.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"
    )
