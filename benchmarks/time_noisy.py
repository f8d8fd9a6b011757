"""Noisy-ORs too large for the peers, which expand them into tables."""

import pgm_engine as pgm
from benchmarks.harness import best_time, duration_text
from pgm_engine.model.model import Model
from tests.factors.diagnosis import diagnosis, noisy_or


def run(quick):
    single = noisy_or([0.1] * 200, [0.5] * 200, 0.01)
    net, _, links = diagnosis(*((30, 14, 8) if quick else (150, 60, 40)))
    seen = {name: "t" if number < 12 else "f" for number, name in enumerate(links)}

    def fresh():
        return pgm.BayesianNetwork.from_model(Model(net.model.nodes))

    cases = [
        ("One cause of 200, given the effect", lambda: single.query("C7", {"E": "t"}), "1 ms"),
        ("The best explanation among 200", lambda: single.most_probable({"E": "t"}), "2 s"),
        ("Diagnosis, one cause, planning included", lambda: fresh().query("C7", seen), "1 s"),
        ("Diagnosis, all causes, planning included", lambda: fresh().marginals(seen), "1 s"),
        ("Diagnosis, most probable explanation", lambda: net.most_probable(seen), ""),
    ]
    print("\n### Noisy-OR\n\n| Case | pgm_engine | Target |\n|---|--:|--:|")
    for name, work, target in cases:
        print(f"| {name} | {duration_text(best_time(work, 2)[0])} | {target} |", flush=True)
