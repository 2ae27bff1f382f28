"""What users wrote and saved with the released commits, cacd9d6 and c5dc166, still works."""

import importlib.util
import json
import os
import pickle
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import refnet
from refnet.activations import registry
from refnet.cli import build_parser
from tests.released.c5dc166.record import Ramp, answers, new_rows
from tests.released.cacd9d6.record import Squareplus, rows

HERE = Path(__file__).parent
IMPORTS = [HERE.parents[1], HERE.parents[1] / "docs" / "examples"]  # the lesson imports its script
STORED = HERE / "cacd9d6"
OUTPUTS = json.loads((STORED / "outputs.json").read_text())
ANSWERS = json.loads((HERE / "c5dc166" / "answers.json").read_text())
PYTHON = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)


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


def assert_same_answers(model, name):
    found, recorded = answers(model), ANSWERS[name]
    tolerance = 1e-4 if model.network.dtype == np.float32 else 1e-9
    for key in recorded:
        if key == "predictions" and model.classes:
            assert found[key] == recorded[key]
        else:
            np.testing.assert_allclose(found[key], recorded[key], tolerance, tolerance)


@pytest.mark.parametrize("name", [name for name in ANSWERS if name.endswith(".npz")])
def test_files_of_c5dc166_load_and_can_be_saved_again(name, tmp_path):
    own = Ramp if name.startswith("own") else None
    model = refnet.load(HERE / "c5dc166" / name, activation=own)
    assert_same_answers(model, name)
    refnet.save(model, tmp_path / name, activation=own)
    assert_same_answers(refnet.load(tmp_path / name, activation=own), name)


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
@pytest.mark.parametrize("name", [name for name in ANSWERS if name.endswith(".pickle")])
def test_estimators_of_c5dc166_predict_and_can_be_pickled_again(name):
    from sklearn.base import clone, is_classifier

    estimator = pickle.loads((HERE / "c5dc166" / name).read_bytes())
    for twin in (estimator, pickle.loads(pickle.dumps(estimator))):
        assert_same_answers(twin.model_, name)
        found, recorded = twin.predict(new_rows(twin.model_)), ANSWERS[name]["predictions"]
        assert found.tolist() == (recorded if is_classifier(twin) else pytest.approx(recorded))
        assert clone(twin).get_params() == twin.get_params()
    if "lookup" not in name:
        assert b"refnet.model" not in pickle.dumps(estimator)


def test_every_activation_that_an_estimator_of_c5dc166_could_hold():
    x = np.linspace(-3, 3, 13)
    for f in pickle.loads((HERE / "c5dc166" / "activations.pickle").read_bytes()):
        assert f == refnet.activation(f.name)
        np.testing.assert_equal(f.grad(x), refnet.activation(f.name).grad(x))


def test_a_released_pickle_opens_in_a_new_process():
    program = "import pickle, sys; pickle.load(open(sys.argv[1], 'rb'))"
    subprocess.run([sys.executable, "-c", program, STORED / "objects.pickle"], check=True)


@pytest.mark.parametrize("page", sorted(path.stem for path in (HERE / "manual").glob("*.txt")))
def test_the_released_manuals_examples(page, tmp_path):
    blocks = (HERE / "manual" / f"{page}.txt").read_text(encoding="utf-8").split("# %%\n")
    today = HERE.parents[1] / ("README.md" if page == "readme" else f"docs/{page}.md")
    if today.exists() and blocks == PYTHON.findall(today.read_text(encoding="utf-8")):
        pytest.skip("today's manual has the same examples, and its test runs them")
    if not importlib.util.find_spec("torch"):
        blocks = [code for code in blocks if "import torch" not in code]
    result = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", "\n".join(blocks)],
        cwd=tmp_path,
        env=os.environ | {"MPLBACKEND": "agg", "PYTHONPATH": os.pathsep.join(map(str, IMPORTS))},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


def test_the_released_manuals_commands_parse():
    for command in (HERE / "commands.txt").read_text(encoding="utf-8").splitlines():
        assert build_parser().parse_args(shlex.split(command)).run, command
