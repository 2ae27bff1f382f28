"""The course's sliders. A page asks for one by showing its still, `figures/sliders/NAME.png`."""

from functools import cache

import numpy as np
from scipy.interpolate import BarycentricInterpolator

import refnet
from refnet.approximation.signal_statistics import measured
from refnet.data.targets import example_target
from refnet.plots.style import color

from .slider import Control, Frame, Line, Panel, Slider

BLUE, ORANGE, RED, PALE, GREY = map(color, (0, 1, 2, 3, 8))
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def number(value):
    """Two significant digits, with a power of ten if the value is very small or large."""
    digits, exponent = f"{value:.1e}".split("e")
    if abs(int(exponent)) < 4:
        return f"{float(f'{value:.1e}'):g}"
    return f"{digits}×10{str(int(exponent)).translate(SUPERSCRIPTS)}"


def neuron(name, w, b):
    x, f = np.linspace(-4, 4, 321), refnet.activation(name)
    caption = f"The sum w·x + b is 0 at x = {0 - b / w:g}." if w else "With w = 0, x has no effect."
    return Frame(caption.replace("-", "−"), [(x, w * x + b), (x, f(w * x + b))])


NEURON = Slider(
    [
        Control("activation", ["tanh", "sigmoid", "relu"], "tanh"),
        Control("weight w", [-4, -2, -1, -0.5, 0, 0.5, 1, 2, 4, 8], 2),
        Control("bias b", [-4, -3, -2, -1, 0, 1, 2, 3, 4], -1),
    ],
    [
        Panel(
            "input x", "output", (-4, 4), (-2, 2),
            [Line("the sum z = w·x + b", GREY, "dashed"), Line("the output σ(z)", BLUE)],
        )
    ],
    neuron,
)  # fmt: skip

CURVATURE, STEPS = np.array([1.0, 40.0]), 40


def descent(learning_rate, momentum):
    optimizer, path = refnet.Momentum(learning_rate, momentum), [np.array([-4.0, 1.0])]
    state = optimizer.init({"p": path[0]})
    for _ in range(STEPS):
        updates, state = optimizer.update({"p": CURVATURE * path[-1]}, state)
        path.append(path[-1] + updates["p"])
    first, last = (CURVATURE @ point**2 / 2 for point in (path[0], path[-1]))
    angles, radii = np.append(np.linspace(0, 2 * np.pi, 200), np.nan), np.arange(1, 10)[:, None]
    contours = (radii * np.cos(angles)).ravel(), (radii * np.sin(angles)).ravel() / np.sqrt(40)
    caption = f"In {STEPS} steps the loss (p₁² + 40p₂²)/2 goes from {first:g} to {number(last)}."
    return Frame(caption, [contours, np.transpose(path), np.transpose(path), ([0], [0])])


DESCENT = Slider(
    [
        Control("learning rate η", [0.005, 0.01, 0.02, 0.03, 0.04, 0.045, 0.05, 0.052], 0.045),
        Control("momentum μ", [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95], 0.9),
    ],
    [
        Panel(
            "p₁", "p₂", (-4.5, 2), (-1.5, 1.5),
            [
                Line("equal loss", PALE, "thin"), Line("", BLUE, "thin"),
                Line("steps from (−4, 1)", BLUE, "dots"), Line("minimum", RED, "dots"),
            ],
        )
    ],
    descent,
)  # fmt: skip

STARTS = {"lecun": BLUE, "he": ORANGE, "shaped": RED}


def signal(name, depth):
    x = np.random.default_rng(0).normal(size=(32, 64))
    nets = [refnet.mlp([64] * (depth + 2), name, init=init, seed=0) for init in STARTS]
    found, layers = [measured(net, x) for net in nets], np.arange(depth + 1)
    firsts = (
        f"{number(one.gradient[0])} ({init})" for init, one in zip(STARTS, found, strict=True)
    )
    return Frame(
        f"The gradient reaches layer 0 with length {', '.join(firsts)}.",
        [(layers, np.log10(one.spread)) for one in found]
        + [(layers, np.log10(one.gradient)) for one in found],
    )


SIGNAL = Slider(
    [
        Control("activation", ["relu", "tanh", "sigmoid"], "relu"),
        Control("hidden layers", [2, 5, 10, 20, 30, 40, 50], 30),
    ],
    [
        Panel(
            "layer", title, (0, 52), (-10, 2), [Line(f'init="{s}"', c) for s, c in STARTS.items()]
        )
        for title in ("log₁₀ of the spread of the sums", "log₁₀ of the length of the gradient")
    ],
    signal,
)

NODES = {"evenly spaced": "trapezoid", "Chebyshev": "chebyshev", "Gauss–Legendre": "legendre"}


def runge(kind, n):
    def f(x):
        return 1 / (1 + 25 * x**2)

    x, (nodes, _) = np.linspace(-1, 1, 801), refnet.quadrature_rule(NODES[kind], n)
    polynomial = BarycentricInterpolator(nodes, f(nodes), rng=0)(x)
    caption = f"The largest error of the polynomial is {number(np.abs(polynomial - f(x)).max())}."
    return Frame(caption, [(x, f(x)), (x, polynomial), (nodes, f(nodes))])


RUNGE = Slider(
    [Control("nodes", list(NODES), "evenly spaced"), Control("n", range(3, 32, 2), 11)],
    [
        Panel(
            "t", "f(t)", (-1.03, 1.03), (-0.5, 2.1),
            [
                Line("1/(1 + 25t²)", GREY, "dashed"),
                Line("the polynomial through the nodes", BLUE), Line("nodes", RED, "dots"),
            ],
        )
    ],
    runge,
)  # fmt: skip


def bell(name, theta, q):
    has_power = name in ("b-repu", "b-spline")
    return _bell(name, theta, **({"q": q} if has_power else {}))


@cache
def _bell(name, theta, **settings):
    x = np.linspace(-4, 4, 641)
    unit, scaled = (refnet.activation(name, theta=width, **settings)(x) for width in (1, theta))
    area = np.trapezoid(scaled, x)
    caption = f"The peak is {scaled.max():.2f}, and the area from −4 to 4 is {area:.2f}."
    return Frame(caption, [(x, unit), (x, scaled)])


BELL = Slider(
    [
        Control("bell", ["b-tanh", "b-relu", "b-gelu", "b-elu", "b-repu", "b-spline"], "b-tanh"),
        Control("width θ", [0.2, 0.3, 0.4, 0.5, 0.8, 1, 1.5, 2], 0.3),
        Control("power q", [1, 1.25, 1.5, 1.75, 2, 2.25, 2.5, 2.75, 3, 4, 5, 6], 2.5),
    ],
    [
        Panel(
            "x", "B(x)", (-4, 4), (-0.7, 2.6),
            [Line("the bell at θ = 1", GREY, "dashed"), Line("the bell at this θ", BLUE)],
        )
    ],
    bell,
)  # fmt: skip


def series(n, theta):
    x, f = np.linspace(-1, 1, 601), refnet.bell("tanh", theta=theta)
    nodes, weights = refnet.quadrature_rule("lobatto", n)
    total = refnet.quadrature_series(example_target, x, f, nodes, weights)
    terms = (weights * example_target(nodes))[:, None] * f(x - nodes[:, None])
    terms[np.abs(terms) < 0.02] = np.nan  # they would only thicken the axis
    gapped = np.tile(np.append(x, np.nan), n), np.column_stack([terms, np.full(n, np.nan)]).ravel()
    error = np.mean((total - example_target(x)) ** 2)
    caption = f"With tanh's bell on Lobatto nodes, the mean squared error is {number(error)}."
    return Frame(caption, [gapped, (x, example_target(x)), (x, total)])


SERIES = Slider(
    [
        Control("nodes n", [5, 10, 15, 20, 30, 40, 60, 100], 20),
        Control("width θ", [0.01, 0.02, 0.03, 0.05, 0.1, 0.2], 0.05),
    ],
    [
        Panel(
            "x", "y", (-1, 1), (-10, 10),
            [
                Line("each weighted bell", ORANGE, "thin"),
                Line("f(x)", GREY, "dashed"), Line("their sum", BLUE),
            ],
        )
    ],
    series,
)  # fmt: skip

SLIDERS = {
    "neuron": NEURON,
    "descent": DESCENT,
    "signal": SIGNAL,
    "runge": RUNGE,
    "bell": BELL,
    "series": SERIES,
}
