"""Table 5.4 of the nAI paper: seven bells on MNIST, each with its barycentric plot."""

import math
from concurrent.futures import Executor
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import PAPER_BELLS
from refnet.data.mnist import Mnist, load_mnist
from refnet.nn.losses import softmax
from refnet.nn.network import Network
from refnet.plots.barycentric import plot_barycentric
from refnet.plots.experiments import plot_losses
from refnet.plots.style import new_figure
from refnet.reporting import Block, Cell, Claim, Figure, Heading, Table, Text
from refnet.reproduce.formatting import mean_with_error, number, quoted
from refnet.reproduce.nai import mnist_training as training
from refnet.reproduce.nai import published
from refnet.reproduce.nai.evidence import LEVEL, assess_claim, group_error, other_bells, winner
from refnet.reproduce.nai.mnist_training import Classifier, as_inputs, macro_f1, train_classifier
from refnet.reproduce.part import PartReport, Settings, verdict
from refnet.reproduce.protocols import PROTOCOLS
from refnet.study.executors import progress_bar

NEAR = 0.007  # an accuracy this close to the paper's counts as reproducing it
SIGMA = 0.35

Runs = dict[str, list[Classifier]]  # by protocol, in the order of the paper's bells


def load_digits(folder: Path | None) -> Mnist:
    """MNIST, or a set like it with at most ten classes."""
    data = load_mnist(folder)
    if (highest := max(data.train_labels.max(), data.test_labels.max())) >= training.CLASSES:
        raise ValueError(f"{folder} has the label {highest}, but the classes must be 0 to 9")
    return data


def run(settings: Settings, executor: Executor | None) -> PartReport:
    """Train the models one after another, since each of them uses every core."""
    data, dtype = load_digits(settings.mnist), settings.dtype or "float32"
    labels = data.test_labels
    runs = _train_all(data, dtype, settings)
    last = settings.protocols[-1]
    blocks: list[Block] = [
        Text(
            f"A hidden layer of {training.UNITS:,} bells with trained θ learns "
            f"{len(data.train_labels):,} images in {training.EPOCHS} epochs of Adam, and is tested "
            f"on {len(labels):,} others. θ starts at "
            + " and at ".join(f"{PROTOCOLS[p].theta:g} under the {p} protocol" for p in runs)
            + ". MNIST is by LeCun, Cortes and Burges (CC BY-SA 3.0)."
        ),
        _table_5_4(runs, labels),
        _loss_figure(runs),
        Heading("The paper's claims"),
        *(claim for name in runs for claim in _claims(_mistakes(runs[name], labels), name)),
        Heading(f"Barycentric plots of the test images, {last} protocol"),
        _barycentric_figure(runs[last], labels),
    ]
    results = {
        "dtype": dtype,
        "train_images": len(data.train_labels),
        "test_images": len(labels),
        "units": training.UNITS,
        "weight_sd": training.WEIGHT_SD,
        "batch_size": training.BATCH_SIZE,
        "epochs": training.EPOCHS,
        "learning_rate": training.LEARNING_RATE,
        "theta_update": training.THETA_UPDATE,
        "published": {"accuracy": published.MNIST_ACCURACY, "f1": published.MNIST_F1},
        "models": [
            _record(name, bell, model, labels)
            for name in runs
            for bell, model in zip(PAPER_BELLS, runs[name], strict=True)
        ],
    }
    return PartReport("MNIST", blocks, results)


def _train_all(data: Mnist, dtype: str, settings: Settings) -> Runs:
    x, test_x = as_inputs(data.train_images, dtype), as_inputs(data.test_images, dtype)
    runs: Runs = {name: [] for name in settings.protocols}
    with progress_bar(len(runs) * len(PAPER_BELLS) * training.EPOCHS, "mnist", "epoch") as bar:

        def advance(epochs_done: int, net: Network) -> None:
            bar.update()

        for name, bell in product(runs, PAPER_BELLS):
            bar.set_postfix_str(f"{name}, {bell}", refresh=False)
            model = train_classifier(
                bell, PROTOCOLS[name].theta, x, data.train_labels, test_x,
                seed=settings.seed, backend=settings.backend, callback=advance,
            )  # fmt: skip
            runs[name].append(model)
    return runs


def _mistakes(models: list[Classifier], labels: Array) -> Array:
    """For each model and test image, 1 if wrong and 0 if right; NaN for a diverged model."""
    diverged = np.full(len(labels), np.nan)
    wrong = [diverged if m.logits is None else m.logits.argmax(axis=1) != labels for m in models]
    return np.array(wrong, dtype=float)


def _f1(model: Classifier, labels: Array) -> float:
    return math.nan if model.logits is None else macro_f1(labels, model.logits.argmax(axis=1))


def _table_5_4(runs: Runs, labels: Array) -> Table:
    header = ["bell", "paper: accuracy", "F1"]
    rows: list[list[str | Cell]] = [
        [bell, quoted(published.MNIST_ACCURACY[b]), quoted(published.MNIST_F1[b])]
        for b, bell in enumerate(PAPER_BELLS)
    ]
    for name, models in runs.items():
        header += [f"{name}: accuracy", "F1"]
        mistakes = _mistakes(models, labels)
        best = winner(mistakes)
        for b, model in enumerate(models):
            accuracy = Cell(mean_with_error(1 - mistakes[b], 4), "winner" if b == best else "plain")
            if model.diverged_at:
                accuracy = Cell(f"diverged at epoch {model.diverged_at}")
            rows[b] += [accuracy, number(_f1(model, labels))]
    note = (
        "± is the standard error over the test images. A bell is marked as the winner only if it "
        f"beats each of the others image by image, at the {LEVEL:.0%} level with Holm's "
        "correction. Each bell is trained once, so neither figure covers the variation by seed."
    )
    return Table("Table 5.4. Test accuracy and macro F1", header, rows, note, main=True)


def _claims(mistakes: Array, protocol: str) -> list[Claim]:
    gaps = np.abs(1 - mistakes.mean(axis=1) - published.MNIST_ACCURACY)
    weak = ["b-relu", "b-repu", "b-elu"]
    hinges = np.delete(mistakes, PAPER_BELLS.index("b-tanh"), axis=0)
    tanh = np.broadcast_to(group_error(mistakes, ["b-tanh"]), hinges.shape)
    weak_errors = mistakes[[PAPER_BELLS.index(bell) for bell in weak]]
    rest = np.broadcast_to(group_error(mistakes, other_bells(weak)), weak_errors.shape)
    return [
        Claim(
            f"The accuracies are those of Table 5.4 ({protocol}).",
            verdict(*(gaps <= NEAR)),
            f"{np.sum(gaps <= NEAR)} of {len(gaps)} are within {NEAR}; the largest gap is "
            f"{number(gaps.max())}.",
        ),
        Claim(f"Tanh classifies better than each hinge ({protocol}).", *assess_claim(tanh, hinges)),
        Claim(
            f"ReLU, RePU and ELU each trail the rest ({protocol}).",
            *assess_claim(rest, weak_errors),
        ),
    ]


def _loss_figure(runs: Runs) -> Figure:
    figure, axes = new_figure(1, len(runs), size=(3 + 3.5 * len(runs), 3.6), sharey=True)
    for ax, (name, models) in zip(axes, runs.items(), strict=True):
        losses = {bell: model.loss for bell, model in zip(PAPER_BELLS, models, strict=True)}
        plot_losses(ax, losses).set_title(name)
    axes[0].set_ylabel("cross-entropy")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return Figure.of("mnist-loss", "The training loss in each epoch.", figure)


def _barycentric_figure(models: list[Classifier], labels: Array) -> Figure:
    figure, axes = new_figure(4, 2, size=(10, 20), gridspec_kw={"hspace": 0.06})
    for ax in axes:
        ax.set_axis_off()
    for ax, bell, model in zip(axes, PAPER_BELLS, models, strict=False):
        if model.logits is None:
            ax.set_title(f"{bell}: diverged at epoch {model.diverged_at}")
            continue
        plot_barycentric(
            ax, softmax(model.logits), labels, sigma=SIGMA,
            classes=range(training.CLASSES), legend=bell == PAPER_BELLS[-1],
        )  # fmt: skip
        mistakes = np.sum(model.logits.argmax(axis=1) != labels)
        ax.set_title(f"{bell}: {mistakes:,} mistakes", pad=14)
    caption = (
        f"Barycentric plots of the predicted probabilities, with σ = {SIGMA}. A dot lies toward "
        "the corners of the classes that the network gives weight to, so a line of dots joins two "
        "classes that it confuses."
    )
    return Figure.of("mnist-barycentric", caption, figure)


def _record(protocol: str, bell: str, model: Classifier, labels: Array) -> dict[str, Any]:
    return {
        "protocol": protocol,
        "bell": bell,
        "initial_theta": PROTOCOLS[protocol].theta,
        "accuracy": 1 - _mistakes([model], labels).mean(),
        "f1": _f1(model, labels),
        "loss": model.loss,
        "diverged_at": model.diverged_at,
    }
