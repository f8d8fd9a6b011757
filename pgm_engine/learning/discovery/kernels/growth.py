"""Parent sets of continuous variables, scored inside the walk over orderings as it needs them.

As in FLOP (Wienöbst, Henckel and Weichwald 2025), a variable whose predecessors change starts from
the parents that it had, and adds or drops one while that gains. Here each set that is met joins a
hash table, with the gain from switching each other variable, since a walk keeps returning to them.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pgm_engine.jit import inlined, kernel, span, subroutine, wide
from pgm_engine.learning.discovery.kernels.orders import new_walk, wander
from pgm_engine.learning.discovery.kernels.regressions import (
    FACTOR,
    PRODUCTS,
    Normals,
    take_out,
    term,
    term_with,
)
from pgm_engine.learning.discovery.kernels.walks import (
    CHOSEN,
    ORDER,
    OWN,
    PASSED,
    PLACE,
    WORK,
    Plan,
    Sets,
    Walk,
)


class Growth(NamedTuple):
    """The sets themselves go into `Sets`, where set v is the required parents of variable v.

    `groups` has each child's matrix in `normals`. `odds[child, parent]` is the log prior odds, or
    minus infinity if the arc may not be switched. A set's key is its child's and its parents'
    `terms`, combined by exclusive or; `slots` is a hash table of sets, with -1 where empty, and
    `used[0]` counts them. Row `s % len(gains)` of `gains` is set s's, if `owners` says so.
    A variable is not tried further away once its move loses more than `patience`.
    """

    normals: Normals
    groups: np.ndarray
    odds: np.ndarray
    terms: np.ndarray
    keys: np.ndarray
    slots: np.ndarray
    used: np.ndarray
    gains: np.ndarray
    owners: np.ndarray
    work: np.ndarray
    patience: float


@inlined
def _term_without(
    growth: Growth, child: int, parents: np.ndarray, taken: tuple[int, float], gone: int
) -> float:
    """From column `gone` of the inverse of the Cholesky factor, which takes the row after it."""
    (count, log_determinant), size, work = taken, len(growth.groups), growth.work
    column, precision, slope = span(work, (FACTOR + count) * size, size), 0.0, 0.0
    for at in range(gone, count):
        rest, pivot = 1.0 * (at == gone), work[(FACTOR + at) * size + parents[at]]
        for before in range(gone, at):
            rest -= work[(FACTOR + before) * size + parents[at]] * column[before]
        column[at] = rest / pivot if pivot > 0 else 0.0
        precision += column[at] * column[at]
        slope += column[at] * work[(FACTOR + at) * size + child]
    residual = work[child]
    if precision > 0:
        residual += slope * (slope / precision)
        log_determinant += math.log(precision) if growth.normals.determinant_weight else 0.0
    return term(growth.normals, growth.groups[child], child, count - 1, residual, log_determinant)


@subroutine
def _assess(sets: Sets, growth: Growth, child: int, entry: int) -> int:
    """Score a set and the switches that gain, and return the work done."""
    normals, group, work = growth.normals, growth.groups[child], growth.work
    parents, gains = sets.members[entry], growth.gains[entry % len(growth.owners)]
    taken = take_out(normals, group, child, parents, work)
    count, size, odds = taken[0], len(gains), growth.odds[child]
    own = term(normals, group, child, count, work[child], taken[1])
    price = normals.constants[group, count] - normals.constants[group, count + 1]
    has_room, effort = count + 1 < len(parents), 700 + size * (4 + count * (count + 6) // 10)
    for other in range(size):
        # BIC gains at most this, since ln(1 + x) <= x. That spares most of the logarithms.
        explained = work[PRODUCTS * size + other] ** 2
        needed = (price - odds[other]) * (work[child] * work[other] - explained)
        gains[other] = has_room and (
            normals.weights[group, count] * explained > needed or normals.determinant_weight > 0
        )
    for other in range(size):
        if gains[other]:
            gains[other] = term_with(normals, group, child, taken, work, other) - own + odds[other]
            effort += 15
    sets.scores[entry] = own
    for at in range(count):
        gains[parents[at]] = 0.0
        if odds[parents[at]] > -np.inf:
            without = _term_without(growth, child, parents, taken, at)
            gains[parents[at]] = without - own - odds[parents[at]]
            sets.scores[entry] += odds[parents[at]]
    return effort


@inlined
def _slot(slots: np.ndarray, keys: np.ndarray, key: int) -> int:
    """Where the set with this key is, or else belongs."""
    slot = key % len(slots)
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) % len(slots)
    return slot


@inlined
def _position(members: np.ndarray, entry: int, parent: int) -> int:
    """Of a parent in a set, or else of the set's end."""
    at = 0
    while members[entry, at] >= 0 and members[entry, at] != parent:
        at += 1
    return at


@inlined
def _write_switched(members: np.ndarray, entry: int, parent: int, new: int) -> None:
    at, end = _position(members, entry, parent), _position(members, entry, -1)
    for place in range(members.shape[1]):
        members[new, place] = members[entry, place]
    if at == end:
        members[new, end] = parent
    else:
        members[new, at], members[new, end - 1] = members[new, end - 1], -1


@inlined
def _best_switch(gains: np.ndarray, row: int, state: np.ndarray, place: int, least: float) -> int:
    best = -1
    for other in range(gains.shape[1]):
        if gains[row, other] > least and state[PLACE, other] < place:
            best, least = other, gains[row, other]
    return best


@subroutine
def _regrown(
    sets: Sets, growth: Growth, walk: Walk, child: int, entry: int, lost: int, place: int
) -> int:
    """Drop the parent `lost`, unless it is -1; then make the best switch before `place` while one
    gains. If the pool is full, the required set stands in for any new one.
    """
    members, scores, state, counters = sets.members, sets.scores, walk.state, walk.counters
    keys, slots, used = growth.keys, growth.slots, growth.used
    gains, owners = growth.gains, growth.owners
    terms, tolerance, switch, to_beat = growth.terms, sets.tolerance, lost, -np.inf
    while True:
        new = entry
        if switch >= 0:
            key = keys[entry] ^ terms[switch]
            slot = _slot(slots, keys, key)
            if slots[slot] < 0 and used[0] < len(keys):
                slots[slot], keys[used[0]] = used[0], key
                _write_switched(members, entry, switch, used[0])
                used[0] += 1
            new = wide(slots[slot]) if slots[slot] >= 0 else child
        row = new % len(owners)
        if owners[row] != new:
            counters[WORK] += _assess(sets, growth, child, new)
            owners[row] = new
        if scores[new] < to_beat:
            break
        counters[WORK] += 200 + gains.shape[1]
        entry, to_beat = new, scores[new] + tolerance / 2
        switch = _best_switch(gains, row, state, place, tolerance)
        if switch < 0:
            break
    return entry


@inlined
def _may_want(gains: np.ndarray, owners: np.ndarray, entry: int, parent: int) -> bool:
    row = entry % len(owners)
    return (owners[row] != entry) | (gains[row, parent] > 0)


@subroutine
def _survey_side(sets: Sets, growth: Growth, walk: Walk, mover: int, here: int, step: int) -> int:
    """Try the places on one side of the mover, and return the furthest.

    At each step one variable may take the other as a parent, and the other loses the one.
    """
    members, scores, earlier = sets.members, sets.scores, sets.earlier
    gains, owners, patience = growth.gains, growth.owners, growth.patience
    state, scratch, of_places, size = walk.state, walk.scratch, walk.gains, len(walk.gains)
    place, own, gain, is_later = here, state[CHOSEN, mover], 0.0, step > 0
    state[PLACE, mover] = size if is_later else -1
    while 0 <= place + step < size and gain > -patience:
        other = state[ORDER, place + step]
        if earlier[other, mover] or earlier[mover, other]:
            break
        place += step
        theirs = state[CHOSEN, other]
        first, second = (other, mover) if is_later else (mover, other)
        of_first, of_second = (theirs, own) if is_later else (own, theirs)
        before = scores[of_first] + scores[of_second]
        if members[of_first, _position(members, of_first, second)] >= 0:
            of_first = _regrown(sets, growth, walk, first, of_first, second, place)
        if _may_want(gains, owners, of_second, first):
            of_second = _regrown(sets, growth, walk, second, of_second, wide(-1), place + is_later)
        gain += scores[of_first] + scores[of_second] - before
        theirs, own = (of_first, of_second) if is_later else (of_second, of_first)
        scratch[PASSED, place], scratch[OWN, place], of_places[place] = theirs, own, gain
    walk.counters[WORK] += 20 * abs(place - here) + 500
    state[PLACE, mover] = here
    return place


@subroutine
def _survey(sets: Sets, growth: Growth, walk: Walk, mover: int) -> tuple[int, int]:
    """Fill in the gain from each place that the mover may take, and return their range."""
    here = walk.state[PLACE, mover]
    walk.gains[here], walk.scratch[OWN, here] = 0.0, walk.state[CHOSEN, mover]
    low = _survey_side(sets, growth, walk, mover, here, wide(-1))
    return low, _survey_side(sets, growth, walk, mover, here, wide(1))


@kernel
def improve_growing(sets: Sets, growth: Growth, states: np.ndarray, plan: Plan) -> float:
    """`wander` on from the order and the sets in `states[0]`."""
    walk = new_walk(states[0], sets.scores[:0])
    for child in range(states.shape[2]):
        entry, place = states[0, CHOSEN, child], walk.state[PLACE, child]
        walk.state[CHOSEN, child] = _regrown(sets, growth, walk, child, entry, wide(-1), place)
    return wander(sets, _survey, growth, walk, states, plan)
