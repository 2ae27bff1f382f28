"""What users wrote and saved with the released commit still works."""

import importlib
import importlib.util
import json
import os
import pickle
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import refnet
from refnet._support.aliases import MOVED
from refnet.activations import registry
from refnet.cli import build_parser
from tests.released.record import Squareplus, rows

HERE = Path(__file__).parent
STORED = HERE / "stored"
OUTPUTS = json.loads((STORED / "outputs.json").read_text())


def assert_as_recorded(thing, name):
    is_model = isinstance(thing, refnet.Model)
    net = thing.network if is_model else thing
    x, tolerance = rows(net.sizes[0]), 1e-5 if net.dtype == np.float32 else 1e-11
    outputs = thing.outputs(x) if is_model else net(x)
    np.testing.assert_allclose(outputs, OUTPUTS[name], rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", [name for name in OUTPUTS if name.endswith(".npz")])
def test_model_files_load_and_can_be_saved_again(name, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_classes", dict(registry._classes))
    refnet.register(Squareplus)
    loaded = refnet.load(STORED / name)
    assert_as_recorded(loaded, name)
    refnet.save(loaded, tmp_path / name)
    assert_as_recorded(refnet.load(tmp_path / name), name)


@pytest.mark.parametrize("name", ["own-activation.npz", "own-bell.npz"])
def test_a_users_activation_is_not_taken_for_a_built_in_of_that_name(name):
    with pytest.raises(ValueError, match="squareplus"):
        refnet.load(STORED / name)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
@pytest.mark.parametrize("name", [name for name in OUTPUTS if name.endswith(".pickle")])
def test_pickled_estimators_predict_clone_and_refit(name):
    from sklearn.base import clone, is_classifier

    estimator = pickle.loads((STORED / name).read_bytes())
    assert_as_recorded(estimator.model_, name)
    x, recorded = rows(estimator.n_features_in_), np.array(OUTPUTS[name])
    predicted = estimator.predict(x)
    if is_classifier(estimator):
        assert predicted.tolist() == estimator.classes_[recorded.argmax(axis=1)].tolist()
    else:
        np.testing.assert_allclose(predicted, recorded[:, 0], rtol=1e-9, atol=1e-9)
    many = rows(estimator.n_features_in_, 30)
    y = many[:, 0] > 0 if is_classifier(estimator) else many[:, 0]
    assert clone(estimator).fit(many, y).predict(x).shape == predicted.shape


def test_pickled_activations_optimizers_and_networks():
    activations, adam, momentum, net = pickle.loads((STORED / "objects.pickle").read_bytes())
    x = np.linspace(-3, 3, 13)
    for f in activations:
        assert f == refnet.activation(f.name)
        np.testing.assert_equal(f.grad(x), refnet.activation(f.name).grad(x))
    assert (adam, momentum) == (refnet.Adam(0.1), refnet.Momentum(0.1))
    assert_as_recorded(net, "trained-q.npz")
    history = refnet.train(net, rows(3), rows(2), optimizer=adam, epochs=2, backend="numpy")
    assert len(history.loss) == 2


@pytest.mark.parametrize("old", MOVED)
def test_old_module_paths(old):
    module = importlib.import_module(f"refnet.{old}")
    assert module is importlib.import_module(f"refnet.{MOVED[old]}")
    assert module.__spec__.name == f"refnet.{MOVED[old]}"


@pytest.mark.parametrize("page", sorted(path.stem for path in (HERE / "manual").glob("*.txt")))
def test_the_released_manuals_examples(page, tmp_path):
    blocks = (HERE / "manual" / f"{page}.txt").read_text(encoding="utf-8").split("# %%\n")
    if not importlib.util.find_spec("torch"):
        blocks = [code for code in blocks if "import torch" not in code]
    result = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", "\n".join(blocks)],
        cwd=tmp_path,
        env=os.environ | {"MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


def test_the_released_manuals_commands_parse():
    for command in (HERE / "commands.txt").read_text(encoding="utf-8").splitlines():
        assert build_parser().parse_args(shlex.split(command)).run, command
