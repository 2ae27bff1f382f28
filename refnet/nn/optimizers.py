"""Optimisers. Each holds settings only; what it remembers of a run is a `State` passed around.

state = optimizer.init(params)
updates, state = optimizer.update(grads, state, params)   # then add each update to its parameter
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Protocol

import numpy as np

from refnet._support.arrays import Array, positive_number


@dataclass(frozen=True)
class State:
    """The steps taken so far, and running sums of each gradient and of its square."""

    steps: int
    first: dict[str, Array]
    second: dict[str, Array] = field(default_factory=dict)


class Optimizer(Protocol):
    """What `train` asks of an optimiser. One of your own runs on the NumPy back end.

    Its `update` is given the parameters too, if it has an argument called `params`.
    """

    def init(self, params: Mapping[str, Array]) -> Any: ...

    def update(self, grads: Mapping[str, Array], state: Any) -> tuple[dict[str, Array], Any]: ...


@dataclass(frozen=True)
class Momentum:
    """Gradient descent along a velocity u:  u ← μ·u + g,  p ← p − learning_rate·u.

    Args:
        learning_rate: the size of a step, for each unit of u.
        momentum: μ, from 0, which is plain gradient descent, to below 1.

    >>> optimizer, grads = Momentum(0.1, 0.5), {"W0": np.array([1.0])}
    >>> _, state = optimizer.update(grads, optimizer.init(grads))
    >>> optimizer.update(grads, state)[0]
    {'W0': array([-0.15])}
    """

    learning_rate: float = 0.01
    momentum: float = 0.9

    def __post_init__(self) -> None:
        positive_number(self.learning_rate, "learning_rate")
        _check_decay(self.momentum, "momentum")

    def init(self, params: Mapping[str, Array]) -> State:
        return State(0, _zeros_like(params))

    def update(self, grads: Mapping[str, Array], state: State) -> tuple[dict[str, Array], State]:
        velocity = {name: self.momentum * state.first[name] + g for name, g in grads.items()}
        updates = {name: -self.learning_rate * u for name, u in velocity.items()}
        return updates, State(state.steps + 1, velocity)


@dataclass(frozen=True)
class Adam:
    """Adam (Kingma and Ba, 2015, Algorithm 1). At step t:

        m ← β₁·m + (1 − β₁)·g       m̂ = m / (1 − β₁ᵗ)
        v ← β₂·v + (1 − β₂)·g²      v̂ = v / (1 − β₂ᵗ)
        p ← p − learning_rate · m̂ / (√v̂ + ε)

    m and v start at 0, and dividing by 1 − βᵗ removes that pull. ε is added after both the
    division and the root: added earlier, it would shrink the first steps.

    Args:
        learning_rate: about the furthest that a parameter moves in a step.
        beta1, beta2: β₁ and β₂, the share of each running mean that a step keeps.
        eps: ε, which keeps the divisor above 0.
        weight_decay: λ. A step also takes learning_rate·λ·W off each weight matrix, apart from
            the gradient (AdamW; Loshchilov and Hutter, 2019). Biases do not decay.
        parameter_decay: the same for an activation's trained parameters, which are drawn towards
            the activation's own setting and not towards 0: a step takes learning_rate·λ·ln(θ/θ₀)
            off ln θ. Without it a bell can narrow, and so undo the decay of its weights.

    The first step has the size of the learning rate, whatever the size of the gradient:

    >>> optimizer, grads = Adam(0.1), {"W0": np.array([50.0, -2.0])}
    >>> optimizer.update(grads, optimizer.init(grads))[0]
    {'W0': array([-0.1,  0.1])}
    """

    learning_rate: float = 0.001
    beta1: float = 0.9
    beta2: float = 0.999
    eps: float = 1e-8
    weight_decay: float = 0.0
    parameter_decay: float = 0.0

    def __post_init__(self) -> None:
        positive_number(self.learning_rate, "learning_rate")
        positive_number(self.eps, "eps")
        _check_decay(self.beta1, "beta1")
        _check_decay(self.beta2, "beta2")
        _check_not_negative(self.weight_decay, "weight_decay")
        _check_not_negative(self.parameter_decay, "parameter_decay")

    def init(self, params: Mapping[str, Array]) -> State:
        return State(0, _zeros_like(params), _zeros_like(params))

    def update(
        self,
        grads: Mapping[str, Array],
        state: State,
        params: Mapping[str, Array] | None = None,
        drifts: Mapping[str, Array] | None = None,
    ) -> tuple[dict[str, Array], State]:
        """`drifts` says how far each parameter of an activation is from its setting."""
        t = state.steps + 1
        m, v, updates = {}, {}, {}
        for name, g in grads.items():
            m[name] = self.beta1 * state.first[name] + (1 - self.beta1) * g
            v[name] = self.beta2 * state.second[name] + (1 - self.beta2) * g**2
            m_hat = m[name] / (1 - self.beta1**t)
            v_hat = v[name] / (1 - self.beta2**t)
            updates[name] = -self.learning_rate * m_hat / (np.sqrt(v_hat) + self.eps)
            if is_weight_matrix(name) and self.weight_decay:
                if params is None:
                    raise ValueError("weight_decay needs update(grads, state, params)")
                updates[name] -= self.learning_rate * self.weight_decay * params[name]
            if drifts and name in drifts and self.parameter_decay:
                updates[name] -= self.learning_rate * self.parameter_decay * drifts[name]
        return updates, State(t, m, v)


def is_weight_matrix(name: str) -> bool:
    return name[0] == "W" and name[1:].isdigit()


def _zeros_like(params: Mapping[str, Array]) -> dict[str, Array]:
    return {name: np.zeros_like(value) for name, value in params.items()}


def _check_decay(value: Any, name: str) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise ValueError(f"{name} must be at least 0 and below 1, not {value!r}")


def _check_not_negative(value: Any, name: str) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise ValueError(f"{name} must be finite and at least 0, not {value!r}")
