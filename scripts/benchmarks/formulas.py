"""The unit bells as the paper writes them, for both peers. `xp` is `jax.numpy` or `torch`."""

import math

import numpy as np

# _WEIGHTS[m, i] is the weight of the i-th shifted power in the bell of degree m.
_WEIGHTS = np.array(
    [[(-1) ** i * math.comb(m + 1, i) / math.factorial(m) for i in range(10)] for m in range(9)]
)


def fixed_bell(name, xp, activations):
    """g(u) for one of the seven bells, given the framework's own activations by name."""
    relu = activations["relu"]
    if name == "b-relu":
        return lambda u: relu(1 - xp.abs(u))
    if name == "b-repu":
        return lambda u: 0.5 * relu(1.5 - xp.abs(u)) ** 2 - 1.5 * relu(0.5 - xp.abs(u)) ** 2
    if name == "b-tanh":
        return lambda u: (xp.tanh(u + 1) - xp.tanh(u - 1)) / 4
    f = activations[name.removeprefix("b-")]
    return lambda u: f(u + 1) - 2 * f(u) + f(u - 1)


def bell_with_q(name, xp, weights_of):
    """g(u, q). `weights_of(table, m)` looks up a row of weights for each unit."""

    def powers(u, m, q, terms):
        weights, total = weights_of(_WEIGHTS, m), 0
        for i in range(terms):
            x = u + ((m + 1) / 2 - i)
            total = total + weights[..., i] * xp.where(
                x > 0, xp.exp(q * xp.log(xp.where(x > 0, x, 1))), 0
            )
        return total

    def repu(u, q):
        return powers(u, xp.ceil(q), q, 10)

    def spline(u, q):
        # Left of the centre at most five of the ten powers are non-zero.
        k, left = xp.clip(xp.floor(q), 1, 7), -xp.abs(u)
        return (k + 1 - q) * powers(left, k, k, 4) + (q - k) * powers(left, k + 1, k + 1, 5)

    return {"b-repu": repu, "b-spline": spline}[name]
