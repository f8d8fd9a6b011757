"""Running a `Circuit` on rows, `LANES` at a time."""

from __future__ import annotations

import math

import numpy as np

from pgm_engine.factors.graph import NONE
from pgm_engine.inference.discrete.circuits.unrolling import ONE, ZERO, Circuit, is_constant
from pgm_engine.inference.discrete.readout import SMALLEST_TRUSTED
from pgm_engine.inference.discrete.structure import FAMILIES, JOINT
from pgm_engine.inference.discrete.workspace import aligned
from pgm_engine.jit import kernel, span, subroutine, tail
from pgm_engine.jit.lanes import LANES, add_product, allows, gather, load, spread, store


def run_circuit(
    circuit: Circuit,
    values: np.ndarray,
    goal: int,
    codes: np.ndarray,
    weights: np.ndarray | None,
    outs: np.ndarray,
) -> np.ndarray:
    """Fill `outs`, as `Rows` has it, and return each row's log weight.

    That is NaN, and the row unanswered, if it is impossible or may have underflowed.
    """
    rows = codes.shape[1]
    padded = np.zeros((len(codes), -(-rows // LANES) * LANES), np.int32)
    padded[:, :rows] = codes
    row_weights = np.zeros(padded.shape[1])
    row_weights[:rows] = 1 if weights is None else weights
    logs, shifts = np.zeros(padded.shape[1]), np.zeros((circuit.factor_count, LANES), np.int64)
    room = aligned(LANES * (circuit.slot_count + 2))
    _run(circuit, values, goal, (padded, row_weights, logs, outs), shifts, room)
    return logs[:rows]


@kernel
def _run(
    circuit: Circuit,
    values: np.ndarray,
    goal: int,
    rows: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    shifts: np.ndarray,
    room: np.ndarray,
) -> None:
    """After the slots, `room` has two more rows of lanes."""
    codes, weights, all_logs, outs = rows
    slots, count = tail(room, 0), circuit.slot_count
    totals, products = span(room, count * LANES, LANES), tail(room, (count + 1) * LANES)
    store(slots, ZERO, spread(0.0))
    store(slots, ONE, spread(1.0))
    for start in range(0, codes.shape[1], LANES):
        _load_factors(circuit, tail(values, 0), codes, start, shifts, slots)
        _load_indicators(circuit, codes, start, slots)
        _add_up(circuit, tail(values, 0), slots)
        logs = span(all_logs, start, LANES)
        _multiply_roots(circuit, slots, totals, products, logs)
        if goal == JOINT:
            _write_posteriors(circuit, slots, totals, outs, start)
        elif goal == FAMILIES:
            for lane in range(LANES):
                products[lane] = 0.0 if math.isnan(logs[lane]) else weights[start + lane]
            _add_families(circuit, slots, shifts, totals, products, tail(outs[0], 0))


@subroutine
def _load_factors(
    circuit: Circuit,
    values: np.ndarray,
    codes: np.ndarray,
    start: int,
    shifts: np.ndarray,
    slots: np.ndarray,
) -> None:
    """A factor that no column moves is loaded once."""
    firsts, sources = tail(circuit.firsts, 0), tail(circuit.sources, 0)
    starts, places = tail(circuit.stride_starts, 0), tail(circuit.slots, 0)
    for leaf in range(circuit.factor_count):
        first, end = starts[leaf], starts[leaf + 1]
        if start and first == end:
            continue
        shift = span(shifts[leaf], 0, LANES)
        for lane in range(LANES):
            shift[lane] = 0
        for pair in range(first, end):
            column, stride = tail(codes[circuit.strides[pair, 0]], start), circuit.strides[pair, 1]
            for lane in range(LANES):
                shift[lane] += column[lane] * stride
        for entry in range(firsts[leaf + 1], firsts[leaf + 2]):
            store(slots, places[entry], gather(tail(values, sources[entry]), shift))


@subroutine
def _load_indicators(circuit: Circuit, codes: np.ndarray, start: int, slots: np.ndarray) -> None:
    for likelihood in range(len(circuit.variables)):
        table = 1 + circuit.factor_count + likelihood
        column, first = tail(codes[circuit.variables[likelihood]], start), circuit.firsts[table]
        for state in range(circuit.firsts[table + 1] - first):
            store(slots, circuit.slots[first + state], allows(column, state))


@subroutine
def _add_up(circuit: Circuit, values: np.ndarray, slots: np.ndarray) -> None:
    terms, sums, term = tail(circuit.terms, 0), tail(circuit.sums, 0), 0
    for at in range(0, len(circuit.sums), 2):
        total, end = spread(0.0), sums[at + 1]
        while term < end:
            first = terms[term]
            factor = spread(values[~first]) if first < 0 else load(slots, first)
            total = add_product(total, factor, load(slots, terms[term + 1]))
            term += 2
        store(slots, sums[at], total)


@subroutine
def _total(circuit: Circuit, slots: np.ndarray, table: int, totals: np.ndarray) -> None:
    total = spread(0.0)
    for entry in range(circuit.firsts[table], circuit.firsts[table + 1]):
        total = add_product(total, load(slots, circuit.slots[entry]), spread(1.0))
    store(totals, 0, total)


@subroutine
def _multiply_roots(
    circuit: Circuit, slots: np.ndarray, totals: np.ndarray, products: np.ndarray, logs: np.ndarray
) -> None:
    """`totals` ends up with those of the answer."""
    store(products, 0, spread(1.0))
    for root in circuit.roots:
        _total(circuit, slots, root, totals)
        for lane in range(LANES):
            products[lane] *= totals[lane]
            if products[lane] < 1e-100:
                is_trusted = totals[lane] >= SMALLEST_TRUSTED
                logs[lane] += math.log(products[lane]) if is_trusted else np.nan
                products[lane] = 1.0
    for lane in range(LANES):
        logs[lane] += math.log(products[lane])


@subroutine
def _write_posteriors(
    circuit: Circuit,
    slots: np.ndarray,
    totals: np.ndarray,
    outs: np.ndarray,
    start: int,
) -> None:
    first = circuit.firsts[circuit.roots[-1]]
    for state in range(outs.shape[1]):
        entries = tail(slots, circuit.slots[first + state] * LANES)
        for lane in range(min(LANES, len(outs) - start)):
            outs[start + lane, state] = entries[lane] / max(totals[lane], SMALLEST_TRUSTED)


@subroutine
def _add_families(
    circuit: Circuit,
    slots: np.ndarray,
    shifts: np.ndarray,
    scales: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
) -> None:
    for leaf in range(circuit.factor_count):
        family, shift = circuit.families[leaf], span(shifts[leaf], 0, LANES)
        if family == NONE:
            for lane in range(LANES):
                counts[circuit.sources[circuit.firsts[leaf + 1]] + shift[lane]] += weights[lane]
            continue
        _total(circuit, slots, family, scales)
        for lane in range(LANES):
            scales[lane] = weights[lane] / scales[lane] if weights[lane] else 0.0
        is_fixed = is_constant(circuit, leaf + 1)
        for entry in range(circuit.firsts[family], circuit.firsts[family + 1]):
            shares = tail(slots, circuit.slots[entry] * LANES)
            own, total = tail(counts, circuit.sources[entry]), 0.0
            if is_fixed:
                for lane in range(LANES):
                    total += shares[lane] * scales[lane]
                own[0] += total
            else:
                for lane in range(LANES):
                    own[shift[lane]] += shares[lane] * scales[lane]
