"""The ways to find a network's parameters. Each is one function and one entry in `SOLVERS`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from refnet._support.notices import notice
from refnet.approximation.scattered import solve_grid
from refnet.model.designs import HIDDEN, Design
from refnet.model.fitted import AnyNetwork
from refnet.model.restarts import checked_run
from refnet.model.rows import Dataset
from refnet.model.tuning import HOLDOUT, Schedule, tune

GRID_NODES = 700  # about so many in all, unless the caller says how many on each axis
IF_A_QUANTITY = ": use Adam, or if the target is a quantity, give the task as regression"

# The network, and a record for `Model.training`. Its "how" completes "Fitted a network by …".
Solution: TypeAlias = tuple[AnyNetwork, dict[str, Any]]


@dataclass(frozen=True)
class Solver:
    """A function of (design, standardised data, schedule, seed), and its defaults.

    Attributes:
        architecture, activation, bell: for a caller who names none; `bell` where one is needed.
        hidden: the layers for a caller who gives none, or None for an average of networks.
        exact: whether it aims at many digits, and so wants its inputs only standardised.
    """

    solve: Callable[[Design, Dataset, Schedule, int], Solution]
    architecture: str = "mlp"
    activation: str = "gelu"
    bell: str = "b-tanh"
    hidden: Callable[[Dataset], tuple[int, ...]] | None = None
    exact: bool = False


def adam(design: Design, data: Dataset, schedule: Schedule, seed: int) -> Solution:
    net, search = tune(design, data, schedule, seed)
    return net, search.record()


def least_squares(design: Design, data: Dataset, schedule: Schedule, seed: int) -> Solution:
    if data.classes:
        raise ValueError(f"Levenberg-Marquardt fits a regression, not classes{IF_A_QUANTITY}")
    _say_unused(schedule, "levenberg-marquardt", "learning_rates", "batch_size")
    steps = schedule.epochs if "epochs" in schedule.given else None
    net, solved = checked_run(design, data, steps, schedule.holdout, _dtype(schedule), seed)
    how = f"{solved.steps:,} steps of Levenberg-Marquardt"
    return net, _record(how, solved.steps, solved.stopped, solved.ridge)


def projection(design: Design, data: Dataset, schedule: Schedule, seed: int) -> Solution:
    if (design.architecture, data.task) != ("qbnn", "regression"):
        raise ValueError(
            "the projection solver fits a qbnn regression, "
            f"not this {design.architecture} {data.task}" + IF_A_QUANTITY * bool(data.classes)
        )
    if obstacle := design.obstacle(inputs=1):  # each axis is a QBNN of one input
        raise ValueError(obstacle)
    if others := [name for name in design.train if name != "theta"]:
        raise ValueError(f"the projection solver moves θ and the nodes, but not {others[0]}")
    _say_unused(schedule, "projection", "learning_rates", "epochs", "batch_size")
    if schedule.holdout not in (0, HOLDOUT):
        notice("the projection solver needs no held-out rows, so holdout has no effect")
    shape = _grid_shape(data, design.hidden[0])
    fit, steps, stopped = solve_grid(
        data.x, data.y, shape, design.activation, sample_weight=data.weights, dtype=_dtype(schedule)
    )
    net = fit.network()
    record = _record("variable projection", steps, stopped, fit.ridge)
    return net.as_network() if len(shape) == 1 else net, record


def _grid_shape(data: Dataset, nodes: int) -> list[int]:
    """Beside other inputs, a flag or a constant needs only a node for each of its values."""
    values = [len(np.unique(column)) for column in data.x.T]
    return [count if count <= 2 and len(values) > 1 else nodes for count in values]


def _nodes_on_each_axis(data: Dataset) -> tuple[int, ...]:
    axes = max(sum(count > 2 for count in _grid_shape(data, 3)), 1)
    return (HIDDEN if axes == 1 else max(round(GRID_NODES ** (1 / axes)), 2),)


def _dtype(schedule: Schedule) -> str:
    return schedule.dtype if "dtype" in schedule.given else "float64"


def _say_unused(schedule: Schedule, solver: str, *settings: str) -> None:
    for name in settings:
        if name in schedule.given:
            notice(f"{name} is a setting of Adam, and has no effect on the {solver} solver")


def _record(how: str, steps: int, stopped: str, ridge: float) -> dict[str, Any]:
    sentence = f"It stopped because {stopped}."
    return {"how": how, "steps": steps, "stopped": sentence, "ridge": float(ridge)}


SOLVERS = {
    "adam": Solver(adam),
    "levenberg-marquardt": Solver(
        least_squares, activation="tanh", hidden=lambda data: (HIDDEN,), exact=True
    ),
    "projection": Solver(projection, "qbnn", bell="b-gelu", hidden=_nodes_on_each_axis, exact=True),
}
