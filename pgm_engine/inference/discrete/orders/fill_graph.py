"""The graph on which an elimination order is tried out, with each variable's fill kept current.

A variable's *fill* is the summed weight of the pairs of its neighbours that are not yet joined; a
pair weighs the product of its members' weights. Memory and time follow the edges, not the square
of the variables.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pgm_engine.jit import subroutine, tail

# Positions in `FillGraph.tally`.
POOL_TOP = 0
STAMP = 1
EFFORT = 2  # neighbours visited, as a measure of time that does not depend on the machine


class FillGraph(NamedTuple):
    """Lists of neighbours in one pool. Eliminated neighbours are dropped on the next visit."""

    pool: np.ndarray
    pool_size: int
    tally: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    capacities: np.ndarray
    gone: np.ndarray
    stamps: np.ndarray
    weights: np.ndarray
    around: np.ndarray  # the summed weight of a variable's neighbours
    fills: np.ndarray
    touched: np.ndarray  # the stamp of the last elimination that changed a variable's fill


@subroutine
def neighbours(graph: FillGraph, variable: int) -> np.ndarray:
    """A variable's live neighbours; `graph.lengths` then says how many."""
    listed = tail(graph.pool, graph.starts[variable])
    live = 0
    for slot in range(graph.lengths[variable]):
        neighbour = listed[slot]
        listed[live] = neighbour
        live += 1 - graph.gone[neighbour]
    graph.tally[EFFORT] += graph.lengths[variable]
    graph.lengths[variable] = live
    return listed


@subroutine
def _stamp_neighbours(graph: FillGraph, variable: int) -> int:
    graph.tally[STAMP] += 1
    stamp, listed = graph.tally[STAMP], neighbours(graph, variable)
    for slot in range(graph.lengths[variable]):
        graph.stamps[listed[slot]] = stamp
    return stamp


@subroutine
def count_fills(graph: FillGraph, members: np.ndarray, size: int) -> None:
    """Take all pairs of neighbours, less those that close a triangle."""
    for member in range(size):
        variable = members[member]
        listed = tail(graph.pool, graph.starts[variable])
        around = pairs = 0
        for slot in range(graph.lengths[variable]):
            pairs += around * graph.weights[listed[slot]]
            around += graph.weights[listed[slot]]
        graph.around[variable], graph.fills[variable] = around, pairs
    for member in range(size):
        first = members[member]
        stamp, listed = _stamp_neighbours(graph, first), tail(graph.pool, graph.starts[first])
        for slot in range(graph.lengths[first]):
            second = listed[slot]
            # Each edge once, scanning its shorter list, so that a hub costs no more than a leaf.
            if (graph.lengths[second], second) < (graph.lengths[first], first):
                others = tail(graph.pool, graph.starts[second])
                pair = graph.weights[first] * graph.weights[second]
                for other in range(graph.lengths[second]):
                    graph.fills[others[other]] -= pair * (graph.stamps[others[other]] == stamp)
                graph.tally[EFFORT] += graph.lengths[second]


@subroutine
def eliminate(graph: FillGraph, variable: int, changed: np.ndarray) -> int:
    """Join a variable's neighbours and remove it.

    Lists in `changed` the variables whose fill moved, and returns how many, or -1 if the pool of
    edges has run out.
    """
    listed, degree = neighbours(graph, variable), graph.lengths[variable]
    graph.gone[variable] = True
    graph.tally[STAMP] += 1
    this_round = graph.tally[STAMP]
    for slot in range(degree):
        changed[slot] = listed[slot]
        graph.touched[listed[slot]] = this_round
        if graph.lengths[listed[slot]] > graph.lengths[changed[0]]:
            changed[0], changed[slot] = changed[slot], changed[0]
    changes, missing = degree, graph.fills[variable]
    # The longest list is first, and so is never the one that is stamped.
    for slot in range(degree - 1, 0, -1):
        if missing == 0:
            break
        first = changed[slot]
        stamp = _stamp_neighbours(graph, first)
        for earlier in range(slot):
            second = changed[earlier]
            if graph.stamps[second] == stamp:
                continue
            pair = graph.weights[first] * graph.weights[second]
            missing -= pair
            others, common = neighbours(graph, second), graph.weights[variable]
            for other in range(graph.lengths[second]):
                third = others[other]
                if graph.stamps[third] == stamp:
                    common += graph.weights[third]
                    graph.fills[third] -= pair
                    if graph.touched[third] != this_round:
                        graph.touched[third] = this_round
                        changed[changes] = third
                        changes += 1
            if not (_link(graph, first, second, common) and _link(graph, second, first, common)):
                return -1
            graph.stamps[second] = stamp
    for slot in range(degree):
        neighbour = changed[slot]
        graph.around[neighbour] -= graph.weights[variable]
        outside = graph.around[neighbour] - graph.around[variable] + graph.weights[neighbour]
        graph.fills[neighbour] -= graph.weights[variable] * outside
    return changes


@subroutine
def _link(graph: FillGraph, variable: int, neighbour: int, common_weight: int) -> bool:
    length = graph.lengths[variable]
    if length == graph.capacities[variable]:
        start, capacity = graph.tally[POOL_TOP], 2 * length + 2
        if start + capacity > graph.pool_size:
            return False
        for slot in range(length):
            graph.pool[start + slot] = graph.pool[graph.starts[variable] + slot]
        graph.starts[variable], graph.capacities[variable] = start, capacity
        graph.tally[POOL_TOP] = start + capacity
    graph.pool[graph.starts[variable] + length] = neighbour
    graph.lengths[variable] = length + 1
    graph.fills[variable] += graph.weights[neighbour] * (graph.around[variable] - common_weight)
    graph.around[variable] += graph.weights[neighbour]
    return True
