"""A growing pool of scored parent sets, from which searches over orderings choose."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pgm_engine.learning.discovery.constraints import Parents
from pgm_engine.learning.discovery.kernels.walks import Sets
from pgm_engine.learning.discovery.problem import Problem
from pgm_engine.learning.discovery.scores import Family, family_array


def family_keys(families: np.ndarray, size: int) -> np.ndarray:
    """A 63-bit hash of each family that ignores the order of its parents.

    Keys combine fixed random numbers by exclusive or, which switches a parent on or off.
    """
    as_child, as_parent = hash_terms(size)
    return as_child[families[:, 0]] ^ np.bitwise_xor.reduce(as_parent[families[:, 1:]], axis=1)


def hash_terms(size: int) -> tuple[np.ndarray, np.ndarray]:
    """What each variable adds to a key as child and as parent. The padding, -1, adds nothing."""
    terms = np.random.default_rng(0).integers(0, 2**63, (2, size + 1))
    terms[:, -1] = 0
    return terms[0], terms[1]


def widened(families: np.ndarray, width: int) -> np.ndarray:
    wide = np.full((len(families), width), -1, np.int32)
    wide[:, : families.shape[1]] = families
    return wide


def with_parent(families: np.ndarray, extras: np.ndarray) -> np.ndarray:
    """Each family with one more parent."""
    grown = widened(families, families.shape[1] + 1)
    grown[np.arange(len(grown)), (families >= 0).sum(axis=1)] = extras
    return grown


class Pool:
    """Families in the form of `family_array`, by child and then best first.

    It always holds each child's required parents alone, so every ordering has a network.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.families = np.empty((0, 1), np.int32)
        self.scores = np.empty(0)
        self.is_expanded = np.empty(0, bool)
        self.keys = np.empty(0, np.int64)
        self.include(problem.constraints.required_parents)

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def starts(self) -> np.ndarray:
        return np.searchsorted(self.families[:, 0], np.arange(self._problem.size + 1))

    def family(self, entry: int) -> Family:
        child, *parents = self.families[entry].tolist()
        return child, tuple(sorted(parent for parent in parents if parent >= 0))

    def network(self, entries: Sequence[int] | np.ndarray) -> Parents:
        return [self.family(entry)[1] for entry in entries]

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The entries that have these keys."""
        order = np.argsort(self.keys)
        return order[np.searchsorted(self.keys, keys, sorter=order)]

    def include(self, parents: Parents) -> None:
        """Add the families of a network."""
        families = list(enumerate(parents))
        self.add([(family_array(families), self._problem.scorer.own(families))])

    def add(self, batches: Sequence[tuple[np.ndarray, np.ndarray]]) -> None:
        """Add (families, scores) pairs, but for families already here. Entries are renumbered."""
        parts = [self.families, *(families for families, _ in batches)]
        width = max(part.shape[1] for part in parts)
        families = np.concatenate([widened(part, width) for part in parts])
        scores = np.concatenate([self.scores, *(scores for _, scores in batches)])
        keys = np.append(self.keys, family_keys(families[len(self) :], self._problem.size))
        is_expanded = np.append(self.is_expanded, np.zeros(len(keys) - len(self), bool))
        kept = np.sort(np.unique(keys, return_index=True)[1])
        # Of sets that tie, the smaller comes first, so that no arc is there for nothing.
        cost = (families[kept] >= 0).sum(axis=1) * self._problem.scorer.tolerance - scores[kept]
        kept = kept[np.argsort(cost, kind="stable")]
        kept = kept[np.argsort(families[kept, 0].astype(np.int16), kind="stable")]
        families = families[kept]
        self.families = families[:, : int((families >= 0).any(axis=0).sum())]
        self.scores, self.keys, self.is_expanded = scores[kept], keys[kept], is_expanded[kept]

    def expand(self, entries: np.ndarray, least_gain: float, most: int, work: float) -> None:
        """Add the neighbours of some sets, in order, until `work` is done.

        They are the subsets with one parent fewer, and the `most` best supersets with one more
        that gain over `least_gain`.
        """
        problem, source = self._problem, self._problem.scorer.source
        batches, last_work, done = [], source.work + work, 0
        while done < len(entries) and source.work < last_work and not problem.deadline.passed():
            batch = entries[done : done + min(problem.batch_size, max(problem.size, 32))]
            batches += self._neighbours(batch, least_gain, most)
            self.is_expanded[batch] = True
            done += len(batch)
        self.add(batches)

    def _neighbours(
        self, entries: np.ndarray, least_gain: float, most: int
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        scores = self._problem.scorer.neighbours([self.family(entry) for entry in entries])
        families = self.families[entries]
        rows, places = np.nonzero(families >= 0)
        members = families[rows, places]
        is_free = (places > 0) & ~self._problem.constraints.required[families[rows, 0], members]
        smaller = families[rows[is_free]]
        smaller[np.arange(len(smaller)), places[is_free]] = -1
        smaller[:, 1:] = -np.sort(-smaller[:, 1:], axis=1)
        smaller_scores = scores[rows, members][is_free]
        scores[rows, members] = -np.inf
        floor = np.maximum(self.scores[entries] + least_gain, np.finfo(float).min)
        if most < scores.shape[1]:
            floor = np.maximum(floor, np.partition(scores, -most, axis=1)[:, -most])
        rows, extras = np.nonzero(scores >= floor[:, None])
        larger = with_parent(families[rows], extras)
        return [(smaller, smaller_scores), (larger, scores[rows, extras])]

    def sets(self) -> Sets:
        """The pool as kernels read it."""
        size = self._problem.size
        members = widened(self.families[:, 1:], self.families.shape[1])
        entries, places = np.nonzero(members >= 0)
        parents = members[entries, places]
        use_starts = np.zeros(size * size + 1, np.int32)
        pairs = parents * size + self.families[entries, 0]
        np.cumsum(np.bincount(pairs, minlength=size * size), out=use_starts[1:])
        uses = entries[np.argsort(parents.astype(np.int16), kind="stable")]
        earlier, tolerance = self._problem.constraints.earlier, self._problem.scorer.tolerance
        return Sets(self.starts, self.scores, members, use_starts, uses, earlier, tolerance)
