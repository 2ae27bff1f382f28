"""An interrupted comparison goes on from its own fits, and from no others."""

import json

import numpy as np
import pytest

from refnet.cli import main
from refnet.study import checkpoint, comparison

MINE = """
import numpy as np
import refnet

class Wave(refnet.Activation):
    def value(self, x):
        return np.sin(x)
    def slope(self, x):
        return np.cos(x)
"""
COMMAND = (
    "compare t.csv --target y --activations mine.py:Wave --epochs 4 --repeats 1 --backend numpy "
    "--workers 1"
)


@pytest.fixture
def interrupted(tmp_path, monkeypatch, capsys):
    """Press Ctrl-C after six of fifteen fits. Then give what counts the fits of a command."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(MINE)
    rows = np.random.default_rng(0).normal(size=(40, 3))
    np.savetxt("t.csv", rows, delimiter=",", header="a,b,y", comments="")
    keep, run_fold = checkpoint.Checkpoint.keep, comparison.run_fold

    def keep_six(self, number, outcome):
        keep(self, number, outcome)
        if len(self.path.read_bytes().splitlines()) > 6:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint.Checkpoint, "keep", keep_six)
        assert main(COMMAND.split()) == 130
    assert "the same command goes on" in capsys.readouterr().err

    def fits(flags=""):
        done = []
        monkeypatch.setattr(comparison, "run_fold", lambda *a: done.append(a) or run_fold(*a))
        assert main(f"{COMMAND} {flags}".split()) == 0
        return len(done)

    return fits


def test_the_same_command_goes_on_to_the_same_results(interrupted, tmp_path):
    folder = tmp_path / "refnet-comparison"
    with (folder / "finished-fits.jsonl").open("a") as file:
        file.write('\n{"key": "cut sho')
    assert (interrupted(), interrupted("--out afresh")) == (9, 15)
    resumed, afresh = (
        json.loads((f / "results.json").read_bytes()) for f in (folder, tmp_path / "afresh")
    )
    assert resumed == afresh
    assert sorted(path.name for path in folder.iterdir()) == ["index.html", "results.json"]


@pytest.mark.parametrize("flags", ["--seed 1", "--epochs 5", "--inputs a", "--dtype float32"])
def test_fits_of_other_settings_are_not_used(interrupted, flags, capsys):
    assert interrupted(flags) == 15
    assert "Not using 6 fits" in capsys.readouterr().out


def test_nor_fits_of_other_data(interrupted, tmp_path):
    table = tmp_path / "t.csv"
    table.write_text(table.read_text().replace("e-01", "e-02", 1))
    assert interrupted() == 15


def test_nor_fits_of_an_edited_activation(interrupted, tmp_path, capsys):
    (tmp_path / "mine.py").write_text(MINE.replace("np.sin(x)", "np.sin(x) + (x > 1e6)"))
    assert 9 < interrupted() < 15  # the baselines' fits still hold
    assert "Not using" in capsys.readouterr().out


@pytest.mark.parametrize(("kept", "found"), [(0, 0), (9, 0), (31, 0), (32, 0), (-1, 5)])
def test_a_checkpoint_cut_anywhere_goes_on(interrupted, tmp_path, kept, found):
    path = tmp_path / "refnet-comparison" / "finished-fits.jsonl"
    path.write_bytes(path.read_bytes()[:kept])
    assert interrupted() == 15 - found
