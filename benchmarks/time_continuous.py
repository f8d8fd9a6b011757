"""Inference with continuous variables. The Gaussian networks come from `PGM_PUBLIC_DATA`."""

import os
from pathlib import Path

import numpy as np

import pgm_engine as pgm
from benchmarks.harness import Comparison, best_time, duration_text, report

ROWS_TARGET = 0.2


def run(quick):
    if "PGM_PUBLIC_DATA" not in os.environ:
        print("\nContinuous inference is not timed: it needs PGM_PUBLIC_DATA.")
        return
    folder = Path(os.environ["PGM_PUBLIC_DATA"]) / "continuous"
    paths = [folder / f"{name}.json" for name in ("ecoli70", "arth150", "magic-niab")]
    cases = (marginals(path, 1 if quick else 5) for path in paths[: 1 if quick else None])
    report("All marginals of a Gaussian network", cases, worst_target=30)
    rows = 1000 if quick else 100_000
    print(f"\n### {rows:,} rows with 20% gaps (target on ecoli70: {ROWS_TARGET} s)\n")
    print("| Network | predict_proba | log_likelihood | impute |\n|---|--:|--:|--:|")
    nets = {"ecoli70": pgm.load(paths[0]), "waste": pgm.example("waste")}
    frames = {name: net.sample(rows, seed=0) for name, net in nets.items()}
    wide = "14 hidden switches, 1% of the rows"
    nets[wide] = switched_network(14)
    frames[wide] = nets[wide].sample(rows // 100, seed=0).filter(like="X")
    for (name, net), frame in zip(nets.items(), frames.values(), strict=True):
        frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.2)
        jobs = lambda f, n=net: n.predict_proba(f, n.variables[-1]), net.log_likelihood, net.impute
        times = (duration_text(best_time(lambda j=job, f=frame: j(f))[0]) for job in jobs)
        print(f"| {name} | {' | '.join(times)} |", flush=True)


def switched_network(count):
    """Each number is a mixture of two normals, whose switches have one common cause."""
    variables = {"Cause": {"states": ["a", "b"], "cpt": [0.3, 0.7]}}
    rows = {"a": [0.2, 0.8], "b": [0.6, 0.4]}
    normals = {"a": {"mean": 0, "sd": 1}, "b": {"mean": 2, "sd": 1}}
    for at in range(count):
        variables[f"S{at}"] = {"states": ["a", "b"], "parents": ["Cause"], "cpt": rows}
        variables[f"X{at}"] = {"parents": [f"S{at}"], "normal": normals}
    return pgm.from_dict({"variables": variables})


def marginals(path, count):
    """Each question has new evidence, on 10-50% of the variables, and every moment is read."""
    net, rng, questions = pgm.load(path), np.random.default_rng(0), []
    for case in net.sample(count, seed=0).to_dict("records"):
        seen = rng.permutation(net.variables)[: round(rng.uniform(0.1, 0.5) * len(case))].tolist()
        questions.append(({name: case[name] for name in seen}, sorted(case.keys() - seen)))

    def by_us(evidence, names):
        found = net.marginals(evidence)
        return [((one := found[name]).mean, one.variance) for name in names]

    def timed(method, repeats):
        seconds, answers = best_time(lambda: [method(*one) for one in questions], repeats)
        return seconds / count, np.concatenate(answers)

    (ours, answers), times = timed(by_us, 20), {}
    for label, method in {"pgmpy": by_pgmpy(path), "pyAgrum": by_pyagrum(net)}.items():
        times[label], expected = timed(method, 3 if label == "pgmpy" else 1)
        np.testing.assert_allclose(answers, expected, rtol=1e-3, atol=1e-5)
    peer = min(times, key=times.get)
    return Comparison(path.stem, ours, peer, times[peer])


def by_pgmpy(path):
    import pandas as pd
    from pgmpy.models import LinearGaussianBayesianNetwork

    model = LinearGaussianBayesianNetwork.load(str(path))

    def ask(evidence, names):
        order, means, covariance = model.predict_probability(pd.DataFrame([evidence]))
        return [(means[0, at], covariance[at, at]) for at in map(order.index, names)]

    return ask


def by_pyagrum(net):
    from pyagrum import clg

    model, nodes = clg.CLG(), net.model.nodes
    for node in nodes:
        mean, sd = node.definition.intercepts[0], node.definition.variances[0] ** 0.5
        model.add(clg.GaussianVariable(node.name, mean, sd))
    for node in nodes:
        for parent, slope in zip(node.parent_names, node.definition.slopes[0], strict=True):
            model.addArc(parent, node.name, slope)

    def ask(evidence, names):
        engine = clg.CLGVariableElimination(model)
        engine.updateEvidence(evidence)
        return [(one.mu(), one.sigma() ** 2) for one in map(engine.posterior, names)]

    return ask
