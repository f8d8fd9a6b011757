"""Tied tables from sequences.

Each family of the model is a node of one flat network, with stand-ins for its parents. Priors, EM
and its restarts then work as for any network, and only the expected counts come from sequences.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from pgm_engine.data.parts import Frames
from pgm_engine.data.table import add_each
from pgm_engine.errors import DataError, NetworkError, listing
from pgm_engine.graph.dag import as_dag
from pgm_engine.inference.temporal.passes import Evidence, Parameters, Passes, Weighted, sight_of
from pgm_engine.inference.temporal.planning import ONE
from pgm_engine.inference.temporal.program import COUNT, FILTER, Program, program_for
from pgm_engine.inference.temporal.sequences import Order, whole_sequences
from pgm_engine.learning.moments import merged, moments_of, no_moments, scaled, stacked
from pgm_engine.learning.parameters.estimation import Estimation, Limits
from pgm_engine.learning.parameters.expectation import Expectation, Tally, statistics_in
from pgm_engine.learning.parameters.layout import Layout, Numbers, Statistics, blank, outline
from pgm_engine.learning.parameters.outcome import fitted_network
from pgm_engine.learning.parameters.priors import Belief
from pgm_engine.learning.parameters.restarts import best_fit, fixed_names, hidden_variables
from pgm_engine.learning.parameters.updating import earlier_statistics
from pgm_engine.learning.records import read_records
from pgm_engine.learning.temporal.windows import Steps, check_options, structure
from pgm_engine.model.definitions import Gate, Moments, NoisyMax, Pending, Table
from pgm_engine.model.dynamic import DynamicModel, split_name
from pgm_engine.model.family import Node
from pgm_engine.model.fit_report import FitReport
from pgm_engine.model.model import Model
from pgm_engine.model.variable import Variable
from pgm_engine.network import BayesianNetwork
from pgm_engine.network.dynamic import DynamicNetwork


def fit_sequences(graph: Any, data: Any, order: Order, given: Mapping[str, Any]) -> DynamicNetwork:
    """`given` has the other arguments of `fit`."""
    check_options(given)
    prior = given["prior"]
    expert = next((one.model for one in (graph, prior) if isinstance(one, DynamicNetwork)), None)
    parents = {} if isinstance(graph, DynamicNetwork) else _parents_by_name(graph)
    names, known = [*parents] or graph.variables, [*expert.variables] if expert else []
    known += hidden_variables(given["hidden"] or {}, names, known, data)
    frames = whole_sequences(data, order)
    variables = read_records(frames, names, known, given).table.variables
    model = structure(variables, parents) if parents else graph.model.refilled(variables)
    return fit_structure(model, frames, order, given)


def fit_structure(
    model: DynamicModel, frames: Frames, order: Order, given: Mapping[str, Any], **reported: Any
) -> DynamicNetwork:
    limits, kept = Limits.of(given), _kept(model, fixed_names(given["fixed"], model.names))
    expect = _SequenceExpectation(model, kept, frames, order, limits.memory_limit)
    restarts, seed = given.get("restarts"), given["seed"]
    fitted = best_fit(expect, _belief(given), _flat(model), restarts, seed, limits)
    return _tied(model, kept, fitted, reported)


def update_sequences(
    model: DynamicModel, data: Any, order: Order, fixed: Any, options: Mapping[str, Any]
) -> DynamicNetwork:
    """Each sequence in the data is a new one, which begins at its first step."""
    check_options(options)
    limits, frames = Limits.of(options), whole_sequences(data, order)
    kept = _kept(model, fixed_names(fixed, model.names)) | _typed(model)
    table = read_records(frames, model.names, model.variables, options, grow=True).table
    grown, gained = _grown(model, table.variables, kept)
    expect = _SequenceExpectation(grown, kept, frames, order, limits.memory_limit)
    flat = _flat(model)
    estimation = Estimation(expect, earlier_statistics(flat, expect.layout))
    reshaped = [flat.names[at] for at in _families_with(model, gained)]
    fitted = fitted_network(estimation, estimation.run(None, limits), flat, reshaped)
    return _tied(grown, kept, fitted, {"gained": gained})


def _typed(model: DynamicModel) -> set[int]:
    """The families that have no counts. Some must have."""
    model.require_numbers()
    typed = {at for at, family in enumerate(model.families) if not family.node.definition.is_fitted}
    if len(typed) == len(model.families):
        raise NetworkError(
            "The network's numbers have no counts to add to. Say how many cases a row is worth, as "
            "in fit(network, data, prior=network, strength=10) (--strength 10)."
        )
    return typed


def _grown(
    model: DynamicModel, variables: Sequence[Variable], kept: set[int]
) -> tuple[DynamicModel, dict[str, tuple[str, ...]]]:
    """The model without the numbers that new labels have outgrown; and those labels."""
    pairs = zip(model.variables, variables, strict=True)
    gained = {old.name: added for old, new in pairs if (added := new.states[len(old.states) :])}
    definitions = [family.node.definition for family in model.families]
    for name, labels in gained.items():
        for at in _families_with(model, [name]):
            if at in kept:
                raise DataError(
                    f"{name!r} has the new label {listing(labels)}, for which the fixed "
                    f"{model.families[at].node.name!r} has no numbers. List it in missing=, or "
                    "give both the state with with_variable()."
                )
            definitions[at] = Pending()
    return model.refilled(variables, definitions), gained


def _families_with(model: DynamicModel, names: Iterable[str]) -> list[int]:
    numbers = {model.number(name) for name in names}
    return [
        at
        for at, family in enumerate(model.families)
        if family.variable in numbers or any(parent in numbers for parent, _ in family.parents)
    ]


def _tied(
    model: DynamicModel, kept: set[int], fitted: BayesianNetwork, reported: Mapping[str, Any]
) -> DynamicNetwork:
    """The model with the numbers of its flat network, whose report now names only variables."""
    definitions = [
        (family.node if at in kept else fitted.model.nodes[at]).definition
        for at, family in enumerate(model.families)
    ]
    report = cast(FitReport, fitted.fit_report)
    hidden = tuple(name for name in report.hidden if name in model.numbers)
    unchanged = tuple(name for name in report.unchanged if name in model.numbers)
    report = replace(report, hidden=hidden, unchanged=unchanged, **reported)
    return DynamicNetwork.from_model(model.refilled(model.variables, definitions), report)


def _parents_by_name(graph: Any) -> dict[str, list[str]]:
    dag = as_dag(graph)
    names = [str(name) for name in dag.names]
    parents: dict[str, list[str]] = {split_name(name)[0]: [] for name in names}
    if len(parents) == len(names) and parents.keys() == set(names):
        raise NetworkError(
            "by=, time= and step= are for a DynamicNetwork, or a graph with arcs such as "
            '("Rain[-1]", "Rain"). This one has no parent from an earlier step.'
        )
    for name, family in zip(names, dag.parents, strict=True):
        if family and name not in parents:
            raise NetworkError(f"{name!r} lies in an earlier step, so no arc can lead to it.")
        parents.get(name, []).extend(names[parent] for parent in family)
    return parents


def _stand_ins(model: DynamicModel) -> list[tuple[int, int]]:
    return sorted({parent for family in model.families for parent in family.parents})


def _flat(model: DynamicModel) -> Model:
    def named(number: int, suffix: str) -> Variable:
        return replace(model.variables[number], name=model.names[number] + suffix)

    roots = {(v, lag): named(v, f"[-{lag}]") for v, lag in _stand_ins(model)}
    nodes = []
    for at, (own, node, parents, *_) in enumerate(model.families):
        variable = named(own, " (first)" * (at >= len(model.steps)))
        is_formula = isinstance(node.definition, Gate | NoisyMax)
        definition = Table(node.table) if is_formula else node.definition
        nodes.append(Node(variable, tuple(roots[parent] for parent in parents), definition))
    return Model([*nodes, *(blank(root, ()) for root in roots.values())])


def _kept(model: DynamicModel, fixed: set[str]) -> set[int]:
    """The families whose numbers the data may not change."""
    nodes = [family.node for family in model.families]
    for node in nodes:
        if isinstance(node.definition, NoisyMax) and node.name not in fixed:
            raise NetworkError(
                f"Over time, the noisy {node.name!r} cannot be estimated. Keep its numbers with "
                "fixed= (--fixed), or give it a table."
            )
    return {at for at, n in enumerate(nodes) if n.name in fixed or isinstance(n.definition, Gate)}


def _belief(given: Mapping[str, Any]) -> Belief:
    prior, strength = given["prior"], given["strength"]
    if isinstance(prior, BayesianNetwork):
        raise NetworkError("The prior of a network over time must be one too, or a name.")
    if isinstance(prior, DynamicNetwork):
        prior = BayesianNetwork.from_model(_flat(prior.model))
        if isinstance(strength, Mapping):
            firsts = {f"{name} (first)": strength[name] for name in strength}
            strength = {**strength, **{n: firsts[n] for n in firsts if n in prior.model.numbers}}
    return _SequenceBelief(prior, given.get("ess"), strength)


class _SequenceBelief(Belief):
    def estimation(self, expect: Any) -> Estimation:
        """A continuous `first` that few sequences show is topped up with rows like all steps'."""
        usual = super().estimation(expect)
        moments = dict(usual.prior.moments)
        for at, rows in expect.first_rows.items():
            groups, width = moments[at].means.shape
            if (spare := usual.spares[at]) is not None and (lacking := width + spare - rows) > 0:
                typical = stacked([expect.uncorrelated(at)] * groups)
                moments[at] = scaled(typical, np.full(groups, lacking / groups))
        return Estimation(expect, Statistics(usual.prior.counts, moments), usual.spares)


class _SequenceExpectation(Expectation):
    def __init__(
        self, model: DynamicModel, kept: set[int], frames: Frames, order: Order, memory_limit: int
    ) -> None:
        flat = _flat(model)
        pinned = [*(flat.names[at] for at in kept), *flat.names[len(model.families) :]]
        layout = outline(flat.variables, flat.parents, flat, pinned)
        parts = frames.map(partial(Steps, model.variables, order)).kept()
        self.layout, self._model, self._parts, self._limit = layout, model, parts, memory_limit
        members = [(own, 0, since, until) for own, _, _, since, until in model.families]
        members += [(variable, lag, lag, math.inf) for variable, lag in _stand_ins(model)]
        sums = parts.reduce(partial(_survey, layout, members), add_each)
        self.rows, steps, incomplete, gaps, available, margins = sums
        if not self.rows:
            raise DataError("The data has no rows.")
        # By continuous `first` family, its rows. Its margin is that of all the steps.
        self.first_rows: dict[int, float] = {}
        for at in margins.moments.keys() & range(len(model.steps), len(model.families)):
            first, later = margins.moments[at], margins.moments[model.families[at].variable]
            if later.counts.any():
                self.first_rows[at], margins.moments[at] = first.counts[0], merged(first, later)
        self.total_weight, self.gap_counts = float(steps), gaps[[member[0] for member in members]]
        self.hidden = np.flatnonzero(self.gap_counts == steps).tolist()
        sight = sight_of(model, gaps < steps, gaps > 0)
        goal = COUNT if sight.hidden else FILTER
        self._program = program_for(model, sight, goal, None, memory_limit)
        inferred = sight.variables if goal == COUNT else frozenset()
        active = np.array([member[0] in inferred for member in members], float)
        counted = layout.no_statistics() if goal == COUNT else available
        hard = steps if goal == COUNT else 0
        self.tally = Tally(
            np.empty(0), incomplete, counted, available, margins, hard, active, active
        )

    def __call__(self, numbers: Numbers) -> tuple[Statistics, float]:
        parameters = Parameters(np.append([0, 1], numbers.rows), numbers.normals)
        none = self.layout.no_statistics()
        infer = partial(_infer, self._model, self._program, parameters, self._limit, none)
        inferred, log_likelihood = self._parts.reduce(infer, add_each)
        return inferred + self.tally.counted, log_likelihood


def _survey(layout: Layout, members: Any, part: Steps) -> list[Any]:
    window, is_gap = part.window(members), part.cells.codes < 0
    rows, steps = is_gap.shape[1], len(part.sequences.rows)
    incomplete = int(np.count_nonzero(is_gap.any(axis=0)))
    gaps = np.array([np.count_nonzero(line) for line in is_gap]) + steps - rows
    return [rows, steps, incomplete, gaps, *statistics_in(layout, window)]


def _infer(
    model: DynamicModel,
    program: Program,
    parameters: Parameters,
    limit: int,
    total: Statistics,
    part: Steps,
) -> tuple[Statistics, float]:
    evidence = Evidence.of(model, part.cells, part.sequences, part.place)
    passes = Passes(model, program, parameters, evidence, limit)
    for counts, weighted in passes:
        counts = total.counts + (counts[ONE + 1 :] if len(counts) else 0)
        moments = dict(total.moments)
        for one in weighted:
            moments[one.family] = merged(moments[one.family], _moments(one))
        total = Statistics(counts, moments)
    if (log_likelihood := float(passes.logs.sum())) == -math.inf:
        raise DataError(
            f"{part.place(passes.first_impossible())} is in a sequence that cannot be: a static "
            "variable changes in it, or it contradicts numbers that stay fixed. Correct it, or "
            "make the doubtful cells gaps."
        )
    return total, log_likelihood


def _moments(weighted: Weighted) -> Moments:
    _, data, weights = weighted
    none = no_moments(1, len(data))
    return stacked(moments_of(data.copy(), own) if own.any() else none for own in weights)
