"""`refnet plot` and `refnet watch`, as a user calls them."""

import re

import matplotlib
import numpy as np
import pytest
from PIL import Image

from refnet.activations import activation, activation_names
from refnet.cli import main
from refnet.plots.activations import plot_activations
from refnet.plots.style import new_figure


@pytest.fixture(autouse=True)
def empty_folder_and_no_display(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")


def write_table(path):
    rows = [f"{i % 3 + i / 100:.2f};{i * 7 % 5}.5;{'abc'[i % 3]}" for i in range(30)]
    path.write_text("\n".join(["u;v;kind", *rows]))


@pytest.mark.parametrize("show", ["value", "slope", "curvature"])
def test_curves_are_those_of_the_activations(show):
    curves = {name: activation(name) for name in activation_names()}
    _, (ax,) = new_figure()
    for line, f in zip(plot_activations(ax, curves, show).lines, curves.values(), strict=True):
        formula = {"value": f, "slope": f.grad, "curvature": f.grad2}[show]
        np.testing.assert_array_equal(line.get_ydata(), formula(line.get_xdata()))


def test_a_narrow_bell_keeps_its_peak_beside_a_wide_one():
    curves = {"narrow": activation("b-gelu", theta=1e-4), "wide": activation("logexp", a=50)}
    _, (ax,) = new_figure()
    narrow, wide = plot_activations(ax, curves).lines
    assert narrow.get_ydata().max() == pytest.approx(curves["narrow"](0), rel=1e-3)
    assert np.ptp(wide.get_ydata()) > 0.98


def test_plot_adds_a_panel_for_each_derivative():
    assert main(["plot", "--out", "two.png"]) == 0
    assert main(["plot", "b-repu:q=3", "--second", "--wrt", "q", "--out", "four.png"]) == 0
    with Image.open("two.png") as two, Image.open("four.png") as four:
        assert four.width == 2 * two.width


def test_watch_on_glass_credits_the_data_and_starts_at_epoch_0(tmp_path, capsys):
    assert main(["watch", "--epochs", "5", "--every", "3", "--out", "glass.html"]) == 0
    page = (tmp_path / "glass.html").read_text(encoding="utf-8")
    assert re.findall(r'alt="epoch (\d+)', page) == ["0", "3", "5"]
    assert "B. German" in capsys.readouterr().out


def test_watch_learns_a_users_table(tmp_path, capsys):
    write_table(tmp_path / "table.csv")
    arguments = "watch table.csv --target kind --activation b-gelu --epochs 200 --every 200"
    assert main([*arguments.split(), "--backend", "numpy", "--out", "run.gif"]) == 0
    assert "accuracy 100.0%" in capsys.readouterr().out
    with Image.open("run.gif") as gif:
        assert gif.n_frames == 2


def test_watch_leaves_an_activations_parameter_at_its_default(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import refnet, refnet.activations.gated as gated\n"
        "class Swish(gated.QuickGELU): beta = refnet.Parameter(1, minimum=0.9, trained=True)"
    )
    arguments = "watch --activation mine.py:Swish --epochs 1 --backend numpy --out a.gif"
    assert main(arguments.split()) == 0


def test_watch_draws_a_sample_of_a_large_table(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("refnet.cli.watch.MOST_DOTS", 2)
    write_table(tmp_path / "table.csv")
    assert main(["watch", "table.csv", "--target", "kind", "--epochs", "1", "--out", "a.gif"]) == 0
    assert re.search(r"(?s)a random 2\..*accuracy (0|50|100)\.0%", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("plot relu", "no display.*--out plot.png"),
        ("plot rleu --out a.png", "unknown activation"),
        ("plot relu --wrt theta --out a.png", "unknown parameter of relu"),
        ("plot relu --interval 1 1 --out a.png", "--interval"),
        ("watch", "no display.*--out training.gif"),
        ("watch --out a.mp4", "must end in .gif or .html"),
        ("watch --out missing/a.gif", "cannot write"),
        ("watch --sigma 0 --out a.gif", "sigma must be a positive"),
        ("watch --every 0 --out a.gif", "--every"),
        ("watch --epochs 0 --out a.gif", "--epochs"),
        ("watch --activation threshold --backend numpy --out a.gif", "slope is 0"),
        ("watch --target kind --out a.gif", "needs a table"),
        ("watch table.html --out a.gif", "--target"),
        ("watch table.html --target u --out a.gif", "watch needs classes"),
        ("watch table.html --target kind --out table.html", "overwrite the input"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(arguments, cause, tmp_path, capsys):
    write_table(tmp_path / "table.html")
    assert main(arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert re.search(cause, line)
    assert [path.name for path in tmp_path.iterdir()] == ["table.html"]
