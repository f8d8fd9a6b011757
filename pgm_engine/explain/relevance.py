"""Which findings bear on a target, and which of them can be explained apart from each other.

Both are questions about the moral graph of the ancestors of the target and the findings, in which
each variable and its parents are all joined to each other.
"""

from __future__ import annotations

from collections.abc import Iterable

from pgm_engine.graph.dag import Dag, closure


def relevant(
    dag: Dag, targets: set[int], observed: set[int], weighed: Iterable[int] = ()
) -> set[int]:
    """The variables whose tables or findings can move the targets. `weighed` have soft evidence.

    The other findings are d-separated, and can be dropped together without changing the posterior.
    """
    return _joined(dag.moral([*targets, *observed, *weighed]), targets, observed)


def independent_groups(dag: Dag, target: int, observed: set[int]) -> list[tuple[int, ...]]:
    """The findings in sorted groups, which are independent of each other given the target."""
    moral = dag.moral(observed | {target})
    groups, placed = [], set[int]()
    for finding in sorted(observed):
        if finding not in placed:
            group = observed & _joined(moral, {finding}, stops={target})
            groups.append(tuple(sorted(group)))
            placed |= group
    return groups


def _joined(moral: dict[int, list[int]], start: set[int], stops: set[int]) -> set[int]:
    """What a walk reaches, if it may end at `stops` but not pass them."""
    return {member for hub in closure(start, moral, stops) if hub < 0 for member in moral[hub]}
