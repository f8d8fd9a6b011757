"""Scores in a network with continuous variables."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pgm_engine.explain.scores import Scores
from pgm_engine.inference.gaussian.engine import Told, engine_of
from pgm_engine.inference.gaussian.posterior import Posterior
from pgm_engine.inference.gaussian.rows import Rows
from pgm_engine.model.labels import MISSING

if TYPE_CHECKING:
    from pgm_engine.data.encoding import Cells


class MixedScores(Scores):
    """`numbers` is on the modelled scale. A continuous target's posterior is its mean and sd."""

    @cached_property
    def unit(self) -> float:  # type: ignore[override]
        if self.states:
            return 1.0
        mean, sd = self.posteriors(self.nothing())[0]
        return sd + 1e-3 * abs(mean)

    def evidence(self) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        told = self._mixed.told(*self._case)
        Posterior(self._mixed, told).checked()
        self.numbers, weights = told.numbers[:, None], told.findings and told.findings.weights
        return self._codes(told), {self._mixed.discrete[at]: weights[at] for at in weights or ()}

    def rows(self, cells: Cells) -> np.ndarray:
        self.numbers, codes = self._mixed.modelled(cells.numbers), cells.codes.astype(np.int32)
        columns = np.arange(codes.shape[1])
        codes[self._mixed.continuous] = np.where(np.isnan(self.numbers), MISSING, columns)
        return codes

    def finding(self, variable: int, code: int) -> str:
        own = self.model.variables[variable]
        if not own.is_continuous:
            return super().finding(variable, code)
        number = self.numbers[self._mixed.places[variable], code]
        return f"{own.name}={np.exp(number) if own.scale == 'log' else number:.12g}"

    def posteriors(self, codes: np.ndarray) -> np.ndarray:
        rows, place = self._asked(codes), self._mixed.places[self.target]
        return rows.posteriors(place) if self.states else rows.summaries(place)

    def log_likelihoods(self, codes: np.ndarray) -> np.ndarray:
        return self._asked(codes).log_densities()

    def _intervene(self) -> list[int]:
        self._mixed = engine_of(self.model)
        self._told = self._mixed.told(None, self._case.do, None, self._case.memory_limit)
        self.numbers = self._told.numbers[:, None]
        return np.flatnonzero(self._codes(self._told) != MISSING).tolist()

    def _codes(self, told: Told) -> np.ndarray:
        codes = self.nothing()[:, 0]
        codes[self._mixed.continuous] = np.where(np.isnan(told.numbers), MISSING, 0)
        codes[self._mixed.discrete] = told.findings.codes if told.findings else []
        return codes

    def _asked(self, codes: np.ndarray) -> Rows:
        columns = codes[self._mixed.continuous]
        numbers, (places, cases) = np.full(columns.shape, np.nan), np.nonzero(columns != MISSING)
        numbers[places, cases] = self.numbers[places, columns[places, cases]]
        return Rows(self._mixed, codes[self._mixed.discrete], numbers, self._told)
