"""The kernels that find frequent itemsets: Eclat, on bitsets local to each itemset's rarest item.

Items are numbered from the rarest up, and an itemset grows only by commoner items. One scan of
the baskets that hold an item, the *root*, finds its frequent companions, which is all that sparse
data need. Deeper levels intersect bitsets that have one bit for each of those baskets only.
Dense data skip the scans, and start from bitsets over all baskets.

Thresholds apply to the first `marked` baskets. Normally that is all of them; for a fixed
consequent it is those that hold it, and the rest add only to each itemset's `total`.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pgm_engine.jit import kernel, span, subroutine, tail, wide
from pgm_engine.jit.bits import intersect
from pgm_engine.rules.item_index import (
    Index,
    bit_of,
    dense_companions,
    marked_holders,
    sparse_companions,
)

# An itemset is a record of five integers: it is its parent record plus one item.
PARENT, ITEM, LENGTH, COUNT, TOTAL = range(5)
FIELDS = 5


class Bounds(NamedTuple):
    min_count: int
    max_length: int
    max_records: int


class Block(NamedTuple):
    """The roots from `first` up to `last`. `sizes[number]` tells other threads its output."""

    first: int
    last: int
    number: int
    sizes: np.ndarray


@kernel
def mine(index: Index, bounds: Bounds, block: Block, per_length: np.ndarray) -> np.ndarray:
    """The records of a block's itemsets, cut short once all blocks together pass the limit."""
    item_count = len(index.holder_starts) - 1
    tallies = np.zeros(item_count, np.int64)
    slots = np.zeros(item_count, np.int64)
    companions = np.empty(item_count, np.int64)
    records = np.empty(1024 * FIELDS, np.int32)
    size = wide(0)
    for root in range(block.first, block.last):
        marked, width = marked_holders(index, root), wide(0)
        if bounds.max_length > 1 and len(index.bits):
            width = dense_companions(index, root, bounds.min_count, companions)
        elif bounds.max_length > 1:
            width = sparse_companions(index, root, marked, bounds.min_count, tallies, companions)
        records = _with_room(records, size + 1 + width)
        _write(records[size * FIELDS :], wide(-1), root, wide(1))
        records[size * FIELDS + COUNT] = marked
        records[size * FIELDS + TOTAL] = index.holder_starts[root + 1] - index.holder_starts[root]
        size += 1
        if width:
            pool = _bitsets(index, root, marked, companions[:width], slots, bounds.max_length)
            records, size = _descend(pool, companions[:width], records, size, bounds)
        block.sizes[block.number] = size
        if block.sizes.sum() > bounds.max_records:
            break
    for record in range(size):
        per_length[records[record * FIELDS + LENGTH] - 1] += 1
    return records[: size * FIELDS]


@kernel
def sort_by_length(records: np.ndarray, ends: np.ndarray, columns: np.ndarray) -> None:
    """Copy records to `columns`, filling each length's range backwards from its entry in `ends`."""
    moved = np.empty(len(records) // FIELDS, np.int32)
    for record in range(len(moved)):
        fields = span(records, record * FIELDS, FIELDS)
        ends[fields[LENGTH] - 1] -= 1
        place = ends[fields[LENGTH] - 1]
        moved[record] = place
        columns[0, place] = moved[fields[PARENT]] if fields[PARENT] >= 0 else -1
        columns[1, place] = fields[ITEM]
        columns[2, place] = fields[COUNT]
        columns[3, place] = fields[TOTAL]


class _Pool(NamedTuple):
    """Bitsets of `words` words each, of which the first `head` cover the marked baskets."""

    bits: np.ndarray
    head: int
    words: int


@subroutine
def _bitsets(
    index: Index, root: int, marked: int, companions: np.ndarray, slots: np.ndarray, depth: int
) -> _Pool:
    """Room for every level's bitsets: a spare one, then those of the companions, filled in."""
    slot_count = len(companions) * min(depth, len(companions)) + 2
    if len(index.bits):
        words = index.bits.shape[1]
        bits = np.empty(slot_count * words, np.uint64)
        for slot in range(len(companions)):
            own, other = tail(index.bits[root], 0), tail(index.bits[companions[slot]], 0)
            intersect(own, other, bits[(slot + 1) * words :], words)
        return _Pool(bits, (index.marked + 63) >> 6, words)
    holders = index.holders[index.holder_starts[root] : index.holder_starts[root + 1]]
    head = (marked + 63) >> 6
    words = head + ((len(holders) - marked + 63) >> 6)
    bits = np.empty(slot_count * words, np.uint64)
    for word in range((len(companions) + 1) * words):
        bits[word] = 0
    for slot in range(len(companions)):
        slots[companions[slot]] = (slot + 1) * words
    contents, content_starts = index.contents, index.content_starts
    for holder in range(len(holders)):
        word, bit = bit_of(holder, marked)
        at = content_starts[holders[holder]]
        while contents[at] != root:
            # Other items land in the spare bitset, which is quicker than a branch.
            bits[np.uint64(word + slots[np.uint32(contents[at])])] |= bit
            at += 1
    for companion in companions:
        slots[companion] = 0
    return _Pool(bits, head, words)


@subroutine
def _descend(
    pool: _Pool, companions: np.ndarray, records: np.ndarray, size: int, bounds: Bounds
) -> tuple[np.ndarray, int]:
    """Record every extension of the last record, depth first.

    At each depth, the siblings from `cursors` up to `ends` are yet to be extended, and the first
    of them has its bitset in the slot `slots`.
    """
    root, words = size - 1, pool.words
    for slot in range(len(companions)):
        bitset = span(pool.bits, (slot + 1) * words, words)
        fields = span(records, size * FIELDS, FIELDS)
        _write(fields, root, companions[slot], wide(2))
        fields[COUNT] = intersect(bitset, bitset, tail(pool.bits, 0), pool.head)
        fields[TOTAL] = intersect(bitset, bitset, tail(pool.bits, 0), words)
        size += 1
    cursors = np.empty(bounds.max_length + 1, np.int64)
    ends = np.empty(bounds.max_length + 1, np.int64)
    slots = np.empty(bounds.max_length + 1, np.int64)
    cursors[2], ends[2], slots[2] = root + 1, size, 1
    length = wide(2)
    while length >= 2 and size <= bounds.max_records:
        siblings = ends[length] - cursors[length] - 1
        if siblings < 1 or length == bounds.max_length:
            length -= 1
            continue
        if (size + siblings) * FIELDS > len(records):
            records = _with_room(records, size + siblings)
        family = _Family(cursors[length], slots[length], siblings, size)
        children = _extend(
            tail(pool.bits, 0), pool.head, words, tail(records, 0), family, bounds.min_count
        )
        cursors[length] += 1
        slots[length] += 1
        length += 1
        cursors[length], ends[length] = size, size + children
        slots[length] = family.slot + 1 + siblings
        size += children
    return records, size


class _Family(NamedTuple):
    """A record, its bitset's slot, how many siblings follow both, and where its children go."""

    record: int
    slot: int
    siblings: int
    first_child: int


@subroutine
def _extend(
    bits: np.ndarray, head: int, words: int, records: np.ndarray, family: _Family, min_count: int
) -> int:
    """Join an itemset with each later sibling, and return how many of the joins are frequent."""
    own = span(bits, family.slot * words, words)
    length = records[family.record * FIELDS + LENGTH] + wide(1)
    children = wide(0)
    for sibling in range(1, family.siblings + 1):
        other = span(bits, (family.slot + sibling) * words, words)
        joined = span(bits, (family.slot + 1 + family.siblings + children) * words, words)
        count = intersect(own, other, joined, head)
        if count >= min_count:
            fields = span(records, (family.first_child + children) * FIELDS, FIELDS)
            item = wide(records[(family.record + sibling) * FIELDS + ITEM])
            _write(fields, family.record, item, length)
            fields[COUNT] = count
            rest = intersect(tail(own, head), tail(other, head), tail(joined, head), words - head)
            fields[TOTAL] = count + rest
            children += 1
    return children


@subroutine
def _write(fields: np.ndarray, parent: int, item: int, length: int) -> None:
    fields[PARENT] = parent
    fields[ITEM] = item
    fields[LENGTH] = length


@subroutine
def _with_room(records: np.ndarray, size: int) -> np.ndarray:
    if size * FIELDS <= len(records):
        return records
    larger = np.empty(4 * size * FIELDS, np.int32)
    for at in range(len(records)):
        larger[at] = records[at]
    return larger
