"""Every script of the gallery runs from another folder, with its extras and without."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"
SCRIPTS = {path.stem: path for path in sorted((DOCS / "examples").glob("*.py"))}
OPTIONAL = ("distributed", "jax", "mpmath", "optax", "pandas", "sklearn", "torch")
LAUNCHER = """
import runpy, sys
script, *hidden = sys.argv[1:]
class Absent:
    def find_spec(name, path, target=None):
        if name in hidden:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
sys.meta_path.insert(0, Absent)
sys.argv = [script]
runpy.run_path(script, run_name="__main__")
"""


def run(name, folder, hidden=()):
    command = [sys.executable, "-Xutf8", "-Werror::RuntimeWarning", "-c", LAUNCHER]
    result = subprocess.run(
        [*command, SCRIPTS[name], *hidden], cwd=folder, capture_output=True, encoding="utf-8"
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("name", SCRIPTS)
def test_it_ends_in_a_picture_or_a_verdict(name, tmp_path):
    printed = run(name, tmp_path, hidden=OPTIONAL)
    if wanted := re.search(r"`(\w+)` extra", printed):
        if not importlib.util.find_spec(wanted[1]):
            pytest.skip(printed)
        printed = run(name, tmp_path)
        assert wanted[0] not in printed
    has_picture = (DOCS / "figures" / "gallery" / f"{name}.png").exists()
    assert (tmp_path / f"{name}.png").exists() if has_picture else printed


def test_the_gallery_shows_every_script():
    gallery = (DOCS / "gallery.md").read_text(encoding="utf-8")
    assert set(re.findall(r"\(examples/(\w+)\.py\)", gallery)) == set(SCRIPTS)
