"""Exact draws from a network, with or without evidence.

The evidence's ancestors are drawn backwards through the tables of an elimination, so rare evidence
costs no more than common evidence. All other variables are then drawn forwards from their tables.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from pgm_engine.inference.blame import impossible
from pgm_engine.inference.discrete.solver import Solver
from pgm_engine.inference.discrete.structure import CUT, TRACE, Structure, open_structure
from pgm_engine.inference.discrete.workspace import borrowed
from pgm_engine.inference.engine import Engine
from pgm_engine.inference.findings import Findings
from pgm_engine.jit import kernel, map_threads, span, subroutine, tail
from pgm_engine.model.labels import MISSING

_CELLS_PER_BLOCK = 2**17


def sample_codes(
    engine: Engine,
    findings: Findings,
    rows: int,
    seed: int | None,
) -> np.ndarray:
    """Codes of shape (variables, rows), drawn independently from the posterior."""
    if findings.clash is not None:
        raise impossible(engine, findings)
    seeds = np.random.SeedSequence(seed)
    codes = np.empty((engine.count, rows), np.min_scalar_type(-1 - max(engine.sizes)))
    observed = (findings.codes != MISSING) & (findings.roles & CUT == 0)
    if not (observed.any() or findings.weights or engine.has_weights):
        _fill(engine, findings, None, codes, seeds)
        return codes
    with borrowed(engine.needs) as space:
        solver = Solver(engine, findings, TRACE, space).prepare()
        log_weights = np.fromiter(solver.cases(), float)
        if log_weights.max() == -math.inf:
            raise impossible(engine, findings)
        if not solver.conditioned:
            _fill(engine, findings, solver, codes, seeds)
            return codes
        rng, shares = np.random.default_rng(seeds), np.exp(log_weights - log_weights.max())
        ends = np.cumsum(rng.multinomial(rows, shares / shares.sum()))
        for _, start, end in zip(solver.cases(), [0, *ends], ends, strict=False):
            _fill(engine, findings, solver, codes[:, start:end], seeds)
    return np.ascontiguousarray(rng.permutation(codes, axis=1))


def seeded_blocks(
    rows: int, variables: int, seeds: np.random.SeedSequence
) -> Iterator[tuple[slice, np.random.Generator]]:
    """Ranges of rows, each with its own generator, so that the threads do not matter."""
    size = max(256, _CELLS_PER_BLOCK // variables)
    for start in range(0, rows, size):
        yield slice(start, min(start + size, rows)), np.random.default_rng(seeds.spawn(1)[0])


def _fill(
    engine: Engine,
    findings: Findings,
    solver: Solver | None,
    codes: np.ndarray,
    seeds: np.random.SeedSequence,
) -> None:
    blocks = seeded_blocks(codes.shape[1], len(engine.graph.sizes), seeds)
    apply = map if codes.size <= _CELLS_PER_BLOCK else map_threads
    list(apply(partial(_fill_block, engine, findings, solver, codes), blocks))


def _fill_block(
    engine: Engine,
    findings: Findings,
    solver: Solver | None,
    codes: np.ndarray,
    block: tuple[slice, np.random.Generator],
) -> None:
    rows, rng = block
    shape = (len(engine.graph.sizes), rows.stop - rows.start)
    drawn = np.empty(shape, np.int32)
    if solver is None:
        drawn[:] = findings.all_codes[:, None]
    else:
        drawn[:] = solver.trace(rng.random(shape[::-1])).T
    _draw_forwards(engine.structure, engine.values, drawn, rng, np.empty(shape[1], np.int64))
    codes[:, rows] = drawn[: engine.count]


@kernel
def _draw_forwards(
    structure: np.ndarray,
    values: np.ndarray,
    codes: np.ndarray,
    rng: np.random.Generator,
    room: np.ndarray,
) -> None:
    """Draw, parents first, each variable whose codes are `MISSING`."""
    net, rows = open_structure(structure), codes.shape[1]
    starts = span(room, 0, rows)
    for position in range(net.variable_count - 1, -1, -1):
        variable = net.bottom_up[position]
        drawn, size = tail(codes[variable], 0), net.sizes[variable]
        if drawn[0] != MISSING:
            continue
        locate(net, codes, net.distributions[variable], variable, starts)
        for row in range(rows):
            shares = span(values, starts[row], size)
            luck, state = rng.random(), 0
            for earlier in range(size - 1):
                luck -= shares[earlier]
                state += luck >= 0
            while shares[state] == 0:  # rounding has carried the luck past the last possible state
                state -= 1
            drawn[row] = state


@subroutine
def locate(
    net: Structure, codes: np.ndarray, factor: int, variable: int, starts: np.ndarray
) -> int:
    """Write where each row's entry of a factor is, for a variable's first state. Return how far
    apart that variable's states are.
    """
    own_stride = 0
    for row in range(codes.shape[1]):
        starts[row] = net.value_starts[factor]
    for slot in range(net.scope_starts[factor], net.scope_starts[factor + 1]):
        given, stride = tail(codes[net.scopes[slot]], 0), net.strides[slot]
        if net.scopes[slot] == variable:
            own_stride = stride
        else:
            for row in range(codes.shape[1]):
                starts[row] += given[row] * stride
    return own_stride
