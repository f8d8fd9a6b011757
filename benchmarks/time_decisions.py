"""Influence diagrams, beside pyAgrum's solver for limited and full memory."""

import json
import os
import tempfile
import warnings
from pathlib import Path

import numpy as np

import pgm_engine as pgm
from benchmarks.harness import Comparison, best_time, duration_text, report
from tests.decisions.diagrams import observed_chain, pigs


def run(quick: bool) -> None:
    warnings.filterwarnings("ignore", category=UserWarning)  # notes on what a format leaves out
    cases = {name: pgm.example(name) for name in ("oil_wildcatter", "fraud_check")}
    if folder := os.environ.get("PGM_PUBLIC_DATA"):
        names = json.loads((Path(folder) / "decisions" / "expected.json").read_text())
        cases |= {name: pgm.load(Path(folder) / "decisions" / name) for name in names}
    cases |= {f"pigs, {months} months": pigs(months, "full") for months in (4, 7)}
    cases["chain of 10 decisions"] = observed_chain(10)
    cases["chain of 8 decisions, 30 states"] = observed_chain(8, 30)
    rows = [_beside_pyagrum(*case, 2 if quick else 20) for case in cases.items()]
    report("Solving a diagram again, with full recall", [again for again, _ in rows], 10, 1)
    report("Solving it for the first time, with planning", [first for _, first in rows], None, 1)
    print("\n| Chain of observed decisions, first solve | Time | Target |\n|---|--:|---|")
    for length in (200,) if quick else (200, 800, 3200):
        seconds = _first_solve(observed_chain(length), 3)
        verdict = f"0.1 s: {'met' if seconds < 0.1 else 'MISSED'}" if length == 200 else ""
        print(f"| {length:,} | {duration_text(seconds)} | {verdict} |")
    strategy = observed_chain(30 if quick else 300).solve()
    seconds = best_time(strategy.to_dict, 1)[0]
    print(f"\nAll {len(strategy.decisions)} policies of a chain: {duration_text(seconds)}")


def _first_solve(diagram, repeats):
    return best_time(lambda: diagram.from_model(diagram.model).solve(recall="full"), repeats)[0]


def _beside_pyagrum(name, diagram, repeats):
    """Both find the expected utility and all that the policies are read from. No answer is kept."""
    import pyagrum

    ours, strategy = best_time(lambda: diagram.solve(recall="full"), 10 * repeats)
    peer, order = pyagrum.InfluenceDiagram(), list(strategy.decisions)
    with tempfile.TemporaryDirectory() as folder:
        pgm.save(diagram, path := Path(folder) / "diagram.xmlbif")
        peer.loadBIFXML(str(path))

    def solve():
        inference = pyagrum.ShaferShenoyLIMIDInference(peer)
        inference.addNoForgettingAssumption(order)
        inference.makeInference()
        return inference.MEU()["mean"]

    theirs, found = best_time(solve, 1)
    theirs = min(theirs, best_time(solve, repeats)[0]) if theirs < 0.1 else theirs
    np.testing.assert_allclose(strategy.expected_utility, found, rtol=1e-5)
    times = ours, _first_solve(diagram, repeats)
    return [Comparison(name, seconds, "pyAgrum", theirs) for seconds in times]
