"""Loading networks: each reader against pyAgrum's, and YAML against our own BIF reader."""

import gzip
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyagrum as gum

import pgm_engine as pgm
from benchmarks.harness import Comparison, best_time, report
from pgm_engine.formats.notices import FormatWarning
from tests.builders import binary, standard_network, standard_paths

LARGE = ("munin", "diabetes", "mildew", "barley", "pathfinder", "link", "pigs")
OTHER_SUFFIXES = (".bifxml", ".net", ".xdsl", ".uai")


def run(quick: bool) -> None:
    names = ("pigs",) if quick else LARGE
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore", FormatWarning)
        folder = Path(scratch)
        paths = [unpacked(name, folder) for name in names]
        report("Loading BIF", map(against_pyagrum, paths), worst_target=2)
        others = (
            written_by_pyagrum(name, folder / f"{name}{suffix}")
            for name in names[:4]
            for suffix in OTHER_SUFFIXES
        )
        report("Loading the other formats", map(against_pyagrum, others), worst_target=2)
        title = "Loading YAML, beside our own BIF reader (within 3x is a ratio of 0.33)"
        report(title, map(yaml_against_bif, paths), worst_target=0.33)
        print_growth(folder, (200, 2_000) if quick else (2_000, 20_000))


def unpacked(name: str, folder: Path) -> Path:
    path = folder / f"{name}.bif"
    path.write_bytes(gzip.decompress(standard_paths()[name].read_bytes()))
    return path


def written_by_pyagrum(name: str, path: Path) -> Path:
    """pyAgrum orders XDSL and UAI tables its own way, so only its own files suit both readers."""
    gum.saveBN(pgm.to_pyagrum(standard_network(name)), str(path), True)
    return path


def against_pyagrum(path: Path) -> Comparison:
    ours, network = best_time(lambda: pgm.load(path), 5)
    theirs, peer = best_time(lambda: gum.loadBN(str(path)), 5)
    check_tables(network, pgm.from_pyagrum(peer))
    return Comparison(path.name, ours, "pyAgrum", theirs, megabytes(path))


def yaml_against_bif(bif_path: Path) -> Comparison:
    yaml_path = bif_path.with_suffix(".yaml")
    bif_time, network = best_time(lambda: pgm.load(bif_path), 5)
    pgm.save(network, yaml_path)
    yaml_time, again = best_time(lambda: pgm.load(yaml_path), 5)
    check_tables(network, again)
    return Comparison(yaml_path.name, yaml_time, "our BIF reader", bif_time, megabytes(yaml_path))


def check_tables(network: pgm.BayesianNetwork, other: pgm.BayesianNetwork) -> None:
    """Equal to single precision, whatever the order of the parents."""
    for node in network.model.nodes:
        twin = other.model.node(node.name)
        axes = [twin.parent_names.index(name) for name in node.parent_names]
        cube = twin.table.reshape([len(parent.states) for parent in twin.parents] + [-1])
        table = cube.transpose([*axes, len(axes)]).reshape(node.table.shape)
        np.testing.assert_allclose(node.table, table, atol=1e-5, err_msg=node.name)


def print_growth(folder: Path, sizes: Sequence[int]) -> None:
    print(f"\n### Growth, from a chain of {sizes[0]:,} variables to one of {sizes[1]:,}\n")
    print("| Format | Bytes grow by | Time grows by |\n|---|--:|--:|")
    for suffix in (".bif", *OTHER_SUFFIXES, ".dne"):
        (small, small_time), (large, large_time) = chain_times(folder / f"chain{suffix}", sizes)
        print(f"| {suffix} | {large / small:.1f}x | {large_time / small_time:.1f}x |", flush=True)


def chain_times(path: Path, sizes: Sequence[int]) -> Iterator[tuple[int, float]]:
    for size in sizes:
        links = {f"V{n}": ([f"V{n - 1}"], [1 / (n + 1), 1 / (n + 2)]) for n in range(1, size)}
        network = binary(V0=0.5, **links)
        if path.suffix == ".dne":
            path.write_text(netica_text(network))
        else:
            pgm.save(network, path)
        seconds, loaded = best_time(lambda: pgm.load(path), 2)
        assert np.array_equal(loaded.model.values, network.model.values)
        yield path.stat().st_size, seconds


def netica_text(network: pgm.BayesianNetwork) -> str:
    nodes = (
        f"node {node.name} {{ states = (t, f); parents = ({', '.join(node.parent_names)}); "
        f"probs = {tuple(node.table.ravel().tolist())}; }};\n"
        for node in network.model.nodes
    )
    return f"bnet chain {{\n{''.join(nodes)}}};\n"


def megabytes(path: Path) -> str:
    return f"{path.stat().st_size / 1e6:.1f} MB"
