import json
import re

import pytest

from refnet.cli import main
from refnet.reporting import Figure, Section
from refnet.reproduce.folder import ReportFolder
from refnet.reproduce.nai import qbnn, quadrature
from refnet.reproduce.runner import select_parts


def reproduce(out, *words):
    return main(["reproduce", *words, "--out", str(out)])


def parts(out):
    return json.loads((out / "results.json").read_bytes(), parse_constant=pytest.fail)["parts"]


def read_sections(page):
    found = re.finditer(r'(?s)<section id="(.*?)">.*?</section>', page.read_text(encoding="utf-8"))
    return {match[1]: match[0] for match in found}


def test_which_parts_run():
    offline = ["bells", "quadrature", "qbnn", "regression", "widths", "transfer"]
    assert select_parts([], mnist_at_hand=False) == offline
    assert select_parts([], mnist_at_hand=True) == [*offline, "mnist"]
    assert select_parts(["all"], mnist_at_hand=False) == [*offline, "mnist"]
    assert select_parts(["qbnn", "bells", "qbnn"], mnist_at_hand=True) == ["bells", "qbnn"]


def test_the_page_has_every_figure_and_table_and_keeps_earlier_runs(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(qbnn, "STARTS", 2)
    monkeypatch.setattr(qbnn, "SIZES", (5, 10))
    assert reproduce(tmp_path, "regression", "qbnn", "--targets", "2", "--seed", "4") == 0
    earlier = parts(tmp_path)
    assert reproduce(tmp_path, "bells", "quadrature") == 0

    sections = read_sections(tmp_path / "index.html")
    assert list(sections) == ["bells", "quadrature", "qbnn", "regression"]
    page = "".join(sections.values())
    for number in ("2.1", "3.1", "4.1", "4.2", "4.3", "4.4", "4.5"):
        assert f"<figcaption>Figure {number}." in page
        assert (tmp_path / "figures" / f"figure-{number}.png").exists()
    for number in ("4.1", "4.2", "5.1", "5.2", "5.3"):
        assert f"<caption>Table {number}." in page
    assert "refnet reproduce regression --seed 4 --targets 2" in sections["regression"]

    now = parts(tmp_path)
    assert {name: now[name] for name in earlier} == earlier
    assert [now[name]["settings"]["seed"] for name in sections] == [0, 0, 4, 4]
    assert len(now["regression"]["results"]["models"]) == 2 * 3 * 3 * 7 * 2
    assert "Table 5.2" in capsys.readouterr().out

    summary = (tmp_path / "index.html").read_text(encoding="utf-8").partition("<section")[0]
    assert all(f'href="#{name}"' in summary for name in sections)
    assert re.search(r"Not run: .*mnist", summary)
    for claim in now["qbnn"]["claims"]:
        assert f'{claim["verdict"]}</span><p><a href="#qbnn">{claim["statement"]}' in summary
    ours = now["qbnn"]["results"]["models"][1]["train_mse"]
    assert f'with θ too</a></td><td class="muted">0.0588</td><td>{ours:#.3g}<' in summary
    assert summary.count("Training θ lowers the error.") == 1


def test_the_numbers_depend_on_the_seed_and_not_on_the_workers(tmp_path):
    def models(*flags):
        assert reproduce(tmp_path, "regression", "--targets=1", "--protocol=stated", *flags) == 0
        return parts(tmp_path)["regression"]["results"]["models"]

    assert models("--workers=1") == models("--workers=3") != models("--seed=1")


def test_finished_parts_survive_ctrl_c(tmp_path, capsys, monkeypatch):
    def interrupted(settings, executor):
        raise KeyboardInterrupt

    monkeypatch.setattr(quadrature, "run", interrupted)
    assert reproduce(tmp_path, "bells", "quadrature") == 130
    assert list(parts(tmp_path)) == list(read_sections(tmp_path / "index.html")) == ["bells"]
    assert "Saved bells" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["index.html", "results.json", "sections.json", "figures"])
def test_someone_elses_file_is_not_overwritten(tmp_path, capsys, name):
    (tmp_path / name).write_text("[1]")
    assert reproduce(tmp_path, "bells") == 2
    assert name in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "[1]")]


def add(out, name, image, force=False):
    section = Section(name, name.title(), [Figure(name, "", image)])
    ReportFolder(out, force).add(section, {"claims": [], "results": {}})
    return {path.name: path.read_bytes() for path in (out / "figures").iterdir()}


def test_a_figure_is_replaced_only_if_it_is_as_the_last_run_left_it(tmp_path):
    add(tmp_path, "bells", b"first")
    assert add(tmp_path, "bells", b"second") == {"bells.png": b"second"}
    (tmp_path / "figures" / "bells.png").write_bytes(b"mine")
    add(tmp_path, "bells", b"third")
    assert add(tmp_path, "bells", b"fourth") == {"bells.png": b"mine", "bells-2.png": b"fourth"}
    assert add(tmp_path, "bells", b"fifth", force=True)["bells.png"] == b"fifth"


def test_a_folder_without_its_sections_loses_no_part(tmp_path):
    add(tmp_path, "bells", b"first")
    page = (tmp_path / "index.html").read_bytes()
    (tmp_path / "sections.json").unlink()
    add(tmp_path, "quadrature", b"second")
    assert list(read_sections(tmp_path / "index.html")) == ["bells", "quadrature"]
    assert (tmp_path / "earlier.html").read_bytes() == page


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["regresion"], "unknown part 'regresion'"),
        (["--targets", "0"], "--targets"),
        (["--workers", "0"], "--workers"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, capsys, words, cause):
    assert reproduce(tmp_path / "out", *words) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()
