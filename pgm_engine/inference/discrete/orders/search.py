"""The search for an elimination order.

Each connected part gets greedy trials: by weighted fill, by plain fill, by a sweep from children to
parents, by a sweep across the part from one end, and then those with seeded noise or from other
ends. They go on for as long as the search costs little beside running the best order so far.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pgm_engine.factors.graph import NONE
from pgm_engine.inference.discrete.orders.fill_graph import (
    EFFORT,
    POOL_TOP,
    STAMP,
    FillGraph,
    count_fills,
    eliminate,
    neighbours,
)
from pgm_engine.inference.discrete.program import (
    FACTOR_END,
    LEAF_END,
    MAX_ENTRIES,
    UNIT,
    open_program,
    open_spare,
)
from pgm_engine.inference.discrete.structure import Structure, open_structure
from pgm_engine.inference.discrete.workspace import Workspace
from pgm_engine.jit import kernel, spans, subroutine, tail

_UPWARD_SWEEP, _FIRST_CROSSING = 2, 3
_CROSSING_EVERY = 7  # trials
_EFFORT_PER_VARIABLE = 100
_LATER_STAGE = 1e30
_ROWS = 10  # for the graph, and room for as many for a trial
_FILL_ROOM = 400  # for each variable: 50 edges, from both ends, in lists that double


class _Leaves(NamedTuple):
    """The graph to be ordered: the variables with several states, joined by the chosen factors."""

    net: Structure
    is_chosen: np.ndarray  # by factor
    widths: np.ndarray


class _Trial(NamedTuple):
    """One trial on a connected part. `winners` is a tournament tree over `scores`, by member."""

    delays: np.ndarray  # by variable: 0 summed, 1 maximised, 2 kept
    winners: np.ndarray
    scores: np.ndarray
    noise: np.ndarray
    members: np.ndarray
    slots: np.ndarray  # by variable: its place among the members
    heights: np.ndarray  # by variable: its place from the bottom up
    changed: np.ndarray
    sequence: np.ndarray


def find_order(
    structure: np.ndarray, space: Workspace, delays: np.ndarray, effort: tuple[float, float]
) -> np.ndarray:
    """A good order for the leaves of the program in `space`.

    `effort` is the search allowed for each multiplication of the best order, and in all. It is
    counted in operations, so that the order does not depend on the machine or its load.
    """
    count, starts = len(delays), space.program.axes.starts[: space.program.tally[LEAF_END] + 1]
    lengths, order = starts[1:] - starts[:-1], np.empty(count, np.int64)
    pool = np.empty(_FILL_ROOM * count + 4 * (lengths @ lengths), np.int64)
    memory = pool, np.zeros((2, _ROWS * (count + 2)), np.int64), np.empty(2 * count)
    _search(structure, space.scratch, delays, effort, memory, order)
    return order


@kernel
def _search(
    structure: np.ndarray,
    scratch: np.ndarray,
    delays: np.ndarray,
    effort: tuple[float, float],
    memory: tuple[np.ndarray, np.ndarray, np.ndarray],
    order: np.ndarray,
) -> None:
    net, program, (pool, rows, floats) = open_structure(structure), open_program(scratch), memory
    count, room = len(order), rows.shape[1] // _ROWS
    graph = FillGraph(tail(pool, 0), len(pool), *spans(rows[0], _ROWS, room))
    winners, (scores, noise) = tail(rows[1], 5 * room), spans(floats, 2, count)
    trial = _Trial(tail(delays, 0), winners, scores, noise, *spans(rows[1], 5, room))
    leaves = _Leaves(net, open_spare(scratch)[0], program.widths)
    for factor in range(net.factor_count):
        leaves.is_chosen[factor] = False
    for leaf in range(UNIT + 1, program.tally[FACTOR_END]):
        leaves.is_chosen[program.sources[leaf]] = True
    for position in range(count):
        trial.heights[net.bottom_up[position]], trial.slots[position] = position, NONE
    # Not a `range`, whose first turn may be all the work and would misjudge the pace.
    placed = seed = 0
    while placed < count:
        while trial.slots[seed] != NONE:
            seed += 1
        placed += _search_part(leaves, graph, trial, seed, effort, tail(order, placed))


@subroutine
def _search_part(
    leaves: _Leaves,
    graph: FillGraph,
    trial: _Trial,
    seed: int,
    effort: tuple[float, float],
    best: np.ndarray,
) -> int:
    """Write the best order of the part that holds `seed`, and return its size."""
    size = _lay_out(leaves, graph, trial, seed)
    for slot in range(size):
        best[slot] = trial.members[slot]
    best_cost, number, first_effort = np.inf, 0, graph.tally[EFFORT]
    while size > 2:
        cost = _try_order(leaves.widths, size, graph, trial, number, best_cost)
        if cost < best_cost:
            best_cost = cost
            for slot in range(size):
                best[slot] = trial.sequence[slot]
        number += 1
        spent = graph.tally[EFFORT] - first_effort
        exhausted = graph.tally[EFFORT] > effort[1] and number > _FIRST_CROSSING
        if exhausted or spent * (number + 1) / number > effort[0] * best_cost:
            break
        if number % _CROSSING_EVERY == _FIRST_CROSSING:
            # From the member that was reached last, or later from any.
            seed = trial.members[size - 1 if number == _FIRST_CROSSING else number * 7919 % size]
        for slot in range(size):
            trial.slots[trial.members[slot]] = NONE
        _lay_out(leaves, graph, trial, seed)
    return size


@subroutine
def _lay_out(leaves: _Leaves, graph: FillGraph, trial: _Trial, seed: int) -> int:
    """List a part's members, breadth first, and their neighbours. Returns how many they are."""
    trial.members[0], trial.slots[seed] = seed, 0
    net, visited, size, top = leaves.net, 0, 1, 0
    while visited < size:
        variable, start = trial.members[visited], top
        graph.tally[STAMP] += 1
        stamp = graph.stamps[variable] = graph.tally[STAMP]
        for link in range(net.link_starts[variable], net.link_starts[variable + 1]):
            factor = net.links[link]
            if leaves.widths[variable] == 1 or not leaves.is_chosen[factor]:
                continue
            for slot in range(net.scope_starts[factor], net.scope_starts[factor + 1]):
                other = net.scopes[slot]
                if leaves.widths[other] > 1 and graph.stamps[other] != stamp:
                    graph.stamps[other], graph.pool[top] = stamp, other
                    top += 1
                    if trial.slots[other] == NONE:
                        trial.members[size], trial.slots[other] = other, size
                        size += 1
        graph.starts[variable], graph.lengths[variable] = start, top - start
        graph.capacities[variable], graph.gone[variable] = top - start + 4, False
        visited, top = visited + 1, top + 4
    graph.tally[POOL_TOP] = top
    return size


@subroutine
def _try_order(
    widths: np.ndarray, size: int, graph: FillGraph, trial: _Trial, number: int, bound: float
) -> float:
    """Eliminate greedily, and return the cost, or infinity as soon as it reaches `bound`."""
    winners, scores, chance = trial.winners, trial.scores, number * 7919
    for slot in range(size):
        graph.weights[trial.members[slot]] = 1 if number % 2 else widths[trial.members[slot]]
        chance = (chance * 48271 + 11) % 2147483647
        trial.noise[slot] = 1.0 + (number > _FIRST_CROSSING) * (chance % 1024) / 1024
    graph.tally[EFFORT] += _EFFORT_PER_VARIABLE * size
    count_fills(graph, trial.members, size)
    for slot in range(size):
        scores[slot] = _score(graph, trial, trial.members[slot], number)
        winners[size + slot] = slot
    for node in range(size - 1, 0, -1):
        first, second = winners[2 * node], winners[2 * node + 1]
        winners[node] = second if scores[second] < scores[first] else first
    cost = 0.0
    for position in range(size):
        variable = trial.members[winners[1]]
        trial.sequence[position] = variable
        listed, entries = neighbours(graph, variable), 1.0
        for slot in range(graph.lengths[variable]):
            entries *= widths[listed[slot]]
        cost += entries * widths[variable]
        if cost >= bound or entries > MAX_ENTRIES:
            return np.inf
        changes = eliminate(graph, variable, trial.changed)
        if changes < 0:
            return np.inf
        _rescore(trial, size, trial.slots[variable], np.inf)
        for change in range(changes):
            other = trial.changed[change]
            _rescore(trial, size, trial.slots[other], _score(graph, trial, other, number))
    return cost


@subroutine
def _score(graph: FillGraph, trial: _Trial, variable: int, number: int) -> float:
    if number == _UPWARD_SWEEP:
        score = 1.0 + trial.heights[variable] * (graph.fills[variable] > 0)
    elif number % _CROSSING_EVERY == _FIRST_CROSSING:
        score = 1.0 + (graph.fills[variable] > 0) * (1e9 - trial.slots[variable])
    else:
        fill = graph.fills[variable] * trial.noise[trial.slots[variable]]
        score = fill + 1e-3 * (1 + graph.around[variable])
    delay = trial.delays[variable]
    return score * (1.0 if delay == 0 else _LATER_STAGE if delay == 1 else _LATER_STAGE**2)


@subroutine
def _rescore(trial: _Trial, size: int, slot: int, score: float) -> None:
    winners, scores = trial.winners, trial.scores
    scores[slot] = score
    node = (size + slot) >> 1
    while node:
        first, second = winners[2 * node], winners[2 * node + 1]
        winner = second if scores[second] < scores[first] else first
        if winner == winners[node] and winner != slot:
            return
        winners[node] = winner
        node >>= 1
