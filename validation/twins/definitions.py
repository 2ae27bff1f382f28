"""Each activation and bell exactly as printed, cancellation and all.

`lib` supplies exp, log, tanh, normal_cdf, where, floor and ceil, so the same text runs in mpmath,
JAX and PyTorch. No derivative is written down: each library differentiates by itself.
"""

from math import comb, factorial

DEFAULTS = {
    "repu": {"q": 2.0},
    "spline": {"q": 2.0},
    "sigmoid": {"beta": 1.0},
    "semilinear": {"a": 0.0, "delta": 2.0},
    "semiquadratic": {"a": 0.0, "delta": 4.0},
    "logexp": {"a": 0.0, "b": 1.0, "c": 1.0},
}
HINGES = ("relu", "elu", "gelu", "silu", "mish", "softplus")


def defaults(name):
    width = {"theta": 1.0} if name.startswith("b-") else {}
    return width | DEFAULTS.get(name.removeprefix("b-"), {})


def evaluate(lib, name, x, normalization="unit", **params):
    if not name.startswith("b-"):
        return plain(lib, name, x, **params)
    theta = params.pop("theta")
    return unit_bell(lib, name.removeprefix("b-"), x / theta, normalization, **params) / theta


def plain(lib, name, x, *, q=None, beta=None, a=None, delta=None, b=None, c=None):
    match name:
        case "linear":
            return x
        case "threshold":
            return lib.where(x > 0, 0 * x + 1, 0 * x)
        case "relu":
            return lib.where(x > 0, x, 0 * x)
        case "repu":
            # The inner `where` keeps a negative base out of the branch that is not taken.
            return lib.where(x > 0, lib.where(x > 0, x, 0 * x + 1) ** q, 0 * x)
        case "elu":
            return lib.where(x > 0, x, lib.exp(x) - 1)
        case "gelu":
            return x * lib.normal_cdf(x)
        case "silu":
            return x / (1 + lib.exp(-x))
        case "softplus":
            return lib.log(1 + lib.exp(x))
        case "mish":
            return x * lib.tanh(lib.log(1 + lib.exp(x)))
        case "tanh":
            return lib.tanh(x)
        case "sigmoid":
            return 1 / (1 + lib.exp(-beta * x))
        case "logexp":
            ratio = (1 + lib.exp(a - c * x + b)) / (1 + lib.exp(a - c * x - b))
            return 1 - lib.log(ratio) / (2 * b)
        case "semilinear":
            middle = (x + delta - a) / (2 * delta)
        case "semiquadratic":
            rising = (x - a + delta) * (x - a + delta) / (2 * delta * delta)
            falling = (a + delta - x) * (a + delta - x) / (2 * delta * delta)
            middle = lib.where(x > a, 1 - falling, rising)
    return lib.where(x > a + delta, 0 * x + 1, lib.where(x > a - delta, middle, 0 * x))


def unit_bell(lib, name, u, normalization, **params):
    if name == "repu":
        return power_bell(lib, u, lib.ceil(params["q"]), params["q"])
    if name == "spline":
        k = min(lib.floor(params["q"]), 7)
        t = params["q"] - k
        return (1 - t) * power_bell(lib, u, k, k) + t * power_bell(lib, u, k + 1, k + 1)

    def sigma(x):
        return plain(lib, name, x, **params)

    if name in HINGES:  # equation (3.4)
        printed, mass = (sigma(u + 1) - 2 * sigma(u) + sigma(u - 1)) / 2, 0.5
    else:  # equation (3.3)
        printed, mass = (sigma(u + 1) - sigma(u - 1)) / 2, 2 if name == "tanh" else 1
    return printed if normalization == "printed" else printed / mass


def power_bell(lib, u, m, q):
    """Equation (3.2)."""
    terms = (
        (-1) ** i * comb(m + 1, i) * plain(lib, "repu", u + ((m + 1) / 2 - i), q=q)
        for i in range(m + 2)
    )
    return sum(terms) / factorial(m)
