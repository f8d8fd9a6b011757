"""How strongly each parent moves its child, and which do not move it at all."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from pgm_engine.errors import NetworkError
from pgm_engine.model.definitions import Choice, Gate, LinearGaussian, NoisyMax, Pending, Utility
from pgm_engine.model.family import Node
from pgm_engine.model.model import Model


def arc_strengths(model: Model) -> dict[tuple[str, str], float]:
    """The mean total variation distance between rows that differ in that parent's state alone.

    For the causes of a noisy node or a gate, the rows are those of the cause acting by itself.
    """
    strengths = {}
    for node in model.nodes:
        if node.parents and isinstance(node.definition, LinearGaussian | Utility):
            raise NetworkError(
                f"{node.name!r} is {node.definition.kind}, so its arcs have no strength from 0 to "
                "1. A drawing takes numbers of your own, as strength={(parent, child): number}."
            )
        for name, rows in _rows_by_parent(node):
            count = rows.size / (rows.shape[1] * len(node.variable.states))
            strengths[name, node.name] = float(_mean_gaps(rows).sum() / (2 * count))
    return strengths


def idle_parents(node: Node) -> list[str]:
    """The parents whose states or values change nothing in the node's definition."""
    if isinstance(definition := node.definition, Choice | Pending):
        return []
    idle = [name for name, rows in _rows_by_parent(node) if (rows == rows[:, :1]).all()]
    if isinstance(definition, LinearGaussian):
        regressors = (parent.name for parent in node.parents if parent.is_continuous)
        slopes = zip(regressors, definition.slopes.T, strict=True)
        idle += [name for name, own in slopes if not own.any()]
    return idle


def _rows_by_parent(node: Node) -> Iterator[tuple[str, np.ndarray]]:
    """For each discrete parent, the node's numbers with that parent's states along axis 1."""
    definition, rows_before = node.definition, 1
    for at, parent in enumerate(parent for parent in node.parents if not parent.is_continuous):
        count = len(parent.states)
        if isinstance(definition, NoisyMax):
            rows = definition.effects[at]
        elif isinstance(definition, Gate):
            rows = np.eye(2)[np.isin(range(count), definition.active[at]).astype(int)]
        elif isinstance(definition, LinearGaussian):
            rows = np.c_[definition.intercepts, definition.slopes, definition.variances]
        else:
            rows = definition.values if isinstance(definition, Utility) else node.table
        yield parent.name, rows.reshape(rows_before, count, -1)
        if not isinstance(definition, NoisyMax | Gate):
            rows_before *= count


def _mean_gaps(values: np.ndarray) -> np.ndarray:
    """The mean absolute difference over all pairs along axis 1, without forming the pairs."""
    count = values.shape[1]
    below = np.arange(1, count)
    pairs_across = below * (count - below) / max(1, count * (count - 1) // 2)
    return pairs_across @ np.diff(np.sort(values, axis=1), axis=1)
