"""The rows that learning works on: an encoded table, and what was set by hand in each row."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from pgm_engine.data.columns import Columns
from pgm_engine.data.parts import as_frames
from pgm_engine.data.preparation import prepare_any
from pgm_engine.data.table import AnyTable, Block, TableOptions, table_of
from pgm_engine.errors import DataError, suggestion
from pgm_engine.model.arguments import as_list
from pgm_engine.model.variable import Variable

_NOTHING_SET = "none"


@dataclass(frozen=True)
class Records:
    """`labelled` is the table with, at `label`, the variable that names each row's experiment.

    `targets` has the variables that each of its states sets, and last, for a gap, none.
    """

    labelled: AnyTable
    label: int | None = None
    targets: Sequence[tuple[int, ...]] = field(default=((),))

    @cached_property
    def table(self) -> AnyTable:
        return self.where([True] * len(self.targets))

    def where(self, is_chosen: Sequence[bool]) -> AnyTable:
        """The rows of some experiments, chosen by their place in `targets`."""
        source, label = self.labelled, self.label
        if label is None:
            return source
        variables = source.variables[:label] + source.variables[label + 1 :]
        blocks = source.blocks.map(partial(_chosen_rows, label, np.array(is_chosen)))
        return table_of(variables, blocks, source.left_out)

    def experiments(self) -> dict[tuple[int, ...], AnyTable]:
        """The rows, by the variables that were set in them."""
        return {
            chosen: self.where([targets == chosen for targets in self.targets])
            for chosen in dict.fromkeys(self.targets)
        }


def _chosen_rows(label: int, is_chosen: np.ndarray, block: Block) -> Block:
    block = block.rows(is_chosen[block.codes[label]])
    return block._replace(codes=np.delete(block.codes, label, axis=0))


def read_records(
    data: Any,
    columns: Iterable[str] | None,
    known: Iterable[Variable],
    options: Mapping[str, Any],
    *,
    grow: bool = False,
    keep: bool = False,
    shares: bool = False,
) -> Records:
    """As `prepare_any`, by the `LearningOptions` among `options`.

    `keep` suits many passes. With `shares`, the weights need not be counts.
    """
    wanted, head = (*TableOptions.__annotations__, "continuous"), Columns(as_frames(data).head)
    given = {name: options[name] for name in wanted if options.get(name) is not None}
    known, columns = list(known), None if columns is None else list(columns)
    if columns == []:
        raise DataError("There are no variables: the graph, or columns=, names none.")
    known += _logged_variables(options.get("log_scale"), head, known)
    if (column := options.get("intervened")) is not None:
        known.append(_experiment_label(data, head, column, columns))
        columns = columns and [*columns, column]
    table = prepare_any(data, columns, known, grow=grow, **given)
    _check_options_acted(table, {variable.name for variable in known}, options)
    table = table.kept() if keep or column is not None else table
    if "weights" in given and not shares:
        table.require_counts()
    return Records(table) if column is None else _with_experiments(table, head, column)


def _logged_variables(names: Any, head: Columns, known: Sequence[Variable]) -> list[Variable]:
    scales = {variable.name: variable.scale for variable in known}
    for name in (listed := [*map(str, as_list(names))]):
        if name not in head:
            raise DataError(head.absence(name))
        if scales.get(name, "log") != "log":
            raise DataError(f"The network has settled {name!r}, so log_scale= cannot apply to it.")
    return [Variable.continuous(name, "log") for name in listed if name not in scales]


def _check_options_acted(table: AnyTable, settled: set[str], options: Mapping[str, Any]) -> None:
    if not settled.issuperset(table.names):
        return
    for name in ("bins", "binning", "case"):
        if options.get(name) is not None:
            raise DataError(
                f"The network settles all states and bins, so {name}= cannot apply. To choose them "
                "anew, fit its graph alone: network.graph."
            )
    if options.get("continuous") is True and not table.continuous:
        raise DataError(
            "The network gives every variable states, so continuous= cannot apply. To keep numbers "
            "as they are, fit its graph alone: network.graph."
        )


def _experiment_label(data: Any, head: Columns, column: Any, names: list[str] | None) -> Variable:
    if not isinstance(column, str):
        raise DataError("intervened= must name a column, whose cells name the variable set.")
    if column not in head:
        raise DataError(head.absence(column))
    if column in (names or ()):
        raise DataError(f"The column {column!r} cannot be both a variable and intervened=.")
    return prepare_any(data, [column], [Variable(column, (_NOTHING_SET,))], grow=True).variables[0]


def _with_experiments(table: AnyTable, head: Columns, column: str) -> Records:
    label = table.names.index(column)
    numbers = {name: at for at, name in enumerate(name for name in table.names if name != column)}
    named = Variable(column, tuple(name for name in head.names if name and name != column))
    targets = [
        tuple(sorted({numbers[name] for name in _names_in(state, named) if name in numbers}))
        for state in table.variables[label].states
    ]
    records = Records(table, label, [*targets, ()])
    for chosen, rows in records.experiments().items():
        if lacking := [rows.names[target] for target in chosen if rows.gap_counts[target]]:
            raise DataError(f"Some rows in which {lacking[0]!r} was set do not say to what value.")
    return records


def _names_in(cell: str, columns: Variable) -> list[str]:
    """The columns that a cell of `intervened=` names."""
    if cell == _NOTHING_SET and cell not in columns.codes:
        return []
    parts = [cell] if columns.matches(cell) else re.split(r"\s*[,;+]\s*", cell)
    for part in parts:
        if len(columns.matches(part)) != 1:
            raise DataError(
                f"The column {columns.name!r} says that {part!r} was set, but no column has that "
                f"name.{suggestion(part, columns.states)} Its cells must be names, such as "
                f"{columns.states[0]!r}, or several with commas, or empty where nothing was set."
            )
    return [columns.states[columns.matches(part)[0]] for part in parts]
