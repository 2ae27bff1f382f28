"""From a table to a fitted model in one call."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from refnet import activations as registry
from refnet._support.arrays import Seed, choice
from refnet._support.notices import notice
from refnet.activations import Activation
from refnet.model.dataset import ClassWeight, make_dataset
from refnet.model.designs import Design, default_design, layer_sizes
from refnet.model.fitted import Model
from refnet.model.frames import TableLike
from refnet.model.preparation import prepare
from refnet.model.solvers import SOLVERS
from refnet.model.tuning import HOLDOUT, Schedule


def fit(
    x: TableLike,
    y: ArrayLike,
    activation: str | Activation | None = None,
    *,
    task: str | None = None,
    architecture: str | None = None,
    hidden: int | Sequence[int] | None = None,
    train: Iterable[str] = (),
    solver: str = "adam",
    learning_rates: float | Sequence[float] | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    holdout: float = HOLDOUT,
    inputs: Sequence[str] | None = None,
    target: str | None = None,
    categories: Iterable[str | int] | None = None,
    sample_weight: ArrayLike | None = None,
    class_weight: ClassWeight = None,
    groups: ArrayLike | None = None,
    seed: Seed = 0,
    dtype: DTypeLike | None = None,
    backend: str = "auto",
    notify: Callable[[str], object] = notice,
) -> Model:
    """Fit a network to a table, with its categories, gaps and outliers.

    Args:
        x: an array of (rows, inputs), a data frame, or a dict of columns.
        y: a number or a class label for each row. A row without one is left out.
        activation: by default the solver's own choice.
        task: "regression" or "classification"; by default it is inferred from `y`.
        architecture: "mlp", "fixed-theta" or "qbnn"; by default the solver's own.
        hidden: the units of the hidden layer, or of each of several. By default they grow with
            the rows, and Adam averages several networks.
        train: parameters of the activation to train, one for each unit, such as ["beta"].
        solver: "adam"; "levenberg-marquardt", whose steps count as epochs; or "projection", for
            which `hidden` is the nodes on each axis.
        learning_rates, epochs, batch_size: Adam tries each rate, for at most so many epochs, in
            steps of at most so many rows. By default they suit the size of the table.
        holdout: the share of rows on which a run is judged; 0 for data without noise.
        inputs: which named columns to use, or names for columns that have none.
        target: a name for `y`.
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
    method = SOLVERS[choice(solver, SOLVERS, "solver")]
    data = make_dataset(
        x,
        y,
        task,
        inputs,
        target,
        categories=categories,
        sample_weight=sample_weight,
        class_weight=class_weight,
        groups=groups,
    )
    for text in data.notices:
        notify(text)
    rows, data = len(data), data.merged()
    schedule = Schedule.checked(
        len(data), learning_rates, epochs, batch_size, holdout, dtype, backend
    )
    architecture = method.architecture if architecture is None else architecture
    if activation is None:
        activation = method.activation if architecture == "mlp" else method.bell
    prepared = prepare(data, method.exact)
    f, own = registry.activation(activation), (train,) if isinstance(train, str) else tuple(train)
    if hidden is not None:
        design = Design(f, architecture, layer_sizes(hidden, data), own)
    elif method.hidden:
        design = Design(f, architecture, method.hidden(prepared.data), own)
    else:
        design = default_design(f, architecture, own, data)
    run_seed = int(np.random.default_rng(seed).integers(2**63))
    net, record = method.solve(design, prepared.data, schedule, run_seed)
    about = {"rows": rows, "architecture": architecture, "solver": solver}
    return prepared.model(net, about | record | {"notices": list(data.notices)})
