"""The ways to find a network's parameters. Each is one function and one entry in `SOLVERS`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from refnet.approximation.projection import solve_qbnn
from refnet.model.designs import HIDDEN, Design
from refnet.model.rows import Dataset
from refnet.model.tuning import Schedule, tune
from refnet.nn.network import Network

# The network, and a record for `Model.training`. Its "how" completes "Fitted a network by …".
Solution: TypeAlias = tuple[Network, dict[str, Any]]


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


def projection(design: Design, data: Dataset, schedule: Schedule, seed: int) -> Solution:
    if (design.architecture, data.task) != ("qbnn", "regression"):
        raise ValueError(
            "the projection solver fits a qbnn regression, "
            f"not this {design.architecture} {data.task}"
        )
    if data.weights is not None:
        raise ValueError("the projection solver takes no weights")
    net = design.build(data, seed, schedule.dtype if "dtype" in schedule.given else "float64")
    solve_qbnn(net, data.x, data.y)
    return net, {"how": "variable projection"}


SOLVERS = {
    "adam": Solver(adam),
    "projection": Solver(projection, "qbnn", hidden=lambda data: (HIDDEN,), exact=True),
}
