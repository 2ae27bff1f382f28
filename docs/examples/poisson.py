"""Poisson's equation on a flower

Δu = f inside a curved boundary, on which u is given. There is no mesh: `refnet.solve` needs only a
function that says which points are inside, and finds the boundary from that.
"""

import numpy as np
from matplotlib.figure import Figure

import refnet


def exact(x, y):
    return np.sin(3 * x) * np.cos(4 * y) + x**2 * y


def poisson(u, x, y):
    source = -25 * np.sin(3 * x) * np.cos(4 * y) + 2 * y
    return u.d("x", "x") + u.d("y", "y") - source


def reach(angle):
    return 1 + 0.2 * np.cos(5 * angle)


solution = refnet.solve(
    poisson,
    {"x": (-1.2, 1.2), "y": (-1.2, 1.2)},
    [("boundary", lambda u, x, y: u - exact(x, y))],
    inside=lambda x, y: np.hypot(x, y) < reach(np.arctan2(y, x)),
)
print(solution.message)

share, angle = np.meshgrid(np.linspace(0, 1, 40), np.linspace(0, 2 * np.pi, 200))
x, y = share * reach(angle) * np.cos(angle), share * reach(angle) * np.sin(angle)
u = solution(x=x, y=y)
print(f"largest error: {np.abs(u - exact(x, y)).max():.1e}")

figure = Figure(figsize=(8.6, 3.5), layout="constrained")
panels = {"the network": u, "its error": u - exact(x, y)}
for ax, (title, values) in zip(figure.subplots(1, 2), panels.items(), strict=True):
    figure.colorbar(ax.contourf(x, y, values, 20, cmap="coolwarm"))
    ax.set(title=title, aspect="equal")
figure.savefig("poisson.png")
