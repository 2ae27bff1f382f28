"""The Levenberg-Marquardt method, for any sum of squares J = |r(p)|².

Near p the residuals are almost linear, r(p + v) ≈ r + A v, where A is their Jacobian. The step

    v = −(AᵀA + μI)⁻¹ Aᵀr

makes that model least among all steps of its length. With a damping μ of 0 it is Gauss and
Newton's step, and with a large one a short step down the gradient. So μ is lowered after each step
that lowers J, and raised after each that does not (Levenberg, 1944; Marquardt, 1963).
"""

from dataclasses import dataclass
from functools import cache
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from refnet._support.arrays import Array

EPS = float(np.finfo(float).eps)
FIRST_DAMPING = 1e-3  # as a share of the largest diagonal entry of AᵀA
LEAST_DAMPING = 1e-27
DECREASE, INCREASE = 2, 4  # the factors on it after a good step and a bad one
DIFFERENCE_STEP = 0.1  # the share of a step over which the residuals' curvature is measured
MOST_ACCELERATION = 1.5  # the largest |a|/|v| at which a step is still trusted


@dataclass(frozen=True)
class Jacobian:
    """A = ∂r/∂p: dense `rows`, and below them a diagonal block if r ends with a ridge term."""

    rows: Array
    diagonal: Array | None = None

    def times(self, v: Array) -> Array:
        """A v."""
        if self.diagonal is None:
            return self.rows @ v
        return np.concatenate([self.rows @ v, self.diagonal * v])

    def transpose_times(self, r: Array) -> Array:
        """Aᵀr."""
        if self.diagonal is None:
            return r @ self.rows
        return r[: len(self.rows)] @ self.rows + r[len(self.rows) :] * self.diagonal

    def normal_matrix(self) -> Array:
        """AᵀA. NumPy sees that it is symmetric, and has BLAS compute only half."""
        normal = self.rows.T @ self.rows
        if self.diagonal is not None:
            np.fill_diagonal(normal, normal.diagonal() + self.diagonal**2)
        return normal


class Fit(Protocol):
    """A sum of squares at one value of its parameters."""

    @property
    def residuals(self) -> Array:
        """r, with NaN or infinity where the parameters are out of bounds."""

    def jacobian(self) -> Jacobian:
        """∂r/∂p."""

    def moved(self, step: Array) -> Self:
        """The same problem at p + step."""


class RidgeFit(Fit, Protocol):
    def retuned(self) -> Self:
        """The same parameters, under the ridge term that the data now suggest."""


F = TypeVar("F", bound=Fit)
R = TypeVar("R", bound=RidgeFit)


def objective(fit: Fit) -> float:
    """J = |r|²."""
    return float(fit.residuals @ fit.residuals)


@np.errstate(all="ignore")  # a step that overflows is refused like any other bad one
def damped_step(fit: F, damping: float, accelerated: bool = True) -> tuple[F, float]:
    """A fit with a lower J, or this one if there is none, and the damping to try next.

    Valleys of J are long and curved. The same solve, on the second derivative of r along v, gives
    the *geodesic acceleration* a, and the step v + a/2 follows them (Transtrum and Sethna, 2012).
    That takes one more evaluation of r.
    """
    r, jacobian = fit.residuals, fit.jacobian()
    normal, gradient = jacobian.normal_matrix(), jacobian.transpose_times(r)
    diagonal = normal.diagonal().copy()

    def trial(mu: float, accelerate: bool) -> F | None:
        np.fill_diagonal(normal, diagonal + mu * diagonal.max())
        try:
            factor = np.linalg.cholesky(normal.T)  # the same matrix, in LAPACK's order
        except np.linalg.LinAlgError:  # too little damping to outweigh the rounding of AᵀA
            return None
        v = -_cholesky_solve(factor, gradient)
        if not accelerate:
            return fit.moved(v)
        h = DIFFERENCE_STEP
        curvature = 2 / h * ((fit.moved(h * v).residuals - r) / h - jacobian.times(v))
        a = -_cholesky_solve(factor, jacobian.transpose_times(curvature))
        return fit.moved(v + a / 2) if a @ a <= MOST_ACCELERATION**2 * (v @ v) else None

    # Near the minimum the measured curvature is only rounding, so plain steps get a turn too.
    for accelerate in (True, False) if accelerated else (False,):
        mu = damping
        while mu < 1 / EPS:
            better = trial(mu, accelerate)
            if better is not None and objective(better) < r @ r:
                return better, max(mu / DECREASE, EPS**2)
            mu *= INCREASE
    return fit, FIRST_DAMPING


@np.errstate(all="ignore")
def linear_step(fit: F, damping: float) -> tuple[F, float]:
    """As `damped_step`, for many parameters in which r is linear, or nearly so.

    The damping falls fast where the linear model proves exact. Forming AᵀA squares the condition
    number, which loses any direction with a singular value below 10⁻⁸. So under a damping that
    small the step is found from a QR factorisation of A itself, as least squares for [A; √μ I].
    """
    from scipy.linalg import solve_triangular

    r, jacobian = fit.residuals, fit.jacobian()
    a = jacobian.rows
    # A column far longer than the rest is damped by its own length, and does not set theirs.
    squares = np.einsum("ij,ij->j", a, a)
    squares = np.maximum(squares, np.quantile(squares, 0.9))
    normal = cache(jacobian.normal_matrix)

    def step(mu: float) -> Array:
        if mu > 1e4 * EPS:
            factor = np.linalg.cholesky(normal() + np.diag(mu * squares))
            return -_cholesky_solve(factor, r @ a)
        stacked = np.block(
            [[a, r[:, None]], [np.diag(np.sqrt(mu * squares)), 0 * squares[:, None]]]
        )
        upper = np.asarray(np.linalg.qr(stacked, "r"))  # its last column is Qᵀr
        return -solve_triangular(upper[:-1, :-1], upper[:-1, -1], check_finite=False)

    while damping < 1e6 and 0 < squares.max() < np.inf and squares.min() > 0:
        v = step(damping)
        better, predicted = fit.moved(v), r + a @ v
        if objective(better) < r @ r:
            surprise = np.sum((better.residuals - predicted) ** 2) / objective(better)
            decrease = 1e5 if surprise < 1e-6 else 100 if surprise < 0.1 else 4
            return better, max(damping / decrease, LEAST_DAMPING)
        if predicted @ predicted > (1 - 1e-3) * (r @ r):
            break  # more damping would gain less still
        damping *= 30
    return fit, damping


def _cholesky_solve(lower: Array, b: Array) -> Array:
    """The x with L Lᵀx = b, by two triangular solves. For one b they beat `cho_solve` threefold."""
    from scipy.linalg.blas import dtrsv

    x: Array = dtrsv(lower.T, dtrsv(lower.T, b, trans=1))
    return x


class Result(NamedTuple, Generic[R]):
    """The last fit, the steps that led to it, and why there were no more."""

    fit: R
    steps: int
    stopped: str


@dataclass(frozen=True)
class LevenbergMarquardt:
    """Rounds of damped steps, with the ridge term chosen anew after each round.

    Args:
        max_steps: the most steps in all.
        round_steps: the steps of a round.
        tolerance: it stops once a round changes J by less than this share.
        accelerated: whether the steps take the geodesic acceleration.
    """

    max_steps: int
    round_steps: int
    tolerance: float
    accelerated: bool

    @np.errstate(all="ignore")
    def minimize(self, fit: R) -> Result[R]:
        damping, before = FIRST_DAMPING, np.inf
        for steps in range(1, self.max_steps + 1):
            better, damping = damped_step(fit, damping, self.accelerated)
            is_stuck, fit = better is fit, better
            if is_stuck or steps % self.round_steps == 0:
                now = objective(fit)
                if abs(now - before) <= self.tolerance * now:
                    return Result(fit, steps, self._convergence(is_stuck))
                fit, before = fit.retuned(), now
        return Result(fit, self.max_steps, "it ran out of steps before it converged")

    def _convergence(self, is_stuck: bool) -> str:
        if is_stuck:
            return "it converged: no step, however short, lowers the error"
        return (
            f"it converged: the last {self.round_steps} steps changed the error by less than "
            f"{100 * self.tolerance:g}%"
        )
