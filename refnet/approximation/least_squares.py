"""Any network as a sum of squares, for Levenberg-Marquardt to minimise:

    J = mean (F(x) − y)² + ridge · |p − p₀|².

p holds every trained number. p₀ is 0 for weights and biases, and for a parameter of an activation
it is the value at the start.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array, positive_number, whole_number
from refnet._support.notices import notice
from refnet.approximation.coordinates import Coordinates
from refnet.approximation.evidence import TINY, check_ridge, evidence_score, weighted_rows
from refnet.approximation.levenberg_marquardt import EPS, Jacobian, LevenbergMarquardt, objective
from refnet.nn.constraints import check_trainable
from refnet.nn.input_derivatives import Tape, backward, forward
from refnet.nn.network import Network

MAX_STEPS = 1000
ROUND_STEPS = 20
FIRST_RIDGE = 1e-9  # of the mean y². Small, since what is not fitted yet would pass for noise.
LARGE = 10  # data beyond this size need weights so unlike that one damping cannot suit them all
MOST_ENTRIES = 10**8  # of the Jacobian: 0.8 GB
MOST_WORK = 2 * 10**10  # multiplications in a step: about a second


@dataclass(frozen=True)
class Solved:
    """What `levenberg_marquardt` reports.

    Attributes:
        mse: the weighted mean squared error on the data, without the ridge term.
        steps, stopped: how many steps it took, and why no more.
        ridge: the last ridge term.
        score: the lower, the more probable the data. It ranks fits without held-out rows.
    """

    mse: float
    steps: int
    stopped: str
    ridge: float
    score: float


def levenberg_marquardt(
    net: Network,
    x: ArrayLike,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    ridge: float | None = None,
    max_steps: int = MAX_STEPS,
    tolerance: float = 1e-3,
) -> Solved:
    """Fit a small network in place to many digits, by damped Gauss-Newton steps.

    It minimises J = mean (F(x) − y)² + ridge · |weights|² by the steps −(AᵀA + μI)⁻¹ Aᵀr, where A
    is the Jacobian of the residuals r. It does best on x and y of order 1, as `fit` makes them.

    Args:
        net: any network. Its trained parameters all move, each within its range.
        x, y: (samples, inputs) and (samples, outputs).
        sample_weight: a weight for each sample.
        ridge: by default chosen from the data: tiny for exact values, larger for noisy ones.
        max_steps: the most steps to take.
        tolerance: it stops once 20 steps change J by less than this share.

    >>> from refnet import mlp
    >>> x, net = np.linspace(-1, 1, 50), mlp([1, 4, 1], "tanh", seed=0)
    >>> levenberg_marquardt(net, x, np.exp(x), max_steps=200).mse < 1e-10
    True
    """
    check_ridge(ridge)
    max_steps = whole_number(max_steps, "max_steps")
    method = LevenbergMarquardt(
        max_steps, ROUND_STEPS, positive_number(tolerance, "tolerance"), accelerated=True
    )
    net = net.as_network()
    net.validate()
    inputs, targets = net.checked_data(x, y, "mse")
    check_trainable(net, x=inputs, y=targets)
    start = NetworkFit.starting_from(net, *weighted_rows(inputs, targets, sample_weight), ridge)
    for name, values in {"x": start.x, "y": start.y}.items():
        if (size := np.abs(values).mean(axis=0).max()) > LARGE:
            notice(f"{name} is of size {size:.2g}, which costs digits: standardise it, as fit does")
    fit, steps, stopped = method.minimize(start)
    for key, rule in fit.coordinates.rules.items():
        net.params[key][...] = rule.clipped(fit.net.params[key].astype(net.dtype), net.dtype)
    errors = (net(fit.x) - fit.y) * fit.scales
    return Solved(float(np.sum(errors**2)), steps, stopped, fit.ridge, fit.score())


@dataclass(frozen=True)
class NetworkFit:
    """J at one value of the parameters, in float64.

    Attributes:
        scales: the factor on each row's errors, which makes their sum of squares a weighted mean.
        anchors: p₀, for each trained array.
        dtype: the type that the result will be rounded to.
    """

    net: Network
    x: Array
    y: Array
    scales: Array
    coordinates: Coordinates
    anchors: dict[str, Array]
    dtype: np.dtype[Any]
    ridge: float
    tunes_ridge: bool

    @classmethod
    def starting_from(
        cls, net: Network, x: Array, y: Array, shares: Array, ridge: float | None
    ) -> Self:
        coordinates = Coordinates(net)
        _check_size(y.size, coordinates.size)
        params = {key: value.astype(float) for key, value in net.params.items()}
        anchors = {key: np.zeros_like(params[key]) for key in net.trained}
        anchors |= {key: params[key] for key in coordinates.own}
        scales = np.sqrt(shares / y.shape[1])[:, None]
        twin = Network(params, net.activations, net.frozen)
        with np.errstate(all="ignore"):
            first = FIRST_RIDGE * np.sum((scales * y) ** 2) if ridge is None else ridge
            fit = cls(
                twin, x, y, scales, coordinates, anchors, net.dtype, float(first), ridge is None
            )
            if not np.isfinite(objective(fit)):
                raise ValueError("the squared error overflows at the start; scale x and y down")
        return fit

    @cached_property
    def tape(self) -> Tape:
        return forward(self.net, self.x)

    @cached_property
    def residuals(self) -> Array:
        """Each output's errors, then √ridge · (p − p₀): the ridge term is just more squares."""
        errors = (self.tape.output[()] - self.y) * self.scales
        if not self.coordinates.is_valid(self.net, self.dtype):
            errors[:] = np.nan
        return np.concatenate([errors.T.ravel(), np.sqrt(self.ridge) * self._offsets()])

    def jacobian(self) -> Jacobian:
        """One backward pass from each output writes that output's block of rows."""
        outputs, size = self.y.shape[1], self.coordinates.size
        rows = np.empty((self.y.size, size), order="F")  # each parameter's column is filled at once
        diagonal = np.full(size, np.sqrt(self.ridge))
        for block, output in zip(np.split(rows, outputs), np.eye(outputs), strict=True):
            backward(self.net, self.tape, {(): self.scales * output}, self.coordinates.split(block))
        self.coordinates.convert(self.net, rows, self.residuals, diagonal)
        return Jacobian(rows, diagonal)

    def moved(self, step: Array) -> Self:
        return replace(self, net=self.coordinates.moved(self.net, step))

    def retuned(self) -> Self:
        """MacKay's rule (1992): the ridge is the noise's variance over that of the parameters.

        The data settle γ = Σ s²/(s² + ridge) directions of p. So |p − p₀|² is spread over γ
        numbers, and the squared error over the n − γ that are left.
        """
        if not self.tunes_ridge:
            return self
        squares, errors, offsets = self._spectrum(), self.residuals[: self.y.size], self._offsets()
        settled = np.sum(squares / (squares + self.ridge + TINY))
        noise = errors @ errors / max(self.y.size - settled, 1)
        ridge = noise * settled / max(offsets @ offsets, TINY)
        # Rounding each parameter adds an error that acts as this much ridge.
        rounding = np.finfo(self.dtype).eps ** 2 * squares.mean()
        return replace(self, ridge=float(np.clip(ridge, rounding, squares.max() / EPS)))

    def score(self) -> float:
        freedom = np.log1p(self._spectrum() / self.ridge).sum() if self.ridge else 0.0
        return float(evidence_score(objective(self), freedom, self.y.size))

    def _spectrum(self) -> Array:
        """The squared singular values s² of the errors' Jacobian."""
        a = self.jacobian().rows
        return np.maximum(np.linalg.eigvalsh(a.T @ a), 0)

    def _offsets(self) -> Array:
        offsets = [self.net.params[key] - anchor for key, anchor in self.anchors.items()]
        return np.concatenate(offsets, axis=None)


def _check_size(residuals: int, parameters: int) -> None:
    entries = (residuals + parameters) * parameters
    if entries > MOST_ENTRIES or entries * parameters > MOST_WORK:
        raise ValueError(
            f"{parameters:,} parameters and {residuals:,} targets are too many for "
            f"Levenberg-Marquardt: each step would take {8 * entries / 1e9:.2g} GB and "
            f"{entries * parameters:.1e} multiplications. Use Adam, or fewer units or rows"
        )
