"""`prepare`, the one path from raw rows to the encoded table that all learning works on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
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
from pgm_engine.model.labels import by_column, column_markers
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
    names = [n for n in head.names if n and n != weight_column] if columns is None else [*columns]
    if weight_column in names:
        raise DataError(f"The column {weight_column!r} cannot be both a variable and the weights.")
    bins, own_bins = options.get("bins"), by_column(options.get("bins"))
    if clash := [name for name in own_bins if name in declared]:
        raise DataError(f"The states of {listing(clash)} are already fixed, so bins= cannot apply.")
    target = None if options.get("target") is None else str(options["target"])
    wanted = {target, *(own_bins if columns is None or as_features else names)}
    _checked_bins("each column", default_bins)

    def rule(name: str) -> ColumnRule:
        return ColumnRule(
            name=name,
            wanted=name in wanted,
            bins=_checked_bins(name, own_bins.get(name)),
            default_bins=int(bins) if isinstance(bins, Integral) else default_bins,
            method="quantile" if name == target else options.get("binning", "quantile"),
            case=options.get("case"),
            missing=column_markers(options.get("missing"), name),
            scale="linear" if continuous is True and name != target else None,
            is_feature=as_features,
            may_grow=grow and name in head,
        )

    choose, classes = partial(_choose, frames, head, declared, weights), None
    if target is not None:
        classes = declared[target] = choose([rule(target)], None)[target]
    outcomes = choose(list(map(rule, names)), classes)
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


def _choose(
    frames: Frames,
    head: Columns,
    declared: Mapping[str, Variable],
    weights: Any,
    rules: Sequence[ColumnRule],
    classes: Variable | None,
) -> dict[str, Any]:
    """Each column's variable, or the reason why it is none. One pass counts all that need it."""
    outcomes: dict[str, Any] = {}
    uncounted = []
    for rule in rules:
        if known := declared.get(rule.name):
            outcomes[rule.name] = known.with_missing(rule.missing)
            needs_count = rule.may_grow and bool(known.states) and known.bins is None
        else:
            # Of a table in parts, only the column's type is known yet.
            seen = head[rule.name] if isinstance(frames.parts, Whole) else head[rule.name][:0]
            outcomes[rule.name] = evident_variable(seen, rule)
            needs_count = outcomes[rule.name] is None
        if needs_count:
            uncounted.append(rule)
    if uncounted:
        tallies = frames.reduce(partial(_tallies, uncounted, weights, classes), _merge_each)
        for rule, counted in zip(uncounted, tallies, strict=True):
            if known := outcomes[rule.name]:
                outcomes[rule.name] = grown_variable(known, counted, rule)
            else:
                outcomes[rule.name] = _new_variable(frames, counted, rule)
    return outcomes


def _new_variable(frames: Frames, counted: Tally, rule: ColumnRule) -> Variable | str:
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
    # Encoding finds the first stray cell, and raises the error that says where it is.
    frames.reduce(partial(Encoder([numeric]).encode, remedy=remedy), lambda *_: None)
    raise DataError(f"The column {name!r} holds text among its numbers.{remedy}")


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
    scales = by_column(continuous) or by_column(dict.fromkeys(as_list(continuous), "linear"))
    head.require(*scales)
    for name in scales:
        if name in declared and not declared[name].is_continuous:
            raise DataError(f"The states of {name!r} are already fixed, so it is not continuous.")
    return {name: declared.get(name) or Variable.continuous(name, scales[name]) for name in scales}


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
    named = (*by_column(bins), *by_column(options.get("missing")), *as_list(options.get("target")))
    source.require(*named)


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
