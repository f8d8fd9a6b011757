"""A `NetworkClassifier`'s training table: from raw rows, or from a model and new rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from pgm_engine.classify.augmented.keys import Key, KeyRows, pooled_key, repeats
from pgm_engine.classify.classes import positive_class
from pgm_engine.classify.features import feature_table, raw_features
from pgm_engine.classify.inputs import Training
from pgm_engine.classify.raw_columns import MOST_LABELS, raw_columns
from pgm_engine.data.personal import look_like_names
from pgm_engine.data.preparation import column_markers, prepare
from pgm_engine.data.table import Block, Table, joined
from pgm_engine.data.variables import FEW_VALUES, IDENTIFIER, KEY_REASONS
from pgm_engine.errors import check_choice
from pgm_engine.inference.engine import Engine
from pgm_engine.inference.findings import resolve
from pgm_engine.inference.rows import posteriors
from pgm_engine.inference.sampling.draws import sample_codes
from pgm_engine.model.family import Node
from pgm_engine.model.labels import MISSING
from pgm_engine.model.model import Model
from pgm_engine.model.variable import Variable

_MOST_POOLED_CLASSES = 8
_REPLAYED_ROWS = 60_000


def first_table(
    training: Training, bins: Any, binning: str, keys: Sequence[str]
) -> tuple[Table, list[Key]]:
    """Columns that `bins` or `keys` names are taken as they say; the others as they look."""
    rows, missing = training.in_memory(), training.options["missing"]
    for name in keys:
        check_choice("column in keys=,", name, training.names)
    names = [name for name in training.names if name not in keys]
    raw, options = raw_features(rows, names, bins, missing)
    raw.left_out |= dict.fromkeys(keys, IDENTIFIER)
    options["binning"] = binning
    if binning in ("mdl", "supervised"):
        options["target"] = training.target.name
    features = raw.features(training.names)
    table = cast(Table, feature_table(training, features, raw.times, raw.left_out, **options))
    table.require_counts()
    said = bins if isinstance(bins, Mapping) else ()
    many = [v.name for v in table.variables[:-1] if v.name not in said and _is_key(v)]
    left_out = dict(table.left_out) | dict.fromkeys(many, IDENTIFIER)
    table, found = table.select(name for name in table.names if name not in many), []
    for name in [name for name, why in left_out.items() if why in KEY_REASONS]:
        if not repeats(rows[name]):
            continue
        # Pools age from the day they are fitted, and would take weight from a rate that does not.
        if name not in keys and (rate := f"{name}_{training.target.name}_rate") in table.names:
            left_out[name] = f"{rate!r} stands in for it"
            continue
        markers = column_markers(missing, name) or ()
        key_rows = KeyRows.of(rows[name], markers, table.weights, raw.moments)
        left_out[name] = "its labels do not predict the class"
        for code, title in _pooled_classes(name, training).items():
            label, is_hit = training.target.states[code], table.codes[-1] == code
            if title not in rows and (pooled := pooled_key(title, name, label, key_rows, is_hit)):
                table = _with_key(table, key_rows, markers, *pooled)
                found.append(pooled[0])
                left_out.pop(name, None)
    return replace(table, left_out=left_out), found


def later_table(
    training: Training, model: Model, keys: Sequence[Key], counts: np.ndarray
) -> tuple[Table, list[Key]]:
    """The new rows, and rows drawn from the model that stand for the earlier ones.

    `counts` gives the earlier rows of each of the model's classes.
    """
    rows, known = training.in_memory(), [*model.variables[:-1], training.target]
    names = [variable.name for variable in known]
    table = prepare(training.frames.head, names, known, grow=True, **training.options)
    moments = raw_columns(rows, rows.names, training.options["missing"]).moments if keys else None
    updated = []
    for key in keys:
        markers = model.variable(key.name).missing
        key_rows = KeyRows.of(rows[key.column], markers, table.weights, moments)
        key, own = key.counted(key_rows, table.codes[-1] == training.target.code(key.label))
        table = _with_key(
            table.select(n for n in names if n != key.name), key_rows, markers, key, own
        )
        updated.append(key)
    table = table.select(names)
    new = Block(table.codes, np.ones(rows.count) if table.weights is None else table.weights)
    return table.holding(joined(new, *_replayed(model, counts, training.target))), updated


def _replayed(model: Model, counts: np.ndarray, target: Variable) -> list[Block]:
    """Classes are drawn equally often, and each row counts for every class by its posterior."""
    *_, root = model.nodes
    size, last = len(counts), len(model.nodes) - 1
    engine = Engine(model.with_nodes([Node.from_table(root.variable, (), np.full(size, 1 / size))]))
    codes = sample_codes(engine, resolve(engine), _REPLAYED_ROWS // size, 0)
    for number, variable in enumerate(model.variables):
        if variable.source and variable.source.take == "gap":
            is_gap = codes[number] == variable.code(True)
            for other, own in zip(model.variables, codes, strict=True):
                own[is_gap & (other.column == variable.column and other is not variable)] = MISSING
    codes[last] = MISSING
    weights = posteriors(engine, codes, last)[0] * counts * size / codes.shape[1]
    labels = (np.full_like(codes[:1], target.code(state)) for state in root.variable.states)
    return [Block(np.vstack([codes[:-1], own]), weights[:, at]) for at, own in enumerate(labels)]


def _is_key(variable: Variable) -> bool:
    size = len(variable.states)
    has_names = size > FEW_VALUES and look_like_names(variable.states)
    return variable.bins is None and (size > MOST_LABELS or has_names)


def _pooled_classes(name: str, training: Training) -> dict[int, str]:
    """The classes whose rates a key is pooled by, and the name of each one's variable."""
    if len(training.classes) == 2:
        return {positive_class(training.target, training.class_counts): f"{name} risk"}
    commonest = np.argsort(-training.class_counts, kind="stable")[:_MOST_POOLED_CLASSES]
    return {code: f"{name} for {training.target.states[code]}" for code in commonest.tolist()}


def _with_key(
    table: Table, rows: KeyRows, markers: tuple[str, ...], key: Key, counts: np.ndarray
) -> Table:
    levels = np.where(rows.numbers < 0, MISSING, key.levels(counts))
    variables = (*table.variables[:-1], key.variable().with_missing(markers), table.variables[-1])
    return replace(table, variables=variables, codes=np.insert(table.codes, -1, levels, axis=0))
