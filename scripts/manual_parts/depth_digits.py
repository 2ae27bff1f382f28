"""docs/deep-networks.md: deep networks on scikit-learn's digits, in about seven minutes."""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

import refnet
from refnet.activations import BUILT_IN_NAMES
from scripts.manual_parts._blocks import replace_block, table

TRAINING_ROWS = 1400
RATES, RATES_AT_200 = (1e-3, 1e-4), (1e-4, 1e-5)
SOME = ("relu", "gelu", "tanh", "sigmoid", "b-relu", "b-tanh", "b-gelu")


def generate(docs: Path) -> None:
    names = [name for name in BUILT_IN_NAMES if refnet.activation(name).trainable]
    shaped = {name: best_accuracy(name, 50, None, RATES) for name in names}
    groups: dict[int, list[str]] = {}
    for name, accuracy in shaped.items():
        groups.setdefault(round(100 * accuracy), []).append(f"`{name}`")
    rows = [[f"{share}%", ", ".join(groups[share])] for share in sorted(groups, reverse=True)]
    replace_block(docs / "deep-networks.md", "every", table(["test accuracy", "activations"], rows))

    rows = {
        "8 layers, `lecun`": [best_accuracy(name, 8, "lecun", RATES) for name in SOME],
        "50 layers, `lecun`": [best_accuracy(name, 50, "lecun", RATES) for name in SOME],
        "50 layers, `shaped`": [shaped[name] for name in SOME],
        "200 layers, `shaped`": [best_accuracy(name, 200, None, RATES_AT_200) for name in SOME],
    }
    cells = [[label, *(f"{accuracy:.0%}" for accuracy in row)] for label, row in rows.items()]
    replace_block(
        docs / "deep-networks.md", "digits", table(["", *(f"`{n}`" for n in SOME)], cells)
    )


def best_accuracy(name: str, depth: int, init: str | None, rates: tuple[float, ...]) -> float:
    x, y = load_digits(return_X_y=True)
    train, test = np.split(np.random.default_rng(0).permutation(len(y)), [TRAINING_ROWS])
    spread = x[train].std(axis=0)
    x = (x - x[train].mean(axis=0)) / np.where(spread > 0, spread, 1)
    accuracies = []
    for rate in rates:
        net = refnet.mlp([64, *[64] * depth, 10], name, init=init, seed=0, dtype="float32")
        try:
            refnet.train(
                net, x[train], y[train], loss="cross-entropy", optimizer=refnet.Adam(rate),
                schedule="cosine", epochs=20, batch_size=64, seed=0,
            )  # fmt: skip
            accuracies.append(np.mean(refnet.predict(net, x[test]).argmax(axis=1) == y[test]))
        except refnet.DivergenceError:
            accuracies.append(0.0)
    print(name, depth, init, np.round(accuracies, 3), flush=True)
    return float(max(accuracies))
