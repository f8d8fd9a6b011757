"""Loopy belief propagation. It only guides the importance sampler, so it need not converge."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pgm_engine.inference.discrete.structure import Structure, open_structure
from pgm_engine.inference.engine import Engine
from pgm_engine.inference.findings import Findings
from pgm_engine.jit import kernel, span, subroutine

_ROUNDS = 4
_SMALLEST_MESSAGE = 1e-12  # keeps every logarithm finite, so that a message can be taken out again


class _Messages(NamedTuple):
    """A link joins a factor to one of its variables. Links are numbered as `Structure.scopes`."""

    starts: np.ndarray  # by link
    logs: np.ndarray  # from each factor to each of its variables
    beliefs: np.ndarray  # by state: the sum of the logarithms that arrive
    inward: np.ndarray
    outward: np.ndarray
    places: np.ndarray  # by link: where the state of the present entry is


def upward_messages(
    engine: Engine, findings: Findings, log_likelihoods: np.ndarray, factors: Sequence[int]
) -> Iterator[tuple[int, int, np.ndarray]]:
    """Variable, factor, and the log likelihood that the factor sends it. Children get none."""
    graph, net = engine.graph, open_structure(engine.structure)
    members, starts = net.scopes[: net.scope_starts[net.factor_count]], net.state_starts
    link_starts = np.cumsum([0, *net.sizes[members]])
    beliefs = np.maximum(log_likelihoods, -1e6)
    for variable in np.flatnonzero(findings.codes >= 0).tolist():
        beliefs[starts[variable] : starts[variable + 1]] = -1e6
        beliefs[starts[variable] + findings.codes[variable]] = 0
    logs, inward, outward = np.zeros((3, link_starts[-1]))
    messages = _Messages(link_starts, logs, beliefs, inward, outward, np.zeros(len(members), int))
    schedule = np.array([*factors, *factors[::-1]] * _ROUNDS, np.int64)
    _propagate(engine.structure, engine.values, schedule, messages)
    for factor in factors:
        for link, variable in enumerate(graph.scopes[factor], net.scope_starts[factor]):
            if variable != net.children[factor]:
                yield variable, factor, logs[link_starts[link] : link_starts[link + 1]]


@kernel
def _propagate(
    structure: np.ndarray, values: np.ndarray, schedule: np.ndarray, messages: _Messages
) -> None:
    net = open_structure(structure)
    for factor in schedule:
        first, end, entries = net.scope_starts[factor], net.scope_starts[factor + 1], 1
        for link in range(first, end):
            _receive(net, messages, link, net.scopes[link])
            entries *= net.sizes[net.scopes[link]]
        for entry in range(entries):
            for link in range(first, end):
                state = entry // net.strides[link] % net.sizes[net.scopes[link]]
                messages.places[link] = messages.starts[link] + state
            for link in range(first, end):
                term = values[net.value_starts[factor] + entry]
                for other in range(first, end):
                    term *= 1.0 if other == link else messages.inward[messages.places[other]]
                messages.outward[messages.places[link]] += term
        for link in range(first, end):
            _send(net, messages, link, net.scopes[link])


@subroutine
def _receive(net: Structure, messages: _Messages, link: int, variable: int) -> None:
    """What a variable believes, leaving out what this link told it."""
    size, start = net.sizes[variable], messages.starts[link]
    beliefs = span(messages.beliefs, net.state_starts[variable], size)
    top = -np.inf
    for state in range(size):
        beliefs[state] -= messages.logs[start + state]
        top = max(top, beliefs[state])
    for state in range(size):
        messages.inward[start + state] = np.exp(beliefs[state] - top)
        messages.outward[start + state] = 0.0


@subroutine
def _send(net: Structure, messages: _Messages, link: int, variable: int) -> None:
    size, start = net.sizes[variable], messages.starts[link]
    top = 1e-300
    for state in range(size):
        top = max(top, messages.outward[start + state])
    for state in range(size):
        logarithm = np.log(max(messages.outward[start + state] / top, _SMALLEST_MESSAGE))
        messages.logs[start + state] = logarithm
        messages.beliefs[net.state_starts[variable] + state] += logarithm
