"""Where the time of `train` goes. Each kind of call in a plan is timed with the others left out."""

import math
import timeit
from functools import partial

import numpy as np

import refnet
from refnet.kernels import trainers
from refnet.kernels.trainers.plan import BLOCK
from refnet.nn.descent import Recipe, Samples
from refnet.nn.losses import as_loss
from scripts.benchmarks.results import duration
from scripts.benchmarks.work import one_model, table_epochs
from scripts.manual_parts._blocks import table

KINDS = "products", "activations", "output layer", "optimiser", "finding rows"

# Layer sizes, the activation and the batch size.
NETWORKS = [
    ((8, 16, 1), "relu", 32),
    ((11, 32, 32, 1), "gelu", 128),
    ((11, 64, 64, 1), "gelu", 128),
    ((100, 128, 128, 10), "relu", 256),
]
BELLS = "b-relu", "b-mish"


def _kind(call, phase, layers):
    """Phases 0 and 1 gather a block, each layer's forward pass follows, and then the loss."""
    if call.when != BLOCK:
        return "optimiser"
    if phase in (layers + 1, layers + 2):
        return "output layer"
    if call.routine.name == "_loop_code":
        return "activations"
    return "products" if phase > 1 else "finding rows"


def _least_seconds(run):
    run()
    return min(timeit.repeat(run, number=1, repeat=7))


def _seconds_by_kind(trainer, rates, rng):
    plan, layers = trainer.plan, len(trainer.blueprint.layers)
    calls = [
        (_kind(call, number, layers), call)
        for number, phase in enumerate(plan.phases)
        for task in phase
        for call in task
    ]

    def seconds(wanted):
        plan.phases = [[[call for kind, call in calls if kind == wanted]]]
        plan.assemble()
        return _least_seconds(partial(plan.run, rates, rng))

    empty = seconds(None)
    return np.maximum([seconds(kind) - empty for kind in KINDS], 0)


def _row(net, x, y, loss, batch_size, epochs):
    optimizer, batches = refnet.Adam(0.001), math.ceil(len(x) / batch_size)
    settings = {"loss": loss, "optimizer": optimizer, "batch_size": batch_size, "seed": 0}
    total = _least_seconds(lambda: refnet.train(net.copy(), x, y, epochs=epochs, **settings))
    around = _least_seconds(lambda: refnet.train(net.copy(), x, y, epochs=0, **settings))

    samples = Samples(*net.checked_data(x, y, loss))
    trainer = trainers.trainer(net.copy(), samples, Recipe(as_loss(loss), optimizer, batch_size))
    rng = np.random.default_rng(0) if batches > 1 else None
    parts = _seconds_by_kind(trainer, np.ones((epochs, batches)), rng)
    shares = np.array([*parts, around]) / (parts.sum() + around)
    label = f"{'-'.join(map(str, net.sizes))}, `{net.activations[0].name}`"
    return [label, duration(total), *(f"{share:.0%}" if share >= 0.005 else "" for share in shares)]


def profile(options):
    """The shares of a run's time in float32"""
    rows = []
    for sizes, activation, batch_size in NETWORKS:
        work = table_epochs(sizes, activation, batch_size, "float32")
        rows.append(_row(work.nets[0], work.x, work.y, work.loss, batch_size, work.epochs))
    for bell in BELLS:
        (work,) = one_model(bell, "float32")
        x, y = work.x[0], work.y[0]
        rows.append(_row(work.nets[0], x, y, "mse", len(x), work.epochs))
    return table(("network", "time", *KINDS, "Python"), rows)
