"""The figure of docs/optimizers.md."""

import numpy as np

import refnet
from refnet.plots import style

CURVATURE = np.array([1.0, 40.0])
STEPS = 40


def descend(optimizer):
    path = [np.array([-4.0, 1.0])]
    state = optimizer.init({"p": path[0]})
    for _ in range(STEPS):
        updates, state = optimizer.update({"p": CURVATURE * path[-1]}, state)
        path.append(path[-1] + updates["p"])
    return np.array(path)


def generate(docs):
    optimizers = {
        "plain descent, η = 0.048": refnet.Momentum(0.048, 0),
        "momentum 0.5, η = 0.048": refnet.Momentum(0.048, 0.5),
        "Adam, η = 0.13": refnet.Adam(0.13),
    }
    figure, axes = style.new_figure(1, 3, size=(9, 2.6), sharey=True)
    x, y = np.meshgrid(np.linspace(-4.5, 1, 100), np.linspace(-1.2, 1.2, 100))
    for i, (ax, (title, optimizer)) in enumerate(zip(axes, optimizers.items(), strict=True)):
        ax.contour(x, y, np.sqrt(CURVATURE[0] * x**2 + CURVATURE[1] * y**2), 9, colors="0.8")
        ax.plot(*descend(optimizer).T, ".-", color=style.color(i), linewidth=1)
        ax.plot(0, 0, "*", color=style.INK, markersize=11)
        ax.set(title=title, xlabel="p₁")
        ax.grid(False)
    axes[0].set_ylabel("p₂")
    figure.suptitle(f"{STEPS} steps down (p₁² + 40p₂²)/2, towards the star")
    style.save(figure, docs / "figures" / "optimizers.png", dpi=100)
