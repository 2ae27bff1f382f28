"""The optimisers' step on a flat array of parameters."""

from typing import NamedTuple

from refnet._support.arrays import Array
from refnet.activations import Q_RANGE
from refnet.kernels.compiler import inline, kernel
from refnet.kernels.elementary import clip, exp
from refnet.kernels.simd import Vector, at_least, by_precision, lanes, load, sqrt, store, where
from refnet.kernels.steps import THETA_FLOOR
from refnet.nn.optimizers import Adam, Momentum, Optimizer

PLAIN, LOG_THETA, DIRECT_THETA, CLIPPED_Q = range(4)
_NAN = float("nan")


class Settings(NamedTuple):
    is_adam: bool
    learning_rate: float
    beta1: float  # or the momentum
    beta2: float
    eps: float


def settings_of(optimizer: Optimizer) -> Settings:
    if isinstance(optimizer, Adam):
        rates = optimizer.learning_rate, optimizer.beta1, optimizer.beta2, optimizer.eps
        return Settings(True, *map(float, rates))
    assert isinstance(optimizer, Momentum)
    return Settings(False, float(optimizer.learning_rate), float(optimizer.momentum), 0.0, 0.0)


def rule_for(name: str, log_theta: bool) -> int:
    """How the parameter `name` takes its update, as in `steps.stepped`."""
    if name.startswith("theta"):
        return LOG_THETA if log_theta else DIRECT_THETA
    return CLIPPED_Q if name.startswith("q") else PLAIN


@inline
def _flush(x: Vector, single: float, double: float) -> Vector:
    """Without gradient a running sum decays into subnormal numbers, which are slow to work on."""
    return where(abs(x) < by_precision(x, single, double), 0, x)


@inline
def descend(
    params: Array, grads: Array, first: Array, second: Array, segments: Array, o: Settings, t: int
) -> None:
    """Take step `t` on each (start, stop, rule) of `segments`. The rest of `params` is frozen."""
    rate, root_correction = o.learning_rate, 1.0
    if o.is_adam:
        rate /= 1 - o.beta1 ** float(t)
        root_correction = (1 - o.beta2 ** float(t)) ** -0.5
    for segment in range(len(segments)):
        rule = segments[segment, 2]
        for i in range(segments[segment, 0], segments[segment, 1], lanes(params)):
            p, g = load(params, i), load(grads, i)
            if rule == LOG_THETA:
                g *= p
            m = o.beta1 * _flush(load(first, i), 1e-30, 1e-290)
            if o.is_adam:
                m += (1 - o.beta1) * g
                g = _flush(g, 1e-17, 1e-145)
                v = o.beta2 * _flush(load(second, i), 1e-37, 1e-290) + (1 - o.beta2) * g * g
                store(second, i, v)
                update = -rate * m / (sqrt(v) * root_correction + o.eps)
            else:
                m += g
                update = -rate * m
            store(first, i, m)
            store(params, i, _stepped(p, update, rule))


@inline
def _stepped(p: Vector, update: Vector, rule: int) -> Vector:
    if rule == PLAIN:
        return p + update
    if rule == LOG_THETA:
        theta = p * exp(update)
        return where(theta > 0, theta, _NAN)  # a θ that underflows has diverged
    if rule == DIRECT_THETA:
        return at_least(p + update, THETA_FLOOR)
    return clip(p + update, Q_RANGE[0], Q_RANGE[1])


@kernel
def take_step(
    params: Array, grads: Array, first: Array, second: Array, segments: Array, o: Settings, t: int
) -> None:
    descend(params, grads, first, second, segments, o, t)
