"""Value counts of a column: all that states and bin edges are chosen from.

The counts of the parts of a table add up to those of the whole, in any order. A column with very
many values is summarised, in a way that does not depend on the parts either.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgm_engine.data.cells import CODE_PATTERN, are_gaps, column_gaps, parse_numbers
from pgm_engine.data.counting import count_families
from pgm_engine.data.values import Column, Values, as_numbers, chosen, factorise, listed
from pgm_engine.model.labels import Gaps, label_text

MOST_VALUES = 2**16
MOST_WORDS = 1000
_SORTED_AT_ONCE = 2**20


class Summary(NamedTuple):
    """What a tally of numbers leaves unsaid.

    `words` are the first other texts in alphabetical order, and `has_codes` says that some number
    is written as a label is. Past `MOST_VALUES`, the last `cut_bits` bits of each number are
    cleared: the fewest that leave few enough.
    """

    cut_bits: int
    lowest: float
    highest: float
    are_whole: bool
    has_codes: bool
    words: tuple[str, ...]


class Tally(NamedTuple):
    """Distinct values other than gaps, and their `counts`: one column a class, or just one.

    `categories` are the labels that the column's type declares, in order, whether or not they
    occur. `rows` counts the cells that hold a value, whatever their weight.
    """

    values: Values
    counts: np.ndarray
    rows: int
    categories: tuple[str, ...] | None = None
    is_ordered: bool = False
    summary: Summary | None = None

    def label_counts(self) -> dict[str, float]:
        totals: dict[str, float] = {}
        for value, count in zip(listed(self.values), self.counts.sum(axis=1).tolist(), strict=True):
            label = label_text(value)
            totals[label] = totals.get(label, 0) + count
        return totals


def tally(
    column: Column,
    markers: Sequence[str] | None = None,
    weights: np.ndarray | None = None,
    classes: tuple[np.ndarray, int] | None = None,
) -> Tally:
    """Count a column's values; by class too, given the classes' codes and their number.

    Without `markers`, the usual ones are gaps, unless a categorical declares them.
    """
    gaps = column_gaps(column, markers)
    if weights is None and classes is None and _has_many_numbers(column):
        pieces = np.array_split(column, 1 + len(column) // _SORTED_AT_ONCE)
        return reduce(merge_tallies, (_by_sorting(piece, gaps) for piece in pieces))
    indices, values = factorise(column)
    codes = indices.astype(np.int8 if len(values) <= 127 else np.int32, copy=False)[None]
    counts = rows = count_families(codes, [len(values)], [[0]])[0].T
    if classes is not None:
        both = np.vstack([codes, classes[0]])
        counts = count_families(both, [len(values), classes[1]], [[0, 1]], weights)[0]
    elif weights is not None:
        counts = count_families(codes, [len(values)], [[0]], weights)[0].T

    is_value, categories = ~are_gaps(values, gaps), None
    if isinstance(values, pa.Array):
        values = pc.utf8_trim_whitespace(values)
    if isinstance(column, pd.Categorical):
        declared = listed(chosen(values, is_value)) if len(values) <= MOST_WORDS else ()
        categories = tuple(dict.fromkeys(map(label_text, declared))) or None
    is_value &= rows[:, 0] > 0
    found = _grouped(_widened(chosen(values, is_value)), counts[is_value])
    is_ordered = categories is not None and column.ordered
    return _bounded(Tally(*found, int(rows[is_value].sum()), categories, is_ordered))


def merge_tallies(first: Tally, second: Tally) -> Tally:
    """The tally of two parts together. Categories stay declared only if the parts agree."""
    if not (first.rows and second.rows):
        return max(first, second, key=lambda part: (part.rows, len(part.categories or ())))
    rows, both = first.rows + second.rows, [first.values, second.values]
    if first.summary or second.summary:
        return _summarised([first, second], rows)
    if all(isinstance(values, np.ndarray) for values in both):
        values = np.concatenate(both)
    else:
        values = pa.concat_arrays(list(map(_as_texts, both)))
    categories = first.categories if first.categories == second.categories else None
    found = _grouped(values, np.concatenate([first.counts, second.counts]))
    return _bounded(Tally(*found, rows, categories, first.is_ordered))


def of_numbers(counted: Tally) -> Tally:
    """The tally of the finite numbers alone, in increasing order, with a summary of the rest."""
    if counted.summary:
        return counted
    values = counted.values
    if isinstance(values, np.ndarray):
        numbers = values.astype(float)
        has_codes = values.dtype.kind != "f" and bool((np.abs(numbers) >= 1e15).any())
    else:
        numbers = parse_numbers(values)
        spelt = values.filter(np.isfinite(numbers))
        has_codes = len(spelt) > 0 and pc.match_substring_regex(spelt, CODE_PATTERN).true_count > 0
    is_number = np.isfinite(numbers)
    words = _as_texts(chosen(values, ~is_number)).sort()[: MOST_WORDS + 1].to_pylist()
    numbers, counts = _grouped(numbers[is_number] + 0.0, counted.counts[is_number])
    extremes = float(numbers.min(initial=np.inf)), float(numbers.max(initial=-np.inf))
    are_whole = bool((numbers == np.floor(numbers)).all())
    summary = Summary(0, *extremes, are_whole, has_codes, tuple(words))
    return counted._replace(values=numbers, counts=counts, summary=summary)


def _has_many_numbers(column: Column) -> bool:
    is_long = isinstance(column, np.ndarray) and len(column) > 4000
    return is_long and column.dtype.kind in "iuf" and len(np.unique(column[:1000])) > 500


def _by_sorting(column: Column, gaps: Gaps) -> Tally:
    """A hash table of millions of values misses the cache at every row."""
    column = as_numbers(column) if column.dtype.kind == "f" else column
    ranked = np.sort(column)
    firsts = np.flatnonzero(np.append(True, ranked[1:] != ranked[:-1]))
    values, counts = ranked[firsts], np.diff(firsts, append=len(ranked)).astype(float)
    if (is_gap := are_gaps(values, gaps)).any():
        values, counts = values[~is_gap], counts[~is_gap]
    return _bounded(Tally(_widened(values), counts[:, None], int(counts.sum())))


def _widened(values: Values) -> Values:
    """A float32 as the float64 that has the same text."""
    if isinstance(values, np.ndarray) and values.dtype == np.float32:
        return pa.array(values).cast(pa.string()).cast(pa.float64()).to_numpy()
    return values


def _as_texts(values: Values) -> pa.Array:
    is_numbers = isinstance(values, np.ndarray)
    return pa.array(list(map(label_text, values)), pa.large_string()) if is_numbers else values


def _grouped(values: Values, counts: np.ndarray) -> tuple[Values, np.ndarray]:
    """Each value once, numbers in increasing order, and the sum of its counts."""
    if not isinstance(values, np.ndarray):
        encoded = values.dictionary_encode()
        return encoded.dictionary, _grouped(encoded.indices.to_numpy(), counts)[1]
    if (values[1:] > values[:-1]).all():
        return values, counts
    order = np.argsort(values, kind="stable")
    ranked = values[order]
    firsts = np.flatnonzero(np.append(True, ranked[1:] != ranked[:-1]))
    return ranked[firsts], np.add.reduceat(counts[order], firsts)


def _bounded(counted: Tally) -> Tally:
    return counted if len(counted.counts) <= MOST_VALUES else _summarised([counted], counted.rows)


def _summarised(tallies: list[Tally], rows: int) -> Tally:
    values, counts, *_, summaries = zip(*map(of_numbers, tallies), strict=True)
    numbers, counts = _grouped(np.concatenate(values), np.concatenate(counts))
    bits = numbers.view(np.uint64)
    # Neighbours fall together once the highest bit in which they differ is cleared.
    differences, widest_merged = bits[1:] ^ bits[:-1], 0
    if len(differences) >= MOST_VALUES:
        differences.partition(-MOST_VALUES)
        widest_merged = int(differences[-MOST_VALUES])
    cuts, lowest, highest, are_whole, has_codes, words = zip(*summaries, strict=True)
    cut_bits = max(widest_merged.bit_length(), *cuts)
    bits = bits >> np.uint64(cut_bits) << np.uint64(cut_bits)
    firsts = np.flatnonzero(np.append(len(bits) > 0, bits[1:] != bits[:-1]))
    words = tuple(sorted(set().union(*words))[: MOST_WORDS + 1])
    summary = Summary(cut_bits, min(lowest), max(highest), all(are_whole), any(has_codes), words)
    counts = np.add.reduceat(counts, firsts) if len(firsts) else counts
    return Tally(bits[firsts].view(np.float64), counts, rows, summary=summary)
