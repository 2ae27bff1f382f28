"""The picture of docs/input-derivatives.md: the worked example as a graph."""

import numpy as np

from refnet.plots.style import INK, color, new_figure, save

PRIMES = ["", "′", "″"]


def generate(docs):
    x, w, b, v = 2, 0.5, -0.5, 3
    z = np.array([w * x + b, w, 0])
    sigma = np.tanh(z[0])
    slope = 1 - sigma**2
    h = np.array([sigma, slope * z[1], -2 * sigma * slope * z[1] ** 2 + slope * z[2]])
    jets = {"x": [x, 1, 0], "z": z, "h": h, "F": v * h}

    figure, (ax,) = new_figure(size=(9, 3.2))
    box = {"boxstyle": "round,pad=0.45", "facecolor": "white", "edgecolor": INK}
    for column, (name, jet) in enumerate(jets.items()):
        for order, value in enumerate(jet):
            label = f"{name}{PRIMES[order]} = {value:.3f}".rstrip("0").rstrip(".")
            ax.text(column, -order, label.replace("-", "−"), ha="center", va="center", bbox=box)
    for column, step in enumerate(["times w, plus b", "tanh", "times v"]):
        ax.text(column + 0.5, 0.45, step, ha="center")
        for order in range(3):
            # Only the activation mixes the rows.
            for source in range(order + 1) if step == "tanh" else [order]:
                arrow = {"arrowstyle": "-|>", "color": INK if source == order else color(1)}
                ax.annotate("", (column + 0.74, -order), (column + 0.26, -source), arrowprops=arrow)
    for order, row in enumerate(["value", "first derivative", "second derivative"]):
        ax.text(-0.3, -order, row, ha="right", va="center")
    ax.set(xlim=(-1, 3.35), ylim=(-2.4, 0.75))
    ax.axis("off")
    save(figure, docs / "figures" / "input-derivatives.png", dpi=100)
