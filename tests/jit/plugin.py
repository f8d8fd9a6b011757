"""What every test checks of the kernels that it calls.

Kernels run compiled. The first small calls of each also run as plain Python, and must agree. In a
run of the whole suite, the types of each call must be among those that `pgm.prepare` compiles.
"""

import contextlib
import time
import warnings
from collections import Counter

import numpy as np
import pytest

from pgm_engine.jit import decorators, plain, running
from pgm_engine.jit.compiler import types_of
from pgm_engine.jit.decorators import Kernel
from pgm_engine.warmup.signatures import LIST, Signature, line_of

_SECONDS_A_KERNEL = 0.25
_call = Kernel.__call__
_seconds_compared = Counter()
_called = set()
_recorded = set()


def pytest_addoption(parser):
    parser.addoption(
        "--record-signatures",
        action="store_true",
        help="list the signatures for pgm.prepare: anew, or in addition if tests are named",
    )


def _is_whole_suite(config):
    return not config.option.file_or_dir and not config.option.keyword


def _checked_call(kernel, *arguments):
    if kernel.function.__module__.startswith("pgm_engine."):
        if (line := line_of(kernel, arguments)) not in _called:
            _called.add(line)
            # So after `prepare`, which knows only the line, this call would not compile.
            assert types_of(Signature(line).examples) == types_of(arguments), line
        if decorators.mode() == "compiled" and _seconds_compared[kernel] < _SECONDS_A_KERNEL:
            with contextlib.suppress(plain.AbandonedError):
                compare(kernel, arguments)
    return _call(kernel, *arguments)


def compare(kernel, arguments):
    for_python, python_arrays = plain.copied(arguments, 2**23)
    for_numba, numba_arrays = plain.copied(for_python)
    start = time.thread_time()
    try:
        found = plain.attempt(kernel.function, for_python, _SECONDS_A_KERNEL)
    except plain.AbandonedError as error:
        if isinstance(error.__cause__, FloatingPointError):
            warnings.warn(
                f"{kernel.__name__} overflows as plain Python: see @modular", stacklevel=1
            )
        elif error.__cause__:
            raise AssertionError(f"{kernel.__name__} cannot run as plain Python") from error
        raise
    finally:
        _seconds_compared[kernel] += time.thread_time() - start
    expected = _call(kernel, *for_numba)
    message = f"{kernel.__name__} gives another result as plain Python"
    _assert_same(found, expected, message)
    for (_, found), (_, expected) in zip(python_arrays, numba_arrays, strict=True):
        _assert_same(found, expected, message)


def _assert_same(found, expected, message):
    if isinstance(expected, tuple):
        for pair in zip(found, expected, strict=True):
            _assert_same(*pair, message)
    elif isinstance(expected, np.random.Generator):
        assert found.random() == expected.random(), message
    elif np.asarray(expected).dtype.kind == "f":
        digits = 1e-9 if np.asarray(expected).itemsize == 8 else 1e-4
        with np.errstate(all="ignore"):
            assert np.allclose(found, expected, digits, digits, equal_nan=True), message
    else:
        assert np.array_equal(found, expected), message


@pytest.fixture(scope="session", autouse=True)
def _checked_kernels():
    chosen = "compiled" if decorators.mode() == "auto" else decorators.mode()
    with running(chosen), pytest.MonkeyPatch.context() as patch:
        patch.setattr(Kernel, "__call__", _checked_call)
        yield


@pytest.fixture(autouse=True)
def _only_listed_signatures(request):
    yield
    new = _called - _recorded
    _recorded.update(new)
    if new and _is_whole_suite(request.config) and not request.config.option.record_signatures:
        unlisted = new - set(LIST.read_text().splitlines())
        assert not unlisted, "Fix the arguments' types, or run pytest --record-signatures."


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    _recorded.update(getattr(node, "workeroutput", {}).get("signatures", ()))


def pytest_sessionfinish(session):
    config = session.config
    if hasattr(config, "workeroutput"):
        config.workeroutput["signatures"] = sorted(_recorded)
    elif config.option.record_signatures:
        kept = [] if _is_whole_suite(config) else filter(_exists, LIST.read_text().splitlines())
        LIST.write_text("".join(f"{line}\n" for line in sorted({*_recorded, *kept})))


def _exists(line):
    with contextlib.suppress(ImportError, AttributeError, TypeError):
        signature = Signature(line)
        return signature.kernel.function.__code__.co_argcount == len(signature.examples)
    return False
