"""An example comparison, and the results on public tables if REFNET_TEST_DATA has them."""

import os
from pathlib import Path

import numpy as np

import refnet
from refnet.study.baselines import LINEAR
from refnet.study.ranking import leader
from scripts.manual_parts._blocks import replace_block, table

TABLES = (
    ("motorcycle", "mcycle.csv", {"target": "accel"}),
    ("NIST Gauss1", "Gauss1.dat", {"target": 1, "skip_rows": 60}),
    ("auto MPG", "auto-mpg.data", {"target": "mpg"}),
    ("iris", "iris.csv", {"target": "class"}),
    ("glass", "glass.csv", {"target": "Type"}),
    ("Wisconsin breast cancer", "breast-cancer-wisconsin.data", {"target": -1}),
    ("red wine quality", "winequality-red.csv", {"target": "quality"}),
)


def generate(docs: Path) -> None:
    _example(docs)
    if folder := os.environ.get("REFNET_TEST_DATA"):
        _public_tables(docs, Path(folder, "tables"))


def _example(docs: Path) -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 3))
    y = np.abs(x).sum(axis=1) + rng.normal(0, 0.1, 300)
    comparison = refnet.compare(x, y, ["relu", "gelu", "tanh"])
    replace_block(docs / "comparing.md", "example", f"```text\n{comparison}\n```")


def _public_tables(docs: Path, folder: Path) -> None:
    header = ["table", "rows", "score", "leader", LINEAR, "winner"]
    rows = []
    for title, name, options in TABLES:
        data = refnet.read_table(folder / name, mixed=True, **options)
        found = refnet.compare(data.x, data.y)
        best, linear = leader(found.ranking), next(e for e in found.ranking if e.name == LINEAR)
        cells = [
            title,
            f"{len(data.y):,}",
            "RMSE" if best.accuracy is None else "log loss",
            f"{best.score:#.3g} ({best.name})",
            f"{linear.score:#.3g} ({linear.standing})",
            found.winner or "none",
        ]
        rows.append(cells)
    replace_block(docs / "comparing-method.md", "public-tables", table(header, rows))
