"""What `solve` returns: a function of the variables, and how far it can be trusted."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array, choice, unmasked
from refnet.equations.arguments import as_names, derivative_index
from refnet.nn.input_derivatives import Index, forward
from refnet.nn.network import Network

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLOCK = 2**16  # points × units at a time
CURVE_POINTS, SURFACE_POINTS = 2000, 256


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A solution of a differential equation. Call it with the variables by name.

    The variables broadcast against each other. A system gives a tuple, in the order of `unknowns`.
    Outside the domain the values mean nothing, except along a periodic variable.

    Attributes:
        network: from the variables, in the order of `domain`, to the unknowns, in your units.
        constants: the value found for each.
        residual: that of the equation and the conditions, relative to the size of their terms,
            on points that the search never saw.
        residuals: the same for each of them by itself.
        condition_number: the relative error is at most about this times the residual.
        converged: whether the residual is small, and the conditions determine one solution.
        message: that verdict in words, and why the search stopped.
        steps, seconds: what it took.
        outline: on an even grid, whether each point is in the domain; None for a whole box.

    >>> from refnet import solve
    >>> decay = solve(lambda u: u.d("t") + u, {"t": (0, 1)}, [({"t": 0}, lambda u: u - 1)])
    >>> decay(t=[0, 1]).round(6), decay.d("t")(t=[0, 1]).round(6)
    (array([1.      , 0.367879]), array([-1.      , -0.367879]))
    """

    network: Network
    domain: dict[str, tuple[float, float]]
    unknowns: tuple[str, ...]
    constants: dict[str, float]
    residual: float
    residuals: dict[str, float]
    condition_number: float
    converged: bool
    message: str
    steps: int
    seconds: float
    outline: Array | None = None

    def __call__(self, /, *by_position: Any, **variables: ArrayLike) -> Any:
        return self._evaluate((), *by_position, **variables)

    def d(self, *variables: str) -> Callable[..., Any]:
        """A first or second derivative, which is called like the solution: `d("x")(x=…, t=…)`.

        Args:
            variables: the one or two that it is taken in.
        """
        return partial(self._evaluate, derivative_index(list(self.domain), variables))

    def plot(self, ax: "Axes | None" = None, unknown: str | None = None, **fixed: float) -> Any:
        """Curves in one variable, or a colour map in two. Returns the axes.

        Args:
            ax: where to draw; by default on a new figure.
            unknown: the one to show. By default all are, and a system's maps return a list of axes.
            fixed: values of some variables, for a slice such as `plot(t=0.5)`.
        """
        from refnet.plots.solutions import plot_curves, plot_maps

        for name, value in fixed.items():
            if np.ndim(value) or choice(name, self.domain, "variable") != name:
                raise ValueError(f"a slice is at one value of {name}, not at {value!r}")
        free = [name for name in self.domain if name not in fixed]
        if len(free) not in (1, 2):
            raise ValueError(
                f"a plot shows one or two variables, not {len(free)}. Give each of the others a "
                f"value, as in plot({list(self.domain)[-1]}=0)"
            )
        count = CURVE_POINTS if len(free) == 1 else SURFACE_POINTS
        axes = {name: np.linspace(*self.domain[name], count) for name in free}
        at = dict(zip(free, np.meshgrid(*axes.values(), indexing="ij"), strict=True)) | fixed
        values = np.where(self._is_inside(at), self._outputs((), at), np.nan)
        shown = dict(zip(self.unknowns, values, strict=True))
        if unknown is not None:
            shown = {unknown: shown[choice(unknown, shown, "unknown")]}
        notes = [f"{name} = {value:g}" for name, value in fixed.items()]
        title = ", ".join(notes if self.converged else [*notes, "not converged"])
        return (plot_curves if len(free) == 1 else plot_maps)(ax, axes, shown, title)

    def __repr__(self) -> str:
        function = f"{', '.join(self.unknowns)} of {', '.join(self.domain)}"
        found = "".join(f", {name} = {value:.6g}" for name, value in self.constants.items())
        return f"<Solution for {function}{found}. {self.message}>"

    def _evaluate(self, index: Index, /, *by_position: Any, **variables: ArrayLike) -> Any:
        if by_position or variables.keys() != self.domain.keys():
            call = ", ".join(f"{name}=…" for name in self.domain)
            raise ValueError(f"give each variable by name, and nothing else: solution({call})")
        outputs = self._outputs(index, variables)
        return tuple(outputs) if len(outputs) > 1 else outputs[0]

    def _outputs(self, index: Index, variables: Mapping[str, ArrayLike]) -> Array:
        """(unknowns, *the shape of the variables)."""
        columns = [unmasked(variables[name]) for name in self.domain]
        for name, column in zip(self.domain, columns, strict=True):
            if column.dtype.kind not in "biuf":
                raise ValueError(f"{name} must be real numbers, not an array of {column.dtype}")
        grid = np.stack(np.broadcast_arrays(*columns), axis=-1, dtype=float)
        points = grid.reshape(-1, len(columns))
        outputs = np.empty((len(self.unknowns), len(points)))
        rows = max(BLOCK // max(self.network.sizes), 1)
        for start in range(0, len(points), rows):
            jet = forward(self.network, points[start : start + rows], [index]).output
            outputs[:, start : start + rows] = jet[index].T
        return outputs.reshape(len(outputs), *grid.shape[:-1])

    def _is_inside(self, variables: Mapping[str, Any]) -> Any:
        if self.outline is None:
            return True
        last = len(self.outline) - 1
        cells = [
            np.rint(np.interp(variables[name], ends, (0, last))).astype(int)
            for name, ends in self.domain.items()
        ]
        return self.outline[tuple(cells)]

    # For the model file.

    def describe(self) -> dict[str, Any]:
        """All but the network, as JSON can hold it. An infinite figure is None."""
        outline = None
        if self.outline is not None:  # the places where it changes, starting from False
            changes = np.flatnonzero(np.diff(self.outline.ravel(), prepend=False))
            outline = {"cells": len(self.outline), "changes": changes.tolist()}
        return {
            "domain": [[name, *ends] for name, ends in self.domain.items()],
            "unknowns": list(self.unknowns),
            "constants": self.constants,
            "residual": _stored(self.residual),
            "residuals": {name: _stored(size) for name, size in self.residuals.items()},
            "condition_number": _stored(self.condition_number),
            "converged": self.converged,
            "message": self.message,
            "steps": self.steps,
            "seconds": self.seconds,
            "outline": outline,
        }

    @classmethod
    def from_description(cls, network: Network, stored: Mapping[str, Any]) -> Self:
        """The inverse of `describe`."""
        domain = {name: (float(low), float(high)) for name, low, high in stored["domain"]}
        unknowns, sizes = as_names(stored["unknowns"], "unknown"), network.sizes
        if (len(as_names(domain, "variable")), len(unknowns)) != (sizes[0], sizes[-1]):
            raise ValueError(f"its variables and unknowns do not fit {network!r}")
        if not isinstance(stored["converged"], bool):
            raise ValueError(f"converged is {stored['converged']!r}")
        outline = None
        if stored["outline"] is not None:
            cells = stored["outline"]["cells"]
            if cells != SURFACE_POINTS or len(domain) > 2:
                raise ValueError(f"its outline has {cells} cells on each of {len(domain)} axes")
            changes = np.zeros([cells] * len(domain), bool)
            changes.flat[stored["outline"]["changes"]] = True
            outline = np.logical_xor.accumulate(changes.ravel()).reshape(changes.shape)
        return cls(
            network,
            domain,
            unknowns,
            {name: float(value) for name, value in stored["constants"].items()},
            _read(stored["residual"]),
            {name: _read(size) for name, size in stored["residuals"].items()},
            _read(stored["condition_number"]),
            stored["converged"],
            str(stored["message"]),
            int(stored["steps"]),
            float(stored["seconds"]),
            outline,
        )


def _stored(figure: float) -> float | None:
    return figure if math.isfinite(figure) else None


def _read(figure: float | None) -> float:
    return math.inf if figure is None else float(figure)
