"""Questions about each row of a DataFrame, or about one event, with labelled answers."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm_engine.data.columns import Columns
from pgm_engine.data.encoding import Cells, Encoder
from pgm_engine.data.filling import fill_gaps, fill_numbers
from pgm_engine.data.parts import is_dask, map_partitions
from pgm_engine.errors import DataError, check_choice
from pgm_engine.inference import exact, rows
from pgm_engine.inference.limits import memory_bytes
from pgm_engine.inference.routes import route
from pgm_engine.model.case import Evidence, Likelihood, MemoryLimit
from pgm_engine.model.labels import MISSING
from pgm_engine.model.markov import MarkovModel
from pgm_engine.model.model import Model

_AS_GAPS = ' To treat such cells as gaps, pass unknown="missing" (--unknown missing).'


class RowOptions(NamedTuple):
    """The options that all questions about rows share."""

    unknown: str = "error"
    impossible: str = "error"
    do: Evidence = None
    likelihood: Likelihood = None
    memory_limit: MemoryLimit = None


def row_cells(
    model: Model | MarkovModel, columns: Columns, unknown: str, unread: str | None = None
) -> Cells:
    """The rows' evidence. The column of `unread`, the target, is none."""
    if (encoder := model.derived.get("encoder")) is None:
        fitted = isinstance(model, Model) and all(n.definition.is_fitted for n in model.nodes)
        encoder = model.derived["encoder"] = Encoder(model.variables, fitted)
    return encoder.encode(columns, unknown, unread, _AS_GAPS)


class Asked:
    """Encoded rows, and what holds for all of them. Each answer comes with which are possible."""

    def __init__(
        self, model: Model | MarkovModel, data: Any, options: RowOptions, unread: str | None = None
    ) -> None:
        check_choice("value of impossible=", options.impossible, ("error", "mark"))
        self.model, self.columns, self.options = model, Columns(data), options
        questions, self.engine = route(model)
        told = questions.resolve(self.engine, None, options.do, options.likelihood)
        self.cells = row_cells(model, self.columns, options.unknown, unread)
        self.codes = self.cells.codes
        self._hold(told, memory_bytes(options.memory_limit))
        if options.do is not None:
            self._refuse_other_than_set(options.do)

    def posteriors(self, target: int, level: float) -> tuple[np.ndarray, np.ndarray]:
        return rows.posteriors(self.engine, self.codes, target, self.findings)

    def log_likelihoods(self) -> np.ndarray:
        total = exact.log_total(self.engine, self.findings.memory_limit)
        return rows.log_likelihoods(self.engine, self.codes, self.findings) - total

    def completions(self, present: list[int]) -> tuple[Any, np.ndarray]:
        """By variable, each row's best code or mean."""
        return rows.best_completions(self.engine, self.codes, present, self.findings)

    def refuse_impossible(self, possible: np.ndarray) -> None:
        count = len(possible) - np.count_nonzero(possible)
        if self.options.impossible == "mark" or not count:
            return
        row = int(possible.argmin())
        error = self._impossible(row, self.columns.row_place(row))
        others = f" {count:,} rows are impossible in all." if count > 1 else ""
        raise type(error)(
            f'{error}{others} To score the rest, pass impossible="mark" (--impossible mark).'
        )

    def _hold(self, told: Any, memory_limit: int) -> None:
        self.findings = told.within(memory_limit)

    def _impossible(self, row: int, place: str) -> Exception:
        findings = self.findings.with_row(self.codes[:, row])
        return exact.impossible(self.engine, findings, place)

    def _refuse_other_than_set(self, do: Any) -> None:
        for name, value in do.items():
            variable, number = self.model.variable(name), self.model.number(name)
            if variable.is_continuous:
                differs = (
                    abs(self.cells.numbers[self.engine.numbers[name]] - variable.number(value)) > 0
                )
            else:
                differs = ~np.isin(self.codes[number], (MISSING, variable.code(value)))
            if differs.any() and not variable.is_gap(value):
                raise DataError(
                    f"{self.columns.row_place(int(differs.argmax()))} observes another "
                    f"{'value' if variable.is_continuous else 'state'} of {name!r} than do= sets, "
                    f"{value!r}. Drop that column to ask what would happen."
                )


class AskedMixed(Asked):
    """The same for a network with continuous variables."""

    def posteriors(self, target: int, level: float) -> tuple[np.ndarray, np.ndarray]:
        place, is_continuous = (
            self.engine.places[target],
            self.model.variables[target].is_continuous,
        )
        found = (
            self._rows.summaries(place, level) if is_continuous else self._rows.posteriors(place)
        )
        return found, self._rows.log_likelihoods > -np.inf

    def log_likelihoods(self) -> np.ndarray:
        return self._rows.log_densities()

    def completions(self, present: list[int]) -> tuple[Any, np.ndarray]:
        places, kinds = self.engine.places, (self.engine.discrete, self.engine.continuous)
        discrete, continuous = ([number for number in kind if number in present] for kind in kinds)
        codes, means = self._rows.completions(
            [places[v] for v in discrete], [places[v] for v in continuous]
        )
        best = {v: codes[places[v]] for v in discrete} | dict(zip(continuous, means, strict=True))
        return best, self._rows.log_likelihoods > -np.inf

    def _hold(self, told: Any, memory_limit: int) -> None:
        from pgm_engine.inference.gaussian.rows import Rows

        mixed, told = self.engine, told._replace(memory_limit=memory_limit)
        self._rows = Rows(
            mixed, self.codes[mixed.discrete], mixed.modelled(self.cells.numbers), told
        )

    def _impossible(self, row: int, place: str) -> Exception:
        return self.engine.impossible(self._rows.told_of(row), place)


def asked_rows(
    model: Model | MarkovModel, data: Any, options: RowOptions, unread: str | None = None
) -> Asked:
    is_discrete = isinstance(model, MarkovModel) or model.is_discrete
    return (Asked if is_discrete else AskedMixed)(model, data, options, unread)


def posterior_table(
    model: Model | MarkovModel,
    data: Any,
    target: str,
    options: RowOptions,
    level: float | None = None,
) -> pd.DataFrame:
    if is_dask(data):
        return map_partitions(
            partial(posterior_table, model, target=target, options=options, level=level), data
        )
    states = model.variable(target).states
    if states and level is not None:
        raise DataError(
            f"level= sets the interval of a continuous target, and {target!r} has states."
        )
    asked = asked_rows(model, data, options, target)
    posteriors, possible = asked.posteriors(model.numbers[target], 0.95 if level is None else level)
    asked.refuse_impossible(possible)
    header = _header(target, states or ("mean", "sd", "low", "high")).view()
    return pd.DataFrame(posteriors, asked.columns.index, header, copy=False)


def log_likelihood_column(model: Model | MarkovModel, data: Any, options: RowOptions) -> pd.Series:
    if is_dask(data):
        return map_partitions(partial(log_likelihood_column, model, options=options), data)
    asked = asked_rows(model, data, options)
    logs = asked.log_likelihoods()
    asked.refuse_impossible(logs > -np.inf)
    return pd.Series(logs, asked.columns.index, name="log_likelihood", copy=False)


def imputed_table(model: Model | MarkovModel, data: Any, options: RowOptions) -> pd.DataFrame:
    asked = asked_rows(model, data, options)
    places = enumerate(map(asked.columns.position, model.names))
    present = {number: place for number, place in places if place is not None}
    best, possible = asked.completions([*present])
    asked.refuse_impossible(possible)
    filled, untouched = asked.columns.frame.copy(deep=False), {*range(asked.columns.frame.shape[1])}
    for number, place in present.items():
        codes, variable = asked.codes[number], model.variables[number]
        if not (gaps := (codes == MISSING) & possible).any():
            continue
        column = filled.iloc[:, place]
        untouched.discard(place)
        if variable.is_continuous:
            filled.isetitem(place, fill_numbers(column, gaps, best[number]))
        else:
            filled.isetitem(
                place, fill_gaps(column, variable, codes, np.where(gaps, best[number], MISSING))
            )
    for place in untouched:
        filled.isetitem(place, filled.iloc[:, place].copy())
    return filled


@lru_cache(256)
def _header(name: str, states: tuple[str, ...]) -> pd.Index:
    """Making an index of texts costs as much as answering one row."""
    return pd.Index(states, name=name)
