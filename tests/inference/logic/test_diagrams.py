"""Decision diagrams against the truth tables of random gates."""

import itertools
import json
import math
import random

import numpy as np
import pytest

import pgm_engine as pgm
from pgm_engine.inference.discrete.structure import EVIDENCE, JOINT, MARGINALS, WANTED
from pgm_engine.inference.engine import engine_of
from pgm_engine.inference.findings import resolve
from pgm_engine.inference.logic import questions
from pgm_engine.inference.logic.diagram import Diagram
from pgm_engine.inference.logic.formulas import ALL, Formulas

STATES = ["on", "off"]


def random_tree(rng, events=9, gates=14):
    chances = [rng.choice([0, 1, 1e-9, *[rng.random()] * 12]) for _ in range(events)]
    spec = {f"V{n}": {"states": STATES, "cpt": [p, 1 - p]} for n, p in enumerate(chances)}
    for number in range(events, events + gates):
        named = rng.sample(sorted(spec), rng.randint(1, 4))
        causes = {name: rng.choice([*["on"] * 12, "off", "off", STATES]) for name in named}
        when = rng.choice(["all", "any", "any", "any", "odd", rng.randint(1, len(causes))])
        gate = {"effect": rng.choice(["on", "on", "off"]), "when": when, "causes": causes}
        spec[f"V{number}"] = {"states": STATES, "gate": gate}
    return spec


def worlds(spec, evidence, do):
    """Each variable's code in every combination of the events, and that combination's weight."""
    roots = [name for name in spec if "cpt" in spec[name]]
    codes = dict(
        zip(roots, np.array([*itertools.product([0, 1], repeat=len(roots))]).T, strict=True)
    )
    weights = np.prod([np.take(spec[name]["cpt"], codes[name]) for name in roots], axis=0)
    for name, keys in spec.items():
        if name in do:
            codes[name] = np.full(len(weights), STATES.index(do[name]))
        elif gate := keys.get("gate"):
            causes = gate["causes"].items()
            count = sum((codes[c] == STATES.index(s)) if s != STATES else 1 for c, s in causes)
            least = {"all": len(causes), "any": 1}.get(gate["when"], gate["when"])
            fires = count % 2 == 1 if least == "odd" else count >= least
            codes[name] = np.broadcast_to(fires == (gate["effect"] == "off"), weights.shape) * 1
        if name in evidence:
            weights = weights * (codes[name] == STATES.index(evidence[name]))
    return codes, weights


@pytest.mark.parametrize("seed", range(100))
def test_every_goal_agrees_with_the_truth_table(seed, monkeypatch):
    monkeypatch.setattr(questions, "FEWEST_GATES", 0)
    monkeypatch.setattr(questions, "work_of", lambda *_: math.inf)
    rng = random.Random(seed)
    spec = random_tree(rng)
    picked = [{name: rng.choice(STATES)} for name in rng.sample(sorted(spec), 3)]
    evidence, do = (picked[0] | picked[1]) if seed % 2 else {}, picked[2] if seed % 3 else {}
    codes, weights = worlds(spec, evidence, do)
    engine = engine_of(pgm.from_dict({"variables": spec}).model)
    findings = resolve(engine, evidence, do)

    def answer(goal, targets, size):
        out, question = np.empty(size), findings.with_role(targets, WANTED)
        assert math.exp(questions.by_diagram(engine, question, goal, out)) == pytest.approx(
            weights.sum(), 1e-9, 0
        )
        return out

    answer(EVIDENCE, [], 0)
    if weights.sum():
        shares = weights / weights.sum()
        each = np.concatenate([np.bincount(codes[name], shares, 2) for name in spec])
        np.testing.assert_allclose(answer(MARGINALS, None, len(each)), each, 1e-9)
        np.testing.assert_allclose(answer(JOINT, [22], 2), each[-2:], 1e-9)
        pair = np.bincount(2 * codes["V3"] + codes["V21"], shares, 4)
        np.testing.assert_allclose(answer(JOINT, [3, 21], 4), pair, 1e-9)


def test_every_order_gives_the_same_in_a_store_that_keeps_filling():
    formulas = Formulas()
    events = [formulas.event(0.25, 0.75) for _ in range(30)]
    formulas.outputs = [formulas.gate(ALL, [formulas.gate(7, events), formulas.gate(3, events)])]
    expected = sum(math.comb(30, k) * 0.25**k * 0.75 ** (30 - k) for k in range(7, 31))
    for order in formulas.orders():
        chances, operands, (output,) = formulas.steps(order)
        diagram = Diagram(chances, operands)
        rounds = next(n for n in range(99) if diagram.advance(100 if n < 2 else 330))
        assert rounds > 2
        assert diagram.steps.chances[output >> 1, output & 1] == pytest.approx(expected)


def test_the_public_trees(public_data):
    folder = public_data / "fault_trees"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        tree = pgm.load(folder / f"{name}.xml")
        (top,) = (gate for gate, children in tree.graph.out_degree if not children)
        assert tree.query(top)["failed"] == pytest.approx(expected["top_event"], 4e-6), name
