"""One small model of every kind over the variables A, B and C, saved beside rows that suit it."""

import pgm_engine as pgm

TWO = {"states": ["yes", "no"]}
ROWS = {"yes": [0.9, 0.1], "no": [0.2, 0.8]}
CHAIN = {
    "A": TWO | {"cpt": [0.3, 0.7]},
    "B": TWO | {"parents": ["A"], "cpt": ROWS},
    "C": TWO | {"parents": ["B"], "cpt": ROWS},
}
NORMALS = {"yes": {"mean": 1, "sd": 1}, "no": {"mean": 0, "sd": 2}}
LINEAR = {
    "A": {"normal": {"mean": 0, "sd": 1}},
    "B": {"parents": ["A"], "normal": {"mean": 1, "slopes": {"A": 2}, "sd": 1}},
    "C": {"parents": ["B"], "normal": {"mean": 0, "slopes": {"B": 1}, "sd": 1}},
}
CHANGES = {
    "discrete": {},
    "gate": {"C": TWO | {"gate": {"effect": "yes", "when": "any", "causes": {"B": "yes"}}}},
    "mixed": {"C": {"parents": ["B"], "normal": NORMALS}},
    "continuous": LINEAR,
    "pending": {"A": TWO},
    "dynamic": {"A": TWO | {"parents": [{"A": -1}], "first": [0.3, 0.7], "cpt": ROWS}},
    "diagram": {
        "D": {"choices": ["yes", "no"], "parents": ["B"]},
        "U": {"parents": ["D", "A"], "utility": {"yes": {"yes": 5, "no": -3}, "no": 0}},
    },
}
CLASSIFIERS = ("NetworkClassifier", "NaiveBayes", "MaxEntClassifier")
KINDS = (*CHANGES, "markov", *CLASSIFIERS, "AnomalyDetector")


def saved(kind, folder):
    """Write `model.yaml` and `rows.csv`."""
    source = CHANGES[kind if kind in ("gate", "mixed", "continuous") else "discrete"]
    rows = pgm.from_dict({"variables": CHAIN | source}).sample(60, seed=1)
    if kind in CLASSIFIERS:
        model = getattr(pgm, kind)().fit(rows.drop(columns="A"), rows["A"])
    elif kind == "AnomalyDetector":
        model = pgm.AnomalyDetector().fit(rows)
    elif kind == "markov":
        factors = [{"over": list(pair), "weights": ROWS} for pair in ("AB", "BC")]
        model = pgm.from_dict({"variables": dict.fromkeys(CHAIN, TWO), "factors": factors})
    else:
        model = pgm.from_dict({"variables": CHAIN | CHANGES[kind]})
    pgm.save(model, folder / "model.yaml")
    rows.to_csv(folder / "rows.csv", index=False)
    (folder / "loss.csv").write_text("A,act,wait\nyes,1,9\nno,1,0\n")
    return folder
