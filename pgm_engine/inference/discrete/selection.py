"""Which factors a question depends on.

A distribution with nothing known, asked or weighed at or below its variable sums to 1, and is left
out. A posterior needs less still: beyond the part that is connected to its targets, only factors
that could make the evidence impossible matter.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pgm_engine.factors.graph import NONE
from pgm_engine.inference.discrete.structure import (
    ANY_STATE,
    CONDITIONED,
    CUT,
    JOINT,
    MAXIMISED,
    NO_ZEROS,
    WANTED,
    WEIGHTED,
    Request,
    Structure,
)
from pgm_engine.jit import subroutine

_BARREN = 0
_IF_CONNECTED = 1
NEEDED = 2
_CONNECTED = 3


class Selection(NamedTuple):
    levels: np.ndarray  # by factor: how much it matters
    needs: np.ndarray  # by variable: the highest level of the factors in which it is an input
    reached: np.ndarray  # by variable
    stack: np.ndarray


@subroutine
def select_factors(net: Structure, request: Request, goal: int, marks: Selection) -> None:
    """Give each factor a level, which is at least `NEEDED` if it takes part."""
    for variable in range(net.variable_count):
        marks.needs[variable] = _BARREN
    for turn in range(net.factor_count):
        factor = net.factor_order[turn]
        child = net.children[factor]
        role = 0 if child == NONE else request.roles[child]
        if role & CUT:
            level = _BARREN
        elif child == NONE or not is_free(request, child):
            is_positive = net.zeros[factor] == NO_ZEROS
            if not (is_positive or child == NONE or role & ANY_STATE):
                is_positive = net.can_be_zero[net.state_starts[child] + request.codes[child]] == 0
            level = _IF_CONNECTED if is_positive and goal == JOINT else NEEDED
        elif role & (WANTED | MAXIMISED | WEIGHTED):
            level = NEEDED
        else:
            level = marks.needs[child]
        marks.levels[factor] = level
        if level != _BARREN:
            for slot in range(net.scope_starts[factor], net.scope_starts[factor + 1]):
                marks.needs[net.scopes[slot]] = max(marks.needs[net.scopes[slot]], level)
    if goal == JOINT:
        _mark_connected(net, request, marks)


@subroutine
def is_free(request: Request, variable: int) -> bool:
    # Every case of a conditioned variable must see the same factors, or their weights would differ.
    return request.codes[variable] < 0 or request.roles[variable] & CONDITIONED != 0


@subroutine
def _mark_connected(net: Structure, request: Request, marks: Selection) -> None:
    """Flood outwards from the targets, through the free variables that factors share."""
    height = 0
    for variable in range(net.variable_count):
        marks.reached[variable] = not is_free(request, variable)
        if request.roles[variable] & WANTED and not marks.reached[variable]:
            marks.reached[variable], marks.stack[height] = True, variable
            height += 1
    while height:
        height -= 1
        variable = marks.stack[height]
        for link in range(net.link_starts[variable], net.link_starts[variable + 1]):
            factor = net.links[link]
            if _BARREN < marks.levels[factor] < _CONNECTED:
                marks.levels[factor] = _CONNECTED
                for slot in range(net.scope_starts[factor], net.scope_starts[factor + 1]):
                    member = net.scopes[slot]
                    if not marks.reached[member]:
                        marks.reached[member], marks.stack[height] = True, member
                        height += 1
