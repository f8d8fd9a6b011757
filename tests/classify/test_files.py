"""A classifier in a file."""

import numpy as np
import pytest
import yaml

import pgm_engine as pgm
from pgm_engine.classify import files
from tests.classify.transactions import transactions

ROWS = transactions(2000).assign(size=np.random.default_rng(0).normal(size=2000))
ROWS.loc[ROWS["fraud"].eq(1) & ROWS["tx_id"].mod(2).eq(0), ["size", "channel"]] = [-999, "?"]
RULES = pgm.association_rules(ROWS[["amount", "channel"]], 0.05, 0.1)[:3]
MODELS = {
    "network": lambda: pgm.NetworkClassifier(
        missing={"size": -999}, base_rate={1: 0.01}, required=[("size", "channel")]
    ),
    "naive": lambda: pgm.NaiveBayes({"amount": "kde", "size": "gaussian"}, missing=[-999]),
    "maxent": lambda: pgm.MaxEntClassifier(["size", RULES, {"channel": "web"}], missing=-999),
}


@pytest.mark.parametrize(
    ("kind", "labels"), [("network", [0, 1]), ("naive", [False, True]), ("maxent", ["no", "yes"])]
)
def test_a_classifier_is_saved_whole(kind, labels, tmp_path):
    X, y = ROWS.drop(columns="fraud"), np.array(labels)[ROWS["fraud"]]
    model = MODELS[kind]().fit(X, y)
    pgm.save(model, tmp_path / "model.yaml.gz")
    loaded = pgm.load(tmp_path / "model.yaml.gz")
    assert (type(loaded), loaded.left_out_) == (type(model), model.left_out_)
    assert repr(loaded.classes_.tolist()) == repr(labels)
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    again = "fit" if kind == "maxent" else "partial_fit"
    scores = [getattr(one, again)(X[:900], y[:900]).predict_proba(X) for one in (loaded, model)]
    np.testing.assert_allclose(*scores)


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.yaml"
    pgm.save(MODELS["network"]().fit(ROWS, "fraud"), path)
    return path.read_text()


def test_another_yaml_tool_may_rewrite_the_file(text, tmp_path):
    (tmp_path / "a.yaml").write_text(text)
    (tmp_path / "b.yaml").write_text(
        yaml.safe_dump(yaml.safe_load(text), sort_keys=False), "utf-16"
    )
    first, second = (pgm.load(tmp_path / name).predict_proba(ROWS) for name in ("a.yaml", "b.yaml"))
    assert np.array_equal(first, second)
    assert files.dumps(files.loads(text)) == text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("kind: NetworkClassifier", "kind: os.system"),
        ("kind: NetworkClassifier", "kind: !!python/name:print"),
        ("classes: [0, 1]", "classes: [1, 0]"),
        ("  left_out:", "  other:"),
        ("  left_out:", "  deep: " + "[" * 10**5 + "]" * 10**5 + "\n  left_out:"),
    ],
    ids=range(5),
)
def test_a_damaged_file_is_named(text, old, new, tmp_path):
    (tmp_path / "model.yaml").write_text(text.replace(old, new, 1))
    with pytest.raises(pgm.FileFormatError, match=r"model\.yaml: the key 'classifier' is damaged"):
        pgm.load(tmp_path / "model.yaml")


def test_what_cannot_be_saved(tmp_path):
    with pytest.raises(pgm.DataError, match="not fitted"):
        pgm.save(pgm.NaiveBayes(), tmp_path / "model.yaml")
    model = pgm.MaxEntClassifier([lambda row: row["amount"] > 9]).fit(ROWS, "fraud")
    with pytest.raises(pgm.PGMError, match="Work it out as a column"):
        pgm.save(model, tmp_path / "model.yaml")
    with pytest.raises(pgm.FileFormatError, match=r"only a \.yaml file"):
        pgm.save(model, tmp_path / "model.bif")
    assert not list(tmp_path.iterdir())


def test_gaussian_naive_bayes_is_a_network():
    model = pgm.NaiveBayes({"amount": "gaussian", "size": "gaussian"}, missing=-999)
    rows = ROWS[["amount", "channel", "size", "fraud"]].assign(flat=0.5)
    by_network = model.fit(rows, "fraud").to_network().predict_proba(rows, "fraud")
    np.testing.assert_allclose(by_network, model.predict_proba(rows), atol=1e-12)
    with pytest.raises(pgm.DataError, match="kernel densities of 'amount'"):
        pgm.NaiveBayes({"amount": "kde"}).fit(rows, "fraud").to_network()


def test_a_subclass_is_saved_as_the_class_that_it_extends():
    class Smooth(pgm.NaiveBayes):
        def __init__(self, strength=5):
            super().__init__("categorical", alpha=strength)

    model = Smooth().fit(ROWS[["channel", "fraud"]], "fraud")
    loaded = pgm.loads(pgm.dumps(model))
    assert (type(loaded), loaded.alpha) == (pgm.NaiveBayes, 5)
    assert np.array_equal(loaded.predict_proba(ROWS), model.predict_proba(ROWS))
