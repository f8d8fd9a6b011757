"""What a structure may be: users' constraints, checked against each other and numbered."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np

from pgm_engine.errors import ConstraintError, NetworkError, UnknownNameError, listing, unknown_name
from pgm_engine.graph.dag import HasGraph, numbered
from pgm_engine.model.arguments import as_list, whole_number
from pgm_engine.model.holder import Network
from pgm_engine.model.model import parents_first
from pgm_engine.model.variable import repeated

Parents = list[tuple[int, ...]]
"""A DAG: the sorted parents of each variable."""


@dataclass(frozen=True)
class Constraints:
    """Matrices are indexed [child, parent].

    `earlier[v, u]` says that the order, the tiers or the required arcs put u before v, directly or
    through others. No arc, and no chain of arcs, may then lead from v to u.
    """

    names: tuple[str, ...]
    allowed: np.ndarray
    required: np.ndarray
    earlier: np.ndarray
    max_parents: int

    @property
    def required_parents(self) -> Parents:
        return parents_of(self.required)

    @property
    def is_total_order(self) -> bool:
        """Whether every allowed arc points forwards, so that no choice can make a cycle."""
        return not (self.allowed & ~self.earlier).any()


def parents_of(arcs: np.ndarray) -> Parents:
    return [tuple(row.nonzero()[0].tolist()) for row in arcs]


def arc_matrix(parents: Parents) -> np.ndarray:
    arcs = np.zeros((len(parents), len(parents)), bool)
    children = [child for child, family in enumerate(parents) for _ in family]
    arcs[children, [parent for family in parents for parent in family]] = True
    return arcs


def ancestor_matrix(arcs: np.ndarray, names: Sequence[str] = ()) -> np.ndarray:
    """[v, u] says that a chain of arcs leads from u to v. `names` are for the error of a cycle."""
    parents = parents_of(arcs)
    ancestors = arcs.copy()
    for child in parents_first(parents, names):
        if parents[child]:
            ancestors[child] |= ancestors[list(parents[child])].any(axis=0)
    return ancestors


def join(ancestors: np.ndarray, parent: int, child: int) -> None:
    """Update an ancestor matrix for a new arc."""
    if not ancestors[child, parent]:
        below, above = ancestors[:, child].copy(), ancestors[parent].copy()
        below[child] = above[parent] = True
        ancestors[below] |= above


class Numbering:
    """Turns names into positions. `left_out` gives the reason why a column is no variable."""

    def __init__(self, names: Sequence[str], left_out: Mapping[str, str]) -> None:
        self.names = tuple(names)
        self._numbers = {name: number for number, name in enumerate(names)}
        self._left_out = left_out

    def __contains__(self, name: object) -> bool:
        return str(name) in self._numbers

    def number(self, name: object, option: str) -> int:
        text = str(name)
        if text in self._left_out:
            raise ConstraintError(
                f"{option} names the column {text!r}, which is left out: {self._left_out[text]}. "
                "To use it all the same, list it in columns= (--column)."
            )
        if text not in self._numbers:
            raise UnknownNameError(f"In {option}: {unknown_name('variable', name, self.names)}")
        return self._numbers[text]

    def pair(self, arc: Any, option: str) -> tuple[int, int]:
        is_pair = isinstance(arc, Sequence | np.ndarray) and not isinstance(arc, str)
        if not is_pair or len(arc) != 2:
            raise ConstraintError(
                f"{option} must be a list of (parent, child) pairs, but holds {arc!r}."
            )
        return self.number(arc[0], option), self.number(arc[1], option)

    def arcs(self, arcs: Any, option: str) -> np.ndarray:
        """The matrix of a list of (parent, child) pairs, a graph or a network."""
        matrix = np.zeros((len(self.names),) * 2, bool)
        for arc in arc_list(arcs, option):
            matrix[self.pair(arc, option)[::-1]] = True
        return matrix

    def arc_text(self, arcs: np.ndarray) -> str:
        """The first arc of a matrix."""
        child, parent = np.argwhere(arcs)[0]
        return f"{self.names[parent]} -> {self.names[child]}"

    def ancestors(self, arcs: np.ndarray, problem: str) -> np.ndarray:
        """`ancestor_matrix`, or an error that starts with `problem` and shows the cycle."""
        try:
            return ancestor_matrix(arcs, self.names)
        except NetworkError as error:
            raise ConstraintError(f"{problem}. {error}") from None


def arc_list(arcs: Any, option: str) -> Iterable[Any]:
    if not isinstance(arcs, nx.Graph | Network | HasGraph):
        return as_list(arcs)
    if (isinstance(arcs, nx.Graph) and not arcs.is_directed()) or numbered(arcs).is_undirected:
        raise ConstraintError(f"{option} must be a directed graph.")
    return numbered(arcs).arcs()


def _tier_matrix(numbering: Numbering, tiers: Any, option: str) -> np.ndarray:
    """[v, u] says that u is in an earlier tier than v. A tier is one name or several."""
    if isinstance(tiers, Set):
        raise ConstraintError(f"{option} must be a list: a set has no order.")
    if isinstance(tiers, str | Mapping):
        raise ConstraintError(f"{option} must be a list, causes first, not {tiers!r}.")
    groups = [as_list(tier) if option == "tiers" else [tier] for tier in as_list(tiers)]
    twice = repeated(str(name) for group in groups for name in group)
    if twice:
        raise ConstraintError(f"{option} lists {listing(twice)} more than once.")
    levels = np.full(len(numbering.names), np.nan)
    for level, group in enumerate(groups):
        levels[[numbering.number(name, option) for name in group]] = level
    return levels[:, None] > levels


def resolve(
    numbering: Numbering,
    options: Mapping[str, Any],
    continuous: Sequence[int] = (),
    pinned: Mapping[str, Sequence[str]] | None = None,
) -> Constraints:
    """From the options `order`, `tiers`, `required`, `forbidden` and `max_parents`.

    `continuous` variables have no discrete child. The `pinned` ones have exactly these parents.
    """
    required = numbering.arcs(options.get("required"), "required")
    forbidden = numbering.arcs(options.get("forbidden"), "forbidden")
    for child, parents in (pinned or {}).items():
        number = numbering.number(child, "fixed")
        own = np.isin(range(len(required)), [numbering.number(name, "fixed") for name in parents])
        if (required[number] & ~own | forbidden[number] & own).any():
            raise ConstraintError(
                f"{child!r} is fixed, so its parents must be [{listing(parents)}]."
            )
        required[number], forbidden[number] = own, ~own
    is_continuous = np.isin(range(len(required)), continuous)
    if (required & (impossible := ~is_continuous[:, None] & is_continuous)).any():
        raise ConstraintError(
            f"The required arc {numbering.arc_text(required & impossible)} leads from a continuous "
            "variable to a discrete one. Leave the parent out of continuous=, so that it is binned."
        )
    if (required & forbidden).any():
        arc = numbering.arc_text(required & forbidden)
        raise ConstraintError(f"The arc {arc} is both required and forbidden.")
    ranked = _tier_matrix(numbering, options.get("order"), "order")
    ranked |= _tier_matrix(numbering, options.get("tiers"), "tiers")
    numbering.ancestors(required, "The required arcs cannot all hold")
    if (required & ranked.T).any():
        arc = numbering.arc_text(required & ranked.T)
        raise ConstraintError(f"The required arc {arc} runs against the order or the tiers.")
    contradiction = "The order, tiers and required arcs contradict each other"
    earlier = numbering.ancestors(required | ranked, contradiction)
    allowed = ~(forbidden | impossible | earlier.T | np.eye(len(required), dtype=bool))
    limit = len(required) - 1
    if options.get("max_parents") is not None:
        limit = min(limit, whole_number("max_parents", options["max_parents"]))
    _check_limit(numbering, required, limit, "required parents")
    return Constraints(numbering.names, allowed, required, earlier, limit)


def _check_limit(numbering: Numbering, arcs: np.ndarray, limit: int, what: str) -> None:
    counts = arcs.sum(axis=1)
    if counts.max() > limit:
        name = numbering.names[counts.argmax()]
        raise ConstraintError(f"{name!r} has {counts.max()} {what}, but max_parents is {limit}.")


def checked_start(numbering: Numbering, constraints: Constraints, start: Any) -> Parents:
    """A user's starting graph, which gains the required arcs and must break no constraint."""
    arcs = numbering.arcs(start, "start")
    for name in numbered(start).names if isinstance(start, nx.Graph | Network | HasGraph) else ():
        numbering.number(name, "start")
    numbering.ancestors(arcs, "The starting graph is no DAG")
    if (arcs & ~constraints.allowed).any():
        raise ConstraintError(
            f"The starting graph has the arc {numbering.arc_text(arcs & ~constraints.allowed)}, "
            "which is not allowed, or runs against the order, the tiers or the required arcs."
        )
    contradiction = "The starting graph runs against the order, the tiers or the required arcs"
    numbering.ancestors(arcs | constraints.earlier, contradiction)
    arcs |= constraints.required
    _check_limit(numbering, arcs, constraints.max_parents, "parents in the starting graph")
    return parents_of(arcs)


def advised_start(constraints: Constraints, arcs: Iterable[tuple[int, int]]) -> Parents:
    """The required arcs, and each advised (parent, child) arc that fits, turned if need be."""
    chosen, ancestors = constraints.required.copy(), constraints.earlier.copy()
    for arc in arcs:
        for parent, child in (arc, arc[::-1]):
            if chosen[child, parent]:
                break
            has_room = chosen[child].sum() < constraints.max_parents
            if has_room and constraints.allowed[child, parent] and not ancestors[parent, child]:
                chosen[child, parent] = True
                join(ancestors, parent, child)
                break
    return parents_of(chosen)
