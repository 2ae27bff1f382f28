"""Fit a QBNN without gradient descent: weights by least squares, θ by variable projection.

Write the network as F(x) = Σ hᵢ ψᵢ(x) + b, where ψᵢ = θᵢ B(x − nodeᵢ) is the unit bell and
hᵢ = wᵢ/θᵢ its height. We minimise

    J(h, b, θ) = mean (F(x) − y)² + ridge · Σ hᵢ².

Wide bells are nearly alike, and without the ridge term they get huge heights that cancel.
It acts on h rather than w so that the units of x and y do not matter.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array
from refnet._support.limits import within_limit
from refnet.activations import Activation, Bell
from refnet.approximation.evidence import check_ridge, ridge_scores
from refnet.approximation.levenberg_marquardt import Jacobian, LevenbergMarquardt
from refnet.nn.constraints import check_own_memory
from refnet.nn.network import Network

# On the paper's example a ridge of 1e-12 would let weights grow into the thousands.
RIDGES = np.logspace(-9, 1, 21)
STARTING_WIDTHS = 8
METHOD = LevenbergMarquardt(max_steps=40, round_steps=2, tolerance=1e-3, accelerated=False)
# The fit expects each ln θ within about this much of its start, and allows ten times as much.
LOG_THETA_SPREAD = 0.5


def solve_qbnn(net: Network, x: ArrayLike, y: ArrayLike, *, ridge: float | None = None) -> float:
    """Fit the output weights and bias of a QBNN, and its θ unless frozen. Returns the MSE.

    By default the ridge term is chosen from the data: tiny for exact values, larger for noisy
    ones. The nodes, and a bell's q, stay as they are.

    Args:
        net: one input and one output, as `qbnn` builds it. It is changed in place.
        x, y: the samples.
        ridge: the factor on Σ (wᵢ/θᵢ)², which is added to the mean squared error.

    >>> from refnet import qbnn
    >>> x, net = np.linspace(0, 3, 50), qbnn(np.linspace(0, 3, 8), "b-gelu")
    >>> solve_qbnn(net, x, np.sin(x)) < 1e-6
    True
    """
    _check(net, ridge)
    inputs, targets = net.checked_data(x, y, "mse")
    advice = "use fewer nodes or fewer samples"
    within_limit(net.sizes[1], "nodes", "the QBNN has", advice)
    # Several matrices of this size are held at a time.
    within_limit(10 * len(inputs) * net.sizes[1], "cells", "solve_qbnn would hold", advice)
    check_own_memory(net, x=inputs, y=targets)
    fits_bias = "b1" in net.trained
    fixed_bias = 0 if fits_bias else net.params.get("b1", 0)
    goal = (targets - fixed_bias)[:, 0].astype(float)
    # Working in units of the spread of y keeps its squares within the range of a float.
    y_unit = float(np.abs(goal - goal.mean() * fits_bias).max()) or 1.0
    nodes, theta = -net.params["b0"].astype(float), net.params["theta0"].astype(float)
    problem = Problem(net.layer_activation(0), inputs - nodes, goal / y_unit, fits_bias)

    ridges = RIDGES if ridge is None else np.array([ridge])
    if "theta0" in net.trained:
        starts = [theta, *_starting_widths(nodes, inputs)]
        start = min((LinearFit(problem, start, ridges) for start in starts), key=lambda f: f.score)
        net.params["theta0"][:] = METHOD.minimize(WidthFit(start, start)).fit.now.theta
    fit = LinearFit(problem, net.params["theta0"].astype(float), ridges)

    net.params["W1"][:, 0] = y_unit * fit.heights * fit.theta
    if fits_bias:
        net.params["b1"][:] = y_unit * fit.bias
    return float(np.mean((net(inputs) - targets.astype(float)) ** 2))


@dataclass(frozen=True)
class Problem:
    """The data as the bells see it: `offsets` is x − nodes, of shape (samples, nodes)."""

    bell: Activation
    offsets: Array
    y: Array
    fits_bias: bool

    def centred(self, values: Array) -> Array:
        """Subtracting each column's mean does the work of the best bias; 1/√n takes means."""
        centred: Array = (values - values.mean(axis=0) * self.fits_bias) / np.sqrt(len(values))
        return centred


class LinearFit:
    """The best heights for given widths, under the most plausible of some ridge terms.

    With A the centred columns ψᵢ and t the centred y, J = |A h − t|² + ridge · |h|². The singular
    value decomposition A = U S Vᵀ splits that into one problem for each singular value s, whose
    solution is h = V · s/(s² + ridge) · Uᵀ t.
    """

    def __init__(self, problem: Problem, theta: Array, ridges: Array) -> None:
        self.problem, self.theta = problem, theta
        self.bell = problem.bell.with_params(theta=theta)
        self.psi = theta * self.bell(problem.offsets)
        self.a, t = problem.centred(self.psi), problem.centred(problem.y)
        u, s, vt = np.linalg.svd(self.a, full_matrices=False)
        along = u.T @ t
        # A ridge below the rounding of A would only amplify that rounding.
        ridges = np.maximum(ridges, (max(self.a.shape) * np.finfo(float).eps * max(s[0], 1)) ** 2)

        n = max(len(t) - problem.fits_bias, 1)  # the bias uses up one sample
        objectives, scores = ridge_scores(s, along, t - u @ along, ridges, n)
        best = np.argmin(scores)
        self.ridge, self.objective, self.score = ridges[best], objectives[best], scores[best]

        self._u, self._v, self._gain = u, vt.T, s / (s**2 + self.ridge)
        self.heights = self.solve(t)
        self.bias = np.mean(problem.y - self.psi @ self.heights)
        self.residual = self._residual_of(t)

    def solve(self, t: Array) -> Array:
        """The heights that fit t, or each of its columns."""
        heights: Array = (self._v * self._gain) @ (self._u.T @ t)
        return heights

    def _residual_of(self, t: Array) -> Array:
        """What is left of t after fitting it, as a vector whose squared length is J."""
        heights = self.solve(t)
        return np.concatenate([t - self.a @ heights, -np.sqrt(self.ridge) * heights])

    def jacobian(self) -> Array:
        """How the residual changes with each ln θᵢ, when the heights follow.

        Widening bell i adds dᵢ = hᵢ ∂ψᵢ/∂ln θᵢ to the fit, with ∂ψ/∂ln θ = ψ + θ² ∂B/∂θ. The
        heights then make up for what they can of dᵢ, and the residual changes by minus the rest.
        This is Kaufman's form (1975). It drops a term that is orthogonal to the residual, so the
        gradient of J that it gives is exact.
        """
        slopes = self.psi + self.theta**2 * self.bell.grad(self.problem.offsets, wrt="theta")
        return -self._residual_of(self.problem.centred(slopes * self.heights))


def _starting_widths(nodes: Array, x: Array) -> list[Array]:
    """Equal widths, from half the mean gap between the nodes to the width of the data."""
    span = np.ptp(np.append(nodes, x))
    if span == 0:
        return []
    widths = np.geomspace(span / len(nodes) / 2, span, STARTING_WIDTHS)
    return [np.full_like(nodes, width) for width in widths]


@dataclass(frozen=True)
class WidthFit:
    """J as a function of δ = ln(θ/θ_start), with the heights solved anew at each δ.

    A bell that is free to shrink will chase single noisy points. So δ has a ridge term of its own,
    as large as the noise: a δ of LOG_THETA_SPREAD costs as much as one typical sample.
    """

    start: LinearFit
    now: LinearFit

    @property
    def delta(self) -> Array:
        return np.log(self.now.theta / self.start.theta)

    @property
    def root_ridge(self) -> float:
        return np.sqrt(self.start.objective / len(self.start.psi)) / LOG_THETA_SPREAD

    @property
    def residuals(self) -> Array:
        return np.concatenate([self.now.residual, self.root_ridge * self.delta])

    def jacobian(self) -> Jacobian:
        return Jacobian(self.now.jacobian(), np.full_like(self.delta, self.root_ridge))

    def moved(self, step: Array) -> Self:
        start, most = self.start, 10 * LOG_THETA_SPREAD
        theta = start.theta * np.exp(np.clip(self.delta + step, -most, most))
        return replace(self, now=LinearFit(start.problem, theta, np.array([start.ridge])))

    def retuned(self) -> Self:
        return self


def _check(net: Network, ridge: float | None) -> None:
    net.validate()
    names = [f.name for f in net.activations]
    if (
        net.sizes[::2] != (1, 1)
        or names[1:] != ["linear"]
        or not isinstance(net.activations[0], Bell)
        or "b0" not in net.params
        or np.any(net.params["W0"] != 1)
    ):
        raise ValueError(f"solve_qbnn needs a QBNN of bells, as refnet.qbnn makes, not {net!r}")
    if "W1" in net.frozen:
        raise ValueError("solve_qbnn solves for W1, so W1 must not be frozen")
    check_ridge(ridge)
