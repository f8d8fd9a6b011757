"""Rules for every kernel in the package, and `prepare`."""

import ast
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import pgm_engine as pgm
from pgm_engine import warmup
from pgm_engine.cli import main
from pgm_engine.jit import cache, kernel, plain, running
from pgm_engine.jit.decorators import Kernel
from pgm_engine.warmup import signatures
from tests.jit.test_running import Pair

SOURCES = {path: path.read_text() for path in Path(pgm.__file__).parent.rglob("*.py")}
ALLOCATING = {"empty", "zeros", "ones", "full", "arange", "copy", "astype", "argsort", "cumsum"}


@pytest.fixture(scope="module")
def modules():
    root = Path(pgm.__file__).parent.parent
    return [
        importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts))
        for path, text in SOURCES.items()
        if re.search(r"^@(kernel|subroutine|inlined)$", text, re.MULTILINE)
    ]


def test_only_two_files_import_numba():
    importing = [path.name for path, text in SOURCES.items() if "from numba" in text]
    importing += [path.name for path, text in SOURCES.items() if "import numba" in text]
    assert set(importing) == {"compiler.py", "instructions.py"}
    assert [path.name for path, text in SOURCES.items() if "numba.core" in text] == ["compiler.py"]


def test_prepare_lists_every_kernel(modules):
    kernels = {one for module in modules for one in vars(module).values() if type(one) is Kernel}
    inner = {name for function in plain.marked for name in cache.names_in(function.__code__)}
    left_out = kernels - {signature.kernel for signature in signatures.listed()}
    names = {one.__name__ for one in left_out} - inner
    assert not names, "Call them in a test, and run pytest --record-signatures."


def _calls(tree):
    for call in ast.walk(tree):
        if isinstance(call, ast.Call):
            yield getattr(call.func, "id", None) or getattr(call.func, "attr", ""), call


def dangling(sources):
    """The functions that take a pointer into an array that they allocate."""
    trees = [ast.parse(source).body[0] for source in sources]
    pointing = {"span", "spans", "tail"}
    for _ in range(3):
        pointing |= {
            tree.name
            for tree in trees
            if tree.returns is not None
            and ast.unparse(tree.returns) not in ("None", "int", "float", "bool")
            and any(name in pointing for name, _ in _calls(tree))
        }

    def allocates(value):
        return any(name.removesuffix("_like") in ALLOCATING for name, _ in _calls(value))

    for tree in trees:
        assignments = [node for node in ast.walk(tree) if isinstance(node, ast.Assign)]
        targets = [node.targets[0] for node in assignments if allocates(node.value)]
        local = {
            ast.unparse(one) for target in targets for one in getattr(target, "elts", [target])
        }
        for name, call in _calls(tree):
            bases = [getattr(argument, "value", argument) for argument in call.args]
            is_local = any(getattr(base, "id", None) in local for base in bases[:: len(bases) or 1])
            if name in pointing and (is_local or any(map(allocates, call.args))):
                yield tree.name


def test_no_pointer_outlives_its_array(modules):
    assert [*dangling(["def bad():\n room = np.zeros(4)\n return tail(room, 1)[0]"])] == ["bad"]
    ours = [function for function in plain.marked if function.__module__.startswith("pgm_engine")]
    assert not set(dangling(map(inspect.getsource, ours)))


@kernel
def first_of(pair, grid, nothing, flag):
    return pair.first[0] + grid[0, 0] + flag


def test_prepare_compiles_in_other_processes_what_calls_then_need(tmp_path, monkeypatch):
    frozen = np.ones(2, np.int8)
    frozen.flags.writeable = False
    calls = [
        (Pair(frozen, np.ones(4)[::2]), np.ones((2, 2), order="F"), None, True),
        (Pair(np.ones(1), (1, 2.0)), np.ones((2, 4))[:, :2], np.float32(0), 1),
    ]
    (tmp_path / "list").write_text("\n".join(signatures.line_of(first_of, one) for one in calls))
    monkeypatch.setattr(signatures, "LIST", tmp_path / "list")
    monkeypatch.setattr(warmup, "_SECONDS_A_WORKER", 0.1)
    monkeypatch.setattr(warmup, "thread_count", lambda: 2)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    with running("compiled"):
        assert str(tmp_path) in CliRunner().invoke(main, ["prepare"]).output
        prepared = pkgutil.resolve_name(f"{__name__}:first_of")
        assert [prepared(*arguments) for arguments in calls] == [3, 3]
    stats = prepared.compiled.stats
    assert (len(stats.cache_hits), len(stats.cache_misses)) == (2, 0)


def test_the_command_names_a_cache_that_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    result = CliRunner().invoke(main, ["prepare"])
    assert result.exit_code == 1
    assert "Set NUMBA_CACHE_DIR" in result.output
