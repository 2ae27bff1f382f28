"""The figures of docs/activations.md, docs/bells.md and docs/bells-in-detail.md."""

import numpy as np
from scipy.special import erf

from refnet import activation
from refnet.activations import PAPER_BELLS
from refnet.plots import style
from validation.twins.in_mpmath import exact

HINGES = ("relu", "softplus", "gelu")
SIGMOIDALS = ("tanh", "sigmoid")


def curve(ax, index, x, y, label):
    ax.plot(x, y, color=style.color(index), linestyle=style.line_style(index), label=label)


def catalogue():
    figure, axes = style.new_figure(2, 2, size=(9, 5.4), sharex="col")
    for column, (title, names, reach) in enumerate(
        [("hinges", HINGES, (-4, 3)), ("sigmoidals", SIGMOIDALS, (-5, 5))]
    ):
        x = np.linspace(*reach, 1001)
        for i, name in enumerate(names):
            curve(axes[column], i, x, activation(name)(x), name)
            curve(axes[column + 2], i, x, activation(name).grad(x), name)
        axes[column].set(title=title, ylabel="σ(z)")
        axes[column].legend(frameon=False, fontsize=9)
        axes[column + 2].set(xlabel="z", ylabel="σ′(z)")
    return figure


def lost_digits():
    cases = [
        ("tanh′ as 1 − tanh² x", "tanh", "grad", 25, lambda x: 1 - np.tanh(x) ** 2),
        (
            "GELU as x (1 + erf(x/√2))/2",
            "gelu",
            "value",
            -10,
            lambda x: x * (1 + erf(x / 2**0.5)) / 2,
        ),
        ("softplus as ln(1 + eˣ)", "softplus", "value", -45, lambda x: np.log(1 + np.exp(x))),
    ]
    figure, axes = style.new_figure(1, 3, size=(9, 2.8), sharey=True)
    for ax, (title, name, quantity, end, textbook) in zip(axes, cases, strict=True):
        x, f = np.linspace(0, end, 151)[1:], activation(name)
        true = [exact(name, quantity, point) for point in x]
        ours = f.grad(x) if quantity == "grad" else f(x)
        for i, (label, got) in enumerate([("refnet", ours), ("textbook", textbook(x))]):
            error = [float(abs(t - g) / abs(t)) for t, g in zip(true, got.tolist(), strict=True)]
            curve(ax, 2 * i, x, -np.log10(np.clip(error, 1e-16, 1)), label)
        ax.set_title(title, fontsize=11)
        ax.set(xlabel="x", yticks=range(0, 17, 4))
    axes[0].set_ylabel("correct digits, float64")
    axes[0].legend(frameon=False, loc="lower left")
    return figure


def construction():
    figure, axes = style.new_figure(1, 3, size=(9, 3.3))
    u = np.linspace(-3, 3, 601)
    for ax, name in zip(axes, ("b-tanh", "b-relu", "b-repu"), strict=True):
        bell = activation(name)
        for i, (weight, shift, f) in enumerate(bell.shifted_terms()):
            argument = f"u {'+' if shift > 0 else '−'} {abs(shift):g}" if shift else "u"
            label = f"{weight:g} σ({argument})".replace("-", "−").removeprefix("1 ")
            ax.plot(u, weight * f(u + shift), "--", color=style.color(i), lw=1.2, label=label)
        ax.plot(u, bell(u), color=style.INK, lw=2, label="their sum")
        height = 2.2 * bell(0.0) if name != "b-tanh" else 0.65
        ax.set(title=f"σ = {f.name}", xlabel="u", ylim=(-height, height))
        ax.legend(frameon=False, fontsize=8, loc="lower left")
    axes[2].set_title("σ = repu, q = 2")
    return figure


def bells():
    figure, (left, right) = style.new_figure(1, 2, size=(9, 3.2))
    x = np.linspace(-5, 5, 1001)
    for i, name in enumerate(PAPER_BELLS):
        curve(left, i, x, activation(name)(x), name)
    for i, theta in enumerate((2, 1, 0.25)):
        curve(right, i, x, activation("b-tanh", theta=theta)(x), f"θ = {theta}")
    for ax, title in ((left, "θ = 1"), (right, "b-tanh")):
        ax.set(title=title, xlabel="x", ylabel="B(x)")
        ax.legend(frameon=False, fontsize=9)
    return figure


def theta_derivative():
    figure, (left, right) = style.new_figure(1, 2, size=(9, 3))
    bell, x = activation("b-tanh"), np.linspace(-5, 5, 501)
    for i, theta in enumerate((1, 1.3)):
        curve(left, i, x, bell.with_params(theta=theta)(x), f"θ = {theta}")
    curve(right, 1, x, -bell(x), "−g: lower")
    curve(right, 2, x, -x * bell.grad(x), "−u g′: outward")
    right.plot(x, bell.grad(x, wrt="theta"), color=style.INK, lw=2, label="∂B/∂θ")
    for ax, title in ((left, "b-tanh, widened"), (right, "the rate of change at θ = 1")):
        ax.set(title=title, xlabel="x")
        ax.legend(frameon=False, fontsize=9, handlelength=1.4, borderaxespad=0)
    return figure


def power_q():
    figure, axes = style.new_figure(1, 3, size=(9, 3), sharey=True)
    u = np.linspace(-2.5, 4.5, 701)
    for j, name in enumerate(("b-repu", "b-spline")):
        for i, q in enumerate((2, 2.01, 2.5, 3)):
            curve(axes[j], i, u, activation(name, q=q)(u), f"q = {q}")
        axes[j].set(title=name, xlabel="u")
        # A NaN after each whole q breaks the line, so that a jump is not drawn as a slope.
        q = np.linspace(1, 5, 401)
        peak = activation(name, q=q)(0.0)
        if name == "b-repu":
            peak[1::100] = np.nan
        curve(axes[2], 4 + j, q, peak, name)
    axes[0].set_ylabel("g(u)")
    axes[1].legend(frameon=False, fontsize=9)
    axes[2].set(title="g(0)", xlabel="q")
    axes[2].legend(frameon=False, fontsize=9)
    return figure


def generate(docs):
    figures = {
        "activations": catalogue,
        "lost-digits": lost_digits,
        "bell-construction": construction,
        "bells": bells,
        "theta-derivative": theta_derivative,
        "power-q": power_q,
    }
    for name, draw in figures.items():
        style.save(draw(), docs / "figures" / f"{name}.png", dpi=100)
