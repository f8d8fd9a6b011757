"""A question about gates as formulas, and a race between orders to work them out."""

from __future__ import annotations

import math
from itertools import product

import numpy as np

from pgm_engine.inference.discrete.solver import Solver
from pgm_engine.inference.discrete.structure import CUT, EVIDENCE, JOINT, MARGINALS, WANTED
from pgm_engine.inference.discrete.workspace import borrowed
from pgm_engine.inference.engine import Engine
from pgm_engine.inference.findings import Findings
from pgm_engine.inference.logic.diagram import BYTES_A_NODE, FALSE, TRUE, Diagram
from pgm_engine.inference.logic.formulas import ALL, ODD, Formulas
from pgm_engine.model.definitions import Gate
from pgm_engine.model.labels import MISSING

FEWEST_GATES = 16
"""With fewer, elimination is quicker than setting up a diagram."""
_MOST_JOINT_TARGETS = 4
_FIRST_ROOM = 1 << 17
_SMALLEST_CHANCE = 1e-280


def by_diagram(engine: Engine, findings: Findings, goal: int, out: np.ndarray) -> float | None:
    """As `settle`; or None unless all that matters is gates and roots of two states, and fits."""
    targets = np.flatnonzero(findings.all_roles & WANTED).tolist() if goal != EVIDENCE else []
    is_plain = goal in (EVIDENCE, MARGINALS) or (
        goal == JOINT and len(targets) <= _MOST_JOINT_TARGETS
    )
    if findings.weights or not is_plain or max(targets, default=0) >= engine.count:
        return None
    if (posed := _posed(engine, findings, targets)) is None:
        return None
    formulas, literals, given, log_weight = posed
    if goal == MARGINALS and given != TRUE:
        # A diagram joins each variable with the findings in turn, where elimination takes one pass.
        with borrowed(engine.needs) as space:
            if Solver(engine, findings, goal, space).plan().work < findings.memory_limit:
                return None
    if goal == MARGINALS:
        # The events are ordered as they are met from the first outputs, so the top goes first.
        targets = [v for v in reversed(literals) if findings.roles[v] & WANTED]
    states = [(literals[target], literals[target] ^ 1) for target in targets]
    cases = product(*states) if goal == JOINT else ([x] for pair in states for x in pair)
    formulas.outputs = [
        given,
        *(formulas.gate(ALL, [*filter(None, [given, *case])] or [TRUE]) for case in cases),
    ]
    formulas.simplify()
    if (chances := _chances(formulas, min(findings.memory_limit // BYTES_A_NODE, 1 << 29))) is None:
        return None
    if not chances[0] or log_weight == -math.inf:
        return -math.inf
    if goal == JOINT:
        out[:] = chances[1:] / chances[1:].sum()
    elif goal == MARGINALS:
        out[:], pairs = 0, chances[1:].reshape(-1, 2)
        out[np.add.outer(np.take(engine.state_starts, targets), [0, 1])] = pairs / pairs.sum(
            1, keepdims=True
        )
    return log_weight + math.log(chances[0])


def _posed(
    engine: Engine, findings: Findings, targets: list[int]
) -> tuple[Formulas, dict[int, int], int, float] | None:
    """The formulas, the literal of each variable's first state, that of the findings on gates, and
    the log probability of those on roots.
    """
    model, codes, roles = engine.model, findings.codes.tolist(), findings.roles.tolist()
    needed = {*targets, *np.flatnonzero(findings.codes != MISSING).tolist()}
    for variable in reversed(model.topological_order):
        if variable in needed:
            parents = () if roles[variable] & CUT else model.parents[variable]
            is_gate = isinstance(model.nodes[variable].definition, Gate)
            if engine.sizes[variable] != 2 or not (is_gate or not parents):
                return None
            needed.update(parents)
    if sum(bool(model.parents[variable]) for variable in needed) < FEWEST_GATES:
        return None
    formulas, literals, found, log_weight = Formulas(), dict[int, int](), [], 0.0
    for variable in filter(needed.__contains__, model.topological_order):
        code, gate = codes[variable], model.nodes[variable].definition
        if roles[variable] & CUT:
            literal = code
        elif isinstance(gate, Gate):
            causes = zip(model.parents[variable], gate.active, strict=True)
            operands = [
                literals[p] ^ active[0] if len(active) == 1 else TRUE for p, active in causes
            ]
            literal = (
                formulas.gate(ODD if gate.when == "odd" else gate.threshold, operands) ^ gate.effect
            )
            found += [] if code == MISSING else [literal ^ code]
        else:
            factor = engine.graph.distributions[variable]
            row = engine.graph.part(engine.values, factor).tolist()
            if len(engine.graph.scopes[factor]) > 1:
                return None
            if code != MISSING:
                log_weight += math.log(row[code]) if row[code] else -math.inf
            literal = (
                formulas.event(*row) if code == MISSING and all(row) else TRUE if row[0] else FALSE
            )
        literals[variable] = literal if code == MISSING else code
    return formulas, literals, formulas.gate(ALL, found or [TRUE]), log_weight


def _chances(formulas: Formulas, most_room: int) -> np.ndarray | None:
    """The probability of each output.

    In each round the order that has got furthest has four times the room of the round before, the
    second has what the first then had, and the others a quarter of that.
    """
    racers, room = [], min(_FIRST_ROOM, most_room // 8)
    if room < 1024:
        return None
    for order in formulas.orders():
        events, operands, outputs = formulas.steps(order)
        racers.append((diagram := Diagram(events, operands), outputs))
        if diagram.advance(room):
            return _read(diagram, outputs)
    while racers:
        racers.sort(key=lambda racer: len(racer[0].steps.edges) - racer[0].done)
        room *= 4
        if room > most_room // 2:
            break
        for (diagram, outputs), share in zip(racers, [1, 4, 16, 16, 16, 16], strict=False):
            if room // share > len(diagram.store.nodes) and diagram.advance(room // share):
                return _read(diagram, outputs)
    (diagram, outputs), done = racers[0], 0
    del racers[1:]
    while diagram.done > done and diagram.live < 0.8 * most_room:
        done = diagram.done if len(diagram.store.nodes) == most_room else 0
        if diagram.advance(most_room):
            return _read(diagram, outputs)
    return None


def _read(diagram: Diagram, outputs: list[int]) -> np.ndarray | None:
    """None if a chance may have underflowed, which elimination copes with."""
    steps, signs = np.divmod(outputs, 2)
    chances = diagram.steps.chances[steps, signs]
    is_possible = diagram.steps.edges[steps] ^ signs != FALSE
    return None if (is_possible & (chances < _SMALLEST_CHANCE)).any() else chances
