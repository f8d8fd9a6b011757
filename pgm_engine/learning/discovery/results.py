"""From a search's numbered graph to the result that users read."""

from __future__ import annotations

from collections.abc import Sequence

import networkx as nx

from pgm_engine.graph.dag import Dag
from pgm_engine.learning.discovery.constraints import Parents
from pgm_engine.learning.discovery.problem import Found, Problem
from pgm_engine.learning.discovery.request import Request
from pgm_engine.plot.drawn_graph import DrawnGraph
from pgm_engine.results.search import ArcReason, SearchResult, equivalence_class

# Networks that version 0.1.0 learned and pickled look for this name, and `SearchResult`, here.
_Reason = ArcReason


def named_graph(names: Sequence[str], parents: Parents) -> nx.DiGraph:
    graph = DrawnGraph()
    graph.add_nodes_from(names)
    graph.add_edges_from(Dag(names, parents).arcs())
    return graph


def log_prior(request: Request, parents: Parents) -> float:
    odds = request.prior_odds
    return float(sum(odds[child, one] for child, family in enumerate(parents) for one in family))


def interventions(request: Request) -> tuple[tuple[str, ...], ...]:
    names, experiments = request.table.names, dict.fromkeys(request.records.targets)
    return tuple(tuple(names[at] for at in targets) for targets in experiments if targets)


def describe(request: Request, problem: Problem, found: Found, score: float) -> SearchResult:
    graph, experiments = named_graph(request.table.names, found.parents), interventions(request)
    reasons = _reasons(request, problem, found.parents, equivalence_class(graph, experiments))
    return SearchResult(
        graph=graph,
        score=score,
        score_name=request.rule.name,
        log_prior=log_prior(request, found.parents),
        is_optimal=found.is_optimal,
        timed_out=request.deadline.was_reached,
        left_out=dict(request.table.left_out),
        _reasons=sorted(reasons, key=lambda arc: -arc.gain),
        interventions=experiments,
    )


def _reasons(
    request: Request, problem: Problem, parents: Parents, pattern: nx.DiGraph
) -> list[ArcReason]:
    names, constraints, prior = request.table.names, request.constraints, request.edge_prior
    arcs = [(parent, child) for child, family in enumerate(parents) for parent in family]
    without = [(child, tuple(p for p in parents[child] if p != gone)) for gone, child in arcs]
    scores = problem.scorer.own([*enumerate(parents), *without]).tolist()
    prior_odds, reasons = request.prior_odds, []
    for (parent, child), reduced in zip(arcs, scores[len(names) :], strict=True):
        by_data = "open" if pattern.has_edge(names[child], names[parent]) else "data"
        reasons.append(
            ArcReason(
                parent=names[parent],
                child=names[child],
                required=bool(constraints.required[child, parent]),
                gain=scores[child] - reduced - float(prior_odds[child, parent]),
                prior=float(request.log_odds[child, parent]),
                direction=by_data if constraints.allowed[parent, child] else "constraints",
                rules=() if prior is None else tuple(prior.rules_for(names[parent], names[child])),
            )
        )
    return reasons
