"""From a table to a fitted model in one call."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from refnet import activations as registry
from refnet._support.arrays import Array, Seed, choice
from refnet._support.notices import notice
from refnet.activations import Activation
from refnet.building import Init
from refnet.model.assessment import assessed
from refnet.model.dataset import ClassWeight, make_dataset
from refnet.model.designs import layer_sizes
from refnet.model.fitted import Model
from refnet.model.frames import TableLike
from refnet.model.holdout import HOLDOUT
from refnet.model.objective import other_loss, task_of
from refnet.model.rows import Dataset
from refnet.model.schedule import Schedule
from refnet.model.selection import Request
from refnet.model.solvers import SOLVERS
from refnet.nn.losses import LossLike


class Fitted(NamedTuple):
    """A model, the rows that were held out of its fit in turn, and the outputs that they got."""

    model: Model
    held: Dataset
    outputs: Array


def fit(
    x: TableLike,
    y: ArrayLike,
    activation: str | Activation | None = None,
    *,
    task: str | None = None,
    architecture: str | None = None,
    hidden: int | Sequence[int] | None = None,
    train: Iterable[str] = (),
    init: Init = None,
    solver: str | None = None,
    loss: LossLike | None = None,
    learning_rates: float | Sequence[float] | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    holdout: float = HOLDOUT,
    inputs: Sequence[str] | None = None,
    target: str | Sequence[str] | None = None,
    categories: Iterable[str | int] | None = None,
    sample_weight: ArrayLike | None = None,
    class_weight: ClassWeight = None,
    groups: ArrayLike | None = None,
    seed: Seed = 0,
    dtype: DTypeLike | None = None,
    backend: str = "auto",
    notify: Callable[[str], object] = notice,
) -> Model:
    """Fit a network to a table, with its categories, gaps and outliers, and measure its error.

    Given nothing about the network or its training, it tries the solvers that suit the table, and
    keeps the one that does best on held-out rows. Given any such setting, the solver is Adam.

    Args:
        x: an array of (rows, inputs), a data frame, or a dict of columns.
        y: a number or a class label for each row, or several columns of numbers. A row without
            one is left out.
        activation: by default the solver's own choice.
        task: "regression" or "classification"; by default it is inferred from `y`.
        architecture: "mlp", "fixed-theta" or "qbnn"; by default the solver's own.
        hidden: the units of the hidden layer, or of each of several. By default they grow with
            the rows, and Adam averages several networks.
        train: parameters of the activation to train, one for each unit, such as ["beta"].
        init: the starting weights, as for `refnet.mlp`.
        solver: "adam"; "levenberg-marquardt", whose steps count as epochs; "projection", for
            which `hidden` is the nodes on each axis; or "gaussian-process", the most nodes in all.
        loss: what Adam minimises, as for `refnet.train` and in the target's own units. By default
            it is the squared error, or the cross-entropy.
        learning_rates, epochs, batch_size: Adam tries each rate, for at most so many epochs, in
            steps of at most so many rows. By default they suit the size of the table.
        holdout: the share of rows held out at a time, to choose settings and measure the error.
            With 0 the training loss decides, and the model has no estimate of its error.
        inputs: which named columns to use, or names for columns that have none.
        target: a name for `y`, or for each of its columns.
        categories: inputs to take for categories though they hold numbers, by name or place.
        sample_weight: a weight for each row.
        class_weight: a factor on the weights by label, or "balanced" for equal totals.
        groups: a label for each row. Rows with the same are held out together.
        seed: fixes every random choice.
        dtype: the type to train in, and of the network.
        backend: as for `refnet.train`.
        notify: is told of rows and columns left out, and of columns that give the target away.

    >>> x = np.linspace(0, 3, 50)
    >>> fit(x, x**2).predict([2.0]).round(1)
    array([4.])
    """
    data = make_dataset(
        x,
        y,
        task_of(loss, task),
        inputs,
        target,
        categories=categories,
        sample_weight=sample_weight,
        class_weight=class_weight,
        groups=groups,
    )
    for text in data.notices:
        notify(text)
    fitted = fit_dataset(
        data,
        activation,
        architecture=architecture,
        hidden=hidden,
        train=train,
        init=init,
        solver=solver,
        loss=loss,
        learning_rates=learning_rates,
        epochs=epochs,
        batch_size=batch_size,
        holdout=holdout,
        seed=seed,
        dtype=dtype,
        backend=backend,
    )
    return fitted.model


def fit_dataset(
    data: Dataset,
    activation: str | Activation | None,
    *,
    architecture: str | None,
    hidden: int | Sequence[int] | None,
    train: Iterable[str],
    init: Init,
    solver: str | None,
    loss: LossLike | None,
    learning_rates: float | Sequence[float] | None,
    epochs: int | None,
    batch_size: int | None,
    holdout: float,
    seed: Seed,
    dtype: DTypeLike | None,
    backend: str,
) -> Fitted:
    """`fit`, for rows that have been checked."""
    source = data.merged()
    layers = None if hidden is None else layer_sizes(hidden, source)
    training = (learning_rates, epochs, batch_size, holdout, dtype, backend)
    request = Request(
        source,
        Schedule.checked(len(source), *training, depth=len(layers) if layers else 1),
        int(np.random.default_rng(seed).integers(2**63)),
        None if activation is None else registry.activation(activation),
        architecture,
        layers,
        (train,) if isinstance(train, str) else tuple(train),
        init,
        other_loss(loss),
    )
    if solver == "gaussian-process" and activation is not None:
        raise ValueError("the bells of a Gaussian process are Gaussians, so leave out activation")
    best = request.best() if solver is None else request.by(choice(solver, SOLVERS, "solver"))
    model = assessed(best, source, request.loss)
    record = {"rows": len(data), **model.training, "notices": list(data.notices)}
    if "stall" in record:
        notice(record["stall"])
    if loss is not None:
        record["loss"] = str(loss)
    rows = best.held_out.rows if best.held_out.parts else np.arange(0)
    return Fitted(replace(model, training=record), source.take(rows), best.predictions[rows])
