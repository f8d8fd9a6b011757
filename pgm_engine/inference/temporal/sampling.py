"""Random sequences, row by row in one call.

The discrete engine draws a variable for all rows at once, which would take a call for each step.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from pgm_engine.errors import LimitError
from pgm_engine.jit import kernel
from pgm_engine.model.dynamic import DynamicModel

MAX_CELLS = 2**30


def sample_table(model: DynamicModel, steps: int, sequences: int, seed: int | None) -> pd.DataFrame:
    model.require_numbers()
    if steps * sequences * len(model.names) > MAX_CELLS:
        raise LimitError(f"Steps times sequences times variables must be at most {MAX_CELLS:,}.")
    random, cells = np.random.default_rng(seed), np.empty((len(model.names), sequences * steps))
    for line, variable in zip(cells, model.variables, strict=True):
        (random.random if variable.states else random.standard_normal)(out=line)
    _draw(cells, steps, *_recipes(model, steps))
    place = {
        "sequence": np.arange(sequences).repeat(steps),
        "step": np.tile(np.arange(steps), sequences),
    }
    table: dict[str, Any] = {"_" * (name in model.numbers) + name: place[name] for name in place}
    for line, variable in zip(cells, model.variables, strict=True):
        if variable.states:
            table[variable.name] = pd.Categorical.from_codes(line.astype(np.int32), variable.states)
        else:
            table[variable.name] = np.exp(line) if variable.scale == "log" else line
    return pd.DataFrame(table, copy=False)


def _recipes(model: DynamicModel, steps: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The families, parents first, with their arcs and numbers.

    A row of numbers has cumulative probabilities; or a mean, an sd and the slopes.
    """
    turns = {variable: turn for turn, variable in enumerate(model.topological_order)}
    arcs: list[tuple[int, int, int]] = []
    recipes, tables, start = [], [], 0
    for own, node, parents, since, until in sorted(model.families, key=lambda f: turns[f.variable]):
        if node.variable.states:
            table = node.table.cumsum(axis=1)
            table /= table[:, -1:]
        else:
            normal: Any = node.definition
            table = np.column_stack([normal.intercepts, np.sqrt(normal.variances), normal.slopes])
        first, stride, size = len(arcs), table.size, len(node.variable.states)
        for parent, lag in parents:
            states = len(model.variables[parent].states)
            stride //= states or 1
            arcs.append((parent, lag, stride if states else 0))
        is_static = model.steps[own].is_static
        end = steps if is_static else min(until, steps)
        recipes.append((own, since, end, is_static, size, start, first, len(arcs)))
        tables.append(table.ravel())
        start += table.size
    arc_rows = np.array(arcs, np.int64).reshape(-1, 3)
    return np.array(recipes, np.int64), arc_rows, np.concatenate(tables)


@kernel
def _draw(
    cells: np.ndarray, steps: int, recipes: np.ndarray, arcs: np.ndarray, tables: np.ndarray
) -> None:
    """Replace each cell's luck with a code or a number. An arc with no stride has a slope."""
    for row in range(cells.shape[1]):
        step = row % steps
        for family in range(len(recipes)):
            own, since, until, is_static, size, at, first, end = recipes[family]
            if is_static and step:
                cells[own, row] = cells[own, row - 1]
            elif since <= step < until:
                for arc in range(first, end):
                    if arcs[arc, 2]:
                        at += int(cells[arcs[arc, 0], row - arcs[arc, 1]]) * arcs[arc, 2]
                value = 0.0 if size else tables[at] + tables[at + 1] * cells[own, row]
                for state in range(size - 1):
                    value += cells[own, row] >= tables[at + state]
                for arc in range(first, end):
                    if not arcs[arc, 2]:
                        value += tables[at + 2] * cells[arcs[arc, 0], row - arcs[arc, 1]]
                        at += 1
                cells[own, row] = value
