"""A boundary-value problem

Airy's equation u″ = x u, given u at both ends. `refnet.solve` fits a network of GELU bells so that
the equation holds at scattered points, which is called collocation. No value of the solution inside
the interval is used.
"""

import numpy as np
from matplotlib.figure import Figure
from scipy.special import airy

import refnet

ends = np.array([-15.0, 3.0])
given = airy(ends)[0]
solution = refnet.solve(
    lambda u, x: u.d("x", "x") - x * u,
    {"x": (-15, 3)},
    [({"x": ends}, lambda u: u - given)],
    activation="b-gelu",
)
print(solution.message)

x = np.linspace(*ends, 1001)
exact, exact_slope, _, _ = airy(x)
print(f"largest error in u:  {np.abs(solution(x=x) - exact).max():.1e}")
print(f"largest error in u′: {np.abs(solution.d('x')(x=x) - exact_slope).max():.1e}")

figure = Figure(figsize=(8, 4.2), layout="constrained")
top, bottom = figure.subplots(2, sharex=True, height_ratios=[2, 1])
top.plot(x, exact, color="0.8", linewidth=5, label="Ai(x)")
top.plot(x, solution(x=x), label="network")
top.plot(ends, given, "ko", label="given")
bottom.plot(x, solution(x=x) - exact)
bottom.set(xlabel="x", ylabel="error")
figure.legend(loc="outside upper center", ncols=3, frameon=False)
figure.savefig("boundary_value.png")
