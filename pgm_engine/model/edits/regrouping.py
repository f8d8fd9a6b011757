"""A definition after the states of its variable, or of a parent, have been regrouped.

`groups` lists, for each new state, the codes of the old states that it stands for: one to rename or
move a state, several to merge them, none to add one. Removing an arc merges all a parent's states,
and adding one copies the single state that an absent parent has.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pgm_engine.errors import EditWarning, NetworkError, warn
from pgm_engine.model.definitions import (
    Counts,
    Definition,
    Gate,
    LinearGaussian,
    Moments,
    NoisyMax,
    Ranked,
    Table,
    Utility,
)
from pgm_engine.model.family import Node

Groups = Sequence[Sequence[int]]
Joint = Callable[[Sequence[str]], np.ndarray]
"""The joint probabilities of some variables before the edit, with an axis for each."""


def announce(message: str) -> None:
    warn(message, EditWarning)


def with_own_states(node: Node, groups: Groups) -> Definition:
    """Merged states add up, and a new one has probability 0."""
    old = node.definition
    members = np.array([np.isin(range(len(node.variable.states)), group) for group in groups])
    new_codes = members.argmax(axis=0).tolist()
    if isinstance(old, Table):
        return Table(old.probabilities @ members.T)
    if isinstance(old, Counts):
        return Counts(old.counts @ members.T)
    if isinstance(old, Gate) and len(groups) == 2 and all(groups):
        return replace(old, effect=new_codes[old.effect])
    if isinstance(old, NoisyMax):
        levels = [new_codes[level] for level in old.levels]
        if levels == sorted(levels, key=levels.index):  # only neighbouring levels were merged
            added = [code for code, group in enumerate(groups) if not group]
            effects = tuple(effect @ members.T for effect in old.effects)
            return NoisyMax((*dict.fromkeys(levels), *added), effects, old.leak @ members.T)
    if isinstance(old, Gate | NoisyMax | Ranked):
        raise _needs_definition(node, "its new states")
    return old


def with_parent_states(node: Node, at: int, groups: Groups, joint: Joint) -> Definition:
    """The definition for the regrouped states of the parent in position `at`."""
    old, parent = node.definition, node.parents[at]
    if isinstance(old, NoisyMax):
        idle = np.eye(len(old.levels))[old.levels[0]]
        effect = _mixed(node, at, old.effects[at][None, :, None], groups, joint, idle)[0, :, 0]
        return replace(old, effects=(*old.effects[:at], effect, *old.effects[at + 1 :]))
    if isinstance(old, Gate):
        flags = [{code in old.active[at] for code in group} for group in groups]
        if {True, False} not in flags:
            active = tuple(code for code, flag in enumerate(flags) if True in flag)
            return replace(old, active=(*old.active[:at], active, *old.active[at + 1 :]))
    if isinstance(old, Gate | Ranked):
        raise _needs_definition(node, f"the new states of {parent.name!r}")

    before = math.prod(len(other.states) or 1 for other in node.parents[:at])
    after = math.prod(len(other.states) or 1 for other in node.parents[at + 1 :])

    def by_state(rows: np.ndarray) -> np.ndarray:
        return rows.reshape(before, len(parent.states), after, rows[0].size)

    def copied(rows: np.ndarray) -> np.ndarray:
        if not all(group and _agree(by_state(rows)[:, group]) for group in groups):
            raise NetworkError(
                f"{node.name!r} is {old.kind}, whose numbers cannot be averaged over the states of "
                f"{parent.name!r}, or guessed for a new one. Name the state whose numbers to use "
                "with like=, or define it anew with with_variable()."
            )
        return by_state(rows)[:, [group[0] for group in groups]]

    if isinstance(old, Table):
        uniform = np.full(len(node.variable.states), 1 / len(node.variable.states))
        return Table(_mixed(node, at, by_state(old.probabilities), groups, joint, uniform))
    if isinstance(old, Counts):
        uses = Counter(code for group in groups for code in group)
        shares = (
            by_state(old.counts)
            / np.array([uses[c] or 1 for c in range(len(parent.states))])[:, None, None]
        )
        if not all(group and _agree(by_state(node.table)[:, group]) for group in groups):
            announce(
                f"The counts of {node.name!r} were added up over the merged states of "
                f"{parent.name!r}."
                if all(groups)
                else f"{node.name!r} has no counts for a new state of {parent.name!r}, so is "
                f"uniform there."
            )
        return Counts(np.stack([shares[:, list(group)].sum(axis=1) for group in groups], axis=1))
    if isinstance(old, Utility):
        return Utility(copied(old.values))
    if isinstance(old, LinearGaussian):
        new = LinearGaussian(copied(old.intercepts), copied(old.slopes), copied(old.variances))
        if old.moments and sorted(map(list, groups)) == [[c] for c in range(len(parent.states))]:
            return replace(new, moments=Moments(*map(copied, old.moments)))
        return without_moments(node, new)
    return old


def without_moments(node: Node, new: LinearGaussian) -> LinearGaussian:
    if isinstance(node.definition, LinearGaussian) and node.definition.moments:
        announce(f"{node.name!r} no longer has the data behind it; fit it again before update().")
    return replace(new, moments=None)


def _mixed(
    node: Node, at: int, rows: np.ndarray, groups: Groups, joint: Joint, fresh: np.ndarray
) -> np.ndarray:
    """`rows` has the parent's states along axis 1. Merged ones weigh as often as they occur."""
    parent, result = node.parents[at].name, np.empty((len(rows), len(groups), *rows.shape[2:]))
    for code, group in enumerate(map(list, groups)):
        if not group:
            result[:, code] = fresh
            effect = (
                "has no effect on"
                if isinstance(node.definition, NoisyMax)
                else "gives a uniform row of"
            )
            announce(f"A new state of {parent!r} {effect} {node.name!r}. like= copies another's.")
        elif _agree(rows[:, group]):
            result[:, code] = rows[:, group[0]]
        else:
            names = [parent] if isinstance(node.definition, NoisyMax) else node.parent_names
            weights = joint(names).reshape(*rows.shape[:3], 1)[:, group]
            # Where the group cannot occur, no answer without interventions depends on its row.
            weights = np.where(weights.sum(axis=1, keepdims=True) > 0, weights, 1.0)
            result[:, code] = (weights * rows[:, group]).sum(axis=1) / weights.sum(axis=1)
            announce(
                f"The rows of {node.name!r} were averaged over states of {parent!r}, each weighted "
                "by its probability."
            )
    return result


def _agree(rows: np.ndarray) -> bool:
    return bool(np.allclose(rows, rows[:, :1], rtol=1e-14, atol=0))


def _needs_definition(node: Node, reason: str) -> NetworkError:
    return NetworkError(
        f"{node.name!r} is {node.definition.kind}, which does not carry over to {reason}. Give it "
        f"a table first, with with_cpt({node.name!r}, cpt({node.name!r})), or define it anew with "
        "with_variable()."
    )
