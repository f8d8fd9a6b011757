"""Counts, means and scatter of continuous variables, by the states of discrete ones.

Moments are kept about their own means and merged by Chan's formula, so that neither large offsets
nor the split of a table into parts cost precision, and a constant has no scatter at all.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from pgm_engine.data.table import AnyTable, Block
from pgm_engine.errors import LimitError, listing
from pgm_engine.model.definitions import Moments
from pgm_engine.model.variable import Variable

MAX_MOMENTS = 2**25
"""The most numbers in the scatter matrices of one grouping."""

RESOLUTION = 1e-12
"""Scatter cannot show a residual variance below this share of the variable's own."""

# A shared matrix grows with the square of its members, and with the number of groups.
_MOST_SHARING = 128
# Rows go in strips that stay in the processor's cache, but that outweigh the merging of results.
_CACHED_NUMBERS, _FEWEST_ROWS = 2**17, 4096


class Grouping(NamedTuple):
    """The `continuous` variables, for each combination of the `discrete` ones."""

    discrete: Sequence[int]
    continuous: Sequence[int]

    @classmethod
    def of(cls, variables: Sequence[Variable], members: Sequence[int]) -> Grouping:
        discrete = [member for member in members if not variables[member].is_continuous]
        return cls(discrete, [member for member in members if variables[member].is_continuous])


def table_moments(table: AnyTable, groupings: Sequence[Grouping]) -> list[Moments]:
    """From one pass. A row with a gap in a grouping is left out of that grouping only."""
    return table.blocks.reduce(partial(block_moments, table.variables, groupings), merge_each)


def block_moments(
    variables: Sequence[Variable], groupings: Sequence[Grouping], block: Block
) -> list[Moments]:
    """Groupings that put the same rows in the same groups are cut from one matrix."""
    values = modelled_values(variables, block) if groupings else {}
    with_gaps = {number for number in values if block.codes[number].min(initial=0) < 0}
    alike, found = defaultdict(list), {}
    for at, (discrete, continuous) in enumerate(groupings):
        alike[tuple(discrete), frozenset(with_gaps.intersection(continuous))].append(at)
    for (discrete, gappy), places in alike.items():
        count = math.prod(len(variables[member].states) for member in discrete)
        if count * max(len(groupings[at].continuous) for at in places) ** 2 > MAX_MOMENTS:
            names = listing(variables[member].name for member in discrete)
            raise LimitError(f"{count:,} regressions, by the states of {names}, are too many.")
        groups = _grouped(variables, discrete, gappy, block)
        step = _MOST_SHARING if count <= _MOST_SHARING else 1
        for start in range(0, len(places), step):
            sharing = {at: groupings[at].continuous for at in places[start : start + step]}
            members = sorted(set().union(*sharing.values()))
            shared = _measured([values[member] for member in members], block.weights, groups)
            for at, own in sharing.items():
                found[at] = _among(shared, np.searchsorted(members, own))
    return [found[at] for at in range(len(groupings))]


def modelled_values(variables: Sequence[Variable], block: Block) -> dict[int, np.ndarray]:
    """Each continuous variable's column, in logarithms if that is its scale."""
    continuous = [number for number, variable in enumerate(variables) if variable.is_continuous]
    return {
        number: np.log(column) if variables[number].scale == "log" else column
        for number, column in zip(
            continuous, () if block.numbers is None else block.numbers, strict=True
        )
    }


class _Groups(NamedTuple):
    """Group g is `order[ends[g] : ends[g + 1]]`, or with no order, those rows themselves."""

    order: np.ndarray | None
    ends: np.ndarray


def _grouped(
    variables: Sequence[Variable], discrete: Sequence[int], gappy: Iterable[int], block: Block
) -> _Groups:
    """Rows that have no weight, or a gap in any of these variables, are in no group."""
    sizes = [len(variables[member].states) for member in discrete]
    count = math.prod(sizes)
    groups: np.ndarray = np.zeros(block.codes.shape[1], np.int16 if count < 2**15 else np.int64)
    for member, size in zip(discrete, sizes, strict=True):
        groups *= size
        groups += block.codes[member]
    groups[block.codes[[*discrete, *gappy]].min(axis=0, initial=0) < 0] = count
    if block.weights is not None:
        groups[block.weights == 0] = count
    order = np.argsort(groups, kind="stable") if groups.any() else None
    return _Groups(
        order, np.searchsorted(groups, np.arange(count + 1, dtype=groups.dtype), sorter=order)
    )


def _measured(columns: list[np.ndarray], weights: np.ndarray | None, groups: _Groups) -> Moments:
    order, ends = groups
    step = max(_FEWEST_ROWS, _CACHED_NUMBERS // len(columns))

    def of_strip(start: int, end: int) -> Moments:
        rows = slice(start, end) if order is None else order[start:end]
        data = np.array([column[rows] for column in columns])
        return moments_of(data, None if weights is None else weights[rows])

    moments = no_moments(len(ends) - 1, len(columns))
    for group in np.flatnonzero(np.diff(ends)):
        cuts = [*range(ends[group], ends[group + 1], step), ends[group + 1]]
        found = reduce(merged, starmap(of_strip, pairwise(cuts)))
        for whole, own in zip(moments, found, strict=True):
            whole[group] = own[0]
    return moments


def moments_of(data: np.ndarray, weights: np.ndarray | None) -> Moments:
    """Of one group with some weight. `data` has a row for each variable, and is overwritten."""
    first = data[:, 0].copy()
    data -= first[:, None]
    total = data.shape[1] if weights is None else weights.sum()
    shift = (data.sum(axis=1) if weights is None else data @ weights) / total
    data -= shift[:, None]
    if weights is not None:
        data *= np.sqrt(weights)
    return Moments(np.array([total], float), (first + shift)[None], (data @ data.T)[None])


def _among(moments: Moments, places: np.ndarray) -> Moments:
    counts, means, scatter = moments
    return Moments(counts, means.take(places, 1), scatter.take(places, 1).take(places, 2))


def stacked(each: Iterable[Moments]) -> Moments:
    """Their groups, one after another."""
    return Moments(*map(np.concatenate, zip(*each, strict=True)))


def no_moments(groups: int, width: int) -> Moments:
    return Moments(np.zeros(groups), np.zeros((groups, width)), np.zeros((groups, width, width)))


def merged(first: Moments, second: Moments) -> Moments:
    """The moments of both sets of rows together."""
    counts = first.counts + second.counts
    share = np.divide(second.counts, counts, np.zeros(len(counts)), where=counts > 0)
    step = second.means - first.means
    between = outer(step * np.sqrt(first.counts * share)[:, None])
    scatter = first.scatter + second.scatter + between
    return Moments(counts, first.means + step * share[:, None], scatter)


def merge_each(first: Sequence[Moments], second: Sequence[Moments]) -> list[Moments]:
    return list(map(merged, first, second))


def pooled(moments: Moments, run: int | None = None) -> Moments:
    """The moments of all groups as one, or of each `run` of so many groups."""
    counts, means, scatter = (
        part.reshape(-1, run or len(part), *part.shape[1:]) for part in moments
    )
    totals, origins = counts.sum(axis=1), means[np.arange(len(means)), counts.argmax(axis=1)]
    offsets = means - origins[:, None]
    shifts = (counts[:, None] @ offsets)[:, 0] / np.where(totals > 0, totals, 1)[:, None]
    between = (offsets - shifts[:, None]) * np.sqrt(counts)[:, :, None]
    return Moments(totals, origins + shifts, scatter.sum(axis=1) + between.swapaxes(1, 2) @ between)


def scaled(moments: Moments, factors: np.ndarray) -> Moments:
    """As if each group had so many times its rows."""
    scatter = moments.scatter * factors[:, None, None]
    return Moments(moments.counts * factors, moments.means, scatter)


def outer(vectors: np.ndarray) -> np.ndarray:
    return vectors[:, :, None] * vectors[:, None, :]
