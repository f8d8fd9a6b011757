"""The choice of a format, and the writers of CSV and Parquet."""

from __future__ import annotations

import base64
import codecs
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgm_engine.data.reading.finding import PARQUET
from pgm_engine.data.reading.table_file import as_texts, each_row, value_type
from pgm_engine.errors import FileFormatError
from pgm_engine.files import FilePath, format_suffix, is_gzipped, replacing
from pgm_engine.jit import map_threads
from pgm_engine.model.labels import NUMBER_PATTERN

_CELLS_A_WRITE = 2**20
_PLAIN_TEXT = (pa.string(), pa.large_string())
_LABELS = pa.dictionary(pa.int32(), pa.string())
_FIGURE = rf"^-$|^[+-][ ($€£¥₹.,]*\d[\d ().,'%$€£¥₹/-]*$|{NUMBER_PATTERN}"


def write_table(
    parts: Iterable[pd.DataFrame | pa.Table],
    path: FilePath | None,
    as_typed: Mapping[str, str] | None = None,
    schema: pa.Schema | None = None,
    from_csv: Collection[str] = (),
) -> None:
    """Write parts with the same columns, by the extension of `path`, or as CSV to stdout.

    `as_typed` has the decimal mark, if known, of each column that does not tell text from numbers.
    `schema` has the types that some columns must get in Parquet. The cells `from_csv` go back to
    CSV unchanged, since a spreadsheet would make the same of them there as in their own file.
    """
    tables = (part if isinstance(part, pa.Table) else _arrow(part) for part in parts)
    if path is None:
        return _write_delimited(tables, sys.stdout.buffer, ",", from_csv, b"")
    suffix = format_suffix(path)
    is_delimited = suffix in ("", ".csv", ".tsv", ".txt")
    if not is_delimited and (suffix not in (*PARQUET, ".xlsx") or is_gzipped(path)):
        raise FileFormatError(
            f"{path}: a table is written as .csv, .tsv (or either with .gz), .parquet or .xlsx."
        )
    with replacing(path) as draft:
        if suffix in PARQUET:
            return _write_parquet(tables, draft, schema)
        if suffix == ".xlsx":
            from pgm_engine.data.writing.workbook import workbook_bytes

            draft.write_bytes(workbook_bytes(_slices(tables), as_typed or {}))
            return None
        with pa.output_stream(str(draft), "gzip" if is_gzipped(path) else None) as stream:
            # Without the mark, Excel takes UTF-8 for the system's old encoding.
            separator = "\t" if suffix == ".tsv" else ","
            return _write_delimited(tables, stream, separator, from_csv, codecs.BOM_UTF8)


def _arrow(frame: pd.DataFrame) -> pa.Table:
    return pa.table([pa.array(c, from_pandas=True) for _, c in frame.items()], [*map(str, frame)])


def _slices(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        step = _CELLS_A_WRITE // max(1, table.num_columns) + 1
        yield from (table.slice(start, step) for start in range(0, max(1, len(table)), step))


def _write_delimited(
    tables: Iterable[pa.Table],
    stream: BinaryIO,
    separator: str,
    from_csv: Collection[str],
    mark: bytes,
) -> None:
    def lines(table: pa.Table, kept: Collection[str] = from_csv) -> Any:
        if not len(table):
            return b""
        cells = [
            each_row(column.combine_chunks(), partial(_cells, is_kept=name in kept))
            for name, column in zip(table.column_names, table.columns, strict=True)
        ]
        cells[-1] = pc.binary_join_element_wise(cells[-1], "\n", "", null_handling="replace")
        _, offsets, text = pc.binary_join_element_wise(
            *cells, separator, null_handling="replace"
        ).buffers()
        return memoryview(text)[: np.frombuffer(offsets, np.int32)[len(table)]]

    first = next(slices := _slices(tables))
    header = pa.table([[name] for name in first.column_names], first.column_names)
    written = map_threads(lines, chain([first], slices))
    start = bytes(lines(header, ())) + bytes(next(written))
    stream.write(start if start.isascii() else mark + start)
    for part in written:
        stream.write(part)


def _cells(column: pa.Array, is_kept: bool) -> pa.Array:
    texts = as_texts(column)
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return texts
    if not is_kept and (is_formula := pc.match_substring_regex(texts, r"^'*[=+@\t\r-]")).true_count:
        is_formula = pc.and_not(is_formula, pc.match_substring_regex(texts, _FIGURE))
        texts = pc.if_else(is_formula, pc.binary_join_element_wise("'", texts, ""), texts)
    # A spreadsheet set to semicolons or tabs would otherwise start a new cell inside the text.
    needs_quotes = pc.match_substring_regex(texts, '[",;\t\r\n]')
    if needs_quotes.true_count:
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
        texts = pc.if_else(needs_quotes, quoted, texts)
    return texts


def _write_parquet(tables: Iterator[pa.Table], path: Path, given: pa.Schema | None) -> None:
    import pyarrow.parquet as pq

    def declared(field: pa.Field) -> pa.Field:
        if given and field.name in given.names:
            return given.field(field.name)
        return field.with_type(pa.string() if field.type == pa.null() else value_type(field.type))

    first = next(tables)
    schema = pa.schema(map(declared, first.schema), given and given.metadata)
    # Labels are written three times as fast from a dictionary, and without their least and
    # greatest. The schema in the file's notes says that they are to be read as plain text.
    encoded = {field.name for field in first.schema if pa.types.is_dictionary(field.type)}
    labels = {f.name for f in schema if f.name in encoded and f.type in _PLAIN_TEXT}
    written = pa.schema(f.with_type(_LABELS) if f.name in labels else f for f in schema)
    ranged = [name for name in schema.names if name not in encoded]
    with pq.ParquetWriter(path, written, store_schema=False, write_statistics=ranged) as writer:
        notes = {b"ARROW:schema": base64.b64encode(schema.serialize())}
        writer.add_key_value_metadata((schema.metadata or {}) | notes)
        for table in chain([first], tables):
            writer.write_table(with_types(table, written))


def with_types(table: pa.Table, schema: pa.Schema) -> pa.Table:
    def cast(column: pa.ChunkedArray, kind: pa.DataType) -> Any:
        if pa.types.is_dictionary(kind) and not pa.types.is_dictionary(column.type):
            column = cast(column, kind.value_type).dictionary_encode()
        return as_texts(column.combine_chunks()) if kind == pa.string() else column.cast(kind)

    try:
        return pa.table([cast(table[f.name], f.type) for f in schema], schema=schema)
    except pa.ArrowException as error:
        raise FileFormatError(
            f"The files' columns have types that one table cannot hold ({error}). "
            "Score the files one at a time."
        ) from None
