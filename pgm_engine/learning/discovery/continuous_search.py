"""The search over orderings where all variables are continuous, so that scores are cheap."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from pgm_engine.jit import map_threads
from pgm_engine.learning.discovery.constraints import Parents
from pgm_engine.learning.discovery.hill_climb import climb
from pgm_engine.learning.discovery.kernels.growth import Growth, improve_growing
from pgm_engine.learning.discovery.kernels.regressions import FACTOR, Normals
from pgm_engine.learning.discovery.kernels.walks import CHOSEN, Sets
from pgm_engine.learning.discovery.order_search import Walker, ordering_of
from pgm_engine.learning.discovery.pool import family_keys, hash_terms, widened
from pgm_engine.learning.discovery.problem import Problem
from pgm_engine.learning.discovery.scores import family_array
from pgm_engine.progress import progress_bar

_WORK_A_PAIR = 2_000
_LEAST_WORK = 8_000_000
_MOST_PARTNERS = 200
_ROUNDS = 8
# Arcs for each variable, beyond which the rounds grow with the square of their number.
_SPARSE_ARCS = 1.7
_MOST_EXTENSION = 6
_LONGEST_WALK = 200_000_000
_MOST_KICKS = 4
_HEAT = 2.0
_PATIENCE = 12
# The climb at the end may add more.
_MOST_PARENTS = 31
_MOST_SETS = 2**19
_CACHED_GAINS = 2**22


class _Grower:
    """A walker with the sets that it has met. `work` is that of one walk."""

    def __init__(self, problem: Problem, order: np.ndarray, parents: Parents, work: float) -> None:
        self._problem, self._work, self.walker = problem, work, Walker.at(order)
        self._random = problem.random.spawn(1)[0]
        self._begin(parents)

    def _begin(self, parents: Parents) -> None:
        problem, limits, size = self._problem, self._problem.constraints, self._problem.size
        first = family_array([*enumerate(limits.required_parents), *enumerate(parents)])
        width = max(min(limits.max_parents, _MOST_PARENTS) + 1, first.shape[1])
        room = int(min(_MOST_SETS, 2**12 + self._work / 200)) + 200 * size
        members, unused = np.empty((room, width), np.int32), np.empty(0, np.int64)
        members[: len(first)] = widened(first[:, 1:], width)
        keys = np.empty(room, np.int64)
        keys[: len(first)] = family_keys(first, size)
        normals, groups = problem.scorer.source.ungrouped_normals()
        rows = min(room, _CACHED_GAINS // size)
        scores, tolerance = np.empty(room), problem.scorer.tolerance
        self._sets = Sets(unused, scores, members, unused, unused, limits.earlier, tolerance)
        self._growth = Growth(
            normals=normals,
            groups=groups,
            odds=np.where(limits.allowed & ~limits.required, problem.scorer.log_odds, -np.inf),
            terms=hash_terms(size)[1],
            keys=keys,
            slots=np.full(2 * room, -1, np.int32),
            used=np.array([len(first)]),
            gains=np.empty((rows, size), np.float32),
            owners=np.full(rows, -1, np.int32),
            work=np.empty((FACTOR + width) * size),
            patience=_PATIENCE * _arc_price(problem),
        )
        self.walker.states[:, CHOSEN] = size + np.arange(size)

    def network(self, state: int) -> Parents:
        members = self._sets.members[self.walker.states[state, CHOSEN]].tolist()
        return [tuple(sorted(parent for parent in row if parent >= 0)) for row in members]

    def walk(self, heat: float) -> None:
        if 2 * self._growth.used[0] > len(self._growth.keys):
            self._begin(self.network(0))
        seed = int(self._random.integers(1, 2**31 - 1))
        plan, states = (seed, int(self._work), _MOST_KICKS, float(heat)), self.walker.states
        self.walker.score = improve_growing(self._sets, self._growth, states, plan)


def _arc_price(problem: Problem) -> float:
    """About what an arc that explains nothing costs."""
    source = problem.scorer.source
    plain = max(source.parameter_cost, math.log(2 + source.total_weight) / 2)
    return plain - min(0.0, float(np.median(problem.scorer.log_odds)))


def _first_order(normals: Normals, earlier: np.ndarray) -> np.ndarray:
    """Next comes whichever variable those before it explain best, so that it finds its parents."""
    size, spreads = len(earlier), np.sqrt(np.maximum(normals.diagonals[0], normals.floors[0]))
    correlations = normals.matrices[: size**2].reshape(size, size) / spreads / spreads[:, None]
    factor, residuals, waiting = np.zeros((size, size)), np.ones(size), earlier.sum(axis=1)
    order, strongest = [], abs(correlations - np.eye(size)).max(axis=1)
    for place in range(size):
        chosen = int(np.where(waiting == 0, residuals if place else -strongest, np.inf).argmin())
        if residuals[chosen] > 1e-9:
            row = correlations[chosen] - factor[:place, chosen] @ factor[:place]
            factor[place] = row / math.sqrt(residuals[chosen])
            residuals -= factor[place] ** 2
        waiting -= earlier[:, chosen]
        waiting[chosen] = -1
        order.append(chosen)
    return np.array(order)


def search_continuous(problem: Problem) -> Parents:
    """Two walkers, of which one keeps to the starting graph at first, if there is one.

    A dense graph is harder to find, and gets more rounds. The search ends early once the walkers
    agree and a third of the rounds have passed without gain.
    """
    required, size = problem.constraints.required_parents, problem.size
    work = problem.effort * max(_LEAST_WORK, _WORK_A_PAIR * size * min(size, _MOST_PARTNERS))
    rounds = planned = max(_ROUNDS, math.ceil(work / _LONGEST_WALK))
    order = _first_order(problem.scorer.source.ungrouped_normals()[0], problem.constraints.earlier)
    other = order if problem.start == required else ordering_of(problem, problem.start)
    starts = (order, required), (other, problem.start)
    growers = [_Grower(problem, *start, work / rounds) for start in starts]
    best, best_score, tie = problem.start, -math.inf, size * problem.scorer.tolerance
    done = last_gain = 0
    with progress_bar("Searching orderings", unit="round") as bar:
        while done < rounds and not problem.deadline.passed():
            done += 1
            heat = _HEAT * _arc_price(problem) * (1 - done / rounds)
            list(map_threads(partial(_Grower.walk, heat=heat), growers))
            leader = max(growers, key=lambda grower: grower.walker.score)
            if leader.walker.score > best_score + tie:
                best, best_score, last_gain = leader.network(1), leader.walker.score, done
                density = sum(map(len, best)) / (_SPARSE_ARCS * size)
                rounds = max(done, round(planned * min(max(density, 1) ** 2, _MOST_EXTENSION)))
            is_agreed = all(grower.walker.score > best_score - tie for grower in growers)
            if is_agreed and 3 * (done - last_gain) >= rounds:
                break
            bar.update()
    return climb(problem, best, problem.tabu)
