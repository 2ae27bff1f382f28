"""A wave that steepens into a front

In Burgers' equation, ∂u/∂t + u ∂u/∂x = ν ∂²u/∂x², each part of a wave moves at a speed equal to its
height. A sine wave therefore steepens, until the small viscosity ν = 0.01/π holds it at a front
that is a hundredth wide. `refnet.solve` moves its points to the front. The script stops at a
loose tolerance to be quick; without it, the search goes on to many more digits.
"""

import numpy as np
from matplotlib.figure import Figure

import refnet


def burgers(u):
    return u.d("t") + u * u.d("x") - 0.01 / np.pi * u.d("x", "x")


solution = refnet.solve(
    burgers,
    {"x": (-1, 1), "t": (0, 1)},
    [({"t": 0}, lambda u, x: u + np.sin(np.pi * x)), ({"x": [-1, 1]}, lambda u: u)],
    hidden=[10, 10, 10],
    tolerance=3e-3,
    seconds=None,
    max_steps=1000,
)
print(solution.message)

figure = Figure(figsize=(9.5, 3.6), layout="constrained")
left, right = figure.subplots(1, 2)
solution.plot(left)
x = np.linspace(-1, 1, 2001)
for t in (0, 0.25, 0.5, 1):
    right.plot(x, solution(x=x, t=t), label=f"t = {t}")
right.set(xlabel="x", ylabel="u")
right.legend(frameon=False)
figure.savefig("burgers.png")
