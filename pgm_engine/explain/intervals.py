"""Credible intervals, from the Dirichlet parameters that a fitted network keeps."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from pgm_engine.errors import NetworkError
from pgm_engine.explain.question import discrete_engine
from pgm_engine.explain.relevance import relevant
from pgm_engine.factors.lowering import parameter_starts
from pgm_engine.graph.dag import as_dag
from pgm_engine.inference import exact
from pgm_engine.inference.engine import Engine
from pgm_engine.inference.findings import resolve
from pgm_engine.model.arguments import checked_seed, tail_share, whole_number
from pgm_engine.model.case import Case
from pgm_engine.model.family import Node
from pgm_engine.model.frames import state_index
from pgm_engine.model.model import Model
from pgm_engine.progress import progress_bar
from pgm_engine.stats.conjugate.proportions import credible_bounds

_NO_COUNTS = "Counts come from fit() and learn(), and are saved in YAML files only."


def counts_of(node: Node) -> np.ndarray:
    if node.variable.is_continuous:
        raise NetworkError(f"{node.name!r} is continuous, so it has no table of counts.")
    if node.counts is None:
        raise NetworkError(f"The table of {node.name!r} has no counts. {_NO_COUNTS}")
    return node.counts


def entry_intervals(node: Node, level: float) -> pd.DataFrame:
    counts = counts_of(node)
    low, high = credible_bounds(counts, level)
    support = np.broadcast_to(counts.sum(axis=1, keepdims=True), counts.shape)
    columns = {"probability": node.table, "low": low, "high": high, "count": counts}
    flat = {name: values.ravel() for name, values in {**columns, "support": support}.items()}
    return pd.DataFrame(flat, state_index([*node.parents, node.variable]))


def posterior_intervals(
    model: Model, target: Any, case: Case, level: float, draws: int, seed: int | None
) -> pd.DataFrame:
    """The answer itself, and its quantiles over networks drawn from the posterior."""
    engine = discrete_engine(model)
    if all(node.counts is None for node in model.nodes):
        raise NetworkError(f"The network has no counts. {_NO_COUNTS}")
    targets, findings, tail = model.select(target), resolve(engine, *case), tail_share(level)
    point = exact.posterior(engine, findings, targets)
    observed = set(np.flatnonzero(findings.codes >= 0).tolist())
    drawn = relevant(as_dag(model), set(targets), observed, findings.weights)
    sampler = _TableSampler(engine, sorted(drawn), checked_seed(seed))
    answers = np.empty((whole_number("draws", draws, 2, 10**7), len(point)))
    with progress_bar("Drawing networks", draws, "network") as bar:
        for answer in answers:
            answer[:] = exact.posterior(engine.with_values(sampler.draw()), findings, targets)
            bar.update()
    variables = [model.variables[number] for number in targets]
    low, high = np.quantile(answers, [tail, 1 - tail], axis=0)
    return pd.DataFrame({"probability": point, "low": low, "high": high}, state_index(variables))


class _TableSampler:
    """A table without counts is taken as certain, and a row of zero counts as unknown."""

    def __init__(self, engine: Engine, variables: list[int], seed: int | None) -> None:
        self._random, self._values = np.random.default_rng(seed), engine.graph.values.copy()
        starts, nodes = parameter_starts(engine.model), engine.model.nodes
        tables = {at: counts for at in variables if (counts := nodes[at].counts) is not None}
        is_drawn = [at in tables for at in range(len(nodes))]
        self._drawn = np.flatnonzero(np.repeat(is_drawn, np.diff(starts)))
        rows = (table + ~table.any(axis=1, keepdims=True) for table in tables.values())
        self._counts = np.concatenate([[], *rows], axis=None)
        shapes = np.array([table.shape for table in tables.values()], np.int64).reshape(-1, 2)
        self._widths = np.repeat(shapes[:, 1], shapes[:, 0])
        self._starts = np.cumsum(self._widths) - self._widths

    def draw(self) -> np.ndarray:
        # In logarithms, since a gamma variable of a tiny shape underflows to a false zero.
        is_possible = self._counts > 0
        shapes = np.maximum(self._counts, 1e-100)
        logs = np.log(self._random.gamma(shapes + 1))
        logs -= self._random.exponential(size=len(shapes)) / shapes
        logs -= np.repeat(np.maximum.reduceat(logs, self._starts), self._widths)
        weights = np.exp(np.maximum(logs, -200)) * is_possible
        totals = np.repeat(np.add.reduceat(weights, self._starts), self._widths)
        self._values[self._drawn] = weights / totals
        return self._values
