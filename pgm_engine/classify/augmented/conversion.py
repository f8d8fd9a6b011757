"""A network with exactly the class probabilities of a log-linear model.

When each feature's parents are all joined, a product of factors on the families can be normalised
one feature at a time into conditional tables (Roos et al. 2005). Factors that do not involve the
class leave P(class | all features) as it is. They are fitted by maximum likelihood, so that the
network also describes the features, and a gap can be summed out.

An array for a family has the axes (class, parents..., feature).
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pgm_engine.classify.augmented.decomposition import Parents
from pgm_engine.classify.augmented.smoothing import smoothed_table
from pgm_engine.data.table import Table
from pgm_engine.stats.descent import descend, log_sum_and_shares

Arrays = dict[int, np.ndarray]
Effect = tuple[tuple[int, ...], np.ndarray]
"""Some features, and scores with an axis for each of them and then one for the class."""


def equivalent_tables(
    scores: Sequence[Effect], table: Table, parents: Parents
) -> tuple[np.ndarray, Arrays]:
    """The class's prior, and each feature's conditional table."""
    intercept, effects = _effects_by_family(scores, parents)
    plain = {child: smoothed_table(table, above, child)[None] for child, above in parents.items()}
    targets = _family_marginals(np.ones(1), plain, parents)
    # In these units every entry has about the same curvature, however rare its cell.
    scales = {child: 1 / np.sqrt(target + 1e-4) for child, target in targets.items()}
    starts = {child: effects[child] + np.log(plain[child]) for child in parents}
    cuts = np.cumsum([scale.size for scale in scales.values()])[:-1]

    def normalised(flat: np.ndarray) -> tuple[float, np.ndarray, Arrays]:
        factors, matched = {}, 0.0
        for child, part in zip(parents, np.split(flat, cuts), strict=True):
            move = part.reshape(scales[child].shape) * scales[child]
            factors[child] = starts[child] + move
            matched += float(np.vdot(move, targets[child]))
        log_total, prior, tables = _normalise(intercept, factors, parents)
        return log_total - matched, prior, tables

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        loss, prior, tables = normalised(flat)
        marginals = _family_marginals(prior, tables, parents)
        errors = ((marginals[c].sum(axis=0) - targets[c]) * scales[c] for c in parents)
        return loss, np.concatenate([error.ravel() for error in errors])

    size = sum(scale.size for scale in scales.values())
    return normalised(descend(objective, size, gtol=1e-4, ftol=1e-12, maxiter=200))[1:]


def _effects_by_family(given: Sequence[Effect], parents: Parents) -> tuple[np.ndarray, Arrays]:
    ranks = {feature: rank for rank, feature in enumerate(parents)}
    (_, intercept), *rest = given
    effects = {child: np.zeros(1) for child in parents}
    for features, scores in rest:
        order = np.argsort([ranks[feature] for feature in features])
        *_, child = members = [features[at] for at in order]
        own = _spread(scores.transpose(-1, *order), members, (*parents[child], child))
        effects[child] = effects[child] + own
    return intercept, effects


def _spread(values: np.ndarray, members: Sequence[int], family: Sequence[int]) -> np.ndarray:
    """Give an array over the class and some members of a family an axis for each of the others."""
    sizes = dict(zip(members, values.shape[1:], strict=True))
    return values.reshape(len(values), *(sizes.get(member, 1) for member in family))


def _normalise(
    intercept: np.ndarray, factors: Arrays, parents: Parents
) -> tuple[float, np.ndarray, Arrays]:
    """The log of the product's sum, the prior and the tables. `factors`, in logs, is used up."""
    tables = {}
    for child, above in reversed(parents.items()):
        log_sums, tables[child] = log_sum_and_shares(factors.pop(child), -1)
        if above:
            host = above[-1]
            factors[host] = factors[host] + _spread(log_sums, above, (*parents[host], host))
        else:
            intercept = intercept + log_sums
    log_total, prior = log_sum_and_shares(intercept, -1)
    return float(log_total), prior, tables


def _family_marginals(prior: np.ndarray, tables: Arrays, parents: Parents) -> Arrays:
    marginals: Arrays = {}
    for child, above in parents.items():
        reach = prior
        if above:
            family = (*parents[above[-1]], above[-1])
            others = tuple(at for at, member in enumerate(family, 1) if member not in above)
            reach = marginals[above[-1]].sum(axis=others)
        marginals[child] = reach[..., None] * tables[child]
    return marginals
