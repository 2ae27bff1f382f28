"""The work in refnet, through the calls that its users make."""

import numpy as np

import refnet
from refnet.reproduce.nai import sweep
from scripts.benchmarks.work import PROTOCOL


def prepare_models(groups, variant):
    first = groups[0]
    for models in groups:
        _train(models, 0, epochs=1)  # compiles, or loads the cache
    if first.problems:
        bell = first.nets[0].activations[0].name
        return lambda: sweep.score_models(first.problems, PROTOCOL, [bell])[..., 0].ravel()
    tasks = [(models, i, models.epochs) for models in groups for i in range(len(models.nets))]
    return lambda: np.array([_train(*task) for task in tasks])


def _train(models, i, epochs):
    """Return the loss of the last epoch."""
    history = refnet.train(
        models.nets[i].copy(),
        models.x[i],
        models.y[i],
        optimizer=refnet.Adam(models.learning_rate),
        epochs=epochs,
        theta_update="direct",
        backend="numba",
    )
    return history.loss[-1]


def prepare_epochs(work, variant):
    def epochs(seed, samples=None):
        history = refnet.train(
            work.nets[seed].copy(),
            work.x[:samples],
            work.y[:samples],
            loss=work.loss,
            optimizer=refnet.Adam(work.learning_rate),
            epochs=work.epochs,
            batch_size=work.batch_size,
            theta_update="direct",
            backend="numba",
            seed=seed,
        )
        return history.loss[-1]

    epochs(0, 2 * work.batch_size)
    return lambda: [epochs(seed) for seed in range(len(work.nets))]
