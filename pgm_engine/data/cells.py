"""The label rule for many cells at once.

Nothing is decided here but that a plain number is itself. The other cells that could be gaps or
numbers are picked out, and the rule is asked about each distinct one.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgm_engine.data.values import Column, Values, as_numbers, chosen, factorise, listed, look_up
from pgm_engine.errors import DataError
from pgm_engine.model.labels import (
    MARKERS,
    MISSING,
    NUMBER_PATTERN,
    TRUTH_WORDS,
    Gaps,
    label_text,
)
from pgm_engine.model.variable import Variable

CODE_PATTERN = r"^0\d+$|^-?\d{16,}$|^\+\d{10,}$"
"""Digits that are a label: a number has no leading zero, fits in a float, and is no telephone's."""

_INFINITE = ("inf", "-inf")
_FEW = 64
"""So many cells are asked about sooner than Arrow could pick among them."""


def parse_numbers(texts: pa.Array) -> np.ndarray:
    """The finite number that each text spells, or NaN."""
    is_number = pc.match_substring_regex(texts, NUMBER_PATTERN)
    if not is_number.true_count:
        return np.full(len(texts), np.nan)
    numbers = np.asarray(pc.if_else(is_number, texts, None).cast(pa.float64()))
    return np.where(np.isfinite(numbers), numbers, np.nan)


def column_gaps(column: Column, missing: Any) -> Gaps:
    """For a column that has no variable yet. A categorical declares that its markers are labels."""
    return Gaps.given(missing, () if isinstance(column, pd.Categorical) else MARKERS)


def are_gaps(values: Values, gaps: Gaps) -> np.ndarray:
    """`value in gaps` for each of some values."""
    if isinstance(values, np.ndarray):
        found, suspects = values != values, _like_markers(values, gaps)
    elif len(values) <= _FEW:
        return np.array([value in gaps for value in listed(values)], bool)
    else:
        found, suspects = np.zeros(len(values), bool), _like_text_markers(values, gaps)
    if suspects.any():
        found[suspects] = _ask(gaps.__contains__, chosen(values, suspects))
    return found


def _like_markers(numbers: np.ndarray, gaps: Gaps) -> np.ndarray:
    texts = [
        str(meaning) for kind, meaning in gaps.keys if kind == "number" or meaning in _INFINITE
    ]
    if not texts:
        return np.zeros(len(numbers), bool)
    with np.errstate(over="ignore"):
        markers = np.array(texts, float).astype(np.float32 if numbers.dtype == "f4" else float)
    return np.isin(numbers, markers)


def _like_text_markers(values: pa.Array, gaps: Gaps) -> np.ndarray:
    texts = pc.utf8_trim_whitespace(values.fill_null(""))
    suspects = np.asarray(pc.is_in(texts, pa.array(gaps.texts, texts.type)))
    if gaps.keys:
        words = [*TRUTH_WORDS, *(str(meaning) for _, meaning in gaps.keys)]
        suspects |= np.asarray(pc.is_in(pc.ascii_lower(texts), pa.array(words, texts.type)))
        suspects |= _like_markers(parse_numbers(texts), gaps)
        # Other letters are composed and folded as only the rule knows, up to four into one.
        is_short = pc.less_equal(pc.utf8_length(texts), 4 * max(map(len, words)))
        suspects |= np.asarray(pc.and_not(is_short, pc.string_is_ascii(texts)))
    return suspects


def _ask(question: Callable[[Any], Any], cells: Column) -> np.ndarray:
    indices, values = factorise(cells)
    return np.array([*map(question, listed(values)), question(None)])[indices]


def in_bulk(
    column: Column,
    variable: Variable,
    of_numbers: Callable[[np.ndarray], np.ndarray],
    of_cell: Callable[[Any], Any],
) -> np.ndarray:
    """`of_cell` for each cell of a variable that takes numbers.

    Ordinary numbers are left to `of_numbers`, all at once; its other results are overwritten.
    """
    indices, values, numbers = None, column, as_numbers(column)
    if numbers is None:
        indices, values = factorise(column)
        numbers = as_numbers(values) if isinstance(values, np.ndarray) else parse_numbers(values)
    results, (least, most) = of_numbers(numbers), np.array(variable.number_range)
    if variable.missing or not least < numbers.min(initial=1) <= numbers.max(initial=1) < most:
        is_odd = ~((numbers > least) & (numbers < most)) | _like_markers(numbers, variable.gaps)
        results = results.copy()
        results[is_odd] = _ask(of_cell, chosen(values, is_odd))
    return results if indices is None else look_up(results, of_cell(None), indices)


def cell_numbers(column: Column, variable: Variable) -> np.ndarray:
    """`cell_number` of each cell. That is the column itself only if all are ordinary floats."""
    as_floats = partial(np.asarray, dtype=float)
    return in_bulk(column, variable, as_floats, partial(cell_number, variable))


def cell_number(variable: Variable, cell: object) -> float:
    """`variable.number`, and infinity where that is an error."""
    try:
        return variable.number(cell)
    except DataError:
        return np.inf


def key_codes(column: Column, gaps: Gaps) -> tuple[np.ndarray, Values]:
    """Each cell's place among the column's different labels, or `MISSING`; and those labels."""
    indices, values = factorise(column)
    is_label = ~are_gaps(values, gaps)
    labels = chosen(values, is_label)
    places = np.arange(len(labels))
    if not isinstance(labels, np.ndarray):
        is_odd = pc.match_substring_regex(labels, r"[^ -~]|^ | $|\.0$")
        if is_odd.true_count:
            tidied = pa.array(map(label_text, listed(labels.filter(is_odd))), labels.type)
            places, labels = factorise(pc.replace_with_mask(labels, is_odd, tidied))
    codes = np.full(len(values), MISSING)
    codes[is_label] = places
    return look_up(codes, MISSING, indices).astype(np.int64, copy=False), labels
