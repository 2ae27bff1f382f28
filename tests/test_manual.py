"""The manual's Python runs, its commands parse, and its links lead somewhere."""

import importlib.util
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from refnet.cli import COMMANDS, build_parser, main

ROOT = Path(__file__).parents[1]
PAGES = {p.name: p for p in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NUMBER = re.compile(r"-?\d+\.?\d*(?:e[-+]\d+)?")


def blocks(page, *languages):
    text = PAGES[page].read_text(encoding="utf-8")
    return [code for language, code in FENCE.findall(text) if language in languages]


def prose(path):
    return FENCE.sub("", path.read_text(encoding="utf-8"))


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def words_and_numbers(text):
    return NUMBER.sub(" ", text).split(), [float(number) for number in NUMBER.findall(text)]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_python_blocks_run_in_order(page, tmp_path):
    program = blocks(page, "python")
    if not importlib.util.find_spec("torch"):
        program = [code for code in program if "import torch" not in code]
    # A process of its own, because a page may register an activation.
    result = subprocess.run(
        [sys.executable, "-Xutf8", "-W", "error::RuntimeWarning", "-c", "\n".join(program)],
        cwd=tmp_path,
        env=os.environ | {"MPLBACKEND": "agg", "PYTHONPATH": str(ROOT)},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 0, result.stderr
    if "exercises" in anchors(PAGES[page]) and (shown := "".join(blocks(page, "text"))):
        # A chapter shows what it prints, and `scripts/manual outputs` brings that up to date.
        words, numbers = words_and_numbers(shown)
        assert words_and_numbers(result.stdout) == (words, pytest.approx(numbers, 0.02, 1e-5))


def test_commands_parse():
    lines = [
        line
        for page in PAGES
        for code in blocks(page, "sh", "bash", "console")
        for line in code.replace("\\\n", "").splitlines()
    ]
    commands = [
        m[1] for line in lines if (m := re.match(r"(?:\$ )?(?:refnet|scripts/run) ([^|>]*)", line))
    ]
    assert len(commands) > 10
    for command in commands:
        if "--help" not in command:
            assert build_parser().parse_args(shlex.split(command, comments=True)).run, command


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_in_the_manual(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    usage = capsys.readouterr().out.partition("\n\n")[0]
    manual = prose(PAGES["commands.md"]) + prose(PAGES["tables.md"])
    assert set(re.findall(r"--[\w-]+", usage)) - set(re.findall(r"--[\w-]+", manual)) == set()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    text = re.sub(r"`[^`]*`", "", prose(PAGES[page]))
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", text):
        name, _, anchor = link.partition("#")
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("page", PAGES)
def test_formulas_survive_github(page):
    assert r"\operatorname" not in PAGES[page].read_text(encoding="utf-8")  # GitHub refuses it
    inline = re.findall(r"\$([^$\n]+)\$", re.sub(r"`[^`]*`", "", prose(PAGES[page])))
    # Markdown gets there first: it drops a backslash before punctuation, and sees emphasis.
    assert [formula for formula in inline if re.search(r"\\\W|\*|[})']_", formula)] == []


def test_the_readme_lists_every_page():
    readme = prose(PAGES["README.md"])
    assert [page for page in PAGES if f"(docs/{page})" not in readme] == ["README.md"]
