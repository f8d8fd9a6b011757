"""Structural EM: search on data completed by the current network, and repeat.

A search asks for far too many families to run inference for each. Their expected counts are
estimated instead from several completions of every row, drawn by Gibbs sampling.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from pgm_engine.data.table import GATHERED_CELLS, Table
from pgm_engine.errors import warn
from pgm_engine.learning.discovery.completions import Completions
from pgm_engine.learning.discovery.constraints import Parents
from pgm_engine.learning.discovery.methods import hill_climb
from pgm_engine.learning.discovery.network_score import network_score
from pgm_engine.learning.discovery.problem import Found, Problem
from pgm_engine.learning.discovery.request import Request
from pgm_engine.learning.discovery.results import log_prior
from pgm_engine.learning.parameters.layout import outline
from pgm_engine.learning.records import Records

_SWEEPS = 5
_CLIMBS = 8
_SEARCHES = 2


def structural_em(
    request: Request, method: Callable[[Problem], Found]
) -> tuple[Problem, Parents, float]:
    """The last completed problem, the network found, and its score on the observed cells."""
    records = _in_memory(request.records)
    completions = Completions(records, request.random)

    def iterate(
        search: Callable[[Problem], Found], parents: Parents, most: int
    ) -> tuple[Problem, Parents, float]:
        for _ in range(most):
            layout = outline(records.table.variables, parents)
            for _ in range(_SWEEPS):
                if not request.deadline.passed():
                    completions.sweep(layout)
            problem = request.problem(completions.records, parents)
            parents = search(problem).parents
            if parents == problem.start or request.deadline.passed():
                break
        return problem, parents, network_score(records, parents, request.rule, request.limits)

    climbed = iterate(hill_climb, request.start, _CLIMBS)
    ends = [climbed]
    if method is not hill_climb and not request.deadline.passed():
        ends.append(iterate(method, climbed[1], _SEARCHES))
    problem, parents, score = max(ends, key=lambda end: end[2] + log_prior(request, end[1]))
    if records is not request.records:
        score = network_score(request.records, parents, request.rule, request.limits)
    return problem, parents, score


def _in_memory(records: Records) -> Records:
    """Completions change at every sweep, so they cannot stay in parts as counts can."""
    table = records.labelled
    if isinstance(table, Table):
        return records
    row_bytes = len(table.names) + 8 * len(table.continuous)
    sample = table.sample(GATHERED_CELLS // (2 * row_bytes), seed=0)
    if sample.row_count < table.row_count:
        warn(
            f"The table has gaps, so the structure is searched on a random {sample.row_count:,} of "
            f"its {table.row_count:,} rows. The score and the fitted tables use them all."
        )
    return replace(records, labelled=sample)
