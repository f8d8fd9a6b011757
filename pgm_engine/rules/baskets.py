"""Baskets as integer codes, from lists of items or from a table."""

from __future__ import annotations

import contextlib
import os
from array import array
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, count
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from pgm_engine.data.items import item_label
from pgm_engine.data.parts import as_frames, is_table
from pgm_engine.data.preparation import prepare_any
from pgm_engine.data.table import AnyTable, Block, SplitTable, Table, TableOptions, table_of
from pgm_engine.errors import (
    DataError,
    LimitError,
    listing,
)
from pgm_engine.model.labels import MISSING, is_missing
from pgm_engine.model.variable import Variable, repeated

_EXPECTED = "Give a list of baskets, each a list of items, or a DataFrame"

_MOST_REPEATED_CELLS = 200_000_000


@dataclass(frozen=True)
class Baskets:
    """Basket `b` holds `labels[codes[starts[b] : starts[b + 1]]]`; a `MISSING` code is no item.

    From a table, `variables` are its columns, and the labels run through their states in order.
    If that table is in parts, the baskets stay there, as `split`, and `codes` is empty.
    """

    labels: np.ndarray
    codes: np.ndarray
    starts: np.ndarray
    variables: tuple[Variable, ...] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)
    split: SplitTable | None = None

    def __len__(self) -> int:
        return len(self.starts) - 1 if self.split is None else int(self.split.total_weight)

    def count(self, code: int) -> int:
        """How many baskets hold an item."""
        return int(self.holding(code).sum() if self.split is None else self.split_counts[code])

    @cached_property
    def split_counts(self) -> np.ndarray:
        """How many rows of `split` hold each item."""
        assert self.split is not None
        counts = self.split.counts([[number] for number in range(len(self.variables))])
        return np.concatenate(counts, axis=1)[0].astype(np.int64)

    def holding(self, code: int) -> np.ndarray:
        """Whether each basket holds an item."""
        holds = np.zeros(len(self), dtype=bool)
        holds[np.searchsorted(self.starts, np.flatnonzero(self.codes == code), "right") - 1] = True
        return holds

    def notes(self) -> dict[str, Any]:
        """What a result says of itself in its `attrs`. Nothing depends on it."""
        bins = {v.name: list(v.bins) for v in self.variables if v.bins is not None}
        notes = {"left_out": dict(self.left_out), "bins": bins}
        return {key: own for key, own in notes.items() if own}


def encode_baskets(data: Any, options: TableOptions, absent_items: bool = False) -> Baskets:
    """Encode an iterable of baskets, or a DataFrame, in which each cell is an item."""
    if is_table(data):
        return _from_table(data, options, absent_items)
    for option in (*options, *["absent_items"] * absent_items):
        raise DataError(f"{option}= applies to a DataFrame, not to lists of items.")
    baskets, all_lists = _as_collections(data)
    starts = np.zeros(len(baskets) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, baskets), np.int64, len(baskets)), out=starts[1:])
    size = int(starts[-1])
    # Reading the items is most of the work on sparse data, so the usual kinds bypass the
    # interpreter's hashing. Whatever a shortcut cannot take goes the general way.
    kind = type(next(chain.from_iterable(baskets), None))
    with contextlib.suppress(TypeError, OverflowError, UnicodeError):
        if kind is int:
            return Baskets(*_encode_integers(baskets, all_lists), starts)
        if kind is str and (encoded := _encode_texts(baskets, size)):
            return Baskets(*encoded, starts)
    return Baskets(*_encode_objects(baskets, size), starts)


def _as_collections(data: Any) -> tuple[list[Any], bool]:
    """The baskets, each with a length, and whether all are lists."""
    if isinstance(data, str | bytes | os.PathLike):
        raise DataError(f"{_EXPECTED}. To read a file, use read_baskets() or read_table().")
    if not isinstance(data, Iterable) or hasattr(data, "columns"):
        raise DataError(f"{_EXPECTED} from pandas, not a {type(data).__name__}.")
    if isinstance(data, np.ndarray) and data.ndim == 2:
        if data.dtype.kind in "biuf" and np.isin(data, (0, 1)).all():
            raise DataError(f"{_EXPECTED}. An array of zeros and ones does not name its items.")
        data = data.tolist()
    baskets = list(data.values() if isinstance(data, Mapping) else data)
    if not baskets:
        raise DataError("There are no baskets.")
    kinds = set(map(type, baskets))
    wrong = {k for k in kinds if issubclass(k, str | bytes | dict) or not issubclass(k, Iterable)}
    if wrong:
        number, basket = next(pair for pair in enumerate(baskets) if type(pair[1]) in wrong)
        raise DataError(f"{_EXPECTED}. The basket at position {number} is {basket!r:.80}.")
    if not kinds <= {list, tuple, set, frozenset}:
        return [b.tolist() if isinstance(b, np.ndarray) else list(b) for b in baskets], True
    return baskets, kinds == {list}


def _encode_integers(baskets: list[Any], all_lists: bool) -> tuple[np.ndarray, np.ndarray]:
    buffer = array("L")
    deque(map(buffer.fromlist if all_lists else buffer.extend, baskets), maxlen=0)
    numbers = np.frombuffer(buffer, dtype="L")
    largest = int(numbers.max())
    if largest < min(len(numbers), 2**30):
        return np.arange(largest + 1), numbers.astype(np.int32)
    codes, labels = pd.factorize(numbers, sort=True)
    return labels, codes.astype(np.int32)


def _encode_texts(baskets: list[Any], size: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Join all items into one buffer for Arrow to number, unless one holds the separator."""
    joined = "\0".join([*map("\0".join, filter(None, baskets)), ""]).encode()
    offsets = np.append(0, 1 + np.flatnonzero(np.frombuffer(joined, np.uint8) == 0))
    if len(offsets) != size + 1:
        return None
    texts = pa.LargeStringArray.from_buffers(size, pa.py_buffer(offsets), pa.py_buffer(joined))
    encoded = texts.dictionary_encode()
    labels = np.array([text[:-1] for text in encoded.dictionary.to_pylist()], dtype=object)
    return labels, encoded.indices.to_numpy().astype(np.int32)


def _encode_objects(baskets: list[Collection[Any]], size: int) -> tuple[np.ndarray, np.ndarray]:
    numbers: defaultdict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(numbers.__getitem__, chain.from_iterable(baskets)), np.int32, size)
    except TypeError as error:
        raise DataError(f"An item must be text, a number or another hashable: {error}.") from None
    gaps = np.fromiter(map(is_missing, numbers), bool, len(numbers))
    codes[gaps[codes]] = MISSING
    return np.fromiter(numbers, object, len(numbers)), codes


def _from_table(data: Any, options: TableOptions, absent_items: bool) -> Baskets:
    for name, column in as_frames(data).head[:1].items():
        if any(isinstance(cell, list | tuple | set | frozenset | np.ndarray) for cell in column):
            raise DataError(
                f"The column {name!r} holds collections, but each cell of a table is one item. "
                f"Give the baskets themselves: if they are in this column, data[{name!r}]."
            )
    table = prepare_any(data, **options)
    labels = [item_label(v, state) for v in table.variables for state in v.states]
    spelt = {state.casefold() for variable in table.variables for state in variable.states}
    if not absent_items and spelt <= {"true", "false", "0", "1"}:
        table, labels = _ticked_items(table), list(table.names)
    table = table.kept()
    variables = table.variables
    if not table.total_weight:
        raise DataError("The data has no rows, or its weights are all zero.")
    if clashes := repeated(labels):
        raise DataError(f"Two columns both give the item {listing(clashes)}. Rename one.")
    if not isinstance(table, Table):
        nothing, split = np.empty(0, np.int32), cast(SplitTable, table)
        return Baskets(np.array(labels, object), nothing, nothing, variables, table.left_out, split)
    codes = repeated_rows(Block(table.codes, table.weights)).T.astype(np.int32, order="C")
    codes += np.where(codes == MISSING, 0, first_codes(variables))
    starts = np.arange(len(codes) + 1, dtype=np.int64) * len(variables)
    return Baskets(np.array(labels, object), codes.ravel(), starts, variables, table.left_out)


def _ticked_items(table: AnyTable) -> AnyTable:
    """Columns of true and false as one item each, which a row holds or lacks."""
    ticks = [max(variable.find(True), variable.find(1)) for variable in table.variables]
    variables = tuple(
        Variable(variable.name, (variable.states[tick] if tick >= 0 else "True",))
        for variable, tick in zip(table.variables, ticks, strict=True)
    )
    return table_of(variables, table.blocks.map(partial(_ticked, ticks)), table.left_out)


def _ticked(ticks: list[int], block: Block) -> Block:
    is_ticked = block.codes == np.array(ticks, np.int8)[:, None]
    return block._replace(codes=is_ticked.astype(np.int8) + np.int8(MISSING))


def repeated_rows(block: Block) -> np.ndarray:
    """The codes, with each row as often as its weight says."""
    codes, weights, _ = block
    if weights is None:
        return codes
    if (weights % 1).any():
        raise DataError("Rules count baskets, so weights must be whole numbers.")
    if weights.sum() * len(codes) > _MOST_REPEATED_CELLS:
        raise LimitError(
            f"The weights stand for {weights.sum():,.0f} rows of {len(codes)} cells. "
            f"The limit is {_MOST_REPEATED_CELLS:,} cells."
        )
    return np.repeat(codes, weights.astype(np.int64), axis=1)


def first_codes(variables: tuple[Variable, ...]) -> np.ndarray:
    return np.cumsum([0, *(len(variable.states) for variable in variables)], dtype=np.int32)[:-1]
