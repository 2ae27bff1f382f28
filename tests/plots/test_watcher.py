"""Watching a run: the snapshots, the saved animations and the live window."""

import base64
import io
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import refnet
from refnet import Watcher

X = np.random.default_rng(0).normal(size=(30, 3))
LABELS = np.array(["x", "y", "z"])[X.argmax(axis=1)]


def network(outputs=3, output="sigmoid"):
    return refnet.mlp([3, 4, outputs], "sigmoid", output=output, seed=0)


def watched(backend="numpy", **options):
    net, watcher = network(), Watcher(X, LABELS, backend=backend, **options)
    refnet.train(
        net, X, watcher.y, optimizer=refnet.Momentum(0.3), batch_size=1, epochs=7, seed=0,
        backend=backend, callback=watcher, every=3,
    )  # fmt: skip
    return net, watcher


def test_snapshots_are_alike_on_both_back_ends():
    (net, watcher), (_, compiled) = watched("numpy"), watched("numba")
    assert [snapshot.epoch for snapshot in compiled.snapshots] == [3, 6, 7]
    for ours, theirs in zip(watcher.snapshots, compiled.snapshots, strict=True):
        np.testing.assert_allclose(ours.outputs, theirs.outputs, atol=1e-12)
    targets = np.where(LABELS[:, None] == ["x", "y", "z"], 0.8, 0.2)
    assert watcher.snapshots[-1].mse == pytest.approx(np.mean((net(X) - targets) ** 2))
    assert watcher.snapshots[-1].accuracy == np.mean(net(X).argmax(axis=1) == X.argmax(axis=1))


def test_logits_are_shown_as_probabilities():
    watcher = Watcher(X, LABELS, logits=True, backend="numpy")
    watcher(0, network(output="linear"))
    np.testing.assert_allclose(watcher.snapshots[0].outputs.sum(axis=1), 1)
    np.testing.assert_array_equal(watcher.y, np.eye(3)[X.argmax(axis=1)])


def test_the_gif_and_the_player_hold_the_same_frames(tmp_path):
    _, watcher = watched(title="<script>$a$ & $b", hulls=True)
    watcher.save(tmp_path / "run.GIF", tmp_path / "run.html")
    page = (tmp_path / "run.html").read_text(encoding="utf-8")
    pictures = re.findall(r'src="data:image/png;base64,([^"]+)"', page)
    with Image.open(tmp_path / "run.GIF") as gif:
        assert gif.n_frames == len(set(pictures)) == 3
        for index, picture in enumerate(pictures):
            gif.seek(index)
            frame = Image.open(io.BytesIO(base64.b64decode(picture))).convert("RGB")
            np.testing.assert_array_equal(gif.convert("RGB"), frame)
            assert frame.getpixel((0, 0)) == (255, 255, 255)
    assert 'type="range" min="0" max="2"' in page
    assert re.search(r'alt="epoch 7 .* MSE 0\.\d+ .* accuracy \d+\.\d%"', page)
    assert "<title>&lt;script&gt;$a$ &amp; $b</title>" in page
    assert page.count("src=") == 3
    assert "href" not in page


def test_misuse_names_its_cause(tmp_path):
    with pytest.raises(ValueError, match="30 rows but there are 29 labels"):
        Watcher(X, LABELS[1:])
    with pytest.raises(ValueError, match="two or more classes"):
        Watcher(X, [1] * 30)
    with pytest.raises(ValueError, match="sigma"):
        Watcher(X, LABELS, sigma=0)
    watcher = Watcher(X, LABELS, backend="numpy")
    with pytest.raises(ValueError, match="nothing to save"):
        watcher.save(tmp_path / "run.gif")
    with pytest.raises(ValueError, match="4 columns but the number of classes is 3"):
        watcher(1, network(outputs=4))
    watcher(5, network())
    with pytest.raises(ValueError, match="follows one run"):
        watcher(1, network())
    with pytest.raises(ValueError, match=r"must end in \.gif or \.html"):
        watcher.save(tmp_path / "run.gif", tmp_path / "run.mp4")
    assert not list(tmp_path.iterdir())


LIVE_RUN = """
import refnet
from matplotlib import pyplot

x, labels = refnet.load_glass()
watcher = refnet.Watcher(x, labels, live=True, backend="numpy")

def close_after_two(epoch, net):
    if epoch == 3:
        print(pyplot.gcf().texts[-1].get_text())
        pyplot.close()
    return watcher(epoch, net)

net = refnet.mlp([9, 6], "sigmoid", seed=0)
print(len(refnet.train(net, x, watcher.y, callback=close_after_two, backend="numpy").loss))
"""


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs a virtual display")
def test_the_window_follows_the_run_and_closing_it_stops_the_run(monkeypatch):
    pytest.importorskip("tkinter")
    monkeypatch.setenv("MPLBACKEND", "TkAgg")
    command = ["xvfb-run", "--auto-servernum", sys.executable, "-c", LIVE_RUN]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["epoch 2", "3"]
