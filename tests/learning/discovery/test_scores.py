import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgm_engine as pgm
from pgm_engine.learning.discovery import sources
from pgm_engine.learning.discovery.score_rules import ScoreRule
from pgm_engine.learning.discovery.scores import Scorer
from tests.learning.discovery.reference import (
    categorical,
    graph_of,
    local_score,
    random_frame,
    row_source,
)

RECORDS = pd.DataFrame(
    [("a", "u", "x")] * 3 + [("a", "u", "y")] + [("b", "v", "y")] * 2 + [("b", "v", "z")] * 2,
    columns=list("PQY"),
)


def score_of_y(frame, parents, *score, **options):
    whole = pgm.score(graph_of("Y", [(p, "Y") for p in parents]), frame, *score, **options)
    return whole - pgm.score(graph_of(parents, []), frame, *score, **options)


@pytest.mark.parametrize(
    ("score", "one", "both"),
    [
        ("k2", -8.594154233, -8.594154233),
        ("bdeu", -8.683537794, -9.040212738),
        ("bic", -9.180812384, -13.339695467),
    ],
)
def test_unseen_parent_combinations(score, one, both):
    ess = 4 if score == "bdeu" else None
    assert score_of_y(RECORDS, "P", score, ess=ess) == pytest.approx(one, abs=1e-8)
    assert score_of_y(RECORDS, "PQ", score, ess=ess) == pytest.approx(both, abs=1e-8)


def test_a_declared_state_counts_though_unseen():
    frame = pd.DataFrame({"P": list("aabb"), "Y": pd.Categorical(list("xxyx"), list("xyz"))})
    assert score_of_y(frame, "P", "bdeu", ess=6) == pytest.approx(math.log(1 / 72))


@pytest.mark.parametrize(("score", "equal"), [("bic", 1), ("aic", 1), ("bdeu", 1), ("k2", 0)])
def test_equivalent_graphs_score_alike_except_under_k2(score, equal):
    forward, back = (pgm.score(nx.DiGraph([arc]), RECORDS, score) for arc in ("PY", "YP"))
    assert math.isclose(forward, back) == equal


@given(
    sizes=st.lists(st.sampled_from([1, 2, 3, 7, 30, 70]), min_size=2, max_size=5),
    rows=st.sampled_from([3, 64, 700]),
    score=st.sampled_from(["bic", "aic", "bdeu", "k2"]),
    weighting=st.sampled_from(["none", "equal", "varied", "whole", "fractional"]),
    seed=st.integers(0, 1000),
)
def test_every_way_of_counting_matches_the_formula(sizes, rows, score, weighting, seed):
    random = np.random.default_rng(seed)
    codes = np.array([random.integers(size, size=rows) for size in sizes])
    weights = {
        "none": None,
        "equal": np.full(rows, 0.4),
        "varied": np.append(2.5, random.integers(0, 4, rows - 1) / 2),
        "whole": np.append(2.0, random.integers(0, 3000, rows - 1)),
        "fractional": 0.5 + random.random(rows),
    }[weighting]
    size, frame = len(sizes), categorical(codes, sizes)
    parents = {parent for parent in range(1, size) if random.random() < 0.6}
    source = row_source(codes, sizes, weights, ScoreRule(score, 3.0 if score == "bdeu" else None))
    scorer = Scorer(source, ~np.eye(size, dtype=bool), size, np.zeros((size, size)))
    found = scorer.neighbours([(0, tuple(sorted(parents)))])[0]
    for other in range(size):
        family = (parents ^ {other}) - {0}
        if math.prod(sizes[member] for member in {0, *family}) <= 2**27:
            expected = local_score(frame, "A", frame.columns[list(family)], score, 3.0, weights)
            assert found[other] == pytest.approx(expected, rel=1e-10, abs=1e-8)


def test_weights_stand_for_repeated_rows():
    frame, graph = random_frame(0), graph_of("ABCD", ["AB", "CB", "BD"])
    counted = frame.value_counts().rename("n").reset_index()
    assert pgm.score(graph, counted, weights="n") == pytest.approx(pgm.score(graph, frame))


@pytest.mark.parametrize(
    ("arcs", "options", "message"),
    [
        (["PY"], {"score": "bde"}, "Did you mean 'bdeu'"),
        (["PY"], {"score": "bdeu", "ess": 0}, "ess must be"),
        (["PY"], {"weights": [0] * 8}, "weight"),
        (["PY"], {"weights": [0.01] * 8}, "weights are counts"),
        (["PY"], {"ess": 50}, 'ess= belongs to .* not "bic"'),
        (["PY"], {"score": "k2", "penalty": 2}, "penalty= belongs to"),
        (["PY"], {"score": "bge"}, "continuous=True"),
        (["PY", "YP"], {}, "cycle"),
        (["PZ"], {}, "no column 'Z'"),
    ],
)
def test_bad_input_is_named(arcs, options, message):
    with pytest.raises(pgm.PGMError, match=message):
        pgm.score(graph_of([], arcs), RECORDS, **options)


@pytest.mark.parametrize("score", ["bic", "bdeu"])
@pytest.mark.parametrize("weights", [None, [2.5] * 900, [1, 0, 0.5] * 300])
def test_merging_repeated_rows_changes_no_score(monkeypatch, score, weights):
    frame = pgm.example("asia").sample(900)
    found = pgm.search(frame, score=score, method="exact", weights=weights)
    monkeypatch.setattr(sources._RowCounter, "merge_repeats", lambda _: None)
    expected = pgm.search(frame, score=score, method="exact", weights=weights)
    assert found.score == pytest.approx(expected.score, rel=1e-12)
    assert found.arcs["gain"].sum() == pytest.approx(
        sum(_gain(found.graph, arc, frame, score, weights) for arc in found.graph.edges)
    )


def _gain(graph, arc, frame, score, weights):
    without = nx.restricted_view(graph, [], [arc]).copy()
    whole, less = (pgm.score(one, frame, score, weights=weights) for one in (graph, without))
    return whole - less
