"""Compiled code is kept between processes, and its absence is only ever a delay."""

import os
import shutil
import subprocess
import sys

import pytest

from refnet.kernels.simd import cache as kernel_cache

PROGRAM = """
import refnet
net = refnet.mlp([1, 2, 1], "b-relu", seed=0)
history = refnet.train(net, [0.5, -0.2], [1, 2], epochs=3, backend="numba")
print(history.backend, history.loss[-1], refnet.predict(net, [0.5])[0, 0])
"""


def start(cache, prelude="", **environment):
    return subprocess.Popen(
        [sys.executable, "-c", prelude + PROGRAM],
        env=os.environ | {"NUMBA_CACHE_DIR": str(cache)} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    output, messages = process.communicate()
    assert process.returncode == 0, messages
    return output.split(), messages


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    """A cache that two cold starts have filled at the same time, and their result."""
    cache = tmp_path_factory.mktemp("cache")
    (first, said), (second, also_said) = map(finish, [start(cache), start(cache)])
    assert "compiling kernels for this CPU (first use only)" in said + also_said
    assert "damaged" not in said + also_said
    assert first == second
    return cache, first


def test_a_warm_start_compiles_and_says_nothing(warm):
    cache, result = warm
    forbid = "from refnet.kernels.simd.assembly import Code\ndel Code.machine_code\n"
    forbid += "import sys\nsys.modules['numba'] = None\n"  # which makes importing it an error
    assert finish(start(cache, forbid)) == (result, "")


def truncated(data):
    return data[: len(data) // 2]


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize("damage", [truncated, flipped])
def test_a_damaged_cache_is_rebuilt_with_one_notice(warm, tmp_path, damage):
    cache = shutil.copytree(warm[0], tmp_path / "cache")
    for path in cache.rglob("*.code"):
        path.write_bytes(damage(path.read_bytes()))
    result, said = finish(start(cache))
    assert result == warm[1]
    assert said.count("damaged") == 1
    assert finish(start(cache)) == (result, "")


def test_with_nowhere_to_write(warm, tmp_path):
    # Permissions do not stop root, so the probe by which each folder is tried is made to fail.
    prelude = (
        "import tempfile\n"
        "def refuse(*args, **kwargs): raise PermissionError('read-only')\n"
        "tempfile.TemporaryFile = refuse\n"
    )
    result, said = finish(start(tmp_path, prelude))
    assert said.count("compiling") == 1 and "in every run: set NUMBA_CACHE_DIR" in said
    assert result == warm[1] and not list(tmp_path.rglob("*.code"))


@pytest.mark.parametrize(
    ("environment", "backend"),
    [({"NUMBA_DISABLE_JIT": "1"}, "numpy"), ({"NUMBA_CPU_NAME": "generic"}, "numba")],
)
def test_without_the_compiler_and_with_the_narrowest_registers(
    warm, tmp_path, environment, backend
):
    result, said = finish(start(tmp_path, **environment))
    assert result[0] == backend
    assert [*map(float, result[1:])] == pytest.approx([*map(float, warm[1][1:])], 1e-12)
    assert said.count("NUMBA_DISABLE_JIT") == (backend == "numpy")


@pytest.mark.parametrize("setting", ["TRIPLE", "CPU", "FEATURES", "__version__"])
def test_code_for_another_target_has_another_name(setting, monkeypatch):
    name = kernel_cache.file_name("a loop")
    monkeypatch.setattr(kernel_cache, setting, "another")
    assert kernel_cache.file_name("a loop") != name


@pytest.mark.parametrize("folder", ["kernels/simd", "tracing"])
def test_an_edit_to_the_compiler_changes_the_names(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_cache, "_PACKAGE", tmp_path)
    monkeypatch.setattr(kernel_cache, "_sources", kernel_cache._sources.__wrapped__)
    (tmp_path / folder).mkdir(parents=True)
    names = set()
    for text in "a = 1", "a = 2":
        (tmp_path / folder / "module.py").write_text(text)
        names.add(kernel_cache.file_name("a loop"))
    assert len(names) == 2


FORK = """
import os, signal, sys, threading, time, warnings
import refnet
from refnet.kernels.simd.assembly import Code

warnings.simplefilter("ignore", DeprecationWarning)
compile_now, is_compiling = Code.machine_code, threading.Event()

def slowly(code):
    if not is_compiling.is_set():
        is_compiling.set()
        time.sleep(0.3)
    return compile_now(code)

Code.machine_code = slowly
other = refnet.mlp([1, 2, 1], "tanh")
threading.Thread(target=refnet.train, args=(other, [0.0], [1.0])).start()
assert is_compiling.wait(60)
if child := os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
signal.alarm(60)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_a_process_forked_while_a_kernel_compiles_can_train(warm, tmp_path):
    cache = shutil.copytree(warm[0], tmp_path / "cache")
    assert finish(start(cache, FORK))[0] == warm[1]
