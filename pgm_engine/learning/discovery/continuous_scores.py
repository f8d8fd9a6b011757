"""BIC, AIC and BGe of continuous variables, from moments."""

from __future__ import annotations

import math
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from pgm_engine.data.table import AnyTable
from pgm_engine.learning.discovery.kernels.regressions import FACTOR, Normals, score_regressions
from pgm_engine.learning.discovery.score_rules import ScoreRule
from pgm_engine.learning.moments import (
    MAX_MOMENTS,
    RESOLUTION,
    Grouping,
    outer,
    pooled,
    stacked,
    table_moments,
)
from pgm_engine.learning.parameters.regression import SPARE_ROWS
from pgm_engine.model.definitions import Moments

_CACHED_NUMBERS = 2**24
_LOG_PEAK = math.log(2 * math.pi * math.e)

Discrete = tuple[int, ...]
"""The discrete parents of a family, which are sorted."""


def normals_of(moments: Moments, rule: ScoreRule, parameter_cost: float) -> Normals:
    """The form in which kernels score any regression among these variables."""
    whole, is_seen = pooled(moments), moments.counts > 0
    seen, parents = Moments(*(part[is_seen] for part in moments)), np.arange(whole.means.size + 1)
    if rule.name == "bge":
        matrices, weights, constants = _bge_terms(seen, whole, parents, rule.sample_size)
        spreads = matrices.diagonal(0, 1, 2)
    else:
        matrices, weights, constants = _likelihood_terms(seen, whole, parents)
        constants[0] -= parameter_cost * len(moments.counts) * (parents + 2)
        spreads = np.tile(matrices[0].diagonal(), (len(matrices), 1))
    # At this floor a constant has the log likelihood 0, as it has in a network.
    floors = np.where(spreads > 1e-280, RESOLUTION * spreads, math.exp(-_LOG_PEAK))
    diagonals, of_determinant = matrices.diagonal(0, 1, 2).copy(), 0.5 * (rule.name == "bge")
    return Normals(matrices.ravel(), diagonals, floors, weights, constants, of_determinant)


def _likelihood_terms(seen: Moments, whole: Moments, parents: np.ndarray) -> tuple[np.ndarray, ...]:
    """The first group is all rows. It stands in for any other that is too small for a regression,
    whose near perfect fit would be chance.
    """
    total = whole.counts[0]
    groups = whole if len(seen.counts) < 2 else stacked([whole, seen])
    counts = groups.counts[:, None]
    rows = np.where(counts >= parents + 1 + SPARE_ROWS, counts, 0)
    rows[0] = total - rows[1:].sum(axis=0)
    constants = -rows / 2 * _LOG_PEAK
    constants[0, (parents > 0) & (parents + 2 > total)] = -np.inf
    return groups.scatter / np.where(counts > 0, counts, 1)[:, :, None], rows / 2, constants


def _bge_terms(
    seen: Moments, whole: Moments, parents: np.ndarray, sample_size: float
) -> tuple[np.ndarray, ...]:
    """After Kuipers, Moffa and Heckerman (2014). The prior has the data's means, a multiple of the
    identity as its matrix, and two degrees of freedom more than there are variables.
    """
    from scipy.special import gammaln

    seen = seen if len(seen.counts) else whole
    counts, scale = seen.counts[:, None], sample_size / (sample_size + 1)
    shrinkage = sample_size / (counts + sample_size)
    matrices = seen.scatter + outer((seen.means - whole.means) * np.sqrt(counts * shrinkage))
    matrices += scale * np.eye(whole.means.size)
    weights = (counts + parents + 3) / 2
    constants = gammaln(weights) - gammaln((parents + 3) / 2) + (parents + 1.5) * math.log(scale)
    return matrices, weights, constants + (np.log(shrinkage) - counts * math.log(math.pi)) / 2


def score_moments(moments: Moments, rule: ScoreRule, parameter_cost: float) -> float:
    """The score of a family from its own moments, in which the child is last."""
    width = moments.means.shape[1]
    family, no_extras = np.roll(np.arange(width), 1)[None], np.zeros((1, width), bool)
    return float(_scores(normals_of(moments, rule, parameter_cost), family, no_extras)[0, -1])


def _scores(normals: Normals, families: np.ndarray, extras: np.ndarray) -> np.ndarray:
    out, work = np.zeros(extras.shape), np.empty((FACTOR + families.shape[1]) * extras.shape[1])
    families, extras = np.ascontiguousarray(families, np.int32), np.ascontiguousarray(extras)
    score_regressions(normals, families, extras, work, out)
    return out


class Regressions:
    """Scores continuous children. The rows are read once for each set of discrete parents, whose
    moments then serve every child and every choice of continuous parents.

    `work` is what `Source.work` has to add for that.
    """

    def __init__(self, table: AnyTable, rule: ScoreRule, parameter_cost: float) -> None:
        self._table, self._rule, self._parameter_cost = table, rule, parameter_cost
        self._columns = np.array(table.continuous)
        self._discrete = np.setdiff1d(range(len(table.sizes)), self._columns)
        # A place for each variable, and one for the padding -1.
        self._places = np.full(len(table.sizes) + 1, -1)
        self._places[self._columns] = range(len(self._columns))
        self._cache: OrderedDict[Discrete, Normals] = OrderedDict()
        self._cached_numbers, self.work = 0, 0.0
        moments = table_moments(table, [Grouping((), table.continuous)])[0]
        self.ungrouped = normals_of(moments, rule, parameter_cost)
        is_logged = [table.variables[number].scale == "log" for number in table.continuous]
        # So that a score is that of the values as given, whatever their scale.
        self._log_jacobians = -moments.counts[0] * moments.means[0] * is_logged

    def fill(self, families: np.ndarray, extras: np.ndarray, out: np.ndarray) -> None:
        """As `Source.score`."""
        places = self._places[families]
        continuous = np.column_stack([places[:, 0], -np.sort(-places[:, 1:], axis=1)])
        asked = self._asked(families, places, extras)
        for discrete, normals in self._normals(list(asked)):
            rows, added = np.array(asked[discrete]).T
            wanted = extras[rows][:, self._columns] & (added < 0)[:, None]
            scores = _scores(normals, continuous[rows], wanted)
            scores += self._log_jacobians[places[rows, 0], None]
            own = scores[np.arange(len(rows)), places[rows, 0]]
            out[rows, np.where(added < 0, families[rows, 0], added)] = own
            at, columns = np.nonzero(wanted)
            out[rows[at], self._columns[columns]] = scores[at, columns]
            self.work += 30_000 + 1500 * len(rows)

    def _asked(
        self, families: np.ndarray, places: np.ndarray, extras: np.ndarray
    ) -> dict[Discrete, list[tuple[int, int]]]:
        """The families that need each set of discrete parents, with the extra one or else -1."""
        if not len(self._discrete):
            return {(): [(row, -1) for row in range(len(families))]}
        asked, sizes = defaultdict(list), self._table.sizes
        most_groups = min(self._table.total_weight / 2, MAX_MOMENTS / len(self._columns) ** 2 / 8)
        for row, members in enumerate(np.where(places < 0, families, -1).tolist()):
            own = sorted(member for member in members if member >= 0)
            asked[tuple(own)].append((row, -1))
            groups = math.prod(sizes[member] for member in own)
            for extra in self._discrete[extras[row, self._discrete]].tolist():
                if groups * sizes[extra] <= most_groups:
                    asked[tuple(sorted([*own, extra]))].append((row, extra))
        return asked

    def _normals(self, wanted: Sequence[Discrete]) -> Iterator[tuple[Discrete, Normals]]:
        """Those that are not at hand come from as few passes as memory allows."""
        absent = [discrete for discrete in wanted if discrete and discrete not in self._cache]
        for discrete in wanted:
            if not discrete:
                yield discrete, self.ungrouped
            elif discrete in self._cache:
                self._cache.move_to_end(discrete)
                yield discrete, self._cache[discrete]
        groups = [math.prod(self._table.sizes[member] for member in one) for one in absent]
        passes = np.cumsum(groups) * len(self._columns) ** 2 // (_CACHED_NUMBERS // 4)
        for number in np.unique(passes):
            chosen = [absent[at] for at in np.flatnonzero(passes == number)]
            groupings = [Grouping(discrete, self._table.continuous) for discrete in chosen]
            for discrete, moments in zip(
                chosen, table_moments(self._table, groupings), strict=True
            ):
                yield discrete, self._kept(discrete, moments)

    def _kept(self, discrete: Discrete, moments: Moments) -> Normals:
        normals = self._cache[discrete] = normals_of(moments, self._rule, self._parameter_cost)
        self._cached_numbers += normals.matrices.size
        while self._cached_numbers > _CACHED_NUMBERS:
            self._cached_numbers -= self._cache.popitem(last=False)[1].matrices.size
        width = len(self._columns)
        self.work += self._table.row_count * (20 + 4 * width + width**2 / 20)
        self.work += 200_000 + 10_000 * len(normals.diagonals)
        return normals
