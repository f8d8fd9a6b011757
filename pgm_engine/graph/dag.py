"""A directed acyclic graph as lists of integers, from any form in which users hold one."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from pgm_engine.errors import DataError, NetworkError, UnknownNameError, listing, suggestion
from pgm_engine.model.holder import Network, advice_for
from pgm_engine.model.labels import is_missing
from pgm_engine.model.markov import MarkovModel
from pgm_engine.model.model import Model, Variables, parents_first

if TYPE_CHECKING:
    import networkx as nx


class HasGraph:
    """A result that stands for its graph wherever a graph is wanted."""

    graph: nx.DiGraph


GraphLike: TypeAlias = "nx.DiGraph | Network[Any] | HasGraph | Iterable[Arc] | Variables | Dag"
Name: TypeAlias = Any
"""A variable's name, or any node of a networkx graph."""
Names: TypeAlias = "Name | Iterable[Name]"
Arc: TypeAlias = tuple[Name, Name]


class Dag:
    """Nodes numbered in the user's order. Never changed once made.

    A Markov network's graph `is_undirected`, and has each of its links both ways.
    """

    def __init__(
        self, names: Sequence[Name], parents: Sequence[Sequence[int]], is_undirected: bool = False
    ) -> None:
        self.is_undirected = is_undirected
        self.names = names
        self.numbers = {name: number for number, name in enumerate(names)}
        self.parents = parents
        self.children: list[list[int]] = [[] for _ in names]
        for child, family in enumerate(parents):
            for parent in family:
                self.children[parent].append(child)

    @cached_property
    def topological_order(self) -> tuple[int, ...]:
        return parents_first(self.parents, self.names)

    def arcs(self) -> list[Arc]:
        """The arcs by name, in the order of their children."""
        pairs = zip(self.names, self.parents, strict=True)
        return [(self.names[parent], child) for child, family in pairs for parent in family]

    def links(self) -> dict[tuple[int, int], bool]:
        """Whether each arc is directed. One that runs both ways is not, and is listed once."""
        arcs = [(parent, child) for child, family in enumerate(self.parents) for parent in family]
        backwards = {(head, tail) for tail, head in arcs if tail != head}
        return {
            arc: arc not in backwards for arc in arcs if arc not in backwards or arc[0] < arc[1]
        }

    def number(self, name: Name) -> int:
        """The position of a node, or an error that lists the names."""
        try:
            return self.numbers[name]
        except (KeyError, TypeError):
            hint = suggestion(name, (known for known in self.names if isinstance(known, str)))
            raise UnknownNameError(
                f"Unknown variable {name!r}.{hint} The choices are {listing(self.names)}."
            ) from None

    def select(self, names: Names) -> set[int]:
        """The positions of one node or several. A string is one name; evidence gives its keys."""
        if type(names) in (list, set):
            try:
                return set(map(self.numbers.__getitem__, names))
            except (KeyError, TypeError):
                pass  # the general way names the culprit
        elif self._holds(names):
            return {self.numbers[names]}
        if names is None:
            return set()
        if isinstance(names, Mapping):
            names = _observed_keys(names)
        elif isinstance(names, str | bytes) or not isinstance(names, Iterable):
            names = [names]
        return {self.number(name) for name in names}

    def named(self, numbers: Iterable[int]) -> tuple[Name, ...]:
        """Names in the graph's order, which does not depend on hashing."""
        return tuple(self.names[number] for number in sorted(numbers))

    def with_ancestors(self, numbers: Iterable[int]) -> set[int]:
        return closure(numbers, self.parents)

    def with_descendants(self, numbers: Iterable[int]) -> set[int]:
        return closure(numbers, self.children)

    def moral(self, numbers: Iterable[int]) -> dict[int, list[int]]:
        """The neighbours in the moral graph of these nodes and their ancestors.

        Each family is joined through a hub, numbered `~child`, to keep the size linear.
        """
        ancestry = self.with_ancestors(numbers)
        links: dict[int, list[int]] = {node: [] for node in ancestry}
        for child in ancestry:
            links[~child] = [child, *self.parents[child]]
            for member in links[~child]:
                links[member].append(~child)
        return links

    def _holds(self, name: object) -> bool:
        try:
            return name in self.numbers
        except TypeError:
            return False


def as_dag(graph: GraphLike, *, or_undirected: bool = False) -> Dag:
    """Number a user's graph, and check that it has no cycle."""
    dag = numbered(graph)
    if dag.is_undirected:
        if or_undirected:
            return dag
        raise NetworkError("This needs arcs with directions, and a Markov network has none.")
    dag.topological_order  # noqa: B018
    return dag


def numbered(graph: GraphLike) -> Dag:
    """As `as_dag` but unchecked, so that a CPDAG can be drawn."""
    model = graph.model if isinstance(graph, Network) else graph
    if isinstance(model, Variables):
        return model.derived.get("dag") or model.derived.setdefault("dag", _model_dag(model))
    if isinstance(graph, Dag):
        return graph
    return _networkx_dag(graph.graph if isinstance(graph, HasGraph) else graph)


def _model_dag(model: Variables) -> Dag:
    if isinstance(model, Model):
        return Dag(model.names, model.parents)
    if not isinstance(model, MarkovModel):
        raise NetworkError("A network over time has no single graph. Ask this of unroll(steps).")
    neighbours: list[set[int]] = [set() for _ in model.names]
    for scope in model.scopes:
        for member in scope:
            neighbours[member].update(scope)
    return Dag(model.names, [sorted(near - {at}) for at, near in enumerate(neighbours)], True)


def _networkx_dag(graph: Any) -> Dag:
    import networkx as nx

    is_list = isinstance(graph, Iterable) and not isinstance(graph, str | Mapping | nx.Graph)
    arcs: list[Any] = list(graph) if is_list else [None]
    if all(isinstance(arc, tuple | list) and len(arc) == 2 for arc in arcs):
        graph = nx.DiGraph(map(tuple, arcs))
    if not isinstance(graph, nx.DiGraph):
        raise NetworkError(
            "Expected a network, a search result, a networkx.DiGraph or a list of "
            f"(parent, child) pairs, not {type(graph).__name__}.{advice_for(graph)}"
        )
    names = tuple(graph)
    numbers = {name: number for number, name in enumerate(names)}
    return Dag(names, [[numbers[parent] for parent in graph.predecessors(name)] for name in names])


def _observed_keys(evidence: Mapping[Hashable, object]) -> list[Hashable]:
    for name, value in evidence.items():
        if isinstance(value, Collection) and not isinstance(value, str) and len(value) != 1:
            raise DataError(
                f"{name!r} is not known to be in one state, so it cannot be treated as given."
            )
    return [name for name, value in evidence.items() if not is_missing(value)]


def closure(
    start: Iterable[int],
    neighbours: Sequence[Iterable[int]] | Mapping[int, Iterable[int]],
    walls: Collection[int] = (),
) -> set[int]:
    """The nodes at the start, and all that they lead to without entering a wall."""
    found = set(start)
    pending = list(found)
    while pending:
        for neighbour in neighbours[pending.pop()]:
            if neighbour not in found and neighbour not in walls:
                found.add(neighbour)
                pending.append(neighbour)
    return found
