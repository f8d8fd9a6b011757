"""Questions about each row of a DataFrame, or about one event, with labelled answers."""

from __future__ import annotations

from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from pgm_engine.data.columns import Columns
from pgm_engine.data.encoding import Encoder
from pgm_engine.data.filling import fill_gaps, fill_numbers
from pgm_engine.data.parts import is_dask, map_partitions
from pgm_engine.errors import DataError, check_choice
from pgm_engine.inference import exact, rows
from pgm_engine.inference.blame import impossible
from pgm_engine.inference.routes import route
from pgm_engine.model.case import Evidence, Likelihood, MemoryLimit
from pgm_engine.model.labels import MISSING
from pgm_engine.model.markov import MarkovModel
from pgm_engine.model.model import Model

if TYPE_CHECKING:
    from pgm_engine.inference.gaussian.rows import Rows

AnyModel = Model | MarkovModel

AS_GAPS = ' To treat such cells as gaps, pass unknown="missing" (--unknown missing).'


class RowOptions(NamedTuple):
    """The options that all questions about rows share."""

    unknown: str = "error"
    impossible: str = "error"
    do: Evidence = None
    likelihood: Likelihood = None
    memory_limit: MemoryLimit = None


class Asked:
    """Encoded rows, and what holds for all of them. Each answer comes with which are possible."""

    def __init__(
        self, model: AnyModel, data: Any, options: RowOptions, unread: str | None = None
    ) -> None:
        """The column of `unread`, the target, is no evidence."""
        unknown, if_impossible, do, likelihood, memory_limit = options
        check_choice("value of impossible=", if_impossible, ("error", "mark"))
        self.model, self.columns, self._marks = model, Columns(data), if_impossible == "mark"
        questions, self.engine = route(model)
        self.given = questions.resolve(self.engine, None, do, likelihood, memory_limit)
        self.cells = _encoder(model).encode(self.columns, unknown, unread, AS_GAPS)
        self.codes = self.cells.codes
        if do is not None:
            self._refuse_other_than_set(do)

    def posteriors(self, target: int, level: float) -> tuple[np.ndarray, np.ndarray]:
        return rows.posteriors(self.engine, self.codes, target, self.given)

    def log_likelihoods(self) -> np.ndarray:
        total = exact.log_total(self.engine, self.given.memory_limit)
        return rows.log_likelihoods(self.engine, self.codes, self.given) - total

    def completions(self, present: list[int]) -> tuple[Any, np.ndarray]:
        """By variable, each row's best code or mean."""
        return rows.best_completions(self.engine, self.codes, present, self.given)

    def refuse_impossible(self, possible: np.ndarray) -> None:
        count = len(possible) - np.count_nonzero(possible)
        if self._marks or not count:
            return
        row = int(possible.argmin())
        error = self._impossible(row, self.columns.row_place(row))
        others = f" {count:,} rows are impossible in all." if count > 1 else ""
        raise type(error)(
            f'{error}{others} To score the rest, pass impossible="mark" (--impossible mark).'
        )

    def _impossible(self, row: int, place: str) -> Exception:
        findings = self.given.copy()
        for variable, code in enumerate(self.codes[:, row].tolist()):
            findings.observe(variable, code)
        return impossible(self.engine, findings, place)

    def _refuse_other_than_set(self, do: Any) -> None:
        for name, value in do.items():
            variable, number = self.model.variable(name), self.model.number(name)
            if variable.is_continuous:
                cells = self.cells.numbers[self.engine.numbers[name]]
                differs = abs(cells - variable.number(value)) > 0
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
        if self.model.variables[target].is_continuous:
            found = self._rows.summaries(self.engine.places[target], level)
        else:
            found = self._rows.posteriors(self.engine.places[target])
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

    @cached_property
    def _rows(self) -> Rows:
        from pgm_engine.inference.gaussian.rows import Rows

        mixed = self.engine
        return Rows(
            mixed, self.codes[mixed.discrete], mixed.modelled(self.cells.numbers), self.given
        )

    def _impossible(self, row: int, place: str) -> Exception:
        return self.engine.impossible(self._rows.told_of(row), place)


def asked_rows(model: AnyModel, data: Any, options: RowOptions, unread: str | None = None) -> Asked:
    return (Asked if model.is_discrete else AskedMixed)(model, data, options, unread)


def posterior_table(
    model: AnyModel, data: Any, target: str, options: RowOptions, level: float | None = None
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


def log_likelihood_column(model: AnyModel, data: Any, options: RowOptions) -> pd.Series:
    if is_dask(data):
        return map_partitions(partial(log_likelihood_column, model, options=options), data)
    asked = asked_rows(model, data, options)
    logs = asked.log_likelihoods()
    asked.refuse_impossible(logs > -np.inf)
    return pd.Series(logs, asked.columns.index, name="log_likelihood", copy=False)


def imputed_table(model: AnyModel, data: Any, options: RowOptions) -> pd.DataFrame:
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
            states = np.where(gaps, best[number], MISSING)
            filled.isetitem(place, fill_gaps(column, variable, codes, states))
    for place in untouched:
        filled.isetitem(place, filled.iloc[:, place].copy())
    return filled


def _encoder(model: AnyModel) -> Encoder:
    if "encoder" not in model.derived:
        fitted = isinstance(model, Model) and all(n.definition.is_fitted for n in model.nodes)
        model.derived["encoder"] = Encoder(model.variables, fitted)
    return model.derived["encoder"]


@lru_cache(256)
def _header(name: str, states: tuple[str, ...]) -> pd.Index:
    """Making an index of texts costs as much as answering one row."""
    return pd.Index(states, name=name)
