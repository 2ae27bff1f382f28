"""The ways to find a network's parameters. Each is one function and one entry in `SOLVERS`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet._support.limits import within_limit
from refnet._support.notices import notice
from refnet.approximation.gaussian_process import as_network
from refnet.approximation.grid_fit import solve_grid
from refnet.model.designs import HIDDEN, Design, default_layers
from refnet.model.detail import Detail
from refnet.model.fitted import AnyNetwork
from refnet.model.gaussian_process import default_nodes, fit_target
from refnet.model.holdout import MOST_PARTS, HeldOut, first_parts, parts_of
from refnet.model.restarts import checked_run
from refnet.model.rows import Dataset
from refnet.model.schedule import Schedule
from refnet.model.tuning import tune

GRID_NODES = 700  # about so many in all, unless the caller says how many on each axis
MOST_GRID_AXES = 4  # with more, that leaves too few on each
FEWEST_HELD_OUT = 30  # rows, for the solvers that take a whole fit to hold out each part
MOST_FEATURES = 1000  # of a Gaussian process


class Solved(NamedTuple):
    """The `record` is for `Model.training`. Its "how" completes "Fitted a network by …"."""

    network: AnyNetwork
    record: dict[str, Any]
    held_out: HeldOut


@dataclass(frozen=True)
class Solver:
    """A function of (design, standardised data, schedule, seed), and its defaults.

    Attributes:
        sized: completes a design that has no layers, to suit the data and the design's detail.
        architecture, activation, bell: for a caller who names none; `bell` where one is needed.
        exact: whether it aims at many digits, and so wants its inputs only standardised.
    """

    solve: Callable[[Design, Dataset, Schedule, int], Solved]
    sized: Callable[[Design, Dataset], Design]
    architecture: str = "mlp"
    activation: str = "gelu"
    bell: str = "b-tanh"
    exact: bool = False


def adam(design: Design, data: Dataset, schedule: Schedule, seed: int) -> Solved:
    net, search = tune(design, data, schedule, seed, traced=False)
    return Solved(net, search.record(), search.held_out)


def least_squares(design: Design, data: Dataset, schedule: Schedule, seed: int) -> Solved:
    _check_squares("Levenberg-Marquardt fits a regression", design, data)
    _say_unused(schedule, "levenberg-marquardt", "learning_rates", "batch_size")
    steps = schedule.epochs if "epochs" in schedule.given else None
    parts = first_parts(parts_of(data, schedule.holdout, seed), FEWEST_HELD_OUT)
    net, solved, outputs = checked_run(design, data, steps, parts, _dtype(schedule), seed)
    how = f"{solved.steps:,} steps of Levenberg-Marquardt"
    record = _record(how, solved.steps, solved.stopped, solved.ridge)
    return Solved(net, record, _held_out(net, data, parts, outputs))


def projection(design: Design, data: Dataset, schedule: Schedule, seed: int) -> Solved:
    _check_squares("the projection solver fits a qbnn regression", design, data)
    if design.architecture != "qbnn":
        raise ValueError(
            f"the projection solver fits a qbnn regression, not a {design.architecture}"
        )
    if not design.hidden:
        notice(
            "no grid suits so many inputs or targets, so the nodes are scattered, with Gaussians"
        )
        return gaussian_process(design, data, schedule, seed)
    if data.outputs > 1:
        raise ValueError("a grid of bells has one output: leave out hidden, or fit each target")
    if obstacle := design.obstacle(inputs=1):  # each axis is a QBNN of one input
        raise ValueError(obstacle)
    if others := [name for name in design.train if name != "theta"]:
        raise ValueError(f"the projection solver moves θ and the nodes, but not {others[0]}")
    _say_unused(schedule, "projection", "learning_rates", "epochs", "batch_size")
    shape = _grid_shape(data, design.hidden[0])
    within_limit(len(shape), "axes", "the grid would have", "leave out hidden to scatter the nodes")
    within_limit(max(shape), "nodes", "an axis would have", "use fewer")

    def solve(rows: Dataset) -> tuple[AnyNetwork, dict[str, Any]]:
        settings: dict[str, Any] = {"sample_weight": rows.weights, "dtype": _dtype(schedule)}
        fit, steps, stopped = solve_grid(rows.x, rows.y, shape, design.activation, **settings)
        net = fit.network()
        record = _record("variable projection", steps, stopped, fit.ridge)
        return net.as_network() if len(shape) == 1 else net, record

    net, record = solve(data)
    parts = first_parts(parts_of(data, schedule.holdout, seed), FEWEST_HELD_OUT)
    outputs = [solve(data.without(part)[0])[0](data.x[part]) for part in parts]
    return Solved(net, record, _held_out(net, data, parts, outputs))


def gaussian_process(design: Design, data: Dataset, schedule: Schedule, seed: int) -> Solved:
    _check_squares("a Gaussian process fits a regression", design, data)
    _say_unused(schedule, "gaussian-process", "learning_rates", "epochs", "batch_size")
    if design.architecture != "qbnn" or len(design.hidden) > 1 or design.train:
        raise ValueError(
            "a Gaussian process is a qbnn with one layer of nodes, and nothing to train"
        )
    if len(data.inputs) > MOST_FEATURES:
        raise ValueError(f"a Gaussian process takes at most {MOST_FEATURES:,} features; use Adam")
    count = design.hidden[0] if design.hidden else default_nodes(len(data))
    within_limit(count, "nodes", "hidden asks for", "use fewer")
    within_limit(count * len(data), "cells", "the bells at every row make", "use Adam")
    parts, dtype = parts_of(data, schedule.holdout, seed)[:MOST_PARTS], _dtype(schedule)
    found = [
        fit_target(data, k, count, design.detail, parts, dtype, seed) for k in range(data.outputs)
    ]
    fits, outputs = [fit for fit, _ in found], np.column_stack([left_out for _, left_out in found])
    net = as_network(fits, dtype)
    outputs += net(data.x) - np.column_stack([fit(data.x) for fit in fits])  # its rounding
    held_out = (
        HeldOut.of(data, parts, [outputs[p] for p in parts]) if parts else HeldOut([], outputs)
    )
    record = {
        "how": "the evidence, as a Gaussian process",
        "network": f"QBNN of {sum(len(fit.nodes) for fit in fits):,} scattered Gaussian bells",
        "ridge": max(fit.ridge for fit in fits),
        "widths": [fit.widths.tolist() for fit in fits],
    }
    return Solved(net, record, held_out)


def _least_squares_layers(design: Design, data: Dataset) -> Design:
    """A step costs rows × parameters², which limits the units that detail may ask for."""
    most = np.sqrt(1e8 / data.y.size) / (len(data.inputs) + data.outputs + 2)
    units = int(min(design.detail.count, most)) if design.detail else 0
    return replace(design, hidden=(max(units, HIDDEN),))


def _grid_layers(design: Design, data: Dataset) -> Design:
    """The nodes on each axis, or none if a grid would be too large."""
    shape = _grid_shape(data, 3)
    axes = max(shape.count(3), 1)
    nodes = HIDDEN if axes == 1 else round(GRID_NODES ** (1 / axes))
    if design.detail:
        nodes = max(nodes, _nodes_for(design.detail, data, axes))
    size = np.prod(_grid_shape(data, nodes), dtype=float)
    if axes > MOST_GRID_AXES or size > 8 * GRID_NODES or size * len(data) > 1e8 or data.outputs > 1:
        return design
    return replace(design, hidden=(nodes,))


def _nodes_for(detail: Detail, data: Dataset, axes: int) -> int:
    wanted = np.max(np.ptp(data.x, axis=0) / detail.widths)
    return int(min(wanted, min(len(data) / 2, 2 * GRID_NODES) ** (1 / axes), 200))


def _grid_shape(data: Dataset, nodes: int) -> list[int]:
    """Beside other inputs, a flag or a constant needs only a node for each of its values."""
    values = [len(np.unique(column)) for column in data.x.T]
    return [count if count <= 2 and len(values) > 1 else nodes for count in values]


def _held_out(net: AnyNetwork, data: Dataset, parts: list[Array], outputs: list[Array]) -> HeldOut:
    return HeldOut.of(data, parts, outputs) if parts else HeldOut([], net(data.x))


def _check_squares(what: str, design: Design, data: Dataset) -> None:
    if data.classes:
        raise ValueError(
            f"{what}, not classes: use Adam, or if the target is a quantity, give the task as "
            "regression"
        )
    if design.loss:
        raise ValueError(f"{what} by least squares; for the loss {design.loss}, use Adam")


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
    "adam": Solver(adam, default_layers),
    "levenberg-marquardt": Solver(
        least_squares, _least_squares_layers, activation="tanh", exact=True
    ),
    "projection": Solver(projection, _grid_layers, "qbnn", bell="b-gelu", exact=True),
    "gaussian-process": Solver(
        gaussian_process, lambda design, data: design, "qbnn", bell="gaussian", exact=True
    ),
}
