"""The manual builds into a site that needs no network, and a fault in a page stops the build."""

import re
import subprocess
import sys
from pathlib import Path

import refnet

ROOT = Path(__file__).parents[1]


def build(root, out):
    command = [sys.executable, "-m", "scripts.site", "--root", root, "--out", out]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_the_site_builds(tmp_path):
    result = build(ROOT, tmp_path)
    assert result.returncode == 0, result.stderr
    pages = {path: path.read_text(encoding="utf-8") for path in tmp_path.rglob("*.html")}
    (mathjax,) = re.findall(r'src="(_static/tex[^"?]+)', pages[tmp_path / "bells.html"])
    assert (tmp_path / mathjax).exists()
    assert "from_scratch.png" in pages[tmp_path / "gallery.html"]
    assert "--protocol" in pages[tmp_path / "reference" / "flags.html"]

    everything = "".join(pages.values())
    assert not re.findall(r'<(?:script|link|img)[^>]+"(?:https?:)?//[^>]+', everything)
    documented = set(re.findall(r'id="refnet\.(\w+)"', everything))
    assert set(refnet.__all__) - documented == {"__version__"}


def test_each_kind_of_fault_fails_the_build(tmp_path):
    faults = {
        "[page](absent.md)": "absent.md",
        "[anchor](other.md#nowhere)": "nowhere",
        "[own anchor](#not-here)": "not-here",
        "[source](../refnet/gone.py)": "gone.py",
        "![picture](figures/lost.png)": "lost.png",
    }
    (tmp_path / "docs").mkdir()
    (tmp_path / "README.md").write_text("## The manual\n\n| All | [Other](docs/other.md) |\n")
    (tmp_path / "docs" / "other.md").write_text("# Other\n")
    (tmp_path / "docs" / "index.md").write_text("\n\n".join(["# Title", *faults]))
    result = build(tmp_path, tmp_path / "site")
    assert result.returncode != 0
    assert [name for name in faults.values() if name not in result.stderr] == []
