"""The bookkeeping around each move of a search, which in numpy would outweigh the counting."""

from __future__ import annotations

import math

import numpy as np

from pgm_engine.jit import kernel, subroutine
from pgm_engine.model.tables import MAX_TABLE_ENTRIES


@kernel
def family_work(table_entries: float, rows: int) -> float:
    """About how many nanoseconds it takes to score a family from rows in memory."""
    return min(table_entries * (rows / 2048 + 4) + 20, 3.0 * rows)


@kernel
def admit(
    families: np.ndarray,
    extras: np.ndarray,
    sizes: np.ndarray,
    rows: int,
    bounds: tuple[float, float, float],
) -> float:
    """Clear the extra parents that cannot be of use, and return the work of scoring the rest."""
    (total_weight, parameter_cost, margin), work = bounds, 0.0
    for index in range(len(families)):
        states, entries = sizes[families[index, 0]], 1.0
        for member in families[index]:
            entries *= sizes[member] if member >= 0 else 1
        # No parent gains more than the child's greatest entropy.
        room = (total_weight * math.log(states) + margin) * states
        work += 4 * family_work(entries, rows)
        for extra in range(len(sizes)):
            grown = entries * sizes[extra]
            if (
                grown > MAX_TABLE_ENTRIES
                or parameter_cost * (states - 1) * (grown - entries) > room
            ):
                extras[index, extra] = False
            elif extras[index, extra]:
                work += family_work(grown, rows)
    return work


@kernel
def best_move(
    gains: np.ndarray, arcs: np.ndarray, ancestors: np.ndarray, bans: np.ndarray, tolerance: float
) -> tuple[float, int, int, bool]:
    """Its gain, child and parent, and whether it reverses the arc. All are indexed [child, parent].

    A ban is 1 on switching an arc, and 2 on reversing it. Of switches that tie, the one whose
    parent, then child, comes first; a reversal must do better than a tie.
    """
    size, top = len(gains), -np.inf
    for child in range(size):
        for parent in range(size):
            if gains[child, parent] > top and _may_switch(ancestors, bans, child, parent):
                top = gains[child, parent]
    best, to_beat = (-np.inf, -1, -1, False), top + tolerance
    for child in range(size):
        for parent in range(size):
            if arcs[child, parent] and not bans[child, parent] & 2:
                gain = gains[child, parent] + gains[parent, child]
                if gain > to_beat and not _has_detour(ancestors, child, parent):
                    best, to_beat = (gain, child, parent, True), gain + tolerance
    for parent in range(size if top > -np.inf and not best[3] else 0):
        for child in range(size):
            is_tied = gains[child, parent] >= top - tolerance
            if is_tied and _may_switch(ancestors, bans, child, parent):
                return gains[child, parent], child, parent, False
    return best


@subroutine
def _may_switch(ancestors: np.ndarray, bans: np.ndarray, child: int, parent: int) -> bool:
    return not (ancestors[parent, child] or bans[child, parent] & 1)


@subroutine
def _has_detour(ancestors: np.ndarray, child: int, parent: int) -> bool:
    detours = 0
    for between in range(len(ancestors)):
        detours += ancestors[child, between] and ancestors[between, parent]
    return detours > 0
