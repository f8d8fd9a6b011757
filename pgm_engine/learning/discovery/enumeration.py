"""Every parent set of a variable that could matter, found one size at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pgm_engine.learning.discovery.kernels.moves import family_work
from pgm_engine.learning.discovery.pool import Pool, family_keys, hash_terms, with_parent
from pgm_engine.learning.discovery.problem import Problem
from pgm_engine.learning.discovery.scores import family_array
from pgm_engine.model.tables import MAX_TABLE_ENTRIES
from pgm_engine.progress import progress_bar

MAX_SETS_A_VARIABLE = 2**24
_WORK_A_SET = 300


class _Level(NamedTuple):
    """Sets of one size, sorted by key. `best` is the top score among each set and its subsets."""

    families: np.ndarray
    keys: np.ndarray
    best: np.ndarray


class Enumeration:
    """Keeps the sets that no subset beats by `margin` or more.

    No probability exceeds 1, so a set whose penalty alone is too large is dropped, unscored, with
    all its supersets. Densities have no such bound, nor BDeu and K2 a penalty: there, all sets are
    scored.
    """

    def __init__(self, problem: Problem, child: int, margin: float) -> None:
        constraints, scorer = problem.constraints, problem.scorer
        self._problem, self._child, self._margin = problem, child, margin
        self._sizes = scorer.source.sizes
        self._is_free = constraints.allowed[child] & ~constraints.required[child]
        self._required = tuple(np.flatnonzero(constraints.required[child]).tolist())
        self._room = min(constraints.max_parents - len(self._required), int(self._is_free.sum()))
        self._base_score = float(scorer.own([(child, self._required)])[0])
        self._best_prior = float(np.maximum(scorer.log_odds[child], 0).sum())
        if scorer.source.is_continuous[child]:
            self._best_prior = np.inf
        self._row_cost = scorer.source.parameter_cost * (self._sizes[child] - 1)
        self._parent_keys = hash_terms(problem.size)[1]

    def _may_matter(self, table_rows: np.ndarray | float, best: np.ndarray | float) -> np.ndarray:
        fits = table_rows * self._sizes[self._child] <= MAX_TABLE_ENTRIES
        return fits & (self._best_prior - self._row_cost * table_rows > best - self._margin)

    def planned_work(self) -> float:
        """An estimate from above, in the source's units; infinite if there are too many sets."""
        base_rows = float(np.prod(self._sizes[list(self._required)], dtype=float))
        shapes, total = Counter({(0, base_rows): 1}), 1
        for states in self._sizes[self._is_free].tolist():
            for (size, table_rows), count in list(shapes.items()):
                if size < self._room and self._may_matter(table_rows * states, self._base_score):
                    shapes[size + 1, table_rows * states] += count
                    total += count
            if total > MAX_SETS_A_VARIABLE:
                return np.inf
        source, states = self._problem.scorer.source, int(self._sizes[self._child])
        return sum(
            count * (family_work(table_rows * states, source.length) + _WORK_A_SET)
            for (_, table_rows), count in shapes.items()
        )

    def run(self) -> list[tuple[np.ndarray, np.ndarray]] | None:
        """The (families, scores) that are kept, or None if time runs out."""
        problem, kept = self._problem, []
        base = family_array([(self._child, self._required)])
        level = _Level(base, family_keys(base, problem.size), np.array([self._base_score]))
        for _ in range(self._room):
            parts = []
            for start in range(0, len(level.keys), problem.batch_size):
                if problem.deadline.passed():
                    return None
                part, scores = self._grow(level, slice(start, start + problem.batch_size))
                is_kept = scores > part.best - self._margin
                kept.append((part.families[is_kept], scores[is_kept]))
                parts.append(part._replace(best=np.maximum(part.best, scores)))
            families, keys, best = map(np.concatenate, zip(*parts, strict=True))
            if not len(keys):
                break
            order = np.argsort(keys)
            level = _Level(families[order], keys[order], best[order])
        return kept

    def _grow(self, level: _Level, part: slice) -> tuple[_Level, np.ndarray]:
        """The next sets, each with the best score of its proper subsets; and their own scores."""
        families, first_free = level.families[part], 1 + len(self._required)
        last = families[:, first_free:].max(axis=1, initial=-1)
        table_rows = self._sizes[families[:, 1:]].prod(axis=1, dtype=float)[:, None] * self._sizes
        extras = self._is_free & (np.arange(len(self._sizes)) > last[:, None])
        extras &= self._may_matter(table_rows, level.best[part, None])
        rows, added = np.nonzero(extras)
        keys, best = level.keys[part][rows] ^ self._parent_keys[added], level.best[part][rows]
        for members in families[rows, first_free:].T:
            subset_keys = keys ^ self._parent_keys[members]
            at = np.searchsorted(level.keys, subset_keys) % len(level.keys)
            # An absent subset was dropped, which drops its supersets too.
            best = np.maximum(best, np.where(level.keys[at] == subset_keys, level.best[at], np.inf))
        is_open = extras[rows, added] = self._may_matter(table_rows[rows, added], best)
        rows, added = rows[is_open], added[is_open]
        is_asked = extras.any(axis=1)
        scores = self._problem.scorer.batch(families[is_asked], extras[is_asked])
        grown = _Level(with_parent(families[rows], added), keys[is_open], best[is_open])
        return grown, scores[extras[is_asked]]


def plan_all(problem: Problem, margin: float, budget: float) -> list[Enumeration] | None:
    """An enumeration for every variable, or None if their work could pass the budget."""
    plans = []
    for child in range(problem.size):
        plans.append(Enumeration(problem, child, margin))
        budget -= plans[-1].planned_work()
        if not budget >= 0:
            return None
    return plans


def fill(pool: Pool, plans: Iterable[Enumeration]) -> bool:
    """Add the sets to a pool, and say whether there was time for them all."""
    plans, batches, finished = list(plans), [], 0
    with progress_bar("Scoring parent sets", len(plans), "variable") as bar:
        while finished < len(plans) and (kept := plans[finished].run()) is not None:
            batches += kept
            finished += 1
            bar.update()
    pool.add(batches)
    return finished == len(plans)
