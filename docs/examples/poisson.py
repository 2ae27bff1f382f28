"""Poisson's equation on a flower

Δu = f inside a curved boundary, on which u is given. There is no mesh: a layer of tanh units keeps
its random weights, the trace of its Hessian is each unit's Laplacian, and the output weights that
meet the equation at scattered points come from one least-squares problem.
"""

import numpy as np
from matplotlib.figure import Figure

import refnet


def exact(points):
    x, y = np.moveaxis(points, -1, 0)
    return np.sin(3 * x) * np.cos(4 * y) + x**2 * y


def source(points):
    x, y = points.T
    return -25 * np.sin(3 * x) * np.cos(4 * y) + 2 * y


def flower(radius, angle):
    """The boundary is at radius 1."""
    reach = radius * (1 + 0.2 * np.cos(5 * angle))
    return np.stack([reach * np.cos(angle), reach * np.sin(angle)], axis=-1)


rng = np.random.default_rng(0)
inside = flower(np.sqrt(rng.random(1500)), rng.uniform(0, 2 * np.pi, 1500))
edge = flower(1, np.linspace(0, 2 * np.pi, 300, endpoint=False))

hidden = {"W0": rng.normal(0, 0.6, (2, 400)), "b0": rng.uniform(-1, 1, 400)}
units = refnet.Network(hidden, [refnet.activation("tanh")])
laplacians = np.trace(units.hessian(inside), axis1=2, axis2=3)
matrix, right = np.vstack([laplacians, units(edge)]), np.append(source(inside), exact(edge))
weights = np.linalg.lstsq(matrix, right)[0]

fresh = flower(*np.meshgrid(np.linspace(0, 1, 40), np.linspace(0, 2 * np.pi, 200)))
u = (units(fresh.reshape(-1, 2)) @ weights).reshape(200, 40)
print(f"largest error: {np.abs(u - exact(fresh)).max():.1e}")

figure = Figure(figsize=(8.6, 3.5), layout="constrained")
panels = {"the network": u, "its error": u - exact(fresh)}
for ax, (title, values) in zip(figure.subplots(1, 2), panels.items(), strict=True):
    figure.colorbar(ax.contourf(fresh[..., 0], fresh[..., 1], values, 20, cmap="coolwarm"))
    ax.set(title=title, aspect="equal")
figure.savefig("poisson.png")
