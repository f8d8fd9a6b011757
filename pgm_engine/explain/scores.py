"""What an explanation shares out: a state's log odds, or a continuous target's mean.

Cases are codes, shaped (variables, cases). A continuous variable's code is a column of `numbers`.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_engine.explain.question import observed_target, states_of_interest
from pgm_engine.explain.subsets import subset_posteriors
from pgm_engine.graph.dag import Dag, as_dag
from pgm_engine.inference import exact, rows
from pgm_engine.inference.engine import engine_of
from pgm_engine.inference.findings import resolve
from pgm_engine.model.case import Case
from pgm_engine.model.labels import MISSING
from pgm_engine.model.model import Model

if TYPE_CHECKING:
    from pgm_engine.data.encoding import Cells

_NEAR_UNDERFLOW = 230
"""Log odds beyond this may rest on a posterior that was too small for a float."""


class Scores:
    """Under the interventions, whose variables, `forced`, have no arcs in `dag`.

    Scores of the size of `unit` are ordinary, so that far smaller ones are rounding.
    """

    unit = 1.0
    numbers = np.empty((0, 1))

    def __init__(self, model: Model, target: str, case: Case) -> None:
        self.model, self.target, self._case = model, model.number(target), case
        self.states, self.dag = model.variables[self.target].states, as_dag(model)
        self.forced = self._intervene()
        if self.target in self.forced:
            raise observed_target(target)
        if self.forced:
            cut = [() if n in self.forced else own for n, own in enumerate(model.parents)]
            self.dag = Dag(model.names, [[p for p in own if p not in self.forced] for own in cut])

    def evidence(self) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """The one case that was given, checked: its codes, and its likelihoods as logarithms."""
        findings = resolve(self._engine, *self._case)
        exact.posterior(self._engine, findings, [self.target])
        return findings.codes.copy(), dict(findings.weights)

    def rows(self, cells: Cells) -> np.ndarray:
        """The codes of a table's rows."""
        return cells.codes

    def finding(self, variable: int, code: int) -> str:
        return f"{self.model.names[variable]}={self.model.variables[variable].states[code]}"

    def nothing(self) -> np.ndarray:
        return np.full((len(self.model.names), 1), MISSING, np.int32)

    def posteriors(self, codes: np.ndarray) -> np.ndarray:
        return rows.posteriors(self._engine, codes, self.target, self._given)[0]

    def log_likelihoods(self, codes: np.ndarray) -> np.ndarray:
        return rows.log_likelihoods(self._engine, codes, self._given)

    def subset_posteriors(self, seen: dict[int, int]) -> np.ndarray | None:
        if not self.model.is_discrete:
            return None
        return subset_posteriors(self._engine, self._given, self.target, seen)

    def of(self, codes: np.ndarray, used: Any, known: np.ndarray | None = None) -> np.ndarray:
        """Cases by the target's states, of which only the `used` have their underflow mended.

        The cases' posteriors may be `known` already.
        """
        posteriors = self.posteriors(codes) if known is None else known
        if not self.states:
            return posteriors
        # The others are added up, because 1 - p would lose the digits of a p near 1.
        with np.errstate(divide="ignore"):
            odds = np.log(posteriors) - np.log(posteriors @ (1 - np.eye(len(self.states))))
        if len(doubtful := np.flatnonzero((abs(odds[:, used]) > _NEAR_UNDERFLOW).any(axis=1))):
            finer = self._odds_from_logs(codes.take(doubtful, axis=1))
            # Where the two disagree, a point mass has outweighed a density, and the first is right.
            agree = np.isclose(finer.clip(-200, 200), odds[doubtful].clip(-200, 200)).all(axis=1)
            odds[doubtful[agree]] = finer[agree]
        return odds

    def default_states(self, posteriors: np.ndarray, state: Any) -> np.ndarray:
        variable = self.model.variables[self.target]
        prior = partial(self.posteriors, self.nothing())
        return states_of_interest(variable, posteriors, state, prior)

    def _intervene(self) -> list[int]:
        self._engine = engine_of(self.model)
        self._given = resolve(self._engine, None, self._case.do, None, self._case.memory_limit)
        return np.flatnonzero(self._given.codes != MISSING).tolist()

    def _odds_from_logs(self, codes: np.ndarray) -> np.ndarray:
        """Slower, but tells a posterior of 0 from one that is too small for a float."""
        joints = np.empty((len(self.states), codes.shape[1]))
        for state in range(len(joints)):
            codes[self.target] = state
            joints[state] = self.log_likelihoods(codes)
        none = np.full((1, codes.shape[1]), -np.inf)
        before = np.logaddexp.accumulate(np.concatenate([none, joints[:-1]]))
        after = np.logaddexp.accumulate(np.concatenate([none, joints[:0:-1]]))[::-1]
        return (joints - np.logaddexp(before, after)).T
