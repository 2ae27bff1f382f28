"""Why 1 − tanh² x loses its digits

Neighbouring float64 numbers near 1 are about 10⁻¹⁶ apart. So 1 − tanh² x has an error of about
10⁻¹⁶ however small its true value is, and from |x| = 19 on no digit is correct. The equal form
1 / cosh² x has no subtraction, and keeps its digits.
"""

import numpy as np
from matplotlib.figure import Figure

import refnet

forms = {"1 / cosh² x": lambda x: np.cosh(x) ** -2, "1 − tanh² x": lambda x: 1 - np.tanh(x) ** 2}
x = np.linspace(0, 22, 1500)
exact = refnet.activation("tanh").grad(x)

figure = Figure(figsize=(10, 3.3), layout="constrained")
tail, errors = figure.subplots(1, 2, subplot_kw={"xlabel": "x"})
for name, slope in forms.items():
    report = refnet.check("tanh", grad=slope, domain=22)
    print(report)
    tail.plot(x[x > 17], slope(x[x > 17]), label=f"{name}: {report.verdict}")
    errors.semilogy(x, np.abs(slope(x) / exact - 1), ".", markersize=2)
tail.set_title("the slope of tanh, far out")
tail.legend()
errors.set_title("its relative error")
figure.savefig("lost_digits.png")
