"""How often `refnet.compare` names a winner where there is none, and where there is one."""

from pathlib import Path

import numpy as np

import refnet
from refnet.study.baselines import BASELINES
from scripts.manual_parts._blocks import replace_block, table


def noise(rng):
    return rng.normal(size=(60, 3)), rng.normal(size=60)


def random_labels(rng):
    return rng.normal(size=(60, 3)), rng.integers(2, size=60)


def rare_labels(rng):
    return rng.normal(size=(60, 3)), rng.permutation([f"class {i % 20}" for i in range(60)])


def kinks(rng):
    x = rng.normal(size=(300, 3))
    return x, np.abs(x).sum(axis=1) + rng.normal(0, 0.1, 300)


def quadrants(rng):
    x = rng.normal(size=(150, 3))
    return x, (x[:, 0] * x[:, 1] > 0) ^ (rng.random(150) < 0.05)


# What the target is, how to draw a table, the entrants, the true winner, and the runs.
CASES = (
    ("noise, 60 rows", noise, ("relu", "tanh"), None, 60),
    ("two random classes, 60 rows", random_labels, ("relu", "tanh"), None, 40),
    ("20 random classes of 3 rows each", rare_labels, ("relu", "tanh"), None, 20),
    (r"$\sum_i \lvert x_i \rvert$ + noise of 0.1, 300 rows", kinks, ("relu", "tanh"), "relu", 10),
    ("the sign of $x_1 x_2$, 5% flipped, 150 rows", quadrants, ("relu", "linear"), "relu", 10),
)


def generate(docs: Path) -> None:
    header = ["target", "entered", "runs", "beat both baselines", "right winner", "false winner"]
    rows = []
    for case, (target, draw, entered, truth, runs) in enumerate(CASES):
        past_baselines = right = false = 0
        for run in range(runs):
            found = refnet.compare(*draw(np.random.default_rng([case, run])), entered, seed=run)
            standings = [entry.standing for entry in found.ranking if entry.name in BASELINES]
            past_baselines += standings == ["worse", "worse"]
            right += found.winner is not None and found.winner == truth
            false += found.winner not in (None, truth)
        cells = [target, ", ".join(entered), runs, past_baselines, right if truth else "–", false]
        rows.append(cells)
    replace_block(docs / "comparing-method.md", "false-winners", table(header, rows))
