"""Why 1 − tanh² x loses its digits

Near 1, floats are 10⁻¹⁶ apart, so that is the error of the difference however small the slope is.
From |x| = 19 nothing is left. The equal form 1 / cosh² x subtracts nothing.
"""

import numpy as np
from matplotlib.figure import Figure

import refnet

forms = {"1 − tanh² x": lambda x: 1 - np.tanh(x) ** 2, "1 / cosh² x": lambda x: np.cosh(x) ** -2}

figure = Figure(figsize=(10, 3.3), layout="constrained")
for ax, (name, slope) in zip(figure.subplots(1, 2, sharey=True), forms.items(), strict=True):
    report = refnet.check("tanh", grad=slope, domain=(0.1, 30))
    report.plot(ax).set_title(f"{name} is {report.verdict}")
    print(report)
figure.savefig("lost_digits.png")
