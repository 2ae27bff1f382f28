"""The pieces of work that are timed. Every contestant starts from the same data and weights."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

import refnet
from refnet.data.mnist import load_mnist
from refnet.data.targets import FAMILIES, example_target
from refnet.reproduce.nai import sweep
from refnet.reproduce.protocols import PROTOCOLS

PROTOCOL = PROTOCOLS["inferred"]


@dataclass
class Models:
    """Networks of one shape, each with its own data, to be trained on the full batch with Adam.

    θ is updated directly, and arrays are (models, samples). The result is each model's loss in
    the last epoch; in the sweep, which has `problems`, it is the MSE after it, and the MSE on
    the test points is computed too.
    """

    nets: list
    x: np.ndarray
    y: np.ndarray
    learning_rate: float
    epochs: int
    problems: list | None = None

    def test_data(self):
        return _stack(self.problems, "test_x", "test_y") if self.problems else (None, None)

    def stacked(self):
        """The trained and the frozen parameters, each as (models, units) or (models, 1)."""
        first = self.nets[0]
        arrays = {n: np.stack([net.params[n].ravel() for net in self.nets]) for n in first.params}
        trained = {name: arrays.pop(name) for name in first.trained}
        return trained, arrays


def _stack(problems, *names):
    return [np.stack([getattr(p, name)[:, 0] for p in problems]) for name in names]


def _regression(problems, architecture, bell):
    nets = [sweep.initial_network(p, PROTOCOL, architecture, bell) for p in problems]
    return Models(nets, *_stack(problems, "x", "y"), sweep.LEARNING_RATE, sweep.EPOCHS)


def regression_sweep(bell, dtype, targets):
    """One bell's share of the paper's sweep: three architectures on every target."""
    problems = [sweep.make_problem(0, f, i, dtype) for f in FAMILIES for i in range(targets)]
    return [replace(_regression(problems, a, bell), problems=problems) for a in sweep.ARCHITECTURES]


def one_model(bell, dtype):
    """A 1-10-1 network with trained θ, on points in no order, as a user's would be."""
    problem = sweep.make_problem(0, FAMILIES[0], 0, dtype)
    order = np.random.default_rng(0).permutation(sweep.POINTS)
    problem = replace(problem, x=problem.x[order], y=problem.y[order])
    return [_regression([problem], "trained-theta", bell)]


def trained_q(bell, dtype):
    """The QBNN of the paper's section 4.4, with θ and q trained, from two starts."""
    nodes, _ = refnet.quadrature_rule("lobatto", 10)
    f = refnet.activation(bell, theta=0.1)
    nets = [refnet.qbnn(nodes, f, train_q=True, dtype=dtype) for _ in range(2)]
    for seed, net in enumerate(nets):
        net.params["W1"][...] = np.random.default_rng(seed).normal(0, 0.1, (10, 1))
    x = np.tile(np.linspace(-1, 1, 2000), (len(nets), 1))
    return [Models(nets, x.astype(dtype), example_target(x).astype(dtype), 0.01, 500)]


@dataclass
class Epochs:
    """Shuffled minibatches with Adam. Each network has a shuffle of its own, and its result is
    the mean loss of its last epoch's batches.
    """

    nets: list
    x: np.ndarray
    y: np.ndarray
    loss: str = "cross-entropy"
    batch_size: int = 128
    epochs: int = 1
    learning_rate = 0.001

    def orders(self):
        """For each network, the shuffles that `refnet.train` makes with its number as the seed."""
        orders = np.tile(np.arange(len(self.x)), (len(self.nets), self.epochs, 1))
        for seed, order in enumerate(orders):
            np.random.default_rng(seed).permuted(order, axis=1, out=order)
        return orders.reshape(len(self.nets), -1, self.batch_size)

    def flops(self):
        """Of the matrix products: forward, and for both gradients but that of the inputs."""
        weights = [a * b for a, b in pairwise(self.nets[0].sizes)]
        return 2 * len(self.nets) * self.epochs * len(self.x) * (3 * sum(weights) - weights[0])


def table_epochs(sizes, activation, batch_size, dtype, networks=1):
    """Twenty epochs on 4,096 rows: a regression if there is one output, else a classification."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4096, sizes[0])).astype(dtype)
    signal = np.sin(x @ rng.normal(0, sizes[0] ** -0.5, (sizes[0], sizes[-1]))).astype(dtype)
    y, loss = (signal, "mse") if sizes[-1] == 1 else (signal.argmax(axis=1), "cross-entropy")
    nets = [refnet.mlp(sizes, activation, seed=rng, dtype=dtype) for _ in range(networks)]
    return Epochs(nets, x, y, loss, batch_size, 20)


def mnist_epoch(bell, folder, dense):
    """The paper's 784-1024-10 network. Centring the pixels makes them dense."""
    data = load_mnist(folder)
    whole = len(data.train_images) // Epochs.batch_size * Epochs.batch_size  # `scan` needs that
    x = data.train_images[:whole].reshape(whole, -1).astype(np.float32)
    x /= 255
    if dense:
        x -= x.mean()
    net = refnet.mlp([784, 1024, 10], bell, dtype="float32")
    rng = np.random.default_rng(0)
    for name in "W0", "W1":
        net.params[name][...] = rng.normal(0, 0.01, net.params[name].shape)
    return Epochs([net], x, data.train_labels[:whole].astype(np.int64))
