"""Loopy belief propagation. It only guides the importance sampler, so it need not converge."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pgm_engine.inference.engine import Engine
from pgm_engine.inference.findings import Findings

_ROUNDS = 3
_SMALLEST = 1e-100  # keeps every logarithm finite, so that a message can be taken out again


class _Sender:
    """A factor under the observations, and the logarithms that it last sent to each variable."""

    def __init__(self, engine: Engine, codes: list[int], factor: int) -> None:
        graph, self.factor = engine.graph, factor
        axes = [variable for variable in graph.scopes[factor] if graph.sizes[variable] > 1]
        table = graph.part(engine.values, factor).reshape([graph.sizes[v] for v in axes])
        self.table = table[tuple(slice(None) if codes[v] < 0 else codes[v] for v in axes)]
        self.sent = {v: np.zeros(graph.sizes[v]) for v in axes if codes[v] < 0}
        self.inputs = [v for v in self.sent if graph.distributions[v] != factor]

    def send(self, variable: int, beliefs: list[np.ndarray]) -> None:
        operands: list[Any] = [self.table, range(len(self.sent))]
        for axis, (other, sent) in enumerate(self.sent.items()):
            if other == variable:
                kept = [axis]
            else:
                logs = beliefs[other] - sent
                operands += [np.exp(logs - logs.max()), [axis]]
        message = np.einsum(*operands, kept)
        logs = np.log(message / (message.max() or 1.0) + _SMALLEST)
        beliefs[variable] += logs - self.sent[variable]
        self.sent[variable] = logs


def upward_messages(
    engine: Engine, findings: Findings, factors: Sequence[int]
) -> list[tuple[int, int, np.ndarray]]:
    """Variable, factor, and the log likelihood that the factor sends it. Children get none.

    The factors come from the top down.
    """
    codes, sizes = findings.all_codes.tolist(), engine.graph.sizes
    beliefs = [np.zeros(size) + findings.weights.get(v, 0.0) for v, size in enumerate(sizes)]
    senders = [_Sender(engine, codes, factor) for factor in factors]
    down = [(sender, v) for sender in senders for v in sender.sent if v not in sender.inputs]
    up = [(sender, v) for sender in reversed(senders) for v in sender.inputs]
    for sender, variable in (down + up) * _ROUNDS:
        sender.send(variable, beliefs)
    return [(variable, sender.factor, sender.sent[variable]) for sender, variable in up]
