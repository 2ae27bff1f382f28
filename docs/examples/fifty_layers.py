"""Fifty layers of a bell

Two spirals, and a network of 50 `b-tanh` layers. From the classical start the gradient is gone
within a few layers, and nothing is learnt. From the shaped start the same network tells them apart.
"""

import numpy as np
from matplotlib.figure import Figure

import refnet

rng = np.random.default_rng(0)
turn, labels = rng.uniform(0.15, 1, 512), np.arange(512) % 2
angle = 2.5 * np.pi * turn + np.pi * labels
x = 2 * turn[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
x += rng.normal(0, 0.05, x.shape)
grid = np.stack(np.meshgrid(*[np.linspace(-2.3, 2.3, 120)] * 2), axis=-1)

figure = Figure(figsize=(10, 3.4), layout="constrained")
gradients, *maps = figure.subplots(1, 3)
for init, ax in zip(("lecun", "shaped"), maps, strict=True):
    net = refnet.mlp([2, *[16] * 50, 2], "b-tanh", init=init, seed=0, dtype="float32")
    report = refnet.signal(net, x)
    gradients.semilogy(report.measured.gradient, label=init)

    refnet.train(
        net, x, labels, loss="cross-entropy", optimizer=refnet.Adam(0.001),
        schedule="cosine", epochs=100, batch_size=32, seed=0,
    )  # fmt: skip
    accuracy = np.mean(refnet.predict(net, x).argmax(axis=1) == labels)
    print(f"{init}: {accuracy:.0%} right; {report.problem or 'the signal passes'}")
    logits = refnet.predict(net, grid.reshape(-1, 2)).reshape(grid.shape)
    margin = np.tanh((logits[..., 1] - logits[..., 0]) / 2)
    ax.pcolormesh(grid[..., 0], grid[..., 1], margin, cmap="coolwarm", vmin=-2, vmax=2)
    ax.scatter(*x.T, c=labels, cmap="coolwarm", s=6)
    ax.set(title=f"{init}: {accuracy:.0%} right", xticks=[], yticks=[], aspect="equal")
gradients.set(xlabel="layer", title="size of the gradient at the start")
gradients.legend(frameon=False)
figure.savefig("fifty_layers.png")
