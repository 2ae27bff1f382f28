import base64
import json
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path

import matplotlib
import numpy as np
import pytest

from refnet.plots.style import new_figure, plain_text, render, save
from refnet.reporting import (
    Cell,
    Claim,
    Figure,
    Heading,
    Section,
    Table,
    Text,
    page_html,
    read_results,
    rendered,
    results_json,
    section_text,
    table_text,
    write_report,
)

MARKUP = '</section><b id="x">R&D</b>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.texts, self.attributes = [], []
        self.feed(html)

    def handle_data(self, data):
        self.texts.append(data.strip())

    def handle_starttag(self, tag, attributes):
        self.attributes += attributes


def section_full_of(text, name="one"):
    blocks = [
        Heading(text),
        Text(text),
        Claim(text, "held", text),
        Table(text, [text, text], [[text, Cell(text, "winner")]], text),
        Figure("picture", text, b"image bytes"),
    ]
    return Section(name, text, blocks)


def test_text_stays_text_everywhere_in_a_page():
    pages = []
    for text in ("harmless", MARKUP):
        pages.append(Page(page_html(text, [section_full_of(text, n) for n in "ab"], text)))
    harmless, marked_up = pages
    assert marked_up.texts.count(MARKUP) == harmless.texts.count("harmless") == 29
    assert ("id", "x") not in marked_up.attributes
    assert ("alt", MARKUP) in marked_up.attributes


def test_a_page_needs_no_other_file():
    page = page_html("Title", [section_full_of("t", name) for name in "ab"])
    links = {value for key, value in Page(page).attributes if key in ("src", "href")}
    image = "data:image/png;base64," + base64.b64encode(b"image bytes").decode()
    assert links == {"#a", "#b", image}


def test_rendered_sections_make_the_same_page():
    sections = [section_full_of(MARKUP, name) for name in "ab"]
    assert page_html("Title", [*map(rendered, sections)]) == page_html("Title", sections)


@pytest.mark.parametrize("large", ["results", "page"])
def test_a_full_disk_leaves_the_page_and_the_results_in_agreement(tmp_path, large):
    resource = pytest.importorskip("resource")
    write_report(tmp_path, "compare", {"run": "first"}, page_html("first", []))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    text = {"results": "second", "page": "second", large: "x" * 10**7}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**7, limits[1]))
    try:
        with pytest.raises(OSError):
            write_report(tmp_path, "compare", {"run": text["results"]}, page_html(text["page"], []))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_page_of_the_users_own_is_replaced_only_by_force(tmp_path):
    write_report(tmp_path, "compare", {}, page_html("ours", []))
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(ValueError, match=r"index\.html.*--force"):
        write_report(tmp_path, "compare", {}, "ours")
    write_report(tmp_path, "compare", {}, "ours", force=True)
    assert (tmp_path / "index.html").read_text() == "ours"


def test_a_terminal_table_aligns_its_columns_and_stars_the_winner():
    table = Table("Errors", ["name", "mse"], [["a\nb", Cell("0.5", "winner")], ["c", "10.25"]])
    assert table_text(table).splitlines() == [
        "Errors",
        "name    mse",
        "----  -----",
        "a b    *0.5",
        "c     10.25",
    ]


def test_the_terminal_gets_only_the_main_blocks_and_the_claims():
    blocks = [Text("aside"), Text("gist", main=True), Claim("It is so.", "not shown", "p = 1.")]
    text = section_text(Section("s", "Title", [*blocks, Table("minor", ["a"], [])]))
    assert text == "Title\n=====\n\ngist\n\n[not shown] It is so. p = 1."


def test_a_ragged_table_is_refused():
    with pytest.raises(ValueError, match="needs 2 cells"):
        Table("t", ["a", "b"], [["1"]])


def test_results_are_strict_json(tmp_path):
    @dataclass
    class Options:
        folder: Path
        rate: np.float32

    content = {
        "options": Options(Path("data"), np.float32(0.5)),
        "errors": np.array([[1.0, np.nan], [np.inf, -np.inf]]),
        "by_size": {10: (np.int64(3), np.True_)},
    }
    (tmp_path / "r.json").write_text(results_json("compare", content))
    document = json.loads((tmp_path / "r.json").read_bytes(), parse_constant=pytest.fail)
    assert document == read_results(tmp_path / "r.json", "compare")
    assert document.pop("versions")["numpy"] == np.__version__
    assert document == {
        "format": "refnet compare",
        "format_version": 1,
        "options": {"folder": "data", "rate": 0.5},
        "errors": [[1.0, None], [None, None]],
        "by_size": {"10": [3, True]},
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"{", "not JSON"),
        (b"\xff\xfe\xff", "not JSON"),
        (b"[]", "not written by refnet compare"),
        (b'{"format": "refnet reproduce", "format_version": 1}', "not written by refnet compare"),
        (b'{"format": "refnet compare", "format_version": 2}', "format version 2"),
    ],
)
def test_other_files_are_not_taken_for_results(tmp_path, content, cause):
    (tmp_path / "r.json").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_results(tmp_path / "r.json", "compare")


@pytest.mark.parametrize("label", ["$x^$", "_hidden", r"a \$ b $ c", "$5 to $10"])
def test_a_users_label_is_drawn_as_typed(label):
    figure, (ax,) = new_figure(size=(2, 2))
    ax.plot([0, 1], label=plain_text(label))
    assert len(ax.legend().get_texts()) == 1
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        assert f"{label}</text>" in render(figure, "svg").decode()


def test_a_figure_leaves_matplotlibs_settings_alone(tmp_path):
    before = dict(matplotlib.rcParams.copy())
    figure, axes = new_figure(2, 3)
    save(figure, tmp_path / "f.png")
    assert len(axes) == 6
    assert (tmp_path / "f.png").read_bytes().startswith(b"\x89PNG")
    assert figure.canvas.manager is None
    assert dict(matplotlib.rcParams.copy()) == before
