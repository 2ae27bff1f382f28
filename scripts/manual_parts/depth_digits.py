"""docs/deep-networks.md: deep networks on scikit-learn's digits, in about five minutes."""

from functools import cache
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

import refnet
from refnet.activations import BUILT_IN_NAMES
from scripts.manual_parts._blocks import replace_block, table

TRAINING_ROWS = 1400
RATES = (1e-3, 1e-4)
SOME = ("relu", "gelu", "tanh", "sigmoid", "b-relu", "b-tanh", "b-gelu")
# The hidden layers, the start, and the rates of which the best counts.
ROWS = (
    (8, "lecun", RATES),
    (50, "lecun", RATES),
    (50, "shaped", RATES),
    (200, "shaped", (1e-4,)),
    (200, "shaped", (1e-5,)),
)


def generate(docs: Path) -> None:
    replace_block(docs / "deep-networks.md", "every", every_activation())
    cells = [
        [depth, f"`{init}`", " or ".join(f"$10^{{{np.log10(rate):.0f}}}$" for rate in rates)]
        + [f"{max(accuracy(name, depth, init, rate) for rate in rates):.0%}" for name in SOME]
        for depth, init, rates in ROWS
    ]
    header = ["layers", "start", "rate", *(f"`{name}`" for name in SOME)]
    replace_block(docs / "deep-networks.md", "digits", table(header, cells))


def every_activation() -> str:
    names = [name for name in BUILT_IN_NAMES if refnet.activation(name).trainable]
    found = np.array([[accuracy(name, 50, "shaped", rate) for rate in RATES] for name in names])
    groups: dict[int, list[str]] = {}
    for name, best in zip(names, found.max(axis=1), strict=True):
        groups.setdefault(round(100 * best), []).append(f"`{name}`")
    rows = [[f"{share}%", ", ".join(groups[share])] for share in sorted(groups, reverse=True)]
    fast, slow = np.sum(found >= 0.9, axis=0)
    return (
        f"{table(['test accuracy', 'activations'], rows)}\n\n"
        f"Of these {len(names)}, {slow} pass 90% at the rate $10^{{-4}}$, "
        f"and {fast} do at $10^{{-3}}$."
    )


@cache
def accuracy(name: str, depth: int, init: str, rate: float) -> float:
    """The share of the test digits that come out right; 0 if the training diverges."""
    x, y = load_digits(return_X_y=True)
    train, test = np.split(np.random.default_rng(0).permutation(len(y)), [TRAINING_ROWS])
    spread = x[train].std(axis=0)
    x = (x - x[train].mean(axis=0)) / np.where(spread > 0, spread, 1)
    net = refnet.mlp([64, *[64] * depth, 10], name, init=init, seed=0, dtype="float32")
    try:
        refnet.train(
            net, x[train], y[train], loss="cross-entropy", optimizer=refnet.Adam(rate),
            schedule="cosine", epochs=20, batch_size=64, seed=0,
        )  # fmt: skip
        right = float(np.mean(refnet.predict(net, x[test]).argmax(axis=1) == y[test]))
    except refnet.DivergenceError:
        right = 0.0
    print(f"{name}, {depth} layers, {init}, rate {rate:g}: {right:.1%}", flush=True)
    return right
