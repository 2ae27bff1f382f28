"""Bells: B(x) = g(x/θ)/θ, a unit bell g of mass 1 squeezed to width θ.

As θ shrinks, B keeps its mass and gathers it at 0. The nAI paper calls such a family a neural
network approximate identity.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection
from typing import Any, NamedTuple, Self

import numpy as np

from refnet._support.arrays import choice
from refnet.activations.base import Activation, ascending
from refnet.activations.kinds import Asymptotic, Sigmoidal
from refnet.activations.parameter import Floats, Number, Parameter
from refnet.activations.primitives import FAR, finite, quotient

NORMALIZATIONS = ("unit", "printed")


class Term(NamedTuple):
    """weight · σ(u + shift), one term of a bell as the paper writes it."""

    weight: Number
    shift: Number
    activation: Activation


class Bell(Activation):
    """B(x) = g(u)/θ at u = x/θ. A subclass supplies the unit bell g; the chain rule is here.

    With `normalization="printed"` the bell is scaled as the paper prints it, to `mass`.

    Args:
        theta: the width θ. A network trains one for each unit.
        normalization: "unit" or "printed".

    >>> from refnet import bell
    >>> bell("relu", theta=2).grad([0, 1], wrt="theta")
    array([-0.25, -0.  ])
    """

    theta = Parameter(1.0, positive=True, trained=True, per_unit=True)
    normalization: str = "unit"

    # Each derivative brings one more 1/θ. They are applied in turn, as θ³ alone could overflow.

    def value(self, x: Floats) -> Floats:
        u = quotient(x, self.theta)
        return self.mass * self.unit_value(u) / self.theta

    def slope(self, x: Floats) -> Floats:
        u = quotient(x, self.theta)
        return self.mass * self.unit_slope(u) / self.theta / self.theta

    def curvature(self, x: Floats) -> Floats:
        u = quotient(x, self.theta)
        return self.mass * self.unit_curvature(u) / self.theta / self.theta / self.theta

    def parameter_slope(self, name: str, x: Floats) -> Floats:
        u = quotient(x, self.theta)
        if name == "theta":  # ∂/∂θ of g(u)/θ, where ∂u/∂θ = −u/θ
            return -self.mass * self.unit_stretch(u) / self.theta / self.theta
        return self.mass * self.unit_parameter_slope(name, u) / self.theta

    def unit_stretch(self, u: Floats) -> Floats:
        """g + u g′: widening a bell lowers it (g) and moves its flanks outward (u g′)."""
        u = finite(u)
        return self.unit_value(u) + u * self.unit_slope(u)

    @abstractmethod
    def unit_value(self, u: Floats) -> Floats:
        """g(u)."""

    @abstractmethod
    def unit_slope(self, u: Floats) -> Floats:
        """g′(u)."""

    @abstractmethod
    def unit_curvature(self, u: Floats) -> Floats:
        """g″(u)."""

    @abstractmethod
    def unit_parameter_slope(self, name: str, u: Floats) -> Floats:
        """∂g/∂p for a parameter p other than θ."""

    @abstractmethod
    def unit_kinks(self) -> tuple[float, ...]:
        """The kinks of g. It is called only when every parameter is a single number."""

    @abstractmethod
    def shifted_terms(self) -> list[Term]:
        """The terms for which B(x) = Σ weight · σ(x/θ + shift) / θ."""

    @property
    def mass(self) -> Number:
        """The factor on the unit bell: 1, unless the normalization is "printed"."""
        return 1.0

    def kinks(self) -> tuple[float, ...]:
        scalars = self.scalar_params
        columns = np.broadcast_arrays(*scalars.values())
        units = set(zip(*(column.flat for column in columns), strict=True))
        bells = [self.with_params(**dict(zip(scalars, unit, strict=True))) for unit in units]
        return ascending(*(one.theta * np.array(one.unit_kinks()) for one in bells))

    def parameter_terms(self, name: str) -> list[Term] | None:
        """Terms like `shifted_terms` whose values sum to ∂B/∂p, if p moves only their weights."""
        return None

    def unit_support(self, varying: Collection[str]) -> Number | None:
        """The |u| from which on g is 0, even as the parameters in `varying` move; if it ends."""
        return None

    @property
    def unit_of_x(self) -> Number:
        return self.theta

    def _settings(self) -> dict[str, Any]:
        return {**self.params, "normalization": self.normalization}

    def _set(self, name: str, value: Any) -> None:
        if name == "normalization":
            choice(value, NORMALIZATIONS, "normalization")
        super()._set(name, value)


class DifferenceBell(Bell):
    """The bell of a hinge or a sigmoidal: its finite difference, over that difference's integral.

    These are the paper's equations (3.3) and (3.4), which divide by 2 instead.

    An even bell is evaluated on its left half and mirrored. That makes it exactly even, and turns
    "from the left" at a kink into "from the side away from the centre".
    """

    @property
    def mass(self) -> Number:
        return self.base.area / 2 if self.normalization == "printed" else 1.0

    def unit_value(self, u: Floats) -> Floats:
        return self.base.difference(self._left_half(u), 0) / self.base.area

    def unit_slope(self, u: Floats) -> Floats:
        slope = self.base.difference(self._left_half(u), 1) / self.base.area
        centre = self.base.centre
        return slope if centre is None else np.sign(centre - u) * slope

    def unit_curvature(self, u: Floats) -> Floats:
        return self.base.difference(self._left_half(u), 2) / self.base.area

    def unit_parameter_slope(self, name: str, u: Floats) -> Floats:
        base, u = self.base, finite(u)
        if name in base.only_scale and self.normalization == "unit":
            return np.zeros_like(u)
        change = base.parameter_difference(name, u)
        if self.normalization == "unit":  # the quotient rule, should the area change too
            change = change - self.unit_value(u) * base.area_slope(name)
        return change / base.area

    def unit_kinks(self) -> tuple[float, ...]:
        return ascending([k - shift for k in self.base.kinks() for _, shift in self.base.stencil])

    def shifted_terms(self) -> list[Term]:
        scale = self.mass / self.base.area
        return [Term(scale * weight, shift, self.base) for weight, shift in self.base.stencil]

    def _left_half(self, u: Floats) -> Floats:
        u, centre = finite(u), self.base.centre
        return u if centre is None else np.minimum(u, 2 * centre - u)

    # It has its own θ, and all the parameters of the activation that it is made from.

    def __init__(self, base: Asymptotic, **params: Any) -> None:
        self.base = base
        self.name = f"b-{base.name}"
        self.trainable = base.trainable
        if "theta" in base.params:
            raise ValueError(f"{base.name} has a parameter theta, a name that its bell needs")
        super().__init__(**params)
        self._check_area()

    @property
    def underlying(self) -> Activation:
        return self.base

    @property
    def params(self) -> dict[str, Any]:
        return {"theta": self.theta, **self.base.params}

    @property
    def declared(self) -> dict[str, Parameter]:
        return self._declared | self.base.declared

    def with_unchecked(self, **params: Any) -> Self:
        own = {name: params.pop(name) for name in self._declared if name in params}
        return super().with_unchecked(base=self.base.with_unchecked(**params), **own)

    def has_derivative(self, name: str) -> bool:
        return name == "theta" or self.base.has_derivative(name)

    def _set(self, name: str, value: Any) -> None:
        if name in self.base.params:
            self.base = self.base.with_params(**{name: value})
            self._check_area()
        else:
            super()._set(name, value)

    def _check_area(self) -> None:
        base, area = self.base, np.abs(self.base.area)
        if not np.all((area > FAR**-0.5) & (area < FAR**0.5)):
            ends = "limits" if isinstance(base, Sigmoidal) else "end_slopes"
            advice = f"if that is wrong, set {ends} = (low, high) in {type(base).__name__}"
            if np.isnan(area).any():
                advice += ", or avoid an overflow with np.logaddexp or expit"
            raise ValueError(
                f"{base.name} has no bell: its {ends} must be finite and different, but came out "
                f"as {getattr(base, ends)}; {advice}"
            )
