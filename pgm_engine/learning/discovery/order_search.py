"""The default search: a hill climb, then local search over orderings.

Rounds alternate between searching orderings with the parent sets scored so far, and scoring the
neighbours of the sets that this search had most use for. So counting goes where it matters, and
comes in batches.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgm_engine.jit import map_threads
from pgm_engine.learning.discovery.constraints import Parents, ancestor_matrix, arc_matrix
from pgm_engine.learning.discovery.hill_climb import climb
from pgm_engine.learning.discovery.kernels.orders import improve_order
from pgm_engine.learning.discovery.kernels.walks import CHOSEN, ORDER, Sets
from pgm_engine.learning.discovery.pool import Pool
from pgm_engine.learning.discovery.problem import Problem
from pgm_engine.progress import progress_bar

WORK_A_PAIR = 100_000
"""The budget, in counted work (units of about a nanosecond) for each pair of variables."""

_LEAST_WORK = 40_000_000
# Beyond this many variables, the budget grows in proportion to their number.
_MOST_PARTNERS = 256
# Beyond this many rows, the budget for counting grows with them.
_ROWS_IN_BUDGET = 10_000
_ROUNDS = 24
_LONGEST_WALK = 200_000_000
_WALKERS = 2
_MOST_KICKS = 8
_SUPERSETS = 24
# Times the root of the rows: the most that a walker may lose in one kick. It cools to nothing.
_HEAT = 0.1
_MOST_SETS = 2_000_000


@dataclass
class Walker:
    """One line of search: the state that it is in, then the best that its last walk saw."""

    states: np.ndarray
    score: float = -math.inf

    @classmethod
    def at(cls, order: np.ndarray) -> Walker:
        states = np.zeros((2, 3, len(order)), np.int64)
        states[:, ORDER] = order
        return cls(states)

    @property
    def chosen(self) -> np.ndarray:
        return self.states[1, CHOSEN]


def ordering_of(problem: Problem, parents: Parents) -> np.ndarray:
    """A random ordering that agrees with a DAG and with the constraints."""
    ancestors = ancestor_matrix(arc_matrix(parents) | problem.constraints.earlier)
    return np.lexsort((problem.random.random(problem.size), ancestors.sum(axis=1)))


def _walk(
    problem: Problem, sets: Sets, walkers: list[Walker], work: float, heat: float
) -> np.ndarray:
    """Give each walker `work` to do, and return the demand for each set."""
    seeds = problem.random.integers(1, 2**31 - 1, len(walkers)).tolist()

    def run(index: int) -> np.ndarray:
        demand = np.zeros(len(sets.scores))
        plan = (seeds[index], int(work), _MOST_KICKS, float(heat))
        walkers[index].score = improve_order(sets, walkers[index].states, demand, plan)
        demand[walkers[index].chosen] = np.inf
        return demand

    return np.sum(list(map_threads(run, range(len(walkers)))), axis=0)


def most_wanted(pool: Pool, demand: np.ndarray) -> np.ndarray:
    """The sets in demand whose neighbours are not yet in the pool, the most wanted first."""
    wanted = np.flatnonzero((demand > 0) & ~pool.is_expanded)
    return wanted[np.argsort(-demand[wanted], kind="stable")]


def work_budget(problem: Problem) -> float:
    pairs = problem.size * min(problem.size, _MOST_PARTNERS)
    return problem.effort * max(_LEAST_WORK, WORK_A_PAIR * pairs)


class Schedule(NamedTuple):
    """In each round, the work of one walker and that of scoring further sets."""

    rounds: int
    walk_work: float
    counting_work: float


def walk_rounds(
    problem: Problem, pool: Pool, walkers: list[Walker], schedule: Schedule
) -> Iterator[None]:
    """Yields after each round's walks, while the pool still numbers sets as the walkers do."""
    sets, first_heat = pool.sets(), _HEAT * math.sqrt(problem.scorer.source.total_weight)
    for rounds_left in reversed(range(schedule.rounds)):
        is_late, heat = problem.deadline.passed(), first_heat * rounds_left / schedule.rounds
        demand = _walk(problem, sets, walkers, 0 if is_late else schedule.walk_work, heat)
        yield
        if is_late or not rounds_left:
            return
        wanted = most_wanted(pool, demand)
        if schedule.counting_work and len(wanted) and len(pool) < _MOST_SETS:
            pool.expand(wanted, problem.scorer.tolerance, _SUPERSETS, schedule.counting_work)
            sets = pool.sets()


def search_orders(problem: Problem, pool: Pool, best: Parents) -> Parents:
    """Improve on a network, filling the pool on the way.

    Half of the budget goes on walking, and half on counting. It ends early once the walkers agree
    and a third of the rounds have passed without gain.
    """
    half, tolerance = work_budget(problem) / 2, problem.scorer.tolerance
    rounds = max(_ROUNDS, math.ceil(half / (_WALKERS * _LONGEST_WALK)))
    counting = half / rounds * max(1, problem.scorer.source.length / _ROWS_IN_BUDGET)
    schedule = Schedule(rounds, half / (_WALKERS * rounds), counting)
    best_score, tie, idle = problem.total(best), problem.size * tolerance, 0
    pool.expand(np.arange(len(pool)), tolerance, _SUPERSETS, math.inf)
    pool.include(best)
    walkers = [Walker.at(ordering_of(problem, best)) for _ in range(_WALKERS)]
    with progress_bar("Searching orderings", rounds, "round") as bar:
        for _ in walk_rounds(problem, pool, walkers, schedule):
            leader, idle = max(walkers, key=lambda walker: walker.score), idle + 1
            if leader.score > best_score + tie:
                best, best_score, idle = pool.network(leader.chosen), leader.score, 0
            if 3 * idle >= rounds and all(walker.score > best_score - tie for walker in walkers):
                break
            bar.update()
    return climb(problem, best)
