"""The bugs and sound implementations on which the rules of `check` were developed."""

import math

import numpy as np
from scipy import special

import refnet
from validation.oracle.case import (
    Case,
    elu,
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


def tanh_gelu_gate(x):
    return np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))


def tanh_gelu(x):
    return 0.5 * x * (1 + tanh_gelu_gate(x))


def tanh_gelu_grad(x):
    t = tanh_gelu_gate(x)
    return 0.5 * (1 + t) + 0.5 * x * (1 - t * t) * math.sqrt(2 / math.pi) * (1 + 0.134145 * x * x)


def mish_grad_in_closed_form(x):
    e = np.exp(x)
    omega = 4 * (x + 1) + 4 * e**2 + e**3 + e * (4 * x + 6)
    return e * omega / (2 * e + e**2 + 2) ** 2


def without_last(x):
    result = np.zeros_like(x)
    whole = len(x) // 8 * 8
    result[:whole] = mish_grad(x[:whole])
    return result


def flushed(f):
    """`f` on hardware that reads and writes subnormal numbers as 0."""

    def flush(x):
        return np.where(np.abs(x) < np.finfo(x.dtype).tiny, 0 * x, x)

    return lambda x: flush(f(flush(x)))


def through(dtype, f):
    return lambda x: f(x.astype(dtype)).astype(x.dtype)


def mish_bug(name, grad, dtype="float64", cause=""):
    return Case(f"Mish′ {name}", "mish", mish, grad, dtype, cause)


B_GELU = hinge_bell("B-GELU as printed", "gelu", gelu, gelu_grad, 0.5)
B_SILU_16 = hinge_bell("B-SiLU", "silu", silu, silu_grad, 1.0, "float16")
EXACT_TANH = refnet.activation("tanh")


def b_gelu_bug(name, cause="", **changes):
    return B_GELU._replace(name=f"B-GELU {name}", cause=cause, **changes)


BUGS = [
    mish_bug("with a flipped sign", lambda x: -mish_grad(x), cause="flipped sign"),
    mish_bug("too large by 0.01%", lambda x: 1.0001 * mish_grad(x), cause="factor of 1 + 0.0001"),
    mish_bug("too large by 1e-10", lambda x: (1 + 1e-10) * mish_grad(x), cause="constant factor"),
    mish_bug("plus 1e-7", lambda x: mish_grad(x) + 1e-7, cause="offset of 1e-07"),
    mish_bug("without the product rule", lambda x: np.tanh(softplus(x))),
    mish_bug("in closed form", mish_grad_in_closed_form, cause="overflow"),
    mish_bug("in closed form, float32", mish_grad_in_closed_form, "float32", "overflow"),
    mish_bug("0 below −10", lambda x: np.where(x < -10, 0, mish_grad(x)), cause="flushed tail"),
    mish_bug("1 above 5", lambda x: np.where(x > 5, 1, mish_grad(x)), "float32", "flushed tail"),
    mish_bug(
        "as mish(x)/x + …", lambda x: mish_grad(x) - np.tanh(softplus(x)) + mish(x) / x, cause="0/0"
    ),
    mish_bug("computed in float32", through(np.float32, mish_grad), cause="computed in float32"),
    mish_bug("taken at the output", lambda x: mish_grad(mish(x)), cause="at the output"),
    mish_bug("that is SiLU′", silu_grad, cause="this is silu"),
    mish_bug(
        "off by 0.1% on [3, 3.02]", lambda x: mish_grad(x) * (1 + 1e-3 * (abs(x - 3.01) < 0.01))
    ),
    mish_bug("that skips the last partial block", without_last, cause="place in the array"),
    mish_bug("that ignores the upstream gradient", mish_grad, cause="upstream")._replace(
        backward=lambda x, upstream: mish_grad(x)
    ),
    b_gelu_bug("∂x without one 1/θ", "factor of 0.5", grad=lambda x: 0.5 * B_GELU.grad(x)),
    b_gelu_bug("∂θ without the u g′ term", grad_theta=lambda x: -B_GELU.value(x) / 0.5),
    b_gelu_bug(
        "∂θ with a flipped sign", "flipped sign", grad_theta=lambda x: -B_GELU.grad_theta(x)
    ),
    b_gelu_bug(
        "∂x cut off at |u| = 6", "flushed tail", grad=lambda x: B_GELU.grad(x) * (abs(x) < 3)
    ),
    hinge_bell(
        "B-GELU from the tanh approximation", "gelu", tanh_gelu, tanh_gelu_grad, 0.5
    )._replace(cause="tanh approximation"),
    B_SILU_16._replace(
        name="B-SiLU at half mass, float16",
        value=lambda x: B_SILU_16.value(x) / 2,
        grad_theta=None,
        cause="factor of 0.5",
    ),
    Case(
        "GELU′ from the tanh approximation",
        "gelu",
        gelu,
        tanh_gelu_grad,
        "float32",
        "tanh approximation",
    ),
    Case(
        "GELU as x·σ(1.702x)",
        "gelu",
        lambda x: silu(1.702 * x) / 1.702,
        lambda x: silu_grad(1.702 * x),
        "float32",
        "sigmoid approximation",
    ),
    Case(
        "GELU′ with 1/√(2π) to six digits",
        "gelu",
        gelu,
        lambda x: normal_cdf(x) + x * 0.398942 * np.exp(-x * x / 2),
    ),
    Case("ReLU′ that leaks 1e-6", "relu", relu, lambda x: np.maximum(step(x), 1e-6), "float32"),
    Case("ReLU′ that switches at 1e-8", "relu", relu, lambda x: step(x - 1e-8)),
    Case(
        "ReLU′ of 2 at the kink",
        "relu",
        relu,
        lambda x: step(x) + 2 * (x == 0),
        cause="special case at x = 0",
    ),
    Case(
        "softplus′ of 0 at the origin",
        "softplus",
        softplus,
        lambda x: sigmoid(x) * (x != 0),
        "float32",
        "special case at x = 0",
    ),
    Case(
        "softplus as ln(1 + eˣ)",
        "softplus",
        lambda x: np.log(1 + np.exp(x)),
        sigmoid,
        "float32",
        "overflow",
    ),
    Case(
        "ELU′ masked by a product",
        "elu",
        elu,
        lambda x: step(x) + (1 - step(x)) * np.exp(x),
        cause="overflow",
    ),
    Case(
        "sigmoid′ without β",
        refnet.activation("sigmoid", beta=2),
        lambda x: sigmoid(2 * x),
        lambda x: sigmoid(2 * x) * sigmoid(-2 * x),
        cause="factor of 0.5",
    ),
    Case("tanh′ as 1 − tanh", "tanh", np.tanh, lambda x: 1 - np.tanh(x), "float16"),
    Case(
        "SiLU with its input clipped at ±88",
        "silu",
        lambda x: silu(x.clip(-88, 88)),
        silu_grad,
        "float32",
    ),
]

SOUND = [
    Case("tanh′ as 1 − tanh²", "tanh", np.tanh, tanh_grad),
    Case("tanh′ as 1 − tanh², float32", "tanh", np.tanh, tanh_grad, "float32"),
    Case("tanh′ as 1 − tanh², float16", "tanh", np.tanh, tanh_grad, "float16"),
    Case("tanh′ as 1/cosh²", "tanh", np.tanh, lambda x: 1 / np.cosh(x) ** 2),
    Case("tanh as 2σ(2x) − 1", "tanh", lambda x: 2 * sigmoid(2 * x) - 1, tanh_grad, "float32"),
    Case(
        "tanh with subnormals flushed",
        "tanh",
        flushed(EXACT_TANH),
        flushed(EXACT_TANH.grad),
        "float32",
    ),
    Case("sigmoid′ as σ(1 − σ)", "sigmoid", sigmoid, lambda x: sigmoid(x) * (1 - sigmoid(x))),
    Case("GELU with 1 + erf", "gelu", gelu, gelu_grad),
    Case("GELU with 1 + erf, float32", "gelu", gelu, gelu_grad, "float32"),
    Case(
        "GELU with ndtr",
        "gelu",
        lambda x: x * special.ndtr(x),
        lambda x: special.ndtr(x) + x * normal_pdf(x),
    ),
    Case(
        "GELU in float32, stored in float16",
        "gelu",
        through(np.float32, gelu),
        through(np.float32, gelu_grad),
        "float16",
    ),
    Case(
        "SiLU′ from the output",
        "silu",
        silu,
        lambda x: silu(x) + sigmoid(x) * (1 - silu(x)),
        "float32",
    ),
    Case("Mish", "mish", mish, mish_grad),
    Case("Mish, float32", "mish", mish, mish_grad, "float32"),
    Case("ELU′ from the output", "elu", elu, lambda x: np.where(x > 0, 1, elu(x) + 1)),
    Case("softplus by logaddexp", "softplus", lambda x: np.logaddexp(0, x), special.expit),
    Case("ReLU′ of 1 at the kink", "relu", relu, lambda x: 1 - step(-x)),
    Case(
        "ReLU′ of ½ at the kink, subnormals flushed",
        "relu",
        flushed(relu),
        flushed(lambda x: (1 + np.sign(x)) / 2),
        "float32",
    ),
    B_GELU,
    B_SILU_16._replace(name="B-SiLU as printed, float16", grad_theta=None),
    hinge_bell("B-ReLU as printed, float32", "relu", relu, step, 0.1, "float32"),
    hinge_bell("B-Mish as printed, float32", "mish", mish, mish_grad, 0.3, "float32"),
]
