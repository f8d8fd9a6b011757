"""A user's options, checked and joined with the data."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgm_engine.data.columns import Columns
from pgm_engine.data.parts import as_frames
from pgm_engine.data.table import AnyTable
from pgm_engine.errors import DataError, LimitError, UnknownNameError, unknown_name
from pgm_engine.learning.discovery.constraints import (
    Constraints,
    Numbering,
    Parents,
    advised_start,
    checked_start,
    resolve,
)
from pgm_engine.learning.discovery.problem import Deadline, Problem
from pgm_engine.learning.discovery.score_rules import ScoreRule
from pgm_engine.learning.discovery.scores import Scorer
from pgm_engine.learning.discovery.sources import Source
from pgm_engine.learning.options import SEARCH_DEFAULTS
from pgm_engine.learning.parameters.estimation import Limits
from pgm_engine.learning.records import Records, read_records
from pgm_engine.model.arguments import as_list, checked_seed, real_number, whole_number
from pgm_engine.model.variable import Variable
from pgm_engine.rules.prior import EdgePrior

MAX_VARIABLES = 5_000
MAX_LOG_ODDS = 1e6
# No search or sampler has a use for a parent that loses more than this.
_HOPELESS_LOSS = 50.0
_FEW_CONTINUOUS = 16


@dataclass(frozen=True)
class Request:
    """`log_odds`, indexed [child, parent], is from `edge_prior`. Each arc between two continuous
    variables costs `arc_cost` besides.
    """

    records: Records
    rule: ScoreRule
    constraints: Constraints
    start: Parents
    edge_prior: EdgePrior | None
    log_odds: np.ndarray
    arc_cost: float
    limits: Limits
    deadline: Deadline
    random: np.random.Generator
    effort: float
    tabu: int
    alpha: float

    @property
    def table(self) -> AnyTable:
        return self.records.table

    @property
    def prior_odds(self) -> np.ndarray:
        """The whole prior over arcs."""
        is_continuous = np.array(self.table.sizes) == 0
        is_charged = np.outer(is_continuous, is_continuous) & ~np.eye(
            len(is_continuous), dtype=bool
        )
        return self.log_odds - self.arc_cost * is_charged

    def problem(self, complete: Records, start: Parents) -> Problem:
        """The search problem on rows without gaps."""
        margin = _HOPELESS_LOSS + float(np.maximum(self.log_odds, 0).sum(axis=1).max())
        source, limits = Source(complete, self.rule, margin), self.constraints
        scorer = Scorer(source, limits.allowed, limits.max_parents, self.prior_odds)
        if complete.table.continuous and scorer.own([*enumerate(start)]).min() == -math.inf:
            raise DataError("The data has too few rows for the required or starting arcs.")
        return Problem(scorer, limits, start, self.deadline, self.random, self.effort, self.tabu)


def make_request(
    data: Any,
    options: Mapping[str, Any],
    known: Iterable[Variable] = (),
    pinned: Mapping[str, Sequence[str]] | None = None,
) -> Request:
    """From `SearchOptions`, and raw rows or a table that is encoded already.

    `known` is as in `prepare_any`, and `pinned` as in `resolve`.
    """
    options = {**SEARCH_DEFAULTS, **options}
    deadline, effort = Deadline(options.get("time_limit")), options.get("effort")
    rule = ScoreRule(options["score"], options.get("ess"), options.get("penalty"))
    if isinstance(data, AnyTable):
        records, columns = Records(data.kept()), set(data.names)
    else:
        chosen = options.get("columns")
        names = None if chosen is None else dict.fromkeys(map(str, as_list(chosen)))
        records = read_records(data, names, known, options, keep=True)
        columns = set(Columns(as_frames(data).head).names)
    table, prior = records.table, options.get("edge_prior")
    _check_size(table)
    rule.check_suits(table)
    numbering = Numbering(table.names, table.left_out)
    constraints = resolve(numbering, options, table.continuous, pinned)
    log_odds = _log_odds(numbering, prior, columns)
    alpha = options.get("alpha")
    return Request(
        records=records,
        rule=rule,
        constraints=constraints,
        start=_start(numbering, constraints, options),
        edge_prior=prior,
        log_odds=log_odds,
        arc_cost=_arc_cost(rule, len(table.continuous)),
        limits=Limits.of(options),
        deadline=deadline,
        random=np.random.default_rng(checked_seed(options["seed"])),
        effort=1.0 if effort is None else real_number("effort", effort, above=0, most=1e6),
        tabu=whole_number("tabu", options["tabu"], 0, 10_000),
        alpha=0.01 if alpha is None else real_number("alpha", alpha, above=0, below=1),
    )


def _check_size(table: AnyTable) -> None:
    if not table.total_weight > 0:
        raise DataError("The data has no rows, or none with a weight above zero.")
    if (count := len(table.names)) > MAX_VARIABLES:
        raise LimitError(
            f"The data has {count:,} variables; a search takes at most {MAX_VARIABLES:,}. Choose "
            "some with columns=."
        )


def _arc_cost(rule: ScoreRule, continuous: int) -> float:
    """An arc between continuous variables has a single parameter, so BIC lets many in by chance.

    Odds that fall with the number of variables, as in the extended BIC, keep those few.
    """
    if rule.name != "bic" or rule.penalty is not None or continuous <= _FEW_CONTINUOUS:
        return 0.0
    return math.log1p(continuous - _FEW_CONTINUOUS)


def _log_odds(numbering: Numbering, prior: EdgePrior | None, columns: set[str]) -> np.ndarray:
    """Indexed [child, parent]. A prior may speak of columns that are not searched."""
    matrix = np.zeros((len(numbering.names),) * 2)
    if prior is None:
        return matrix
    if not isinstance(prior, EdgePrior):
        raise DataError(f"edge_prior must come from rule_prior(), not be a {type(prior).__name__}.")
    for (parent, child), odds in prior.log_odds.items():
        for name in (parent, child):
            if str(name) not in columns:
                raise UnknownNameError(
                    f"In edge_prior: {unknown_name('variable', name, numbering.names)} To search "
                    "only some of its columns, give the whole table and columns=."
                )
        if not abs(odds) <= MAX_LOG_ODDS:
            raise DataError(
                f"edge_prior gives {parent} -> {child} the log odds {odds}. For certainty, use "
                "required= or forbidden=."
            )
        if parent in numbering and child in numbering and parent != child:
            parent_number, child_number = numbering.pair((parent, child), "edge_prior")
            matrix[child_number, parent_number] = odds
    return matrix


def _start(numbering: Numbering, constraints: Constraints, options: Mapping[str, Any]) -> Parents:
    if options.get("start") is not None:
        return checked_start(numbering, constraints, options["start"])
    prior = options.get("edge_prior")
    advice = [] if prior is None else prior.prototype.edges()
    known = (arc for arc in advice if arc[0] in numbering and arc[1] in numbering)
    return advised_start(constraints, (numbering.pair(arc, "edge_prior") for arc in known))
