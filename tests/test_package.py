"""What holds for the package as a whole: its layers, its imports and its public names."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import refnet

PACKAGE = Path(refnet.__file__).parent

# From the top down. A module may import from its own layer and from those below.
LAYERS = [
    "__main__ __init__ _pickles",
    "cli",
    "reproduce",
    "study",
    "sklearn",
    "bridges",
    "model",
    "equations",
    "oracle",
    "reporting",
    "plots",
    "data",
    "training building",
    "kernels",
    "tracing",
    "approximation",
    "nn",
    "activations",
    "_support",
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names.split()}
CONFINED = {"numba": "kernels", "llvmlite": "kernels", "matplotlib": "plots", "sklearn": "sklearn"}
HEAVY = {
    "scipy",
    "numba",
    "matplotlib",
    "jax",
    "torch",
    "optax",
    "mpmath",
    "sklearn",
    "distributed",
}


def imports():
    """Each (part of the package, module that it imports)."""
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        # A module's own `if` is `if TYPE_CHECKING`, which does not run.
        body = ast.parse(path.read_text(encoding="utf-8")).body
        for node in (n for top in body if not isinstance(top, ast.If) for n in ast.walk(top)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((part, prefix + alias.name) for alias in node.names)


def test_imports_run_downward():
    inner = [(part, name.split(".")[1]) for part, name in imports() if name.startswith("refnet.")]
    assert len(inner) > 100
    assert {(part, other) for part, other in inner if DEPTH[other] < DEPTH[part]} == set()


def test_large_libraries_stay_in_their_own_part():
    outer = {(part, name.partition(".")[0]) for part, name in imports()}
    assert {(part, name) for part, name in outer if CONFINED.get(name, part) != part} == set()


@pytest.mark.parametrize("arguments", [("-c", "import refnet"), ("-m", "refnet", "--help")])
def test_starting_up_loads_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "refnet.nn.network" in loaded
    assert not loaded & HEAVY


def test_every_public_name_exists_and_is_in_the_manual():
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
    assert all(hasattr(refnet, name) for name in refnet.__all__)
    assert [name for name in refnet.__all__ if f"`{name}`" not in page] == ["__version__"]
