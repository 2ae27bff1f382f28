"""A training loop of another library feeds the watcher."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import SGDClassifier

import refnet
from refnet import Watcher
from refnet._support import notices

LOGITS = np.random.default_rng(0).normal(size=(12, 3))
SHARES = softmax(LOGITS, axis=1)
LABELS = np.array(["x", "y", "z"])[LOGITS.argmax(axis=1)]


def seen(outputs, labels=LABELS, **options):
    watcher = Watcher(labels=labels, **options)
    watcher(1, outputs)
    return watcher.snapshots[0]


def test_scikit_learn(tmp_path):
    model, watcher = SGDClassifier("log_loss", random_state=0), Watcher(labels=LABELS)
    for epoch in range(2):
        watcher(epoch, model.partial_fit(LOGITS, LABELS, ["x", "y", "z"]).predict_proba(LOGITS))
    last, perfect = watcher.snapshots[-1], LABELS[:, None] == model.classes_
    assert last.accuracy == model.score(LOGITS, LABELS)
    assert last.mse == pytest.approx(np.mean((model.predict_proba(LOGITS) - perfect) ** 2))
    watcher.save(tmp_path / "run.html")
    assert (tmp_path / "run.html").read_text(encoding="utf-8").count("<img") == 2


def test_pytorch():
    torch = pytest.importorskip("torch")
    logits = torch.tensor(LOGITS, requires_grad=True)
    snapshot = seen(logits.bfloat16(), logits.argmax(1), logits=True)
    np.testing.assert_allclose(snapshot.outputs, SHARES, atol=0.01)


def test_jax():
    jnp = pytest.importorskip("jax.numpy")
    snapshot = seen(jnp.array(LOGITS, jnp.bfloat16), jnp.array(LOGITS).argmax(1), logits=True)
    np.testing.assert_allclose(snapshot.outputs, SHARES, atol=0.01)


def test_a_frame_is_matched_by_the_labels_of_its_columns_and_rows():
    frame = pd.DataFrame(SHARES, index=range(100, 112), columns=["x", "y", "z"])
    snapshot = seen(frame[["z", "x", "y"]][::-1], pd.Series(LABELS, frame.index))
    np.testing.assert_array_equal(snapshot.outputs, SHARES)
    with pytest.raises(ValueError, match="do not match"):
        seen(frame.rename(columns={"x": "w"}))


def test_one_output_serves_two_classes():
    z, p = LOGITS[:, 0], expit(LOGITS[:, 0])
    for snapshot in (seen(p, z > 0), seen(z[:, None], z > 0, logits=True)):
        np.testing.assert_allclose(snapshot.outputs, np.column_stack([1 - p, p]))
        assert snapshot.accuracy == 1


def test_a_buffer_that_the_loop_reuses_does_not_change_the_past():
    snapshot = seen(buffer := SHARES.copy())
    buffer[:] = 0
    np.testing.assert_array_equal(snapshot.outputs, SHARES)


def test_misuse_names_its_cause(caplog, monkeypatch):
    monkeypatch.setattr(notices, "_said", set())
    seen(SHARES)
    assert not caplog.text
    seen(LOGITS)
    assert "pass logits=True" in caplog.text
    with pytest.raises(ValueError, match="pass labels="):
        Watcher(LABELS)
    for classifier in (SGDClassifier(), refnet.mlp([3, 3], "tanh")):
        with pytest.raises(ValueError, match="pass the classifier's outputs"):
            seen(classifier)
    with pytest.raises(ValueError, match="11 rows but there are 12 labels"):
        seen(SHARES[1:])


def test_probabilities_aim_at_0_and_1_also_when_the_watcher_was_given_x():
    assert seen(SHARES, x=LOGITS).mse == seen(SHARES, targets=(0, 1)).mse
    assert seen(SHARES, x=LOGITS, targets=(0.2, 0.8)).mse != seen(SHARES).mse
    assert seen(Watcher(LOGITS, LABELS).y, x=LOGITS).mse == 0
