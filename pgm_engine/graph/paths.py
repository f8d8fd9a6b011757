"""The simple paths between two nodes, shortest first, along arcs in either direction."""

from __future__ import annotations

import heapq
from collections import deque
from collections.abc import Container, Iterator
from functools import cached_property
from typing import NamedTuple

from pgm_engine.graph.dag import Dag

Path = tuple[int, ...]
_Step = tuple[int, bool]
"""A node, and whether the trail entered it through an arrowhead."""


class _Part(NamedTuple):
    """The paths that follow `path` up to `fork`, and then go to none of `barred`.

    Until the best of them `is_found`, `length` and `path` are a bound that sorts before it.
    """

    length: int
    path: Path
    fork: int
    barred: Path
    is_found: bool


class Finder:
    """Yen's enumeration of simple paths, over a search that can be kept to open trails.

    networkx's cannot, and filtering its paths may discard exponentially many blocked ones first.
    """

    def __init__(self, dag: Dag, source: int, target: int, observed: set[int]) -> None:
        self.dag = dag
        self.source = source
        self.target = target
        self.observed = observed
        self.openers = _nearest_observed(dag, observed)

    def paths(self, only_open: bool) -> Iterator[Path]:
        """Each path found splits those that remain by the place where they first leave it.

        A part waits under a bound on its best path, and is searched only when that comes up.
        """
        queue = [_Part(0, (self.source,), 0, (), False)]
        while queue:
            _, path, fork, taken, is_found = heapq.heappop(queue)
            if is_found:
                yield path
                for part in self._parts_beside(path, fork, taken, only_open):
                    heapq.heappush(queue, part)
                continue
            start = path[: fork + 1]
            if rest := self._rest(self._step(start, fork), set(start), taken, only_open):
                heapq.heappush(queue, _Part(len(start + rest), start + rest, fork, taken, True))

    def _parts_beside(self, path: Path, fork: int, taken: Path, only_open: bool) -> Iterator[_Part]:
        used = set(path[:fork])
        for at in range(fork, len(path) - 1):
            used.add(path[at])
            barred = (*taken, path[at + 1]) if at == fork else (path[at + 1],)
            steps = self._steps_from(self._step(path, at), only_open)
            ways = [
                (self._distances[to], to) for to, _ in steps if not (to in used or to in barred)
            ]
            if ways:
                distance, node = min(ways)
                yield _Part(at + 2 + distance, (*path[: at + 1], node), at, barred, False)

    def _step(self, path: Path, at: int) -> _Step:
        return path[at], at > 0 and path[at - 1] in self.dag.parents[path[at]]

    @cached_property
    def _distances(self) -> dict[int, int]:
        """To the target, by any trail."""
        distances, reached = {self.target: 0}, [self.target]
        for node in reached:
            for other in (*self.dag.parents[node], *self.dag.children[node]):
                if other not in distances:
                    distances[other] = distances[node] + 1
                    reached.append(other)
        return distances

    def _rest(self, start: _Step, used: set[int], barred: Container[int], only_open: bool) -> Path:
        """The shortest way on from `start` that avoids `used` and does not begin with `barred`.

        It repeats no node, since cutting a loop out of an open walk leaves it open.
        """
        came_from: dict[_Step, _Step] = {}
        pending = deque([start])
        while pending:
            step = pending.popleft()
            for following in self._steps_from(step, only_open):
                node = following[0]
                if following in came_from or node in used or (step is start and node in barred):
                    continue
                came_from[following] = step
                if node == self.target:
                    return _traced(came_from, following)
                pending.append(following)
        return ()

    def _steps_from(self, step: _Step, only_open: bool) -> list[_Step]:
        node, entered = step
        may_fall = not only_open or node not in self.observed
        may_rise = node in self.openers if only_open and entered else may_fall
        rises = [(parent, False) for parent in self.dag.parents[node]] if may_rise else []
        return rises + ([(child, True) for child in self.dag.children[node]] if may_fall else [])


def _nearest_observed(dag: Dag, observed: set[int]) -> dict[int, int]:
    """For each observed node, itself; for each ancestor of one, its nearest observed descendant."""
    nearest = {node: node for node in sorted(observed)}
    pending = deque(nearest)
    while pending:
        node = pending.popleft()
        for parent in dag.parents[node]:
            if parent not in nearest:
                nearest[parent] = nearest[node]
                pending.append(parent)
    return nearest


def _traced(came_from: dict[_Step, _Step], step: _Step) -> Path:
    nodes = []
    while step in came_from:
        nodes.append(step[0])
        step = came_from[step]
    return tuple(reversed(nodes))
