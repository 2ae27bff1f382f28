"""The Levenberg-Marquardt method, for any sum of squares J = |r(p)|².

Near p the residuals are almost linear, r(p + v) ≈ r + A v, where A is their Jacobian. The step

    v = −(AᵀA + μI)⁻¹ Aᵀr

makes that model least among all steps of its length. With a damping μ of 0 it is Gauss and
Newton's step, and with a large one a short step down the gradient. So μ is lowered after each step
that lowers J, and raised after each that does not (Levenberg, 1944; Marquardt, 1963).
"""

from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from refnet._support.arrays import Array

EPS = float(np.finfo(float).eps)
FIRST_DAMPING = 1e-3  # as a share of the largest diagonal entry of AᵀA
EASE, TIGHTEN = 2, 4  # the factors on it after a good step and a bad one
PROBE = 0.1  # the share of a step over which the residuals' curvature is measured
MOST_BEND = 1.5  # the largest |bend|/|v| at which a step is still trusted


class Fit(Protocol):
    """A sum of squares at one value of its parameters."""

    @property
    def residuals(self) -> Array:
        """r, with NaN or infinity where the parameters are out of bounds."""

    def jacobian(self) -> Array:
        """A = ∂r/∂p, as (residuals, parameters)."""

    def moved(self, step: Array) -> Self:
        """The same problem at p + step."""

    def retuned(self) -> Self:
        """The same parameters, under the ridge term that the data now suggest."""


F = TypeVar("F", bound=Fit)


class Outcome(NamedTuple, Generic[F]):
    fit: F
    steps: int
    stopped: str


@dataclass(frozen=True)
class LevenbergMarquardt:
    """Rounds of damped steps, with the ridge term chosen anew after each round.

    Args:
        max_steps: the most steps in all.
        round_steps: the steps of a round.
        tolerance: it stops once a round changes J by less than this share.
        accelerated: whether to bend the steps, which takes one more evaluation of r for each.
    """

    max_steps: int
    round_steps: int
    tolerance: float
    accelerated: bool

    @np.errstate(all="ignore")  # a step that overflows is refused like any other bad one
    def minimize(self, fit: F) -> Outcome[F]:
        """The last fit, the steps that led to it, and why there were no more."""
        damping, before = FIRST_DAMPING, np.inf
        for steps in range(1, self.max_steps + 1):
            better, damping = self.step(fit, damping)
            is_stuck, fit = better is fit, better
            if is_stuck or steps % self.round_steps == 0:
                now = objective(fit)
                if abs(now - before) <= self.tolerance * now:
                    return Outcome(fit, steps, self._convergence(is_stuck))
                fit, before = fit.retuned(), now
        return Outcome(fit, self.max_steps, "it ran out of steps before it converged")

    def step(self, fit: F, damping: float) -> tuple[F, float]:
        """A fit with a lower J, or this one if there is none, and the damping to try next."""
        from scipy.linalg import LinAlgError, cho_factor, cho_solve

        r, a, first = fit.residuals, fit.jacobian(), damping
        normal, gradient = a.T @ a, a.T @ r
        unit = normal.diagonal().max() * np.eye(len(normal))
        while damping < 1 / EPS:
            try:
                factor = cho_factor(normal + damping * unit, check_finite=False)
            except LinAlgError:  # too little damping to outweigh the rounding of AᵀA
                damping *= TIGHTEN
                continue
            v = -cho_solve(factor, gradient, check_finite=False)
            bend = np.zeros_like(v)
            if self.accelerated:
                # Valleys of J are long and curved. The same solve, on the second derivative of r
                # along v, gives the bend that follows them (Transtrum and Sethna, 2012).
                curvature = 2 / PROBE * ((fit.moved(PROBE * v).residuals - r) / PROBE - a @ v)
                bend = -cho_solve(factor, a.T @ curvature, check_finite=False)
            if bend @ bend <= MOST_BEND**2 * (v @ v):
                trial = fit.moved(v + bend / 2)
                if objective(trial) < r @ r:
                    return trial, max(damping / EASE, EPS**2)
            damping *= TIGHTEN
        if self.accelerated:  # near the minimum the measured curvature is only rounding
            return replace(self, accelerated=False).step(fit, first)
        return fit, FIRST_DAMPING

    def _convergence(self, is_stuck: bool) -> str:
        if is_stuck:
            return "it converged: no step, however short, lowers the error"
        return (
            f"it converged: the last {self.round_steps} steps changed the error by less than "
            f"{100 * self.tolerance:g}%"
        )


def objective(fit: Fit) -> float:
    """J = |r|²."""
    return float(fit.residuals @ fit.residuals)
