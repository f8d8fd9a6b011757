import gzip
import random
import re

import numpy as np
import pytest

import pgm_engine as pgm
from pgm_engine.formats import registry, source
from pgm_engine.formats.yaml_format import composing, writer
from tests.formats.yaml_format.samples import EVERYTHING, FRAUD, contents, parse, saved

GAS = "[0.2, 0.8]"


def fault(text, old, new):
    assert old in text
    with pytest.raises(pgm.FileFormatError) as caught:
        parse(text.replace(old, new, 1))
    return str(caught.value)


@pytest.mark.parametrize(
    ("old", "new", "line", "column", "words"),
    [
        (GAS, "[0.5, 0.7]", 23, 12, "'Gas' for Fraud=yes sums to 1.2"),
        (GAS, "[0.3, 0.691]", 23, 12, "sums to 0.991"),
        (GAS, "[0, 0]", 23, 12, "sums to 0"),
        (GAS, "[-0.2, 1.2]", 23, 12, "not negative"),
        (GAS, "[1.2, rest]", 23, 12, "sums to 1.2"),
        (GAS, "[.nan, 1]", 23, 13, "Expected a number"),
        (GAS, "[NaN, 1]", 23, 13, "Expected a number"),
        (GAS, "[1e999, 1]", 23, 12, "finite"),
        (GAS, "[0.2, high]", 23, 18, "found 'high'"),
        (GAS, "[1/0, 1]", 23, 13, "divides by zero"),
        (GAS, "[rest, rest]", 23, 19, "only one 'rest'"),
        (GAS, "[0,2, 0,8]", 23, 12, "decimal commas"),
        (GAS, "[0.2 0.8]", 23, 12, "Separate numbers with commas"),
        (GAS, "0.2", 23, 12, "a row in brackets"),
        (GAS, "{yes: 1}", 23, 12, "lacks the state 'no'"),
        (GAS, "{yes: 0.1, yes: 0.9}", 23, 23, "repeated"),
        (GAS, "!!python/object/apply:os.getcwd []", 23, 12, "no use for the tag"),
        ("no: [0.01", "yes: [0.01", 24, 7, "also on line 23"),
        ("no: [0.01", "True: [0.01", 24, 7, "Fraud=yes is given a second time"),
        ("      no: [0.01, 0.99]\n", "", 23, 7, "no row for Fraud=no"),
        ("[0.002, rest]", "[0.002, 0.9]", 33, 47, "Fraud=no, Age=30-50, Sex=female"),
        ("30-50:", "30-5O:", 33, 9, "Did you mean '30-50'"),
        ("[Fraud, Age, Sex]", "[Fraud, Sex, Age]", 32, 9, "in the order of 'parents'"),
        ("parents: [Fraud]", "parent: [Fraud]", 21, 5, "Did you mean 'parents'"),
        ("[Fraud]", "[Fruad]", 21, 15, "Did you mean 'Fraud'"),
        ("[Fraud]", "[Gas]", 21, 15, "its own parent"),
        ("[Fraud]", "[Fraud, Fraud]", 21, 22, "listed twice"),
        ("    parents: [Fraud]\n", "", 22, 7, "missing from 'parents'"),
        ("cpt: [1e-5, rest]", "parents: [Gas]\n    cpt: [1, 0]", 6, 3, "Fraud -> Gas -> Fraud"),
        ("[1e-5, rest]", "[1, 0]\n    counts: [1, 1]", 10, 5, "exactly one of"),
        ("cpt: [1e-5", "counts: [1e-5", 9, 20, "only in a row of probabilities"),
        ("[male, female]", "[male, male]", 16, 20, "listed twice"),
        ("[male, female]", "[*male, female]", 16, 14, "in quotes"),
        ("[male, female]", "[a: b, female]", 16, 14, "in quotes"),
        ("[male, female]", "[male, female]\n    bins: [1, 2]", 17, 11, "3 states"),
        ('">50"]', ">50]", 12, 26, 'needs quotes: ">50"'),
        ('">50":', ">50:", 34, 11, 'needs quotes: ">50"'),
        ("Is this", "Note: is this", 7, 22, "holds a colon in quotes"),
        ("      yes: [0.2", "\tyes: [0.2", 23, 1, "not tabs"),
        ("yes: [0.2", "yes:[0.2", 24, 9, "needs a space"),
        ("Is this", "é\x01", 7, 19, "U+0001"),
        ("pgm/1", "pgm/2\nnew key: 1", 3, 9, "newer"),
        ("pgm/1", "bif", 3, 9, "Unknown format"),
        ("name:", "---\nname:", 4, 1, "another starts here"),
        (FRAUD, "", 1, 1, "found nothing"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_place_and_cause(old, new, line, column, words):
    message = fault(FRAUD, old, new)
    assert message.startswith(f"net.yaml, line {line}, column {column}: ")
    assert words in message


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("      effect: yes\n", "", "'effect' is missing"),
        ("{yes: 0.4}", "{yes: 1.4}", "line 23, column 21: A probability"),
        ("{yes: 0.4}", "0.4", "active states of 'Cold'"),
        ("[no, yes]", "[no, yes, maybe]", "Use noisy_max"),
        ("[Flu, Cold]", "[Flu]", "but its parents are ['Flu']"),
        ("[none, mild, severe]", "[none, mild]", "each state of 'Pain' once"),
        ("[0.3, 0.2, 0.5]", "[0.3, 0.2, 0.6]", "line 33, column 20"),
        ("[10, -2.5]", "[10]", "two finite numbers"),
        ("[18, 65]", "[65, 18]", "increasing"),
        ("[2.5, 7.5]", "[2.5, -7.5]", "line 47, column 14"),
        ("&likely [0.9, 0.1]", "&likely [*likely]", "no finished anchor"),
    ],
)
def test_errors_in_other_definitions(old, new, words):
    assert words in fault(EVERYTHING, old, new)


def alias_bomb(use):
    levels = (f"k{n + 1}: &a{n + 1} {use.replace('*', f'*a{n}')}" for n in range(40))
    return "k0: &a0 {x: y}\n" + "\n".join(levels)


def wide_family(parents, children):
    names = [f"P{number}" for number in range(parents)]
    lines = [f"  {name}: {{states: [t, f], cpt: [1, 0]}}" for name in names]
    lines += [f"  C{n}: {{states: [t, f], parents: {names}, cpt: [1, 0]}}" for n in range(children)]
    return "\n".join(["variables:", *lines])


@pytest.mark.parametrize(
    "text",
    [
        "[" * 1_000_000,
        "{a: " * 200_000,
        "- " * 200_000 + "x",
        "".join(f"{' ' * depth}cpt:\n" for depth in range(2000)),
        alias_bomb("[*, *, *]"),
        alias_bomb("{<<: [*, *]}"),
        f"a: &a {'x' * 1_000_000}\nb: [{'*a, ' * 1000}]",
        f"a: &a\n  cpt:\n    x: [{'0, ' * 10_000}1]\nb: [{'*a, ' * 1000}]",
        f"a: [{'0,' * 4_000_000}]",
        wide_family(70, 1),
        wide_family(22, 100),
    ],
    ids=range(11),
)
def test_inflated_files_are_refused(text):
    with pytest.raises(pgm.LimitError, match=r"net\.yaml, line \d+.*limit"):
        parse(text)


def test_what_could_not_be_loaded_is_not_saved(tmp_path, monkeypatch):
    network, path = parse(FRAUD), tmp_path / "net.yaml"
    path.write_text("old")
    for module in (composing, writer):
        monkeypatch.setattr(module, "MAX_VALUES", 20)
    with pytest.raises(pgm.LimitError, match="too large for a YAML file"):
        pgm.save(network, path)
    assert path.read_text() == "old"


def test_the_size_limit_applies_after_unpacking(tmp_path, monkeypatch):
    network, path = parse(FRAUD), tmp_path / "net.yaml.gz"
    for module in (registry, source):
        monkeypatch.setattr(module, "MAX_FILE_BYTES", 500)
    path.write_bytes(gzip.compress(b" " * 501))
    with pytest.raises(pgm.LimitError):
        pgm.load(path)
    with pytest.raises(pgm.LimitError):
        pgm.save(network, path)


def test_extensions_and_arguments_are_checked(tmp_path):
    with pytest.raises(pgm.FileFormatError, match=r"Did you mean '\.yaml'"):
        pgm.load(tmp_path / "net.yamll")
    with pytest.raises(pgm.FileFormatError, match="no extension"):
        pgm.save(parse(FRAUD), tmp_path / "net")
    with pytest.raises(pgm.NetworkError, match="a network and then a path"):
        pgm.save("net.yaml", parse(FRAUD))


PIECES = [
    *"[]{},:#&*!|>'\"%/-?\n\t \\é\0\x85\ufeff",
    *["", "rest", "otherwise", "<<", "*likely", "*illness", "yes", "1e999", "-1", "0", "cpt"],
    *["\n  ", ": ", "- ", "[]", "{}", "---", '"\\ud800"', '"\\UFFFFFFFF"', "%YAML 9.9\n", "!%ff "],
]


def mutated(text, rng):
    tokens = re.findall(r"[\w.]+| +|.|\n", text)
    for _ in range(rng.randint(1, 3)):
        tokens[rng.randrange(len(tokens))] = rng.choice(rng.choice([PIECES, tokens]))
    return "".join(tokens)


@pytest.mark.parametrize("text", [FRAUD, EVERYTHING], ids=["fraud", "everything"])
def test_a_mutated_file_is_a_valid_network_or_a_clear_error(text):
    rng, loaded = random.Random(0), 0
    for _ in range(1200):
        try:
            network = parse(mutated(text, rng))
        except pgm.PGMError as error:
            assert str(error).startswith("net.yaml")
            continue
        loaded += 1
        assert all(np.allclose(node.table.sum(axis=1), 1) for node in network.model.nodes)
        assert contents(parse(saved(network))) == contents(network)
    assert loaded > 10
