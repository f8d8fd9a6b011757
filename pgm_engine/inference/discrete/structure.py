"""A factor graph and a question about it, as kernels read them.

Python hands a kernel a few flat arrays, since every argument costs time at the border. They are
cut into named spans, in compiled code and in Python alike.
"""

from __future__ import annotations

import math
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from pgm_engine.factors.graph import NONE, FactorGraph
from pgm_engine.jit import span, spans, subroutine, tail

# Goals: what a program is for.
JOINT = 0  # the posterior of the wanted variables
EVIDENCE = 1  # the total weight, which in a Bayesian network is the evidence's probability
TRACE = 2  # the same, with every table retained, to trace a best or random assignment back
MARGINALS = 3  # the posterior of each wanted variable, and of each ancestor
FAMILIES = 4  # the posterior of each factor's variables
DERIVATIVES = 5  # the derivative of the total's logarithm by each entry of each factor

# Roles, as bits: what a request says of a variable besides its state.
WANTED = 1  # its posterior is asked for
MAXIMISED = 2
WEIGHTED = 4  # it has a likelihood
CUT = 8  # an intervention has removed its distribution
CONDITIONED = 16  # it has a state only because the solver is going through all of them
ANY_STATE = 32  # its state stands for a column of observations, so the program must suit each

# What zeros a factor has.
NO_ZEROS, SOME_ZEROS, LOGIC = range(3)


class Structure(NamedTuple):
    """Each `*_starts` that cuts up another array has one more entry than there are pieces."""

    variable_count: int
    visible_count: int
    factor_count: int
    headroom: int  # with entries of at most 1, no sum of products exceeds 2 to this power
    sizes: np.ndarray
    state_starts: np.ndarray
    bottom_up: np.ndarray  # the variables, children before their parents
    distributions: np.ndarray  # by variable: its own factor, or NONE
    link_starts: np.ndarray
    links: np.ndarray  # for each variable, the factors that it is in
    factor_order: np.ndarray  # those that are no distributions, then the others from the bottom up
    children: np.ndarray  # by factor: the variable of which it is the distribution, or NONE
    value_starts: np.ndarray  # by factor
    scope_starts: np.ndarray
    scopes: np.ndarray  # for each factor, its variables
    strides: np.ndarray  # beside `scopes`
    zeros: np.ndarray  # by factor
    can_be_zero: np.ndarray  # by visible state: whether some row of its distribution rules it out


class Request(NamedTuple):
    """What is known, and what is asked, of each variable."""

    codes: np.ndarray
    roles: np.ndarray


_ARRAYS = len(Structure._fields) - 4


@subroutine
def open_structure(packed: np.ndarray) -> Structure:
    """`packed` holds the four numbers, the length of a row, and then a row for each array."""
    arrays = spans(tail(packed, 5), _ARRAYS, packed[4])
    return Structure(packed[0], packed[1], packed[2], packed[3], *arrays)


def packed_structure(graph: FactorGraph) -> np.ndarray:
    """The array that `open_structure` reads. The zeros are still to be noted."""
    sizes, factor_count = graph.sizes, len(graph.scopes)
    lengths = [len(scope) for scope in graph.scopes]
    scopes = np.fromiter(chain.from_iterable(graph.scopes), np.int64)
    children = [p.scope[-1] if p.is_distribution else NONE for p in graph.potentials]
    bottom_up = graph.top_down[::-1]
    distributions = [graph.distributions[variable] for variable in bottom_up]
    strides = []
    for scope, start, end in zip(graph.scopes, graph.starts, graph.ends, strict=True):
        stride = end - start
        strides += [stride := stride // sizes[variable] for variable in scope]
    free = [size for size, own in zip(sizes, graph.distributions, strict=True) if own == NONE]
    numbers = [len(sizes), graph.visible, factor_count, math.ceil(sum(map(math.log2, free)))]
    arrays: dict[str, Any] = {
        "sizes": sizes,
        "state_starts": np.cumsum([0, *sizes]),
        "bottom_up": bottom_up,
        "distributions": graph.distributions,
        "link_starts": np.cumsum([0, *np.bincount(scopes, minlength=len(sizes))]),
        "links": np.repeat(np.arange(factor_count), lengths)[np.argsort(scopes, kind="stable")],
        "factor_order": [factor for factor, child in enumerate(children) if child == NONE]
        + [factor for factor in distributions if factor != NONE],
        "children": children,
        "value_starts": graph.starts,
        "scope_starts": np.cumsum([0, *lengths]),
        "scopes": scopes,
        "strides": strides,
        "zeros": [LOGIC * potential.is_logic for potential in graph.potentials],
        "can_be_zero": np.zeros(sum(sizes[: graph.visible])),
    }
    # An odd length keeps the rows out of each other's cache sets.
    rows = np.zeros((_ARRAYS, max(map(len, arrays.values())) | 1), np.int64)
    for row, name in zip(rows, Structure._fields[len(numbers) :], strict=True):
        row[: len(arrays[name])] = arrays[name]
    return np.concatenate([numbers, [rows.shape[1]], rows.ravel()])


def note_zeros(packed: np.ndarray, graph: FactorGraph, is_zero: np.ndarray) -> None:
    net = open_structure(packed)
    starts, blocks = np.unique(net.value_starts[: net.factor_count], return_inverse=True)
    zeros = net.zeros[: net.factor_count]
    np.copyto(zeros, np.logical_or.reduceat(is_zero, starts)[blocks], where=zeros != LOGIC)
    net.can_be_zero[:] = 0
    for child in net.children[np.flatnonzero(zeros)].tolist():
        if 0 <= child < graph.visible:
            rows = graph.part(is_zero, graph.distributions[child]).reshape(-1, graph.sizes[child])
            span(net.can_be_zero, net.state_starts[child], graph.sizes[child])[:] = rows.any(axis=0)
