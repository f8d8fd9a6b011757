"""`prepare`, the one path from raw rows to the encoded table that all learning works on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any, Unpack, cast

import numpy as np
import pandas as pd

from pgm_engine.data import binning
from pgm_engine.data.cells import cell_numbers
from pgm_engine.data.columns import Columns
from pgm_engine.data.encoding import Encoder, encode
from pgm_engine.data.matching import check_columns
from pgm_engine.data.parts import Frames, Whole, as_frames
from pgm_engine.data.table import AnyTable, Block, Table, TableOptions, table_of
from pgm_engine.data.tallies import Tally, merge_tallies, tally
from pgm_engine.data.values import as_column
from pgm_engine.data.variables import (
    ColumnRule,
    StrayCells,
    UnusableColumn,
    choose_variable,
    evident_variable,
    grown_variable,
)
from pgm_engine.errors import DataError, check_choice, listing
from pgm_engine.model.arguments import as_list, whole_number
from pgm_engine.model.labels import column_markers, column_name, marked_columns
from pgm_engine.model.variable import Variable

Continuous = bool | Iterable[str] | Mapping[str, str] | None

_SUPERVISED = ("mdl", "supervised")
_AS_GAP = "Correct it, or list it in missing= (--missing)"


def prepare(frame: pd.DataFrame, *arguments: Any, **options: Any) -> Table:
    """`prepare_any`, for a table in memory."""
    return cast(Table, prepare_any(Columns(frame).frame, *arguments, **options))


def prepare_any(
    data: Any,
    columns: Iterable[str] | None = None,
    known: Iterable[Variable] = (),
    *,
    continuous: Continuous = False,
    grow: bool = False,
    as_features: bool = False,
    default_bins: int = binning.DEFAULT_BINS,
    **options: Unpack[TableOptions],
) -> AnyTable:
    """Choose states and bins for a table's columns, and encode it. No row is dropped.

    `columns` names the variables, in order; by default they are all columns but the weights,
    identifiers, free text, dates and empty ones, though never one named in the options.
    `known` variables keep their states and bins, and need no column; with `grow` they gain the
    labels that they lack. `continuous` keeps numbers as they are: in every column of quantities,
    in the listed ones, or on the scale given for each. For `as_features`, see `ColumnRule`.
    """
    frames = as_frames(data)
    head, is_whole = Columns(frames.head), isinstance(frames.parts, Whole)
    if is_whole:  # so that each column is fetched once
        frames = Frames(frames.head, frames.map(Columns))
        (head,) = frames.parts
    _check_options(head, options)
    declared, weights = {variable.name: variable for variable in known}, options.get("weights")
    weight_column = weights if isinstance(weights, str) else None
    if weights is not weight_column and not is_whole:
        raise DataError("For a table that is not in memory, weights= must name a column.")
    declared |= _continuous_variables(continuous, head, declared)
    if columns is None:
        names = [name for name in head.names if name and name != weight_column]
        wanted = {*_bins_by_column(options), options.get("target")}
    else:
        names = list(columns)
        wanted = {*(_bins_by_column(options) if as_features else names), options.get("target")}
    if weight_column in names:
        raise DataError(f"The column {weight_column!r} cannot be both a variable and the weights.")
    if clash := [name for name in _bins_by_column(options) if name in declared]:
        raise DataError(f"The states of {listing(clash)} are already fixed, so bins= cannot apply.")

    _checked_bins("each column", default_bins)
    scale = "linear" if continuous is True else None
    chooser = _Chooser(
        frames, head, options, frozenset(wanted), scale, grow, as_features, default_bins
    )
    if options.get("binning") in _SUPERVISED:
        target = str(options.get("target"))
        classes = replace(chooser, scale=None).choose([target], declared)[target]
        declared[target] = cast(Variable, classes)
        chooser = replace(chooser, classes=declared[target])
    outcomes = chooser.choose(names, declared)
    variables = tuple(outcome for outcome in outcomes.values() if isinstance(outcome, Variable))
    left_out = {name: why for name, why in outcomes.items() if isinstance(why, str)}
    if not variables:
        reasons = "".join(f" {name!r}: {why}." for name, why in list(left_out.items())[:12])
        raise DataError(f"The data has no column that can be a variable.{reasons}")
    if not is_whole:
        check_columns(head, variables)
    return table_of(variables, frames.map(partial(_block, variables, weights)), left_out)


def _block(variables: Sequence[Variable], weights: Any, frame: Any) -> Block:
    source = Columns.of(frame)
    codes, numbers = Encoder(variables).encode(source, remedy=f" {_AS_GAP}.")
    return Block(codes, row_weights(source, weights), numbers if len(numbers) else None)


@dataclass(frozen=True)
class _Chooser:
    """Turns each column into a variable, or into the reason why it is none."""

    frames: Frames
    head: Columns
    options: TableOptions
    wanted: frozenset[Any]
    scale: str | None
    grow: bool
    as_features: bool
    default_bins: int
    classes: Variable | None = None

    def choose(
        self, names: Sequence[str], declared: Mapping[str, Variable]
    ) -> dict[str, Variable | str]:
        head, rules = self.head, {name: self._rule(name) for name in names}
        is_whole = isinstance(self.frames.parts, Whole)
        outcomes: dict[str, Any] = {
            name: declared[name].with_missing(rule.missing)
            if name in declared
            else evident_variable(head[name] if is_whole else head[name][:0], rule)
            for name, rule in rules.items()
        }

        def may_grow(name: str) -> bool:
            has_labels = name in declared and declared[name].states and declared[name].bins is None
            return bool(self.grow and has_labels and name in head)

        if rest := [rules[name] for name in names if outcomes[name] is None or may_grow(name)]:
            count = partial(_tallies, rest, self.options.get("weights"), self.classes)
            for rule, counted in zip(rest, self.frames.reduce(count, _merge_each), strict=True):
                known = outcomes[rule.name]
                outcomes[rule.name] = (
                    grown_variable(known, counted, rule) if known else self._new(counted, rule)
                )
        return outcomes

    def _new(self, counted: Tally, rule: ColumnRule) -> Variable | str:
        try:
            return choose_variable(counted, rule).with_missing(rule.missing)
        except UnusableColumn as reason:
            if not rule.wanted:
                return str(reason)
            raise DataError(f"The column {rule.name!r} cannot be a variable: {reason}.") from None
        except StrayCells:
            numeric, name = Variable.continuous(rule.name).with_missing(rule.missing), rule.name
        remedy = (
            f" {_AS_GAP}, or make each value a state with "
            f'bins={{{name!r}: "labels"}} (--bins "{name}=labels").'
        )
        self.frames.reduce(partial(Encoder([numeric]).encode, remedy=remedy), lambda *_: None)
        raise DataError(f"The column {name!r} holds text among its numbers.{remedy}")

    def _rule(self, name: str) -> ColumnRule:
        bins, method = self.options.get("bins"), self.options.get("binning", "quantile")
        return ColumnRule(
            name=name,
            wanted=name in self.wanted,
            bins=_checked_bins(name, _bins_by_column(self.options).get(name)),
            default_bins=int(bins) if isinstance(bins, Integral) else self.default_bins,
            method="quantile" if method in _SUPERVISED and self.classes is None else method,
            case=self.options.get("case"),
            missing=column_markers(self.options.get("missing"), name),
            scale=self.scale,
            is_feature=self.as_features,
        )


def _tallies(
    rules: Sequence[ColumnRule], weights: Any, target: Variable | None, frame: Any
) -> list[Tally]:
    """Split by the target's states, if there is one, with its gaps first."""
    source, classes = Columns.of(frame), None
    weights = row_weights(source, weights)
    if target is not None:
        classes = encode(source, [target])[0].astype(np.int32) + 1, len(target.states) + 1
    return source.map(lambda rule: tally(source[rule.name], rule.missing, weights, classes), rules)


def _merge_each(first: list[Tally], second: list[Tally]) -> list[Tally]:
    return list(map(merge_tallies, first, second))


def _continuous_variables(
    continuous: Continuous, head: Columns, declared: Mapping[str, Variable]
) -> dict[str, Variable]:
    if continuous is None or isinstance(continuous, bool):
        return {}
    if not isinstance(continuous, Iterable):
        raise DataError(f"continuous= must be True, or a list of columns, not {continuous!r}.")
    if not isinstance(continuous, Mapping):
        continuous = dict.fromkeys(as_list(continuous), "linear")
    scales = {column_name(name): scale for name, scale in continuous.items()}
    head.require(*scales)
    for name in scales:
        if name in declared and not declared[name].is_continuous:
            raise DataError(f"The states of {name!r} are already fixed, so it is not continuous.")
    return {name: declared.get(name) or Variable.continuous(name, scales[name]) for name in scales}


def _bins_by_column(options: TableOptions) -> Mapping[str, Any]:
    bins = options.get("bins")
    return bins if isinstance(bins, Mapping) else {}


def _checked_bins(name: str, bins: Any) -> int | Sequence[float] | str | None:
    if bins is None or (isinstance(bins, str) and bins == "labels"):
        return bins
    if isinstance(bins, Integral) and 1 <= int(bins) <= binning.MAX_BINS:
        return int(bins)
    if np.ndim(bins) == 1 and np.asarray(bins).dtype.kind in "iuf":
        return [float(edge) for edge in bins]
    raise DataError(
        f"The bins of {name!r} must be a number from 1 to {binning.MAX_BINS:,}, a list of edges "
        f'or "labels", not {bins!r}.'
    )


def _check_options(source: Columns, options: TableOptions) -> None:
    for option in options:
        check_choice("option", option, TableOptions.__annotations__)
    check_choice("binning method", options.get("binning", "quantile"), binning.METHODS)
    if options.get("case") is not None:
        check_choice("value of case=", options["case"], ("fold", "keep"))
    if (method := options.get("binning")) in _SUPERVISED and options.get("target") is None:
        raise DataError(f'binning="{method}" needs target= (--target): the column to be predicted.')
    if method not in _SUPERVISED and options.get("target") is not None:
        raise DataError('target= (--target) only chooses bins. Add binning="mdl" (--binning mdl).')
    if not isinstance(bins := options.get("bins"), Mapping | None):
        whole_number("bins=, unless it is a mapping from columns,", bins, 1, binning.MAX_BINS)
    source.require(*_bins_by_column(options), *as_list(options.get("target")))
    source.require(*marked_columns(options.get("missing")))


def row_weights(source: Columns, weights: Any) -> np.ndarray | None:
    """From a column's name, or one number a row."""
    if weights is None:
        return None
    name, index = "weights", source.index
    if isinstance(weights, str):
        name, cells = weights, source[weights]
    elif np.ndim(weights) != 1 or len(weights) != len(index):
        raise DataError(f"weights= must name a column, or give {len(index):,} numbers: one a row.")
    elif isinstance(weights, pd.Series) and not weights.index.equals(index):
        raise DataError("The weights have another index than the data. Align them first.")
    else:
        cells = as_column(pd.Series(weights))
    numbers = cell_numbers(cells, Variable.continuous(name))
    if not (usable := (numbers >= 0) & (numbers < np.inf)).all():
        row = int(usable.argmin())
        raise DataError(
            f"{source.place(name, row)}: a weight must be a finite number, and not negative, "
            f"but is {str(cells[row])!r}."
        )
    return numbers
