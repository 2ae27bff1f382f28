"""The nAI paper's MNIST classifier: 784 pixels, 1,024 bells with trained θ, and ten logits."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import activation
from refnet.building import mlp
from refnet.nn.network import Network
from refnet.nn.optimizers import Adam
from refnet.training import DivergenceError, predict, train

UNITS = 1024
CLASSES = 10
WEIGHT_SD = 0.01
BATCH_SIZE = 128
EPOCHS = 10
LEARNING_RATE = 0.001
THETA_UPDATE = "direct"


@dataclass(frozen=True)
class Classifier:
    """The loss in each epoch and the logits of the test images; no logits if it diverged."""

    loss: Array
    logits: Array | None
    diverged_at: int | None = None


def as_inputs(images: Array, dtype: str) -> Array:
    """One row of pixels in [0, 1] for each image."""
    return np.asarray(np.divide(images.reshape(len(images), -1), 255, dtype=dtype))


def initial_network(bell: str, theta: float, x: Array, rng: np.random.Generator) -> Network:
    """Small normal weights and zero biases, in the dtype of the inputs x."""
    net = mlp([x.shape[1], UNITS, CLASSES], activation(bell, theta=theta), seed=0, dtype=x.dtype)
    for name in ("W0", "W1"):
        net.params[name][...] = rng.normal(0, WEIGHT_SD, net.params[name].shape)
    return net


def train_classifier(
    bell: str,
    theta: float,
    x: Array,
    labels: Array,
    test_x: Array,
    *,
    seed: int,
    backend: str,
    callback: Callable[[int, Network], bool | None] | None = None,
) -> Classifier:
    """Train one classifier. A seed gives every bell the same initial weights and batches."""
    rng = np.random.default_rng(seed)
    net = initial_network(bell, theta, x, rng)
    try:
        history = train(
            net,
            x,
            labels,
            loss="cross-entropy",
            optimizer=Adam(LEARNING_RATE),
            epochs=EPOCHS,
            batch_size=BATCH_SIZE,
            theta_update=THETA_UPDATE,
            backend=backend,
            seed=rng,
            callback=callback,
        )
    except DivergenceError as error:
        return Classifier(np.asarray(error.history.loss), None, error.epoch)
    return Classifier(np.asarray(history.loss), predict(net, test_x, backend))


def macro_f1(labels: Array, predicted: Array) -> float:
    """The mean over the classes that occur of 2·hits / (true members + predicted members)."""
    scores = [
        2
        * np.sum((labels == c) & (predicted == c))
        / (np.sum(labels == c) + np.sum(predicted == c))
        for c in np.union1d(labels, predicted)
    ]
    return float(np.mean(scores))
