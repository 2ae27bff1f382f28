"""From arrays to a fitted model in one call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from refnet import activations as registry
from refnet._support.arrays import Seed, choice
from refnet.activations import Activation
from refnet.approximation.projection import solve_qbnn
from refnet.model.dataset import make_dataset
from refnet.model.designs import HIDDEN, Design, layer_sizes
from refnet.model.fitted import Model
from refnet.model.scaling import standardized
from refnet.model.tuning import BATCH_SIZE, HOLDOUT, LEARNING_RATES, Schedule, tune

SOLVERS = ("adam", "projection")


def fit(
    x: ArrayLike,
    y: ArrayLike,
    activation: str | Activation | None = None,
    *,
    task: str | None = None,
    architecture: str | None = None,
    hidden: int | Sequence[int] = HIDDEN,
    solver: str = "adam",
    learning_rates: float | Sequence[float] = LEARNING_RATES,
    epochs: int | None = None,
    batch_size: int = BATCH_SIZE,
    holdout: float = HOLDOUT,
    inputs: Sequence[str] | None = None,
    target: str | None = None,
    seed: Seed = 0,
    dtype: DTypeLike = "float64",
    backend: str = "auto",
) -> Model:
    """Scale the columns and train a network, just as `refnet.compare` does on each fold.

    Args:
        x, y: (rows, inputs), and a number or a class label for each row.
        activation: by default "gelu", or "b-tanh" where the architecture needs a bell.
        task: "regression" or "classification"; by default it is inferred from `y`.
        architecture: "mlp", "fixed-theta" or "qbnn". By default "mlp", unless the solver is
            "projection".
        hidden: the units of the hidden layer, or of each of several.
        solver: "adam", or "projection" for a QBNN regression by variable projection, which
            needs none of the next four.
        learning_rates: Adam tries each.
        epochs: the most to train for; by default as many as take about 2,000 steps.
        holdout: the share of rows that picks the rate and when to stop, before a last run on
            every row. With 0, the training loss picks them.
        inputs, target: names for the columns.
    """
    data = make_dataset(x, y, task, inputs, target)
    by_projection = choice(solver, SOLVERS, "solver") == "projection"
    if architecture is None:
        architecture = "qbnn" if by_projection else "mlp"
    if activation is None:
        activation = "gelu" if architecture == "mlp" else "b-tanh"
    design = Design(registry.activation(activation), architecture, layer_sizes(hidden))
    if obstacle := design.obstacle(len(data.inputs)):
        raise ValueError(obstacle)
    if by_projection and (architecture, data.task) != ("qbnn", "regression"):
        raise ValueError(
            f"the projection solver fits a qbnn regression, not this {architecture} {data.task}"
        )
    schedule = Schedule.checked(
        len(data), learning_rates, epochs, batch_size, holdout, dtype, backend
    )
    run_seed = int(np.random.default_rng(seed).integers(2**63))
    scaled, x_scaling, y_scaling = standardized(data)
    net = design.build(scaled, run_seed, schedule.dtype)
    training: dict[str, Any] = {"rows": len(data), "architecture": architecture, "solver": solver}
    if by_projection:
        solve_qbnn(net, scaled.x, scaled.y)
    else:
        net, search = tune(net, scaled, schedule, run_seed)
        training["learning_rate"] = search.chosen.rate
        training["epochs"] = search.chosen.epochs
        training["diverged_runs"] = search.diverged
    return Model(net, data.inputs, data.target, x_scaling, y_scaling, data.classes, training)
