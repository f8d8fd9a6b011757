"""The search for frequent itemsets."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np

from pgm_engine.jit import map_threads, thread_count
from pgm_engine.rules import eclat, item_index, levels
from pgm_engine.rules.baskets import Baskets
from pgm_engine.rules.lattice import Lattice, too_many

_MOST_RECORDS = 2**31 - 1
# Below this many items in all baskets, handing work to threads costs more than it saves.
_THREADED_FROM = 50_000
_DENSE_FROM = 0.04
"""The mean share of the baskets that a frequent item is in."""


def mine(
    baskets: Baskets,
    min_count: int,
    max_length: int | None,
    max_results: int,
    given: int | None = None,
) -> Lattice:
    """The itemsets in at least `min_count` baskets; with `given`, baskets that hold that code."""
    max_results = min(max_results, _MOST_RECORDS)
    # An itemset brings all its subsets, so a longer one could only come after the limit is passed.
    depth = min(max_length or _MOST_RECORDS, max_results.bit_length() + 1)
    bounds = eclat.Bounds(min_count, depth, max_results)
    if baskets.split is not None:
        codes = _by_rising_count(baskets, np.arange(len(baskets.labels)), baskets.split_counts)
        lattice = levels.mine(baskets.split, codes[codes != given], given, *bounds)
        return replace(lattice, labels=baskets.labels[lattice.labels].astype(object))
    labels, index = _index(baskets, min_count, given)
    blocks = _blocks(index)
    per_length = np.zeros((len(blocks), depth), np.int64)
    spread = map if len(blocks) == 1 else map_threads
    found = list(spread(lambda b: eclat.mine(index, bounds, b, per_length[b.number]), blocks))
    sizes = per_length.sum(axis=0)
    if sizes.sum() > max_results:
        raise too_many("frequent itemsets", max_results, "Raise min_support")
    columns = np.empty((4, sizes.sum()), np.int32)
    ends = np.cumsum(sizes)
    starts = [0, *ends[sizes > 0].tolist()]
    for records in found:
        eclat.sort_by_length(records, ends, columns)
    parents, items, counts, totals = columns
    return Lattice(labels, parents, items, counts, totals, starts)


def _index(
    baskets: Baskets, min_count: int, given: int | None
) -> tuple[np.ndarray, item_index.Index]:
    """The frequent items, rarest first, and the index of the baskets by them."""
    order, marked = np.arange(len(baskets), dtype=np.int32), len(baskets)
    counts = totals = _counts(baskets, order)
    if given is not None:
        holds = baskets.holding(given)
        order, marked = np.concatenate([order[holds], order[~holds]]), int(holds.sum())
        counts = _counts(baskets, order[:marked])
        counts[given] = 0
    codes = _by_rising_count(baskets, np.flatnonzero(counts >= min_count), totals)
    items = np.full(len(totals), -1, np.int32)
    items[codes] = np.arange(len(codes))
    holder_starts = np.zeros(len(codes) + 1, np.int64)
    np.cumsum(totals[codes], out=holder_starts[1:])
    is_dense = len(codes) and holder_starts[-1] >= _DENSE_FROM * len(codes) * len(order)
    holders, contents = np.empty((2, 0 if is_dense else holder_starts[-1]), np.int32)
    words = (marked + 63) // 64 + (len(order) - marked + 63) // 64
    bits = np.zeros((len(codes) + 1 if is_dense else 0, words), np.uint64)
    content_starts = np.empty(len(order), np.int64)
    index = item_index.Index(holders, holder_starts, contents, content_starts, marked, bits)
    fill = item_index.fill_bits if is_dense else item_index.fill_index
    fill(baskets.codes, baskets.starts, order, items, index)
    return baskets.labels[codes].astype(object), index


def _counts(baskets: Baskets, chosen: np.ndarray) -> np.ndarray:
    counts = np.zeros(len(baskets.labels), np.int64)
    item_index.count_items(baskets.codes, baskets.starts, chosen, counts)
    return counts


def _by_rising_count(baskets: Baskets, codes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Ties go by label, as the order of first appearance in sets varies with the hash seed."""
    if baskets.labels.dtype == object:
        labels = baskets.labels[codes].tolist()
        keys = [label if type(label) is str else f"\0{label!r}" for label in labels]
        codes = codes[sorted(range(len(keys)), key=keys.__getitem__)]
    codes = codes[::-1]
    return codes[np.argsort(counts[codes], kind="stable")]


def _blocks(index: item_index.Index) -> list[eclat.Block]:
    """Ranges of roots that have about equally many baskets."""
    size, item_count = int(index.holder_starts[-1]), len(index.holder_starts) - 1
    pieces = 1 if size < _THREADED_FROM * (10 if len(index.bits) else 1) else 6 * thread_count()
    cuts = np.searchsorted(index.holder_starts, np.arange(1, pieces) * size // pieces)
    edges = [0, *sorted(set(cuts.tolist()) - {0, item_count}), item_count]
    sizes = np.zeros(len(edges) - 1, np.int64)
    return [eclat.Block(*ends, number, sizes) for number, ends in enumerate(pairwise(edges))]
