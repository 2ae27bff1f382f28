"""The figure and the table of docs/quadrature.md."""

from pathlib import Path

import numpy as np

import refnet
from refnet.data.targets import example_target
from refnet.plots.style import INK, color, new_figure, save
from scripts.manual_parts._blocks import replace_block

X = np.linspace(-1, 1, 2000)


def generate(docs: Path) -> None:
    figure, (left, right) = new_figure(1, 2, size=(9.6, 3.7))
    draw_series(left)
    draw_solved_network(right)
    for ax in (left, right):
        ax.set_xlabel("x")
        ax.legend(frameon=False, fontsize=9, loc="lower left")
    save(figure, docs / "figures" / "quadrature.png", dpi=105)
    replace_block(docs / "quadrature.md", "ridge", ridge_table())


def draw_series(ax):
    bell, rule = refnet.activation("b-tanh", theta=1 / 40), refnet.quadrature_rule("lobatto", 40)
    ax.plot(X, example_target(X), color=INK, linewidth=1, label="f")
    for index, name in enumerate(["series", "normalised series"]):
        values = refnet.quadrature_series(example_target, X, bell, *rule, normalized=bool(index))
        ax.plot(X, values, color=color(index), linewidth=1.4, label=name)
    ax.set_title("The series: 40 Lobatto nodes, θ = 1/40", fontsize=10)


def draw_solved_network(ax):
    net, _ = solved()
    terms = net.layer_outputs(X)[0] * net.params["W1"][:, 0]
    lines = ax.plot(X, terms, color=color(3), linewidth=0.8)
    lines[0].set_label("terms of the QBNN")
    ax.plot(X, net(X), color=color(2), linewidth=2.4, label="QBNN")
    ax.plot(X, example_target(X), color=INK, linewidth=1, label="f")
    nodes = -net.params["b0"]
    ax.plot(nodes, 0 * nodes, "o", color=INK, markersize=3.5, label="nodes")
    ax.set_title("The solved QBNN: 10 Lobatto nodes", fontsize=10)


def solved(ridge=None):
    nodes, _ = refnet.quadrature_rule("lobatto", 10)
    net = refnet.qbnn(nodes, refnet.activation("b-tanh", theta=0.1), bias=False)
    return net, refnet.solve_qbnn(net, X, example_target(X), ridge=ridge)


def ridge_table():
    rows = ["| `ridge` | training MSE | largest weight |", "|---|---|---|"]
    for ridge in (1e-12, None, 1e-6, 1e-3):
        net, mse = solved(ridge)
        name = "default" if ridge is None else f"{ridge:.0e}".replace("e-0", "e-")
        rows.append(f"| {name} | {mse:.2g} | {np.abs(net.params['W1']).max():,.1f} |")
    return "\n".join(rows)
