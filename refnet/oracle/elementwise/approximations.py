"""Well-known stand-ins for GELU, so that a report can say when one has been used."""

import numpy as np
from scipy.special import expit

from refnet._support.arrays import Array
from refnet.activations import Hinge


class LogisticGate(Hinge):
    """x · s(z) with z = αx + βx³ and s the logistic function. Note that 1 + tanh(z/2) = 2s(z)."""

    end_slopes = (0.0, 1.0)

    def __init__(self, description: str, linear: float, cubic: float) -> None:
        super().__init__()
        self.description, self.linear, self.cubic = description, linear, cubic

    def value(self, x: Array) -> Array:
        gate, _, _ = self._gate(x)
        value: Array = x * gate
        return value

    def slope(self, x: Array) -> Array:
        gate, gate_slope, _ = self._gate(x)
        slope: Array = gate + x * gate_slope
        return slope

    def curvature(self, x: Array) -> Array:
        _, gate_slope, gate_curvature = self._gate(x)
        curvature: Array = 2 * gate_slope + x * gate_curvature
        return curvature

    def _gate(self, x: Array) -> tuple[Array, Array, Array]:
        x = np.clip(x, -1e3, 1e3)
        z, dz = self.linear * x + self.cubic * x**3, self.linear + 3 * self.cubic * x**2
        up, down = expit(z), expit(-z)
        return up, up * down * dz, up * down * ((down - up) * dz**2 + 6 * self.cubic * x)


_ROOT = float(np.sqrt(8 / np.pi))

APPROXIMATIONS = {
    "gelu": (
        LogisticGate("the tanh approximation of GELU", _ROOT, 0.044715 * _ROOT),
        LogisticGate("the sigmoid approximation of GELU, x·σ(1.702x)", 1.702, 0.0),
    )
}
