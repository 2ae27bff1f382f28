"""The table of docs/checkers.md on how often `gradcheck` accuses a right gradient."""

from collections import Counter
from pathlib import Path

import numpy as np

import refnet
from scripts.manual_parts._blocks import replace_block, table
from validation.oracle import objectives

FORMULAS, NETWORKS = 300, 20
VERDICTS = ("accurate", "inconclusive", "wrong")


def generate(docs: Path) -> None:
    rng = np.random.default_rng(2025)
    functions = objectives.SMOOTH | objectives.ROUGH
    families = {
        f"formulas, {name}": [
            objectives.formula_problem(rng, functions, disguise) for _ in range(FORMULAS)
        ]
        for name, disguise in objectives.DISGUISES.items()
    }
    for dtype in ("float64", "float32"):
        names = ["relu", "b-relu", "b-gelu", "tanh"] * (NETWORKS // 4)
        families[f"networks, {dtype}"] = [
            objectives.network_problem(rng, name, dtype) for name in names
        ]
    rows = []
    for name, problems in families.items():
        # Every third problem goes along random directions, as a large one would.
        found = Counter(
            refnet.gradcheck(*problem, max_entries=256 if i % 3 else 0).verdict
            for i, problem in enumerate(problems)
        )
        rows.append([name, *(str(found[verdict]) for verdict in VERDICTS)])
    page = docs / "checkers.md"
    replace_block(page, "false-alarms", table(["right gradients of", *VERDICTS], rows))
