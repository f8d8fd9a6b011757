import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import networkx as nx
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text
from matplotlib.transforms import Bbox

import pgm_engine as pgm
from pgm_engine.plot import canvas
from pgm_engine.plot.bars import brief_probability
from pgm_engine.plot.export import to_dot
from tests.builders import binary, network, standard_network
from tests.plot.geometry import texts, words

BOTH = {"Gas": "yes", "Jewelry": "yes"}


@pytest.fixture(scope="module")
def fraud():
    return pgm.example("fraud")


def arcs_drawn(figure):
    """The colour and width of each curve."""
    (shapes,) = figure.axes[0].collections
    styles = zip(shapes.get_paths(), shapes.get_edgecolor(), shapes.get_linewidth(), strict=True)
    return [
        (to_hex(colour).upper(), width)
        for path, colour, width in styles
        if path.codes is not None and path.CURVE4 in path.codes
    ]


@pytest.mark.parametrize(
    ("name", "start"), [("a.png", b"\x89PNG"), ("a.SVG", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_each_format_is_written_the_same_each_time(fraud, tmp_path, name, start):
    fraud.draw(tmp_path / name, BOTH)
    first = (tmp_path / name).read_bytes()
    fraud.draw(str(tmp_path / name), BOTH)
    assert first.startswith(start)
    assert (tmp_path / name).read_bytes() == first


def test_a_rare_event_is_shown_moving(fraud):
    shown = words(fraud.draw(evidence=BOTH))
    assert {"1e-5 →", "0.0129", "×1,290", "log scale"} <= set(shown)
    assert "Given Gas = yes, Jewelry = yes" in shown
    assert shown.count("observed") == 3


def bar_lengths(figure):
    """For each bold number, the length of the blue bars in its row and card."""
    (shapes,) = figure.axes[0].collections
    numbers = [t for t in texts(figure) if t.get_text()[0].isdigit() and t.get_weight() == "bold"]
    lengths = dict.fromkeys(numbers, 0.0)
    for path, fill in zip(shapes.get_paths(), shapes.get_facecolor(), strict=True):
        is_blue = to_hex(fill).upper() in (canvas.BLUE, "#B4D5EB")
        for bar in path.vertices.reshape(-1, 5, 2) if is_blue else ():
            box = Bbox([bar[:4].min(axis=0), bar[:4].max(axis=0)])
            row = [
                t
                for t in numbers
                if box.y0 < t.get_position()[1] < box.y1 and t.get_position()[0] > box.x1
            ]
            if row:
                lengths[min(row, key=Text.get_position)] += box.width
    return {float(text.get_text()): length for text, length in lengths.items()}


@pytest.mark.parametrize("scale", ["auto", "linear", "log"])
def test_a_greater_probability_has_a_longer_bar_on_any_card(scale):
    net = binary(A=1e-5, B=0.0013, C=0.0034, D=0.05, E=0.3, F=0.0)
    lengths = bar_lengths(net.draw(bars=True, scale=scale))
    ordered = [lengths[value] for value in sorted(lengths)]
    assert len(ordered) == 12
    assert ordered == pytest.approx(sorted(ordered))
    assert lengths[0] == 0 < lengths[1e-5]
    if scale != "linear":
        assert lengths[1e-5] + 10 < lengths[0.0013] < lengths[0.0034] - 2
    if scale != "log":
        assert lengths[0.7] - lengths[0.3] == pytest.approx(0.4 * 50)


def test_tiny_tails_leave_a_heat_map_linear():
    def fills(tail):
        rows = [[0.05, 0.68, 0.27 - tail, tail]]
        return (
            network({"A": ("abcd", [], rows)}).draw_cpt("A").axes[0].collections[0].get_facecolor()
        )

    assert (fills(1e-9)[:2] == fills(0.1)[:2]).all()


@pytest.mark.parametrize(
    ("probability", "text"),
    [
        (0, "0"),
        (1, "1"),
        (0.25, "0.25"),
        (0.10003, "0.100"),
        (1e-5, "1e-5"),
        (7.654e-300, "7.65e-300"),
        (0.99951, "0.9995"),
        (0.99999, "0.99999"),
        (1 - 1e-9, ">0.99999"),
    ],
)
def test_numbers_are_short_and_never_falsely_certain(probability, text):
    assert brief_probability(probability) == text


def test_each_kind_of_finding_is_marked(fraud):
    likelihood = {"Sex": {"male": 0.9, "female": 0.2}}
    evidence = {"Age": {">50", "<30"}, "Jewelry": None}
    shown = words(fraud.draw(evidence=evidence, do={"Gas": True}, likelihood=likelihood))
    assert {"soft evidence", "partly observed", "do", "set by intervention", "arc cut"} <= set(
        shown
    )
    assert "soft evidence on Sex, Age = <30 or >50, do(Gas = yes)" in " ".join(shown)
    assert "unchanged" in shown
    assert "0.818" in shown  # 0.9 / (0.9 + 0.2)
    assert "= yes" in words(fraud.draw(evidence={"Gas": "YES"}, bars=False))


def test_priors_alone(fraud):
    shown = words(fraud.draw(bars=True))
    assert "1e-5" in shown
    assert "posterior" not in shown


def test_many_states_are_pooled_and_the_observed_one_is_kept():
    net = network({"A": ([f"s{k}" for k in range(50)], [], [[0.02] * 50])})
    assert {"s49", "(39 others)", "0.78 →"} <= set(words(net.draw(evidence={"A": "s49"})))


def test_a_neighbourhood():
    net = standard_network("alarm")
    shown = set(words(net.draw(around="HR"))) & set(net.variables)
    assert shown == {"HR", *net.markov_blanket("HR")}
    shown = set(words(net.draw(evidence={"BP": "LOW"}, around="HR", radius=2)))
    assert shown & set(net.variables) == set(nx.ego_graph(net.graph, "HR", 2, undirected=True))
    assert brief_probability(net.query("HR", {"BP": "LOW"})["HIGH"]) in shown


def test_strengths_are_mean_total_variation_distances():
    net = binary(Z=0.2, A=0.6, Y=(["Z", "A"], [0.9, 0.7, 0.2, 0.1]))
    assert net.arc_strengths() == pytest.approx({("Z", "Y"): 0.65, ("A", "Y"): 0.15})
    three = network(
        {
            "K": ("k", [], [[1]]),
            "N": ("abc", [], [[0.2, 0.3, 0.5]]),
            "Y": ("tf", ["K", "N"], [[0.5, 0.5], [0.1, 0.9], [0.8, 0.2]]),
        }
    )
    assert three.arc_strengths() == pytest.approx({("K", "Y"): 0, ("N", "Y"): 1.4 / 3})
    thin, thick = arcs_drawn(net.draw(strength=True))
    assert thick[1] > 2 * thin[1]


def test_strengths_can_be_given():
    graph = nx.DiGraph(["AB", "BC"])
    frame = pd.DataFrame({"B": {"A": 0.9, "B": 0}, "C": {"A": 0, "B": 0.1}})
    by_arc = arcs_drawn(pgm.draw(graph, strength={("A", "B"): 0.9, ("B", "C"): 0.1}))
    assert by_arc == arcs_drawn(pgm.draw(graph, strength=frame)) != arcs_drawn(pgm.draw(graph))


def test_trails_show_the_verdict_and_the_reasons():
    figure = standard_network("asia").draw_trails("asia", "smoke", ["xray"])
    assert {"asia and smoke are d-connected given xray.", "convergent: blocks"} <= set(
        words(figure)
    )
    assert "its descendant xray is observed" in " ".join(words(figure))
    colours = [colour for colour, _ in arcs_drawn(figure)]
    assert [colours.count(c) for c in (canvas.BLUE, canvas.VERMILION, canvas.GREEN)] == [4, 3, 1]


def test_trails_in_a_large_network_show_only_what_matters():
    net = standard_network("alarm")
    shown = set(words(net.draw_trails("HISTORY", "CVP"))) & set(net.variables)
    assert shown == {
        node for trail in net.trails("HISTORY", "CVP", limit=5) for node in trail.nodes
    }


def test_a_comparison_counts_each_kind_of_arc(fraud):
    other = nx.DiGraph([("Gas", "Fraud"), ("Fraud", "Jewelry"), ("Age", "Jewelry"), ("Sex", "Age")])
    figure = fraud.draw_comparison(other)
    assert {"2 shared", "1 added", "1 missing", "1 reversed"} <= set(words(figure))
    assert len(arcs_drawn(figure)) == 5
    assert len(set(arcs_drawn(figure))) == 4


def test_a_cpdag_has_plain_lines(fraud):
    assert len(arcs_drawn(pgm.draw(fraud.cpdag()))) == 4
    assert '"Fraud" -> "Gas" [dir=none]' in to_dot(fraud.cpdag())


def test_a_heat_map_puts_each_number_beside_its_labels(fraud):
    figure = fraud.draw_cpt("Jewelry", given={"Sex": "female", "Fraud": "no"})
    place = {text.get_text(): text.get_position() for text in figure.axes[0].texts}
    assert place["0.002"] == (place["yes"][0], place["30-50"][1])
    assert "0.05" not in place
    assert "1e-5" in words(fraud.draw_cpt("Fraud"))


def test_graphs_with_no_arcs_or_no_nodes():
    assert words(pgm.draw(nx.empty_graph(2, nx.DiGraph))) == ["0", "1"]
    assert words(pgm.draw(nx.DiGraph())) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"path": "a.bmp"}, "must end in"),
        ({"evidence": {"Gass": "yes"}}, "Did you mean 'Gas'"),
        ({"evidence": {"Gas": "maybe"}, "bars": False}, "no state 'maybe'"),
        ({"evidence": ["Gas"]}, "mapping"),
        ({"around": "Nothing"}, "Unknown variable"),
        ({"radius": 2}, "needs a variable"),
        ({"around": "Gas", "radius": -1}, "whole number"),
        ({"scale": "square"}, "Unknown scale"),
        ({"direction": "up"}, "Unknown direction"),
        ({"strength": {}}, "No strength is given for the arc"),
    ],
)
def test_bad_options_are_named(fraud, options, message):
    with pytest.raises(pgm.PGMError, match=message):
        fraud.draw(**options)


def test_a_bare_graph_has_no_posteriors(fraud):
    with pytest.raises(pgm.DataError, match="need a network"):
        pgm.draw(fraud.graph, evidence=BOTH)


def test_impossible_evidence_leaves_the_old_file(tmp_path):
    (tmp_path / "a.svg").write_text("old")
    with pytest.raises(pgm.ImpossibleEvidenceError):
        binary(A=0.3, B=(["A"], [1, 0.4])).draw(tmp_path / "a.svg", {"A": "t", "B": "f"})
    assert (tmp_path / "a.svg").read_text() == "old"


def test_notebooks_get_pictures(fraud):
    assert ">Jewelry</text>" in fraud._repr_svg_()
    assert fraud.draw()._repr_png_().startswith(b"\x89PNG")
    assert standard_network("pigs")._repr_svg_() is None


def test_settings_are_left_as_they_were_by_several_threads(fraud):
    before = matplotlib.rcParams.copy()
    with ThreadPoolExecutor(4) as pool:
        pictures = set(pool.map(lambda _: fraud._repr_svg_(), range(8)))
    assert len(pictures) == 1
    assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_no_graphviz_display_pyplot_or_hash_seed_is_needed(tmp_path):
    script = (
        "import sys, pgm_engine as pgm;"
        "print(pgm.example('asia')._repr_svg_());"
        "assert not {'matplotlib.pyplot', 'pandas', 'networkx'} & set(sys.modules)"
    )
    environment = {**os.environ, "PATH": str(tmp_path), "DISPLAY": "", "PYTHONHASHSEED": "7"}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.decode().split() == pgm.example("asia")._repr_svg_().split()
