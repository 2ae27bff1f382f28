"""The manual builds into a site that needs no network, and a fault in a page stops the build."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

import nbformat
import numpy as np
import pytest

import refnet
from scripts.site import slider
from scripts.site.notebooks import is_chapter, write_notebooks
from scripts.site.sliders import SLIDERS

ROOT = Path(__file__).parents[1]
PAGES = {page.stem: page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md")}
SLIDER = "](figures/sliders/"
BROWSER = shutil.which("chromium") or shutil.which("google-chrome")


def build(root, out):
    command = [sys.executable, "-m", "scripts.site", "--root", root, "--out", out]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_the_site_builds(tmp_path):
    result = build(ROOT, tmp_path)
    assert result.returncode == 0, result.stderr
    # One test, so that parallel workers do not each build the site.
    check_pages(tmp_path)
    check_notebooks(tmp_path)
    if BROWSER:
        check_in_a_browser(tmp_path)


def check_pages(site):
    pages = {path: path.read_text(encoding="utf-8") for path in site.rglob("*.html")}
    (mathjax,) = re.findall(r'src="(_static/tex[^"?]+)', pages[site / "bells.html"])
    assert (site / mathjax).exists()
    assert "from_scratch.png" in pages[site / "gallery.html"]
    assert "--protocol" in pages[site / "reference" / "flags.html"]
    forward = pages[site / "source" / "refnet" / "nn" / "network.py-Network.forward.html"]
    assert "layer_activation" in forward and "backpropagate</span>" not in forward
    assert "network.py-Network.forward.html" in pages[site / "neuron.html"]

    everything = "".join(pages.values())
    assert not re.findall(r'<(?:script|link|img)[^>]+"(?:https?:)?//[^>]+', everything)
    documented = set(re.findall(r'id="refnet\.(\w+)"', everything))
    assert set(refnet.__all__) - documented == {"__version__"}
    pictures = "".join(PAGES.values()).count(SLIDER)
    assert everything.count('<form class="slider"') == pictures == len(SLIDERS)


def check_notebooks(site):
    chapters = [name for name, text in PAGES.items() if is_chapter(text)]
    assert chapters
    for name in chapters:
        page = (site / f"{name}.html").read_text(encoding="utf-8")
        assert f'href="notebooks/{name}.ipynb"' in page
        notebook = nbformat.read(site / "notebooks" / f"{name}.ipynb", as_version=4)
        nbformat.validate(notebook)
        lesson = re.sub(r"(?s)<details>.*?</details>", "", PAGES[name])
        code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
        assert code == re.findall(r"(?ms)^```python\n(.*?)\n```$", lesson), name
        text = "".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
        for link in re.findall(r"\]\(([\w./-]+\.(?:html|ipynb|md|py|png))[#)]", text):
            assert (site / "notebooks" / link).exists(), (name, link)


def check_in_a_browser(site):
    """At a phone's width, no page with a slider is too wide, and every value has its picture."""
    sliders = {name: text.count(SLIDER) for name, text in PAGES.items() if SLIDER in text}
    addresses = {name: (site / f"{name}.html").as_uri() for name in sliders}
    driver = Path(__file__).with_name("site_in_a_browser.html").as_uri()
    flags = [
        "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
        "--disable-background-networking", "--disable-component-update",
        "--allow-file-access-from-files", "--virtual-time-budget=60000", "--dump-dom",
        f"--user-data-dir={site / 'profile'}",
    ]  # fmt: skip
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # or Chromium refuses to start
    query = urlencode({"page": list(addresses.values())}, doseq=True)
    page = subprocess.check_output([BROWSER, *flags, f"{driver}?{query}"], text=True, timeout=300)
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", page)[1]))
    for name, address in addresses.items():
        assert seen[address]["overflow"] == seen[address]["badFormulas"] == 0, name
        assert len(seen[address]["pictures"]) == sliders[name]
        for controls in seen[address]["pictures"]:
            assert all(pictures == values for pictures, values in controls), name


def test_a_slider_holds_the_values_that_refnet_computes():
    bell = SLIDERS["bell"]
    data = json.loads(re.search(r'json">(.*)</script>', slider.html(bell, ""))[1])
    settings = ("b-repu", 0.8, 2.5)
    places = [str(c.values.index(v)) for c, v in zip(bell.controls, settings, strict=True)]
    path = data["texts"][data["frames"][",".join(places)][-1]]
    across, down = np.reshape(re.findall(r"-?\d+", path), (-1, 2)).T.astype(float) / slider.SIDE
    x = np.interp(across, (0, 1), bell.panels[0].x_range)
    y = np.interp(1 - down, (0, 1), bell.panels[0].y_range)
    grid = np.linspace(-3.9, 3.9, 200)
    expected = refnet.activation("b-repu", theta=0.8, q=2.5)(grid)
    assert np.interp(grid, x, y) == pytest.approx(expected, abs=0.005)


def test_a_notebook_runs_the_lesson_and_not_the_solutions(tmp_path):
    solution = "<details><summary>Solution</summary>\n\n\n```python\nanswer\n```\n\n</details>"
    parts = [
        "# Title", "```math\nx^2\n```", "![a bell](bell.png) [guide](guide.md#top) [this](one.md)",
        "```python\nprint(1)\n```", "```text\n1\n```", "```sh\nrefnet watch\n```",
        "## Exercises", solution,
    ]  # fmt: skip
    (tmp_path / "one.md").write_text("\n\n".join(parts))
    (tmp_path / "guide.md").write_text("# Not a chapter\n")
    (tmp_path / "bell.png").write_bytes(b"png")
    write_notebooks(tmp_path, tmp_path / "out")
    (path,) = (tmp_path / "out").iterdir()
    first, code, shell, _, last = nbformat.read(path, as_version=4).cells
    assert first.source == (
        "# Title\n\n$$\nx^2\n$$\n\n"
        "![a bell](attachment:bell.png) [guide](../guide.html#top) [this](one.ipynb)"
    )
    assert first.attachments == {"bell.png": {"image/png": "cG5n"}}
    assert (code.cell_type, code.source) == ("code", "print(1)")
    assert shell.cell_type == last.cell_type == "markdown"
    assert last.source == solution


def test_each_kind_of_fault_fails_the_build(tmp_path):
    faults = {
        "[page](absent.md)": "absent.md",
        "[anchor](other.md#nowhere)": "nowhere",
        "[own anchor](#not-here)": "not-here",
        "[source](../refnet/gone.py)": "gone.py",
        "![picture](figures/lost.png)": "lost.png",
        "![slider](figures/sliders/unknown.png)": "unknown.png",
    }
    (tmp_path / "docs").mkdir()
    (tmp_path / "README.md").write_text("## The manual\n\n| All | [Other](docs/other.md) |\n")
    (tmp_path / "docs" / "other.md").write_text("# Other\n")
    (tmp_path / "docs" / "index.md").write_text("\n\n".join(["# Title", *faults]))
    result = build(tmp_path, tmp_path / "site")
    assert result.returncode != 0
    assert [name for name in faults.values() if name not in result.stderr] == []
