"""Markov chains over DAGs, whose long-run shares are the posterior exp(score + log prior)."""

from __future__ import annotations

import functools
import itertools
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from pgm_engine.jit import map_threads
from pgm_engine.learning.discovery.constraints import Parents, arc_matrix
from pgm_engine.learning.discovery.enumeration import fill, plan_all
from pgm_engine.learning.discovery.hill_climb import climb
from pgm_engine.learning.discovery.kernels.blocks import Steps, sample_blocks
from pgm_engine.learning.discovery.kernels.walks import Sets
from pgm_engine.learning.discovery.order_search import (
    Schedule,
    Walker,
    most_wanted,
    ordering_of,
    search_orders,
    walk_rounds,
    work_budget,
)
from pgm_engine.learning.discovery.pool import Pool
from pgm_engine.learning.discovery.problem import Problem
from pgm_engine.progress import progress_bar

BLOCK = 4
# A set that one of its subsets beats by this much has no weight that a sample could show.
_NEGLIGIBLE_LOSS = 25.0
_ENUMERATION_WORK = 3e8
_WARM_UP_ROUNDS = 8
_NEIGHBOUR_LOSS = 10.0
_SUPERSETS = 32
_LINKED_SHARE = 0.8
_STEPS_A_CALL = 2_000


class Draws(NamedTuple):
    """`entries[chain, sample, variable]` indexes the pool. `is_complete`: no set was left out."""

    pool: Pool
    entries: np.ndarray
    is_complete: bool


@functools.cache
def block_patterns(width: int) -> np.ndarray:
    """Every DAG on `width` nodes, as a mask of parents for each node."""

    def is_acyclic(masks: tuple[int, ...]) -> bool:
        placed = 0
        for _ in masks:
            placed = sum(1 << node for node, mask in enumerate(masks) if not mask & ~placed)
        return placed == 2**width - 1

    choices = [[mask for mask in range(2**width) if not mask >> v & 1] for v in range(width)]
    return np.array([*filter(is_acyclic, itertools.product(*choices))], np.int64)


class _Chains:
    """Blocks favour variables that are linked in a guide network.

    The guide is fixed before any sample is kept, so the choice of block biases nothing.
    """

    def __init__(self, problem: Problem, guide: Parents, count: int) -> None:
        self._size = problem.size
        self._randoms = problem.random.spawn(count)
        arcs = arc_matrix(guide)
        links = arcs | arcs.T | (arcs.T.astype(np.float32) @ arcs.astype(np.float32) > 0)
        np.fill_diagonal(links, ~(arcs | arcs.T).any(axis=1))
        owners, self._linked = np.nonzero(links)
        self._link_starts = np.searchsorted(owners, np.arange(self._size + 1))
        self.interval = max(2, self._size // 2)

    def _blocks(self, random: np.random.Generator, steps: int) -> np.ndarray:
        blocks = random.integers(self._size, size=(steps, min(BLOCK, self._size)))
        for at in range(1, blocks.shape[1]):
            anchors = blocks[np.arange(steps), random.integers(at, size=steps)]
            picks = random.integers(self._link_starts[anchors], self._link_starts[anchors + 1])
            follows = random.random(steps) < _LINKED_SHARE
            blocks[follows, at] = self._linked[picks[follows]]
            while (clash := (blocks[:, :at] == blocks[:, at, None]).any(axis=1)).any():
                blocks[clash, at] = random.integers(self._size, size=int(clash.sum()))
        return blocks

    def advance(self, sets: Sets, states: np.ndarray, samples: int) -> np.ndarray:
        """Move each chain's state on, and return its samples."""

        def run(chain: int) -> np.ndarray:
            random = self._randoms[chain]
            blocks = self._blocks(random, samples * self.interval)
            uniforms = random.random((len(blocks), blocks.shape[1] + 1))
            out = np.empty((samples, self._size), np.int32)
            steps = Steps(blocks, uniforms, block_patterns(blocks.shape[1]))
            sample_blocks(sets, states[chain], steps, out)
            return out

        return np.stack(list(map_threads(run, range(len(states)))))


def _run(
    problem: Problem, chains: _Chains, sets: Sets, states: np.ndarray, samples: int, title: str
) -> np.ndarray:
    """As `advance`, until time is up. The states themselves stand in if there is no time at all."""
    parts, step = [], max(1, _STEPS_A_CALL // chains.interval)
    with progress_bar(title, samples, "sample") as bar:
        for start in range(0, samples, step):
            if problem.deadline.passed():
                break
            parts.append(chains.advance(sets, states, min(step, samples - start)))
            bar.update(parts[-1].shape[1])
    return np.concatenate(parts, axis=1) if parts else states[:, None]


def _starts(problem: Problem, pool: Pool, count: int, grow: bool) -> np.ndarray:
    """Each chain's first state: where a search from its own random ordering ends."""
    empty, work = problem.constraints.required_parents, work_budget(problem) / _WARM_UP_ROUNDS
    walkers = [Walker.at(ordering_of(problem, empty)) for _ in range(count)]
    # Few variables have few orderings, and so small a walk need not wait for the compiler.
    schedule = Schedule(_WARM_UP_ROUNDS, min(work / 2, problem.size**5 / 2), work if grow else 0)
    deque(walk_rounds(problem, pool, walkers, schedule), maxlen=0)
    return np.stack([walker.chosen for walker in walkers])


def _rescue(pool: Pool, states: np.ndarray, visited: np.ndarray) -> None:
    """Move any chain that is stuck far below the best, where there is no mass, to join it."""
    means = pool.scores[visited].sum(axis=2).mean(axis=1)
    is_stuck = means < means.max() - _NEGLIGIBLE_LOSS - 3 * math.sqrt(states.shape[1])
    states[is_stuck] = states[means.argmax()]


def draw(problem: Problem, count: int, samples: int) -> Draws:
    """Warm up `count` chains and sample from them.

    If the parent sets are too many to score, the warm-up adds the neighbours of those that the
    chains visit, and the chains then keep to that pool.
    """
    pool, guide = Pool(problem), climb(problem, problem.start, problem.tabu)
    plans = plan_all(problem, _NEGLIGIBLE_LOSS, problem.effort * _ENUMERATION_WORK)
    is_complete = plans is not None and fill(pool, plans)
    if not is_complete:
        guide = search_orders(problem, pool, guide)
        pool.include(guide)
    chains, states = _Chains(problem, guide, count), _starts(problem, pool, count, not is_complete)
    pool.is_expanded[:] = False  # Searches keep only the neighbours that gain.
    sets, length = pool.sets(), math.ceil(samples / (2 * _WARM_UP_ROUNDS))
    for _ in range(_WARM_UP_ROUNDS):
        visited = _run(problem, chains, sets, states, length, "Warming up")
        _rescue(pool, states, visited)
        if not is_complete and not problem.deadline.passed():
            keys = pool.keys[states]
            wanted = most_wanted(pool, np.bincount(visited.ravel(), minlength=len(pool)))
            pool.expand(wanted, -_NEIGHBOUR_LOSS, _SUPERSETS, work_budget(problem))
            sets, states = pool.sets(), pool.find(keys)
    return Draws(pool, _run(problem, chains, sets, states, samples, "Sampling"), is_complete)
