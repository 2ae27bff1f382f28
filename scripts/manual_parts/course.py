"""The pictures that open the course's chapters, where no slider does."""

import numpy as np
from scipy.interpolate import BarycentricInterpolator

import refnet
from refnet.plots.style import INK, color, line_style, new_figure, save

TARGET = {"color": "0.8", "linewidth": 5}


def parabola():
    figure, (left, right) = new_figure(1, 2, size=(9, 3.3), sharey=True)
    x, relu = np.linspace(0, 3, 301), refnet.activation("relu")
    terms = {"ReLU(x)": relu(x), "2 ReLU(x − 1)": 2 * relu(x - 1), "2 ReLU(x − 2)": 2 * relu(x - 2)}
    for i, (label, term) in enumerate(terms.items()):
        left.plot(x, term, color=color(i), linestyle=line_style(i), linewidth=2, label=label)
    right.plot(x, x**2, label="x²", **TARGET)
    right.plot(x, sum(terms.values()), "o-", markevery=100, color=INK, label="F(x)")
    for ax, title in ((left, "each neuron times its output weight"), (right, "added together")):
        ax.set(title=title, xlabel="x", xticks=range(4))
        ax.legend(frameon=False)
    return figure


def backpropagation():
    x, y, w, b, v = 2, 1, 0.5, -0.5, 3
    z = w * x + b
    h = np.tanh(z)
    do = 2 * (v * h - y)
    dz = do * v * (1 - h**2)
    boxes = {  # its place, formula, value and derivative
        "w": ((0, 2), "w", w, dz * x),
        "x": ((0, 1), "x", x, None),
        "b": ((0, 0), "b", b, dz),
        "z": ((1, 1), "z = wx + b", z, dz),
        "h": ((2, 1), "h = tanh z", h, do * v),
        "v": ((2, 2), "v", v, do * h),
        "o": ((3, 1), "o = vh", v * h, do),
        "y": ((3, 2), "y", y, None),
        "L": ((4, 1), "L = (o − y)²", (v * h - y) ** 2, 1),
    }
    figure, (ax,) = new_figure(size=(9, 3.6))
    ax.set(xlim=(-0.4, 4.4), ylim=(-0.5, 2.45))
    ax.set_axis_off()
    drawn = {}
    for name, (place, formula, value, derivative) in boxes.items():
        style = {"boxstyle": "round,pad=0.45", "facecolor": "#eef4fb", "edgecolor": color(0)}
        text = f"{formula}\n{round(value, 3):g}".replace("-", "−")
        drawn[name] = ax.text(*place, text, ha="center", va="center", fontsize=11, bbox=style)
        if derivative is not None:
            label = f"∂L/∂{name} = {round(derivative, 3):g}"
            ax.text(place[0], place[1] - 0.42, label, ha="center", color=color(2), fontsize=10)
    for source, sink in ("wz", "xz", "bz", "zh", "ho", "vo", "oL", "yL"):
        ends = {"patchA": drawn[source].get_bbox_patch(), "patchB": drawn[sink].get_bbox_patch()}
        arrow = {"arrowstyle": "-|>", "color": INK, **ends}
        ax.annotate("", boxes[sink][0], boxes[source][0], arrowprops=arrow)
    ax.text(3, 0.1, "forward pass: the values →", ha="center", color=INK, fontsize=11)
    ax.text(3, -0.2, "← backward pass: the derivatives", ha="center", color=color(2), fontsize=11)
    return figure


def extrapolation():
    figure, axes = new_figure(1, 2, size=(9, 3), sharey=True)
    x, wide = np.linspace(-2, 2, 60), np.linspace(-7, 7, 701)
    for i, (ax, name) in enumerate(zip(axes, ("relu", "tanh"), strict=True)):
        net = refnet.mlp([1, 16, 1], name, bias_range=1, seed=0)
        settings = {"optimizer": refnet.Adam(0.05), "schedule": "cosine", "backend": "numpy"}
        refnet.train(net, x, np.sin(2 * x), epochs=500, **settings)
        ax.axvspan(-2, 2, color=color(9), alpha=0.25, linewidth=0, label="training data")
        ax.plot(wide, np.sin(2 * wide), label="sin 2x", **TARGET)
        ax.plot(wide, net(wide), color=color(2 * i), label="network")
        ax.set(title=f"16 units of {name}", xlabel="x", ylim=(-5, 5))
        ax.legend(frameon=False, fontsize=9, loc="lower left")
    return figure


def one_integral():
    figure, axes = new_figure(1, 3, size=(9, 3), sharey=True)
    t = np.linspace(-1, 1, 201)
    rules = {"trapezoid": ("trapezoid", 3), "Simpson": ("lobatto", 3), "Gauss": ("legendre", 2)}
    for ax, (name, rule) in zip(axes, rules.items(), strict=True):
        nodes, weights = refnet.quadrature_rule(*rule)
        if name == "trapezoid":
            joined = np.interp(t, nodes, np.exp(nodes))
        else:
            joined = BarycentricInterpolator(nodes, np.exp(nodes), rng=0)(t)
        ax.fill_between(t, joined, color=color(0), alpha=0.3, label="the rule's area")
        ax.plot(t, np.exp(t), color=INK, label="eᵗ, with area 2.3504")
        ax.plot(nodes, np.exp(nodes), "o", color=color(2), label="samples")
        ax.set(title=f"{name}: {np.exp(nodes) @ weights:.4f}", xlabel="t", ylim=(0, 2.9))
    axes[0].legend(frameon=False, fontsize=9, loc="upper left")
    return figure


def least_squares():
    figure, (ax,) = new_figure(size=(7, 3.4))
    x = np.linspace(-1, 1, 50)

    def start():
        return refnet.mlp([1, 4, 1], "tanh", seed=0)

    settings = {"optimizer": refnet.Adam(0.02), "schedule": "cosine", "backend": "numpy"}
    losses = refnet.train(start(), x, np.exp(x), epochs=10_000, **settings).loss
    ax.loglog(np.arange(1, len(losses) + 1), np.sqrt(losses), label="Adam")
    steps = [1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300]
    errors = [refnet.levenberg_marquardt(start(), x, np.exp(x), max_steps=k).mse for k in steps]
    ax.loglog(steps, np.sqrt(errors), "o-", color=color(2), label="Levenberg-Marquardt")
    ax.set(title="Four tanh units learn eˣ from 50 samples", xlabel="steps", ylabel="RMSE")
    ax.legend(frameon=False)
    return figure


def collocation():
    figure, (left, right) = new_figure(1, 2, size=(9, 3))
    x, trial = np.linspace(0, 1, 101), np.polynomial.Polynomial([1, -1, 1 / 3])
    left.plot(x, np.exp(-x), label="the true solution", **TARGET)
    left.plot(x, trial(x), label="F(x) = 1 − x + x²/3")
    right.plot(x, (trial.deriv() + trial)(x), label="r(x) = F′(x) + F(x)")
    right.plot([0, 1], [0, 0], "o", color=color(2), label="collocation points")
    for ax, title in ((left, "u′ + u = 0, with u(0) = 1"), (right, "the residual")):
        ax.set(title=title, xlabel="x")
        ax.legend(frameon=False, loc="upper center")
    return figure


def generate(docs):
    drawings = parabola, backpropagation, extrapolation, one_integral, least_squares, collocation
    for draw in drawings:
        save(draw(), docs / "figures" / f"{draw.__name__.replace('_', '-')}.png", dpi=100)
