"""Rows of zeros, which other tools write where the parents' states cannot occur together."""

from __future__ import annotations

import numpy as np

from pgm_engine.model.definitions import Counts, Table
from pgm_engine.model.model import Model
from pgm_engine.model.variable import Variable


def may_occur(model: Model, variables: tuple[Variable, ...]) -> np.ndarray:
    """For each combination of states, whether the variables' own tables allow it."""
    several = [variable for variable in variables if len(variable.states) > 1]
    codes = dict(zip(several, np.ix_(*(range(len(v.states)) for v in several)), strict=True))
    allowed = np.ones([len(variable.states) for variable in several], bool)
    for node in (model.node(variable.name) for variable in several):
        if isinstance(node.definition, Table | Counts):
            members = [v for v in (*node.parents, node.variable) if len(v.states) > 1]
            cube = node.table.reshape([len(member.states) for member in members])
            others = tuple(axis for axis, member in enumerate(members) if member not in codes)
            is_possible = np.asarray(cube.any(axis=others))
            allowed &= is_possible[tuple(codes[member] for member in members if member in codes)]
    return allowed.ravel()
