"""Held-out cases: no rule of the verdict of `check` was chosen to suit them."""

import math

import numpy as np
from scipy import special

import refnet
from validation.oracle.case import (
    Case,
    elu,
    elu_grad,
    gelu,
    gelu_grad,
    hinge_bell,
    mish,
    mish_grad,
    normal_cdf,
    normal_pdf,
    relu,
    sigmoid,
    silu,
    silu_grad,
    softplus,
    step,
    tanh_grad,
)

B_TANH = refnet.activation("b-tanh", theta=0.25)
B_SPLINE = refnet.activation("b-spline", q=2)
LOGEXP = refnet.activation("logexp", a=1, b=0.5, c=2)
REPU = refnet.activation("repu", q=2.5)
SEMILINEAR = refnet.activation("semilinear", delta=3)
SEMIQUADRATIC = refnet.activation("semiquadratic", a=0.5, delta=2)


def b_tanh(x, theta=0.25):
    return (np.tanh(x / theta + 1) - np.tanh(x / theta - 1)) / (4 * theta)


def b_tanh_grad(x):
    return 4 * (tanh_grad(4 * x + 1) - tanh_grad(4 * x - 1))


def b_tanh_case(name, dtype="float64", **changes):
    case = Case(name, B_TANH, b_tanh, b_tanh_grad, dtype)
    return case._replace(
        **{"grad_theta": lambda x: -4 * (b_tanh(x) + x * b_tanh_grad(x)), **changes}
    )


def spline(x):
    return np.where(abs(x) < 0.5, 0.75 - x * x, relu(1.5 - abs(x)) ** 2 / 2)


def spline_grad(x, knot=0.5):
    return np.where(abs(x) < knot, -2 * x, -np.sign(x) * relu(1.5 - abs(x)))


def logexp(x):
    return 1 - (softplus(1.5 - 2 * x) - softplus(0.5 - 2 * x))


def logexp_grad(x):
    return 2 * (sigmoid(1.5 - 2 * x) - sigmoid(0.5 - 2 * x))


def hard_sigmoid(x):
    return np.clip(x + 3, 0, 6) / 6


def semiquadratic(x):
    t = np.clip((x - 0.5) / 2, -1, 1)
    return 0.5 + t - t * abs(t) / 2


def semiquadratic_grad(x):
    return relu(1 - abs(x - 0.5) / 2) / 2


def pade_tanh(x):
    x = np.clip(x, -4.97, 4.97)
    s = x * x
    return x * (135135 + s * (17325 + s * (378 + s))) / (135135 + s * (62370 + s * (3150 + 28 * s)))


def table_sigmoid(x):
    grid = np.linspace(-20, 20, 4097)
    return np.interp(x, grid, sigmoid(grid)).astype(x.dtype)


def rough_exp_sigmoid(x):
    """With ln 2 to five digits in the range reduction of exp."""
    return 1 / (1 + np.exp2(-x / 0.69315))


def mish_by_one_exponential(x):
    e = np.exp(np.minimum(x, 20))
    n = e * (e + 2)
    return x * (n / (n + 2))


def in_float32(f):
    return lambda x: f(x.astype(np.float32)).astype(x.dtype)


BUGS = [
    Case(
        "tanh by a Padé approximant", "tanh", pade_tanh, lambda x: 1 - pade_tanh(x) ** 2, "float32"
    ),
    Case("tanh as a ratio of exponentials", "tanh", lambda x: np.sinh(x) / np.cosh(x), tanh_grad),
    Case(
        "tanh′ of 1 for |x| < 0.01",
        "tanh",
        np.tanh,
        lambda x: np.where(abs(x) < 0.01, 1, tanh_grad(x)),
        "float32",
    ),
    Case("tanh′ with a floor of 1e-12", "tanh", np.tanh, lambda x: np.maximum(tanh_grad(x), 1e-12)),
    Case(
        "sigmoid from a table",
        "sigmoid",
        table_sigmoid,
        lambda x: table_sigmoid(x) * (1 - table_sigmoid(x)),
        "float32",
    ),
    Case(
        "sigmoid with a short ln 2",
        "sigmoid",
        rough_exp_sigmoid,
        lambda x: rough_exp_sigmoid(x) * rough_exp_sigmoid(-x),
        "float32",
    ),
    Case(
        "sigmoid with 1e-8 in the denominator",
        "sigmoid",
        lambda x: 1 / (1 + np.exp(-x) + 1e-8),
        lambda x: sigmoid(x) * sigmoid(-x),
    ),
    Case(
        "sigmoid′ as e⁻ˣ/(1 + e⁻ˣ)²",
        "sigmoid",
        sigmoid,
        lambda x: np.exp(-x) / (1 + np.exp(-x)) ** 2,
        "float32",
    ),
    Case("SiLU′ mirrored", "silu", silu, lambda x: silu_grad(-x)),
    Case("SiLU′ clamped at 0", "silu", silu, lambda x: relu(silu_grad(x)), "float16"),
    Case("SiLU as hard swish", "silu", lambda x: x * hard_sigmoid(x), silu_grad, "float16"),
    Case(
        "SiLU′ with the size of the upstream gradient",
        "silu",
        silu,
        silu_grad,
        backward=lambda x, upstream: abs(upstream) * silu_grad(x),
    ),
    Case(
        "GELU′ with √2 in float32",
        "gelu",
        gelu,
        lambda x: (1 + special.erf(x / float(np.float32(math.sqrt(2))))) / 2 + x * normal_pdf(x),
    ),
    Case(
        "GELU′ with exp(−x²)",
        "gelu",
        gelu,
        lambda x: normal_cdf(x) + x * normal_pdf(x * math.sqrt(2)),
        "float16",
    ),
    Case(
        "GELU′ saved in float16",
        "gelu",
        gelu,
        lambda x: gelu_grad(x).astype(np.float16).astype(x.dtype),
        "float32",
    ),
    Case(
        "Mish′ 1% low for x < 0, float16",
        "mish",
        mish,
        lambda x: mish_grad(x) * (1 - step(-x) / 100),
        "float16",
    ),
    Case(
        "ELU with α = 1.001",
        "elu",
        lambda x: elu(x) * (1 + step(-x) / 1000),
        lambda x: elu_grad(x) * (1 + step(-x) / 1000),
        "float32",
    ),
    Case("ELU′ of 0 at the origin", "elu", elu, lambda x: elu_grad(x) * (x != 0)),
    Case(
        "ReLU that stops at 6",
        "relu",
        lambda x: x.clip(0, 6),
        lambda x: step(x) * step(6 - x),
        "float32",
    ),
    Case(
        "softplus that is x above 10",
        "softplus",
        lambda x: np.where(x > 10, x, softplus(x)),
        sigmoid,
        "float32",
    ),
    Case("RePU′ with q rounded", REPU, lambda x: relu(x) ** 2.5, lambda x: 2 * relu(x) ** 1.5),
    Case(
        "RePU by a masked power", REPU, lambda x: step(x) * x**2.5, lambda x: 2.5 * relu(x) ** 1.5
    ),
    Case(
        "semilinear′ that ignores the upper end",
        SEMILINEAR,
        hard_sigmoid,
        lambda x: step(x + 3) / 6,
    ),
    Case("log-exp′ centred at a", LOGEXP, logexp, lambda x: logexp_grad(x - 0.5)),
    Case(
        "B-spline′ with a knot at 0.501",
        B_SPLINE,
        spline,
        lambda x: spline_grad(x, 0.501),
        "float32",
    ),
    b_tanh_case(
        "B-tanh ∂θ as the derivative in ln θ", grad_theta=lambda x: -b_tanh(x) - x * b_tanh_grad(x)
    ),
    b_tanh_case("B-tanh with θ + 1e-8", value=lambda x, theta=0.25: b_tanh(x, theta + 1e-8)),
    hinge_bell("B-ELU taken to be even", "elu", elu, elu_grad, 1.0)._replace(
        grad=lambda x: (
            np.sign(x) * (elu_grad(abs(x) + 1) - 2 * elu_grad(abs(x)) + elu_grad(abs(x) - 1))
        )
    ),
]

SOUND = [
    Case(
        "tanh by expm1",
        "tanh",
        lambda x: -np.sign(x) * np.expm1(-2 * abs(x)) / (1 + np.exp(-2 * abs(x))),
        lambda x: (1 - np.tanh(x)) * (1 + np.tanh(x)),
        "float32",
    ),
    Case(
        "tanh as 1 − 2/(e²ˣ + 1), float16",
        "tanh",
        lambda x: 1 - 2 / (np.exp(2 * x) + 1),
        lambda x: 4 * sigmoid(2 * x) * sigmoid(-2 * x),
        "float16",
    ),
    Case(
        "sigmoid as (1 + tanh(x/2))/2",
        "sigmoid",
        lambda x: (1 + np.tanh(x / 2)) / 2,
        lambda x: tanh_grad(x / 2) / 4,
        "float32",
    ),
    Case(
        "sigmoid as exp(−softplus(−x))",
        "sigmoid",
        lambda x: np.exp(-softplus(-x)),
        lambda x: np.exp(-softplus(-x) - softplus(x)),
    ),
    Case(
        "softplus as x − ln σ(x) reflected",
        "softplus",
        lambda x: x - special.log_expit(x),
        lambda x: 1 - sigmoid(-x),
    ),
    Case(
        "softplus that is x above 20, float32",
        "softplus",
        lambda x: np.where(x > 20, x, np.log1p(np.exp(x))),
        sigmoid,
        "float32",
    ),
    Case(
        "GELU with erfc",
        "gelu",
        lambda x: x * special.erfc(-x / math.sqrt(2)) / 2,
        gelu_grad,
        "float32",
    ),
    Case("GELU with 1 + erf, float16", "gelu", gelu, gelu_grad, "float16"),
    Case(
        "SiLU′ as σ + xσ − xσ²", "silu", silu, lambda x: sigmoid(x) + silu(x) - silu(x) * sigmoid(x)
    ),
    Case("Mish by one exponential", "mish", mish_by_one_exponential, mish_grad, "float32"),
    Case(
        "Mish in float32, stored in float16",
        "mish",
        in_float32(mish),
        in_float32(mish_grad),
        "float16",
    ),
    Case(
        "ELU by max and min",
        "elu",
        lambda x: relu(x) + np.expm1(-relu(-x)),
        lambda x: np.exp(-relu(-x)),
        "float16",
    ),
    Case("ReLU as (x + |x|)/2", "relu", lambda x: (x + abs(x)) / 2, lambda x: (1 + np.sign(x)) / 2),
    Case(
        "RePU by exp and log",
        REPU,
        lambda x: np.exp(2.5 * np.log(relu(x))),
        lambda x: 2.5 * relu(x) * np.sqrt(relu(x)),
        "float32",
    ),
    Case(
        "semilinear as the hard sigmoid",
        SEMILINEAR,
        hard_sigmoid,
        lambda x: step(3 - abs(x)) / 6,
        "float32",
    ),
    Case(
        "semiquadratic by one clipped polynomial", SEMIQUADRATIC, semiquadratic, semiquadratic_grad
    ),
    Case("log-exp by softplus", LOGEXP, logexp, logexp_grad, "float32"),
    Case("B-spline piece by piece", B_SPLINE, spline, spline_grad, "float16"),
    b_tanh_case("B-tanh as printed"),
    b_tanh_case("B-tanh as printed, float32", "float32"),
    hinge_bell("B-ELU as printed", "elu", elu, elu_grad, 2.0),
    hinge_bell("B-softplus as printed, float32", "softplus", softplus, sigmoid, 0.05, "float32"),
]
