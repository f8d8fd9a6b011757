"""Which findings bear on a target, and which of them can be explained apart from each other.

Both are questions about the moral graph of the ancestors of the target and the findings, in which
each variable and its parents are all joined to each other.
"""

from __future__ import annotations

from collections.abc import Container, Iterable

from pgm_engine.graph.dag import Dag


def relevant(
    dag: Dag, targets: set[int], observed: set[int], weighed: Iterable[int] = ()
) -> set[int]:
    """The variables whose tables or findings can move the targets. `weighed` have soft evidence.

    The other findings are d-separated, and can be dropped together without changing the posterior.
    """
    return _joined(dag, dag.with_ancestors([*targets, *observed, *weighed]), targets, observed)


def independent_groups(dag: Dag, target: int, observed: set[int]) -> list[tuple[int, ...]]:
    """The findings in sorted groups, which are independent of each other given the target."""
    ancestry = dag.with_ancestors(observed | {target})
    groups, placed = [], set[int]()
    for finding in sorted(observed):
        if finding not in placed:
            group = observed & _joined(dag, ancestry, {finding}, stops={target})
            groups.append(tuple(sorted(group)))
            placed |= group
    return groups


def _joined(dag: Dag, ancestry: set[int], start: set[int], stops: Container[int]) -> set[int]:
    """What a walk in the moral graph reaches, if it may end at `stops` but not pass them."""
    reached, pending, visited_families = set(start), list(start), set()
    while pending:
        node = pending.pop()
        for child in (node, *dag.children[node]):
            if child in ancestry and child not in visited_families:
                visited_families.add(child)
                new = {child, *dag.parents[child]} - reached
                reached |= new
                pending.extend(member for member in new if member not in stops)
    return reached
