import json

import numpy as np
import pytest
from sklearn.metrics import f1_score

from refnet.cli import main
from refnet.reproduce.nai import mnist_training
from refnet.reproduce.nai.mnist_training import as_inputs, macro_f1


def write_digits(folder, classes=10):
    """Images of 4 × 4 pixels, in which the one bright pixel gives away the class."""
    folder.mkdir()
    for part, count in (("train", 2000), ("t10k", 50)):
        labels = (np.arange(count) % classes).astype(np.uint8)
        images = 255 * np.eye(16, dtype=np.uint8)[labels].reshape(-1, 4, 4)
        for kind, array in (("images", images), ("labels", labels)):
            header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            (folder / f"{part}-{kind}-idx{array.ndim}-ubyte").write_bytes(header + array.tobytes())
    return str(folder)


def run_part(tmp_path, protocol):
    digits, out = write_digits(tmp_path / "digits"), tmp_path / "out"
    flags = ["--mnist", digits, "--protocol", protocol, "--out", str(out)]
    assert main(["reproduce", "mnist", *flags]) == 0
    return json.loads((out / "results.json").read_bytes())["parts"]["mnist"]


def test_every_bell_learns_and_is_reported(tmp_path, capsys):
    part = run_part(tmp_path, "stated")
    assert [(m["accuracy"], m["f1"]) for m in part["results"]["models"]] == [(1, 1)] * 7
    assert part["results"]["dtype"] == "float32"
    assert [claim["verdict"] for claim in part["claims"]] == ["did not hold"] + ["not shown"] * 2
    assert "Table 5.4" in capsys.readouterr().out
    assert (tmp_path / "out" / "figures" / "mnist-barycentric.png").exists()


def test_a_classifier_that_diverges_is_reported(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(mnist_training, "LEARNING_RATE", 1e38)
    models = run_part(tmp_path, "inferred")["results"]["models"]
    assert [(m["accuracy"], m["diverged_at"]) for m in models] == [(None, 1)] * 7
    assert capsys.readouterr().out.count("diverged at epoch 1") == 7


@pytest.mark.parametrize(("classes", "cause"), [(12, "label 11"), (None, "is not a folder")])
def test_unusable_data_is_refused_before_any_part_runs(tmp_path, capsys, classes, cause):
    folder = write_digits(tmp_path / "digits", classes) if classes else str(tmp_path / "missing")
    assert main(["reproduce", "all", "--mnist", folder, "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_pixels_are_scaled_to_one():
    inputs = as_inputs(np.array([[[0, 51], [255, 0]]], np.uint8), "float32")
    np.testing.assert_array_equal(inputs, np.float32([[0, 0.2, 1, 0]]), strict=True)


def test_macro_f1_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    labels, predicted = rng.integers(0, 9, 200), rng.integers(1, 10, 200)
    assert macro_f1(labels, predicted) == pytest.approx(
        f1_score(labels, predicted, average="macro")
    )
