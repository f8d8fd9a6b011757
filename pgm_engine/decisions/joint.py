"""Deciding on a joint posterior, by taking each combination of states as one state."""

from __future__ import annotations

from itertools import product
from typing import Any

import pandas as pd

from pgm_engine.decisions.losses import LossTable, loss_frame
from pgm_engine.errors import DataError, listing
from pgm_engine.results.distribution import Distribution


def as_one_variable(posterior: Any, loss: LossTable) -> tuple[Any, LossTable]:
    """Variables that the loss table does not name are summed out. Other posteriors pass as is."""
    if not isinstance(posterior, Distribution) or len(posterior.variables) == 1:
        return posterior, loss
    table, names = loss_frame(loss, len(posterior.variables)), list(posterior.variables)
    if isinstance(table.index, pd.RangeIndex) and table.columns.isin(names).any():
        table = table.set_index([name for name in table.columns if name in names])
    rows = [row if isinstance(row, tuple) else (row,) for row in table.index]
    names = names if None in table.index.names else list(table.index.names)
    if any(len(row) != len(names) for row in rows):
        raise DataError(
            f"Each row of the loss table needs a state for each of {listing(names)}. If it depends "
            "on fewer, name its index after them."
        )
    joint = posterior.marginal(names)
    labels = [
        ", ".join(v.states[v.state_code(cell)] for v, cell in zip(joint.scope, row, strict=True))
        for row in rows
    ]
    states = map(", ".join, product(*(variable.states for variable in joint.scope)))
    index = pd.Index(states, name=", ".join(names))
    by_label = table.set_axis(pd.Index(labels, name=index.name))
    return pd.Series(joint.to_numpy().ravel(), index), by_label
