"""A surface to six digits

Franke's function is a surface with two hills and a pit. This script fits it from 2,000 scattered
samples. The projection solver puts a product of two bells at each node of a grid, and chooses their
widths from the data.
"""

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from scipy.interpolate import RBFInterpolator

import refnet


def franke(points):
    x, y = 9 * points.T
    return (
        0.75 * np.exp(-((x - 2) ** 2 + (y - 2) ** 2) / 4)
        + 0.75 * np.exp(-((x + 1) ** 2) / 49 - (y + 1) / 10)
        + 0.5 * np.exp(-((x - 7) ** 2 + (y - 3) ** 2) / 4)
        - 0.2 * np.exp(-((x - 4) ** 2) - (y - 7) ** 2)
    )


samples = np.random.default_rng(0).random((2000, 2))
model = refnet.fit(samples, franke(samples), solver="projection", hidden=26)
peer = RBFInterpolator(samples, franke(samples))

side = (np.arange(120) + 0.5) / 120
fresh = np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2)
truth = franke(fresh)

figure = Figure(figsize=(10, 3.3), layout="constrained")
left, *others = figure.subplots(1, 3, sharey=True, subplot_kw={"aspect": "equal"})
left.contourf(side, side, model.predict(fresh).reshape(120, 120), 20, cmap="cividis")
left.set_title("the fitted surface")
for ax, (name, predict) in zip(
    others, {"refnet": model.predict, "SciPy": peer}.items(), strict=True
):
    errors = np.abs(predict(fresh) - truth).reshape(120, 120) / truth.std()
    print(f"{name}: RMSE {np.sqrt(np.mean(errors**2)):.1e} of the surface's spread")
    image = ax.pcolormesh(side, side, errors, norm=LogNorm(1e-9, 1e-2))
    ax.set_title(f"{name}'s error")
figure.colorbar(image, ax=others)
figure.savefig("surface.png")
