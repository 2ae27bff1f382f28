"""Your own activation, from formula to PyTorch

The snake activation x + sin²(αx)/α (Ziyin, Hartwig and Ueda, 2020) lets a network keep oscillating
beyond the range of its data. Writing it as one class is enough to train α and to use the compiled
kernels. One more call converts the trained network to PyTorch. refnet has a `snake` of its own, but
this script does not use it.
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import refnet

try:
    import torch
except ImportError:
    print("This example needs PyTorch: install refnet with its `torch` extra.")
    sys.exit()


class Snake(refnet.Activation):
    alpha = refnet.Parameter(1.0, positive=True, trained=True)

    def value(self, x):
        return x + np.sin(self.alpha * x) ** 2 / self.alpha

    def slope(self, x):
        return 1 + np.sin(2 * self.alpha * x)

    def d_alpha(self, x):
        return (x * np.sin(2 * self.alpha * x) - (self.value(x) - x)) / self.alpha


def truth(x):
    return x / 4 + np.sin(2.5 * x)


x, wide = np.linspace(-4, 4, 200), np.linspace(-10, 10, 500)
figure = Figure(figsize=(8, 3.6), layout="constrained")
ax = figure.subplots()
ax.axvspan(-4, 4, color="0.93", label="training data")
ax.plot(wide, truth(wide), color="0.65", linewidth=4, label="truth")

for f in (refnet.activation("tanh"), Snake()):
    net = refnet.mlp([1, 16, 1], f, seed=0)
    refnet.train(net, x, truth(x), optimizer=refnet.Adam(0.03), schedule="cosine", epochs=3000)
    error = np.sqrt(np.mean((net(wide)[:, 0] - truth(wide)) ** 2))
    print(f"{f.name}: RMSE {error:.3f} on an interval 2.5 times as wide as the data")
    ax.plot(wide, net(wide), label=f.name)
ax.set(xlabel="x", ylabel="y")
figure.legend(loc="outside upper center", ncols=4, frameon=False)
figure.savefig("own_activation.png")

module = refnet.to_torch(net)
print("PyTorch trains", *dict(module.named_parameters()))
print(refnet.check_torch(Snake(), refnet.to_torch(Snake())).verdict, "in refnet's checker")
assert np.allclose(module(torch.tensor(wide)).detach(), net(wide))
