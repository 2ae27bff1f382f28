"""Each activation and bell exactly as printed, cancellation and all.

`lib` supplies exp, log, tanh, sin, normal_cdf, where, floor, ceil and number, so the same text runs
in mpmath, JAX and PyTorch. No derivative is written down: each library differentiates by itself.
"""

from math import comb, factorial

DEFAULTS = {
    "repu": {"q": 2.0},
    "spline": {"q": 2.0},
    "sigmoid": {"beta": 1.0},
    "semilinear": {"a": 0.0, "delta": 2.0},
    "semiquadratic": {"a": 0.0, "delta": 4.0},
    "logexp": {"a": 0.0, "b": 1.0, "c": 1.0},
    "leaky-relu": {"negative_slope": 0.01},
    "prelu": {"negative_slope": 0.25},
    "celu": {"alpha": 1.0},
    "quick-gelu": {"beta": 1.702},
    "squareplus": {"b": 4.0},
    "softshrink": {"lambd": 0.5},
    "hardshrink": {"lambd": 0.5},
    "sine": {"omega": 1.0},
    "snake": {"alpha": 1.0},
}
HINGES = (
    *("relu", "elu", "gelu", "silu", "mish", "softplus", "leaky-relu", "prelu", "selu", "celu"),
    *("gelu-tanh", "quick-gelu", "squareplus", "logsigmoid", "hardswish", "sparse-plus"),
)
SELU_SCALE, SELU_ALPHA = "1.0507009873554804934193349852946", "1.6732632423543772848170429916717"


def defaults(name):
    width = {"theta": 1.0} if name.startswith("b-") else {}
    return width | DEFAULTS.get(name.removeprefix("b-"), {})


def evaluate(lib, name, x, normalization="unit", **params):
    if not name.startswith("b-"):
        return plain(lib, name, x, **params)
    theta = params.pop("theta")
    return unit_bell(lib, name.removeprefix("b-"), x / theta, normalization, **params) / theta


def plain(lib, name, x, *, q=None, beta=None, a=None, delta=None, b=None, c=None, **others):
    def clip(x, low, high):
        return lib.where(x > high, 0 * x + high, lib.where(x > low, x, 0 * x + low))

    alpha, lambd = others.get("alpha"), others.get("lambd")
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
        case "leaky-relu" | "prelu":
            return lib.where(x > 0, x, others["negative_slope"] * x)
        case "selu":
            left = lib.number(SELU_ALPHA) * (lib.exp(x) - 1)
            return lib.number(SELU_SCALE) * lib.where(x > 0, x, left)
        case "celu":
            return lib.where(x > 0, x, alpha * (lib.exp(x / alpha) - 1))
        case "gelu-tanh":
            root = lib.number("0.79788456080286535587989211986876")  # √(2/π)
            return x * (1 + lib.tanh(root * (x + lib.number("0.044715") * x * x * x))) / 2
        case "quick-gelu":
            return x / (1 + lib.exp(-beta * x))
        case "squareplus":
            return (x + (x * x + b) ** 0.5) / 2
        case "logsigmoid":
            return lib.log(1 / (1 + lib.exp(-x)))
        case "hardswish":
            return x * clip(x + 3, 0, 6) / 6
        case "sparse-plus":
            return lib.where(x > 1, x, lib.where(x > -1, (x + 1) * (x + 1) / 4, 0 * x))
        case "relu6":
            return clip(x, 0, 6)
        case "hardtanh":
            return clip(x, -1, 1)
        case "hardsigmoid":
            return clip(x + 3, 0, 6) / 6
        case "softsign":
            return x / (1 + lib.where(x > 0, x, -x))
        case "tanhshrink":
            return x - lib.tanh(x)
        case "softshrink":
            return lib.where(x > lambd, x - lambd, lib.where(x > -lambd, 0 * x, x + lambd))
        case "hardshrink":
            return lib.where(x > lambd, x, lib.where(-x > lambd, x, 0 * x)) + 0 * lambd
        case "gaussian":
            return lib.exp(-x * x)
        case "exponential":
            return lib.exp(x)
        case "sine":
            return lib.sin(others["omega"] * x)
        case "snake":
            return x + lib.sin(alpha * x) * lib.sin(alpha * x) / alpha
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
        printed = (sigma(u + 1) - 2 * sigma(u) + sigma(u - 1)) / 2
    else:  # equation (3.3)
        printed = (sigma(u + 1) - sigma(u - 1)) / 2
    return printed if normalization == "printed" else printed / printed_mass(lib, name, **params)


def printed_mass(lib, name, negative_slope=0, **others):
    """Half of a hinge's change of slope, or a sigmoidal's climb."""
    if name in HINGES:
        turn = {"selu": lib.number(SELU_SCALE), "logsigmoid": -1}.get(name, 1 - negative_slope)
        return turn / 2
    return {"tanh": 2, "hardtanh": 2, "softsign": 2, "relu6": 6}.get(name, 1)


def power_bell(lib, u, m, q):
    """Equation (3.2)."""
    terms = (
        (-1) ** i * comb(m + 1, i) * plain(lib, "repu", u + ((m + 1) / 2 - i), q=q)
        for i in range(m + 2)
    )
    return sum(terms) / factorial(m)
