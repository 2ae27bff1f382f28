"""The barycentric figures, the tables of transfer-functions.md, and the README's picture."""

import io
import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import refnet
from refnet.cli import main
from refnet.data.glass import GLASS_TYPES
from refnet.data.mnist import load_mnist
from refnet.nn.losses import softmax
from refnet.plots.activations import plot_activations
from refnet.plots.style import new_figure, render
from refnet.reporting import Figure, Table
from refnet.reproduce.barycentric import transfer
from refnet.reproduce.barycentric.transfer_figures import draw_glass
from refnet.reproduce.barycentric.transfer_network import EPOCHS
from refnet.reproduce.barycentric.transfer_runs import LOGEXP, Task, train_on_glass
from refnet.reproduce.part import Settings

from ._blocks import replace_block, table

# For each bell of the overview: the x that its label points at, and where the label stands.
LABEL_PLACES = ((0.15, (1.2, 0.9)), (0.6, (1.7, 0.64)), (1.3, (2.4, 0.36)), (-2.2, (-4.2, 0.16)))


def generate(docs: Path) -> None:
    page, figures = docs / "transfer-functions.md", docs / "figures"
    blocks = transfer.run(Settings(), None).blocks
    tables = [block for block in blocks if isinstance(block, Table)]
    for name, found in zip(("scores", "jumping", "errors", "times"), tables, strict=True):
        replace_block(page, name, f"{table(found.header, found.rows)}\n\n{found.note}")
    pictures = {block.name: block for block in blocks if isinstance(block, Figure)}
    for name in ("scalings", "jumping"):
        save_picture(pictures[f"transfer-{name}"], figures / f"barycentric-{name}.png")
    save_picture(both_halves(), figures / "barycentric-held-out.png")

    overview().save(figures / "overview.png", optimize=True)
    with tempfile.TemporaryDirectory() as folder:
        film = Path(folder, "glass.gif")
        main(["watch", "--epochs", "300", "--every", "20", "--out", str(film)])
        with Image.open(film) as frames:
            frames.seek(8)
            frames.convert("RGB").save(figures / "barycentric-watch.png", optimize=True)
    if data := os.environ.get("REFNET_TEST_DATA"):
        save_picture(digits(Path(data, "mnist")), figures / "barycentric-mnist.png")
    else:
        print("REFNET_TEST_DATA is not set, so the MNIST figure stays as it is")


def save_picture(figure: Figure, path: Path) -> None:
    """This palette keeps the colours of small marks, which a median cut would merge."""
    picture = Image.open(io.BytesIO(figure.image)).convert("RGB")
    picture = picture.quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=1)
    colors = np.reshape(picture.getpalette(), (-1, 3)).astype(np.uint8)
    colors[picture.getpixel((0, 0))] = 255  # averaging has greyed the white ground
    picture.putpalette(colors.tobytes())
    picture.save(path, optimize=True)


def overview() -> Image.Image:
    drawing, (left, right) = new_figure(1, 2, size=(12.4, 5.7), width_ratios=(1, 1.05))
    bells = {name: refnet.activation(name) for name in ("b-relu", "b-gelu", "b-silu", "b-tanh")}
    plot_activations(left, bells, interval=(-5, 5))
    for line in left.lines:
        left.fill_between(*line.get_data(), color=line.get_color(), alpha=0.07, linewidth=0)
        line.set(linestyle="-", linewidth=2.4)
    for line, (x, place) in zip(left.lines, LABEL_PLACES, strict=True):
        on_curve = (x, np.interp(x, *line.get_data()))
        pointer = {"arrowstyle": "-", "color": line.get_color()}
        left.annotate(line.get_label(), on_curve, place, arrowprops=pointer, fontsize=12)
    run = train_on_glass(Task(LOGEXP, 0, EPOCHS, Settings()))
    draw_glass(right, run, "", hulls=True)
    left.set_title("Shifted copies of an activation make a bell", fontsize=14)
    unseen = [train_on_glass(Task(LOGEXP, k, EPOCHS, Settings(), hold_out=True)) for k in range(10)]
    right.set_title(
        f"What a classifier confuses, on its training rows ({run.training.accuracy:.0%} right)\n"
        f"On held-out rows, such networks get {np.mean([r.held_out.accuracy for r in unseen]):.0%}",
        fontsize=14,
    )
    return Image.open(io.BytesIO(render(drawing, dpi=98))).convert("RGB")


def both_halves() -> Figure:
    """The network of barycentric.md, on the rows that it learnt and on the others."""
    x, labels = refnet.load_glass()
    x = (x - x[::2].mean(axis=0)) / x[::2].std(axis=0)
    numbers, classes = np.unique(labels, return_inverse=True)[1], list(GLASS_TYPES.values())
    net = refnet.mlp([9, 10, 6], "tanh", seed=0)
    settings = {"loss": "cross-entropy", "optimizer": refnet.Adam(0.01), "backend": "numpy"}
    refnet.train(net, x[::2], numbers[::2], epochs=300, **settings)
    drawing, axes = new_figure(1, 2, size=(11.8, 5.8))
    for first, (ax, name) in enumerate(zip(axes, ("training", "held-out"), strict=True)):
        outputs, true = softmax(net(x[first::2])), numbers[first::2]
        refnet.plot_barycentric(ax, outputs, np.take(classes, true), classes=classes)
        ax.set_title(f"{name} samples: {np.mean(outputs.argmax(axis=1) == true):.0%} right")
    return Figure.of("held-out", "", drawing)


def digits(folder: Path) -> Figure:
    data = load_mnist(folder)
    x, test_x = (images.reshape(-1, 784) / 255 for images in (data.train_images, data.test_images))
    net = refnet.mlp([784, 256, 10], "b-gelu", seed=0, dtype="float32")
    refnet.train(net, x, data.train_labels, loss="cross-entropy", epochs=5, batch_size=128, seed=0)
    drawing, (ax,) = new_figure(size=(7, 7))
    outputs = softmax(refnet.predict(net, test_x))
    refnet.plot_barycentric(ax, outputs, data.test_labels)
    return Figure.of("mnist", "", drawing)
