"""Improving an order by simulated annealing on its bucket tree.

The tree's nodes are the variables and then the leaves of a program. A leaf's *bag* is its scope; a
variable's is all that its children's bags hold, less itself. A move lets a variable go after its
parent instead of before it. That changes only the parent's bag, so it is quick to judge.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pgm_engine.factors.graph import NONE
from pgm_engine.inference.discrete.program import LEAF_END, Program, open_program
from pgm_engine.jit import kernel, span, spans, subroutine, tail, wide

_BAG = 64
_WARMEST, _COLDEST = 2.0, 8.0
"""A move that makes its two buckets k times as costly has the chance k to minus this power."""
_NEGLIGIBLE = 1e-3  # of the whole cost: buckets below this move freely, but are seldom visited
_MODULUS = 2**31 - 1


class _Tree(NamedTuple):
    parents: np.ndarray
    first_children: np.ndarray
    siblings: np.ndarray  # the next child of the same parent
    lengths: np.ndarray
    stamps: np.ndarray  # by variable: the last gathering that met it
    bags: np.ndarray  # `_BAG` places a node, and as many for a bag on trial
    tally: np.ndarray


_STAMP, _EFFORT = range(2)


def annealed(
    scratch: np.ndarray, order: np.ndarray, delays: np.ndarray, effort: float
) -> np.ndarray:
    """The best order found from this one, for the leaves in `scratch`."""
    count = len(delays)
    nodes = count + int(open_program(scratch).tally[LEAF_END]) + 1
    links, counts = np.full(3 * nodes, NONE), np.zeros((3 + _BAG) * nodes, np.int64)
    parents = np.full(count + 1, NONE)  # the last stands for NONE itself
    _anneal(
        scratch, (order, np.argsort(order)), delays, effort, links, counts, np.zeros(count), parents
    )
    depths = (parents != NONE).astype(np.int64)
    while (parents != NONE).any():
        depths, parents = depths + depths[parents], parents[parents]
    return np.argsort(-depths[:count], kind="stable")


@kernel
def _anneal(
    scratch: np.ndarray,
    start: tuple[np.ndarray, np.ndarray],
    delays: np.ndarray,
    effort: float,
    links: np.ndarray,
    counts: np.ndarray,
    costs: np.ndarray,
    best_parents: np.ndarray,
) -> None:
    program, count, nodes = open_program(scratch), len(delays), len(links) // 3
    parents, first_children, siblings = spans(links, 3, nodes)
    tally, lengths, stamps = spans(counts, 3, nodes)
    tree = _Tree(parents, first_children, siblings, lengths, stamps, tail(counts, 3 * nodes), tally)
    trial, (order, ranks) = nodes - 1, start
    for leaf in range(program.tally[LEAF_END]):
        node, first = count + leaf, program.axes.starts[leaf]
        tree.lengths[node] = program.axes.starts[leaf + 1] - first
        for slot in range(tree.lengths[node]):
            tree.bags[_BAG * node + slot] = program.axes.variables[first + slot]
        _file(tree, ranks, node)
    for position in range(count):
        variable = order[position]
        costs[variable] = _gather(program, tree, variable, wide(NONE), variable)
        _file(tree, ranks, variable)
    best, chance = np.inf, 1
    while True:
        total = 0.0
        for variable in range(count):
            total += costs[variable]
        if total < best:
            best = total
            for variable in range(count):
                best_parents[variable] = tree.parents[variable]
        tree.tally[_EFFORT] += 4 * count
        if tree.tally[_EFFORT] >= effort:
            return
        coldness = _WARMEST + (_COLDEST - _WARMEST) * tree.tally[_EFFORT] / effort
        floor, variable = _NEGLIGIBLE * total, 0
        while variable < count:
            parent, chance = tree.parents[variable], chance * 48271 % _MODULUS
            has_moved = False
            if parent != NONE and delays[variable] == delays[parent]:
                before = costs[variable] + costs[parent]
                if before > floor / 10 or chance % 16 < 2:
                    lower = _gather(program, tree, parent, variable, trial)
                    upper = costs[parent] / program.widths[parent] * program.widths[variable]
                    odds = ((before + floor) / (lower + upper + floor)) ** coldness
                    has_moved = lower == costs[variable] or chance < _MODULUS * odds
                    if has_moved:
                        _rotate(tree, variable, parent, trial)
                        costs[parent], costs[variable] = lower, upper
            # Half the time a variable keeps rising, which takes it through a clique far sooner.
            variable += not (has_moved and chance % 2)


@subroutine
def _adopt(tree: _Tree, parent: int, node: int) -> None:
    tree.parents[node] = parent
    if parent != NONE:
        tree.siblings[node], tree.first_children[parent] = tree.first_children[parent], node


@subroutine
def _file(tree: _Tree, ranks: np.ndarray, node: int) -> None:
    """Make a node the child of the first variable in its bag to go."""
    parent = wide(NONE)
    for slot in range(_BAG * node, _BAG * node + tree.lengths[node]):
        if parent == NONE or ranks[tree.bags[slot]] < ranks[parent]:
            parent = tree.bags[slot]
    _adopt(tree, parent, node)


@subroutine
def _holds(tree: _Tree, node: int, variable: int) -> bool:
    found = False
    for slot in range(_BAG * node, _BAG * node + tree.lengths[node]):
        found |= tree.bags[slot] == variable
    return found


@subroutine
def _gather(program: Program, tree: _Tree, variable: int, rising: int, into: int) -> float:
    """Write a variable's bag for when its child `rising` is above it, and return its cost."""
    tree.tally[_STAMP] += 1
    stamp, bag, length = tree.tally[_STAMP], span(tree.bags, _BAG * into, _BAG), 0
    tree.stamps[variable], cost = stamp, float(program.widths[variable])
    for family in (variable, rising):
        child = NONE if family == NONE else tree.first_children[family]
        while child != NONE:
            tree.tally[_EFFORT] += 4 + tree.lengths[child]
            if child != rising and (family == variable or _holds(tree, child, variable)):
                for slot in range(_BAG * child, _BAG * child + tree.lengths[child]):
                    member = tree.bags[slot]
                    if tree.stamps[member] != stamp:
                        if length == _BAG:
                            return np.inf
                        tree.stamps[member], bag[length] = stamp, member
                        cost *= program.widths[member]
                        length += 1
            child = tree.siblings[child]
    tree.lengths[into] = length
    return cost


@subroutine
def _rotate(tree: _Tree, rising: int, sinking: int, trial: int) -> None:
    """`rising` takes its parent's place and bag. Its children that hold the parent go down."""
    for into, source in ((rising, sinking), (sinking, trial)):
        tree.lengths[into] = tree.lengths[source]
        for slot in range(tree.lengths[source]):
            tree.bags[_BAG * into + slot] = tree.bags[_BAG * source + slot]
    above = tree.parents[sinking]
    for family in (sinking, rising, above):
        if family == NONE:
            continue
        child, tree.first_children[family] = tree.first_children[family], NONE
        while child != NONE:
            following = tree.siblings[child]
            if child != rising and child != sinking:
                goes_down = family == rising and _holds(tree, child, sinking)
                _adopt(tree, sinking if goes_down else family, child)
            child = following
    _adopt(tree, above, rising)
    _adopt(tree, rising, sinking)
