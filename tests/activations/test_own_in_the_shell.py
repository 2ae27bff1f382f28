"""A user's class, named in the commands."""

import numpy as np
import pytest

from refnet.cli import main

MINE = """
import numpy as np
import refnet

class Arc(refnet.Sigmoidal):
    k = refnet.Parameter(2.0)
    def value(self, x):
        return np.arctan(self.k * x)
    def slope(self, x):
        return self.k / (1 + (self.k * x) ** 2)

class Slip(Arc):
    def slope(self, x):
        return 1 / (1 + (self.k * x) ** 2)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(MINE)
    return tmp_path


@pytest.mark.parametrize(
    ("name", "status", "said"),
    [("Arc", 0, "accurate: arc"), ("b-Arc", 0, "accurate: arc"), ("Slip", 1, "wrong: slip")],
)
def test_check_holds_its_slope_to_its_value(name, status, said, capsys):
    assert main(["check", f"mine.py:{name}"]) == status
    assert capsys.readouterr().out.startswith(said)


def test_a_curvature_that_it_lacks_is_derived_and_drawn(folder):
    assert main(["plot", "mine.py:Arc", "--second", "--out", "p.png"]) == 0
    assert (folder / "p.png").stat().st_size


def test_a_class_that_lost_a_parameter_is_not_a_damaged_file(folder, capsys):
    np.savetxt("t.csv", np.random.default_rng(0).normal(size=(30, 2)), delimiter=",")
    own = ["--activation", "mine.py:Arc"]
    quick = ["--epochs", "2", "--hidden", "2", "--backend", "numpy"]
    assert main(["fit", "t.csv", "--target", "2", *own, *quick, "--out", "m.npz"]) == 0
    (folder / "mine.py").write_text(MINE.replace("refnet.Parameter(2.0)", "2.0"))
    assert main(["predict", "m.npz", "t.csv", *own]) == 2
    assert "the class Arc has no parameter 'k'" in capsys.readouterr().err
