"""A model of any kind whose variables remember where they are drawn."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pgm_engine.model.edits.variables import with_variables
from pgm_engine.model.model import Variables
from pgm_engine.plot.graph_view import checked_positions


def with_positions(model: Variables, layout: Mapping[str, Any]) -> Variables:
    positions = checked_positions(layout).items()
    placed = (replace(model.variable(name), position=position) for name, position in positions)
    return with_variables(model, {variable.name: variable for variable in placed})
