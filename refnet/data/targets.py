"""The functions that the nAI paper asks its networks to learn."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array, Seed, choice, whole_number

FAMILIES = ("polynomial", "discontinuous", "non-differentiable")


def example_target(x: ArrayLike) -> Array:
    """f(x) = sin(3.25πx) e^(2.59x), equation (4.1): a wave that grows across [−1, 1]."""
    x = np.asarray(x)
    values: Array = np.sin(3.25 * np.pi * x) * np.exp(2.59 * x)
    return values


@dataclass(frozen=True, eq=False)
class RandomTarget:
    """A function made of up to three polynomials, each of the form a(x) = Σₖ aₖ xᵏ/k!.

    polynomial           a(x)                                equation (3.5)
    discontinuous        a(x), plus b(x) where sin c(x) > 0  equation (3.6)
    non-differentiable   a(x) + |b(x)|                       equation (3.7)
    """

    family: str
    a: Array
    b: Array
    c: Array

    def __call__(self, x: ArrayLike) -> Array:
        x = np.asarray(x, dtype=float)
        values = taylor_polynomial(self.a, x)
        if self.family == "discontinuous":
            switched_on = np.sin(taylor_polynomial(self.c, x)) > 0
            values += np.where(switched_on, taylor_polynomial(self.b, x), 0)
        elif self.family == "non-differentiable":
            values += np.abs(taylor_polynomial(self.b, x))
        return values


def taylor_polynomial(coefficients: Array, x: Array) -> Array:
    """Σₖ aₖ xᵏ/k!, nested as a₀ + x/1 · (a₁ + x/2 · (a₂ + …))."""
    values = np.zeros_like(x)
    for k in reversed(range(len(coefficients))):
        values = coefficients[k] + x / (k + 1) * values
    return values


def random_target(family: str, seed: Seed, degree: int = 7) -> RandomTarget:
    """Draw a target of one of the FAMILIES, with standard normal coefficients."""
    choice(family, FAMILIES, "target family")
    degree = whole_number(degree, "degree", minimum=0)
    a, b, c = np.random.default_rng(seed).standard_normal((3, degree + 1))
    return RandomTarget(family, a, b, c)


def noisy_sample(
    target: Callable[[Array], Array], n: int, seed: Seed, noise_variance: float = 0.04
) -> tuple[Array, Array]:
    """Draw n points x ~ N(0, 1) and their labels y = target(x) + normal noise, both 1-D."""
    n = whole_number(n, "n")
    if not 0 <= noise_variance < np.inf:
        raise ValueError(f"noise_variance must be finite and at least 0, not {noise_variance!r}")
    x, noise = np.random.default_rng(seed).standard_normal((2, n))
    return x, target(x) + np.sqrt(noise_variance) * noise
