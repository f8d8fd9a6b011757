"""The search for an elimination order.

Each connected part gets greedy trials: by weighted fill, by plain fill, by a sweep from children to
parents, by a sweep across the part from one end, and then those with seeded noise or from other
ends. They go on for as long as the search costs little beside running the best order so far.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pgm_engine.inference.discrete.orders.fill_graph import (
    EFFORT,
    POOL_TOP,
    FillGraph,
    count_fills,
    eliminate,
    neighbours,
)
from pgm_engine.inference.discrete.program import LEAF_END, MAX_ENTRIES, UNIT, Program, open_program
from pgm_engine.inference.discrete.structure import open_structure
from pgm_engine.inference.discrete.workspace import Workspace
from pgm_engine.jit import kernel, span, spans, subroutine, tail

_UPWARD_SWEEP, _FIRST_CROSSING = 2, 3
_CROSSING_EVERY = 7  # trials
_EFFORT_PER_VARIABLE = 100
_LATER_STAGE = 1e30
_ROWS = 10  # for the graph, and as many for a part and a trial
_FILL_ROOM = 400  # for each variable: 50 edges, from both ends, in lists that double


class _Part(NamedTuple):
    """A connected part of the graph, and its edges before any elimination."""

    size: int
    edges: np.ndarray
    members: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray


class _Trial(NamedTuple):
    """Room for one trial. `winners` is a tournament tree over `scores`, which go by member."""

    delays: np.ndarray  # by variable: 0 summed, 1 maximised, 2 kept
    winners: np.ndarray
    scores: np.ndarray
    noise: np.ndarray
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
    lengths = starts[1:] - starts[:-1]
    edges = np.empty(lengths @ lengths, np.int64)
    pool = np.empty(_FILL_ROOM * count + 4 * len(edges), np.int64)
    rows, order = np.zeros((2, _ROWS * (count + 2)), np.int64), np.empty(count, np.int64)
    _search(
        structure, space.scratch, delays, effort, (edges, pool, rows, np.empty(2 * count)), order
    )
    return order


@kernel
def _search(
    structure: np.ndarray,
    scratch: np.ndarray,
    delays: np.ndarray,
    effort: tuple[float, float],
    memory: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    order: np.ndarray,
) -> None:
    net, program = open_structure(structure), open_program(scratch)
    (edges, pool, rows, floats), count = memory, net.variable_count
    room, (scores, noise) = rows.shape[1] // _ROWS, spans(floats, 2, count)
    whole = _Part(count, tail(edges, 0), *spans(rows[0], 3, room))
    winners, notes = span(rows[0], 3 * room, 2 * room), tail(rows[0], 5 * room)
    trial = _Trial(tail(delays, 0), winners, scores, noise, *spans(notes, 4, room))
    graph = FillGraph(tail(pool, 0), len(pool), *spans(rows[1], _ROWS, room))
    _list_edges(program, whole, graph)
    for position in range(count):
        trial.heights[net.bottom_up[position]] = position
        trial.slots[position] = -1

    # Not a `range`, whose first turn may be all the work and would misjudge the pace.
    placed = seed = 0
    while placed < count:
        while trial.slots[seed] >= 0:
            seed += 1
        size = _gather_part(seed, whole, trial.slots)
        part = _Part(size, whole.edges, whole.members, whole.starts, whole.lengths)
        best = span(order, placed, size)
        for slot in range(size):
            best[slot] = part.members[slot]
        if size > 2:
            _search_part(program.widths, part, graph, trial, effort, best)
        placed += size


@subroutine
def _list_edges(program: Program, whole: _Part, graph: FillGraph) -> None:
    """Join the variables that share a leaf."""
    axes, leaf_end = program.axes, program.tally[LEAF_END]
    for variable in range(whole.size):
        whole.lengths[variable] = 0
    for leaf in range(UNIT + 1, leaf_end):
        for axis in range(axes.starts[leaf], axes.starts[leaf + 1]):
            whole.lengths[axes.variables[axis]] += axes.starts[leaf + 1] - axes.starts[leaf] - 1
    top = 0
    for variable in range(whole.size):
        whole.starts[variable] = top
        top += whole.lengths[variable]
        whole.lengths[variable] = 0
    for leaf in range(UNIT + 1, leaf_end):
        for axis in range(axes.starts[leaf], axes.starts[leaf + 1]):
            variable = axes.variables[axis]
            for other in range(axes.starts[leaf], axes.starts[leaf + 1]):
                if other != axis:
                    slot = whole.starts[variable] + whole.lengths[variable]
                    whole.edges[slot] = axes.variables[other]
                    whole.lengths[variable] += 1
    for variable in range(whole.size):
        listed, distinct = tail(whole.edges, whole.starts[variable]), 0
        for slot in range(whole.lengths[variable]):
            if graph.stamps[listed[slot]] != -1 - variable:
                graph.stamps[listed[slot]] = -1 - variable
                listed[distinct] = listed[slot]
                distinct += 1
        whole.lengths[variable] = distinct


@subroutine
def _gather_part(seed: int, part: _Part, slots: np.ndarray) -> int:
    part.members[0], slots[seed] = seed, 0
    visited, size = 0, 1
    while visited < size:
        variable = part.members[visited]
        visited += 1
        for edge in range(part.starts[variable], part.starts[variable] + part.lengths[variable]):
            if slots[part.edges[edge]] < 0:
                part.members[size], slots[part.edges[edge]] = part.edges[edge], size
                size += 1
    return size


@subroutine
def _search_part(
    widths: np.ndarray,
    part: _Part,
    graph: FillGraph,
    trial: _Trial,
    effort: tuple[float, float],
    best: np.ndarray,
) -> None:
    best_cost, number, first_effort = np.inf, 0, graph.tally[EFFORT]
    while True:
        _reset(widths, part, graph, trial, number)
        cost = _try_order(widths, part, graph, trial, number, best_cost)
        if cost < best_cost:
            best_cost = cost
            for slot in range(part.size):
                best[slot] = trial.sequence[slot]
        number += 1
        spent = graph.tally[EFFORT] - first_effort
        exhausted = graph.tally[EFFORT] > effort[1] and number > _FIRST_CROSSING
        if exhausted or spent * (number + 1) / number > effort[0] * best_cost:
            return


@subroutine
def _reset(widths: np.ndarray, part: _Part, graph: FillGraph, trial: _Trial, number: int) -> None:
    """Restore the edges, and choose this trial's weights and noise."""
    top, chance = 0, number * 7919
    if number % _CROSSING_EVERY == _FIRST_CROSSING:
        # Breadth first from the member that was reached last, or later from any.
        seed = part.members[part.size - 1 if number == _FIRST_CROSSING else chance % part.size]
        for slot in range(part.size):
            trial.slots[part.members[slot]] = -1
        _gather_part(seed, part, trial.slots)
    for slot in range(part.size):
        variable = part.members[slot]
        length = part.lengths[variable]
        graph.starts[variable], graph.lengths[variable] = top, length
        graph.capacities[variable], graph.gone[variable] = length + 4, False
        for edge in range(length):
            graph.pool[top + edge] = part.edges[part.starts[variable] + edge]
        top += length + 4
        graph.weights[variable] = 1 if number % 2 else widths[variable]
        chance = (chance * 48271 + 11) % 2147483647
        trial.noise[slot] = 1.0 + (number > _FIRST_CROSSING) * (chance % 1024) / 1024
    graph.tally[POOL_TOP] = top
    graph.tally[EFFORT] += _EFFORT_PER_VARIABLE * part.size
    count_fills(graph, part.members, part.size)


@subroutine
def _try_order(
    widths: np.ndarray, part: _Part, graph: FillGraph, trial: _Trial, number: int, bound: float
) -> float:
    """Eliminate greedily, and return the cost, or infinity as soon as it reaches `bound`."""
    size, winners, scores = part.size, trial.winners, trial.scores
    for slot in range(size):
        scores[slot] = _score(graph, trial, part.members[slot], number)
        winners[size + slot] = slot
    for node in range(size - 1, 0, -1):
        first, second = winners[2 * node], winners[2 * node + 1]
        winners[node] = second if scores[second] < scores[first] else first
    cost = 0.0
    for position in range(size):
        variable = part.members[winners[1]]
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
