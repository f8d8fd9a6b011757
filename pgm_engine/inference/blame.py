"""The error for findings of probability zero, which names a few that cannot hold together."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from pgm_engine.errors import ImpossibleEvidenceError, listing
from pgm_engine.inference.discrete.solver import Solver
from pgm_engine.inference.discrete.structure import CUT, EVIDENCE, WEIGHTED
from pgm_engine.inference.discrete.workspace import borrowed
from pgm_engine.inference.engine import Engine
from pgm_engine.inference.findings import Findings, describe, resolve
from pgm_engine.model.labels import MISSING

_MOST_QUERIES_TO_BLAME = 200


def impossible(engine: Engine, findings: Findings, place: str = "") -> ImpossibleEvidenceError:
    if findings.clash is not None:
        cause = f"what is given of {engine.model.names[findings.clash]!r} leaves it no state"
    elif engine.has_weights and _surely_impossible(engine, findings, []):
        cause = "the factors give every combination of states the weight 0"
    else:
        culprits = _culprits(engine, findings)
        verb = "cannot occur" if len(culprits) == 1 else "cannot occur together"
        cause = f"{listing(culprits, spell=partial(describe, engine, findings))} {verb}"
    return ImpossibleEvidenceError(f"{place or 'The evidence'} has probability 0: {cause}.")


def _culprits(engine: Engine, findings: Findings) -> list[int]:
    """Drop findings, in ever smaller groups, for as long as the rest stay impossible."""
    given = (findings.codes != MISSING) | (findings.roles & WEIGHTED != 0)
    culprits, queries = np.flatnonzero(given).tolist(), 0
    group = len(culprits)
    while group > 1:
        group, start = (group + 1) // 2, 0
        while start < len(culprits) and queries < _MOST_QUERIES_TO_BLAME:
            rest = culprits[:start] + culprits[start + group :]
            queries += 1
            if _surely_impossible(engine, findings, rest):
                culprits = rest
            else:
                start += group
    return culprits


def _surely_impossible(engine: Engine, findings: Findings, kept: list[int]) -> bool:
    subset = resolve(engine)
    subset.codes[kept], subset.roles[kept] = (
        findings.codes[kept],
        findings.roles[kept] & (CUT | WEIGHTED),
    )
    subset.weights = {key: findings.weights[key] for key in kept if key in findings.weights}
    with borrowed(engine.needs) as space:
        solver = Solver(engine, subset, EVIDENCE, space)
        # Fewer findings can cost far more, and an error message is not worth waiting for.
        return solver.plan().is_quick and next(solver.cases()) == -math.inf
