"""A boundary-value problem

Airy's equation u″ = x u, given u at both ends. A QBNN is linear in its weights, and so is its
second derivative. Asking that the equation hold at 300 points, which is called collocation, is
therefore one least-squares problem. No value of the solution inside the interval is used.
"""

import numpy as np
from matplotlib.figure import Figure
from scipy.special import airy

import refnet


def exact(x):
    return airy(x)[0]


ends, x = np.array([-15.0, 3.0]), np.linspace(-15, 3, 300)
gelu_bell = refnet.activation("b-gelu", theta=0.9)
net = refnet.qbnn(np.linspace(-17, 5, 70), gelu_bell, bias=False)

# The hidden layer alone is a network too, with an output for each bell.
bells = refnet.Network({key: net.params[key] for key in ("W0", "b0", "theta0")}, [gelu_bell])
equation = bells.hessian(x)[:, :, 0, 0] - x[:, None] * bells(x)
matrix, right = np.vstack([equation, bells(ends)]), np.append(np.zeros(len(x)), exact(ends))
net.params["W1"][:, 0] = np.linalg.lstsq(matrix, right)[0]

fresh = np.linspace(*ends, 1001)
u, slope = net(fresh)[:, 0], net.jacobian(fresh)[:, 0, 0]
print(f"largest error in u:  {np.abs(u - exact(fresh)).max():.1e}")
print(f"largest error in u′: {np.abs(slope - airy(fresh)[1]).max():.1e}")

figure = Figure(figsize=(8, 4.2), layout="constrained")
top, bottom = figure.subplots(2, sharex=True, height_ratios=[2, 1])
top.plot(fresh, exact(fresh), color="0.8", linewidth=5, label="Ai(x)")
top.plot(fresh, u, label="network")
top.plot(ends, exact(ends), "ko", label="given")
bottom.plot(fresh, u - exact(fresh))
bottom.set(xlabel="x", ylabel="error")
figure.legend(loc="outside upper center", ncols=3, frameon=False)
figure.savefig("boundary_value.png")
